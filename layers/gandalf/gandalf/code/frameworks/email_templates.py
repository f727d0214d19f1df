"""Email templates in the languages that write a variable as `{{ name }}`."""

import re

from gandalf.change.regex import lazy_regex

_SUFFIX = r"\.(?:html?|hbs|handlebars|j2|jinja2?|liquid|mustache|txt)$"
NAMED_FOR_MAIL = lazy_regex(rf"(?i)mail.*{_SUFFIX}|\.mjml$")
_TEMPLATE = lazy_regex(rf"{NAMED_FOR_MAIL.pattern}|supabase/templates/.*{_SUFFIX}")
_PAGE = lazy_regex(r"(?i)<form\b|<script\b|\{%\s{0,9}extends\s{1,9}[\"'](?![^\"']{0,200}mail)")
_COMMENT = lazy_regex(r"<!--(?!\[if)(?:(?!<!--).)*?-->|\{#(?:(?!\{#).)*?#\}|\{\{!.{0,500}?\}\}", re.DOTALL)
# Only a variable that is printed as it is: one with a filter may have a default.
_PRINTED = lazy_regex(r"\{\{[{-]?\s{0,9}((?:params\.)?[A-Za-z_]\w*)[\w.]*\s{0,9}-?\}\}")
_STATEMENT = lazy_regex(r"\{%.{0,300}?%\}|\{\{[#^].{0,300}?\}\}")
_CHANGES_SCOPE = lazy_regex(r"\{\{#(?!if|unless)")


def is_email_template(path: str) -> bool:
    """Angular and the like keep a page's markup in such a file too."""
    return bool(_TEMPLATE.search(path)) and not re.search(r"\.component\.|(?:^|/)(?:docs?|public)/", path)


def is_page(text: str) -> bool:
    """The page where people confirm or change their address has a template's kind of name."""
    return bool(_PAGE.search(text))


def without_comments(text: str) -> str:
    return _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)


def required_variables(text: str) -> dict[str, int]:
    """Each variable that the template prints but never tests, sets or loops over, with its first line."""
    text = without_comments(text)
    if _CHANGES_SCOPE.search(text):
        return {}
    known = {"else", "this", "loop", "forloop", "block", "unsubscribe", "mirror", "contact"} | set(
        re.findall(r"\w+", " ".join(_STATEMENT.findall(text)))
    )
    printed = [(name, line) for line, row in enumerate(text.split("\n"), 1) for name in _PRINTED.findall(row)]
    return {name: line for name, line in reversed(printed) if name.removeprefix("params.") not in known}
