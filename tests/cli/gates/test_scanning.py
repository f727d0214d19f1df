"""`gandalf scan`: what it reports, what it spends, and what it leaves on record."""

import json
import sys

import pytest

from gandalf.report.formats import ReportFormat
from tests.cli.gates.team import FLAW, GUARD, SEARCH, flaw, printed, search, served, shipped, standalone
from tests.support.model import error, findings
from tests.support.shop import REVIEWS, open_table, secured_table

everywhere = pytest.mark.parametrize("team", ["standalone", "shared", "service"], indirect=True)
NOTES = "supabase/migrations/0003_notes.sql"
SECURING = {"supabase/migrations/0009_secure.sql": "alter table public.reviews enable row level security;\n"}
CHECKS = "--checks-only"


def go_live(team, files):
    team.repo.commit(files, "Ship it with no gate")
    assert team.gandalf("deployed").code == 0


def scan(team, *words, finds=None):
    team.model.default = findings(*finds or ())
    result = team.gandalf("scan", *words, CHECKS if finds is None else "--yes", "--format", "json")
    assert result.code == 0, result.err
    return result.json


def standing(team):
    return [(each["file"], each["status"], each["live"]) for each in team.findings]


@everywhere
def test_a_finding_is_live_until_a_later_migration_mends_it(team):
    go_live(team, {REVIEWS: open_table()})
    before = team.status
    report = scan(team)
    assert (report["purpose"], report["passed"], report["counts"]["critical"]) == ("scan", True, 1)
    assert standing(team) == [(REVIEWS, "open", True)]
    assert team.status | {"live_findings": []} == before

    team.repo.commit({NOTES: secured_table("notes")})
    assert shipped(team.deploy(CHECKS))
    assert standing(team) == [(REVIEWS, "open", True)]
    team.repo.commit(SECURING)
    assert [each["file"] for each in team.audit(CHECKS)["fixed"]] == [REVIEWS]
    assert standing(team) == [(REVIEWS, "open", True)]
    assert shipped(team.deploy(CHECKS))
    assert standing(team) == [(REVIEWS, "resolved", False)]


@served
def test_the_security_center_lists_even_a_warning_and_nobody_is_told(team):
    go_live(team, search(FLAW))
    project = {"project": team.repo.path.name}
    told = team.stack.call("GET", "/api/admin/audit/notifications", **project).json()
    report = scan(team, finds=[flaw(severity="warning")])
    listed = team.stack.call("GET", "/api/admin/audit/findings", **project).json()["findings"]
    assert [(each["fingerprint"], each["live"]) for each in listed] == [(report["findings"][0]["fingerprint"], True)]
    assert team.stack.call("GET", "/api/admin/audit/notifications", **project).json() == told
    assert team.stack.call("POST", "/api/admin/audit/rerun", {"report_id": report["id"]}).status == 409


def test_its_fingerprints_are_those_of_an_audit(team):
    team.repo.commit({REVIEWS: open_table()} | search(FLAW))
    audited = team.audit("--worktree", "--base", "HEAD~1", finds=[flaw()])["findings"]
    scanned = scan(team, finds=[flaw()])["findings"]
    assert len(audited) == 2
    assert [each["fingerprint"] for each in scanned] == [each["fingerprint"] for each in audited]


def test_a_second_scan_adds_nothing_keeps_dismissals_and_closes_what_is_gone(team):
    go_live(team, {REVIEWS: open_table(), NOTES: open_table("notes")} | search(FLAW))
    notes = next(each for each in scan(team, finds=[flaw()])["findings"] if each["file"] == NOTES)
    team.do("findings", "dismiss", notes["fingerprint"])
    go_live(team, SECURING | search("logAccess(name);", FLAW))
    again = scan(team, finds=[flaw(FLAW.removeprefix("const rows = "))])
    assert [each["file"] for each in again["fixed"]] == [REVIEWS]
    assert standing(team) == [(SEARCH, "open", True), (REVIEWS, "resolved", False), (NOTES, "false_positive", True)]
    go_live(team, search())
    scan(team, finds=[])
    assert standing(team)[0] == (SEARCH, "resolved", False)


