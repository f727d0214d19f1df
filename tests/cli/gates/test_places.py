"""One cause is one finding, and the gate's rules hold for each of its places."""

import json

import pytest

from gandalf.records.findings import Tracked
from gandalf_cli.commands.findings import show_findings
from tests.cli.gates.team import printed, shipped, standalone
from tests.support.changes import stripe_key

MONEY = "lib/money.ts"
WITH_TOTAL = {MONEY: "export const cents = 100;\nexport function total(a) {\n  return a * 2;\n}\n"}
WITHOUT_TOTAL = {MONEY: "export const cents = 100;\n"}


def callers(*names, of="total"):
    return {f"lib/{name}.ts": f'import {{ {of} }} from "./money";\nexport const {name} = {of};\n' for name in names}


def importers(*names):
    return {f"lib/{name}.ts": f'import {{ rate }} from "./rates";\nexport const {name} = rate;\n' for name in names}


def mended(*names):
    return {f"lib/{name}.ts": f"export const {name} = 1;\n" for name in names}


def places(finding):
    return [finding, *finding.get("other_places", [])]


def files(findings):
    return [[place["file"].removeprefix("lib/").removesuffix(".ts") for place in places(each)] for each in findings]


def audit(team, change=None, subject="More work"):
    if change:
        team.repo.commit(change, subject)
    return team.ask("audit", "--checks-only")


def remove_total(team):
    team.repo.commit(WITH_TOTAL | callers("a", "b", "c"))
    team.do("deployed")
    return audit(team, WITHOUT_TOTAL, "Tidy up")


def test_a_removed_export_and_its_callers_are_one_finding_that_one_dismissal_covers(team):
    report = remove_total(team)
    assert (files(report["findings"]), report["counts"]["error"]) == ([["money", "a", "b", "c"]], 1)
    assert len({each["fingerprint"] for each in places(report["findings"][0])}) == 4
    assert team.entry(report)["new_findings"] == 1

    result = team.gandalf("audit", "--checks-only")
    assert ("1 finding would stop" in result.out, result.err.count("Dismiss ")) == (True, 1)
    assert "lib/c.ts:1" in team.do(*printed(result.err, "Dismiss E-01")[:-2]).out
    after = audit(team)
    assert (after["passed"], files(each["finding"] for each in after["dismissed"])) == (True, files(report["findings"]))

    team.gandalf("findings", "set", report["findings"][0]["fingerprint"], "open")
    assert files(audit(team)["findings"]) == files(report["findings"])


@pytest.mark.parametrize("decision", ["dismiss", "resolve"])
def test_a_place_that_appears_after_a_decision_is_not_covered(team, decision):
    report = remove_total(team)
    words = ("findings", "dismiss", report["findings"][0]["fingerprint"])
    team.do(*(words if decision == "dismiss" else ("resolve", report["id"])))
    assert audit(team)["passed"]
    later = audit(team, callers("d"))
    stopping = [
        p["file"] for each in later["findings"] for p in places(each) if p["fingerprint"] not in later["waived"]
    ]
    assert (later["passed"], stopping) == (False, ["lib/d.ts"])


def test_a_dismissal_from_a_report_leaves_out_what_a_later_one_found(team):
    first = audit(team, importers("a", "b"))
    assert files(audit(team, importers("c"))["findings"]) == [["a", "b", "c"]]
    decided = team.ask(
        "findings", "dismiss", first["findings"][0]["fingerprint"], "--report", first["id"], "--reason", "Made"
    )
    assert (files([decided]), files(audit(team)["findings"])) == ([["a", "b"]], [["c"]])


def test_any_place_but_the_first_is_dismissed_by_itself(team):
    report = audit(team, importers("a", "b", "c"))
    team.do("findings", "dismiss", report["findings"][0]["other_places"][0]["fingerprint"])
    assert files(audit(team)["findings"]) == [["a", "c"]]


def test_it_stays_open_and_old_until_its_last_place_is_mended(team):
    first = audit(team, importers("a", "b", "c"))
    second = audit(team, mended("a"))
    assert (files(second["findings"]), files(second["fixed"]), second["first_raised"]) == ([["b", "c"]], [["a"]], [])
    assert {each["round"] for each in places(second["findings"][0])} == {"remaining"}
    assert (team.entry(first)["status"], team.entry(second)["new_findings"]) == ("open", 0)
    assert "still open at 2 places" in team.gandalf("reports", second["id"]).out

    last = audit(team, mended("b", "c"))
    assert (last["passed"], files(last["fixed"]), team.entry(first)["status"]) == (True, [["b", "c"]], "passed")


def test_the_name_of_a_first_place_that_is_mended_still_dismisses_the_rest(team):
    first = audit(team, importers("a", "b", "c"))
    audit(team, mended("a") | {"lib/d.ts": 'export { other } from "./rates";\n'})
    team.do("findings", "dismiss", first["findings"][0]["fingerprint"])
    assert files(audit(team)["findings"]) == [["d"]]


@standalone
def test_an_amended_commit_that_keeps_the_export_fixes_the_callers_too(team):
    stopped = remove_total(team)
    team.repo.git("reset", "--hard", "HEAD~1")
    report = audit(team, {MONEY: WITH_TOTAL[MONEY].replace("total(a)", "total(a, _b = 0)")}, "Another subject")
    assert (files(report["fixed"]), team.entry(stopped)["status"]) == ([["money", "a", "b", "c"]], "passed")


@standalone
@pytest.mark.parametrize("correction", [WITH_TOTAL, mended("a", "b", "c")], ids=["export", "callers"])
def test_a_live_finding_is_fixed_at_every_place_from_either_side(team, correction):
    team.do("resolve", remove_total(team)["id"])
    assert shipped(team.deploy("--checks-only"))
    assert files(audit(team, mended("other"))["live"]) == [["money", "a", "b", "c"]]
    assert "Live findings  1" in team.gandalf("status").out

    report = audit(team, correction)
    assert (report["live"], files(report["fixed"])) == ([], [["money", "a", "b", "c"]])


