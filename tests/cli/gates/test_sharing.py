"""A state that is shared through git, as clones and CI jobs meet it. The rules themselves are tested beside this."""

import json
import shutil
import subprocess
import sys
import time
from itertools import count

import pytest

from gandalf_cli.gates.standalone import team_ledger, team_lock
from gandalf_cli.gates.standalone.origin import GitOrigin
from tests.cli.gates.team import FLAW, GUARD, SEARCH, SHIP, Team, flaw, printed, search, shipped, standalone
from tests.support.model import error, mends
from tests.support.repo import GANDALF, Repo
from tests.support.shop import REVIEWS, open_table

pytestmark = standalone
CHECKS, OVERRIDE = "--checks-only", ("--override", "Checkout is down")
STATE = "refs/gandalf-team/state"


class Remote:
    def __init__(self, team, folder):
        self.team, self.folder, self.numbers = team, folder, count()
        self.bare = team.repo.clone(folder / "host" / f"{team.repo.path.name}.git", "--bare")
        team.repo.git("remote", "add", "origin", str(self.bare.path))

    def clone(self, *options):
        """Of what the first clone has committed."""
        self.team.repo.git("push", "--quiet", "--force", "origin", "HEAD:main")
        repo = self.bare.clone(self.folder / f"clone-{next(self.numbers)}", *options)
        return Team(repo, lambda *words, **more: self.team.gandalf(*words, cwd=repo.path, **more), self.team.model)

    def go_down(self):
        self.bare.path.parent.rename(self.folder / "away")

    def come_back(self):
        (self.folder / "away").rename(self.bare.path.parent)

    def refuse_pushes(self):
        self.bare.write({"hooks/pre-receive": "#!/bin/sh\nexit 1\n"})
        (self.bare.path / "hooks/pre-receive").chmod(0o755)

    def everything(self):
        """All that Gandalf has ever pushed, also what no ref points to now."""
        code = {row.split()[0] for row in self.bare.git("rev-list", "--objects", "--branches").splitlines()}
        objects = set(self.bare.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()) - code
        read = subprocess.run(
            ["git", "cat-file", "--batch"], cwd=self.bare.path, input="\n".join(objects).encode(), capture_output=True
        )
        return read.stdout.decode(errors="replace")


@pytest.fixture
def unshared(team, tmp_path):
    return Remote(team, tmp_path)


@pytest.fixture
def remote(team, unshared):
    assert team.gandalf("share").code == 0
    return unshared


def statuses(team):
    return {each["file"]: each["status"] for each in team.findings}


def test_what_a_clone_knew_before_it_shared_holds_in_a_fresh_one(team, unshared):
    live, dismissed = team.status["live"], team.block()
    team.do("findings", "dismiss", dismissed["findings"][0]["fingerprint"])
    team.block(files={"lib/cart.ts": search(FLAW)[SEARCH]}, file="lib/cart.ts")
    assert team.ask("share")["projects"] == {team.repo.path.name: {"deploys": 1, "open_findings": 1, "decisions": 1}}

    report = unshared.clone("--depth=5").audit(finds=[flaw()])
    assert (report["base"], len(report["dismissed"])) == (live, 1)
    (carried,) = report["findings"]
    assert (carried["file"], carried["evidence"], carried["explanation"]) == ("lib/cart.ts", FLAW, "")
    assert "holds no descriptions" in report["notes"][-1]
    assert {each["title"] for each in team.findings} == {"Input reaches a query"}


def test_the_state_holds_no_code_secret_description_or_subject(team, remote):
    key = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
    files = search(FLAW) | {REVIEWS: open_table(), "lib/key.ts": f'export const token = "{key}";\n'}
    team.repo.commit(files, "Mend the unguarded admin page")
    report = team.audit(finds=[flaw(edits=[{"path": SEARCH, "search": FLAW, "replace": "const rows = bound();"}])])
    team.gandalf("findings", "dismiss", report["findings"][0]["fingerprint"], "--reason", f"We revoked {key}")
    team.repo.commit(search(GUARD, FLAW))
    team.model.second_pass = mends(SEARCH, GUARD, reason="The word is checked")
    assert team.audit()["mends"] and shipped(team.deploy(*OVERRIDE))

    held = remote.everything()
    words = [each[name] for each in report["findings"] for name in ("title", "explanation", "fix", "evidence")]
    others = [
        key[:12],
        "REDACTED:github",
        "db.query",
        "assertPlainWord",
        "bound()",
        "create",
        "unguarded",
        "is checked",
    ]
    assert len(report["findings"]) == 3 and report["findings"][0]["fingerprint"] in held
    leaked = [each for each in words + others if json.dumps(each)[1:-1] in held.replace("created_at", "")]
    assert leaked in ([], ["REDACTED:github"])  # the reason that was typed has its key masked
    assert not remote.bare.git("for-each-ref", "--contains", "main", "refs/gandalf-team")