def test_a_scan_of_other_paths_or_with_the_checks_alone_closes_nothing(team):
    go_live(team, {REVIEWS: open_table()} | search(FLAW))
    scan(team, finds=[flaw()])
    part = scan(team, "lib")
    assert [each["path"] for each in part["files"]] == ["lib/price.ts", SEARCH]
    assert (part["fixed"], [each["file"] for each in part["findings"]]) == ([], [SEARCH])
    assert standing(team) == [(SEARCH, "open", True), (REVIEWS, "open", True)]


@pytest.mark.parametrize("base", ["live", "unseen"])
def test_a_change_that_touches_the_file_passes_even_if_its_review_raises_the_fault_again(team, base):
    go_live(team, search(FLAW))
    scan(team, finds=[flaw()])
    team.repo.commit({"README.md": "# The shop\n"})
    team.repo.commit(search("logAccess(name);", FLAW))
    report = team.audit(*["--base", "HEAD~1"] * (base == "unseen"), finds=[flaw()])
    assert report["passed"]
    assert [each["file"] for each in report["live"]] == [SEARCH]


def test_a_pull_request_from_any_base_fixes_it_and_other_work_does_not_list_it(team):
    go_live(team, search(FLAW))
    scan(team, finds=[flaw()])
    team.repo.commit({"lib/price.ts": "export const price = 2;\n"})
    assert team.audit()["live"] == []
    team.repo.commit({"README.md": "# The shop\n"})
    team.repo.commit(search())
    assert [each["file"] for each in team.audit("--base", "HEAD~1")["fixed"]] == [SEARCH]


def test_a_function_that_is_defined_again_with_the_same_fault_is_not_mended(team):
    function = "create or replace function public.total() returns int language sql security definer as 'select {}';\n"
    go_live(team, {REVIEWS: function.format(1)})
    assert scan(team)["counts"]["warning"] == 1
    team.repo.commit({NOTES: function.format(2)})
    assert team.audit(CHECKS)["fixed"] == []


@everywhere
def test_what_is_not_live_yet_still_stops_its_deploy(team):
    go_live(team, {NOTES: open_table("notes")})
    team.repo.commit({"supabase/migrations/0004_reviews.sql": open_table()} | search(FLAW))
    report = scan(team, finds=[flaw()])
    assert len(report["not_live"]) == 2
    assert "This is not the live commit" in report["notes"][0]
    assert [live for _, _, live in standing(team)] == [False, True, False]
    stopped = team.gandalf("deploy", CHECKS, "--format", "json", "--", "true")
    assert stopped.code == 1
    assert [each["fingerprint"] for each in stopped.json["findings"]] == report["not_live"]


def test_an_open_finding_and_its_report_outlast_a_scan_that_does_not_see_it(team):
    stopped = team.block()
    assert scan(team, finds=[])["not_live"] == [stopped["findings"][0]["fingerprint"]]
    assert team.entry(stopped)["status"] == "open"
    assert not shipped(team.deploy())


def test_a_fault_that_waiting_work_makes_in_old_code_is_still_the_deploys_to_find(team):
    go_live(team, search(GUARD, FLAW))
    team.repo.commit(search(FLAW), "Drop the guard")
    scan(team, finds=[flaw()])
    assert not shipped(team.deploy(finds=[flaw()]))
    assert not shipped(team.deploy(CHECKS))


def test_it_is_no_audit_of_a_deploy_and_cannot_be_resolved(team):
    team.repo.commit({"lib/price.ts": "export const price = 2;\n"})
    report = scan(team, finds=[])
    assert team.gandalf("deployed").code == 0
    scan(team, finds=[])
    assert len(team.status["unreviewed"]) == 1
    refused = team.gandalf("resolve", report["id"], "--reason", "It is old")
    assert (refused.code, "findings set" in refused.err) == (2, True)


def test_with_no_deploy_on_record_it_stands_for_what_is_live(repo, gandalf):
    repo.commit({REVIEWS: open_table(), "assets/intro.lottie": "\0\1\2"})
    repo.write({NOTES: open_table("notes")})
    result = gandalf("scan")
    assert result.code == 0
    for words in ("No deploy is on record", "not committed: " + NOTES, "A review would read 1 file", "1 file unread"):
        assert words in " ".join(result.out.split())
    assert "table_without_rls   1 critical" in result.out
    assert gandalf("status", "--format", "json").json["live"] is None
    assert [each["live"] for each in gandalf("findings", "--format", "json").json["findings"]] == [True]
    for form in ReportFormat:
        assert REVIEWS in gandalf("scan", "--format", form).out
    assert gandalf(*printed(result.err.replace("'<why>'", "Public"), "dismiss")).code == 0


