"""Claude Code's hook: it notes where a task starts, and audits the work when the agent is about to stop."""

import hashlib
import io
import os
import time
from contextlib import redirect_stderr, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, ValidationError

from gandalf.errors import InputError, TooLargeError, UnfitChangeError
from gandalf_cli.agent.own_work import WorkStart
from gandalf_cli.agent.task import AgentTask
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.worktree import CapturedTree, capture_worktree
from gandalf_cli.pipeline.options import Options
from gandalf_cli.storage import state_folder, write_whole

if TYPE_CHECKING:
    from gandalf_cli.agent.outcome import RoundOutcome

_MENDABLE = (UnfitChangeError, TooLargeError)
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
    task: AgentTask | None = None
    passed: bool = True
    # The last audit did not run to its end, so the next stop tries again.
    unfinished: bool = False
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
    if not session.task:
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
            session.task = AgentTask(start=WorkStart.now(self.repository)) if session.passed else session.task
            session.working, session.seen = True, ""
            with suppress(InputError):  # the stop will say so
                session.seen = self._digest(self._capture())
        return {}

    def before_stop(self, is_continuing: bool) -> Reply:
        session, remarks = self.session, [] if self.session.task else [_START_UNSEEN]
        task = session.task = session.task or AgentTask(start=WorkStart.now(self.repository))
        session.rounds *= is_continuing
        captured = self._capture()
        is_changed = self._digest(captured) != session.seen
        if is_changed or session.unfinished or isinstance(captured, InputError):
            with redirect_stderr(io.StringIO()) as said:  # Claude Code shows nobody that stream
                outcome = self._audit(task, captured)
            warnings = [row for row in dict.fromkeys(said.getvalue().splitlines()) if row.startswith("Warning")]
            session.seen, session.untold = self._digest(captured), outcome.describe([*warnings, *remarks])
            # What is refused as the person left it is theirs to mend.
            may_go_back = is_changed or (not session.rounds and outcome.is_audited)
            if outcome.checklist and may_go_back and session.rounds < self.max_rounds:
                return self._send_back(outcome, warnings)
        rows, session.untold, session.working = [session.untold] if session.untold else [], "", False
        if branches := task.start.list_other_branches(self.repository):
            from gandalf_cli.agent.feedback import note_other_branches

            rows += [("" if rows else "Gandalf: ") + note_other_branches(branches)[0]]
        return {"systemMessage": "\n- ".join(rows)} if rows else {}

    def _capture(self) -> CapturedTree | InputError:
        try:
            return capture_worktree(self.repository)
        except _MENDABLE as error:
            return error

    def _digest(self, captured: CapturedTree | InputError) -> str:
        """With HEAD, since commits may hold a secret that the work tree has lost again."""
        rows = [str(captured)] if isinstance(captured, InputError) else [captured.tree, *captured.notes]
        return hashlib.sha256("\n".join([self.repository.lookup("HEAD") or "", *rows]).encode()).hexdigest()

    def _audit(self, task: AgentTask, captured: CapturedTree | InputError) -> "RoundOutcome":
        # Every prompt waits for this module, so the engine is loaded only here.
        from gandalf_cli.agent.auditing import audit_work
        from gandalf_cli.agent.outcome import RoundOutcome

        self.session.passed, self.session.unfinished = False, True
        if isinstance(captured, InputError):
            return RoundOutcome.of_refusal(captured)
        try:
            report, options = audit_work(task, self.options, self.repository, captured)
        except _MENDABLE as error:
            return RoundOutcome.of_refusal(error)
        self.session.passed = report.passed
        self.session.unfinished = not (report.passed or report.complete or report.assessment)
        return RoundOutcome.of_report(report, options)

    def _send_back(self, outcome: "RoundOutcome", warnings: list[str]) -> Reply:
        self.session.rounds, self.session.working = self.session.rounds + 1, True
        turn = f"round {self.session.rounds} of {self.max_rounds}"
        reason = [
            f"Gandalf {'audited' if outcome.is_audited else 'could not audit'} your work ({turn}): {outcome.summary}",
            outcome.checklist,
            "It is audited again when you stop. If a finding seems wrong, leave that code and tell the person why.",
        ]
        told = "\n- ".join([f"Gandalf sent the agent back, {turn}: {outcome.summary}", *warnings])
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


def _forget_old_sessions(folder: Path) -> None:
    for path in folder.glob("*"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                path.unlink()