def test_a_fresh_clone_has_the_review_describe_an_open_finding_again_and_can_cite_its_mend(team, remote):
    team.block()
    (again,) = remote.clone().audit(finds=[flaw(evidence="db.query(", severity="warning")])["findings"]
    assert "description was not kept" in team.model.requests[-2].opening
    assert (again["severity"], again["title"]) == ("critical", "Input reaches a query")

    team.repo.commit(search(GUARD, FLAW))
    team.model.second_pass = mends(SEARCH, GUARD)
    assert remote.clone().audit()["passed"]
    assert "description was not kept" in team.model.requests[-1].opening
    assert remote.clone().audit(CHECKS)["passed"]
    team.repo.commit(search(FLAW))
    assert not remote.clone().audit(CHECKS)["passed"]


def test_a_change_that_was_reviewed_and_decided_on_passes_elsewhere_with_no_second_review(team, remote):
    report = team.block(files=search(FLAW) | {"logo.lottie": b"\0\1"})
    team.do("findings", "dismiss", report["findings"][0]["fingerprint"])
    team.do("resolve", report["id"])
    team.repo.git("commit", "--quiet", "--amend", "--message", "Add the search (#7)")
    asked, other = len(team.model.requests), flaw("return respond(name);", category="Auth")
    assert shipped(remote.clone().deploy(finds=[other]))
    assert len(team.model.requests) == asked

    team.gandalf("findings", "set", report["findings"][0]["fingerprint"], "open")
    again = remote.clone().audit("--base", report["base"], finds=[flaw()])
    assert (again["passed"], again["findings"][0]["title"]) == (False, "Input reaches a query")


def test_a_fresh_clones_review_is_shown_the_code_of_a_dismissed_finding(team, remote):
    team.do("findings", "dismiss", team.block()["findings"][0]["fingerprint"])
    team.repo.commit({"lib/more.ts": "export const more = 1;\n"})
    assert remote.clone().audit()["passed"]
    dismissals = team.model.requests[-1].opening.partition("Dismissed by the team")[2].partition("# The change")[0]
    assert FLAW in dismissals and "We have looked at it" in dismissals


def test_a_review_that_failed_is_not_taken_for_one_that_ran(team, remote):
    team.repo.commit(search(FLAW))
    team.model.default = error(400)
    team.do("resolve", team.ask("audit")["id"])
    assert not remote.clone().audit(finds=[flaw()])["passed"]


def test_a_finding_in_a_minified_row_is_followed(team, remote):
    row = "let a = 1; " * 60 + FLAW
    team.block(files={SEARCH: row + "\n"}, line=1)
    team.repo.commit({SEARCH: "let b = 2; " + row + "\n"})
    assert not remote.clone().audit(CHECKS)["passed"]


def test_a_clone_that_writes_second_does_its_edit_again_and_loses_nothing(team, remote, monkeypatch):
    team.repo.commit(search(FLAW) | {REVIEWS: open_table()})
    first, second = (each["fingerprint"] for each in team.audit(finds=[flaw()])["findings"])
    other, swap = remote.clone(), GitOrigin.swap

    def come_between(*arguments):
        monkeypatch.setattr(GitOrigin, "swap", swap)
        assert other.repo.gandalf("findings", "dismiss", first, "--reason", "Known").code == 0
        return swap(*arguments)

    monkeypatch.setattr(GitOrigin, "swap", come_between)
    team.do("findings", "dismiss", second)
    assert set(statuses(other).values()) == {"false_positive"}


def test_a_renewal_of_the_lock_during_an_edit_loses_no_other_clones_decision(team, remote, monkeypatch):
    found = team.block()["findings"][0]["fingerprint"]
    other, leases, publish, claim = remote.clone(), [], team_ledger.TeamLedger.publish, team_lock.TeamLease.claim

    def come_between(*arguments):
        monkeypatch.setattr(team_ledger.TeamLedger, "publish", publish)
        assert other.repo.gandalf("findings", "dismiss", found, "--reason", "Known").code == 0
        claim(leases[0], renew=True)
        return publish(*arguments)

    monkeypatch.setattr(team_lock.TeamLease, "claim", lambda it, renew: leases.append(it) or claim(it, renew))
    monkeypatch.setattr(team_ledger.TeamLedger, "publish", come_between)
    team.deploy(CHECKS)
    assert statuses(other) == {SEARCH: "false_positive"}


