"""Starting a conversation of the review, with its system prompt from `prompts/`, its tools and its effort."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from gandalf.change.priority.ranking import Priority
from gandalf.change.secrets import redact
from gandalf.code.project import Project
from gandalf.llm.client import Model
from gandalf.llm.conversation import Conversation
from gandalf.llm.errors import ErrorTypes
from gandalf.llm.fence import FENCE_RULE, fence
from gandalf.llm.file_tools import FileTools
from gandalf.llm.tools import Input, Tool
from gandalf.review.reading import ProjectFiles
from gandalf.settings import Effort, Guard, Scope
from gandalf.translations import Language

MAX_STEPS = 8
_LANGUAGES = {Language.EN: "English", Language.FR: "French"}
_EFFORTS = {Priority.CRITICAL: Effort.HIGH, Priority.HIGH: Effort.MEDIUM}


@dataclass(frozen=True)
class Reviewer:
    project: Project
    model: Model

    @property
    def files(self) -> ProjectFiles:
        return self.project.derive(ProjectFiles)

    def converse(
        self, system: str, opening: str, result: Tool[Input], paths: Iterable[str], splits_on: ErrorTypes = ()
    ) -> Conversation[Input]:
        """`system` names a template. The effort depends on `paths` alone, so that other files change no request."""
        change, prompt = self.project.change, self._render_system(system)
        priorities = [change.classes[path].priority if path in change.classes else Priority.HIGH for path in paths]
        effort = change.settings.effort or _EFFORTS.get(max(priorities, key=lambda each: each.rank), Effort.LOW)
        tools = FileTools(self.files, self.files.refused)
        return Conversation(self.model, prompt, opening, tools, result, effort, MAX_STEPS, splits_on=splits_on)

    def _render_system(self, name: str) -> str:
        """It names no file, so that every request of a project starts with the same cached prefix."""
        settings = self.project.change.settings
        already_said = (settings.system_prompt or "") if name == "review_system" else ""
        prompt = render(
            name,
            settings=settings,
            scopes=settings.scopes,
            scopes_off=[scope for scope in Scope if not settings.covers(scope)],
            guards=[guard for guard in Guard if guard not in settings.guards.off],
            rules=[rule for rule in dict.fromkeys(map(str.strip, settings.general_rules)) if rule not in already_said],
            build_passed=self.project.change.bundle.build_passed,
            language=_LANGUAGES[settings.language],
            fence_rule=FENCE_RULE,
            steps=MAX_STEPS,
        )
        return redact(prompt)


def render(name: str, **values: object) -> str:
    return _environment().get_template(f"{name}.j2").render(fence=fence, **values)


@cache
def _environment() -> Environment:
    loader = PackageLoader("gandalf.review.requests", "prompts")
    return Environment(
        loader=loader, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True, auto_reload=False
    )
