"""The URLs in an app's code that lead nowhere since the change."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from gandalf.change.diff import FileStatus
from gandalf.code.frameworks.nextjs.app import NextApp
from gandalf.code.frameworks.nextjs.links import Destination, destinations_of
from gandalf.code.frameworks.nextjs.routes import Pattern, RouteFile, Wildcard, app_root, route_at
from gandalf.code.imports.graph import base_graph, import_graph
from gandalf.code.languages import SCRIPT_SUFFIXES
from gandalf.code.project import Project


class BrokenLink(NamedTuple):
    """`lost` is the route that served it in the base."""

    path: str
    destination: Destination
    app: NextApp
    lost: RouteFile | None


def broken_links(project: Project) -> Iterator[BrokenLink]:
    """None for a bare diff, which does not say what routes there are."""
    head, base = project.derive(import_graph), project.derive(base_graph)
    app_at, old_app_at = cache(lambda root: NextApp(head, root)), cache(lambda root: NextApp(base, root))
    for path in _files_to_read(project) if head.complete else ():
        source, app = head.file(path), app_at(app_root(head.revision, path))
        for each in destinations_of(source) if source and app.routes else ():
            if _names_a_route(each) and not app.serves(each.pattern):
                lost = old_app_at(app.root).route_for(each.pattern)
                if lost or (path in project.change.files and each.pattern not in project.derive(_written_before)):
                    yield BrokenLink(path, each, app, lost)


def _files_to_read(project: Project) -> list[str]:
    change, revision = project.change, project.derive(import_graph).revision
    gone = [file.old_path for file in change.files.values() if file.status in (FileStatus.DELETED, FileStatus.RENAMED)]
    loses_route = any(route_at(app_root(revision, path), path) for path in gone)
    paths = change.texts if loses_route else change.files.keys() & change.texts.keys()
    return sorted(path for path in paths if path.endswith(SCRIPT_SUFFIXES))


def _names_a_route(destination: Destination) -> bool:
    """A file may be put into `public` by the build, and a path that starts with a variable can be any."""
    is_platform = destination.url.startswith(("/_", "/.", "/cdn-cgi/"))
    return (
        destination.pattern[:1] != (Wildcard.ANY,) and not is_platform and "." not in destination.url.rpartition("/")[2]
    )


def _written_before(project: Project) -> set[Pattern]:
    """In any changed file, since code that only moves brings nothing new."""
    sources = (project.base(path) for path in project.change.files if path.endswith(SCRIPT_SUFFIXES))
    return {each.pattern for source in sources for each in destinations_of(source)}