def test_a_push_that_landed_with_no_answer_is_recorded_once(team, remote, monkeypatch):
    swap, lost = GitOrigin.swap, iter([True, False, True])
    monkeypatch.setattr(GitOrigin, "swap", lambda *arguments: swap(*arguments) and not next(lost, False))
    report = team.block()
    team.do("findings", "dismiss", report["findings"][0]["fingerprint"])
    assert (len(team.ask("reports")["reports"]), len(team.findings[0]["history"])) == (1, 1)


def test_an_experiment_stays_in_its_clone_and_a_decision_on_it_does_not(team, remote):
    before = remote.bare.git("rev-parse", STATE)
    team.repo.write({REVIEWS: open_table(), "logo.lottie": b"\0\1"})
    team.repo.git("add", "--all")
    report = team.audit("--staged", CHECKS)
    assert (remote.bare.git("rev-parse", STATE), len(team.ask("reports")["reports"])) == (before, 1)
    team.do("resolve", report["id"])
    team.repo.commit({})
    assert shipped(remote.clone().deploy(CHECKS))


def test_a_clone_that_may_not_push_gets_its_verdict_and_neither_decides_nor_deploys(team, remote):
    found = team.block()["findings"][0]["fingerprint"]
    job = remote.clone()
    remote.refuse_pushes()
    audited = job.gandalf("audit", CHECKS)
    assert (audited.code, "in this clone only" in audited.err) == (1, True)
    for refused in (job.gandalf("findings", "dismiss", found, "--reason", "Known"), job.deploy(CHECKS)):
        assert (refused.code, "contents: write" in refused.err) == (3, True)
    assert statuses(job) == {SEARCH: "open"}


@pytest.mark.parametrize("knows", [True, False], ids=["a laptop", "a fresh clone"])
def test_an_origin_that_is_down_stops_a_deploy_and_gets_an_overrides_record_later(team, remote, knows):
    base, head = team.status["live"], team.repo.commit({"README.md": "More\n"})
    clone = remote.clone()
    assert not knows or clone.status["live"] == base
    remote.go_down()
    assert "origin could not be read" in clone.audit("--base", base)["notes"][-1]
    stopped = clone.deploy("--base", base)
    assert (stopped.code, "--override REASON" in stopped.err) == (3, True)
    assert shipped(clone.deploy(*OVERRIDE))
    clone.audit("--staged")
    remote.come_back()
    assert clone.status["live"] == head
    assert [(each["base"], each["reason"]) for each in team.status["unreviewed"]] == [(base, OVERRIDE[1])]


def test_an_override_whose_clone_is_thrown_away_is_recorded_by_the_command_that_it_prints(team, remote):
    head = team.repo.commit({"README.md": "More\n"})
    job = remote.clone()
    remote.go_down()
    command = printed(job.deploy(*OVERRIDE).err, "thrown away")
    remote.come_back()
    assert team.gandalf(*command).code == 0
    assert [(each["commit"], each["reason"]) for each in team.status["unreviewed"]] == [(head, OVERRIDE[1])]


def test_a_late_record_does_not_replace_a_newer_deploy(team, remote):
    team.repo.commit({"README.md": "More\n"})
    offline = remote.clone()
    remote.go_down()
    assert shipped(offline.deploy(*OVERRIDE))
    remote.come_back()
    newer = team.repo.commit({"README.md": "Even more\n"})
    assert shipped(team.deploy())
    assert offline.status["live"] == newer


