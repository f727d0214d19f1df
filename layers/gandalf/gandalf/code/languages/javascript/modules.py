"""What a script declares, imports and exports, as ES modules and CommonJS write it."""

import re
from collections.abc import Iterator

from gandalf.code.facts import fact
from gandalf.code.node import NOTHING, Node, SyntaxTree
from gandalf.code.scope import declared_in
from gandalf.code.symbols import (
    DEFAULT,
    WHOLE,
    Export,
    Exports,
    Forward,
    Import,
    ImportedAs,
    ImportKind,
    starred,
    top_level_names,
)

_MENTION = re.compile(r"""(?:from|import|require)\s{0,9}(?:\(\s{0,40}(?:/\*.{0,80}?\*/\s*)?)?["'`]([^"'`\n]{1,300})""")
# A bundler's output brings its own `require`, which leads to modules in the same file.
_BUNDLED = re.compile(rb"function ?\(require,")
_LAZY_IMPORTS = (re.compile(rb"require\s*\("), re.compile(rb"import\s*\("))


def mentions_in(text: str) -> frozenset[str]:
    return frozenset(_MENTION.findall(text))


@fact
def read_declarations(tree: SyntaxTree) -> list[tuple[str, Node]]:
    return list(declared_in(tree.root.children))


@fact
def read_imports(tree: SyntaxTree) -> list[Import]:
    statements = (node for node in tree.root.children if node.type in ("import_statement", "export_statement"))
    calls = () if _BUNDLED.search(tree.code) else (call for each in _LAZY_IMPORTS for call in tree.covering(each))
    return sorted(
        filter(None, [*map(_statement, statements), *map(_lazy_import, calls)]), key=lambda each: each.node.start
    )


@fact
def read_exports(tree: SyntaxTree) -> Exports:
    imports = read_imports(tree)
    bound = (each for each in imports if each.kind is not ImportKind.REEXPORT and not each.node.function)
    scope = top_level_names(read_declarations(tree), (each for each in bound if not each.node.inside("block")))
    exports = Exports(stars=starred(imports))
    for node in tree.root.children:
        if node.type == "export_statement" and not node["source"]:
            _read_statement(node, scope, exports)
    for each in imports:
        passed = [b for b in each.bindings if each.kind is ImportKind.REEXPORT and b.local != WHOLE]
        exports.named |= {b.local: Export(b.local, (b.node,), Forward(each.specifier, b.name)) for b in passed}
    for node in tree.occurrences("exports"):
        _read_commonjs(node, scope, exports)
    return exports


def _statement(node: Node) -> Import | None:
    written = node["source"] or (node.type == "import_statement" and node.first["source"]) or NOTHING
    if not (specifier := written.text[1:-1]):
        return None
    kind = ImportKind.REEXPORT if node.type == "export_statement" else ImportKind.STATIC
    star = [ImportedAs(WHOLE, WHOLE, node)] if kind is ImportKind.REEXPORT and node.has_keyword("*") else []
    return Import(specifier, node, written, (*star, *_imported(node)), kind)


def _imported(node: Node) -> Iterator[ImportedAs]:
    for part in node.children:
        if part.type in ("import_clause", "named_imports", "export_clause"):
            yield from _imported(part)
        elif part.type in ("import_specifier", "export_specifier"):
            yield ImportedAs(*_names_of(part), part)
        elif part.type == "identifier":
            yield ImportedAs(DEFAULT, part.text, part)
        elif part.type in ("namespace_import", "namespace_export", "import_require_clause"):
            yield ImportedAs(WHOLE, part.first.text or DEFAULT, part)


def _names_of(specifier: Node) -> tuple[str, str]:
    """`a` and `b` for `a as b`, and `a` twice for plain `a`."""
    name = specifier.token("name").strip("\"'")
    return name, specifier.token("alias").strip("\"'") or name


def _lazy_import(call: Node) -> Import | None:
    written = call["arguments"].first
    if call["function"].text not in ("require", "import") or written.type != "string" or "${" in written.text:
        return None
    return Import(written.text[1:-1], call, written, tuple(_received(call)), ImportKind.LAZY)


def _received(call: Node) -> Iterator[ImportedAs]:
    """What `const … = require(…)` or `const … = await import(…)` binds."""
    is_awaited = call.parent.type == "await"
    holder = call.parent.parent if is_awaited else call.parent
    if holder.type != "variable_declarator" or not (is_awaited or call["function"].text == "require"):
        return
    if (pattern := holder["name"]).type == "identifier":
        yield ImportedAs(WHOLE, pattern.text, pattern)
    for part in pattern.children:
        if part.type == "shorthand_pattern":
            yield ImportedAs(part.text, part.text, part)
        elif part.type == "pair_pattern" and part["key"].text.isidentifier():
            yield ImportedAs(part["key"].text, part["value"].text, part)


def _read_statement(node: Node, scope: dict[str, Export], exports: Exports) -> None:
    if node.has_keyword(DEFAULT):
        value = node["declaration"] or node["value"] or node
        exports.named[DEFAULT] = _export(DEFAULT, value["name"].text or value.text, value, scope)
    elif node.has_keyword("="):
        exports.open = True
    else:
        exports.named |= {name: _export(name, name, declaration, scope) for name, declaration in declared_in([node])}
    for specifier in (each for part in node.children if part.type == "export_clause" for each in part.children):
        local, name = _names_of(specifier)
        exports.named[name] = _export(name, local, specifier, scope)


def _read_commonjs(word: Node, scope: dict[str, Export], exports: Exports) -> None:
    """Reads `module.exports = …` and `exports.name = …`. Any other use of `exports` may add any name."""
    holder = word.parent if word.parent.text == "module.exports" else word
    if holder.type == "property_identifier":
        return
    member = holder.parent if holder.parent.type == "member" else NOTHING
    assignment = (member or holder).parent
    value = assignment["right"] if assignment.type == "assignment" else NOTHING
    if not value or value in (holder, member):
        exports.open = True
    elif member:
        exports.named.setdefault(DEFAULT, Export(DEFAULT, (holder,)))
        exports.named[member.name] = _export(member.name, value.text, value, scope)
    else:
        exports.named[DEFAULT] = _export(DEFAULT, value.text, value, scope)
        _read_object(value, scope, exports)


def _read_object(value: Node, scope: dict[str, Export], exports: Exports) -> None:
    if value.type != "object":
        exports.open = True
        return
    for part in value.children:
        name = (part["key"].text or part["name"].text or part.text).strip("\"'")
        held = part["value"] or part
        exports.named[name] = _export(name, held.text, held, scope)
        exports.open = exports.open or name.startswith(("...", "["))


def _export(name: str, local: str, node: Node, scope: dict[str, Export]) -> Export:
    return scope[local]._replace(name=name) if local in scope else Export(name, (node,))
