"""A finding stays open until its code is gone, a review cites what mends it, or a person decides."""

import json

import pytest

from tests.cli.gates.team import FLAW, GUARD, SEARCH, flaw, search, shared_by, shipped, standalone
from tests.support.model import ScriptedModel, findings, mends
from tests.support.shop import REVIEWS, open_table, secured_table


def test_a_finding_stands_while_its_code_does_however_the_model_is_asked_afresh(team):
    blocked = team.block()
    for files, flags in [
        ({"README.md": "More\n"}, ()),
        (search("", FLAW + " // reviewed"), ()),
        ({}, ("--build", "true")),
        ({}, ("--checks-only",)),
    ]:
        team.repo.commit(files)
        result = team.deploy(*flags, "--format", "json")
        (found,) = result.json["findings"]
        assert (shipped(result), result.json["fixed"], found["carried_from"]) == (False, [], blocked["id"])
        assert found["fingerprint"] == blocked["findings"][0]["fingerprint"]
    assert (found["line"], team.entry(blocked)["status"]) == (4, "open")
    assert blocked["findings"][0]["title"] in team.model.requests[-1].opening


def test_a_model_that_changes_its_mind_lowers_nothing_and_renames_nothing(team):
    (first,) = team.block()["findings"]
    for number, again in enumerate([flaw(severity="info"), flaw(f"{FLAW}\nreturn respond(name);", severity="warning")]):
        team.repo.commit({"README.md": f"{number}\n"} | {f"lib/more{number}.ts": "export const more = 1;\n"})
        (found,) = team.audit(finds=[again])["findings"]
        assert (found["severity"], found["fingerprint"]) == ("critical", first["fingerprint"])


def test_it_stops_its_code_in_another_environment_and_on_another_branch(team):
    live = team.repo.git("rev-parse", "HEAD")
    team.block("--environment", "pr-9", "--base", live)
    team.repo.git("checkout", "--quiet", live)
    team.repo.commit(search(FLAW) | {"lib/more.ts": "export const more = 1;\n"}, "Squashed")
    assert not shipped(team.deploy())


def test_a_review_closes_it_by_citing_new_code_and_it_is_back_without_that_code(team):
    audited = "logAccess(name);"
    blocked = team.block(files=search(audited, FLAW))
    team.repo.commit(search(audited, FLAW, "count(rows);", "// assertPlainWord(name);"))
    for cited in ("const name = readName(request);", audited, GUARD, FLAW):
        team.repo.commit({"lib/more.ts": f"export const more = {len(cited)};\n"})
        team.model.second_pass = mends(SEARCH, cited)
        assert not team.audit()["passed"], cited

    team.repo.commit(search(audited, GUARD, FLAW))
    assert not team.audit("--checks-only")["passed"]
    team.model.second_pass = mends(SEARCH, GUARD)
    mended = team.audit()
    assert (mended["passed"], len(mended["fixed"]), mended["mends"][0]["evidence"]) == (True, 1, GUARD)
    assert team.entry(blocked)["status"] == "passed"
    assert team.audit("--checks-only")["passed"]

    team.repo.commit(search(audited, FLAW, "tidy(rows);"))
    assert not shipped(team.deploy())
    assert [each["status"] for each in team.findings] == ["open"]


def test_it_is_back_when_a_later_deploy_takes_its_mend_away(team):
    team.block()
    team.repo.commit(search(GUARD, FLAW))
    team.model.second_pass = mends(SEARCH, GUARD)
    assert shipped(team.deploy())
    team.repo.commit(search(FLAW))
    assert not shipped(team.deploy("--checks-only"))


def test_it_follows_its_code_to_another_file_and_still_stops_the_first(team):
    team.block(files={"lib/old.ts": search(FLAW)[SEARCH]}, file="lib/old.ts")
    team.repo.commit({"lib/old.ts": None, "lib/new.ts": search(FLAW)[SEARCH]})
    assert [each["file"] for each in team.audit()["findings"]] == ["lib/new.ts"]
    team.repo.git("checkout", "--quiet", "HEAD~1")
    assert [each["file"] for each in team.audit("--checks-only")["findings"]] == ["lib/old.ts"]


def test_a_removed_guard_stops_until_it_is_back(team):
    team.repo.commit(search(GUARD, FLAW))
    team.gandalf("deployed")
    team.block(files=search(FLAW), evidence=GUARD)
    team.repo.commit(search(f"// {GUARD}", FLAW, "count(rows);"))
    assert not team.audit()["passed"]
    team.repo.commit(search(GUARD, FLAW, "count(rows);"))
    assert len(team.audit()["fixed"]) == 1


