"""Where patches come from: the findings' own corrections first, and then one conversation with the model."""

from dataclasses import dataclass, replace
from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import Field

from gandalf.change.secrets import redact
from gandalf.errors import InputError
from gandalf.llm.answer import Json
from gandalf.llm.client import Model
from gandalf.llm.conversation import Conversation
from gandalf.llm.fence import FENCE_RULE, fence
from gandalf.llm.file_tools import FileTools
from gandalf.llm.tools import Tool
from gandalf.report.finding import Edit, Finding, Record
from gandalf.review.run import may_quote_hidden
from gandalf.settings import Effort
from gandalf.translations import Translator
from gandalf_cli.fix.editing.draft import CandidatePatch, Draft, DraftFiles
from gandalf_cli.fix.editing.unified_diff import apply_diff
from gandalf_cli.fix.task import Task
from gandalf_cli.fix.verifying.verifier import Attempt, Verifier
from gandalf_cli.fix.workspace.patch import EditError, TreePatch, plain
from gandalf_cli.fix.workspace.snapshot import Snapshot
from gandalf_cli.git.repository import Repository
from gandalf_cli.terminal import say

MAX_STEPS = 20
# After a failed attempt or an edit that did not fit, the model may look again, but not explore anew.
STEPS_TO_LOOK_AGAIN = 3
_MAX_BAD_EDITS = 3
_MAX_READING = 200_000
_MAX_SUMMARY = 2000


class NewFile(Record):
    path: str
    content: str


class Edits(Record):
    summary: str = Field(description="One or two sentences: the cause, and what the patch does about it.")
    start_over: bool = Field(False, description="True undoes all earlier edits before these are made.")
    edits: list[Edit] = Field(
        [], description="Made in order. `search` must stand exactly once in the file. An empty `search` appends."
    )
    new_files: list[NewFile] = Field([], description="Whole files that do not exist yet.")
    deletions: list[str] = Field([], description="Paths of files to delete.")
    diff: str = Field("", description="A unified diff, if you prefer one. Usually empty.")

    def apply(self, draft: Draft) -> Draft:
        """All of them, or `EditError`."""
        draft = replace(draft, patch=TreePatch()) if self.start_over else draft
        for path in self.deletions:
            draft = draft.delete(path.removeprefix("./"))
        for file in self.new_files:
            draft = draft.create(file.path.removeprefix("./"), file.content)
        draft = draft.edit_all(self.edits)
        return apply_diff(draft, self.diff) if self.diff.strip() else draft


PROPOSE_EDITS = Tool("propose_edits", "Make edits to the project. They are then tested and audited.", Edits)


class GaveUpError(Exception):
    """No further patch will come. The message says why."""


class _Explorer(FileTools):
    """The review's read-only tools, on the files as the latest patch leaves them."""

    def __init__(self, draft: Draft) -> None:
        super().__init__(DraftFiles(draft))
        self._known = draft.found

    def run(self, name: str, arguments: Json) -> str:
        subject = arguments.get("path") or arguments.get("text") or arguments.get("prefix") or ""
        say(redact(f"  {name} {subject}", known=self._known))
        return super().run(name, arguments)


