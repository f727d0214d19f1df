"""Whether an import or a call that a check once found broken is sound at the head.

The checks report only what a change breaks, so they say nothing of a fault that is live. Nor does its text: a line can
be edited and stay broken, or be mended from another file.
"""

from collections.abc import Callable

from gandalf.change.change import Change
from gandalf.code.imports.calls import call_of, callee_at, mismatch_of
from gandalf.code.imports.graph import base_graph, import_graph
from gandalf.code.imports.imported_names import names_imported_by
from gandalf.code.languages import language_of, mentioned_specifiers
from gandalf.code.project import Project
from gandalf.code.scope import references
from gandalf.report.finding import Finding
from gandalf.report.places import read_cause


class BrokenImports:
    """A place is judged with the others of its cause in its file. None means that the change does not show enough."""

    def __init__(self, change: Change) -> None:
        self._project = project = Project(change)
        self._change, self._head, self._base = change, project.derive(import_graph), project.derive(base_graph)
        self._judges: dict[str, Callable[[Finding, str], bool | None]] = {
            "check:missing_module": self._finds_module,
            "check:missing_export": self._finds_export,
            "check:stale_caller": self._fits_signature,
        }

    def is_sound(self, place: Finding, path: str) -> bool | None:
        """`path` is the name that its file has now. One that is no longer source code imports nothing."""
        return not language_of(path) or self._judges[place.source](place, path)

    def _finds_module(self, place: Finding, path: str) -> bool | None:
        sought, written = read_cause(place), mentioned_specifiers(path, place.evidence)
        if self._is_in_sight(path):
            links = [k for k in self._head.links(path) if k.resolution.sought == sought or k.specifier in written]
            if any(self._head.is_dead(path, each.resolution) for each in links):
                return False
            if all(each.target or each.resolution.sought for each in links):
                return True
        # An alias may not resolve without its file's settings, and a long import is quoted without its end.
        is_there = any(sought + each in self._head.revision.paths for each in self._head.resolver_for(path).endings)
        return is_there or (bool(written) and all(self._head.resolve(path, each).path for each in written)) or None

    def _finds_export(self, place: Finding, path: str) -> bool | None:
        module, _, name = read_cause(place).rpartition(" ")
        if self._is_in_sight(path):
            found = [use.found for use in names_imported_by(self._head, path, {name}) if use.name == name]
            if any(each.missing for each in found):
                return False
            if all(each.origin for each in found):
                return True
        # A module that has always had the name was not the one at fault: a file that passed it on was.
        return bool(self._head.lookup(module, name).origin and not self._base.lookup(module, name).origin) or None

    def _fits_signature(self, place: Finding, path: str) -> bool | None:
        if not self._is_in_sight(path):
            return None
        module, _, name = read_cause(place).rpartition(" ")
        uses = list(names_imported_by(self._head, path))
        used = [(use.found.origin, use.references) for use in uses]
        if path == module and (own := self._head.lookup(module, name).origin) and own.export:
            used.append((own, references(name, own.export.node)))
        for origin, nodes in used:
            callee = callee_at(self._head, origin)
            calls = filter(None, map(call_of, nodes))
            if callee and callee.name == name and any(mismatch_of(each, callee.signature) for each in calls):
                return False
        origins = (
            use.found.origin for use in uses if name in (use.name, use.binding.local) or use.link.target == module
        )
        # A lookup that ends at a re-export has lost sight of the declaration.
        return all(each and not (each.export and each.export.forward) for each in origins) or None

    def _is_in_sight(self, path: str) -> bool:
        return path in self._change.texts and self._change.is_whole(path) and not self._project.head(path).has_stalled