def test_code_that_an_override_only_seemed_to_ship_is_stopped_when_it_comes(team):
    team.block()
    team.repo.commit(search("count(name);"))
    assert shipped(team.deploy("--override", "Checkout is down"))
    team.repo.commit(search("count(name);", FLAW))
    assert (shipped(team.deploy()), team.status["live_findings"]) == (False, [])


def test_a_correction_fixes_it_and_the_bad_commit_is_still_stopped(team):
    blocked = team.block()
    team.repo.commit(search('const rows = await db.query("select * from items where name = $1", [name]);'))
    assert [each["fingerprint"] for each in team.audit()["fixed"]] == [blocked["findings"][0]["fingerprint"]]
    assert (team.entry(blocked)["status"], [each["status"] for each in team.findings]) == ("passed", ["resolved"])

    refused = team.gandalf("resolve", blocked["id"], "--reason", "Too late")
    assert (refused.code, "Already closed by the audit" in refused.err) == (2, True)
    team.repo.git("checkout", "--quiet", "HEAD~1")
    assert not shipped(team.deploy("--checks-only"))


def test_the_checks_alone_call_no_rewrite_of_a_models_finding_fixed(team):
    blocked = team.block()
    team.repo.commit(search(FLAW.replace("rows", "found")))
    report = team.audit("--checks-only")
    assert (report["fixed"], "stays open" in " ".join(report["notes"])) == ([], True)
    assert team.entry(blocked)["status"] == "open"


def test_another_branch_neither_fixes_it_nor_is_stopped_by_it(team):
    blocked = team.block()
    team.repo.git("checkout", "--quiet", "HEAD~1")
    team.repo.commit({SEARCH: search()[SEARCH] + "\n" * 8 + "export const limit = 5;\n"}, "Limit it")
    result = team.deploy("--format", "json")
    assert (shipped(result), result.json["fixed"], result.json["live"]) == (True, [], [])
    assert (team.entry(blocked)["status"], team.findings[0]["status"]) == ("open", "open")


def test_a_finding_that_an_override_ships_is_open_and_live_and_stops_nothing_else(team):
    blocked = team.block()
    team.repo.commit({"README.md": "More\n"})
    assert shipped(team.deploy("--override", "Checkout is down"))
    assert [each["file"] for each in team.status["live_findings"]] == [SEARCH]

    team.repo.commit(search(FLAW, "count(rows);"))
    result = team.deploy("--format", "json", finds=[flaw()])
    assert (shipped(result), result.json["fixed"], len(result.json["live"])) == (True, [], 1)
    assert [(each["status"], each["live"]) for each in team.findings] == [("open", True)]
    assert team.entry(blocked)["status"] == "open"

    team.repo.commit(search("count(name);"))
    assert shipped(team.deploy())
    assert [(each["status"], each["live"]) for each in team.findings] == [("resolved", False)]
    assert (team.entry(blocked)["status"], team.status["live_findings"]) == ("passed", [])


@pytest.mark.parametrize(
    ("settings", "listed", "reason"),
    [
        ('scopes = ["auth"]', "unchecked", "not checked"),
        ('checks.table_without_rls = "off"', "unchecked", "not checked"),
        ('[[dismissed]]\nfingerprint = "{}"\nreason = "Public"', "dismissed", "dismissed"),
    ],
    ids=["scope", "check", "dismissed"],
)
def test_what_the_settings_leave_out_is_never_corrected(team, tmp_path, settings, listed, reason):
    team.repo.commit({REVIEWS: open_table()})
    blocked = team.audit("--checks-only")
    (config := tmp_path / "lenient.toml").write_text(settings.format(blocked["findings"][0]["fingerprint"]))
    result = team.deploy("--checks-only", "--config", config, "--format", "json")
    assert (shipped(result), result.json["fixed"], len(result.json[listed])) == (True, [], 1)
    assert [team.entry(blocked)[name] for name in ("status", "reason")] == ["closed", reason]
    assert [(each["history"], each["live"]) for each in team.findings] == [([], True)]


@pytest.mark.parametrize("files", [search(FLAW), {REVIEWS: open_table()}], ids=["model", "check"])
def test_a_revert_closes_the_report_with_no_pass(team, files):
    blocked = team.block(files=files) if SEARCH in files else team.repo.commit(files) and team.audit("--checks-only")
    team.repo.git("revert", "--no-edit", "HEAD")
    assert team.audit()["verdict"] == "SKIP"
    assert (team.entry(blocked)["status"], team.status["open_reports"]) == ("closed", [])
    team.repo.git("checkout", "--quiet", "HEAD~1")
    assert not shipped(team.deploy("--checks-only"))


