from gandalf.report.report import Report
from gandalf.service.findings.push import track_report
from gandalf.service.project_settings import current_settings
from gandalf.settings import Severity
from tests.support.changes import stripe_key
from tests.support.model import finding, findings
from tests.support.office import CART, FLAW

ROWS = {"critical": "Injection", "error": "Auth", "warning": "RaceCondition", "info": "Quality"}


def audit_one_of_each(office, **fields):
    code = {severity: f"export const {severity}Total = 1;" for severity in ROWS}
    found = [finding(CART, code[each], severity=each, category=ROWS[each], title=each) for each in ROWS]
    office.model.script(findings(*found))
    return office.audit({CART: "\n\n\n\n\n".join(code.values())}, **fields)


def held(office, field="title", **query):
    return [each[field] for each in office.get("/findings", **query)["findings"]]


def test_security_findings_are_pushed_from_the_threshold_up_with_their_owasp_reference(office):
    audit_one_of_each(office)
    assert (held(office), held(office, "owasp")) == (["critical", "error"], ["A05", "A07"])


def test_the_threshold_can_be_lowered_but_a_finding_of_quality_is_never_pushed(office):
    audit_one_of_each(office, settings='push_threshold = "info"')
    assert held(office) == ["critical", "error", "warning"]


def test_findings_are_pushed_by_hand_from_a_preview_once_each(office):
    report = audit_one_of_each(office, settings="auto_push = false")
    route = f"/reports/{report['id']}/push"
    preview = office.get(route)["candidates"]
    assert (held(office), [each["suggested"] for each in preview]) == ([], [True, True, False])
    chosen = {"fingerprints": [each["finding"]["fingerprint"] for each in preview[1:]]}

    assert [office.send("POST", route, chosen)["new"] for _ in range(2)] == [2, 0]

    assert held(office) == ["error", "warning"]
    assert [each["status"] for each in office.get(route)["candidates"]] == [None, "open", "open"]
    assert office.call("POST", route, {"fingerprints": [report["findings"][3]["fingerprint"]]}).status == 400


def test_a_finding_that_is_seen_again_keeps_its_one_record(office):
    office.stop()
    (first,) = office.get("/findings")["findings"]
    office.model.script(findings(finding(CART, FLAW)))
    later = office.audit({CART: f"\n\n{FLAW}\n"})

    (record,) = office.get("/findings")["findings"]
    assert (record["line"], record["report_id"], record["first_seen"]) == (3, later["id"], first["first_seen"])


def test_a_correction_resolves_its_finding_which_reopens_when_it_comes_back(office):
    office.stop()
    office.audit({CART: "export const total = price;\n"})
    assert held(office, "status") == ["resolved"]

    office.clock.advance(minutes=1)
    back = office.audit({CART: f"{FLAW}\n"})

    (record,) = office.get("/findings")["findings"]
    assert (record["status"], record["history"][0]["reason"]) == ("open", f"found again by audit {back['id']}")


def test_a_secret_that_was_taken_out_stays_open_until_a_person_says_that_it_is_revoked(office):
    office.audit({"pay/key.ts": f'export const key = "{stripe_key()}";\n'})
    assert office.audit({"pay/key.ts": "export const key = readKey();\n"})["verdict"] == "APPROVED"
    assert held(office, "status") == ["open"]


def test_findings_are_filtered_and_a_change_between_pages_loses_none(office):
    audit_one_of_each(office, settings='push_threshold = "warning"')
    assert held(office, category="Auth") == held(office, severity="error") == ["error"]
    assert held(office, origin="scan") == held(office, file="search/") == []

    page = office.get("/findings", status="open", limit=1)
    office.decide(page["findings"][0], "in_progress")

    assert (page["total"], page["active"]) == (3, {"code": 3, "scan": 0})
    assert held(office, status="open", cursor=page["cursor"]) == ["error", "warning"]


def test_a_finding_is_pushed_with_its_places_below_the_threshold(office):
    office.override(push_threshold="critical")
    report = Report.model_validate(office.stop())
    (first,) = report.findings
    lesser = first.copy_with(fingerprint="v1:" + "0" * 64, file="lib/other.ts", severity=Severity.ERROR, cause="one")
    joined = report.copy_with(findings=[first.copy_with(cause="one", other_places=[lesser])])
    service = office.stack.service
    track_report(service, joined, current_settings(service, report.project), service.now())
    assert [each["file"] for each in office.get("/findings")["findings"]] == [first.file, "lib/other.ts"]
