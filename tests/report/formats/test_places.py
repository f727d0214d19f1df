"""A finding's places and its second opinion, in each format."""

import json

import pytest

from gandalf.report.finding import Edit, SecondOpinion
from gandalf.report.formats import ReportFormat, render
from gandalf.report.formats.annotations import annotate
from gandalf.report.formats.checklist import list_tasks

CITED = {"reason": "Only an admin gets here.", "file": "app/guard.ts", "line": 7, "evidence": "requireAdmin()"}


@pytest.fixture
def spread(make_finding):
    return lambda count: [make_finding(file=f"app/caller{n:03}.ts", cause="one") for n in range(count)]


@pytest.mark.parametrize("format", ReportFormat)
def test_every_place_is_named(make_report, spread, format):
    shown = render(make_report(*spread(12)), format)
    assert all(f"app/caller{n:03}.ts" in shown for n in range(12))


def test_it_is_told_and_counted_once_and_marked_at_each_place(make_report, spread):
    report = make_report(*spread(3))
    text, tasks = render(report, ReportFormat.TEXT), list_tasks(report)
    assert (text.count("Anyone can refund"), tasks.count("Anyone can refund")) == (1, 1)
    assert "1 critical · 1 finding stops the deploy" in text
    assert len(json.loads(render(report, ReportFormat.JSON))["findings"]) == 1
    marks = list(annotate(report))
    assert (len({each.fingerprint for each in marks}), "3 places" in marks[2].message) == (3, True)


def test_prose_counts_the_places_that_it_leaves_out_and_the_checklist_has_them_all(make_report, spread):
    report = make_report(*spread(101))
    assert "and 80 more" in render(report, ReportFormat.TEXT)
    assert "and 50 more" in render(report, ReportFormat.MARKDOWN)
    assert list_tasks(report).count("app/caller") == 101


@pytest.mark.parametrize("format", ReportFormat)
def test_a_place_that_the_model_reported_by_itself_keeps_its_words(make_report, make_finding, format):
    other = make_finding(file="app/z.ts", cause="one", explanation="The route trusts the id.", fix="Look it up.")
    shown = render(make_report(make_finding(cause="one"), other), format)
    assert ("The route trusts the id." in shown, "Look it up." in shown) == (True, True)


@pytest.mark.parametrize("format", [each for each in ReportFormat if each is not ReportFormat.JSON])
@pytest.mark.parametrize("first", [True, False])
def test_a_lowered_place_is_shown_with_the_reason_below_any_threshold(make_report, make_finding, format, first):
    lowered = make_finding(severity="info", cause="one", second_opinion=SecondOpinion(was="warning", **CITED))
    others = [] if first else [make_finding(severity="warning", cause="one", file="app/a.ts")]
    shown = " ".join(render(make_report(lowered, *others, settings='report_threshold = "error"'), format).split())
    assert "Lowered from warning. Only an admin gets here. See app/guard.ts:7." in shown


@pytest.mark.parametrize(
    ("severity", "preexisting", "words"),
    [
        ("info", True, "There before this change, so lowered from warning."),
        ("info", True, "See app/guard.ts:7 in the base."),
        ("warning", True, "There before this change, but keeps its rating."),
        ("warning", False, "Thought less severe, but keeps its rating."),
    ],
)
def test_the_second_opinion_says_what_it_found(make_report, make_finding, severity, preexisting, words):
    given = SecondOpinion(was="warning", preexisting=preexisting, **CITED)
    assert words in render(make_report(make_finding(severity=severity, second_opinion=given)), ReportFormat.MARKDOWN)


@pytest.mark.parametrize("format", ReportFormat)
def test_no_control_character_of_a_place_or_an_opinion_reaches_the_output(make_report, make_finding, format):
    noise = "a\x1b[2J\x07\rb\x9b\u202ec"
    given = SecondOpinion(was="critical", reason=noise, file=noise, line=1, evidence=noise)
    texts = dict.fromkeys(("title", "evidence", "explanation", "fix"), noise)
    other = make_finding(**texts, file=f"z{noise}", cause="one", second_opinion=given)
    assert not set(render(make_report(make_finding(cause="one"), other), format)) & set("\x1b\x07\r\x9b\u202e")


@pytest.mark.parametrize(("format", "more"), [(ReportFormat.TEXT, 39), (ReportFormat.MARKDOWN, 9)])
def test_a_lowered_place_is_shown_past_the_limit(make_report, make_finding, spread, format, more):
    lowered = make_finding(severity="info", cause="one", second_opinion=SecondOpinion(was="warning", **CITED))
    shown = render(make_report(lowered, *spread(60)), format)
    assert ("Lowered from warning" in shown, f"and {more} more" in shown) == (True, True)


def test_the_correction_is_shown_once_whichever_places_hold_it(make_report, make_finding, spread):
    edits = [Edit(path="app/a.ts", search="refund()", replace="guarded()")]
    holders = [make_finding(severity="info", cause="one", file=f"app/{name}.ts", edits=edits) for name in "ab"]
    assert render(make_report(*holders, *spread(1)), ReportFormat.MARKDOWN).count("+ guarded()") == 1