@standalone
def test_a_migration_that_has_done_its_harm_is_no_finding(team):
    old = "alter table legacy drop column note;\nalter table legacy add column rank int not null;\n"
    old += "alter table public.orders alter column user_id type int;\n"
    go_live(team, {REVIEWS: open_table(), NOTES: old} | SECURING)
    assert scan(team)["findings"] == []


@standalone
def test_it_spends_only_after_a_yes_and_what_it_said_is_what_is_sent(team, monkeypatch):
    go_live(team, {f"lib/part{n}.ts": f"export const limit = {n};\n" * 2000 for n in range(3)})
    unasked = team.gandalf("scan")
    assert (unasked.code, team.model.requests) == (0, [])
    assert "Nothing is spent" in unasked.err

    class Terminal:
        isatty = staticmethod(lambda: True)

    monkeypatch.setattr("gandalf_cli.commands.scan.sys", type("sys", (), {"stdin": Terminal, "argv": sys.argv}))
    assert (team.gandalf("scan", stdin=b"\n").code, team.model.requests) == (0, [])
    agreed = team.gandalf("scan", "--output", team.repo.path.parent / "scan.json", "--format", "json", stdin=b"y\n")
    assert agreed.err.index("A review would read 6 files") < agreed.err.index("Reviewing")
    estimate = json.loads((team.repo.path.parent / "scan.json").read_text())["estimate"]
    assert estimate["requests"] == len(team.model.requests) > 1
    sent = sum(len(json.dumps(each.body)) for each in team.model.requests)
    assert estimate["input_tokens"] == pytest.approx(sent / 3, rel=0.01)


@standalone
@pytest.mark.parametrize("cause", ["outage", "no key", "limit", "switched off"])
def test_a_scan_that_could_not_do_all_does_not_exit_0(team, cause):
    team.model.default = error(400) if cause == "outage" else findings()
    team.repo.write(
        {".gandalf.toml": {"limit": "max_cost_usd = 0.01", "switched off": "enabled = false"}.get(cause, "")}
    )
    result = team.gandalf("scan", "--yes", env={"ANTHROPIC_API_KEY": ""} if cause == "no key" else {})
    assert result.code == 3
    assert "The scan did not cover everything" in result.out


@standalone
def test_a_hidden_file_is_not_sent(team):
    team.repo.commit(search(FLAW))
    team.repo.write({".gandalf.toml": f'hide_from_model = ["{SEARCH}"]\n'})
    scan(team, finds=[])
    assert team.model.requests
    assert not any(b"select * from items" in each.raw for each in team.model.requests)


def test_a_tree_past_the_limit_is_refused_with_paths_that_work(repo, gandalf, monkeypatch):
    repo.commit({REVIEWS: open_table(), NOTES: "-- none\n", "data/rows.json": "[]\n" * 5000})
    monkeypatch.setattr("gandalf_cli.git.diffing.MAX_DIFF_BYTES", 10_000)
    refused = gandalf("scan")
    assert (refused.code, "`gandalf scan supabase`" in refused.err, "deploy" in refused.err) == (2, True, False)
    assert REVIEWS in gandalf("scan", "migrations", cwd=repo.path / "supabase").out
    assert "has no file or folder" in gandalf("scan", "../elsewhere").err


@standalone
def test_fix_takes_the_finding_that_the_scan_names(team):
    go_live(team, {REVIEWS: open_table(), NOTES: open_table("notes")})
    command = printed(team.gandalf("scan", CHECKS).err, "Fix C-01")
    fixed = team.gandalf(*command, CHECKS, "--no-sandbox", "--test", "true", "--format", "json")
    (proposal,) = fixed.json["proposals"]
    assert ("reviews enable row level" in proposal["patch"], "notes" in proposal["patch"]) == (True, False)
    assert (proposal["status"], list(proposal["files"])) == ("pending", ["supabase/migrations/0004_security_fixes.sql"])


