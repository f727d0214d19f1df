"""What a Python module declares, imports and offers, and what its functions and classes ask of their callers."""

import re
from collections.abc import Iterator, Sequence

from gandalf.code.facts import fact
from gandalf.code.node import NOTHING, Node, SyntaxTree
from gandalf.code.scope import declared_in
from gandalf.code.symbols import (
    WHOLE,
    Export,
    Exports,
    Import,
    ImportedAs,
    Parameter,
    Signature,
    starred,
    top_level_names,
)

_MENTION = re.compile(r"^[ \t]*+(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]*+(\([^()]*+|(?:\\\n|[^\n#;])++)", re.MULTILINE)
_IMPORT, _MAY_BIND_GLOBAL = re.compile(rb"import\b"), re.compile(rb"global\b|:=")
_MAKES_NAMES = re.compile(
    r"^(?:def )?__getattr__\b|\b(?:globals|locals|vars)\(\)|sys\.modules|\bexec\(|__path__|\bglobal_enum\b",
    re.MULTILINE,
)
# Python has no block scope: what these hold belongs to the module or the class.
_BLOCKS = (
    *("block", "if_statement", "elif_clause", "else_clause", "try_statement", "catch", "finally_clause"),
    *("with_statement", "for_statement", "while_statement", "match_statement", "case_clause"),
)
# Any other decorator may supply or demand arguments of its own.
_PLAIN_DECORATOR = re.compile(
    r"@(?:\w+\.)?(?:(?:lru_)?cache|(?:async)?contextmanager|atomic|final|total_ordering|dataclass)(?:\(.*)?", re.DOTALL
)


def mentions_in(text: str) -> frozenset[str]:
    specifiers = set()
    for module, listed in _MENTION.findall(text.replace("\r", "\n")):
        names = re.findall(r"[\w.]+", re.sub(r"#.*|\bas\s+\w+", "", listed))
        dot = "" if module.endswith(".") else "."
        specifiers |= {module, *(module + dot + name for name in names)} if module else set(names)
    return frozenset(specifiers)


@fact
def read_declarations(tree: SyntaxTree) -> list[tuple[str, Node]]:
    return list(declared_in(tree.root.children, _BLOCKS))


def members_of(definition: Node) -> list[tuple[str, Node]]:
    return list(declared_in(definition["body"].children, _BLOCKS))


@fact
def read_imports(tree: SyntaxTree) -> list[Import]:
    return [each for node in tree.covering(_IMPORT) for each in _imports(node)]


@fact
def read_exports(tree: SyntaxTree) -> Exports:
    imports = read_imports(tree)
    names = top_level_names(read_declarations(tree), (each for each in imports if _is_top_level(each.node)))
    for node in tree.covering(_MAY_BIND_GLOBAL):
        if node.type == "global_statement" or (node.type == "named_expression" and _is_top_level(node)):
            names |= {name.text: Export(name.text, (node,)) for name in node.children if name.text not in names}
    return Exports(names, starred(imports), open=bool(_MAKES_NAMES.search(tree.text)))


def read_signature(node: Node) -> Signature | None:
    siblings = node.parent.children if node.parent.type == "decorated_definition" else ()
    decorators = [each.text for each in siblings if each.type == "decorator"]
    if not all(_PLAIN_DECORATOR.fullmatch(each) for each in decorators):
        return None
    if node.type == "function":
        return _function(node)
    if node.type != "class_definition" or re.search("metaclass|Enum", node["superclasses"].text):
        return None
    if any("dataclass" in each for each in decorators):
        return _dataclass(node)
    made = [each for name, each in members_of(node) if name in ("__init__", "__new__")]
    return _function(made[0], skip=1) if len(made) == 1 and made[0].parent is node["body"] else None


def _imports(node: Node) -> Iterator[Import]:
    if node.type == "import_statement":
        for each in map(_imported, _listed(node.children)):
            yield Import(each.name, node, NOTHING, (each._replace(name=WHOLE),))
    elif node.type == "import_from_statement":
        yield Import(
            node.first.text.replace(" ", ""), node, node.first, tuple(map(_imported, _listed(node.children[1:])))
        )


def _listed(nodes: Sequence[Node]) -> list[Node]:
    return [each for each in nodes if each.type in ("dotted_name", "aliased_import", "wildcard_import")]


def _imported(node: Node) -> ImportedAs:
    name = node["name"].text or node.text
    return ImportedAs(name, node["alias"].text or name, node)


def _is_top_level(node: Node) -> bool:
    return not node.function and not node.inside("class_definition")


def _function(node: Node, skip: int = 0) -> Signature:
    listed = [each for each in node["parameters"].children if each.type != "line_continuation"]
    texts = [each.text for each in listed]
    slash = texts.index("/") if "/" in texts else -1
    star = next((index for index, text in enumerate(texts) if text.startswith("*")), len(texts))
    parameters = [
        Parameter(re.split(r"\W", text)[0], "default" not in each.type, each, index < star, index > slash)
        for index, (each, text) in enumerate(zip(listed, texts, strict=True))
        if text[0] not in "*/" and index >= skip
    ]
    more_positions = any(re.match(r"\*\w", text) for text in texts)
    return Signature(tuple(parameters), node, more_positions, any(text.startswith("**") for text in texts))


def _dataclass(node: Node) -> Signature | None:
    if node["superclasses"] or re.search(r"(?i)\binit ?=|__init__|kw_only", node.parent.text):
        return None
    fields = [(name, each) for name, each in members_of(node) if each["type"].text and "ClassVar" not in each.text]
    return Signature(
        tuple(Parameter(name, not each["right"].text, each, by_keyword=True) for name, each in fields), node
    )
