"""Which code loads a document, and so makes a prompt, a template or a script of it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from gandalf.change.paths import is_build_script, is_test
from gandalf.change.regex import lazy_regex

_CODE = (
    ".ts .tsx .mts .cts .js .jsx .mjs .cjs .vue .svelte .astro .mdx .py .rb .go .rs .java .kt .cs .php .ex .exs .swift"
)
_COMMANDS = ".sh .bash .zsh .ps1 .yml .yaml .toml .json .ini .tf .j2 Makefile Dockerfile Procfile requirements.txt"
_CODE_SUFFIXES = tuple(_CODE.split())
LOADER_SUFFIXES = (*_CODE_SUFFIXES, *_COMMANDS.split(), "CLAUDE.md", "AGENTS.md", "GEMINI.md")

_PATH = r"[\w./*@${}%#~\[\]()+-]{1,300}"
_COMMENT = lazy_regex(r"\s*(?://(?!go:embed)|/?\*|#(?!\[)|<!--)")
_QUOTED = lazy_regex(rf"""["'`]({_PATH})(?:\?\w+)?(?=["'`])|//go:embed (\S+)""")
_SEGMENTS = lazy_regex(r"""(?<=["'])([\w/-]{1,100})["']\s*[,/]\s*f?["'](?=[\w*{$])""")
_JOINS = lazy_regex(r"""(?i:join|resolve|path)\(|["'] / """)
_JOIN_CALL = lazy_regex(r"(?:join|joinpath|resolve|Path)\((?:[^()]|\([^()]{0,200}+\)){0,500}+\)")
_OWN_FOLDER = (
    r"__dirname|import\.meta\.dirname|__DIR__|Path\(__file__\)(?:\.(?:resolve|absolute)\(\))?\.parent"
    r"|(?:os\.path\.)?dirname\((?:__file__|(?:[\w.]{1,30})\((?:__file__|import\.meta\.url)\))\)"
)
_NAMES_OWN_FOLDER = lazy_regex(rf"\b(\w+) = (?:\w+\.)?(?:{_OWN_FOLDER});?$", re.MULTILINE)
_LINK = lazy_regex(r"\b(?:href|to|url|link|destination|source)\b\W{0,4}$", re.IGNORECASE)
# In a script or in configuration, a document is named far more often than it is read.
_USED = lazy_regex(
    r"(?:(?:^|[\s(;&|\"'])(?:cat|source|\.|(?:ba|z)?sh|node|python3?|envsubst|Get-Content)\s+|<\s*|file\(|\s@"
    r"|(?:^|\s)(?:-r|--requirement|--constraint)[ =]*(?=\S{1,300}\.txt\b)"
    rf"""|(?:prompt|instruction|template|system|persona)[\w-]{{0,30}}["']?\s*[:= ]\s*\[?)["']?({_PATH})""",
    re.IGNORECASE,
)
_FILE_SETTING = lazy_regex(rf"""^[\s-]*[\w.-]{{0,40}}(?i:file|path)\s*[:=]\s*["']?({_PATH}\.\w+)""")
_LISTS_PAGES = lazy_regex(r"^[ \t]*(?:nav|navigation|toc|chapters|sidebars?):", re.MULTILINE)
_PAGE_LIST = lazy_regex(r"(?:^|[/._-])(?:mkdocs|docs|toc|nav|navigation|sidebars?|myst|quarto)\.\w+\Z")
_IMPORTED = lazy_regex(rf"(?:^|\s)@({_PATH})")
_READS = lazy_regex(
    r"read(?!me)|open\b|load|glob|listdir|iterdir|scandir|walk|embed|include|import\b.*[\"'`(]|require|get_?contents|resource"
    r"|template|fetch|\bfiles\(",
    re.IGNORECASE,
)
_OPENS_FILES = lazy_regex(
    r"read_?(?:file|dir|text|bytes|all|to_string)|\bopen\(|File\.read|Bun\.file|glob|listdir|iterdir|scandir|go:embed"
    r"|(?:System|Directory|Package)Loader|get_?contents|include_dir|require\.context",
    re.IGNORECASE,
)
_BUILDS_PATH = lazy_regex(rf"join|resolve|path|dir|folder|root| / |{_OPENS_FILES.pattern}", re.IGNORECASE)
# Release tools and package builds read these, and nothing that runs follows from it.
_ABOUT_THE_PROJECT = lazy_regex(
    r"(?:readme[\w-]*|licen[sc]e|copying|notice|authors|contribut\w+|change(?:log|s)|history|release[-_]?notes|security"
    r"|code_of_conduct)(?:\.\w+)+|(?-i:[A-Z]{6,})",
    re.IGNORECASE,
)
# A site's generator makes pages of a folder, and a page is judged by what it holds.
_SITE_CONFIGURATION = lazy_regex(
    r"(?:content(?:layer|-collections)?|source|velite|docusaurus|astro|tailwind)[./]config\."
)


class _Mention(NamedTuple):
    loader: str
    # The path as it is written, up to its first variable folder. `name` is empty where the file's name is variable.
    folders: tuple[str, ...]
    name: str
    row: str


def search_words(documents: Iterable[str]) -> set[str]:
    """A file that holds none of these words loads none of the documents."""
    words = set()
    for path in map(PurePosixPath, documents):
        is_about_project = _ABOUT_THE_PROJECT.fullmatch(path.name)
        words |= {path.name} if is_about_project else {path.suffix or path.name, path.parent.name}
    return words - {""}


def find_loaders(documents: list[str], texts: Mapping[str, str]) -> dict[str, str]:
    """For each document that one of the texts loads, the first that does."""
    words, by_word = search_words(documents), defaultdict(list)
    folders = {folder for path in documents for folder in path.split("/")[:-1]}
    relevant = re.compile("|".join(map(re.escape, words | folders)))
    spaced = {part for path in documents for part in path.split("/") if " " in part}
    for loader, text in sorted(texts.items()):
        if _may_load(loader) and any(word in text for word in words):
            rows = filter(relevant.search, _JOIN_CALL.sub(_unwrap, text).split("\n"))
            for mention in _mentions(loader, text, (_underscore_spaces(row, spaced) for row in rows)):
                by_word[mention.name or "".join(mention.folders[-1:])].append(mention)
    found = {}
    for document in documents:
        path = PurePosixPath(document.replace(" ", "_"))
        parts = (*reversed(path.parts), "")
        mentions = (each for part in parts for each in by_word.get(part, ()) if each.loader != document)
        if loads := next((each for each in mentions if _loads(each, path, texts[each.loader])), None):
            found[document] = loads.loader
    return found


def _unwrap(call: re.Match[str]) -> str:
    return re.sub(r"(?<=[(,])[ \t]*+\n\s*+", " ", call[0])


def _underscore_spaces(row: str, names: set[str]) -> str:
    """A space ends a path, unless it is in the name of one of the documents or their folders."""
    for name in sorted(filter(row.__contains__, names), key=len, reverse=True):
        row = row.replace(name, name.replace(" ", "_"))
    return row


def _may_load(path: str) -> bool:
    return path.endswith(LOADER_SUFFIXES) and not is_test(path) and "node_modules/" not in path


def _mentions(loader: str, text: str, rows: Iterable[str]) -> Iterator[_Mention]:
    is_code = loader.endswith(_CODE_SUFFIXES)
    pattern = _QUOTED if is_code else _IMPORTED if loader.endswith(".md") else _USED
    own = "|".join([_OWN_FOLDER, *_NAMES_OWN_FOLDER.findall(text)[:10]])
    beside = re.compile(rf"""\$?\{{(?:{own})\}}/|\b(?:{own})\s*[,/+]\s*f?(["'`])/?(?=[${{])""")
    is_config = loader.endswith((".yml", ".yaml", ".toml", ".ini")) and not is_build_script(loader)
    has_settings = is_config and not (_PAGE_LIST.search(loader) or _LISTS_PAGES.search(text))
    for row in rows:
        if _COMMENT.match(row) or (loader.endswith(".mdx") and not row.startswith("import ")):
            continue
        # In Python, backticks stand only in prose.
        row = row.replace("`", " ") if loader.endswith(".py") else row
        row = _SEGMENTS.sub(r"\1/", row) if _JOINS.search(row) else row
        row = beside.sub(r"\1./", row)
        for match in [*pattern.finditer(row), *(_FILE_SETTING.finditer(row) if has_settings else ())]:
            if not (is_code and _LINK.search(row[max(match.start() - 20, 0) : match.start()])):
                near = row[max(match.start() - 200, 0) : match.end() + 200]
                yield from _read_path(loader, match[match.lastindex or 0].rstrip(")."), near)


def _read_path(loader: str, written: str, row: str) -> Iterator[_Mention]:
    *parts, last = written.rstrip("/").split("/")
    folders: list[str] = []
    for part in parts:
        if _is_fixed(part):
            folders.append(part)
        elif folders and part not in (".", ".."):
            break
    if _is_fixed(last):
        yield _Mention(loader, tuple(folders), last, row)
    elif folders:
        yield _Mention(loader, tuple(folders), "", row)
    elif last.startswith(("*", "$", "{", "%")) and written.startswith(("./", "*") if "/" in loader else ("./$", "./{")):
        yield _Mention(loader, PurePosixPath(loader).parent.parts, "", row)


def _is_fixed(part: str) -> bool:
    return bool(part.strip(".@~")) and not re.search(r"[*${}%#]", part)


def _loads(mention: _Mention, document: PurePosixPath, text: str) -> bool:
    is_about_project = _ABOUT_THE_PROJECT.fullmatch(document.name)
    if mention.name != document.name:
        is_exempt = is_about_project or _SITE_CONFIGURATION.search(mention.loader)
        return not is_exempt and _loads_folder(mention, document, text)
    shared = min(len(mention.folders), len(document.parent.parts))
    if shared and mention.folders[-shared:] != document.parent.parts[-shared:]:
        return False
    if not is_about_project or not mention.loader.endswith(_CODE_SUFFIXES):
        return not (is_about_project and is_build_script(mention.loader))
    above = document.parts[: -1 - shared]
    is_read = _READS.search(mention.row.replace(document.name, "")) and not is_build_script(mention.loader)
    return bool(is_read) and _leads_from(above, mention.loader, text)


def _loads_folder(mention: _Mention, document: PurePosixPath, text: str) -> bool:
    folders, parts = (*mention.folders, *filter(None, [mention.name])), document.parent.parts
    start = next((at for at in range(len(parts) + 1) if parts[at : at + len(folders)] == folders), None)
    if start is None or (parts and not folders) or not _leads_from(parts[:start], mention.loader, text):
        return False
    any_name = re.compile(rf"""[*}}"'`]{re.escape(document.suffix)}\b""")
    if not mention.name and any_name.search(mention.row):
        return True
    if not (_BUILDS_PATH.search(mention.row) and _OPENS_FILES.search(text)):
        return False
    # A folder that holds the loader too is the root of a project, and says nothing of the documents deep in it.
    holds_loader = mention.loader.startswith("/".join(parts[: start + len(folders)]) + "/")
    return start + len(folders) == len(parts) or (not holds_loader and bool(any_name.search(text)))


def _leads_from(folders: tuple[str, ...], loader: str, text: str) -> bool:
    """The folders that a path leaves out are those that its loader stands in, or names elsewhere."""
    return all(each in loader.split("/") or re.search(rf"""["'`/]{re.escape(each)}["'`/]""", text) for each in folders)
