import pytest

from gandalf.code.project import Project
from gandalf.report.finding import Finding
from gandalf.review.grounding.preexisting import find_in_base
from tests.support.changes import make_change
from tests.support.model import finding

PATH, FAULT = "lib/notes.js", "return db.query(sql + name);"
FIND = f"""\
function findNote(req) {{
  requireAdmin(req);
  const name = clean(req.name);
  {FAULT}
}}
"""
CLEAN = "function clean(text) {\n  return text.trim();\n}\n"
OTHER = "function ping() {\n  return 1;\n}\n"
OLD = f"app.use(session());\n{CLEAN}{FIND}{OTHER}"
CALLER = "function show(req) {\n  checkOwner(req);\n  return findNote(req);\n}\n"
BASE = {PATH: OLD, "lib/show.js": CALLER}
NEARBY = OLD.replace("  const name", "  count();\n  const name")


def old_place(head, base=BASE, path=PATH, fault=FAULT, rests_on=()):
    """The finding is on the last copy of the fault."""
    line = head[path][: max(head[path].rfind(fault), 0)].count("\n") + 1
    found = Finding(**finding(path, fault, line=line, end_line=line + fault.count("\n"), source="model"))
    return find_in_base(Project(make_change(head, base)), found, rests_on)


@pytest.mark.parametrize(
    "text",
    [
        NEARBY,
        OLD.replace("return 1", "return 2"),
        "const LIMIT = 1;\n" + OLD,
        OLD.replace("  ", "    "),
        OLD.replace("  const name", "  // The name.\n  const name"),
        OLD.replace(FIND + OTHER, OTHER + FIND),
    ],
    ids=["a line beside it", "another function", "a new constant", "reformatted", "a comment", "reordered"],
)
def test_old_code_is_found_in_the_base(text):
    assert old_place({PATH: text}) == (PATH, 8, 8)


@pytest.mark.parametrize(
    ("before", "after", "is_old"),
    [
        ('console.log("start");\n  run(sql);', 'console.log("begin");\n  run(sql);', True),
        ('const label = "a";\n  run(sql);', 'const label = "b";\n  run(sql);', True),
        ("run(sql);\n  return 200;", "run(sql);\n  return 201;", True),
        ('const sql = "a";\n  run(sql);', "run(sql);", False),
        ("const user = mustLogIn();\n  run(sql);", "run(sql);", False),
        ("return null;\n  run(sql);", "run(sql);", False),
        ("run(sql);\n  release();", "run(sql);", False),
    ],
)
def test_an_edit_in_its_function_matters_if_it_may_bear_on_it(before, after, is_old):
    base, head = ({PATH: f"function save() {{\n  {body}\n}}\n"} for body in (before, after))
    assert bool(old_place(head, base, fault="run(sql);")) is is_old


def test_a_function_that_moved_whole_is_found_where_it_was():
    head = {PATH: OLD.replace(FIND, ""), "lib/find.js": FIND}
    assert old_place(head, path="lib/find.js") == (PATH, 8, 8)


def test_a_copy_of_old_code_is_new():
    assert not old_place({"lib/find.js": FIND, PATH: OLD.replace("return 1", "return 2")}, path="lib/find.js")
    assert not old_place({PATH: OLD + FIND.replace("findNote", "findOther")})
    assert not old_place({PATH: OLD.replace(FAULT, f"{FAULT}\n  {FAULT}")})


@pytest.mark.parametrize(
    "head",
    [
        {PATH: OLD.replace("  requireAdmin(req);\n", "")},
        {PATH: OLD.replace("  requireAdmin(req);\n", "  // requireAdmin(req);\n")},
        {PATH: OLD.replace("  requireAdmin(req);\n", "").replace(FAULT, FAULT + "\n  requireAdmin(req);")},
        {PATH: OLD.replace("  requireAdmin(req);\n", "  if (req.strict)\n  requireAdmin(req);\n")},
        {PATH: OLD.replace("clean(req.name)", "req.name")},
        {PATH: OLD.replace(FAULT, f"name = req.raw;\n  {FAULT}")},
        {PATH: OLD.replace(FAULT, f"sql.push(req.raw);\n  {FAULT}")},
        {PATH: "app.use(skipLogin());\n" + NEARBY},
        {PATH: OLD.replace("text.trim()", "text")},
        {PATH: OLD.replace("app.use(session());\n", "")},
        {PATH: OLD.replace("app.use(session());\n", "") + "app.use(session());\n"},
        {PATH: OLD + 'app.get("/open", findNote);\n'},
        {PATH: NEARBY, "lib/open.js": "function open(req) {\n  return findNote(req);\n}\n"},
        {PATH: NEARBY, "lib/show.js": CALLER.replace("  checkOwner(req);\n", "")},
    ],
    ids=[
        *("guard removed", "guard commented out", "guard moved below", "guard made conditional", "input changed"),
        *("input overwritten", "input extended", "middleware added", "helper weakened", "middleware removed"),
        *("middleware moved below", "new route", "new caller", "caller's guard removed"),
    ],
)
def test_old_code_that_the_change_exposes_is_not_old(head):
    assert not old_place(head)


def test_a_new_test_of_it_exposes_nothing():
    assert old_place({PATH: NEARBY, "tests/notes.test.js": "expect(findNote(req));\n"})


def test_a_removed_line_is_no_old_fault():
    assert not old_place({PATH: OLD.replace("  requireAdmin(req);\n", "")}, fault="requireAdmin(req);")


def test_nor_is_one_that_rests_on_another_changed_file():
    assert not old_place({PATH: NEARBY, "config.yml": "open: true\n"}, rests_on=["config.yml"])


@pytest.mark.parametrize(
    ("path", "text", "guard"),
    [
        ("a.py", "class View:\n    @admin_only\n    def get(self):\n        run(sql)\n", "    @admin_only\n"),
        ("a.py", "class View:\n    perms = [Admin]\n    def get(self):\n        run(sql)\n", "    perms = [Admin]\n"),
        (
            "a.rb",
            "class A\n  before_action :admin\n  def show\n    run(sql)\n  end\nend\n",
            "  before_action :admin\n",
        ),
        ("a.go", "func Show(id string) {\n\tmustOwn(id)\n\trun(sql)\n}\n", "\tmustOwn(id)\n"),
    ],
)
def test_it_holds_in_other_languages(path, text, guard):
    fault = "run(sql)"
    indent = next(row for row in text.split("\n") if fault in row).removesuffix(fault)
    longer = text.replace(fault, f"{fault}\n{indent}count(1)")
    assert old_place({path: longer}, {path: text}, path, fault)
    assert not old_place({path: longer.replace(guard, "")}, {path: text}, path, fault)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("function findNote() {\n  return 1;\n}\n", "function findNote() {\n  return 2;\n}\n"),
        ('function label() {\n  return "A";\n}\n', 'function label() {\n  return "Try findNote again.";\n}\n'),
    ],
    ids=["a namesake", "a sentence"],
)
def test_its_name_in_another_file_need_not_be_a_use(before, after):
    assert old_place({PATH: NEARBY, "lib/other.js": after}, BASE | {"lib/other.js": before}) == (PATH, 8, 8)


def test_a_namesake_that_calls_it_is_a_use():
    assert not old_place({PATH: NEARBY, "lib/other.js": "function findNote(req) {\n  return notes.findNote(req);\n}\n"})
