"""Random histories, played against both gates and a shared state, and held to the gate's six invariants.

`HISTORIES=1000 HISTORY_SEED=7 pytest tests/cli/gates/test_histories.py` plays more, or others.
"""

import json
import os
import re
import shutil
import uuid
from collections import defaultdict
from contextlib import contextmanager

from hypothesis import HealthCheck, Phase, event, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from tests.cli.gates import world
from tests.cli.gates.world import MODULES, RANK, SETTINGS, TABLE, fault_of, has_code, is_guarded, path_of
from tests.support.repo import Repo
from tests.support.stack import running_stack

HISTORIES, SEED = int(os.environ.get("HISTORIES", 3)), int(os.environ.get("HISTORY_SEED", 1))
STEPS = 8
# After ten examples Hypothesis mostly varies those that it has, which here finds far less than new ones do.
BATCH = 10
# Times and costs differ, and only the service has a memory, which is part of its requests.
UNCOMPARED = {"created_at", "first_seen", "at", "resolved_at", "closed_at", "usage", "cost_usd"}
UNSHARED = {"title", "evidence", "explanation", "fix", "edits", "notes", "subject"}

moods, picks = st.sampled_from(world.MOODS), st.integers(0, 9)
places = st.sampled_from(["production"] * 3 + ["staging"])
module_edits = st.builds(
    lambda module, shape, padding: {path_of(module): world.module_text(module, shape, padding)},
    st.sampled_from(MODULES),
    st.sampled_from(["flawed", "flawed", "guarded", "clean"]),
    st.integers(0, 3),
)
edits = st.one_of(
    module_edits,
    module_edits,
    module_edits,
    picks.map(lambda number: {"README.md": f"# Shop {number}\n"}),
    picks.map(lambda number: {"lib/more.ts": f"export const more = {number};\n"}),
    st.sampled_from(["open", "secured", "absent"]).map(lambda shape: {path_of(TABLE): world.TABLE_TEXTS[shape]}),
    st.sampled_from([b"\0\1", b"\0\2", None]).map(lambda content: {world.BLOB: content}),
    st.sampled_from(world.SETTINGS_TEXTS).map(lambda text: {SETTINGS: text}),
)