def test_an_edit_of_the_migration_that_has_run_mends_nothing(team):
    go_live(team, {REVIEWS: open_table()})
    assert "in a new one" in scan(team)["findings"][0]["fix"]
    team.repo.commit({REVIEWS: secured_table()})
    assert team.audit(CHECKS)["fixed"] == []


def test_a_line_that_is_added_beside_a_fault_can_mend_it(team):
    hook = "function Clock() {{\n  useEffect(() => {{\n    const timer = setInterval(tick, 9);\n{}  }}, []);\n}}\n"
    go_live(team, {"app/clock.tsx": hook.format("")})
    assert scan(team)["counts"]["warning"] == 1
    team.repo.commit({"app/clock.tsx": hook.format("    logStart();\n")})
    assert len(team.audit(CHECKS)["live"]) == 1
    team.repo.commit({"app/clock.tsx": hook.format("    return () => clearInterval(timer);\n")})
    assert len(team.audit(CHECKS)["fixed"]) == 1


@pytest.mark.parametrize("team", ["standalone", "shared"], indirect=True)
def test_an_edit_of_the_faulty_line_that_keeps_the_fault_fixes_nothing(team):
    def saving(loop):
        return {"lib/save.ts": f"export async function saveAll(rows) {{\n  {loop}\n}}\n"}

    go_live(team, saving("rows.forEach(async (row) => { await save(row); });"))
    scan(team)
    team.repo.commit(saving("rows.forEach(async (each) => { await save(each, true); });"))
    assert shipped(team.deploy(CHECKS))
    assert standing(team) == [("lib/save.ts", "open", True)]
    team.repo.commit(saving("for (const row of rows) await save(row);"))
    assert shipped(team.deploy(CHECKS))
    assert standing(team) == [("lib/save.ts", "resolved", False)]


def test_it_closes_an_audits_live_finding_whose_code_is_gone(team):
    team.repo.commit({REVIEWS: open_table()})
    team.deploy(CHECKS, "--advisory")
    assert [each["fingerprint"] for each in scan(team)["findings"]] == [each["fingerprint"] for each in team.findings]
    go_live(team, {REVIEWS: None})
    scan(team)
    assert standing(team) == [(REVIEWS, "resolved", False)]


def test_a_scanner_reads_the_whole_tree_with_its_suppressions_in_force(team):
    result = {"ruleId": "no-eval", "level": "error", "message": {"text": "No eval"}}
    result["locations"] = [{"physicalLocation": {"artifactLocation": {"uri": SEARCH}, "region": {"startLine": 3}}}]
    log = {"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "own"}}, "results": [result]}]}
    settings = (
        f"[scanners.own]\ncommand = {json.dumps(['echo', json.dumps(log)])}\npaths = ['*.ts']\nsuppressions='nolint'\n"
    )
    go_live(team, search(FLAW, "eval(name); // nolint") | {".gandalf.toml": settings})
    assert [each["source"] for each in scan(team)["findings"]] == ["scanner:own:no-eval"]
    assert standing(team) == [(SEARCH, "open", True)]


@standalone
def test_a_review_that_reaches_its_limit_goes_on_from_there(team):
    team.repo.commit({f"lib/part{n}.ts": f"export const limit = {n};\n" * 2000 for n in range(3)})
    team.repo.write({".gandalf.toml": "max_cost_usd = 0.31\nconcurrency = 1\n"})
    first = team.gandalf("scan", "--yes")
    assert (first.code, len(team.model.requests)) == (3, 2)
    assert team.gandalf(*printed(first.err, "Go on")).code == 0
    assert len({each.raw for each in team.model.requests}) == len(team.model.requests)


@standalone
def test_fix_applies_the_models_own_correction(team):
    go_live(team, search(FLAW))
    edit = {"path": SEARCH, "search": FLAW, "replace": "const rows = await findItems(name);"}
    scan(team, finds=[flaw(edits=[edit])])
    team.model.default = findings()
    fixed = team.gandalf("fix", "--no-sandbox", "--test", "true", "--yes", "--format", "json").json
    assert (fixed["outcome"], len(fixed["report"]["fixed"])) == ("applied", 1)