@dataclass
class PatchWriter:
    verifier: Verifier
    model: Model
    # Why the model cannot be asked, if it cannot.
    no_model: str = ""
    _conversation: Conversation[Edits] | None = None

    def propose(self, last: Attempt | None) -> CandidatePatch:
        """The next patch, on top of the last. An edit that does not fit goes back with the reason, untested."""
        snapshot = self.verifier.suite.snapshot
        if not last and (corrections := _exact_corrections(self.verifier.task, snapshot)):
            return corrections
        if self.no_model:
            raise GaveUpError(self.no_model)
        is_hidden = self.verifier.task.change.is_hidden
        draft = replace(last.candidate.draft if last else Draft(snapshot), is_hidden=is_hidden)
        findings = [*self.verifier.task.findings, *(last.remaining + last.introduced if last else ())]
        if path := next(filter(is_hidden, [*draft.patch.files, *(each.file for each in findings)]), None):
            raise GaveUpError(f"hide_from_model keeps {path} from the model: fix that file yourself, and try again")
        if quoting := next((each for each in findings if may_quote_hidden(each, self.verifier.task.change)), None):
            reason = f"hide_from_model keeps a migration from the model, and {quoting.id} may quote it"
            raise GaveUpError(f"{reason}: fix {quoting.file} yourself, and try again")
        say("Asking the model")
        baseline = self.verifier.baseline
        edits = self._ask(draft, _render("outcome", draft, attempt=last, baseline=baseline) if last else "")
        for tries in range(1, _MAX_BAD_EDITS + 1):
            try:
                return _candidate(edits, draft)
            except EditError as error:
                say(redact(f"  An edit does not fit: {error}", known=draft.found))
                if tries < _MAX_BAD_EDITS:
                    edits = self._ask(draft, _render("bad_edit", draft, reason=str(error)))
        raise GaveUpError(f"the model's edits did not fit the files, {_MAX_BAD_EDITS} times in a row")

    def _ask(self, draft: Draft, feedback: str) -> Edits:
        budget, before = self.verifier.auditor.budget, self.model.budget.usage
        self.model.budget.cap(budget.left)  # the audits between its requests spend too
        try:
            if self._conversation:
                self._conversation.tools, self._conversation.max_steps = _Explorer(draft), STEPS_TO_LOOK_AGAIN
                return self._conversation.object_to_result(feedback)
            self._conversation = self._open(draft, feedback)
            return self._conversation.conclude()
        finally:
            budget.add(self.model.budget.usage, since=before)

    def _open(self, draft: Draft, feedback: str) -> Conversation[Edits]:
        task, settings = self.verifier.task, self.verifier.task.change.settings
        system = _render(
            "system", draft, settings=settings, language=task.language, steps=MAX_STEPS, more_steps=STEPS_TO_LOOK_AGAIN
        )
        files = list(task.change.for_model().files.values())
        opening = _render("task", draft, task=task, files=files, baseline=self.verifier.baseline, news=feedback)
        effort = settings.effort or Effort.HIGH
        return Conversation(
            self.model, system, opening, _Explorer(draft), PROPOSE_EDITS, effort, MAX_STEPS, max_reading=_MAX_READING
        )


def refuse_repeats(task: Task, snapshot: Snapshot, repository: Repository) -> None:
    """The audit does not see a correction that is only in the work tree, and one that adds lines would apply twice."""
    for finding in (each for each in task.findings if each.edits):
        made = all(_is_made(edit, Draft(snapshot)) for edit in finding.edits)
        if made and task.unaudited([edit.path for edit in finding.edits], repository):
            step = "commit" if task.change.bundle.head else "stage"
            raise InputError(f"the correction of {finding.id} is in the work tree already: {step} it, and audit again")


def _render(name: str, draft: Draft, **values: object) -> str:
    mask, loader = partial(redact, known=draft.found), PackageLoader("gandalf_cli.fix", "prompts")
    jinja = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    jinja.filters |= {"data": lambda text, kind: fence(kind, mask(text.strip("\n"))), "redact": mask}
    return jinja.get_template(f"{name}.j2").render(fence_rule=FENCE_RULE, **values).strip()


def _candidate(edits: Edits, draft: Draft) -> CandidatePatch:
    edited = edits.apply(draft)
    summary = redact(edits.summary, known=edited.found)[:_MAX_SUMMARY]
    if not edited.patch or edited.patch == draft.patch:
        raise GaveUpError(f"the model proposes no further edit: {summary}")
    return CandidatePatch(edited, summary)


def _exact_corrections(task: Task, snapshot: Snapshot) -> CandidatePatch | None:
    """Each finding's edits are made together or not at all. An edit that two findings share is made once."""
    draft, corrected, made = Draft(snapshot), list[Finding](), set[Edit]()
    for finding in (each for each in task.findings if each.edits):
        try:
            draft = draft.edit_all(edit for edit in finding.edits if edit not in made)
            corrected.append(finding)
            made.update(finding.edits)
        except EditError as error:
            say(f"The correction of {finding.id} does not fit: {error}")
    names = ", ".join(dict.fromkeys(finding.id for finding in corrected))
    return CandidatePatch(draft, Translator(task.language)("proposal.exact", names=names)) if draft.patch else None


def _is_made(edit: Edit, draft: Draft) -> bool:
    try:
        text, search, new = draft.text(edit.path.removeprefix("./")), plain(edit.search), plain(edit.replace)
    except EditError:
        return False
    return new.strip() in text and (search in new or search not in text)
