"""A decision covers what its maker was shown, and an experiment decides nothing."""

import pytest

from tests.cli.gates.team import FLAW, flaw, printed, search, shipped, standalone
from tests.support.changes import stripe_key
from tests.support.model import error
from tests.support.shop import REVIEWS, open_table, secured_table

WHY = "We have looked at it"


def test_resolving_an_outage_covers_nothing_that_the_model_then_finds(team):
    team.repo.commit(search(FLAW))
    team.model.default = error(400)
    incomplete = team.ask("audit")
    team.do("resolve", incomplete["id"])
    assert team.ask("audit")["passed"]

    result = team.deploy("--format", "json", finds=[flaw()])
    assert (shipped(result), result.code, result.json["verdict"]) == (False, 1, "BLOCKING")


def test_unreviewed_files_that_are_let_through_are_those_alone_and_on_record(team):
    team.repo.commit({"assets/logo.lottie": b"\0\1\2"})
    team.do("resolve", team.audit()["id"])
    team.repo.commit({"README.md": "More\n"})
    assert shipped(team.deploy())
    assert [WHY in each["reason"] for each in team.status["unreviewed"]] == [True]
    team.repo.commit({"assets/logo.lottie": b"\0\1\3"})
    assert team.deploy().code == 3


@pytest.mark.parametrize("decision", ["dismiss", "resolve", "settings"])
def test_a_decision_on_a_warning_does_not_cover_a_critical_on_its_line(team, tmp_path, decision):
    blocked = team.block(severity="warning", title="The query has no limit")
    mark, config = blocked["findings"][0]["fingerprint"], tmp_path / "own.toml"
    config.write_text(f'[[dismissed]]\nfingerprint = "{mark}"\nreason = "Few rows"' * (decision == "settings"))
    if decision != "settings":
        team.do(*(("findings", "dismiss", mark) if decision == "dismiss" else ("resolve", blocked["id"])))
    assert team.audit("--config", config)["passed"]

    team.repo.commit({"lib/more.ts": "export const more = 1;\n"})
    result = team.deploy("--config", config, "--format", "json", finds=[flaw()])
    assert (shipped(result), result.json["verdict"]) == (False, "BLOCKING")
    team.do("findings", "dismiss", result.json["findings"][0]["fingerprint"])
    assert shipped(team.deploy("--config", config))


def test_a_waiver_holds_for_its_findings_where_it_was_given_and_says_how_to_widen_it(team):
    team.gandalf("deployed", "--environment", "staging")
    blocked = team.block("--environment", "staging")
    assert "staging only" in team.do("resolve", blocked["id"]).out
    team.repo.commit({"README.md": "More\n", "lib/more.ts": "export const more = 1;\n"})
    result = team.deploy("--environment", "staging", "--format", "json")
    assert (shipped(result), result.json["verdict"], result.json["resolution"]["reason"]) == (True, "BLOCKING", WHY)

    stopped = team.audit()
    widen = printed("\n".join(stopped["notes"]), "for staging only")
    assert (stopped["passed"], team.gandalf(*widen).code) == (False, 2)
    team.do(*widen[:-2])
    assert shipped(team.deploy())
    assert (team.status["open_reports"], len(team.status["live_findings"])) == ([], 1)


def test_a_waiver_leaves_a_new_finding_stopping_and_can_be_taken_back(team):
    blocked = team.block()
    team.do("resolve", blocked["id"])
    team.repo.commit({REVIEWS: open_table()})
    result = team.gandalf("audit")
    assert (result.code, "1 finding would stop a deploy. 1 was let through." in result.out) == (1, True)

    team.repo.commit({REVIEWS: secured_table()})
    assert team.audit()["passed"]
    assert team.gandalf("findings", "set", blocked["findings"][0]["fingerprint"], "open").code == 0
    assert not team.audit()["passed"]


def test_closing_a_report_gives_no_pass(team):
    blocked = team.block()
    team.do("close", blocked["id"])
    assert [team.entry(blocked)[name] for name in ("status", "reason")] == ["closed", WHY]
    assert team.status["open_reports"] == []
    assert team.gandalf("resolve", blocked["id"], "--reason", WHY).code == 2
    team.repo.commit({"README.md": "More\n"})
    again = team.audit("--checks-only")
    assert not again["passed"]
    team.do("close", again["id"])
    assert shipped(team.deploy("--override", "Checkout is down"))
    assert len(team.status["live_findings"]) == 1


