import pytest

from gandalf.code import node
from gandalf.code.project import File

TEXT = "// a\nconst a = async (b) => { if (!b) return; await c.d<T>(b /* e */).f(); g()(); };\n" * 20


def test_a_search_finds_the_same_nodes_by_a_walk_and_by_the_index(monkeypatch):
    file = File("a.ts", TEXT)
    function = file.calls("d")[0].function
    searches = [("call",), ("comment",), ("identifier", "function"), ("variable_declarator",)]
    walked = [function.find(*types) for types in searches]
    assert "_raws_by_type" not in vars(file.tree)
    monkeypatch.setattr(node, "_SHORT", 0)
    assert walked == [function.find(*types) for types in searches]


@pytest.mark.parametrize("name", ["d", "f", "g", "c", "a"])
def test_calls_that_are_found_by_text_are_those_of_the_tree(name):
    file = File("a.ts", TEXT)
    assert file.calls(name) == [call for call in file.root.find("call") if call.name == name]


def test_reading_imports_walks_no_function():
    file = File("a.ts", f'import a from "b";\n{TEXT}function h() {{ require("c"); }}')
    assert [each.specifier for each in file.imports] == ["b", "c"]
    assert [name for name, _ in file.declarations][-1] == "h"
    assert "_raws_by_type" not in vars(file.tree)


@pytest.mark.parametrize(("text", "prefix"), [("x = await a.b<T>(c).d", "await"), ("x = !a.b<T>(c).d", "unary")])
def test_a_prefix_stands_outside_a_call_with_type_arguments(text, prefix):
    file = File("a.ts", text)
    [call], value = file.calls("b"), file.root.first.first["right"]
    assert (value.type, value.first.text, call.dotted, call.argument(0).text) == (prefix, "a.b<T>(c).d", "a.b", "c")
    assert value.first["object"] is call


@pytest.mark.parametrize("gap", ["\n" + " " * 60, "/* c */"], ids=["spaces", "a comment"])
def test_await_stands_outside_a_call_whose_arguments_come_after_a_gap(gap):
    [call] = File("a.ts", f"await prisma.user.create<A>{gap}({{}});").calls("create")
    assert call.parent.type == "await"


@pytest.mark.parametrize(("path", "opening", "closing"), [("a.ts", "!", ""), ("a.ts", "[", "]"), ("a.py", "not ", "")])
def test_code_that_no_search_reaches_is_named(path, opening, closing):
    shallow, deep = (File(path, f"x = {opening * depth}f(){closing * depth}\n") for depth in (140, 150))
    assert (len(shallow.root.find("call")), shallow.tree.too_deep()) == (1, [])
    assert (deep.root.find("call"), deep.calls("f"), len(deep.tree.too_deep())) == ([], [], 1)


def test_a_node_prints_as_its_types():
    assert repr(File("a.py", "f({})").calls("f")[0]) == "(call (identifier) (argument_list (object)))"
