"""What a file imports, as it is written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Node

from gandalf.code.source import Source, ancestors_of, field_text, once, parts_of, text_of

DEFAULT = "default"
# As a name, the module itself. As a local name too, all that the module exports.
WHOLE = "*"

_SCRIPT_MENTION = re.compile(
    r"""(?:from|import|require)\s{0,9}(?:\(\s{0,40}(?:/\*.{0,80}?\*/\s*)?)?["'`]([^"'`\n]{1,300})"""
)
# A bundler's output brings its own `require`, which leads to modules in the same file.
_BUNDLED = re.compile(r"function ?\(require,")
_PYTHON_MENTION = re.compile(
    r"^[ \t]*+(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]*+(\([^()]*+|(?:\\\n|[^\n#;])++)", re.MULTILINE
)


class ImportKind(Enum):
    STATIC = auto()
    REEXPORT = auto()
    LAZY = auto()  # `require()` and `import()`


class ImportedAs(NamedTuple):
    """`name` is what the other module calls it, and `local` what this one does."""

    name: str
    local: str
    node: Node

    @property
    def type_only(self) -> bool:
        holders = [each for each in (self.node, *ancestors_of(self.node)) if each.type.startswith(("import", "export"))]
        return any(child.type in ("type", "typeof") for each in holders for child in each.children)


@dataclass(frozen=True, eq=False)
class Import:
    """`written` holds the specifier. Python's `import a.b` has none that could be changed on its own."""

    specifier: str
    node: Node
    written: Node | None
    bindings: tuple[ImportedAs, ...] = ()
    kind: ImportKind = ImportKind.STATIC


@once
def imports_of(source: Source) -> list[Import]:
    if source.is_minified:
        return []
    found = _python_imports(source) if source.is_python else _script_imports(source)
    return sorted(found, key=lambda each: each.node.start_byte)


@lru_cache(maxsize=1024)
def mentioned_specifiers(path: str, text: str) -> frozenset[str]:
    """All that the file may import, found without parsing it. Comments and strings add some that it does not."""
    if not path.endswith(".py"):
        return frozenset(_SCRIPT_MENTION.findall(text))
    specifiers = set()
    for module, listed in _PYTHON_MENTION.findall(text.replace("\r", "\n")):
        names = re.findall(r"[\w.]+", re.sub(r"#.*|\bas\s+\w+", "", listed))
        specifiers |= {module, *(submodule(module, name) for name in names)} if module else set(names)
    return frozenset(specifiers)


def submodule(module: str, name: str) -> str:
    return module + name if module.endswith(".") else f"{module}.{name}"


def _script_imports(source: Source) -> Iterator[Import]:
    for node in source.root.named_children:
        if node.type in ("import_statement", "export_statement") and (statement := _statement(node)):
            yield statement
    for call in () if _BUNDLED.search(source.text) else source.covering(rb"(?:require|import)\s*\("):
        if call.type == "call_expression" and field_text(call, "function") in ("require", "import"):
            argument = parts_of(call.child_by_field_name("arguments"))[:1]
            if argument and argument[0].type in ("string", "template_string") and "${" not in text_of(argument[0]):
                yield Import(text_of(argument[0])[1:-1], call, argument[0], tuple(_received(call)), ImportKind.LAZY)


def _statement(node: Node) -> Import | None:
    required = next((part for part in node.named_children if part.type == "import_require_clause"), None)
    written = (required or node).child_by_field_name("source")
    if not (specifier := text_of(written)[1:-1]):
        return None
    kind = ImportKind.REEXPORT if node.type == "export_statement" else ImportKind.STATIC
    return Import(specifier, node, written, tuple(_bindings(node)), kind)


def _bindings(node: Node) -> Iterator[ImportedAs]:
    for part in node.children:
        if part.type in ("import_clause", "named_imports", "export_clause"):
            yield from _bindings(part)
        elif part.type in ("import_specifier", "export_specifier"):
            name = field_text(part, "name").strip("\"'")
            yield ImportedAs(name, field_text(part, "alias").strip("\"'") or name, part)
        elif part.type == "identifier":
            yield ImportedAs(DEFAULT, text_of(part), part)
        elif part.type in ("namespace_import", "namespace_export"):
            yield ImportedAs(WHOLE, text_of(part.children[-1]), part)
        elif part.type == "import_require_clause":
            yield ImportedAs(WHOLE, text_of(part.children[0]), part)
        elif part.type == "*":
            yield ImportedAs(WHOLE, WHOLE, part)


def _received(call: Node) -> Iterator[ImportedAs]:
    """What `const … = require(…)` or `const … = await import(…)` binds."""
    awaited = call.parent is not None and call.parent.type == "await_expression"
    holder = call.parent.parent if awaited and call.parent else call.parent
    if not holder or holder.type != "variable_declarator" or not (awaited or field_text(call, "function") == "require"):
        return
    pattern = holder.child_by_field_name("name")
    if pattern and pattern.type == "identifier":
        yield ImportedAs(WHOLE, text_of(pattern), pattern)
    for part in parts_of(pattern):
        if part.type == "shorthand_property_identifier_pattern":
            yield ImportedAs(text_of(part), text_of(part), part)
        elif part.type == "pair_pattern" and field_text(part, "key").isidentifier():
            yield ImportedAs(field_text(part, "key"), field_text(part, "value"), part)


def _python_imports(source: Source) -> Iterator[Import]:
    for node in source.covering(rb"import\b"):
        listed = node.children_by_field_name("name") if node.type.startswith("import") else []
        named = [_python_binding(part) for part in listed]
        if node.type == "import_statement":
            yield from (Import(each.name, node, None, (each._replace(name=WHOLE),)) for each in named)
        elif node.type == "import_from_statement":
            stars = [ImportedAs(WHOLE, WHOLE, part) for part in node.named_children if part.type == "wildcard_import"]
            written = node.child_by_field_name("module_name")
            yield Import(text_of(written).replace(" ", ""), node, written, (*named, *stars))


def _python_binding(node: Node) -> ImportedAs:
    name = field_text(node, "name") or text_of(node)
    return ImportedAs(name, field_text(node, "alias") or name, node)
