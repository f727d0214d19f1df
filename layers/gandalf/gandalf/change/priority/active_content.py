"""Code and access rules in a file that has the name of a document, a translation, an image or a menu."""

import html
import re
from collections.abc import Iterator

from gandalf.change.diff import FileDiff, LineKind, Versions, join_lines, unescape_latin1
from gandalf.change.priority.ranking import DOCS, IMAGES, NAVIGATION, TRANSLATIONS
from gandalf.change.regex import lazy_regex
from gandalf.translations import Message

_SHEBANG = lazy_regex(r"#![ \t]*/|<\?php")
_LFS_POINTER = lazy_regex(r"version https://git-lfs\S+|oid sha256:\w+|size \d+")
# `to_text` writes a byte that is not UTF-8 as its escape.
_RAW_BYTE = lazy_regex(r"\\x[89a-f][0-9a-f]|[\x01-\x08\x0e-\x1a]")

_BROWSER_CODE = (
    r"<(?:\w+:)?script\b(?s:.*?)(?:</(?:\w+:)?script|\Z)|<(?:\w+:)?(?:iframe|embed|object)\b.*"
    r"|(?<=[\s\"'/])on[a-z]{3,30}\s*=\s*(?:\\?[\"'{]|[\w.]+[(`=]).*"
    r"|(?<=[\"'=(<;])\s?(?:j\s?a\s?v\s?a\s?s\s?c\s?r\s?i\s?p\s?t\s?:|data:text/html).*"
)
_IN_MARKUP = lazy_regex(_BROWSER_CODE + r"|<!ENTITY[^>]{0,200}\bSYSTEM\b|<\?xml-stylesheet|<\?php", re.IGNORECASE)
_IN_DOCUMENT = lazy_regex(
    _BROWSER_CODE + r"|<\?(?:php|=)(?s:.*?)(?:\?>|\Z)|<%.*|\{%.*|(?<!\$)\{\{[^}\n]{0,200}\(.*"
    r"|\A---\s?(?:js|javascript)\b(?s:.*?)\n---"
    r"|^\.\. (?:raw|exec\w*|jupyter-execute|program-output|ipython)::.*(?:\n(?:[ \t].*)?$)*",
    re.IGNORECASE | re.MULTILINE,
)
_MDX_CODE = lazy_regex(r"^[ \t]*(?:import|export)\b[\s{*\"']|(?<!\\)[{}]", re.MULTILINE)
_IMPORT = lazy_regex(r"^(?:import|export)\b", re.MULTILINE)
_MDX_NO_CODE = lazy_regex(r"\{/\*[^*]{0,2000}+\*/\}|\{#[\w-]+\}")
_STRING = lazy_regex(r""""[^"\n]{0,500}+"|'[^'\n]{0,500}+'""")
_COMPONENT = lazy_regex(r"</?[A-Z][^>]{0,2000}")
# For a diff that shows the middle of a script, and not the tag or the `export` that opens it.
_STATEMENT = lazy_regex(
    r"=>|\w\.\w+\(|\b(?:const|let|var) \w+ =|\b(?:fetch|eval|await \w+)\(|^\s*[})\]]+;?$", re.MULTILINE
)
_FENCE = lazy_regex(r"[ \t]*(?P<bar>`{3,}(?!.*`)|~{3,})[ \t]*(?P<info>.*)")
_CODE_SPAN = lazy_regex(r"(?<![`\\])(`{1,2})[^`\n]+\1")
_FRONT_MATTER = lazy_regex(r"\A---\n.*?\n---", re.DOTALL)

_FLUENT_ROW = lazy_regex(r"\s*$|#+(?: |$)|-?[A-Za-z][\w-]* *=|[ }]")
_FREEMARKER = lazy_regex(r"</?[#@]|\[/?[#@]\w|[$#]\{(?!\s*\$)|\[=")

