"""A memory for each module of a project: shown to the model before a review, and added to after an approval."""

import hashlib
import json
from collections.abc import Iterable
from datetime import datetime
from operator import not_

from pydantic import Field, computed_field

from gandalf.change.change import Change
from gandalf.change.modules import group_by_module, spec_paths
from gandalf.change.priority.classifier import Review
from gandalf.records.reports import Source
from gandalf.report.finding import Record
from gandalf.report.report import Report, Verdict
from gandalf.service.aws.items import Delete, Item, Key
from gandalf.service.aws.service import Service
from gandalf.service.errors import NotFoundError
from gandalf.service.history.reports import Entry
from gandalf.settings import Severity
from gandalf.translations import Message, list_first

MAX_MEMORY = 1500
MAX_POSITIVES = 900
MAX_INFO_TITLES = 10
NO_SPEC = "none"
DIGEST_KEPT = 16
# More than the memory has room for, so a change whose block is still in it is never added again.
_CHANGES_KEPT = 50
# A spec's new hash is only known from the next bundle that touches its module.
_EDITED = "edited"
# No spec has this version.
_PASTED = "pasted"


class ModuleMemory(Record):
    name: str
    text: str = ""
    approvals: int = 0
    updated_at: datetime | None = None
    cleared_at: datetime | None = Field(None, description="When an admin last cleared it.")
    version: str = Field(NO_SPEC, description="The hash of the spec that the memory was written under.")
    spec_version: str = Field(NO_SPEC, description="The hash of the spec as it was last seen.")
    changes: list[str] = Field([], description="The start of the digest of each change that added a block.")
    hiding: list[str] = Field([], exclude_if=not_, description="Digests of what was hidden from all of its reviews.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def fresh(self) -> bool:
        return bool(self.text) and self.version == self.spec_version

    def seen_in(self, change: Change) -> "ModuleMemory":
        """Notes the version of the module's spec in this change. A bare diff has no specs, so it changes nothing."""
        if change.bundle.paths is None:
            return self
        return self.model_copy(update={"spec_version": _spec_version(self.name, change)})

    def may_be_shown(self, change: Change) -> bool:
        """A block may speak of any file that its review read, so none is shown once more is hidden than was then."""
        return self.fresh and set(_hiding_digests(change)) <= set(self.hiding)

    def learn(self, change: Change, report: Report, paths: list[str], now: datetime) -> "ModuleMemory":
        kept, digest = self if self.may_be_shown(change) else self.emptied(), report.change[:DIGEST_KEPT]
        if digest in kept.changes or (self.cleared_at and not _is_new_since(self.cleared_at, report, now)):
            return kept
        update = {
            "text": f"{_write_block(report, paths, now)}\n\n{kept.text}".strip()[:MAX_MEMORY],
            "approvals": kept.approvals + 1,
            "updated_at": now,
            "changes": [digest, *kept.changes][:_CHANGES_KEPT],
            "hiding": _hiding_digests(change),
        }
        return kept.model_copy(update=update)

    def emptied(self) -> "ModuleMemory":
        version = self.spec_version
        return ModuleMemory(name=self.name, version=version, spec_version=version, cleared_at=self.cleared_at)

    def cleared(self, now: datetime) -> "ModuleMemory":
        return self.emptied().model_copy(update={"cleared_at": now})


class StoredModule(Item):
    project: str
    module: ModuleMemory
    # False if 0.1.0 wrote it. That release also learnt from manual audits.
    vetted: bool = False

    @property
    def key(self) -> Key:
        """A folder's name can be longer than a key may be."""
        return Key(f"module#{self.project}", hashlib.sha256(self.module.name.encode()).hexdigest())


def list_modules(service: Service, project: str) -> list[ModuleMemory]:
    stored = list(service.table.query(StoredModule, f"module#{project}"))
    kept = [each.module for each in stored if each.vetted]
    if unvetted := [each for each in stored if not each.vetted]:
        kept += _upgrade_modules(service, project, unvetted)
    return sorted(kept, key=lambda module: module.name)


def fresh_memories(service: Service, change: Change) -> dict[str, str]:
    changed = group_by_module(change.files, change.settings)
    seen = (each.seen_in(change) for each in list_modules(service, change.bundle.project) if each.name in changed)
    return {each.name: each.text for each in seen if each.may_be_shown(change)}


def learn(service: Service, change: Change, report: Report, now: datetime) -> None:
    """Adds an approved review to the memories. A checks-only audit adds nothing."""
    if change.bundle.own_settings:  # its modules and specs are not the project's
        return
    before = {each.name: each for each in list_modules(service, report.project)}
    modules = {name: ModuleMemory(name=name) for name in change.settings.modules} | before
    reviewed = {file.path for file in report.files if file.review is Review.MODEL}
    audited = (file.path for file in report.files if file.review is not Review.SKIPPED)
    for name, paths in group_by_module(audited, change.settings).items():
        modules[name] = modules.get(name, ModuleMemory(name=name)).seen_in(change)
        if report.verdict is Verdict.APPROVED and (read := [path for path in paths if path in reviewed]):
            modules[name] = modules[name].learn(change, report, read, now)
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


def _is_new_since(moment: datetime, report: Report, now: datetime) -> bool:
    """A stored answer, or a review that was under way, could bring back what was cleared."""
    return not (report.reused or report.usage.stored_answers) and report.started_at(now) >= moment


def _hiding_digests(change: Change) -> list[str]:
    hiding = change.hiding
    parts = filter(None, [*hiding.lists, hiding.paths, hiding.moved, hiding.unclear])
    return [hashlib.sha256(json.dumps(part).encode()).hexdigest()[:DIGEST_KEPT] for part in parts]


def _spec_version(module: str, change: Change) -> str:
    specs = change.bundle.specs
    texts = [specs[path] for path in spec_paths(module, change.settings) if path in specs]
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest() if texts else NO_SPEC


def _write_block(report: Report, paths: list[str], now: datetime) -> str:
    """The facts come first, since a memory that is too long is cut at its end."""
    counts, own = report.counts, set(paths)
    scope = list_first(paths, 3)
    summary = f"{counts.critical}:{counts.error}:{counts.warning}:{counts.info}"
    positives = "; ".join(report.positives)[:MAX_POSITIVES]
    titles = [f.title for f in report.findings + report.hidden if f.severity is Severity.INFO and f.file in own][
        :MAX_INFO_TITLES
    ]
    rows = [
        f"{now:%Y-%m-%d} | {scope[:200]} | C:E:W:I {summary}",
        positives and f"Good: {positives}",
        "; ".join(titles) and f"Noted: {'; '.join(titles)}",
    ]
    return "\n".join(row for row in rows if row)


def _upgrade_modules(service: Service, project: str, stored: list[StoredModule]) -> list[ModuleMemory]:
    """For memories that 0.1.0 wrote. One that a manual audit added to is marked stale, so the spec is read again."""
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
    service.table.put_all(StoredModule(project=project, module=each, vetted=True) for each in modules)
