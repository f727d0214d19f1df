"""One resolver says both what a name was given and where a declared name is used."""

import pytest

from gandalf.code.project import File
from gandalf.code.scope import references, value_of

VALUES = {
    "the last binding before the use": ("a.ts", "let x = 1; x = 2; use(x); x = 3;", "2"),
    "one in an outer function": ("a.ts", "const x = 1; function f() { use(x); }", "1"),
    "through another name": ("a.ts", "const y = 1; const x = (y as A); use(x);", "1"),
    "a parameter hides it": ("a.ts", "const x = 1; function f({ a: [x] }) { use(x); }", "x"),
    "a default value is no binding": ("a.ts", "const x = 1; function f(a = x) { use(x); }", "1"),
    "a type's parameter is none": ("a.ts", "const x = 1; type F = (x: A) => void; use(x);", "1"),
    "a part of a value is not the value": ("a.ts", "const { x } = y; use(x);", "x"),
    "a caught error hides it": ("a.ts", "const x = 1; function f() { try {} catch (x) { use(x); } }", "x"),
    "but not after its clause": ("a.ts", "const x = 1; try {} catch (x) {} use(x);", "1"),
    "nor does a part of it": ("a.ts", "const x = 1; try {} catch ({ x }) {} use(x);", "1"),
    "a class's field, in its body": ("a.py", "x = 1\nclass A:\n    x = 2\n    use(x)\n", "2"),
    "but not in its methods": ("a.py", "x = 1\nclass A:\n    x = 2\n    def f(self):\n        use(x)\n", "1"),
    "a comprehension keeps its own": ("a.py", "x = 1\ny = [x for x in z]\nuse(x)\n", "1"),
}


@pytest.mark.parametrize(("path", "text", "value"), VALUES.values(), ids=VALUES.keys())
def test_the_value_of_a_name(path, text, value):
    [call] = File(path, text).calls("use")
    assert value_of(call.argument(0)).text == value


USES = {
    "not where it is hidden": ("a.ts", 'import { f } from "b";\nf();\n(f) => f();\n({ f });\na.f();', [2, 4]),
    "not under another name": ("a.ts", 'import { g as f, f as h } from "b";\nf();', [2]),
    "none if it is bound twice": ("a.py", "from b import f\nf = g\nf()\n", []),
    "not as a keyword or an attribute": ("a.py", "from b import f\ng(f=1).f\ng(a=f)\n", [3]),
    "in a field of the same name": ("a.py", "from b import f\nclass A:\n    f = f()\n    g = f\n", [3]),
    "of a dotted module": ("a.py", "import a.b\na.b.c()\nz.b\n", [2]),
    "at the far end of a long chain": ("a.ts", 'import { f } from "b";\nf()' + ".g()" * 500, [2]),
}


@pytest.mark.parametrize(("path", "text", "lines"), USES.values(), ids=USES.keys())
def test_the_uses_of_an_imported_name(path, text, lines):
    imported = File(path, text).imports[0].bindings[0]
    assert [node.line for node in references(imported.local, imported.node)] == lines


@pytest.mark.parametrize("padding", ["", "// padding\n" * 5000], ids=["short", "over 50 kB"])
@pytest.mark.parametrize("name", ["f", "été", "café", "名前"])
@pytest.mark.parametrize("space", ["\u00a0", "\ufeff"], ids=["no-break space", "BOM"])
class TestANameBesideAnUnusualSpace:
    def test_is_called(self, space, name, padding):
        file = File("a.ts", f"{space}{name}{space}(1);\né{name}(2);\n{name}é(3);\n{padding}")
        assert [call.line for call in file.calls(name)] == [1]

    def test_is_bound(self, space, name, padding):
        [call] = File("a.ts", f"const{space}{name}{space}= 1;\nuse({space}{name});\n{padding}").calls("use")
        assert value_of(call.argument(0)).text == "1"

    def test_is_referred_to(self, space, name, padding):
        file = File("a.ts", f"const {name} = 1;\nx ={space}{name}{space};\né{name};\n{padding}")
        assert [use.line for use in file.uses(name, file.root)][-1:] == [2]

    def test_is_exported_by_commonjs(self, space, name, padding):
        assert name in File("a.js", f"{space}exports.{name}{space}= () => 1;\n{padding}").exports.named
