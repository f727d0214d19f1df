"""The model as the author of patches: one conversation, which hears how each patch fared."""

from dataclasses import dataclass, field

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import Field

from gandalf.change.secrets import KnownSecrets, redact
from gandalf.llm.answer import Json
from gandalf.llm.client import Model
from gandalf.llm.conversation import Conversation
from gandalf.llm.fence import FENCE_RULE, fence
from gandalf.llm.tools import FileTools, Tool
from gandalf.report.finding import Edit, Record
from gandalf.settings import Effort
from gandalf_cli.fix.editing.draft import CandidatePatch, Draft, DraftFiles
from gandalf_cli.fix.editing.unified_diff import apply_diff
from gandalf_cli.fix.verifying.verifier import Attempt, Verifier
from gandalf_cli.fix.workspace.patch import EditError
from gandalf_cli.terminal import say

MAX_STEPS = 20
# After a red attempt or an edit that did not fit, the model may look again, but not explore anew.
STEPS_TO_LOOK_AGAIN = 3
_MAX_MISFITS = 3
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
        draft = Draft(draft.snapshot) if self.start_over else draft
        for path in self.deletions:
            draft = draft.delete(path.removeprefix("./"))
        for file in self.new_files:
            draft = draft.create(file.path.removeprefix("./"), file.content)
        draft = draft.edit_all(self.edits)
        return apply_diff(draft, self.diff) if self.diff.strip() else draft


PROPOSE_EDITS = Tool("propose_edits", "Make edits to the project. They are then tested and audited.", Edits)


class GaveUpError(Exception):
    """No further patch will come. The message says why."""


@dataclass
class _Explorer:
    """The review's read-only tools, on the files as the latest patch leaves them."""

    tools: FileTools
    known: KnownSecrets

    @property
    def definitions(self) -> list[Json]:
        return self.tools.definitions

    def run(self, name: str, arguments: Json) -> str:
        subject = arguments.get("path") or arguments.get("text") or arguments.get("prefix") or ""
        say(redact(f"  {name} {subject}", known=self.known))
        return self.tools.run(name, arguments)


@dataclass
class PatchWriter:
    judge: Verifier
    model: Model
    # Why the model cannot be asked, if it cannot.
    absent: str = ""
    _explorer: _Explorer = field(default_factory=lambda: _Explorer(FileTools({}), KnownSecrets()))
    _conversation: Conversation[Edits] | None = None

    def propose(self, last: Attempt | None) -> CandidatePatch:
        """The next patch, on top of the last. An edit that does not fit goes back with the reason, untested."""
        if self.absent:
            raise GaveUpError(self.absent)
        draft = last.idea.draft if last else Draft(self.judge.suite.snapshot)
        self._explorer.tools, self._explorer.known = FileTools(DraftFiles(draft)), draft.found
        say("Asking the model")
        edits = self._ask(self._render("outcome", attempt=last, baseline=self.judge.baseline) if last else "")
        for misfits in range(1, _MAX_MISFITS + 1):
            try:
                return _idea(edits, draft)
            except EditError as error:
                say(redact(f"  An edit does not fit: {error}", known=draft.found))
                if misfits < _MAX_MISFITS:
                    edits = self._ask(self._render("misfit", reason=str(error)))
        raise GaveUpError(f"the model's edits did not fit the files, {_MAX_MISFITS} times in a row")

    def _render(self, name: str, **values: object) -> str:
        return render(name, self._explorer.known, **values)

    def _ask(self, news: str) -> Edits:
        spending, before = self.judge.spending, self.model.usage
        self.model.cap(spending.left)  # the audits between its requests spend too
        try:
            if self._conversation:
                self._conversation.max_steps = STEPS_TO_LOOK_AGAIN
                return self._conversation.object_to_result(news)
            self._conversation = self._open(news)
            return self._conversation.conclude()
        finally:
            spending.add(self.model.usage, since=before)

    def _open(self, news: str) -> Conversation[Edits]:
        task, settings = self.judge.task, self.judge.task.change.settings
        system = self._render(
            "system", settings=settings, language=task.language, steps=MAX_STEPS, more_steps=STEPS_TO_LOOK_AGAIN
        )
        opening = self._render("task", task=task, baseline=self.judge.baseline, news=news)
        effort = settings.effort or Effort.HIGH
        return Conversation(
            self.model, system, opening, self._explorer, PROPOSE_EDITS, effort, MAX_STEPS, max_reading=_MAX_READING
        )


def _idea(edits: Edits, draft: Draft) -> CandidatePatch:
    edited = edits.apply(draft)
    summary = redact(edits.summary, known=edited.found)[:_MAX_SUMMARY]
    if not edited.patch or edited.patch == draft.patch:
        raise GaveUpError(f"the model proposes no further edit: {summary}")
    return CandidatePatch(edited, summary)


def render(name: str, known: KnownSecrets, **values: object) -> str:
    def mask(text: str) -> str:
        return redact(text, known=known)

    loader = PackageLoader("gandalf_cli.fix", "prompts")
    environment = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters |= {"data": lambda text, kind: fence(kind, mask(text.strip("\n"))), "redact": mask}
    return environment.get_template(f"{name}.j2").render(fence_rule=FENCE_RULE, **values).strip()
