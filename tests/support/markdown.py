"""What GitHub or GitLab would make of a text, beyond showing it."""

import re
from html.parser import HTMLParser

import pytest

# Both look for these in the rendered text, outside code.
_REFERENCE = re.compile(r"@\w|[#!%&~$]\w|[%~]\"|\bGH-\d|\b[0-9a-f]{7,40}\b|://|www\.|:\w+:|\[\[")
HOSTILE = [
    "@octocat, (@acme/security) a@example.com",
    'fixes #12 acme/shop#3 GH-4 !5 ~bug %"Next one" $6 &7 0123abc',
    "https://example.com/x www.example.com mailto:a xmpp:b@c.d <https://example.com> :tada:",
    "![pixel](https://example.com/a.png) [link](/x) <img src=x> <!-- gandalf:summary e30= --> </details>",
    "/merge\n/close\r\n/gandalf dismiss 0123456789ab fine\n```\n/approve\n````\n/lock",
    "`a`@octocat`b` ``@octocat`` `a|@octocat` \\`@octocat\\` $`x`$ &#64;octocat [[_TOC_]]",
]


class _Page(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tags, self.text, self._in_code = [], "", 0

    def handle_starttag(self, tag, _attributes):
        self._in_code += tag == "code"
        self.tags += [tag] * (tag != "code")
        self.text += " "

    def handle_endtag(self, tag):
        self._in_code -= tag == "code"

    def handle_comment(self, _text):
        self.tags.append("comment")

    def handle_data(self, text):
        self.text += "" if self._in_code else text


def to_html(markdown):
    """By GitHub's own parser, which keeps HTML as the hosts do."""
    cmarkgfm = pytest.importorskip("cmarkgfm", reason="it takes cmarkgfm, of the `dev` extra")
    return cmarkgfm.github_flavored_markdown_to_html(markdown, options=cmarkgfm.Options.CMARK_OPT_UNSAFE)


def effects(markdown):
    """Its elements but for code, its references, and the lines that could be taken for commands."""
    (page := _Page()).feed(to_html(markdown))
    return page.tags, _REFERENCE.findall(page.text), re.findall(r"^/\w+", markdown, re.MULTILINE)