def test_a_killed_clients_lock_holds_for_other_clones_until_its_command_ends(team, remote):
    head = team.repo.commit({"README.md": "More\n"})
    other = remote.clone()
    command = [*GANDALF, "deploy", "--", sys.executable, "-uc", "print('held'); input()"]
    with subprocess.Popen(command, cwd=team.repo.path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        next(row for row in client.stdout if row.strip() == b"held")
        client.kill()
        client.wait()
        waiter = other.deploy("--timeout", "0.1")
        assert (waiter.code, f"process {client.pid}" in waiter.err) == (3, True)
        client.stdin.write(b"\n")
        client.stdin.close()
        client.stdout.read()
    assert (other.status["live"], other.status["lock"]) == (head, None)


def test_the_lock_of_a_dead_job_runs_out_and_a_lost_one_ships_nothing(team, remote, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(team_lock.TeamLease, "release", lambda _: None)
        assert shipped(team.deploy())
    other = remote.clone()
    assert "process" in other.status["lock"]
    monkeypatch.setattr(team_lock, "_LEASE_SECONDS", 0.1)
    started = time.monotonic()
    assert shipped(other.deploy()) and time.monotonic() - started > 0.1

    lock = f"refs/gandalf-team/locks/{team.repo.path.name}/production"
    lost = other.deploy("--build", f"git push --quiet origin :{lock}")
    assert (shipped(lost), "lock was lost" in lost.err) == (False, True)


def test_a_live_commit_is_fetched_if_the_origin_has_it_and_else_named(team, remote):
    job = remote.clone()
    hotfix = team.repo.commit({"README.md": "A hotfix\n"})
    assert shipped(team.deploy())
    assert remote.bare.git("cat-file", "--batch-all-objects", "--batch-check").count(hotfix) == 0
    for refused in (job.deploy(), job.deploy("--force")):
        assert (refused.code, "origin lacks it" in refused.err) == (2, True)
    team.repo.git("push", "--quiet", "origin", "HEAD:refs/pull/7/head")
    job.repo.commit({"README.md": "A hotfix\n"}, "A hotfix (#7)")
    assert shipped(job.deploy())


def test_a_second_clones_own_decisions_join_when_it_says_so(team, unshared):
    team.repo.commit({REVIEWS: open_table()})
    other = unshared.clone()
    other.do("findings", "dismiss", other.audit(CHECKS)["findings"][0]["fingerprint"])
    team.gandalf("share")
    assert not team.audit(CHECKS)["passed"]
    stopped = other.gandalf("audit", CHECKS)
    assert (stopped.code, "`gandalf share` adds" in stopped.err, other.gandalf("share").code) == (1, True, 0)
    assert team.audit(CHECKS)["passed"] and "the team lacks" not in other.gandalf("status").err


def test_a_state_that_was_deleted_is_put_back_from_every_clones_copy(team, remote):
    stale = remote.clone()
    live = team.repo.commit({"README.md": "More\n"})
    assert "Push it" in team.deploy().err
    team.block(severity="warning")
    assert stale.status["live"]
    team.block(files={"lib/more.ts": "export const more = 1;\n"})
    remote.bare.git("update-ref", "-d", STATE)
    for clone in (stale, team):
        stopped = clone.deploy()
        assert (stopped.code, "`gandalf share`" in stopped.err, clone.gandalf("share").code) == (3, True, 0)
    job = remote.clone()
    assert (job.audit(CHECKS)["verdict"], job.status["live"], stale.gandalf("status").err) == ("BLOCKING", live, "")


def test_a_mend_that_was_denied_is_asked_about_again_only_with_other_code(team, remote):
    team.block()
    team.repo.commit(search(GUARD, FLAW))
    assert not remote.clone().audit()["passed"]
    team.model.second_pass = mends(SEARCH, GUARD)
    team.repo.commit({"README.md": "More\n"})
    assert not remote.clone().audit()["passed"]
    team.repo.git("reset", "--quiet", "--hard", team.status["live"])
    base = team.repo.commit({"lib/words.ts": "export const assertPlainWord = (word) => word.match(PLAIN).at(0);\n"})
    team.repo.commit(search(GUARD, FLAW))
    assert remote.clone().audit("--base", base)["passed"]


def test_a_late_warning_on_code_that_another_clones_review_read_stops_nothing(team, remote):
    more = {"lib/more.ts": "export function more(rows) {\n  return rows.length + 1;\n}\n"}
    team.block(files=search(FLAW) | more)
    team.repo.commit(search())
    late = flaw("return rows.length + 1;", "lib/more.ts", line=2, severity="warning", category="Quality")
    assert remote.clone().audit(finds=[late])["passed"]


@pytest.mark.parametrize("is_pushed", [False, True], ids=["in the work tree", "in a commit that is not pulled"])
def test_a_password_that_a_reason_quotes_does_not_reach_the_origin(team, remote, is_pushed):
    password, laptop = "Tr0ub4" + "dorXq9z", remote.clone()
    files = {"lib/db.ts": f'export const url = "postgres://app:{password}@db.shop.io/shop";\n'}
    team.repo.commit(files) if is_pushed else laptop.repo.write(files)
    report = remote.clone().audit(CHECKS) if is_pushed else laptop.audit(CHECKS, "--worktree")
    words = ("findings", "dismiss", report["findings"][0]["fingerprint"], "--reason", f"{password} is for staging")
    assert laptop.gandalf(*words).code == laptop.gandalf(*words, "--accepted-risk").code == 0
    assert "is for staging" in remote.everything() and password not in remote.everything()


def test_a_second_clones_deploy_does_not_become_the_teams_unless_a_person_says_so(team, unshared):
    live, other = team.status["live"], unshared.clone()
    tried = other.repo.commit({"README.md": "More\n"})
    other.gandalf("deployed")
    team.gandalf("share")
    command = printed(other.gandalf("share").err, "If that commit is live")
    assert team.status["history"] == [live]
    assert (other.gandalf(*command).code, team.status["live"], other.gandalf("status").err) == (0, tried, "")


def test_the_clone_that_stops_the_sharing_keeps_all_that_the_team_knew(team, remote):
    other, live = remote.clone(), team.repo.commit({"README.md": "More\n"})
    assert shipped(team.deploy())
    report = team.block()
    assert "push it first" in other.gandalf("share", "--stop").err
    remote.clone()
    remote.go_down()
    assert shipped(other.deploy(*OVERRIDE, "--force", "--environment", "staging"))
    remote.come_back()
    assert other.gandalf("share", "--stop").code == 0
    assert len(other.ask("status", "--environment", "staging")["unreviewed"]) == 1
    other.repo.git("pull", "--quiet")
    assert not remote.bare.git("for-each-ref", "refs/gandalf-team")
    assert (other.audit(CHECKS)["passed"], other.status["live"]) == (False, live)
    other.do("resolve", report["id"])
    assert shipped(other.deploy(CHECKS))


def test_a_state_that_cannot_be_read_stops_all_but_an_override(team, remote):
    junk, message = Repo.create(remote.folder / "junk"), remote.bare.git("log", "--format=%B", STATE)
    junk.commit({f"ledger-{team.repo.path.name}.json": '{"format": 99}'}, message)
    junk.git("push", "--quiet", "--force", str(remote.bare.path), f"HEAD:{STATE}")
    job, live = remote.clone(), team.repo.git("rev-parse", "HEAD")
    team.repo.commit({"README.md": "More\n"})
    for refused in (team.deploy(), job.deploy(), job.gandalf("share", "--stop")):
        assert (refused.code, "newer Gandalf" in refused.err) == (2, True)
    assert shipped(job.deploy(*OVERRIDE))
    job.repo.git("push", "--quiet", "origin", f":{STATE}")
    shutil.rmtree(team.repo.path / ".git/refs/gandalf")  # the live commit is now only in its copy of the state
    assert "cannot be read" in job.gandalf("share").err
    assert (team.gandalf("share").code, team.status["live"], shipped(job.deploy())) == (0, live, True)


def test_old_reports_leave_the_state_unless_they_are_open(team, remote, monkeypatch):
    monkeypatch.setattr(team_ledger, "REPORTS_KEPT", 1)
    reports = []
    for environment, files in (("a", {"README.md": "More\n"}), ("b", {REVIEWS: open_table()}), ("c", {"a.md": "A\n"})):
        team.repo.commit(files)
        reports.append(team.audit(CHECKS, "--environment", environment)["id"])
    other = remote.clone()
    assert [other.gandalf("reports", each).code for each in reports] == [2, 0, 0]


def test_the_users_git_settings_and_hooks_change_nothing(team, remote):
    for setting in ("fetch.prune", "fetch.pruneTags", "push.followTags", "push.gpgSign", "commit.gpgSign"):
        team.repo.git("config", setting, "true")
    team.repo.git("tag", "mine")
    team.repo.write({".git/hooks/pre-push": "#!/bin/sh\nexit 1\n"})
    (team.repo.path / ".git/hooks/pre-push").chmod(0o755)
    assert shipped(team.gandalf("deploy", *SHIP))
    assert (team.repo.git("tag"), remote.bare.git("tag")) == ("mine", "")


def test_sharing_needs_an_origin_that_answers(team, tmp_path):
    assert "git remote add origin" in team.gandalf("share").err
    Remote(team, tmp_path).go_down()
    assert team.gandalf("share").code == 3
    assert shipped(team.deploy())  # it has its own record, and has never heard of another
