"""The auditor's settings, and its on/off switch."""

from collections.abc import Sequence
from typing import Any

from gandalf.errors import InputError
from gandalf.service.pages.rendering import Reply
from gandalf.service.pages.request import UserRequest
from gandalf.service.pages.settings_form import FIELDS, SECTIONS, FormField, ShownSettings, as_json, digest
from gandalf.service.project_settings import Setting, override_settings, switch_auditor
from gandalf.translations import Message


def show(request: UserRequest) -> Reply:
    return _render(request, ShownSettings.read(request))


def save(request: UserRequest) -> Reply:
    """Only what was changed in this form becomes an override. The rest goes on following the file."""
    shown, edited = ShownSettings.read(request), _edited(request)
    pressed = request.field("reset") or request.field("pin")
    if conflicts := shown.conflicts(request, [pressed] if pressed else [each.setting for each in edited]):
        return _render(request, shown, edited, conflicts=conflicts)
    if pressed:
        done = _pin_or_reset(request, shown, edited)
        unsaved = [each for each in edited if each.setting != request.field("pin")]
        return _render(request, ShownSettings.read(request), unsaved, done) if unsaved else request.confirm(done)
    if not edited:
        return request.confirm("unchanged")
    settings = shown.settings
    changes = _read_changes(request, settings, edited)
    # A blank needs an override only to hide the file's value.
    changes |= {
        name: None for name, value in changes.items() if value == settings[name].inherited and value in ({}, [])
    }
    nulls = [name for name in changes if settings[name].inherited]
    override_settings(request.service, request.project, changes, request.actor, nulls, shown.revisions)
    return request.confirm("saved")


def show_switch(request: UserRequest) -> Reply:
    return request.render("settings.html", shown=ShownSettings.read(request), conflicts={})


def switch(request: UserRequest) -> Reply:
    shown = ShownSettings.read(request)
    if conflicts := shown.conflicts(request, ["enabled"]):
        return request.render("settings.html", shown=shown, conflicts=conflicts)
    if request.field("reset") == "enabled":
        return request.confirm(_pin_or_reset(request, shown, []))
    wanted = request.field("enabled") != "off"
    switch_auditor(request.service, request.project, wanted, request.actor, shown.revisions)
    return request.confirm("on" if wanted else "off")


def _pin_or_reset(request: UserRequest, shown: ShownSettings, edited: list[FormField]) -> str:
    """What is pinned is the value in the form."""
    service, project, actor = request.service, request.project, request.actor
    if reset := request.field("reset"):
        override_settings(service, project, {reset: None}, actor, seen=shown.revisions)
        return "reset"
    if (name := request.field("pin")) not in shown.settings:
        raise InputError(Message("no setting is named `{name}`", name=name[:100]))
    typed = _read_changes(request, shown.settings, [each for each in edited if each.setting == name])
    override_settings(service, project, {name: shown.settings[name].value} | typed, actor, [name], shown.revisions)
    return "pinned"


def _render(
    request: UserRequest,
    shown: ShownSettings,
    unsaved: Sequence[FormField] = (),
    done: str = "",
    conflicts: dict[str, str] | None = None,
) -> Reply:
    """`unsaved` fields keep what was typed. They also keep their old version, until a conflict has been shown."""
    told = conflicts or [request.field("reset")]
    kept = {each.setting for each in unsaved if each.setting not in told}
    return request.render(
        "configuration.html",
        sections=SECTIONS,
        settings=shown.settings,
        values={name: each.value for name, each in shown.settings.items()},
        versions={
            name: request.field(f"version:{name}") if name in kept else shown.version(name) for name in shown.settings
        },
        problems=shown.problems,
        unsaved={field.path: request.form.get(field.path, []) for field in unsaved},
        done=done,
        conflicts=conflicts or {},
        digest=digest,
        as_json=as_json,
    )


def _edited(request: UserRequest) -> list[FormField]:
    return [f for f in FIELDS if request.field(f"shown:{f.path}") not in ("", digest(request.form.get(f.path, [])))]


def _read_changes(request: UserRequest, settings: dict[str, Setting], edited: list[FormField]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for field in edited:
        value, name = field.read(request.form.get(field.path, [])), field.setting
        changes[name] = changes.get(name, settings[name].value) | {field.key: value} if field.key else value
    return changes
