import json
import re
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from gandalf.change.priority.classifier import Review
from gandalf.report.formats import ReportFormat, render
from gandalf.report.formats.checklist import list_tasks
from gandalf.report.report import Dropped, Impact, Report, Resolution, Usage

READABLE = [ReportFormat.TEXT, ReportFormat.MARKDOWN]


@pytest.mark.parametrize("format", ReportFormat)
def test_a_checks_only_pass_says_that_it_is_one(make_report, format):
    says_so = re.compile(r'checks only|"checks_only": true', re.IGNORECASE)
    assert says_so.search(render(make_report(checks_only=True), format))
    assert not says_so.search(render(make_report(), format))


@pytest.mark.parametrize("format", ReportFormat)
def test_an_unreviewed_file_is_named_with_its_cause(make_report, format):
    shown = render(make_report(coverage=(Review.UNREVIEWED, "the model is rate-limited")), format)
    assert "app/refund.ts" in shown
    assert "the model is rate-limited" in shown


@pytest.mark.parametrize("format", ReportFormat)
def test_no_control_character_reaches_the_output(make_report, make_finding, format):
    noise = "a\x1b[2J\x07\rb\x9b\u202ec"
    finding = make_finding(title=noise, file=noise, evidence=noise, explanation=noise, fix=noise, impacted=[noise])
    report = make_report(
        finding,
        coverage=(Review.UNREVIEWED, noise),
        subject=noise,
        notes=[noise],
        tests=[noise],
        positives=[noise],
        cascade=[Impact(subject=noise, callers=[noise], scenario=noise)],
        dropped=[Dropped(finding=finding, reason=noise)],
        usage=Usage(model=noise),
    )
    assert not re.search("[\x1b\x07\r\x9b\u202e]", render(report, format) + list_tasks(report))


@pytest.mark.parametrize("format", READABLE)
def test_a_finding_shows_its_id_place_and_short_fingerprint(make_report, make_finding, format):
    report = make_report(make_finding())
    shown = render(report, format)
    for expected in ("C-01", "app/refund.ts:1", "await refund(order)", "requireOwner", "A07"):
        assert expected in shown
    assert re.search(rf"\b{report.findings[0].fingerprint[3:15]}\b", shown)


@pytest.mark.parametrize("format", READABLE)
@pytest.mark.parametrize(("cost", "expected"), [(None, "cost unknown"), (0.0031, "$0.0031"), (1e-6, "$0.0001")])
def test_a_cost_that_is_unknown_or_tiny_is_not_zero(make_report, format, cost, expected):
    shown = render(make_report(usage=Usage(model="local", requests=1, cost_usd=cost)), format)
    assert expected in shown
    assert not re.search(r"\$0\.0+\b", shown)


@pytest.mark.parametrize("format", READABLE)
def test_a_french_report_is_in_french(make_report, make_finding, format):
    report = make_report(make_finding(), settings='language = "fr"', usage=Usage(input_tokens=12500, cost_usd=1.5))
    shown = render(report, format)
    for expected in ("BLOQUANT", "1 constat arrête le déploiement.", "12\u202f500 jetons", "1,50 "):
        assert expected in shown


@pytest.mark.parametrize("format", READABLE)
def test_a_pass_despite_findings_says_why(make_report, make_finding, format):
    tolerated = make_report(make_finding(severity="warning"), settings='fail_on = "error"')
    by_hand = Resolution(report_id="1", resolved_at=datetime.now(UTC), resolved_by="Ada", reason="test data")
    assert "no finding reaches fail_on = error" in render(tolerated, format)
    assert "Ada let this through (test data)" in render(make_report(passed=True, resolution=by_hand), format)


def test_a_hidden_finding_that_stops_the_deploy_is_counted_and_listed_to_correct(make_report, make_finding):
    report = make_report(make_finding(severity="warning"), settings='report_threshold = "error"')
    assert "Anyone can refund" not in render(report, ReportFormat.TEXT)
    assert "1 finding below report_threshold" in render(report, ReportFormat.TEXT)
    assert "Anyone can refund" in list_tasks(report)
    assert len(json.loads(render(report, ReportFormat.GITLAB))) == 1


def test_the_checklist_marks_what_is_optional_and_names_the_tests(make_report, make_finding):
    tasks = list_tasks(make_report(make_finding(), make_finding(severity="info"), tests=["tests/refund.test.ts"]))
    assert "- [ ] C-01 app/refund.ts:1" in tasks
    assert "- [ ] I-01 (optional)" in tasks
    assert "- [ ] Run these tests: tests/refund.test.ts" in tasks
    assert list_tasks(make_report()) == ""


def test_colour_adds_nothing_but_colour(make_report, make_finding):
    report = make_report(make_finding())
    coloured = render(report, ReportFormat.TEXT, colour=True)
    assert "\x1b[1;31mBLOCKING" in coloured
    assert re.sub(r"\x1b\[[\d;]+m", "", coloured) == render(report, ReportFormat.TEXT)


def test_long_code_is_summed_up_in_a_terminal(make_report, make_finding):
    shown = render(make_report(make_finding(evidence="\n".join(["x" * 5000] * 30))), ReportFormat.TEXT)
    assert "22 more lines" in shown
    assert max(map(len, shown.splitlines())) < 200


def test_json_reads_back_as_the_same_report(make_report, make_finding):
    report = make_report(make_finding(title="Ávila"))
    shown = render(report, ReportFormat.JSON)
    assert json.loads(shown)["schema"] == 1
    assert Report.model_validate_json(shown) == report


def test_naming_the_formats_loads_none_of_them():
    code = "import sys, gandalf.report.formats; sys.exit(bool({'pydantic', 'rich'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("format", [ReportFormat.TEXT, ReportFormat.MARKDOWN, ReportFormat.SARIF])
def test_a_checks_finding_points_to_its_explanation(make_report, make_finding, format):
    assert "gandalf checks dead_route" in render(make_report(make_finding(source="check:dead_route")), format)
    assert "gandalf checks" not in render(make_report(make_finding()), format)
