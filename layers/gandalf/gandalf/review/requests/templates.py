"""The prompts, rendered from the files under `prompts/`."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from gandalf.change.change import Change
from gandalf.change.secrets import redact
from gandalf.llm.fence import FENCE_RULE, fence
from gandalf.settings import Guard, Scope
from gandalf.translations import Language

MAX_STEPS = 6
_LANGUAGES = {Language.EN: "English", Language.FR: "French"}


def render(name: str, **values: object) -> str:
    return _environment().get_template(f"{name}.j2").render(fence=fence, **values)


def render_system(name: str, change: Change) -> str:
    """It names no file, so that every request of a project starts with the same cached prefix."""
    settings = change.settings
    rules = [rule.strip() for rule in settings.rules]
    prompt = render(
        name,
        settings=settings,
        scopes=settings.scopes,
        scopes_off=[scope for scope in Scope if not settings.covers(scope)],
        guards=[guard for guard in Guard if guard not in settings.guards.off],
        rules=[rule for rule in dict.fromkeys(rules) if rule and not _repeats(name, rule, settings.system_prompt)],
        build_passed=change.bundle.build_passed,
        language=_LANGUAGES[settings.language],
        fence_rule=FENCE_RULE,
        steps=MAX_STEPS,
    )
    return redact(prompt)


def _repeats(name: str, rule: str, custom_prompt: str | None) -> bool:
    return name == "review_system" and rule in (custom_prompt or "")


@cache
def _environment() -> Environment:
    loader = PackageLoader("gandalf.review.requests", "prompts")
    return Environment(
        loader=loader, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True, auto_reload=False
    )