class History(RuleBasedStateMachine):
    """Both gates watch one repository. What is expected of them comes from its files, and from what they printed."""

    def __init__(self, folder, gandalf, model, stack):
        super().__init__()
        self.repo = Repo.create(folder / f"shop-{uuid.uuid4().hex[:8]}")
        self.gandalf, self.reviewer = gandalf, world.Reviewer(model)
        self.modes, self.ids = [{}, stack.admin_env], [[], []]
        self.head = self.repo.commit(world.START)
        self.origin, self.shared_ids = folder / "remote" / f"{self.repo.path.name}.git", []
        self.repo.git("init", "--quiet", "--bare", str(self.origin))
        with self.in_a_fresh_clone() as env:
            assert gandalf("share", cwd=self.repo.path, env=env).code == 0
        self.trees, self.parents = {self.head: world.START}, {self.head: None}
        self.live, self.were_live, self.reports = {}, defaultdict(list), []
        # The gravest severity at which each fault was raised, and at which a person let it through.
        self.raised, self.dismissed, self.waived = {}, defaultdict(dict), defaultdict(dict)
        self.waived_files, self.passed, self.owed = defaultdict(list), set(), defaultdict(list)
        for place in ("production", "staging"):
            self.run("deployed", "--environment", place)
            self.live[place] = self.head
            self.were_live[place].append(self.head)

    def run(self, *words):
        """The same commands give the same exit codes and the same JSON in both modes, and but for words when shared."""
        standalone, served = (self.run_in(env, ids, words) for env, ids in zip(self.modes, self.ids, strict=True))
        assert standalone == served
        with self.in_a_fresh_clone() as env:
            assert without_words(self.run_in(env, self.shared_ids, words)) == without_words(standalone)
        return standalone

    def run_in(self, env, ids, words):
        own = [re.sub(r"^id-(\d+)$", lambda match: ids[int(match[1])], str(word)) for word in words]
        at = own.index("--") if "--" in own else len(own)
        result = self.gandalf(*own[:at], "--format", "json", *own[at:], cwd=self.repo.path, env=env)
        assert "internal error" not in result.err
        return result.code, comparable(result.out, ids)

    @contextmanager
    def in_a_fresh_clone(self):
        """The repository has an origin and no ledger. It keeps its assessments, or the model's mood would differ."""
        stored, aside = self.repo.path / ".git/gandalf", self.repo.path / ".git/aside"
        stored.mkdir(exist_ok=True)
        stored.rename(aside)
        stored.mkdir()
        (stored / "store").symlink_to(self.origin)
        yield {"GIT_CONFIG_PARAMETERS": f"'remote.origin.url={self.origin}'"}
        shutil.rmtree(stored)
        aside.rename(stored)

    def write(self, files):
        tree = self.trees[self.head]
        files = {path: text for path, text in files.items() if text is not None or tree.get(path) is not None}
        commit = self.repo.commit(files, f"Change {len(self.trees)}")
        self.trees[commit], self.parents[commit], self.head = tree | files, self.head, commit

    def check_out(self, commit):
        self.repo.git("checkout", "--quiet", commit)
        self.head = commit

    def ancestors(self, commit):
        return [commit, *self.ancestors(self.parents[commit])] if commit else []

    @initialize(files=edits, mood=moods)
    def begin(self, files, mood):
        self.write(world.START | {path_of(MODULES[0]): world.module_text(MODULES[0], "flawed", 0)} | files)
        self.audit([], mood, "production", False, False)

    @rule(changes=st.lists(edits, max_size=2), mood=moods, place=places, checks_only=st.booleans(), old=st.booleans())
    def audit(self, changes, mood, place, checks_only, old):
        for files in changes:
            self.write(files)
        self.reviewer.mood = mood
        base = ["--base", self.were_live[place][0]] * old
        self.judge(self.run("audit", "--environment", place, *["--checks-only"] * checks_only, *base)[1])

    @rule(
        changes=st.lists(edits, max_size=2),
        mood=moods,
        place=places,
        flags=st.sampled_from([(), (), ("--checks-only",), ("--advisory",), ("--base", "HEAD~1"), ("--base", "HEAD")]),
    )
    def deploy(self, changes, mood, place, flags):
        for files in changes:
            self.write(files)
        self.reviewer.mood = mood
        code, report = self.run("deploy", "--force", "--environment", place, *flags, "--", "true")
        if report:
            self.judge(report)
        if code == 0:
            if "--advisory" not in flags:
                self.expect_no_known_fault(self.live[place], self.head, place)
            self.went_live(place)
        event(f"deploy exits {code}")

    @rule(place=places, how=st.sampled_from([("deploy", "--force", "--override", "Down", "--", "true"), ("deployed",)]))
    def go_round(self, place, how):
        assert self.run(how[0], "--environment", place, *how[1:])[0] == 0
        self.went_live(place)

    @rule(place=places, pick=picks)
    def roll_back(self, place, pick):
        self.check_out(choose(self.were_live[place], pick))
        assert self.run("deploy", "--environment", place, "--rollback", "--", "true")[0] == 0
        self.went_live(place)

    @precondition(lambda self: self.parents[self.head])
    @rule(mood=moods)
    def revert(self, mood):
        before = self.trees[self.parents[self.head]]
        self.audit([{path: before.get(path) for path in self.trees[self.head]}], mood, "production", False, False)

    @rule(pick=picks)
    def branch(self, pick):
        self.check_out(choose(list(self.trees), pick))

    @precondition(lambda self: any(each["findings"] for each in self.reports))
    @rule(pick=picks)
    def dismiss(self, pick):
        found = choose([found for each in self.reports for found in each["findings"]], pick)
        code, row = self.run("findings", "dismiss", found["fingerprint"], "--reason", "Known")
        assert code == 0
        self.dismissed[fault_of(row)][row["fingerprint"]] = RANK[row["severity"]]

    @precondition(lambda self: any(not each["passed"] for each in self.reports))
    @rule(
        pick=picks, words=st.sampled_from([("resolve",), ("resolve",), ("resolve", "--all-environments"), ("close",)])
    )
    def decide(self, pick, words):
        report = choose([each for each in self.reports if not each["passed"]], pick)
        code, _ = self.run(*words, report["id"], "--reason", "Known")
        event(f"{words[0]} exits {code}")
        for place in (
            (self.live if words[1:] else [report["environment"]]) if (code, words[0]) == (0, "resolve") else ()
        ):
            for found in report["findings"]:
                known = self.waived[place].get(fault_of(found), 0)
                self.waived[place][fault_of(found)] = max(known, RANK[found["severity"]])
            self.waived_files[place] += unreviewed_in(report, self.trees)
        if (code, words[0]) == (0, "resolve"):  # whoever lets a change through tries it again
            self.check_out(report["head"])
            self.audit([], "honest", report["environment"], False, False)

    @rule(files=edits, mood=moods, staged=st.booleans())
    def experiment(self, files, mood, staged):
        """It changes no setting, tracked finding or figure."""
        self.reviewer.mood, before = mood, self.look()
        if staged:
            self.repo.write({path: text for path, text in files.items() if text is not None})
            self.repo.git("add", "--all")
            self.run("audit", "--staged")
            self.repo.git("reset", "--quiet", "--hard")
        else:
            (config := self.repo.path / ".git/try.toml").write_text(files.get(SETTINGS, "enabled = false"))
            self.run("audit", "--config", config)
        assert self.look() == before

    def look(self):
        return self.run("findings")[1], self.run("status")[1]

    def teardown(self):
        self.look()
        self.run("reports")
        shutil.rmtree(self.repo.path)

    def judge(self, report):
        self.reports.append(report)
        base, head, place = self.trees[report["base"]], self.trees[report["head"]], report["environment"]
        event(f"verdict {report['verdict']}{', carried' * any(each['carried_from'] for each in report['findings'])}")
        for found in report["findings"]:  # nothing is stopped for code that it does not ship
            assert has_code(head, fault_of(found))
            assert not has_code(base, fault_of(found)) or fault_of(found) == TABLE or is_guarded(base, fault_of(found))
            self.raised[fault_of(found)] = max(self.raised.get(fault_of(found), 0), RANK[found["severity"]])
        for fault in map(fault_of, report["fixed"]):  # nothing is fixed by silence
            assert not has_code(head, fault) or self.is_mended(head, fault)
        for file in report["files"]:  # `model` means that the model saw it
            if file["review"] == "model" and isinstance(text := head.get(file["path"]), str):
                before = {row.strip() for row in (base.get(file["path"]) or "").split("\n")}
                assert {row.strip() for row in text.split("\n")} - before - {""} <= self.reviewer.read
        if report["passed"] and "enabled = false" not in base[SETTINGS]:
            self.expect_no_known_fault(report["base"], report["head"], place)
            assert all(each in self.waived_files[place] for each in unreviewed_in(report, self.trees))
            if report["complete"]:
                self.passed.add((report["base"], report["head"]))

    def is_mended(self, tree, fault):
        return is_guarded(tree, fault) and fault in self.reviewer.cited

    def expect_no_known_fault(self, base, head, place):
        """What ships a fault that was once raised passes only by a decision on a finding as grave."""
        before, after = self.trees[base], self.trees[head]
        if "enabled = false" in before[SETTINGS]:
            return
        stops_from = RANK["critical" if "fail_on" in before[SETTINGS] else "warning"]
        raised = self.raised | ({} if "table_without_rls" in before[SETTINGS] else {TABLE: RANK["critical"]})
        for fault, severity in raised.items():
            ships = has_code(after, fault) and not has_code(before, fault) and not self.is_mended(after, fault)
            is_new_table = before.get(path_of(TABLE)) is None and "table_without_rls" not in before[SETTINGS]
            if ships and severity >= stops_from and (fault != TABLE or is_new_table):
                assert max([self.waived[place].get(fault, 0), *self.dismissed[fault].values()]) >= severity

    def went_live(self, place):
        """Each step between two live commits has a passing audit, or is listed with who and why."""
        if self.head not in self.were_live[place]:
            self.owed[place].append((self.live[place], self.head))
        self.live[place] = self.head
        self.were_live[place].append(self.head)
        status = self.run("status", "--environment", place)[1]
        listed = {(each["base"], each["commit"]) for each in status["unreviewed"] if each["by"] and each["reason"]}
        assert status["live"] == self.head
        for base, commit in set(self.owed[place]) - listed:
            assert any(
                commit in self.ancestors(head) and start in self.ancestors(base) for start, head in self.passed
            ), (base, commit)
        live = {fault_of(each) for each in status["live_findings"]}
        for report in (each for each in self.reports if each["head"] == self.head):
            for fault in map(fault_of, report["findings"]):
                assert fault in live or self.dismissed[fault] or is_guarded(self.trees[self.head], fault)


