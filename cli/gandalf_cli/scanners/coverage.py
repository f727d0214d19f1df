"""Which files a scanner is given, and which of those it is known to read. Its SARIF does not say."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath

from gandalf.settings.model import compile_patterns
from gandalf.settings.presets import FILE
from gandalf.settings.scanners import Scanner
from gandalf_cli.git.repository import GitTree

# ast-grep passes over a file that is larger than both, and has no option to read it.
_AST_GREP_BYTES, _AST_GREP_LINES = 3_000_000, 200_000
# A rule's `language`, or its `languages` as a YAML list in either style.
_LANGUAGES = re.compile(r"""\blanguages?["']?\s*:\s*(\[[^\]]{0,500}|(?:- +["'\w+#-]+\s+)+(?!:)|["'\w+#-]+)""")
# Any other language's name is its files' suffix, or their name.
_SUFFIXES = {
    "bash": "bash sh",
    "c": "c h",
    "clojure": "clj",
    "cpp": "cc cpp cxx hpp",
    "csharp": "cs",
    "elixir": "ex exs",
    "haskell": "hs",
    "javascript": "cjs js jsx mjs",
    "kotlin": "kt kts",
    "python": "py pyi",
    "ruby": "rb",
    "rust": "rs",
    "solidity": "sol",
    "terraform": "hcl tf",
    "typescript": "cts mts ts",
    "yaml": "yaml yml",
}


def default_config(scanner: Scanner) -> dict[str, str]:
    """For a base that has none. Semgrep's own default also leaves out folders such as `build/`, which may ship."""
    tests = "test/\ntests/\ntestsuite/\n*_test.go\n*.min.js\nnode_modules/\n"
    return {".semgrepignore": tests} if scanner.name == "semgrep" else {}


def without_foreign(scanner: Scanner, tree: GitTree, paths: list[str]) -> list[str]:
    """zizmor fails on a workflow that is all comments, and on an `action.yml` that is some other program's."""
    if scanner.name != "zizmor":
        return paths
    code = {path: re.sub(r"(?m)^[ \t]*#.*|^---", "", text) for path, text in tree.read(paths).items()}
    needs = {path: r"\S" if path.startswith(".github/workflows/") else r"\bruns\b" for path in code}
    return [path for path in paths if path not in code or re.search(needs[path], code[path])]


def known_read(scanner: Scanner, config: Mapping[str, str], tree: GitTree, paths: Sequence[str]) -> list[str]:
    """`config` has the texts of its rules and settings. A command that is given a folder chooses its own files."""
    if command := scanner.settings.command:
        return list(paths) if any(FILE in word for word in (*command, *scanner.settings.args)) else []
    if not scanner.preset.rules:
        return list(paths)
    suffixes = _suffixes(config.values())
    if scanner.name == "ast-grep":
        passed_over = {path for path, text in tree.read(paths).items() if _is_too_large(text)}
    else:
        ignored = (default_config(scanner) | dict(config))[".semgrepignore"]
        passed_over = set(compile_patterns(ignored.split("\n")).match_files(paths))
        if suffixes & {"js", "ts"}:  # Semgrep runs the rules of either language on both
            suffixes |= {"js", "jsx", "ts", "tsx"}
    return [path for path in paths if path not in passed_over and suffixes & {"generic", "regex", _suffix(path)}]


def _suffixes(rules: Iterable[str]) -> set[str]:
    names = (name for text in rules for listed in _LANGUAGES.findall(text) for name in re.findall(r"\w+", listed))
    return {suffix for name in map(str.lower, names) for suffix in _SUFFIXES.get(name, name).split()}


def _suffix(path: str) -> str:
    return PurePosixPath(path).name.lower().rpartition(".")[2]


def _is_too_large(text: str) -> bool:
    return text.count("\n") >= _AST_GREP_LINES and len(text.encode()) > _AST_GREP_BYTES
