"""Imports of a module or a name that is not there."""

import re
from collections import defaultdict
from collections.abc import Iterator

from gandalf.change.diff import FileStatus
from gandalf.change.paths import is_build_output, is_deployed
from gandalf.checks.check import Hit, check
from gandalf.checks.import_corrections import Correction, correct_module, correct_name
from gandalf.checks.source_hits import Rewrite, Spot, Texts, hit_on, is_silenced, listed
from gandalf.code.imports.affected_uses import AffectedUse, affected_uses, files_at_stake, old_path
from gandalf.code.imports.graph import Link, base_graph, import_graph
from gandalf.code.imports.imported_names import uses_of
from gandalf.code.languages.python.resolver import INIT
from gandalf.code.layout import folder_of, join
from gandalf.code.node import Node
from gandalf.code.project import Project
from gandalf.code.symbols import DEFAULT, ImportKind
from gandalf.report.finding import Category
from gandalf.settings import Scope, Severity
from gandalf.translations import Message

# What a framework or a generator writes at build time.
_CATCHES_IMPORT = re.compile(r"\b(?:ImportError|ModuleNotFoundError|AttributeError)\b")


@check("missing_module", Scope.API, Category.QUALITY, Severity.ERROR)
def missing_module(project: Project) -> Iterator[Hit]:
    """An import names a file of the project that is deleted, has moved or never was there."""
    by_place = defaultdict(list)
    for path in sorted(project.derive(files_at_stake)):
        for link in _newly_dead(project, path):
            by_place[link.resolution.sought].append(link)
    return (_module_hit(project, links) for links in by_place.values())


@check("missing_export", Scope.API, Category.QUALITY, Severity.ERROR)
def missing_export(project: Project) -> Iterator[Hit]:
    """A name is imported from a file that does not export it, or no longer does."""
    by_name = defaultdict(list)
    for usage in project.derive(affected_uses).unsound:
        use = usage.use
        if (
            use.found.missing
            and _is_own_name(project, usage)
            and not _is_optional(use.node)
            and not _was_missing(project, usage)
        ):
            by_name[usage.was.origin.path if usage.was.origin else use.found.trail[0], use.name].append(usage)
    return (_name_hit(project, found) for found in by_name.values())


def _newly_dead(project: Project, path: str) -> list[Link]:
    dead = [link for link in project.derive(import_graph).unresolved(path) if not _is_optional(link.statement.node)]
    before = project.derive(base_graph).unresolved(old_path(project.change, path)) if dead else []
    known = {name for link in before for name in (link.specifier, link.resolution.sought)}
    new = (link for link in dead if known.isdisjoint((link.specifier, link.resolution.sought)))
    return [link for link in new if _former_target(project, link) or _means_own_package(project, link)]


def _former_target(project: Project, link: Link) -> str | None:
    return project.derive(base_graph).resolve(old_path(project.change, link.importer), link.specifier).path


def _is_own_name(project: Project, usage: AffectedUse) -> bool:
    in_a_file = usage.use.found.trail[0] in project.derive(import_graph).layout.paths
    return in_a_file or bool(usage.was.origin) or _means_own_package(project, usage.use.link)


def _means_own_package(project: Project, link: Link) -> bool:
    """A folder with no `__init__.py` is surely meant only by a file that also imports one of its modules.

    Even then, requirements such as `google-auth` share their namespace with it.
    """
    graph, folder, top = project.derive(import_graph), folder_of(link.importer), link.specifier.partition(".")[0]
    if not link.importer.endswith(".py") or not graph.python.may_be_installed(folder, top):
        return True
    if join(folder_of(link.resolution.sought or ""), INIT) in graph.layout.paths and link.resolution.sought:
        return True
    if any(name.startswith(f"{top}_") for name in graph.python.requirements(folder)):
        return False
    siblings = (each for each in graph.links(link.importer) if each.specifier.partition(".")[0] == top)
    found = (path for each in siblings for path in graph.targets(each))
    return any(path in graph.layout.paths and not is_build_output(path) for path in found)


def _module_hit(project: Project, links: list[Link]) -> Hit:
    """A build that passed has found the module somewhere, or has no need of the file."""
    sure = [link for link in links if _breaks(project, Spot(link.importer, link.statement.node))]
    first = max(sure or links, key=lambda link: link.importer in project.change.files)
    was = _former_target(project, first)
    is_made = not was and is_build_output(first.resolution.sought or "")
    is_built = project.change.bundle.build_passed and not first.importer.endswith(".py")
    spots = [Spot(link.importer, link.statement.node) for link in links]
    advice, rewrites = _combine([correct_module(project, link) for link in [first, *links]])
    cause = (
        Message("It led to {was} before this change.", was=was)
        if was
        else Message("No tracked file stands at {path}.", path=first.resolution.sought)
    )
    texts = Texts(
        Message("The import of {specifier} leads to no file", specifier=first.specifier),
        Message(
            "{cause} The build fails, or the code does when it is loaded: {places}.", cause=cause, places=listed(spots)
        ),
        advice or Message("Commit the file, or import what is needed from where it is now."),
    )
    at, certain = Spot(first.importer, first.statement.node), bool(sure) and not is_made and not is_built
    return hit_on(project, at, texts, certain=certain, rewrites=rewrites, impacted=(spot.path for spot in spots))


