"""A week of a team with no service: two laptops, a bare remote, and CI jobs that each start from a fresh clone.

Whenever Gandalf stops them, they type what it prints, and fill in nothing but the reason.
"""

import os
import re
import subprocess
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pytest

from tests.support.changes import stripe_key
from tests.support.model import finding, findings
from tests.support.printed import follow
from tests.support.repo import GANDALF, Repo
from tests.support.runner import Runner
from tests.support.shop import REVIEWS, SHOP, open_table, secured_table

SEARCH = "lib/search.ts"
QUERY = 'export const search = (db, sort) => db.run("select name from items order by " + sort);'
WORDS = {
    "title": "The sort order reaches the query",
    "explanation": "Nothing escapes what the caller passes.",
    "scenario": "A visitor sorts by a subquery and reads every order.",
    "fix": "Choose the column from a list.",
}
ANIMATION = b"PK\x03\x04\0\0\x01\x02\xff"
SHIP = 'git rev-parse HEAD >> "$SHIPPED"'
# It fails if another is running. The first to run goes on until the other job has said that it waits.
SHIP_ALONE = f"""set -e; mkdir "$RACE/running"
for _ in $(seq 1200); do grep -q "holds the deploy lock" "$RACE"/*.log && break; sleep 0.05; done
{SHIP}; rmdir "$RACE/running"
"""


@dataclass
class Team:
    gandalf: object
    folder: Path
    origin: Repo
    ada: Repo
    bob: Repo
    # Gives a job's variables for the model and for the deploy command.
    secrets: dict

    def __post_init__(self):
        self._jobs = count()

    def push(self, laptop, files, subject):
        commit = laptop.commit(files, subject)
        laptop.git("push", "--quiet", "--set-upstream", "origin", "HEAD")
        return commit

    def pull_main(self, laptop):
        laptop.git("switch", "--quiet", "main")
        laptop.git("pull", "--quiet")

    def fresh_clone(self, branch="main"):
        return self.origin.clone(self.folder / f"job-{next(self._jobs)}", "--branch", branch)

    def ask(self, *words):
        """What a clone that has seen nothing of the week knows."""
        return self.gandalf(*words, "--format", "json", cwd=self.fresh_clone().path).json

    def list_unreviewed(self):
        return {each["commit"]: each["reason"] for each in self.ask("status")["unreviewed"]}

    @property
    def main(self):
        return self.origin.git("rev-parse", "main")

    @property
    def shipped(self):
        return Path(self.secrets["SHIPPED"]).read_text().split()


class GitHubJobs:
    """The workflows that `gandalf init` wrote, with no cache."""

    def __init__(self, team, server, capfd):
        self.server, self.runner = server, Runner(team.origin, team.folder, capfd)
        self.runner.secrets["ANTHROPIC_API_KEY"] = team.secrets["ANTHROPIC_API_KEY"]
        self.runner.environment = {name: team.secrets[name] for name in ("ANTHROPIC_BASE_URL", "SHIPPED")}

    def check(self, pull):
        self.runner.caches.clear()
        return self.runner.on(pull)

    def comment(self, pull, author, text):
        pull.say(author, text)
        answered = self.runner.on(pull, "issue_comment")
        assert (answered.code, len(self.server.reruns)) == (0, 1), answered.log

    def deploy(self):
        return self.runner.push()


class GitLabJobs:
    """The commands of GitLab's jobs. No job starts on a comment there."""

    def __init__(self, team):
        self.team = team

    def check(self, pull):
        return self._run(pull.branch, pull.job(), "pull-request")

    def comment(self, pull, author, text):
        pull.say(author, text)

    def deploy(self):
        return self._run("main", {"CI": "true"}, "deploy", "--", "sh", "-c", SHIP)

    def _run(self, branch, variables, *words):
        result = self.team.gandalf(*words, cwd=self.team.fresh_clone(branch).path, env=variables | self.team.secrets)
        result.log = result.out + result.err
        return result


@pytest.fixture
def team(repo, gandalf, model, tmp_path):
    model.default = lambda asked: findings(*[finding(SEARCH, QUERY, **WORDS)] * (f"+ {QUERY}" in asked.opening))
    repo.commit(SHOP, "Open the shop")
    origin = repo.clone(tmp_path / "host/shop.git", "--bare")
    ada, bob = (origin.clone(tmp_path / name, "--config", f"user.name={name}") for name in ("Ada", "Bob"))
    (tmp_path / "shipped").touch()
    return Team(gandalf, tmp_path, origin, ada, bob, model.env | {"SHIPPED": str(tmp_path / "shipped")})


