"""What a scanner's result says, and how grave it is."""

import re

from gandalf.scans.sarif import SarifResult, SarifRule
from gandalf.settings import Severity

_BY_LEVEL = {"error": Severity.ERROR, "warning": Severity.WARNING, "note": Severity.INFO, "none": Severity.INFO}
# `security-severity` is a CVSS score. These are where its critical, high and medium ratings start.
_BY_SCORE = ((9, Severity.CRITICAL), (7, Severity.ERROR), (4, Severity.WARNING), (0, Severity.INFO))
# A message's link, to one of its result's other locations or to an address.
_LINK = re.compile(r"(?<![\w\\\])!])\[((?:[^\[\]\\]|\\.){1,500})\]\((?:\d+|(?:https?|sarif|file):[^\s)]{1,2000})\)")


def title_of(rule: SarifRule) -> str:
    """ruff describes a rule by its message's template."""
    return unlinked(re.sub(r"(?: to)?: \W?\{\w*\}\W?$", "", rule.short_description.text)) or rule.name or rule.id


def unlinked(text: str) -> str:
    return _LINK.sub(lambda link: re.sub(r"\\([\\\[\]])", r"\1", link[1]), text)


def message_of(result: SarifResult, rule: SarifRule) -> str:
    message = result.message
    template = rule.message_strings.get(message.id, rule.short_description)
    arguments = {str(number): argument for number, argument in enumerate(message.arguments)}
    text = message.text or template.text
    return re.sub(r"\{(\d+)\}", lambda match: arguments.get(match[1], match[0]), text, count=20)


def severity_of(result: SarifResult, rule: SarifRule) -> Severity:
    score = str(rule.properties.get("security-severity", ""))
    if re.fullmatch(r"[0-9]{1,2}(?:\.[0-9]+)?", score):
        return next(severity for start, severity in _BY_SCORE if float(score) >= start)
    return _BY_LEVEL[result.level or rule.default_configuration.level]
