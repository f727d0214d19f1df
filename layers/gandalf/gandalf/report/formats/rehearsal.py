"""A report's rehearsals in the reader's language, for each format to lay out and to escape."""

from collections.abc import Iterator
from typing import NamedTuple

from gandalf.change.rehearsal import AccessChange, Action, ApiUser, FactKind, Lock, Rehearsal, RehearsalOutcome
from gandalf.report.formats.escaping import one_line
from gandalf.report.formats.summary import SEPARATOR, shorten
from gandalf.report.report import Report
from gandalf.translations import Translator, clip

_MAX_FOLDERS = 10
_MAX_NAME = 120
_MAX_SENTENCE = 600
_NO_ACTION = "–"
# Access is probed under this tool alone.
_PROBED_TOOL = "Supabase"


class AccessTable(NamedTuple):
    """Who can newly do what. A row is a subject, and then what each actor can do with it."""

    heads: list[str]
    rows: list[list[str]]
    # Under the table: how many rows are left out, and what `insert` means. With no rows, that nothing is open.
    remarks: list[str]


class LockRow(NamedTuple):
    table: str
    details: str


class RehearsalSummary(NamedTuple):
    folder: str
    # What was run, or why nothing was.
    status: str
    is_rehearsed: bool
    access: AccessTable
    # By file, from the folder.
    locks: dict[str, list[LockRow]]
    more_locks: str
    unknown: list[str]


def summarise_all(report: Report, most: int) -> list[RehearsalSummary]:
    """Each list keeps `most` items, and counts the rest. Folders that were not rehearsed come first."""
    say, found = Translator(report.language), (*report.counted, *report.dismissed_places)
    failing = {each.file for each in found if each.source == f"check:{FactKind.MIGRATION_FAILS}"}
    shown = sorted(report.rehearsals, key=lambda each: each.outcome is RehearsalOutcome.REHEARSED)[:_MAX_FOLDERS]
    return [summarise(each, say, most, ran_through=not any(map(each.holds, failing))) for each in shown]


def more_folders(report: Report) -> str:
    left_out = len(report.rehearsals) - _MAX_FOLDERS
    return Translator(report.language)("rehearsal.more_folders", n=left_out) if left_out > 0 else ""


def summarise(rehearsal: Rehearsal, say: Translator, most: int, ran_through: bool = False) -> RehearsalSummary:
    """Only where the migrations `ran_through` does an empty table mean that nothing is open."""
    is_rehearsed = rehearsal.outcome is RehearsalOutcome.REHEARSED
    access = _tabulate(rehearsal.access, say, most)
    if is_rehearsed and ran_through and rehearsal.tool == _PROBED_TOOL and not rehearsal.access:
        access.remarks.append(say("rehearsal.nothing_open"))
    locks: dict[str, list[LockRow]] = {}
    for lock in rehearsal.locks[:most]:
        name = _name(lock.path.removeprefix(f"{rehearsal.folder}/"))
        locks.setdefault(name, []).append(LockRow(_name(lock.table), ", ".join(_lock_details(lock, say))))
    return RehearsalSummary(
        folder=_name(rehearsal.folder or "."),
        status=_describe_run(rehearsal, say) if is_rehearsed else _describe_gap(rehearsal, say),
        is_rehearsed=is_rehearsed,
        access=access,
        locks=locks,
        more_locks=say("more", n=len(rehearsal.locks) - most) if len(rehearsal.locks) > most else "",
        unknown=[_sentence(each, say) for each in shorten(rehearsal.unknown, most, say)],
    )


def list_gaps(report: Report) -> dict[str, str]:
    """By each folder that was not rehearsed, the sentence that says so and why."""
    say = Translator(report.language)
    return {
        each.folder: say("labelled", label=_name(each.folder or "."), text=_describe_gap(each, say))
        for each in report.unrehearsed[:_MAX_FOLDERS]
    }


def _describe_run(rehearsal: Rehearsal, say: Translator) -> str:
    counts = say("rehearsal.shipped", n=rehearsal.shipped), say("rehearsal.applied", n=len(rehearsal.applied))
    return SEPARATOR.join(filter(None, [_name(rehearsal.tool), _name(rehearsal.engine), *counts]))


def _describe_gap(rehearsal: Rehearsal, say: Translator) -> str:
    key = f"rehearsal.{rehearsal.outcome}"
    return say.label(key, _sentence(rehearsal.reason, say)) if rehearsal.reason else say(key)


def _tabulate(changes: list[AccessChange], say: Translator, most: int) -> AccessTable:
    opened: dict[str, set[tuple[ApiUser, Action]]] = {}
    for change in changes:
        opened.setdefault(change.subject, set()).update((change.actor, action) for action in change.actions)
    shown = list(opened.items())[:most]
    pairs = {pair for _, each in shown for pair in each}
    actors = [each for each in ApiUser if each is not ApiUser.OWNER or any(actor is each for actor, _ in pairs)]

    def cell(actor: ApiUser, can: set[tuple[ApiUser, Action]]) -> str:
        return ", ".join(say(f"rehearsal.can.{each}") for each in Action if (actor, each) in can) or _NO_ACTION

    remarks = [say("more", n=len(opened) - most)] if len(opened) > most else []
    remarks += [say("rehearsal.insert")] if any(action is Action.INSERT for _, action in pairs) else []
    return AccessTable(
        heads=[say("rehearsal.subject"), *(say(f"rehearsal.actor.{each}") for each in actors)],
        rows=[[_name(subject), *(cell(actor, can) for actor in actors)] for subject, can in shown],
        remarks=remarks,
    )


def _lock_details(lock: Lock, say: Translator) -> Iterator[str]:
    yield _name(lock.mode)
    remarks = {"rewrite": lock.rewrites, "scan": lock.scans, "no_timeout": not lock.has_timeout}
    yield from (say(f"rehearsal.lock.{key}") for key, holds in remarks.items() if holds)


def _name(text: str) -> str:
    return clip(text, _MAX_NAME)


def _sentence(text: str, say: Translator) -> str:
    return clip(one_line(say.retell(text)), _MAX_SENTENCE)
