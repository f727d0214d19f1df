"""An import names a file of the project that is deleted, has moved or never was there.

The build fails, or the code does when it is loaded. Often the file was never committed, or its name differs only in
case, which macOS and Windows forgive.

It leaves alone packages, files that git ignores, and optional imports. It gives `info` in tests and examples, for a
generated path, and for JavaScript and TypeScript with `--build-passed`.

Already in `lib/money.ts`:
    export const cents = 100;
In `lib/cart.ts`:
  - import { cents } from "./Money";
  + import { cents } from "./money";
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from gandalf.change.paths import is_build_output
from gandalf.checks.rules import Category, Location, Message, Project, Scope, Severity, Violation, project_check
from gandalf.checks.rules.imports._breakage import breaks_deploy, is_optional, means_own_package
from gandalf.checks.rules.imports._corrections import combine, correct_module, former_target
from gandalf.checks.violation import other_files
from gandalf.code.imports.affected_uses import affected_files, old_path
from gandalf.code.imports.graph import Link, base_graph, import_graph
from gandalf.code.languages import language_of


@project_check(Scope.API, Category.QUALITY, Severity.ERROR)
def find(project: Project) -> Iterator[Violation]:
    by_place = defaultdict(list)
    for path in sorted(project.derive(affected_files)):
        for link in _newly_dead(project, path):
            by_place[link.resolution.sought].append(link)
    return (each for links in by_place.values() for each in _violations(project, links))


def _newly_dead(project: Project, path: str) -> list[Link]:
    dead = [link for link in project.derive(import_graph).unresolved(path) if not is_optional(link.statement.node)]
    before = project.derive(base_graph).unresolved(old_path(project.change, path)) if dead else []
    known = {name for link in before for name in (link.specifier, link.resolution.sought)}
    new = (link for link in dead if known.isdisjoint((link.specifier, link.resolution.sought)))
    return [link for link in new if former_target(project, link) or means_own_package(project, link)]


def _violations(project: Project, links: list[Link]) -> Iterator[Violation]:
    """A build that passed has found the module somewhere, or has no need of the file."""
    sure = [link for link in links if _breaks(project, link)]
    first = max(sure or links, key=lambda link: link.importer in project.change.files)
    was = former_target(project, first)
    is_generated = not was and is_build_output(first.resolution.sought or "")
    is_built = project.change.bundle.build_passed and language_of(first.importer).has_build
    places = [Location.exactly(link.importer, link.statement.node) for link in links]
    advice, patches = combine([correct_module(project, link) for link in [first, *links]])
    cause = (
        Message("It led to {was} before this change.", was=was)
        if was
        else Message("No tracked file stands at {path}.", path=first.resolution.sought)
    )
    at = Location.exactly(first.importer, first.statement.node)
    main = Violation(
        at,
        Message("The import of {specifier} leads to no file", specifier=first.specifier),
        Message("{cause} The build fails, or the code does when it is loaded.", cause=cause),
        advice or Message("Add the file to the change, or import what is needed from where it is now."),
        patches,
        impacted=other_files(at, places),
        certain=bool(sure) and not is_generated and not is_built,
    )
    imports = (
        replace(main, at=place, certain=main.certain and _breaks(project, link))
        for place, link in zip(places, links, strict=True)
    )
    return main.with_places(first.resolution.sought or first.specifier, imports)


def _breaks(project: Project, link: Link) -> bool:
    return breaks_deploy(project.head(link.importer), link.statement.node)
