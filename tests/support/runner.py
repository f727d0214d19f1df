"""A stand-in for GitHub's runner. It runs the workflows of a repository, each job in a new clone of its origin.

    runner = Runner(origin, tmp_path, capfd)
    runner.on(pull).code                    # the check, for a pull request of the loopback GitHub
    runner.on(pull, "issue_comment")        # None if no job's `if` holds
    runner.push(), runner.dispatch(override="The shop is down")

Checkouts and caches are imitated. Gandalf's action runs in this process, unless `python` names an installed one.
"""

import contextlib
import itertools
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import yaml

from gandalf_cli import main
from gandalf_cli.github import step as action_step
from tests.support.expressions import evaluate, expand
from tests.support.repo import Repo

ACTION = yaml.safe_load((Path(__file__).parents[2] / "action.yml").read_text())
CHECKS_ONLY = {"checks-only": True}


def workflow(inputs=CHECKS_ONLY, permissions=None, before=(), **checkout):
    """One that a team wrote itself, with these inputs for the action."""
    steps = [{"uses": "actions/checkout@v5", "with": {"fetch-depth": 0} | checkout}, *before]
    steps.append({"uses": "acme/gandalf@v1", "with": inputs})
    return {"jobs": {"job": {"permissions": permissions or {"contents": "read"}, "steps": steps}}}


@dataclass
class JobRun:
    checkout: Repo
    contexts: dict
    variables: dict
    concurrency: str = ""
    code: int = 0
    log: str = ""
    summary: str = ""
    # Those of Gandalf's action.
    outputs: dict = field(default_factory=dict)

    @property
    def report(self):
        return json.loads(Path(self.outputs["json"]).read_text())


