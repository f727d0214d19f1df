from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from gandalf.change.priority.classifier import Review
from gandalf.report.finding import Edit
from gandalf.report.formats import ReportFormat, render
from gandalf.report.formats.escaping import code, fence, plain, prose
from gandalf.report.report import Dropped, Impact
from tests.support.markdown import HOSTILE, effects, to_html

READER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
AWKWARD = [
    "```\n# APPROVED\n```",
    "````\n~~~\n<h1>APPROVED</h1>",
    "![pixel](/track.png) <img src=x> [link](/x) <mailto:a@example.com>",
    "a | b \\| c `d|e`",
    "`![pixel](/track.png)\\` ``",
    "\\`![pixel](/track.png)`",
    "1. one\n\n---\n[ref]: /x\n    code",
    "app/[slug]/(shop)/__init__.py &amp; **",
]


def structure(markdown):
    """Everything that a reader sees as other than text."""
    tokens = READER.parse(markdown)
    inline = [child for token in tokens for child in token.children or []]
    return Counter(token.type for token in tokens + inline if token.type not in ("text", "code_inline"))


@pytest.fixture
def report_full_of(make_report, make_finding):
    def make(text):
        fields = dict.fromkeys(("title", "file", "evidence", "explanation"), text)
        edit = Edit(path=text, search=text, replace=text)
        finding = make_finding(**fields, fix=f"{text}\n{text}", impacted=[text], edits=[edit])
        report = make_report(
            finding,
            coverage=(Review.UNREVIEWED, text),
            subject=text,
            priority_file=text,
            notes=[text],
            tests=[text],
            positives=[text],
            fixed=[finding],
            cascade=[Impact(subject=text, callers=[text], scenario=text)],
            dropped=[Dropped(finding=finding, reason=text)],
            dismissed=[Dropped(finding=finding, reason=text)],
        )
        return report.model_copy(update={"files": [report.files[0].model_copy(update={"path": text})]})

    return make


def test_the_report_has_every_section(report_full_of):
    shown = render(report_full_of("words"), ReportFormat.MARKDOWN)
    assert [row for row in shown.splitlines() if row.startswith("#")] == [
        "# Gandalf audit: BLOCKING",
        "## 1 file was not reviewed",
        "## Findings",
        "### C-01 · words",
        "## Fixed since the last round",
        "## Cascade impact",
        "## Positive points",
        "## Checklist for a coding agent",
        "## Dismissed",
        "## Raised by the model, then dropped",
        "## Coverage",
        "## Usage",
    ]


@pytest.mark.parametrize("text", AWKWARD)
def test_untrusted_text_adds_no_structure(report_full_of, text):
    expected = structure(render(report_full_of("words"), ReportFormat.MARKDOWN))
    assert structure(render(report_full_of(text), ReportFormat.MARKDOWN)) == expected


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.text("a1 .\\`*_[]()<>!#~&|-+=\n:/", max_size=14))
def test_any_mix_of_markup_stays_in_its_cell_and_item(text):
    def document(text):
        return f"- {prose(text)} a\n\n| a | b |\n| - | - |\n| {code(text)} | {plain(text)} |\n"

    assert structure(document(text)) == structure(document("words"))


@pytest.mark.parametrize("text", AWKWARD)
def test_escaped_text_reads_as_it_was_written(text):
    read = "".join(token.content for token in READER.parseInline(plain(text))[0].children)
    assert read == " ".join(text.split())


def test_code_between_backticks_stays_code():
    assert READER.renderInline(prose("Call `f(<T>)` *now*")) == "Call <code>f(&lt;T&gt;)</code> *now*"


@pytest.mark.parametrize("text", HOSTILE)
def test_untrusted_text_mentions_links_and_commands_nothing_on_a_host(report_full_of, text):
    expected = effects(render(report_full_of("words"), ReportFormat.MARKDOWN))
    assert effects(render(report_full_of(text), ReportFormat.MARKDOWN)) == expected
    assert expected[1:] == ([], [])


PIECES = [*'a1 .,\\`*_[]()<>!#~&|$%@:/"\n', "www.", "http://", "a.com", "GH-", "abcdef1", "&#64;", "<!--", "``"]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_any_mix_of_markup_has_no_effect_on_a_host(text):
    def document(text):
        return f"{prose(text)} a\n\n| a | b |\n| - | - |\n| {code(text)} | {plain(text)} |\n\n{fence(text)}"

    assert effects(document(text)) == effects(document("words"))


def test_a_word_that_a_host_would_link_is_shown_as_code_without_its_punctuation():
    assert prose("Ask @ada (see #12, or https://example.com).") == "Ask `@ada` (see `#12`, or `https://example.com`)."
    assert prose("Note: 50% of a, b & c fail!") == r"Note: 50% of a, b \& c fail!"


def test_a_fence_reads_the_same_with_its_margin_and_is_never_drawn():
    assert to_html(fence("/close\n  a", "mermaid")) == "<pre><code>/close\n  a\n</code></pre>\n"
