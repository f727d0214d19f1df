import re

import pytest

from gandalf.errors import UnavailableError
from gandalf.report.report import Report
from gandalf_cli.agent.feedback import Feedback, describe_failure
from gandalf_cli.gates.gate import OUTAGE_REMEDY
from tests.support.rehearsals import UNKNOWN, full_rehearsal, not_rehearsed, proved_finding
from tests.support.reports import make_report
from tests.support.shop import REVIEWS, open_table

ROUTE = "app/api/refund/route.ts"
OPEN = "export async function POST(request) {\n  return refund(request);\n}\n"


def audit(gandalf, *flags):
    return Report.model_validate_json(gandalf("audit", "--worktree", "--checks-only", "--format=json", *flags).out)


@pytest.mark.parametrize("language", ["en", "fr"])
def test_the_agent_is_not_shown_the_way_to_a_decision(shop, gandalf, language):
    guarded = OPEN.replace("  return", "  await requireAdmin(request);\n  return")
    shop.commit({ROUTE: guarded, ".gandalf.toml": f'language = "{language}"\n'})
    shop.write({ROUTE: OPEN})
    elsewhere = ("--environment", "staging")
    assert gandalf("resolve", audit(gandalf, *elsewhere).id, "--reason", "Only a trial", *elsewhere).code == 0
    report = audit(gandalf)
    ways = re.compile("dismiss |écartez|gandalf resolve")
    assert len(ways.findall(report.model_dump_json())) == 2
    feedback = Feedback.of(report)
    assert re.search("Restore the check|Rétablissez le contrôle", feedback.checklist)
    assert not ways.search(feedback.model_dump_json())
    assert describe_failure(UnavailableError(f"it is down: {OUTAGE_REMEDY}")) == "it is down: try again"


def test_a_long_report_comes_in_pages_that_leave_no_finding_out(shop, gandalf):
    shop.write({REVIEWS: open_table()})
    report = audit(gandalf)
    many = [report.findings[0].copy_with(id=f"C-{n:02}", cause="", explanation="word " * 40 * n) for n in range(40)]
    report = report.copy_with(findings=many, notes=["long " * 500] * 50)
    pages = [Feedback.of(report, page + 1) for page in range(Feedback.of(report).pages)]
    assert max(len(each.checklist) for each in pages) < 8000
    assert max(len(each.model_dump_json()) for each in pages) < 12_000
    assert re.findall(r"\] (C-\d+)", "".join(each.checklist for each in pages)) == [each.id for each in many]


def test_the_agent_gets_the_proof_and_what_the_rehearsal_left_open():
    feedback = Feedback.of(make_report(proved_finding(), rehearsals=[full_rehearsal(), not_rehearsed(folder="db")]))
    assert "> UPDATE 1" in feedback.checklist and "> update public.notes" in feedback.checklist
    assert feedback.notes == ["db: Not rehearsed: 001_init.sql needs postgis", f"Unknown to the rehearsal: {UNKNOWN}"]
