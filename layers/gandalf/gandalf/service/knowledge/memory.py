"""The memories of a project's modules: read before an audit, and added to after it."""

import hashlib
from collections.abc import Iterable
from datetime import datetime

from gandalf.change.change import Change
from gandalf.change.modules import group_by_module, spec_paths
from gandalf.change.priority.classifier import Review
from gandalf.records.reports import Source
from gandalf.report.report import Report, Verdict
from gandalf.service.batch import put_all
from gandalf.service.errors import NotFoundError
from gandalf.service.history.entry import Entry
from gandalf.service.items import Item, Key
from gandalf.service.knowledge.module import DIGEST_KEPT, ModuleMemory
from gandalf.service.service import Service
from gandalf.service.writes import Delete
from gandalf.translations import Message

# A spec's new hash is only known from the next bundle that touches its module.
_EDITED = "edited"
# No spec has this version.
_PASTED = "pasted"


class StoredModule(Item):
    project: str
    module: ModuleMemory
    # False where 0.1.0 wrote it, whose manual audits taught as a deploy's did.
    vetted: bool = False

    @property
    def key(self) -> Key:
        """A folder's name can be longer than a key may be."""
        return Key(f"module#{self.project}", hashlib.sha256(self.module.name.encode()).hexdigest())


def list_modules(service: Service, project: str) -> list[ModuleMemory]:
    stored = list(service.table.query(StoredModule, f"module#{project}"))
    kept = [each.module for each in stored if each.vetted]
    if unvetted := [each for each in stored if not each.vetted]:
        kept += _vet(service, project, unvetted)
    return sorted(kept, key=lambda module: module.name)


def recall_memories(service: Service, change: Change) -> dict[str, str]:
    changed = group_by_module(change.files, change.settings)
    seen = (each.seen_in(change) for each in list_modules(service, change.bundle.project) if each.name in changed)
    return {each.name: each.text for each in seen if each.fresh}


def learn(service: Service, change: Change, report: Report, now: datetime) -> None:
    """Only the model's review teaches anything: a checks-only pass adds no block."""
    if change.bundle.own_settings:  # its modules and specs are not the project's
        return
    before = {each.name: each for each in list_modules(service, report.project)}
    modules = {name: ModuleMemory(name=name) for name in change.settings.modules} | before
    reviewed = {file.path for file in report.files if file.review is Review.MODEL}
    audited = (file.path for file in report.files if file.review is not Review.SKIPPED)
    for name, paths in group_by_module(audited, change.settings).items():
        modules[name] = modules.get(name, ModuleMemory(name=name)).seen_in(change)
        if report.verdict is Verdict.APPROVED and (read := [path for path in paths if path in reviewed]):
            modules[name] = modules[name].learn(report, read, now)
    for name, module in modules.items():
        if report.passed and module.fresh and not change.files.keys().isdisjoint(spec_paths(name, change.settings)):
            modules[name] = module.model_copy(update={"spec_version": _EDITED})
    _save(service, report.project, (each for name, each in modules.items() if each != before.get(name)))


def clear_memory(service: Service, project: str, module: str | None = None) -> int:
    """One module's memory, or all of them. Returns how many there were."""
    chosen = [each for each in list_modules(service, project) if module in (None, each.name)]
    if module is not None and not chosen:
        raise NotFoundError(Message("{project} has no module of that name: list them first", project=project))
    _save(service, project, (each.cleared(service.now()) for each in chosen if each.text))
    return sum(bool(each.text) for each in chosen)


def _vet(service: Service, project: str, stored: list[StoredModule]) -> list[ModuleMemory]:
    """A memory that a manual audit added to goes out of date, so that its module's next review reads the spec."""
    history = service.table.query(Entry, f"history#{project}")
    pasted = {entry.change[:DIGEST_KEPT] for entry in history if entry.source is Source.MANUAL}
    kept = []
    for each in stored:
        if each.module.name in (".", ".."):
            service.table.write(Delete(each.key))
        else:
            is_sound = pasted.isdisjoint(each.module.changes)
            kept.append(each.module if is_sound else each.module.model_copy(update={"version": _PASTED}))
    _save(service, project, kept)
    return kept


def _save(service: Service, project: str, modules: Iterable[ModuleMemory]) -> None:
    put_all(service.table, (StoredModule(project=project, module=each, vetted=True) for each in modules))
