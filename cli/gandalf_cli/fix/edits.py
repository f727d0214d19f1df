"""The tool through which the model proposes edits. Code turns them into a patch."""

from pydantic import Field

from gandalf.llm.tools import Tool
from gandalf.report.finding import Edit, Record
from gandalf_cli.fix.draft import Draft
from gandalf_cli.fix.hunks import apply_diff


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
