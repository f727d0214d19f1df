"""The corrections that findings bring with them, which need no model."""

from gandalf.errors import InputError
from gandalf.report.finding import Edit, Finding
from gandalf.translations import Translator
from gandalf_cli.fix.editing.draft import CandidatePatch, Draft
from gandalf_cli.fix.editing.text import plain
from gandalf_cli.fix.task import Task
from gandalf_cli.fix.workspace.patch import EditError
from gandalf_cli.fix.workspace.snapshot import Snapshot
from gandalf_cli.git.repository import Repository
from gandalf_cli.terminal import say


def exact_corrections(task: Task, snapshot: Snapshot) -> CandidatePatch | None:
    """Each finding's edits are made together or not at all. An edit that two findings share is made once."""
    draft, corrected = Draft(snapshot), list[Finding]()
    for finding in (each for each in task.findings if each.edits):
        made = [edit for each in corrected for edit in each.edits]
        try:
            draft = draft.edit_all(edit for edit in finding.edits if edit not in made)
            corrected.append(finding)
        except EditError as error:
            say(f"The correction of {finding.id} does not fit: {error}")
    names = ", ".join(finding.id for finding in corrected)
    return CandidatePatch(draft, Translator(task.language)("proposal.exact", names=names)) if draft.patch else None


def refuse_repeats(task: Task, snapshot: Snapshot, repository: Repository) -> None:
    """The audit does not see a correction that is only in the work tree. One that adds lines would fit again."""
    for finding in (each for each in task.findings if each.edits):
        made = all(_is_made(edit, Draft(snapshot)) for edit in finding.edits)
        if made and task.unaudited([edit.path for edit in finding.edits], repository):
            step = "commit" if task.change.bundle.head else "stage"
            raise InputError(f"the correction of {finding.id} is in the work tree already: {step} it, and audit again")


def _is_made(edit: Edit, draft: Draft) -> bool:
    try:
        text, search, new = draft.text(edit.path.removeprefix("./")), plain(edit.search), plain(edit.replace)
    except EditError:
        return False
    return new.strip() in text and (search in new or search not in text)
