from tests.support.snippets import assert_passes, assert_stops, corrected, each, snippet

ENDLESS = {
    "sets state": snippet(
        "components/name.tsx",
        """
        function Name() {
          const [name, setName] = useState("");
          »useEffect(() => {
            setName(localStorage.name);
          });
        }
        """,
    ),
    "fetches": snippet(
        "components/list.jsx",
        """
        function List({ url }) {
          const [rows, setRows] = React.useState([]);
          »React.useEffect(() => { fetch(url).then((answer) => answer.json()).then(setRows); });
        }
        """,
    ),
    "through a function": snippet(
        "components/list.tsx",
        """
        function List() {
          const [rows, setRows] = useState([]);
          const load = async () => setRows(await get());
          »useEffect(() => { load(); });
        }
        """,
    ),
    "function called at once": snippet(
        "components/list.tsx",
        """
        function List() {
          const [rows, setRows] = useState([]);
          »useEffect(() => { (async () => { setRows(await get()); })(); });
        }
        """,
    ),
    "fetches under a test that stays true": snippet(
        "components/list.tsx",
        """
        function List({ user }) {
          const [rows, setRows] = useState([]);
          »useEffect(() => {
            if (!user) return;
            get(user).then((found) => setRows(found));
          });
        }
        """,
    ),
    "dependencies deleted": snippet(
        "components/name.tsx",
        """
        function Name({ saved, setName }) {
          useEffect(() => {
            if (saved) setName(saved);
        -  }, [saved]);
        +  »});
        }
        """,
    ),
}
SETTLED = {
    "dependencies": snippet("components/name.tsx", "useEffect(() => { setName(saved); }, [saved]);"),
    "keeps a ref fresh": snippet("hooks/use-latest.ts", "useEffect(() => { latest.current = value; });"),
    "sets state in a listener": snippet("hooks/use-size.ts", "useEffect(() => listen(() => setSize(measure())));"),
    "only when it differs": snippet(
        "hooks/use-size.ts",
        """
        function useSize() {
          const [size, setSize] = useState(0);
          useLayoutEffect(() => { if (measure() !== size) setSize(measure()); });
        }
        """,
    ),
    "sets the same constant": snippet(
        "hooks/use-mounted.ts",
        """
        function useMounted() {
          const [mounted, setMounted] = useState(false);
          useEffect(() => { setMounted(true); });
        }
        """,
    ),
    "setter that is no state": snippet(
        "components/page.tsx",
        """
        import { setTag } from "@sentry/react";
        useEffect(() => { setTag("page", name); });
        """,
    ),
}


@each(ENDLESS)
def test_an_effect_that_sets_state_after_every_render_stops(code):
    assert_stops("effect_without_deps", code)


@each(SETTLED)
def test_an_effect_that_settles_passes(code):
    assert_passes("effect_without_deps", code)


def test_an_effect_that_reads_nothing_is_corrected_to_run_once():
    assert "  }, []);" in corrected("effect_without_deps", ENDLESS["sets state"])


def test_an_effect_that_reads_a_prop_is_corrected_to_depend_on_it():
    assert "}, [url]);" in corrected("effect_without_deps", ENDLESS["fetches"])