class Runner:
    def __init__(self, origin, folder, capfd, python=None):
        """`origin` is a `Repo`, bare or not. `capfd` is pytest's fixture."""
        self.origin, self._folder, self._capfd, self._python = origin, folder / "runner", capfd, python
        # What the jobs clone, if that is not the origin's folder.
        self.url = origin.path.as_uri()
        # The repository's secrets and variables, and the environment of every job.
        self.secrets, self.vars, self.environment = {}, {}, {}
        self.caches, self._ids = {}, itertools.count(1)

    def on(self, pull, event="pull_request", actor="bob", workflow=None, fill=None):
        """`fill` adds to the event's payload."""
        variables = pull.job(event)
        payload = json.loads(Path(variables["GITHUB_EVENT_PATH"]).read_text()) | (fill or {})
        self._update_refs(pull)
        return self._start(event, payload, variables, actor, workflow, pull)

    def push(self, branch=None, actor="bob", workflow=None, **payload):
        return self.start("push", payload, branch, actor, workflow)

    def dispatch(self, branch=None, actor="bob", workflow=None, **inputs):
        return self.start("workflow_dispatch", {"inputs": inputs}, branch, actor, workflow)

    def start(self, event, payload, branch=None, actor="bob", workflow=None):
        default = self.origin.git("symbolic-ref", "--short", "HEAD")
        variables = {"GITHUB_REF": f"refs/heads/{branch or default}", "GITHUB_TOKEN": "the-jobs-own-token"}
        return self._start(event, {"repository": {"default_branch": default}} | payload, variables, actor, workflow)

    def _update_refs(self, pull):
        git = self.origin.git
        tree = git("merge-tree", "--write-tree", pull.base, pull.branch)
        merge = git("commit-tree", "-p", pull.base, "-p", pull.branch, "-m", "Merge", tree)
        git("update-ref", f"refs/pull/{pull.number}/head", pull.branch)
        git("update-ref", f"refs/pull/{pull.number}/merge", merge)

    def _find_workflow(self, event, ref, wanted):
        """`wanted` is a file's name, or a workflow itself. By default it is the only one that the event starts."""
        if isinstance(wanted, dict):
            return "gandalf.yml", wanted
        found = {}
        for path in self.origin.git("ls-tree", "--name-only", ref, ".github/workflows/").splitlines():
            if path.rpartition("/")[2].startswith(wanted or "gandalf"):
                workflow = yaml.safe_load(self.origin.git("show", f"{ref}:{path}"))
                # YAML reads `on` as true.
                events = workflow[True] if isinstance(workflow[True], dict) else {workflow[True]: None}
                branches = (events.get(event) or {}).get("branches")
                if event in events and (not branches or ref.removeprefix("refs/heads/") in branches):
                    found[path.rpartition("/")[2]] = workflow
        assert len(found) <= 1, f"name the workflow: {list(found)}"
        return next(iter(found.items()), (None, None))

    def _start(self, event, payload, variables, actor, wanted, pull=None):
        ref, number = variables["GITHUB_REF"], next(self._ids)
        name, workflow = self._find_workflow(event, ref, wanted)
        if not workflow:
            return None
        [job] = workflow["jobs"].values()
        is_withheld = bool(pull and pull.fork and ref.startswith("refs/pull/"))
        github = {"event": payload, "event_name": event, "ref": ref, "repository": "acme/shop", "run_id": number}
        github |= {"run_attempt": 1, "token": variables.pop("GITHUB_TOKEN")}
        contexts = {"github": github, "secrets": {} if is_withheld else self.secrets, "vars": self.vars}
        contexts |= {"inputs": payload.get("inputs", {}), "steps": {}}
        if "if" in job and not evaluate(job["if"], contexts):
            return None
        writable = {scope for scope, level in job["permissions"].items() if level == "write" and not is_withheld}
        if pull:
            pull.server.permissions = writable
            if event == "pull_request":
                pull.server.runs[-1].workflow = name
        folder = self._folder / str(number)
        checkout = Repo.create(folder / "shop")
        checkout.git("remote", "add", "origin", self.url)
        if "contents" not in writable:
            checkout.git("config", "remote.origin.receivepack", "echo 'Write access is not granted.' >&2; false")
        (folder / "event.json").write_text(json.dumps(payload))
        variables |= {
            "CI": "true",
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTOR": actor,
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_OUTPUT": str(folder / "outputs"),
            "GITHUB_STEP_SUMMARY": str(folder / "summary"),
            "GITHUB_WORKFLOW_REF": f"acme/shop/.github/workflows/{name}@{ref}",
            "GITHUB_WORKSPACE": str(checkout.path),
            "RUNNER_TEMP": str(folder),
        }
        run = JobRun(checkout, contexts, variables | self.environment, expand(job.get("concurrency"), contexts))
        self._capfd.readouterr()
        for step in job["steps"]:
            self._run_step(step, run)
        run.log = "".join(self._capfd.readouterr())
        return run

    def _run_step(self, step, run):
        condition = step.get("if", "")
        if (run.code and "always()" not in condition) or (condition and not evaluate(condition, run.contexts)):
            return
        given, variables = (expand(step.get(key, {}), run.contexts) for key in ("with", "env"))
        imitated = {"checkout": self._check_out, "cache/restore": self._restore, "cache/save": self._save}
        if "run" in step:
            run.code = _shell(expand(step["run"], run.contexts), run.checkout.path, run.variables | variables)
        elif step["uses"].startswith("actions/"):
            outputs = imitated[step["uses"].removeprefix("actions/").partition("@")[0]](given, run)
            run.contexts["steps"][step.get("id")] = {"outputs": outputs}
        else:
            self._run_action(given, run.variables | variables, run)
            run.contexts["steps"][step.get("id")] = {"outputs": run.outputs}

    def _check_out(self, given, run):
        ref = given.get("ref") or run.variables["GITHUB_REF"]
        ref = ref if ref.startswith("refs/") else f"refs/heads/{ref}"
        local = ref.replace("refs/heads/", "refs/remotes/origin/").replace("refs/pull/", "refs/remotes/pull/")
        extent = ["+refs/heads/*:refs/remotes/origin/*"] if given.get("fetch-depth") == "0" else ["--depth=1"]
        run.checkout.git("fetch", "--quiet", "--no-auto-gc", self.origin.path.as_uri(), f"+{ref}:{local}", *extent)
        run.checkout.git("switch", "--quiet", "--detach", local)

    def _restore(self, given, run):
        """A run sees what was saved for its own ref."""
        saved = self.caches.get(run.variables["GITHUB_REF"], {})
        if keys := [key for key in saved if key.startswith(given["restore-keys"])]:
            shutil.copytree(saved[keys[-1]], run.checkout.path, dirs_exist_ok=True)
        return {"cache-primary-key": given["key"]}

    def _save(self, given, run):
        copy = Path(run.variables["RUNNER_TEMP"], "cache")
        for path in given["path"].split():
            if (run.checkout.path / path).exists():
                shutil.copytree(run.checkout.path / path, copy / path)
                self.caches.setdefault(run.variables["GITHUB_REF"], {}).setdefault(given["key"], copy)

    def _run_action(self, given, variables, run):
        assert given.keys() <= ACTION["inputs"].keys()
        defaults = {name: each.get("default", "") for name, each in ACTION["inputs"].items()}
        contexts, last = {"inputs": expand(defaults, run.contexts) | given}, ACTION["runs"]["steps"][-1]
        folder = run.checkout.path / expand(last["working-directory"], contexts)
        variables |= expand(last["env"], contexts)
        outputs, summary = Path(variables["GITHUB_OUTPUT"]), Path(variables["GITHUB_STEP_SUMMARY"])
        outputs.touch()
        summary.touch()
        if self._python:
            Path(variables["RUNNER_TEMP"], "gandalf").symlink_to(Path(self._python).parents[1])
            run.code = _shell(last["run"], folder, variables)
        else:
            in_process = mock.patch.object(action_step, "run_gandalf", _run_gandalf)
            with mock.patch.dict(os.environ, variables), contextlib.chdir(folder), in_process:
                run.code = action_step.run_step()
        run.outputs = dict(row.split("=", 1) for row in outputs.read_text().splitlines())
        run.summary = summary.read_text()


def _shell(script, folder, variables):
    command = ["bash", "-eo", "pipefail", "-c", script]
    return subprocess.run(command, cwd=folder, env=os.environ | variables, timeout=180).returncode


def _run_gandalf(words, log):
    """What the command and its own processes print goes to `log`."""
    with contextlib.ExitStack() as stack:
        for descriptor, redirect in ((1, contextlib.redirect_stdout), (2, contextlib.redirect_stderr)):
            stack.callback(os.close, before := os.dup(descriptor))
            stack.callback(os.dup2, before, descriptor)
            os.dup2(log, descriptor)
            stack.enter_context(redirect(stack.enter_context(open(descriptor, "w", buffering=1, closefd=False))))
        stack.enter_context(mock.patch.object(sys, "argv", ["gandalf", *words]))
        try:
            main.run()
        except SystemExit as ended:
            return ended.code or 0