def choose(items, pick):
    return items[-1 - pick % len(items)]


def unreviewed_in(report, trees):
    paths = (file["path"] for file in report["files"] if file["review"] == "unreviewed")
    return [(path, trees[report["head"]].get(path)) for path in paths]


def comparable(text, ids):
    """Ids are numbered as they appear, and a name loses the role that the service adds to it."""

    def number(match):
        if match[0] not in ids:
            ids.append(match[0])
        return f"id-{ids.index(match[0])}"

    text = re.sub(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", number, text.replace(" (admin)", ""))
    return json.loads(text or "null", object_hook=lambda row: {k: v for k, v in row.items() if k not in UNCOMPARED})


def without_words(value):
    """Nor does another clone know of an experiment."""
    if isinstance(value, dict):
        return {key: without_words(each) for key, each in value.items() if key not in UNSHARED}
    if isinstance(value, list | tuple):
        return [
            without_words(each) for each in value if not (isinstance(each, dict) and each.get("source") == "experiment")
        ]
    return value


def test_no_history_breaks_an_invariant(tmp_path, gandalf, model, monkeypatch):
    # A stored answer would have the mood of the audit that bought it, and the two modes' requests differ.
    monkeypatch.setattr("gandalf.llm.client.load_stored", lambda *_: None)
    for name, value in model.env.items():
        monkeypatch.setenv(name, value)
    plan = {"stateful_step_count": STEPS, "phases": [Phase.generate], "suppress_health_check": list(HealthCheck)}
    for first in range(0, HISTORIES, BATCH):
        model.requests.clear()
        with running_stack(tmp_path / f"stack-{first}") as stack:
            stack.use_model(None)
            play = seed(f"{SEED}-{first}")(lambda: History(tmp_path, gandalf, model, stack))
            batch = settings(**plan, max_examples=min(BATCH, HISTORIES - first), deadline=None, database=None)
            run_state_machine_as_test(play, settings=batch)