def test_no_reason_is_prefilled_and_a_printed_command_works_with_one(team):
    team.repo.commit({REVIEWS: open_table()})
    advice = team.gandalf("audit", "--checks-only").err
    for label in ("Dismiss C-01", "Let this", "Drop this"):
        refused = team.gandalf(*printed(advice, label))
        assert (refused.code, "placeholder" in refused.err) == (2, True)
    assert team.deploy("--override", "REASON").code == 2

    team.do(*printed(advice, "Dismiss C-01")[:-2])
    team.repo.commit({REVIEWS: "-- Moved down\n" + open_table()})
    assert team.audit("--checks-only")["passed"]
    (row,) = team.findings
    assert (row["status"], row["title"] in team.gandalf("findings").out) == ("false_positive", True)
    assert team.gandalf("findings", "set", row["fingerprint"], "open").code == 0
    assert not team.audit("--checks-only")["passed"]


def test_a_key_in_a_reason_goes_no_further(team):
    blocked, reason = team.block(), f"It is {stripe_key()}"
    said = [
        team.ask("findings", "set", blocked["findings"][0]["fingerprint"], "in_progress", "--reason", reason),
        team.ask("resolve", blocked["id"], "--reason", reason),
        team.deploy("--override", reason),
        team.status,
    ]
    kept = [path.read_text() for path in team.repo.path.glob(".git/gandalf/**/*") if path.is_file()]
    assert ("REDACTED" in str(said), stripe_key() in str(said + kept)) == (True, False)


def test_findings_have_one_shape_and_their_history_has_the_newest_first(team):
    mark = team.block(category="Quality")["findings"][0]["fingerprint"]
    team.do("findings", "set", mark, "in_progress")
    team.repo.commit(search("count(name);"))
    team.audit()
    (row,) = team.findings
    keys = "id scope source edits impacted round origin tool rule report_id first_seen owasp evidence live"
    assert set(keys.split()) <= row.keys()
    assert [each["status"] for each in row["history"]] == ["resolved", "in_progress"]


def test_an_experiment_changes_no_setting_finding_or_figure(team, tmp_path):
    blocked = team.block()
    before = (team.findings, team.status | {"month": team.status["month"]["audits"]})
    (config := tmp_path / "try.toml").write_text("enabled = false")
    team.repo.write(search("count(name);") | {REVIEWS: open_table()})
    team.repo.git("add", "--all")

    staged = team.audit("--staged", "--base", blocked["base"])
    assert team.audit("--config", config)["verdict"] == "SKIP"

    assert (team.findings, team.status | {"month": team.status["month"]["audits"]}) == before
    assert [team.entry(staged)[name] for name in ("source", "status")] == ["experiment", None]
    team.do("findings", "dismiss", staged["findings"][0]["fingerprint"])
    assert team.audit("--staged", "--checks-only")["passed"]


def test_mistakes_get_one_line_and_exit_2(team):
    blocked, unknown = team.block(), "00000000-0000-4000-8000-000000000000"
    for words in (
        ("resolve", blocked["id"]),
        ("close", blocked["id"]),
        ("resolve", unknown, "--reason", "Fine"),
        ("close", unknown, "--reason", "Fine"),
        ("reports", unknown),
        ("findings", "dismiss", "abc", "--reason", "Fine"),
        ("findings", "dismiss", "0" * 12, "--reason", "Fine"),
    ):
        result = team.gandalf(*words)
        assert (result.code, result.err.count("\n")) == (2, 1), words


@standalone
def test_an_unreviewed_edit_that_was_let_through_stays_so_when_other_work_shifts_its_lines(team):
    def constants(*numbers):
        return {"lib/limits.ts": "".join(f"export const limit{each} = 1;\n" for each in numbers)}

    def audit(*base_and_head):
        base, _ = (team.repo.commit(constants(*each)) for each in base_and_head)
        return team.ask("audit", "--base", base)

    team.model.default = error(400)
    team.do("resolve", audit(range(9), [*range(9), 20])["id"])
    assert audit([10, *range(9)], [10, *range(9), 20])["passed"]
    assert not audit(range(9), [20, *range(9)])["passed"]


def test_a_file_that_was_let_through_in_an_experiment_ships_with_later_work(team):
    team.repo.write({"logo.lottie": b"\0\1"})
    team.do("resolve", team.audit("--worktree", "--checks-only")["id"])
    team.repo.commit({"lib/more.ts": "export const more = 1;\n"})
    assert shipped(team.deploy("--checks-only"))
