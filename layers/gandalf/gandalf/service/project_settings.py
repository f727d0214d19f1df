"""A project's settings in the service: defaults, then its file, then the admins' overrides."""

import json
from collections.abc import Collection, Mapping
from datetime import datetime
from enum import StrEnum
from typing import Any

from boto3.dynamodb.conditions import Attr
from pydantic import Field, JsonValue

from gandalf.change.bundle import Bundle
from gandalf.change.hiding import Hiding
from gandalf.change.secrets import redact
from gandalf.errors import ConflictError, InputError
from gandalf.report.finding import Record
from gandalf.service.auth.actor import Actor
from gandalf.service.aws.items import ABSENT, Delete, Item, Key, Put, Update
from gandalf.service.aws.service import Service
from gandalf.service.projects import register_project
from gandalf.settings import SETTINGS_FILE, Settings
from gandalf.settings.load import keep_valid, read_values
from gandalf.translations import Message

# The client acts on these before the service hears of a change, so an override would do nothing.
CLIENT_SIDE = frozenset({"project", "paths", "modules", "database", "scanners", "variables", "fix"})
MAX_OVERRIDE_BYTES = 100_000


class Override(Item):
    KEY = "override#{project}", "{name}"
    project: str
    name: str
    value: str  # as JSON, since DynamoDB has neither floats nor empty keys
    by: str
    at: datetime
    # Created by the on/off switch, which removes it again when it is switched back.
    by_switch: bool = False


class SettingRevision(Item):
    """`revision#<project>` / `<setting>`: how often admins changed it, and who did last. Kept after a reset."""

    name: str
    number: int
    by: str


Revisions = Mapping[str, SettingRevision]


class Layer(StrEnum):
    DEFAULT = "default"
    FILE = "file"
    OVERRIDE = "override"


class Setting(Record):
    name: str
    value: Any
    source: Layer
    inherited: Any = Field(description="What the value is without an override.")
    overridable: bool
    changed_by: str | None = None
    changed_at: datetime | None = None


class ProjectSettings(Record):
    project: str
    settings: list[Setting]
    problems: list[str] = Field(description="What is wrong in the last known `.gandalf.toml`.")


def settings_for(service: Service, bundle: Bundle) -> Settings:
    """The settings for one change. A bundle that brings no settings file uses the project's last one."""
    text = _last_file(service, bundle.project) if bundle.settings is None else redact(bundle.settings)
    return _combine(text, _overrides(service, bundle.project))


def with_last_hiding(service: Service, bundle: Bundle, is_rerun: bool) -> Bundle:
    """The project's last file hides too, if the bundle brings none, or one that is not the project's or may be old."""
    if not (bundle.settings is None or bundle.own_settings or bundle.is_scan or is_rerun):
        return bundle
    return bundle.model_copy(update={"hiding": bundle.hiding | Hiding.in_file(_last_file(service, bundle.project))})


def current_settings(service: Service, project: str) -> Settings:
    return _combine(_last_file(service, project), _overrides(service, project))


def overridden_settings(service: Service, project: str) -> Settings:
    """What holds whatever a bundle's own file says."""
    return _combine("", _overrides(service, project))


def remember_file(service: Service, bundle: Bundle) -> None:
    service.bucket.put(_file_key(bundle.project), (bundle.settings or "").encode())


def explain_settings(service: Service, project: str) -> ProjectSettings:
    text, overrides = _last_file(service, project), _overrides(service, project)
    in_file, problems = read_values(text)
    inherited = _combine(text, {}).model_dump(mode="json")

    def explain(name: str, value: object) -> Setting:
        override = overrides.get(name)
        return Setting(
            name=name,
            value=value,
            source=Layer.OVERRIDE if override else Layer.FILE if name in in_file else Layer.DEFAULT,
            inherited=inherited[name],
            overridable=name not in CLIENT_SIDE,
            changed_by=override.by if override else None,
            changed_at=override.at if override else None,
        )

    values = _combine(text, overrides).model_dump(mode="json")
    return ProjectSettings(project=project, settings=[explain(*each) for each in values.items()], problems=problems)


