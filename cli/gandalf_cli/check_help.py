"""What a check is for, and how grave it is in a project, for a person or an agent who asks."""

import textwrap
from collections.abc import Iterator
from typing import Any

from gandalf.change.variables import MISSING_VARIABLE
from gandalf.checks.catalogue import all_checks, no_such_check
from gandalf.checks.check import Check, FileCheck
from gandalf.errors import InputError
from gandalf.settings import Settings
from gandalf.translations import Translator

_WIDTH = 100


def find_check(name: str) -> Check:
    if check := next((each for each in all_checks() if each.name == name.removeprefix("check:")), None):
        return check
    raise InputError(no_such_check(name, suggestions=3))


def list_checks(settings: Settings) -> list[dict[str, str]]:
    return [_facts(check, settings) for check in sorted(all_checks(), key=lambda check: check.scope)]


def describe_check(check: Check, settings: Settings) -> dict[str, Any]:
    paragraphs = list(map(Translator(settings.language).tell, check.explanation.paragraphs))
    return {**_facts(check, settings), "explanation": paragraphs, "example": check.explanation.example._asdict()}


def explain(check: Check, settings: Settings) -> str:
    facts = describe_check(check, settings)
    prose = (textwrap.fill(each, _WIDTH, break_on_hyphens=False) for each in (facts["summary"], *facts["explanation"]))
    heading = f"{check.name} · {check.scope} · {describe_severity(facts)}"
    return "\n\n".join([heading, *prose, *_listings(facts["example"], Translator(settings.language))])


def describe_severity(facts: dict[str, str]) -> str:
    default = f" (default: {facts['default_severity']})" if facts["severity"] != facts["default_severity"] else ""
    return facts["severity"] + default + (f" ({facts['caveat']})" if facts["caveat"] else "")


def _facts(check: Check, settings: Settings) -> dict[str, str]:
    return {
        "name": check.name,
        "scope": check.scope,
        "category": check.category,
        "severity": check.severity_in(settings) or "off",
        "default_severity": check.severity,
        "caveat": _caveat(check, settings) if check.severity_in(settings) else "",
        "summary": Translator(settings.language).tell(check.summary),
    }


def _caveat(check: Check, settings: Settings) -> str:
    """Where these settings do not give the check its severity."""
    if check.name == MISSING_VARIABLE and not settings.listings:
        return "needs [variables]"
    if ".rehearsal." in check.module and not settings.database.rehearse:
        return "needs the rehearsal"
    if isinstance(check, FileCheck) and check.harmless and check.name not in settings.checks:
        return f"{check.harmless}: info"
    return ""


def _listings(example: dict[str, dict[str, str]], translator: Translator) -> Iterator[str]:
    for part, files in example.items():
        for path, text in files.items():
            yield f"{translator.label(f'example.{part}', path)}\n{textwrap.indent(text.rstrip(), '    ')}"
