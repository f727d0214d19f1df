from tests.support.snippets import assert_passes, assert_stops, corrected, each, snippet

LOOPING = {
    "through a function of the effect": snippet(
        "list.tsx",
        """
        export function List() {
          const [rows, setRows] = useState([]);
          useEffect(() => {
            async function load() { »setRows(await (await fetch(url)).json()); }
            load();
          }, [rows]);
        }
        """,
    ),
    "in the body": snippet(
        "components/count.tsx",
        """
        function Count() {
          const [count, setCount] = useState(0);
          »setCount(count + 1);
        }
        """,
    ),
    "handler called at once": snippet(
        "components/menu.tsx",
        """
        function Menu() {
          const [open, setOpen] = useState(false);
          »return <button onClick={setOpen(true)} />;
        }
        """,
    ),
    "effect feeds itself": snippet(
        "components/list.tsx",
        """
        function List() {
          const [rows, setRows] = useState([]);
          useEffect(() => {
            »setRows([...rows, 1]);
          }, [rows]);
        }
        """,
    ),
    "effect fetches what it depends on": snippet(
        "components/list.tsx",
        """
        function List() {
          const [rows, setRows] = useState([]);
          useEffect(() => {
            »fetch(url).then(async (answer) => setRows(await answer.json()));
          }, [rows]);
        }
        """,
    ),
}
NOT_LOOPING = {
    "through a function that is called under a test": snippet(
        "list.tsx",
        """
        export function List() {
          const [rows, setRows] = useState([]);
          useEffect(() => {
            async function load() { setRows(await (await fetch(url)).json()); }
            if (!rows.length) load();
          }, [rows]);
        }
        """,
    ),
    "derived from a prop": snippet(
        "components/list.tsx",
        """
        function List({ rows }) {
          const [previous, setPrevious] = useState(rows);
          if (rows !== previous) setPrevious(rows);
        }
        """,
    ),
    "timer": snippet(
        "components/clock.tsx",
        """
        function Clock() {
          const [ticks, setTicks] = useState(0);
          useEffect(() => {
            const timer = setTimeout(() => setTicks(ticks + 1), 1000);
            return () => clearTimeout(timer);
          }, [ticks]);
        }
        """,
    ),
}


@each(LOOPING)
def test_state_that_is_set_by_every_render_stops(code):
    assert_stops("render_loop", code)


@each(NOT_LOOPING)
def test_state_that_is_set_under_a_test_passes(code):
    assert_passes("render_loop", code)


def test_a_handler_is_corrected_to_a_function():
    assert "onClick={() => setOpen(true)}" in corrected("render_loop", LOOPING["handler called at once"])
