import gc

from gandalf.code import source
from gandalf.code.imports.call_mismatches import bad_calls
from gandalf.code.imports.cascade import cascade
from gandalf.code.project import Project
from gandalf.code.source import LARGE_TEXT, ancestors_of, read_source, text_of
from tests.support.changes import make_change


def test_a_wide_change_keeps_few_trees_and_loses_no_caller(monkeypatch):
    monkeypatch.setattr(source, "KEPT_TEXT", 1000)
    read_source.cache_clear()
    numbers, marker = range(24), "// of a wide change\n"
    base = {f"lib{n}.ts": f"export function f(a: A) {{ return 1; }}\n{marker}" for n in numbers}
    head = {path: text.replace("1", "2") for path, text in base.items()}
    base |= {f"use{n}.ts": f'import {{ f }} from "./lib{n}";\nf({n or ""});\n{marker}' for n in numbers}
    head["use0.ts"] = base["use0.ts"] + "f();\n"
    project = Project(make_change(head, base))

    callers = {each.path: each.callers for each in cascade(project)}
    assert callers == {f"lib{n}.ts": [f"use{n}.ts:2"] for n in numbers} | {"lib0.ts": ["use0.ts:2", "use0.ts:4"]}
    assert [each.path for each in bad_calls(project)] == ["use0.ts"]
    nodes = (node for node in gc.get_referents(*gc.get_objects()) if type(node) is source.Node)
    roots = {[node, *ancestors_of(node)][-1] for node in nodes}
    assert 0 < sum(marker in text_of(root) for root in roots) < 15


def test_a_huge_file_that_is_asked_for_often_is_kept():
    text = "//" + "a" * 100 * LARGE_TEXT
    first = read_source("huge.ts", text)
    for number in range(100):
        read_source(f"small{number}.ts", "f();\n")
    assert read_source("huge.ts", text) is first
