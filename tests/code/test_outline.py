from gandalf.code.outline import outline
from gandalf.code.project import File


def rows(path, text):
    return [(each.line, each.kind, each.name, each.exported, each.signature) for each in outline(File(path, text))]


def test_a_script_gives_each_declaration_with_its_line_and_signature():
    text = (
        "export async function send(\n  to: string,\n): Promise<void> { hidden(); }\n"
        "const total = (a: number) => a * 2;\n"
        "export interface Order { id: string }\n"
        "type Id = string;\n"
        "export default class Cart {\n  add(item: Id) {}\n}\n"
        "export { total };\n"
        "export * from './tax';\n"
    )
    assert rows("cart.tsx", text) == [
        (1, "function", "send", True, "async function send( to: string, ): Promise<void>"),
        (4, "function", "total", True, "total = (a: number)"),
        (5, "interface", "Order", True, "interface Order { id: string }"),
        (6, "type", "Id", False, "type Id = string"),
        (7, "class", "Cart", True, "class Cart"),
        (8, "method", "Cart.add", True, "add(item: Id)"),
        (11, "export", "*", True, "export * from './tax'"),
    ]


def test_python_gives_functions_classes_and_fields():
    text = "@cache\ndef _rate(day: int) -> float:\n    pass\n"
    text += "class Note(Base):\n    body: str\n    def save(self):\n        pass\n"
    assert rows("notes.py", text) == [
        (2, "function", "_rate", False, "def _rate(day: int) -> float"),
        (4, "class", "Note", True, "class Note(Base)"),
        (5, "variable", "Note.body", True, "body: str"),
        (6, "method", "Note.save", True, "def save(self)"),
    ]


def test_commonjs_exports_count():
    assert rows("a.js", "function pay() {}\nmodule.exports = { pay };\n")[0][2:4] == ("pay", True)


def test_a_file_that_does_not_parse_keeps_what_does():
    assert rows("a.ts", "export function fine() {}\nconst = {{{\n")[0][2] == "fine"


def test_another_language_has_no_source():
    assert outline(File("main.go", "package main\n")) == []