def _was_missing(project: Project, usage: AffectedUse) -> bool:
    """The module that it used to be imported from may be outside the bundle, and then says nothing."""
    use = usage.use
    path = old_path(project.change, use.file.path)
    before = () if usage.was.origin else uses_of(project.derive(base_graph), path, use.names)
    return any(
        each.name == use.name and (each.found.missing or each.link.specifier == use.link.specifier) for each in before
    )


def _name_hit(project: Project, found: list[AffectedUse]) -> Hit:
    """It stands where the change is: at the declaration that is taken away, or else at the import."""
    sure = [each for each in found if _surely_fails(project, each)]
    first = max(sure or found, key=lambda each: each.use.file.path in project.change.files)
    use, module = first.use, first.use.found.trail[0]
    spots = [Spot(each.use.file.path, each.use.node) for each in found]
    advice, rewrites = _combine([correct_name(project, each) for each in [first, *found]])
    texts = Texts(
        _not_exported(module, use.name, bool(first.was.origin)),
        Message("It is imported at {places}. The build fails, or the code does when it runs.", places=listed(spots)),
        advice or Message("Export it from there, or change each file that imports it."),
    )
    left = _place_left(project, first)
    at, impacted = left or Spot(use.file.path, use.node), (spot.path for spot in spots)
    return hit_on(project, at, texts, certain=bool(sure), rewrites=rewrites, impacted=impacted, removed=bool(left))


def _not_exported(module: str, name: str, was_exported: bool) -> Message:
    if name == DEFAULT:
        return (
            Message("{module} no longer exports a default", module=module)
            if was_exported
            else Message("{module} does not export a default", module=module)
        )
    return (
        Message("{module} no longer exports {name}", module=module, name=name)
        if was_exported
        else Message("{module} does not export {name}", module=module, name=name)
    )


def _place_left(project: Project, usage: AffectedUse) -> Spot | None:
    """The last file on the old way to the name that the change has edited, and that no longer offers it."""
    head, base, name = project.derive(import_graph), project.derive(base_graph), usage.use.name
    for path in reversed(usage.was.trail if usage.was.origin else ()):
        file, export = project.change.files.get(path), base.exports(path).named.get(name)
        if file and file.status is FileStatus.MODIFIED and export and name not in head.exports(path).named:
            return Spot(path, export.node)
    return None


def _surely_fails(project: Project, usage: AffectedUse) -> bool:
    """Untyped code may read `module.name` only to see whether it is there."""
    use = usage.use
    is_probed = use.member or use.link.statement.kind is ImportKind.LAZY
    is_typed = use.file.path.endswith((".ts", ".tsx", ".mts"))
    is_new_probe = is_probed and not usage.was.origin and not is_typed and not _is_called(use.node)
    return not is_new_probe and _breaks(project, Spot(use.file.path, use.node))


def _is_called(node: Node) -> bool:
    return node.parent["function"] is node


def _breaks(project: Project, spot: Spot) -> bool:
    conditions = (each["condition"].text for each in spot.node.ancestors() if each.type == "if_statement")
    is_for_types = any("TYPE_CHECKING" in each for each in conditions)
    return is_deployed(spot.path) and not is_for_types and not is_silenced(project, spot)


def _is_optional(node: Node) -> bool:
    """Python's `try` with `except ImportError`, or with nothing but imports in it, and a `require` in a `try`."""
    for attempt in (each for each in node.ancestors() if each.type == "try_statement"):
        handlers = (each.text.partition("\n")[0] for each in attempt.children if each.type == "catch")
        only_imports = all(each.type.startswith("import") for each in attempt["body"].children)
        if only_imports or any(map(_CATCHES_IMPORT.search, handlers)) or node["function"].text == "require":
            return True
    return False


def _combine(corrections: list[Correction | None]) -> tuple[Message | None, list[Rewrite]]:
    whole = [each for each in corrections if each and each.rewrites]
    rewrites = [rewrite for each in whole for rewrite in each.rewrites] if len(whole) == len(corrections) else []
    return corrections[0].advice if corrections[0] else None, rewrites
