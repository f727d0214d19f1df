import json

import pytest

from gandalf.change.priority.classifier import Review
from gandalf.report.formats import ReportFormat, render
from gandalf.report.report import Report

CHECKS = (Review.CHECKS, "checks only")


@pytest.mark.parametrize("format", sorted(set(ReportFormat) - {ReportFormat.JSON}))
@pytest.mark.parametrize(("language", "line"), [("en", "APPROVED, 1 file unread"), ("fr", ", 1 fichier non lu")])
def test_every_format_counts_what_nothing_read_beside_the_verdict(make_report, format, language, line):
    settings = f'language = "{language}"'
    assert line in render(make_report(path="main.go", coverage=CHECKS, settings=settings), format)
    assert line not in render(make_report(path="main.go", settings=settings), format)


def test_a_report_that_was_stored_without_the_field_opens(make_report):
    stored = json.loads(render(make_report(path="main.go", coverage=CHECKS), ReportFormat.JSON))
    assert stored["files"][0].pop("unread") is True
    assert Report.model_validate(stored).files[0].unread is False
