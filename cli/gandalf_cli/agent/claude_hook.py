"""Claude Code's hook: it notes where a task starts, and audits the work when the agent is about to stop."""

import hashlib
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from gandalf.errors import InputError
from gandalf.report.report import Report
from gandalf_cli.agent.own_work import WorkStart
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.worktree import CapturedTree, capture_worktree
from gandalf_cli.pipeline.options import Options
from gandalf_cli.storage import state_folder, write_whole

_KEPT_SECONDS = 30 * 24 * 3600
_START_UNSEEN = "Commits of this task were not audited: run this hook on UserPromptSubmit too."

# The JSON that the hook prints. `reason` goes to the agent, and `systemMessage` to the person.
Reply = dict[str, str]


class HookEvent(BaseModel):
    hook_event_name: Literal["UserPromptSubmit", "Stop"]
    session_id: str
    cwd: Path
    # Whether the agent goes on because of a hook. Without the field, the rounds never start afresh.
    stop_hook_active: bool = True


class HookSession(BaseModel):
    # It stays until an audit passes, so a commit cannot put a finding out of sight.
    start: WorkStart | None = None
    passed: bool = True
    # Between a prompt and the stop that ends its task. An interrupted task has none, and goes on into the next.
    working: bool = False
    # A digest of the work tree that needs no audit: the last one audited, or the person's own at the prompt.
    seen: str = ""
    rounds: int = 0
    # What the person is told if the agent stops with the work tree as it was seen.
    untold: str = ""


def answer_event(event: HookEvent, options: Options, max_rounds: int) -> Reply:
    if not (repository := _find_repository(event.cwd)):
        return {}
    path = state_folder(repository) / "agent" / hashlib.sha256(event.session_id.encode()).hexdigest()[:32]
    session = HookSession()
    with suppress(FileNotFoundError, ValidationError):
        session = HookSession.model_validate_json(path.read_bytes())
    if not session.start:
        _forget_old_sessions(path.parent)
    hook = _Hook(repository, session, options, max_rounds)
    try:
        return hook.before_stop(event.stop_hook_active) if event.hook_event_name == "Stop" else hook.at_prompt()
    finally:  # a round that cannot be counted is not asked for
        write_whole(path, session.model_dump_json().encode())


@dataclass(frozen=True)
class _Hook:
    repository: Repository
    session: HookSession
    options: Options
    max_rounds: int

    def at_prompt(self) -> Reply:
        if not (session := self.session).working:
            session.start = WorkStart.now(self.repository) if session.passed else session.start
            session.working, session.seen = True, ""
            with suppress(InputError):  # the stop will say so, unless the agent mends it
                session.seen = _digest(capture_worktree(self.repository))
        return {}

    def before_stop(self, is_continuing: bool) -> Reply:
        session, remarks = self.session, [] if self.session.start else [_START_UNSEEN]
        start = session.start = session.start or WorkStart.now(self.repository)
        session.rounds *= is_continuing
        captured = capture_worktree(self.repository)
        if (digest := _digest(captured)) != session.seen:
            options = start.options_for_work(self.options, self.repository)
            report = self._audit(options, captured)
            session.seen, session.passed = digest, report.passed
            if reply := self._respond(report, options, remarks):
                return reply
        message, session.untold, session.working = session.untold, "", False
        return {"systemMessage": message} if message else {}

    def _audit(self, options: Options, captured: CapturedTree) -> Report:
        # Every prompt waits for this module, so the engine is loaded only here.
        from gandalf_cli.pipeline.selection import select_worktree
        from gandalf_cli.pipeline.target import connect

        gate = connect(options, self.repository)
        return gate.audit(select_worktree(options, gate, captured), options.timeout, lambda _: None)

    def _respond(self, report: Report, options: Options, remarks: list[str]) -> Reply:
        """Sends the agent back to work if it can mend something, and has a round left."""
        from gandalf_cli.agent.feedback import Feedback, limit_rows, mendable
        from gandalf_cli.pipeline.next_steps import write_command

        session, feedback = self.session, Feedback.of(report)
        left = [f"{each.id} {each.location}: {each.title}" for each in mendable(report, report.listed)]
        rows = [*limit_rows(left), *feedback.for_the_person, *feedback.notes, *remarks]
        if not report.passed:
            flags = (["--base", options.base] if options.base else []) + ["--checks-only"] * options.checks_only
            rows.append(f"To see it all, and what to do: {write_command(options, 'audit', '--worktree', *flags)}")
        heading = f"Gandalf{'' if report.passed else ' did not pass this work'}: {feedback.summary}"
        session.untold = "\n- ".join([heading, *rows]) if report.files or rows else ""
        if not mendable(report, report.stopping) or session.rounds >= self.max_rounds:
            return {}
        session.rounds, session.working = session.rounds + 1, True
        turn = f"round {session.rounds} of {self.max_rounds}"
        reason = [
            f"Gandalf audited your work ({turn}): {feedback.summary}",
            feedback.checklist + "More findings follow once these are corrected.\n" * (feedback.pages > 1),
            "It is audited again when you stop. If a finding seems wrong, leave that code and tell the person why.",
        ]
        told = f"Gandalf sent the agent back, {turn}: {feedback.summary}"
        return {"decision": "block", "reason": "\n".join(reason), "systemMessage": told}


def _find_repository(cwd: Path) -> Repository | None:
    """The project's folder has its settings, wherever the agent has gone, unless that is another of its work trees."""
    home = os.environ.get("CLAUDE_PROJECT_DIR")
    here = Repository.find(cwd) if cwd.is_dir() else None
    if not (project := Repository.find(Path(home)) if home else None):
        return here
    if here and here.git_dir == project.git_dir and here.root != project.root and not here.is_bare:
        return Repository.find(folder) if (folder := here.root / project.prefix).is_dir() else here
    return project


def _digest(captured: CapturedTree) -> str:
    return hashlib.sha256("\n".join([captured.tree, *captured.notes]).encode()).hexdigest()


def _forget_old_sessions(folder: Path) -> None:
    for path in folder.glob("*"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                path.unlink()
