"""The auditor's settings, and its on/off switch."""

from collections.abc import Sequence
from typing import Any

from gandalf.errors import InputError
from gandalf.service.pages.rendering import Reply
from gandalf.service.pages.request import Visit
from gandalf.service.pages.settings_form import FIELDS, SECTIONS, Field, ShownSettings, as_json, digest
from gandalf.service.pages.site import Site
from gandalf.service.project_settings import Setting, override_settings, switch_auditor
from gandalf.translations import Message


def add(site: Site) -> None:
    site.for_members("GET", "/backoffice/ai-config", show)
    site.for_admins("POST", "/backoffice/ai-config", save)
    site.for_members("GET", "/backoffice/settings", show_switch)
    site.for_admins("POST", "/backoffice/settings", switch)


def show(visit: Visit) -> Reply:
    return _render(visit, ShownSettings.read(visit))


def save(visit: Visit) -> Reply:
    """Only what was changed in this form becomes an override. The rest goes on following the file."""
    shown, edited = ShownSettings.read(visit), _edited(visit)
    pressed = visit.field("reset") or visit.field("pin")
    if conflicts := shown.conflicts(visit, [pressed] if pressed else [each.setting for each in edited]):
        return _render(visit, shown, edited, conflicts=conflicts)
    if pressed:
        done = _pin_or_reset(visit, shown, edited)
        unsaved = [each for each in edited if each.setting != visit.field("pin")]
        return _render(visit, ShownSettings.read(visit), unsaved, done) if unsaved else visit.confirm(done)
    if not edited:
        return visit.confirm("unchanged")
    settings = shown.settings
    changes = _read_changes(visit, settings, edited)
    # A blank needs an override only to hide the file's value.
    changes |= {
        name: None for name, value in changes.items() if value == settings[name].inherited and value in ({}, [])
    }
    nulls = [name for name in changes if settings[name].inherited]
    override_settings(visit.service, visit.project, changes, visit.session.actor, nulls, shown.revisions)
    return visit.confirm("saved")


def show_switch(visit: Visit) -> Reply:
    return visit.render("settings.html", shown=ShownSettings.read(visit), conflicts={})


def switch(visit: Visit) -> Reply:
    shown = ShownSettings.read(visit)
    if conflicts := shown.conflicts(visit, ["enabled"]):
        return visit.render("settings.html", shown=shown, conflicts=conflicts)
    if visit.field("reset") == "enabled":
        return visit.confirm(_pin_or_reset(visit, shown, []))
    wanted = visit.field("enabled") != "off"
    switch_auditor(visit.service, visit.project, wanted, visit.session.actor, shown.revisions)
    return visit.confirm("on" if wanted else "off")


def _pin_or_reset(visit: Visit, shown: ShownSettings, edited: list[Field]) -> str:
    """What is pinned is the value in the form."""
    service, project, actor = visit.service, visit.project, visit.session.actor
    if reset := visit.field("reset"):
        override_settings(service, project, {reset: None}, actor, seen=shown.revisions)
        return "reset"
    if (name := visit.field("pin")) not in shown.settings:
        raise InputError(Message("no setting is named `{name}`", name=name[:100]))
    typed = _read_changes(visit, shown.settings, [each for each in edited if each.setting == name])
    override_settings(service, project, {name: shown.settings[name].value} | typed, actor, [name], shown.revisions)
    return "pinned"


def _render(
    visit: Visit,
    shown: ShownSettings,
    unsaved: Sequence[Field] = (),
    done: str = "",
    conflicts: dict[str, str] | None = None,
) -> Reply:
    """The `unsaved` fields keep what the form sent, and its version until their user has been told of a newer one."""
    told = conflicts or [visit.field("reset")]
    kept = {each.setting for each in unsaved if each.setting not in told}
    return visit.render(
        "configuration.html",
        sections=SECTIONS,
        settings=shown.settings,
        values={name: each.value for name, each in shown.settings.items()},
        versions={
            name: visit.field(f"version:{name}") if name in kept else shown.version(name) for name in shown.settings
        },
        problems=shown.problems,
        unsaved={field.path: visit.form.get(field.path, []) for field in unsaved},
        done=done,
        conflicts=conflicts or {},
        digest=digest,
        as_json=as_json,
    )


def _edited(visit: Visit) -> list[Field]:
    return [f for f in FIELDS if visit.field(f"shown:{f.path}") not in ("", digest(visit.form.get(f.path, [])))]


def _read_changes(visit: Visit, settings: dict[str, Setting], edited: list[Field]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for field in edited:
        value, name = field.read(visit.form.get(field.path, [])), field.setting
        changes[name] = changes.get(name, settings[name].value) | {field.key: value} if field.key else value
    return changes