_ENTRY = lazy_regex(
    r"""(?:^[ \t-]*+|[{,][ \t]*+)["']?(?P<key>[\w.-]++)["']?[ \t]*+[:=][ \t]*+(?=(?P<value>.{0,80}))""", re.M
)
_ACCESS_KEY = lazy_regex(
    r"role|permission|\bperms?\b|auth|access(?!ib)|admin|guard|protect|private|public(?!ation)|restrict"
    r"|require|allow|deny|scope|policy|\bacl\b|login|password|visib|entitle|middleware|redirect|rewrite|proxy|feature.?flag",
    re.IGNORECASE,
)
_JOB_KEY = lazy_regex(r"(?:\w+_)?script|run|entrypoint|apiVersion")
# Any other flag in a menu may decide who is shown a page.
_LAYOUT_FLAG = lazy_regex(
    r"collaps|expand|open|external|new|blank|exact|divider|separator|icon|badge|highlight|breadcrumb|toc|pagination",
    re.IGNORECASE,
)
_BYLINE = lazy_regex(r"^.*author(?!i[sz]|it).*", re.IGNORECASE)
_SETTING_VALUE = lazy_regex(r"""(?:true|false|-?\d[\d.]*)\s*(?:[,}#]|$)|["']?(?:arn:|(?!http)\w+://|!!|<%)""")
_ADDRESS_KEY = lazy_regex(r"endpoint|host|queue|webhook|broker|dsn|api.?url|base.?url", re.IGNORECASE)
# Compiled ICU messages, and the number formats of Rails.
_FORMAT_KEY = lazy_regex(r"type|offset|precision|significant|strip_insignificant_zeros|\d+")


def find_active_content(kind: Message, file: FileDiff, versions: Versions) -> str | None:
    """Why a file needs a review although its name is of a `kind` that is skipped."""
    if file.changes_extension:
        if not versions.whole and file.path.lower().endswith((".mdx", ".svg", ".ftl")):
            return Message("renamed to a type that can run")
        versions = versions._replace(base="")
    if _SHEBANG.match(versions.head) or _SHEBANG.match(versions.base) or file.is_command:
        return Message("a script")
    finders = {DOCS: _in_document, TRANSLATIONS: _in_translation, IMAGES: _in_image, NAVIGATION: _in_navigation}
    return finders[kind](file, versions)


def is_text(file: FileDiff) -> bool:
    """Git calls a file text if it starts with no NUL byte, and so it does a pointer to large file storage."""
    rows = [line.text for line in file.added]
    if file.binary or (rows and all(map(_LFS_POINTER.fullmatch, rows))):
        return False
    return sum(len(_RAW_BYTE.findall(row)) for row in rows) * 10 <= sum(map(len, rows))


def _in_document(file: FileDiff, versions: Versions) -> str | None:
    prose = _prose(file, versions, LineKind.ADDED), _prose(file, versions, LineKind.REMOVED)
    base, head = (_decode(_CODE_SPAN.sub("", text).replace("&lt;", "")) for text in prose)
    if file.path.lower().endswith(".mdx"):
        is_inside_code = not versions.whole and _STATEMENT.search(head)
        # A component that a page does not import is the site's own markup, such as a callout.
        may_import = not versions.whole or _IMPORT.search(head)
        changes_component = may_import and _COMPONENT.findall(base) != _COMPONENT.findall(head)
        if is_inside_code or changes_component or _changes_mdx_code(*prose):
            return Message("a page with code")
    if _IN_DOCUMENT.findall(base) != _IN_DOCUMENT.findall(head):
        return Message("a page with code")
    before, after = (_access_entries("".join(_FRONT_MATTER.findall(text))) for text in (versions.base, versions.head))
    return Message("a page with access rules") if before != after else None


def _in_translation(file: FileDiff, versions: Versions) -> str | None:
    path = file.path.lower()
    if path.endswith(".ftl") and not (_is_fluent(versions.base) and _is_fluent(versions.head)):
        return Message("a template")
    if _IN_MARKUP.search(unescape_latin1(file.changed_text)):
        return Message("a translation with a script")
    data = join_lines(file.lines) if path.endswith((".json", ".yml", ".yaml", ".properties")) else ""
    return Message("configuration") if any(_is_setting(*entry) for entry in _ENTRY.findall(data)) else None


def _in_image(file: FileDiff, versions: Versions) -> str | None:
    if not file.path.lower().endswith(".svg"):
        may_be_code = is_text(file) and re.search(r"[(;|$=<]", file.changed_text)
        return Message("text with an image's name") if may_be_code else None
    has_script = _IN_MARKUP.search(_decode(versions.base)) or _IN_MARKUP.search(_decode(versions.head))
    is_inside_script = not versions.whole and _STATEMENT.search(file.changed_text)
    return Message("an image with a script") if has_script or is_inside_script else None


