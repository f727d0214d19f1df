"""A link or button in an email has no target, or a relative one.

An email runs no scripts and has no site that a path could be on, so a link with no target, `#` or a relative one opens
nothing. It reads React Email, MJML, templates and `html` strings.

It leaves alone web pages about email.

In `emails/welcome.html`:
  - <a href="/dashboard">Open your dashboard</a>
  + <a href="https://shop.example/dashboard">Open your dashboard</a>
"""

import re
from collections.abc import Iterator

from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, file_check
from gandalf.code.frameworks.email_templates import is_email_template, is_page, without_comments
from gandalf.code.imports.definitions import imported_modules
from gandalf.code.scope import value_of

_OPENINGS = ("<a", "<A ", "<Button", "<Link", "<MjmlButton", "<mj-button")
_EMAIL_LIBRARY = re.compile(r"react-email|jsx-email|mjml")
_EMAIL_PARTS = ("Html", "Body", "Section", "Preview", "Img", "Column")
_LINKS = ("a", "Button", "Link", "MjmlButton")
_TAG = re.compile(r"<(?:a|mj-button)(?=[\s>])([^<>]{0,2000})>", re.IGNORECASE)
_HREF = re.compile(r"""(?<![\w-])href\s*=\s*\\?(["'])(.*?)\\?\1""", re.IGNORECASE)
_MAY_HAVE_TARGET = re.compile(r"href|\b(?:name|id)\s*=|[{$%]", re.IGNORECASE)
_STYLE = re.compile(r"""(?:style|class)=(?:"[^"]*"|'[^']*')""")
# An email has no address of its own that a relative link could start from.
_NOWHERE = re.compile(r"\s*|#|/(?!/).*|undefined")


@file_check(Scope.EMAIL, Category.QUALITY, Severity.WARNING, words=_OPENINGS, any_file=True)
def find(file: File) -> Iterator[Violation]:
    for place in _dead_links(file):
        yield Violation(
            place,
            Message("A link in an email leads nowhere"),
            Message(
                "The reader clicks and nothing opens: an email runs no scripts, and has no site that a path could be "
                "on."
            ),
            Message("Give it an `href` with a full address."),
        )


def _dead_links(file: File) -> Iterator[Location]:
    if is_email_template(file.path):
        yield from () if is_page(file.text) else _dead_tags(file, without_comments(file.text), 1)
    elif file.is_code and "mail" in (file.path + file.text).lower():
        elements = file.root.find("jsx_opening_element", "jsx_self_closing_element")
        if _is_email_component(file, elements):
            links = (each for each in elements if each["name"].text in _LINKS)
            yield from (Location.of(file, each) for each in links if _lacks_target(each))
        for text in filter(_is_email_body, file.root.find("string")):
            yield from _dead_tags(file, without_comments(text.text), text.line)


def _is_email_component(file: File, elements: list[Node]) -> bool:
    if re.search(r"\buse(?:State|Effect)\b|\bonClick\b|use client", file.text):
        return False
    has_parts = any(each["name"].text in _EMAIL_PARTS for each in elements)
    in_folder = re.search(r"(?:^|/)(?:e?mails?|email-templates)/", file.path) and has_parts
    is_named = re.search(r"(?i)email[_-]?template\.[jt]sx$", file.path)
    is_shown = in_folder or is_named or any(map(_EMAIL_LIBRARY.search, imported_modules(file)))
    return bool(is_shown) and not re.search(r"(?:page|layout)\.", file.path)


def _lacks_target(element: Node) -> bool:
    if any(each.type == "jsx_expression" for each in element.children):
        return False
    attributes = {each.first.text: each.last for each in element.children if each.type == "jsx_attribute"}
    if "href" not in attributes:
        is_wrapped = any(each.first["name"].text in _LINKS for each in element.parent.ancestors())
        return not (is_wrapped or attributes.keys() & {"name", "id", "to", "url", "link", "asChild"})
    href = attributes["href"]
    target = value_of(href.first) if href.type == "jsx_expression" else href
    return target.type == "string" and bool(_NOWHERE.fullmatch(target.text[1:-1]))


def _is_email_body(text: Node) -> bool:
    """A string that is given as `html`, or stands in a function or variable that is named for an email."""
    if "<a" not in text.text or text.parent.type == "binary":
        return False
    holders = (each["key"] or each["name"] or each["left"] for each in text.ancestors())
    return any(re.search(r"(?i)^html(?:_?(?:content|body))?$|mail", holder.name) for holder in holders)


def _dead_tags(file: File, markup: str, line: int) -> Iterator[Location]:
    done = 0
    for tag in _TAG.finditer(markup):
        href = _HREF.search(tag[1])
        if _NOWHERE.fullmatch(href[2]) if href else not _MAY_HAVE_TARGET.search(_STYLE.sub("", tag[1])):
            line, done = line + markup.count("\n", done, tag.start()), tag.start()
            yield Location.of_lines(file, line, line + tag[0].count("\n"), tag[0])