def test_a_week_on_github(team, github, capfd):
    jobs = GitHubJobs(team, github, capfd)
    on_monday_ada_adopts_gandalf(team, "github")
    on_tuesday_a_pull_request_is_stopped_settled_and_deployed(team, jobs, github)
    on_wednesday_an_unknown_binary_is_got_past_for_good(team, jobs)
    on_thursday_two_deploys_race(team)
    on_friday_the_remote_is_down(team, jobs)
    the_remote_holds_nothing_that_it_should_not(team)


def test_its_first_two_days_on_gitlab(team, gitlab):
    on_monday_ada_adopts_gandalf(team, "gitlab")
    on_tuesday_a_pull_request_is_stopped_settled_and_deployed(team, GitLabJobs(team), gitlab)
    the_remote_holds_nothing_that_it_should_not(team)


def on_monday_ada_adopts_gandalf(team, host):
    init = ("init", "--host", host, "--source", "acme/gandalf@v1", "--review", "--deploy", SHIP)
    assert team.gandalf(*init, cwd=team.ada.path).code == 0
    # The week runs on machines with no Node.
    settings = (team.ada.path / ".gandalf.toml").read_text().replace("rehearse = true", "rehearse = false")
    live = team.push(team.ada, {".gandalf.toml": settings}, "Add Gandalf")
    assert [team.gandalf(command, cwd=team.ada.path).code for command in ("share", "deployed")] == [0, 0]
    assert team.ask("status")["live"] == live


def on_tuesday_a_pull_request_is_stopped_settled_and_deployed(team, jobs, server):
    team.pull_main(team.bob)
    team.bob.git("switch", "--quiet", "--create", "reviews")
    team.push(team.bob, {REVIEWS: open_table(), SEARCH: f"{QUERY}\n"}, "Let customers review and sort")
    pull = server.open(team.origin, "reviews")
    stopped = jobs.check(pull)
    assert stopped.code == 1, stopped.log
    threads = {each.path: each for each in pull.inline}
    assert threads.keys() == {REVIEWS, SEARCH} and WORDS["explanation"] in threads[SEARCH].body

    # Bob secures the table. The other finding still stops him.
    team.push(team.bob, {REVIEWS: secured_table()}, "Secure the reviews")
    assert jobs.check(pull).code == 1
    assert (threads[REVIEWS].resolved, threads[SEARCH].resolved) == (True, False)

    # Alice knows where `sort` comes from.
    summary = pull.comments[0]
    (dismiss,) = set(re.findall(r"/gandalf dismiss \S+ <why>", summary.body))
    jobs.comment(pull, "alice", dismiss.replace("<why>", "Only our own menu sets it"))
    passed = jobs.check(pull)
    assert passed.code == 0, passed.log
    assert "APPROVED" in summary.body and threads[SEARCH].resolved and len(pull.inline) == 2

    # Main has moved on by the time that it is squashed, and its branch is deleted.
    team.push(team.ada, {"lib/price.ts": "export const price = 2;\n"}, "Raise the price")
    team.ada.git("fetch", "--quiet")
    team.ada.git("merge", "--squash", "origin/reviews")
    merged = team.push(team.ada, {}, "Let customers review and sort (#7)")
    team.ada.git("push", "--quiet", "--delete", "origin", "reviews")
    deployed = jobs.deploy()
    assert (deployed.code, team.shipped) == (0, [merged]), deployed.log

    latest = {each["file"]: each["history"][0] for each in team.ask("findings")["findings"]}
    assert latest[REVIEWS]["status"] == "resolved"
    assert [latest[SEARCH][key] for key in ("status", "by", "reason")] == [
        "false_positive",
        "alice",
        "Only our own menu sets it",
    ]
    assert not team.list_unreviewed()


