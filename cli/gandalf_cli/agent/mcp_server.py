"""The MCP server. Its tools take no path, revision or setting, and none of them decides or deploys."""

import gc
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Annotated, Any

import anyio
from anyio import from_thread, to_thread
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from gandalf import __version__
from gandalf.errors import InputError
from gandalf.report.progress import OnProgress, Progress
from gandalf.report.report import Report
from gandalf_cli.agent.auditing import audit_work
from gandalf_cli.agent.feedback import Feedback, describe_failure, note_other_branches
from gandalf_cli.agent.own_work import WorkStart
from gandalf_cli.agent.task import AgentTask
from gandalf_cli.bundling.configuration import read_tree
from gandalf_cli.check_help import describe_severity, explain, find_check, list_checks
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.scratch_repo import remove_scratch_folders
from gandalf_cli.git.worktree import capture_worktree
from gandalf_cli.pipeline.auditing import describe_progress
from gandalf_cli.pipeline.options import Options
from gandalf_cli.pipeline.target import complete_id, connect

_INSTRUCTIONS = (
    "Gandalf is this project's deploy gate. Call audit_worktree when you have finished a change, correct what its "
    "checklist names, and audit again. If a finding seems wrong, or the audit is incomplete, tell the person."
)
# A client may give up on a call that has been silent for long, and one answer of the model can take minutes.
_HEARTBEAT_SECONDS = 10
_ReportId = Annotated[str, Field(pattern=r"^[0-9a-f]{6}[0-9a-f-]{0,30}$")]


def serve(options: Options) -> None:
    """Until standard input ends. Meanwhile the SDK keeps both streams from this process and its children."""
    tools = _Tools(options)
    server: MCPServer[None] = MCPServer("gandalf", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING")
    # An audit adds to the history and may cost money, so it is not marked as read-only.
    server.add_tool(tools.audit_worktree, annotations=ToolAnnotations(destructive_hint=False, idempotent_hint=True))
    server.add_tool(tools.read_report, annotations=ToolAnnotations(read_only_hint=True))
    server.add_tool(tools.explain_check, annotations=ToolAnnotations(read_only_hint=True), structured_output=False)
    signal.signal(signal.SIGTERM, _end)
    server.run()


def _end(number: int, _frame: object) -> None:
    """A client that closes does not wait for an audit, whose thread cannot be stopped."""
    remove_scratch_folders()
    os._exit(128 + number)


class _Tools:
    """Each call opens the repository and the gate afresh. The docstrings are what the agent reads."""

    def __init__(self, options: Options) -> None:
        self._options, self._task = options, AgentTask(start=WorkStart.now(Repository.open()))
        # As they were given. The service's own copy lacks the findings of earlier rounds.
        self._reports: dict[str, Report] = {}
        # The second of two calls then finds the first one's answers stored, and does not pay for them again.
        self._one_audit = anyio.Lock()

    async def audit_worktree(self, context: Context[None, Any]) -> Feedback:
        """Audit your work: uncommitted and untracked files, and the commits made here since this server started.

        It changes no file and stages nothing. A review by the model can take minutes, and is paid for once.
        """
        steps, latest = count(1), "Reading the work tree"

        async def tell() -> None:
            await context.report_progress(next(steps), message=latest)

        async def beat() -> None:
            while True:
                await tell()
                await anyio.sleep(_HEARTBEAT_SECONDS)

        def on_progress(progress: Progress) -> None:
            nonlocal latest
            from_thread.check_cancelled()
            latest = describe_progress(progress)
            from_thread.run(tell)

        async with anyio.create_task_group() as group:
            group.start_soon(beat)
            async with self._one_audit:
                outcome = await to_thread.run_sync(self._audit, on_progress)
            group.cancel_scope.cancel()
        if isinstance(outcome, str):
            raise ToolError(f"Nothing was audited: {outcome}")
        return outcome

    def read_report(self, report_id: _ReportId | None = None, page: int = 1) -> Feedback:
        """Read a report of this project, by its id or the first 6 characters of it. By default, the latest one.

        It describes the code as it was then.
        """
        with _as_tool_errors():
            gate = connect(self._options, Repository.open())
            if not (report_id := report_id or next((each.id for each in gate.reports()), None)):
                raise InputError("there is no report yet")
            if (report := gate.report(complete_id(report_id, gate))).project != gate.target.project:
                raise InputError(f"the project {gate.target.project} has no report {report_id}")
            return Feedback.of(self._reports.get(report.id, report), page)

    def explain_check(self, name: str | None = None) -> str:
        """Explain a check, such as `missing_await`, with faulty and corrected code. With no name, list them all."""
        with _as_tool_errors():
            repository = Repository.open()
            head = repository.tree(repository.lookup("HEAD") or repository.empty_tree)
            settings = read_tree(head, repository.prefix).settings
            if name:
                return explain(find_check(name), settings)
            listed = list_checks(settings)
            return "\n".join(f"{each['name']} ({describe_severity(each)}): {each['summary']}" for each in listed)

    def _audit(self, on_progress: OnProgress) -> Feedback | str:
        """A failure comes back as its cause, since a task group would wrap an exception."""
        try:
            return self._run_audit(on_progress)
        except Exception as error:  # noqa: BLE001 (the server goes on)
            return describe_failure(error)
        finally:
            gc.collect()  # this removes the audit's scratch folder

    def _run_audit(self, on_progress: OnProgress) -> Feedback:
        repository = Repository.open()
        report, _ = audit_work(self._task, self._options, repository, capture_worktree(repository), on_progress)
        self._reports[report.id] = report
        feedback, left = Feedback.of(report), self._task.start.list_other_branches(repository)
        return feedback.model_copy(update={"notes": [*feedback.notes, *note_other_branches(left)]})


@contextmanager
def _as_tool_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # noqa: BLE001 (the server goes on)
        raise ToolError(describe_failure(error)) from None