def test_a_bare_diff_cannot_ship_what_the_whole_bundle_showed(team):
    caller = 'import { price } from "../lib/price";\nshow(price);\n'
    team.repo.commit({"app/cart.ts": caller})
    team.gandalf("deployed")
    team.repo.commit({"lib/price.ts": "export const cost = 1;\n"})
    assert not team.audit("--checks-only")["passed"]
    assert not team.ask("audit", "--checks-only", "--diff", "-", stdin=team.repo.git_bytes("show"))["passed"]


def test_a_checks_finding_is_fixed_once_the_check_passes_its_code(team):
    team.repo.commit({REVIEWS: open_table()})
    blocked = team.audit("--checks-only")
    team.repo.commit({REVIEWS: secured_table()})
    assert shipped(team.deploy("--checks-only"))
    team.repo.commit({"supabase/migrations/0003_notes.sql": secured_table("notes")})
    assert team.audit("--checks-only")["live"] == []
    assert [(each["status"], each["live"]) for each in team.findings] == [("resolved", False)]
    assert team.ask("reports", blocked["id"])["findings"] == blocked["findings"]


def test_a_warning_on_a_new_function_is_no_late_warning_for_a_line_that_stood_elsewhere(team):
    row = "const all = await db.everything();"
    team.block(files=search(row, FLAW))
    team.repo.commit({SEARCH: search(row)[SEARCH] + f"\nexport async function list() {{\n  {row}\n}}\n"})
    report = team.audit(finds=[flaw(row, line=8, severity="warning", category="Quality")])
    assert (report["verdict"], report["findings"][0]["line"]) == ("NEEDS_FIX", 8)


def test_a_stand_ins_approval_is_not_the_real_servers(team, monkeypatch):
    team.repo.commit(search(FLAW))
    assert team.audit()["passed"]
    with ScriptedModel() as team.model:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", team.model.url)
        assert team.audit(finds=[flaw()])["verdict"] == "BLOCKING"


def test_a_live_finding_is_followed_through_a_rename(team):
    team.block()
    assert shipped(team.deploy("--override", "Checkout is down"))
    for files in ({SEARCH: None}, {}):
        team.repo.commit(files | {"lib/find.ts": search(FLAW, f"count({len(files)});")[SEARCH]})
        result = team.deploy("--format", "json")
        assert (shipped(result), result.json["fixed"], len(result.json["live"])) == (True, [], 1)
    assert [(each["file"], each["status"], each["live"]) for each in team.findings] == [("lib/find.ts", "open", True)]


def test_a_label_that_every_diff_has_makes_nothing_live(team):
    def audit(diff, *found):
        team.model.default = findings(*found)
        return team.ask("audit", "--diff", "-", "--base", "main", "--head", "HEAD", stdin=diff)["passed"]

    team.repo.commit(search(FLAW))
    bad = team.repo.git_bytes("show")
    team.repo.commit({"README.md": "More\n"})
    assert [audit(bad, flaw()), audit(team.repo.git_bytes("show")), audit(bad)] == [False, True, False]


@standalone
def test_a_revert_beside_other_work_is_no_correction(team):
    blocked = team.block()
    team.repo.commit(search() | {"lib/more.ts": "export const more = 1;\n"})
    assert team.audit()["passed"]
    assert [team.entry(blocked)[name] for name in ("status", "reason")] == ["closed", "its code is gone"]


@standalone
@pytest.mark.parametrize("is_shared", [False, True])
def test_a_finding_of_format_1_on_an_unchanged_caller_is_carried(team, is_shared):
    caller = 'import { price } from "./price";\nexport function pay(order) {\n  charge(price(order));\n}\n'
    team.repo.commit({"lib/price.ts": "export const price = (order) => order.cents / 100;\n", "lib/pay.ts": caller})
    team.gandalf("deployed")
    cents = {"lib/price.ts": "export const price = (order) => order.cents;\n"}
    team.block(files=cents, file="lib/pay.ts", evidence="charge(price(order));")
    (ledger,) = team.repo.path.glob(".git/gandalf/projects/*/ledger.json")
    stored = json.loads(ledger.read_text())
    for known in stored["gate"]["findings"].values():  # as the migration leaves it
        known["anchor"] = None
    ledger.write_text(json.dumps(stored))
    team.gandalf = shared_by(team.gandalf, team.repo) if is_shared else team.gandalf
    team.repo.commit({"README.md": "More\n"})
    assert not team.audit()["passed"]