def on_wednesday_an_unknown_binary_is_got_past_for_good(team, jobs):
    team.pull_main(team.bob)
    team.push(team.bob, {"public/intro.lottie": ANIMATION}, "Animate the intro")
    stopped = jobs.deploy()
    assert (stopped.code, len(team.shipped)) == (3, 1), stopped.log

    # Ada reads the job's log. Her clone has not seen that commit.
    assert follow(team.gandalf, stopped.log, "Let this change through", team.ada.path, "It is the intro").code == 0
    follow(team.gandalf, stopped.log, "If such files are no code", team.ada.path)
    deployed = jobs.deploy()
    assert (deployed.code, team.shipped[-1]) == (0, team.main), deployed.log
    assert team.list_unreviewed()[team.main] == "Ada let unreviewed files through: It is the intro"

    team.push(team.ada, {"public/outro.lottie": ANIMATION * 2}, "Animate the outro")
    assert (jobs.deploy().code, team.shipped[-1]) == (0, team.main)
    assert team.ask("status")["open_reports"] == []


def on_thursday_two_deploys_race(team):
    (race := team.folder / "race").mkdir()
    clones, commits, before = [], [], len(team.shipped)
    for day in ("Thursday", "Thursday and Friday"):
        commits.append(team.push(team.ada, {"README.md": f"# Shop\n\nClosed on {day}.\n"}, "Say when we close"))
        clones.append(team.fresh_clone())

    def start(clone):
        variables = os.environ | team.secrets | {"CI": "true", "RACE": str(race)}
        with (race / f"{clone.path.name}.log").open("w") as log:
            command = [*GANDALF, "deploy", "--", "sh", "-c", SHIP_ALONE]
            return subprocess.Popen(command, cwd=clone.path, env=variables, stdout=log, stderr=log)

    with start(clones[0]) as first, start(clones[1]) as second:
        codes = [first.wait(120), second.wait(120)]
    logs = [path.read_text() for path in sorted(race.glob("*.log"))]
    # If the later commit took the lock first, the earlier one must not undo it.
    assert (codes, team.shipped[before:]) in [([0, 0], commits), ([2, 0], commits[1:])], logs
    assert sum("holds the deploy lock" in log for log in logs) == 1
    status = team.ask("status")
    assert (status["live"], status["lock"]) == (commits[1], None)
    assert not {each["commit"] for each in status["unreviewed"]} & set(commits)


def on_friday_the_remote_is_down(team, jobs):
    before = team.main
    hotfix = team.push(team.ada, {"lib/pay.ts": f'export const key = "{stripe_key()}";\n'}, "Mend the checkout")
    # The job has its checkout, and then the remote goes.
    jobs.runner.url, url = (team.folder / "nowhere").as_uri(), jobs.runner.url
    stopped = jobs.deploy()
    assert (stopped.code, team.shipped[-1]) == (3, before) and "--override" in stopped.log, stopped.log
    overridden = jobs.runner.dispatch(override="Nobody can pay")
    assert (overridden.code, team.shipped[-1]) == (0, hotfix), overridden.log

    # The remote is back, and the job's clone is gone. Bob's has not seen the hotfix.
    jobs.runner.url = url
    recorded = follow(team.gandalf, overridden.log, "run this before the next deploy", team.bob.path)
    assert recorded.code == 0, recorded.err
    assert team.list_unreviewed()[hotfix] == "Nobody can pay"

    # The audit that was skipped finds the key, and the team revokes it.
    late = follow(team.gandalf, recorded.err, "on record as unreviewed", team.bob.path, env=team.secrets)
    assert late.code == 1, late.err
    assert follow(team.gandalf, late.err, "Dismiss C-01", team.bob.path, "It is revoked").code == 0
    assert follow(team.gandalf, recorded.err, "on record as unreviewed", team.bob.path, env=team.secrets).code == 0
    status = team.ask("status")
    assert (status["live"], status["open_reports"]) == (hotfix, [])
    assert hotfix not in {each["commit"] for each in status["unreviewed"]}


def the_remote_holds_nothing_that_it_should_not(team):
    """Besides the team's own commits, in all that was ever pushed: also in the states that no ref names now."""
    origin, objects = team.origin, ("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
    own = ("rev-list", "--objects", "--no-object-names", "--branches", "--remotes", "--glob=refs/pull", "--reflog")
    code = {name for clone in (origin, team.ada, team.bob) for name in clone.git(*own).split()}
    pushed = "\n".join(set(origin.git(*objects).split()) - code)
    held = subprocess.check_output(["git", "cat-file", "--batch"], cwd=origin.path, input=pushed.encode())
    assert b"Only our own menu sets it" in held and SEARCH.encode() in held
    never = [*WORDS.values(), "order by", "create table", "user_id", "row level security", "Let customers"]
    assert [text for text in [*never, stripe_key()[8:20], "export const"] if text.encode() in held] == []
