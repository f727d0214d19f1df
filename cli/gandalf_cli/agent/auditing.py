"""One audit of an agent's work, for the hook and for the server."""

from dataclasses import replace

from gandalf.report.progress import OnProgress
from gandalf.report.report import Report
from gandalf.translations import Message, Translator
from gandalf_cli.agent.task import AgentTask
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.worktree import CapturedTree
from gandalf_cli.pipeline.before_deploy import find_undeployed_base
from gandalf_cli.pipeline.options import Options
from gandalf_cli.pipeline.selection import select_worktree
from gandalf_cli.pipeline.target import connect


def audit_work(
    task: AgentTask,
    given: Options,
    repository: Repository,
    captured: CapturedTree,
    on_progress: OnProgress = lambda _: None,
) -> tuple[Report, Options]:
    """The report, and the flags that name its change."""
    options = task.start.options_for_work(given, repository)
    if task.undeployed_base and repository.contains("HEAD", task.undeployed_base):
        options = replace(options, base=task.undeployed_base)
    gate = connect(options, repository)

    def audit(options: Options) -> Report:
        return gate.audit(select_worktree(options, gate, captured), options.timeout, on_progress, task=task.findings)

    report = audit(options)
    if not given.base and (base := find_undeployed_base(report, gate)):
        task.undeployed_base, options = base, replace(options, base=base)
        report = audit(options)
    if task.undeployed_base and options.base == task.undeployed_base:
        note = Message("Every commit that is not live yet was audited too, since one of them had an open finding.")
        report = report.copy_with(notes=[*report.notes, Translator(report.language).tell(note)])
    return report, options
