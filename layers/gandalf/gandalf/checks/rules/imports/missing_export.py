"""A name is imported from a file that does not export it, or no longer does.

The build fails, or the code does when it runs. The files that import the name are often outside the change, where no
reviewer looks.

It leaves alone a removed export that nobody imports. It gives `info` in tests and examples.

Already in `lib/money.ts`:
    export const cents = 100;
In `lib/cart.ts`:
  - import { CENTS } from "./money";
  + import { cents } from "./money";
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from gandalf.change.diff import FileStatus
from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.rules.imports._breakage import breaks_deploy, is_optional, means_own_package
from gandalf.checks.rules.imports._corrections import combine, correct_name
from gandalf.checks.violation import other_files
from gandalf.code.imports.affected_uses import AffectedUse, affected_uses, old_path
from gandalf.code.imports.graph import base_graph, import_graph
from gandalf.code.imports.imported_names import names_imported_by
from gandalf.code.symbols import DEFAULT, ImportKind
from gandalf.report.finding import PlaceRole


@project_check(Scope.API, Category.QUALITY, Severity.ERROR)
def find(project: Project) -> Iterator[Violation]:
    by_name = defaultdict(list)
    for usage in project.derive(affected_uses).unsound:
        use = usage.use
        if (
            use.found.missing
            and _is_own_name(project, usage)
            and not is_optional(use.node)
            and not _was_missing(project, usage)
        ):
            by_name[usage.was.origin.path if usage.was.origin else use.found.trail[0], use.name].append(usage)
    return (each for (path, name), found in by_name.items() for each in _violations(project, f"{path} {name}", found))


def _is_own_name(project: Project, usage: AffectedUse) -> bool:
    in_a_file = usage.use.found.trail[0] in project.derive(import_graph).revision.paths
    return in_a_file or bool(usage.was.origin) or means_own_package(project, usage.use.link)


def _was_missing(project: Project, usage: AffectedUse) -> bool:
    """The module that it used to be imported from may be outside the bundle, and then says nothing."""
    use = usage.use
    path = old_path(project.change, use.file.path)
    before = () if usage.was.origin else names_imported_by(project.derive(base_graph), path, use.names)
    return any(
        each.name == use.name and (each.found.missing or each.link.specifier == use.link.specifier) for each in before
    )


def _violations(project: Project, cause: str, found: list[AffectedUse]) -> Iterator[Violation]:
    """It stands where the change is: at the declaration that is taken away, or else at the import."""
    sure = [each for each in found if _surely_fails(each)]
    first = max(sure or found, key=lambda each: each.use.file.path in project.change.files)
    use, module = first.use, first.use.found.trail[0]
    advice, patches = combine([correct_name(project, each) for each in [first, *found]])
    left = _place_left(project, first)
    # Where any import may come first, each is quoted as a first one is, so that it keeps its fingerprint.
    places = [_whole_lines(each) if left else Location.exactly(each.use.file.path, each.use.node) for each in found]
    at = left or Location.exactly(use.file.path, use.node)
    main = Violation(
        at,
        _not_exported(module, use.name, bool(first.was.origin)),
        Message("Where it is imported, the build fails, or the code does when it runs."),
        advice or Message("Export it from there, or change each file that imports it."),
        patches,
        impacted=other_files(at, places),
        certain=bool(sure),
        role=PlaceRole.CAUSE if left else PlaceRole.MAIN,
    )
    uses = zip(places, map(_surely_fails, found), strict=True)
    return main.with_places(cause, (replace(main, at=place, certain=fails) for place, fails in uses))


def _whole_lines(usage: AffectedUse) -> Location:
    return Location.of(usage.use.file, usage.use.node)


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


def _place_left(project: Project, usage: AffectedUse) -> Location | None:
    """The last file on the old way to the name that the change has edited, and that no longer offers it."""
    head, base, name = project.derive(import_graph), project.derive(base_graph), usage.use.name
    for path in reversed(usage.was.trail if usage.was.origin else ()):
        file, export = project.change.files.get(path), base.exports(path).named.get(name)
        if file and file.status is FileStatus.MODIFIED and export and name not in head.exports(path).named:
            return Location.exactly(path, export.node, removed_by=file)
    return None


def _surely_fails(usage: AffectedUse) -> bool:
    """Untyped code may read `module.name` only to see whether it is there."""
    use = usage.use
    is_probed = use.member or use.link.statement.kind is ImportKind.LAZY
    is_typed = use.file.language.has_build and use.file.language.checks_arguments
    is_new_probe = is_probed and not usage.was.origin and not is_typed and use.node.parent["function"] is not use.node
    return not is_new_probe and breaks_deploy(use.file, use.node)