def read_revisions(service: Service, project: str) -> dict[str, SettingRevision]:
    return {each.name: each for each in service.table.query(SettingRevision, f"revision#{project}")}


def override_settings(
    service: Service,
    project: str,
    changes: Mapping[str, JsonValue],
    actor: Actor,
    nulls: Collection[str] = (),
    seen: Revisions | None = None,
) -> None:
    """Sets all of them or none. `None` removes an override, except for the names in `nulls`, where it is the value."""
    removed = {name for name, value in changes.items() if value is None and name not in nulls}
    _check(changes, removed)
    overrides = [
        Override(project=project, name=name, value=_to_stored_json(name, value), by=str(actor), at=service.now())
        for name, value in changes.items()
    ]
    writes = {each.name: Delete(each.key) if each.name in removed else Put(each) for each in overrides}
    _write(service, project, writes, actor, seen)


def switch_auditor(service: Service, project: str, on: bool, actor: Actor, seen: Revisions) -> None:
    """Switching off and on again leaves `enabled` as it was: overridden, or following the file."""
    before = _overrides(service, project).get("enabled")
    by_switch = before is None or before.by_switch
    override = Override(
        project=project, name="enabled", value=json.dumps(on), by=str(actor), at=service.now(), by_switch=by_switch
    )
    is_back = by_switch and on == _combine(_last_file(service, project), {}).enabled
    _write(service, project, {"enabled": Delete(override.key) if is_back else Put(override)}, actor, seen)


def _write(
    service: Service, project: str, writes: dict[str, Put | Delete], actor: Actor, seen: Revisions | None
) -> None:
    """With `seen`, it is refused if one of these settings has changed since those revisions were read."""

    def revise(name: str) -> Update:
        when = None if seen is None else Attr("number").eq(seen[name].number) if name in seen else ABSENT
        return Update(
            Key(f"revision#{project}", name), set={"name": name, "by": str(actor)}, add={"number": 1}, when=when
        )

    register_project(service, project)
    if not service.table.write(*writes.values(), *map(revise, writes)):
        raise ConflictError(Message("someone else changed that setting at the same moment: try again"))


def _check(changes: Mapping[str, JsonValue], removed: set[str]) -> None:
    if fixed := sorted(CLIENT_SIDE & changes.keys()):
        raise InputError(Message("`{name}` is read by the client: set it in {file}", name=fixed[0], file=SETTINGS_FILE))
    to_check = {name: changes[name] for name in changes if name not in removed or name not in Settings.model_fields}
    valid, invalid = keep_valid(to_check)
    if problems := [*invalid, *_unknown_checks(valid.get("checks", {}))]:
        raise InputError(Message.joined(problems[:5], "; "))


def _unknown_checks(names: Collection[str]) -> list[str]:
    if not names:
        return []
    from gandalf.checks.catalogue import all_checks, no_such_check  # no other request waits for the parsers to load

    known = [each.name for each in all_checks()]
    return [no_such_check(name[:100]) for name in names if name not in known]


def _to_stored_json(name: str, value: JsonValue) -> str:
    text = json.dumps(_redacted(value), ensure_ascii=False)
    if len(text.encode()) > MAX_OVERRIDE_BYTES:
        raise InputError(Message("`{name}` is over {most:,} bytes: shorten it", name=name, most=MAX_OVERRIDE_BYTES))
    return text


def _redacted(value: JsonValue) -> JsonValue:
    if isinstance(value, list):
        return [_redacted(each) for each in value]
    if isinstance(value, dict):
        return {name: _redacted(each) for name, each in value.items()}
    return redact(value) if isinstance(value, str) else value


def _combine(text: str, overrides: dict[str, Override]) -> Settings:
    """An override that this release does not accept is ignored, like an invalid key in the file."""
    valid, _ = keep_valid({name: json.loads(each.value) for name, each in overrides.items()})
    return Settings.model_validate(read_values(text)[0] | valid)


def _overrides(service: Service, project: str) -> dict[str, Override]:
    return {each.name: each for each in service.table.query(Override, f"override#{project}")}


def _last_file(service: Service, project: str) -> str:
    return (service.bucket.get(_file_key(project)) or b"").decode()


def _file_key(project: str) -> str:
    return f"settings/{project}.toml"
