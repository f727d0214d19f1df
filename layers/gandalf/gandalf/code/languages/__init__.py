"""The languages that are parsed. Each is one record, and whatever differs between them is asked of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

from gandalf.change.limits import MAX_FILES
from gandalf.code.languages.javascript import modules as javascript
from gandalf.code.languages.javascript import signatures
from gandalf.code.languages.javascript.components import may_hold_jsx, scripts_in
from gandalf.code.languages.javascript.resolver import ScriptResolver
from gandalf.code.languages.python import modules as python
from gandalf.code.languages.python.resolver import PythonResolver
from gandalf.code.node import Node, SyntaxTree
from gandalf.code.parsing import Grammar
from gandalf.code.symbols import Exports, Import, Signature


@dataclass(frozen=True, eq=False)
class SourceLanguage:
    """False for a file that is not parsed."""

    suffixes: tuple[str, ...]
    grammar: Grammar | None
    # A file's bytes as the grammar is given them. Every byte keeps its offset.
    code_in: Callable[[bytes], bytes]
    declarations: Callable[[SyntaxTree], list[tuple[str, Node]]]
    members: Callable[[Node], list[tuple[str, Node]]]
    imports: Callable[[SyntaxTree], list[Import]]
    exports: Callable[[SyntaxTree], Exports]
    signature: Callable[[Node], Signature | None]
    # All that a text may import, found with no parse. Comments and strings add some that it does not.
    mentions: Callable[[str], frozenset[str]]
    # Languages that share a resolver can import each other.
    resolver: type[ScriptResolver | PythonResolver]
    # Whether only what is marked `export` is offered to other files.
    marks_exports: bool = True
    # Whether a name that is imported from a package may be one of its modules.
    imports_submodules: bool = False
    # Whether a call with the wrong arguments is refused, by a compiler or when it runs.
    checks_arguments: bool = True
    # Whether the code is only a part of the file, as in a component.
    is_embedded: bool = False
    # Whether a build resolves its imports, and may check its types, before it runs.
    has_build: bool = True
    # Whether it can run in a browser. If not, it is always server code.
    runs_in_browsers: bool = True
    # Whether all I/O gives a promise, which runs unawaited. If not, calls block, or give a coroutine, which does not.
    has_promises: bool = True
    # Whether a variable is declared, as by `const`, and not made by its first assignment.
    declares_variables: bool = True
    # Whether a `catch` names the type of the errors that it takes.
    catches_by_type: bool = False
    # Whether a string interpolates as `f"{name}"`, and not between backticks.
    has_f_strings: bool = False
    # The comment that silences one type error and no other.
    narrow_ignore: str = "@ts-expect-error"

    def __bool__(self) -> bool:
        return self.grammar is not None


TYPESCRIPT = SourceLanguage(
    suffixes=(".ts", ".mts", ".cts"),
    grammar=Grammar("tree_sitter_typescript", "language_typescript"),
    code_in=bytes,
    declarations=javascript.read_declarations,
    members=signatures.members_of,
    imports=javascript.read_imports,
    exports=javascript.read_exports,
    signature=signatures.read_signature,
    mentions=javascript.mentions_in,
    resolver=ScriptResolver,
)
TSX = replace(TYPESCRIPT, suffixes=(".tsx",), grammar=Grammar("tree_sitter_typescript", "language_tsx"))
JAVASCRIPT = replace(
    TYPESCRIPT,
    suffixes=(".js", ".jsx", ".mjs", ".cjs"),
    grammar=Grammar("tree_sitter_javascript"),
    checks_arguments=False,
)
# Nothing says that a component's types are checked, or that it has any.
COMPONENT = replace(
    TYPESCRIPT, suffixes=(".vue", ".svelte"), code_in=scripts_in, checks_arguments=False, is_embedded=True
)
JSX_COMPONENT = replace(COMPONENT, grammar=TSX.grammar)
PYTHON = SourceLanguage(
    suffixes=(".py",),
    grammar=Grammar("tree_sitter_python"),
    # Python ends a line at a lone carriage return, and its grammar does not.
    code_in=lambda data: data.replace(b"\r", b"\n"),
    declarations=python.read_declarations,
    members=python.members_of,
    imports=python.read_imports,
    exports=python.read_exports,
    signature=python.read_signature,
    mentions=python.mentions_in,
    resolver=PythonResolver,
    marks_exports=False,
    imports_submodules=True,
    has_build=False,
    runs_in_browsers=False,
    has_promises=False,
    declares_variables=False,
    catches_by_type=True,
    has_f_strings=True,
    narrow_ignore="type: ignore[code]",
)
NO_LANGUAGE = replace(TYPESCRIPT, suffixes=(), grammar=None)

_BY_SUFFIX = {suffix: each for each in (TYPESCRIPT, TSX, JAVASCRIPT, COMPONENT, PYTHON) for suffix in each.suffixes}


@lru_cache(maxsize=MAX_FILES)
def language_of(path: str) -> SourceLanguage:
    return _BY_SUFFIX.get(path[path.rfind(".") :].lower(), NO_LANGUAGE)


def language_in(path: str, text: str) -> SourceLanguage:
    """As `language_of`, with the grammar that a component's scripts ask for."""
    return JSX_COMPONENT if language_of(path) is COMPONENT and may_hold_jsx(text) else language_of(path)


def importer_suffixes(language: SourceLanguage) -> tuple[str, ...]:
    """Those of the files that can import one in this language."""
    return tuple(suffix for suffix, each in _BY_SUFFIX.items() if each.resolver is language.resolver)


@lru_cache(maxsize=1024)
def mentioned_specifiers(path: str, text: str) -> frozenset[str]:
    return language_of(path).mentions(text)


SOURCE_SUFFIXES = tuple(_BY_SUFFIX)
SCRIPT_SUFFIXES = importer_suffixes(TYPESCRIPT)
