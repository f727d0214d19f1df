"""What all the conversations of one review share."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from gandalf.change.diff import FileStatus
from gandalf.change.priority.ranking import Priority
from gandalf.code.project import Project
from gandalf.llm.client import Model
from gandalf.llm.conversation import Conversation
from gandalf.llm.errors import ModelError
from gandalf.llm.tools import FileTools, Input, Tool
from gandalf.review.requests.batch_prompt import status_of
from gandalf.review.requests.templates import MAX_STEPS, render_system
from gandalf.settings import Effort

_EFFORTS = {Priority.CRITICAL: Effort.HIGH, Priority.HIGH: Effort.MEDIUM}


@dataclass(frozen=True)
class Reviewer:
    project: Project
    model: Model

    def converse(
        self,
        system: str,
        opening: str,
        result: Tool[Input],
        paths: Iterable[str],
        splits_on: tuple[type[ModelError], ...] = (),
    ) -> Conversation[Input]:
        prompt = render_system(system, self.project.change)
        effort = self._effort(paths)
        return Conversation(self.model, prompt, opening, self._tools, result, effort, MAX_STEPS, splits_on=splits_on)

    def _effort(self, paths: Iterable[str]) -> Effort:
        """By the priority of these files alone: that of the whole change would tie each request to all the others."""
        change = self.project.change
        priorities = [change.classes[path].priority if path in change.classes else Priority.HIGH for path in paths]
        return change.settings.effort or _EFFORTS.get(max(priorities, key=lambda each: each.rank), Effort.LOW)

    @cached_property
    def _tools(self) -> FileTools:
        change = self.project.change
        files = change.bundle.specs | change.texts
        remarks = {path: "in the project, but not sent" for path in change.bundle.paths or () if path not in files}
        for path, file in change.files.items():
            known = "" if change.is_whole(path) else ", and blank outside its hunks"
            remarks[path] = f"{status_of(file)} in this change{known}"
            if file.status is FileStatus.DELETED:
                files[path] = file.base_fragments()
        return FileTools(files, remarks)
