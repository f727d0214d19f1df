"""The settings form: a control for each setting, and detecting that someone else has changed one meanwhile."""

import hashlib
import json
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

from gandalf.errors import InputError
from gandalf.service.pages.request import UserRequest
from gandalf.service.project_settings import Setting, SettingRevision, explain_settings, read_revisions
from gandalf.settings import SETTINGS_FILE, Effort, Guard, Scope, Settings, Severity
from gandalf.settings.model import PriorityPatterns
from gandalf.translations import Language, Message

_RULE_EXAMPLE = '{ paths = ["app/api/"], text = "…" }'


class Control(StrEnum):
    SWITCH = "switch"
    CHOICE = "choice"
    NUMBER = "number"
    LINE = "line"
    TEXT = "text"
    LINES = "lines"
    RULES = "rules"
    TICKED = "ticked"
    UNTICKED = "unticked"
    JSON = "json"


@dataclass(frozen=True)
class FormField:
    """`path` is a setting's name, or `name.key` for one key of a table. What is typed is a list, as in a form."""

    path: str
    control: Control
    options: tuple[str, ...] = ()
    example: str = ""

    @property
    def setting(self) -> str:
        return self.path.partition(".")[0]

    @property
    def key(self) -> str:
        return self.path.partition(".")[2]

    def show(self, settings: Mapping[str, Any]) -> list[str]:
        value = settings[self.setting][self.key] if self.key else settings[self.setting]
        match self.control:
            case Control.SWITCH:
                return ["on"] if value else []
            case Control.TICKED | Control.UNTICKED:
                return [each for each in self.options if (each in value) == (self.control is Control.TICKED)]
            case Control.LINES:
                return ["\n".join(value)]
            case Control.RULES:
                return ["\n".join(map(_show_rule, value))]
            case Control.JSON:
                return [as_json(value)]
            case _:
                return ["" if value is None else str(value)]

    def read(self, typed: list[str]) -> Any:
        """Leaves validation to `Settings`. A blank text or choice is `None`."""
        text = "".join(typed).strip()
        match self.control:
            case Control.SWITCH:
                return bool(typed)
            case Control.TICKED | Control.UNTICKED:
                return [each for each in self.options if (each in typed) == (self.control is Control.TICKED)]
            case Control.LINES:
                return [line.strip() for line in text.split("\n") if line.strip()]
            case Control.RULES:
                return [_read_rule(line.strip()) for line in text.split("\n") if line.strip()]
            case Control.JSON:
                return self._parse(text) if text else Settings.model_fields[self.setting].get_default()
            case Control.NUMBER | Control.LINE if not text:
                raise InputError(Message("`{name}` cannot be blank: give it a value", name=self.path))
            case _:
                return text or None

    def _parse(self, text: str) -> Any:
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            place = {"line": getattr(error, "lineno", 1), "column": getattr(error, "colno", 1)}
            message = Message("`{name}` is not valid JSON, at line {line}, column {column}", name=self.path, **place)
            raise InputError(message) from None


def _show_rule(rule: str | dict[str, Any]) -> str:
    """One with paths is written as in the file."""
    if isinstance(rule, str):
        return rule
    return "{ " + ", ".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in rule.items()) + " }"


def _read_rule(line: str) -> Any:
    if not re.match(r"\{\s*(?:paths?|text)\s*=", line):
        return line
    try:
        return tomllib.loads(f"rule = {line.removesuffix(',')}")["rule"]
    except (tomllib.TOMLDecodeError, RecursionError):
        message = Message("a rule with paths is written so: `{example}`", example=_RULE_EXAMPLE)
        raise InputError(message) from None


def as_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) if value else ""


def digest(typed: Iterable[str]) -> str:
    """The form carries this for each field, to tell which of them its user changed."""
    return hashlib.sha256("\0".join(typed).replace("\r\n", "\n").strip().encode()).hexdigest()[:16]


_SEVERITIES = tuple(Severity)

SECTIONS = {
    "gate": [
        FormField("enabled", Control.SWITCH),
        FormField("fail_on", Control.CHOICE, _SEVERITIES),
        FormField("require_review", Control.SWITCH),
        FormField("admin_resolves_only", Control.SWITCH),
    ],
    "model": [
        FormField("model", Control.LINE),
        FormField("effort", Control.CHOICE, ("", *Effort)),
        FormField("max_tokens", Control.NUMBER),
        FormField("max_cost_usd", Control.NUMBER),
        FormField("concurrency", Control.NUMBER),
        FormField("prices", Control.JSON, example='{"claude-sonnet-5-6": {"input": 2, "output": 10}}'),
    ],
    "review": [
        FormField("scopes", Control.TICKED, tuple(each for each in Scope if each is not Scope.GENERAL)),
        FormField("rules", Control.RULES, example=_RULE_EXAMPLE),
        FormField("system_prompt", Control.TEXT),
        FormField("guards.off", Control.UNTICKED, tuple(Guard)),
        *(FormField(f"guards.{key}", Control.LINES) for key in ("extra", "single_language", "helpers")),
    ],
    "files": [
        *(FormField(f"priority.{key}", Control.LINES) for key in PriorityPatterns.model_fields),
        FormField("hide_from_model", Control.LINES),
        FormField("checks", Control.JSON, example='{"sql_injection": "critical"}'),
        FormField("dismissed", Control.JSON, example='[{"fingerprint": "v1:…", "reason": "…"}]'),
    ],
    "reports": [
        FormField("language", Control.CHOICE, tuple(Language)),
        FormField("report_threshold", Control.CHOICE, _SEVERITIES),
        FormField("auto_save", Control.SWITCH),
        FormField("auto_push", Control.SWITCH),
        FormField("push_threshold", Control.CHOICE, _SEVERITIES),
    ],
}
FIELDS = [field for fields in SECTIONS.values() for field in fields]


@dataclass(frozen=True)
class ShownSettings:
    revisions: dict[str, SettingRevision]
    settings: dict[str, Setting]
    problems: list[str]

    @classmethod
    def read(cls, request: UserRequest) -> Self:
        """The revisions come first, so that none is newer than the value that is shown with it."""
        revisions = read_revisions(request.service, request.project)
        explained = explain_settings(request.service, request.project)
        return cls(revisions, {each.name: each for each in explained.settings}, explained.problems)

    def version(self, name: str) -> str:
        """A form carries it as `version:<name>`. The value counts too, since the file may change that."""
        return f"{self._number(name)}:{digest([json.dumps(self.settings[name].value, sort_keys=True)])}"

    def conflicts(self, request: UserRequest, names: Iterable[str]) -> dict[str, str]:
        """Those of the settings that have changed since the form was drawn, each with who changed it."""
        sent = {name: request.field(f"version:{name}") for name in names if name in self.settings}
        return {name: self._author(name, old) for name, old in sent.items() if old not in ("", self.version(name))}

    def _author(self, name: str, version: str) -> str:
        by_admin = name in self.revisions and not version.startswith(f"{self._number(name)}:")
        return self.revisions[name].by if by_admin else SETTINGS_FILE

    def _number(self, name: str) -> int:
        return self.revisions[name].number if name in self.revisions else 0