def test_one_secret_in_three_files_is_one_finding_and_another_secret_is_another(team):
    keys = {"a": 1, "b": 1, "c": 1, "d": 2}
    report = audit(team, {f"lib/{name}.ts": f'pay("{stripe_key(seed)}");\n' for name, seed in keys.items()})
    assert (files(report["findings"]), report["counts"]["critical"]) == ([["a", "b", "c"], ["d"]], 2)
    assert team.gandalf("findings").out.count("A secret is in the code") == 2
    team.do("findings", "dismiss", report["findings"][0]["fingerprint"])
    assert files(audit(team)["findings"]) == [["d"]]


def go_live(team, before, change):
    team.repo.commit(before)
    team.do("deployed")
    report = audit(team, change)
    team.do("resolve", report["id"])
    assert shipped(team.deploy("--checks-only"))
    return files(report["findings"])


def assert_stays_live(team, change, live):
    """Also in the next change, for which the edited code is the base."""

    def ship(files_changed):
        report = audit(team, files_changed)
        assert (files(report["live"]), report["fixed"]) == (live, [])
        assert shipped(team.deploy("--checks-only"))

    ship(change)
    text = (team.repo.path / MONEY).read_text()
    ship({MONEY: f"{text}export const size{len(text)} = 1;\n"})


def assert_fixes(team, change, fixed):
    report = audit(team, change)
    assert (report["live"], files(report["fixed"])) == ([], fixed)


def test_live_imports_that_are_edited_stay_open_until_the_export_is_back_in_any_form(team):
    live = go_live(team, WITH_TOTAL | callers("a", "b"), WITHOUT_TOTAL)
    edited = {path: text.replace("{ total }", "{ cents, total }") for path, text in callers("a", "b").items()}
    assert_stays_live(team, edited, live)
    assert_fixes(team, {MONEY: WITHOUT_TOTAL[MONEY] + "export const total = (x) => x + x;\n"}, live)


@standalone
@pytest.mark.parametrize("mend", ["default", "restored", "callers"])
def test_live_calls_stay_open_until_they_fit_the_signature(team, mend):
    def taking(parameters):
        return {MONEY: WITH_TOTAL[MONEY].replace("total(a)", f"total({parameters})")}

    def calling(arguments):
        return {path: text.replace("= total", f"= total({arguments})") for path, text in callers("a", "b").items()}

    live = go_live(team, WITH_TOTAL | calling("1"), taking("a, rate"))
    assert_stays_live(team, calling("2") if mend == "callers" else taking("a, taxRate"), live)
    mends = {"default": taking("a, taxRate = 0"), "restored": taking("a"), "callers": calling("2, 3")}
    assert_fixes(team, mends[mend], live)


@standalone
def test_a_live_import_of_no_file_stays_open_until_the_file_is_there(team):
    live = go_live(team, WITH_TOTAL, importers("a", "b"))
    assert_stays_live(
        team, {path: text.replace("rate }", "rate, fee }") for path, text in importers("a").items()}, live
    )
    assert_fixes(team, {"lib/rates.ts": "export const rate = 1;\nexport const fee = 2;\n"}, live)


@standalone
def test_a_live_name_that_a_barrel_dropped_is_not_fixed_by_the_module_that_still_has_it(team):
    users = {path: text.replace("./money", "./index") for path, text in callers("a").items()}
    barrel = {"lib/index.ts": 'export { cents } from "./money";\nexport { total } from "./money";\n'}
    live = go_live(team, WITH_TOTAL | barrel | users, {"lib/index.ts": 'export { cents } from "./money";\n'})
    assert_stays_live(team, {MONEY: WITH_TOTAL[MONEY].replace("* 2", "* 3")}, live)
    assert_fixes(team, barrel, live)


@standalone
def test_a_waiver_from_before_places_never_covers_a_new_caller_on_a_retry(team):
    team.do("resolve", remove_total(team)["id"])
    (path,) = (team.repo.path / ".git").rglob("ledger.json")
    ledger = json.loads(path.read_text())
    (waiver,) = ledger["gate"]["waivers"]
    key, main = next(each for each in ledger["gate"]["findings"].items() if each[1]["finding"]["file"] == MONEY)
    del waiver["by_place"], main["first_impacted"], main["finding"]["cause"], main["finding"]["role"]
    waiver["findings"], ledger["gate"]["findings"] = {key: "error"}, {key: main}
    path.write_text(json.dumps(ledger))

    assert audit(team)["passed"]
    assert [audit(team, callers("d"))["passed"], audit(team)["passed"], audit(team)["passed"]] == [False] * 3


@standalone
def test_an_import_of_a_removed_export_is_quoted_with_its_line(team):
    assert remove_total(team)["findings"][0]["other_places"][0]["evidence"] == 'import { total } from "./money";'


def test_the_list_gives_a_place_its_own_title(capsys):
    def place(title, **fields):
        facts = {"origin": "code", "tool": "gandalf", "rule": "model", "severity": "error", "category": "Auth"}
        where = {"file": "a.ts", "line": 1, "end_line": 1, "first_seen": "2026-01-01T00:00:00Z"}
        return Tracked(fingerprint="v1:" + "0" * 64, title=title, **facts, **where, **fields)

    show_findings([place("No token", other_places=[place("No token"), place("No logout")])])
    shown = capsys.readouterr().out
    assert [shown.count(each) for each in ("No token", "(the same finding)", "No logout")] == [1, 1, 1]
