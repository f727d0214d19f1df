import gc

from gandalf.code import project as projects
from gandalf.code.imports.call_mismatches import mismatched_calls
from gandalf.code.imports.cascade import cascade
from gandalf.code.node import SyntaxTree
from gandalf.code.project import LARGE_TEXT, File, Project
from tests.support.changes import make_change, run_checks


def test_a_wide_change_keeps_few_trees_and_loses_no_caller(monkeypatch):
    monkeypatch.setattr(projects, "KEPT_TEXT", 1000)
    numbers, marker = range(24), "// of a wide change\n"
    base = {f"lib{n}.ts": f"export function f(a: A) {{ return 1; }} // {n}\n{marker}" for n in numbers}
    head = {path: text.replace("return 1", "return 2") for path, text in base.items()}
    base |= {f"use{n}.ts": f'import {{ f }} from "./lib{n}";\nf({n or ""});\n{marker}' for n in numbers}
    head["use0.ts"] = base["use0.ts"] + "f();\n"
    project = Project(make_change(head, base))

    callers = {each.path: each.callers for each in cascade(project)}
    assert callers == {f"lib{n}.ts": [f"use{n}.ts:2"] for n in numbers} | {"lib0.ts": ["use0.ts:2", "use0.ts:4"]}
    assert [each.path for each in mismatched_calls(project)] == ["use0.ts"]
    assert 0 < sum(marker in each.text for each in gc.get_objects() if type(each) is SyntaxTree) < 15


def test_a_node_that_is_still_held_stays_the_same_after_its_file_is_released():
    file = File("a.ts", "f(); g();\n")
    [held] = file.calls("f")
    file.release()
    gc.collect()
    assert file.root.find("call")[0] is held


def test_a_huge_file_does_not_push_itself_out():
    huge = File("huge.ts", "//" + "a" * 100 * LARGE_TEXT)
    assert huge.root
    for number in range(100):
        assert File(f"small{number}.ts", f"f({number});\n").root
    assert "tree" in vars(huge)


def test_a_change_too_large_for_its_trees_finds_the_same_and_leaves_nothing_frozen(monkeypatch):
    head = {
        f"lib{n}.ts": f"export async function f{n}(a) {{ a.forEach(async (b) => await b()); }}\n" for n in range(40)
    }
    kept = run_checks(head).findings
    monkeypatch.setattr(projects, "KEPT_TEXT", 1000)
    assert run_checks(head).findings == kept and len(kept) == 40
    assert gc.get_freeze_count() == 0