def _in_navigation(file: FileDiff, versions: Versions) -> str | None:
    if _IN_MARKUP.search(unescape_latin1(file.changed_text)):
        return Message("navigation data with a script")
    entries = _access_entries(unescape_latin1(versions.base)) + _access_entries(unescape_latin1(versions.head))
    if "_meta" in file.path:  # it maps each page's name, such as `auth`, to its title
        entries = [(key, value) for key, value in entries if not re.match(r"""["']?[A-Z][a-z]""", value)]
    elif any(_JOB_KEY.fullmatch(key) for key, _ in _ENTRY.findall(versions.head)):
        return Message("configuration")
    has_rules = entries or _flags(versions.base) != _flags(versions.head)
    return Message("navigation data with access rules") if has_rules else None


def _flags(text: str) -> list[tuple[str, str]]:
    entries = ((key, re.match(r"(?i:true|false)\b", value)) for key, value in _ENTRY.findall(text))
    return [(key, flag[0]) for key, flag in entries if flag and not _LAYOUT_FLAG.search(key)]


def _prose(file: FileDiff, versions: Versions, without: LineKind) -> str:
    """The version that lacks one kind of line, less its fenced code."""
    if versions.whole:
        parts = [((versions.base if without is LineKind.ADDED else versions.head).split("\n"), True)]
    else:
        parts = [([line.text for line in hunk if line.kind is not without], hunk[0].new == 1) for hunk in file.hunks]
    return "\n".join(row for rows, from_start in parts for row in _outside_fences(rows, from_start))


def _outside_fences(rows: list[str], from_start: bool) -> Iterator[str]:
    """In the middle of a file a bare fence may be a closing one, so there only one with a language opens a block."""
    bar = ""
    for row in rows:
        fence = _FENCE.fullmatch(row)
        if bar:
            bar = "" if fence and fence["bar"].startswith(bar) and not fence["info"] else bar
        elif fence and (fence["info"] or from_start) and fence["info"] != "mdx-code-block":
            bar = fence["bar"]
        else:
            yield row


def _changes_mdx_code(base: str, head: str) -> bool:
    """Where code runs on past a blank line, nothing short of a parser tells it from prose, so any edit counts."""
    after = _code_paragraphs(head)
    return _code_paragraphs(base) != after or any(map(_runs_on, after))


def _code_paragraphs(text: str) -> list[str]:
    paragraphs = re.split(r"\n[ \t]*\n", text)
    return [each for each in paragraphs if _MDX_CODE.search(_MDX_NO_CODE.sub("", _CODE_SPAN.sub("", each)))]


def _runs_on(paragraph: str) -> bool:
    code = _STRING.sub("''", paragraph).rstrip()
    is_unclosed = any(code.count(opens) != code.count(closes) for opens, closes in ("{}", "()", "[]"))
    return is_unclosed or code.count("`") % 2 == 1 or code.endswith(("=", "=>", ",", "+", "?", "&&", "||"))


def _is_fluent(text: str) -> bool:
    """FreeMarker's templates have the same ending."""
    return not _FREEMARKER.search(text) and all(map(_FLUENT_ROW.match, text.split("\n")))


def _is_setting(key: str, value: str) -> bool:
    """A translation's values are words."""
    is_address = _ADDRESS_KEY.search(key) and value.lstrip("\"'").startswith(("http://", "https://"))
    return bool(is_address or (_SETTING_VALUE.match(value) and not _FORMAT_KEY.fullmatch(key)))


def _access_entries(text: str) -> list[tuple[str, str]]:
    """An entry with no value on its line is given with the rest of the text, where its list stands."""
    found = (entry for entry in _ENTRY.finditer(text) if _ACCESS_KEY.search(_BYLINE.sub("", entry["key"])))
    return [(entry["key"], entry["value"] or text[entry.end() : entry.end() + 500]) for entry in found]


def _decode(markup: str) -> str:
    """Long numbers are cut first, since Python refuses to read one of thousands of digits."""
    return html.unescape(re.sub(r"&#0*+(\d{1,8})\d*", r"&#\1", markup))
