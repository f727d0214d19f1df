"""Which of a monorepo's files belong to one project."""

import re
from collections.abc import Callable, Iterator

from pathspec import GitIgnoreSpec

from gandalf.change.bundle import Tree
from gandalf.change.paths import in_node_modules, is_lock_file, is_settings_file
from gandalf.code.imports.graph import Graph
from gandalf.code.languages import language_of, mentioned_specifiers
from gandalf.code.languages.javascript.packages import MANIFEST, package_name
from gandalf.code.languages.javascript.resolver import is_relative
from gandalf.code.languages.python.resolver import PROJECT_FILES
from gandalf.code.revision import Revision, folder_of, upwards
from gandalf.settings import SETTINGS_FILE, load_settings
from gandalf.translations import Message

_MANIFESTS = (MANIFEST, *PROJECT_FILES)
_APP_MANIFESTS = (*_MANIFESTS, "requirements.txt", "go.mod", "Cargo.toml", "Gemfile", "composer.json", "pom.xml")
# No import leads to a database's migrations, and every app that uses the database depends on them.
_SHARED_DATABASE = re.compile(
    r"(?:(?:packages|libs|infra|shared)/(?:[^/]+/)?)?(?:supabase|prisma|drizzle|alembic|migrations|db|database|sql)/"
)


def project_paths(patterns: list[str], head: Tree, base: Tree) -> Callable[[str], bool]:
    """The declared paths, the workspace packages that they lead to, and the root's lock files and settings."""
    if not patterns:
        return lambda _: True
    declared = GitIgnoreSpec.from_lines(patterns)
    graphs = [Graph(Revision(tree.paths, tree.read)) for tree in (head, base)]
    reached = _reach([path for path in head.paths if declared.match_file(path)], graphs)

    def belongs(path: str) -> bool:
        is_shared = "/" not in path and (path == SETTINGS_FILE or is_lock_file(path))
        verdict = declared.check_file(path).include
        return bool(is_shared or verdict or (verdict is None and not reached.isdisjoint(upwards(path))))

    return belongs


def other_owners(patterns: list[str], base: Tree) -> Callable[[str], str | None]:
    """Whose a file is that this project does not hold, if anyone's. The base says so: a change cannot give one away."""
    declared, revision = GitIgnoreSpec.from_lines(patterns), Revision(base.paths, base.read)
    projects = []
    for path, text in base.read(filter(is_settings_file, base.paths)).items():
        settings, folder = load_settings(text)[0], folder_of(path)
        if claimed := settings.paths or ([f"/{folder}/"] if folder else []):
            projects.append(
                (settings.project or folder or Message("the root project"), GitIgnoreSpec.from_lines(claimed))
            )
    homes = {_app_of(revision, path) for path in base.paths if declared.match_file(path)}

    def owner(path: str) -> str | None:
        if declared.check_file(path).include is False:
            return Message("what `paths` leaves out")
        if name := next((name for name, claimed in projects if claimed.match_file(path)), None):
            return name
        app = _app_of(revision, path)
        return app if app and app not in homes and not shared_database(path) else None

    return owner


def shared_database(path: str) -> str | None:
    """The folder, outside any app, in which this file helps to build a database."""
    found = _SHARED_DATABASE.match(path)
    return found[0] if found else None


def _app_of(revision: Revision, path: str) -> str:
    by_place = re.match(r"apps/[^/]+(?=/)", path)
    return folder_of(revision.nearest(folder_of(path), *_APP_MANIFESTS) or "") or (by_place[0] if by_place else "")


def _reach(own: list[str], graphs: list[Graph]) -> set[str]:
    """The folders of the packages that these files import, and the imported files that no package holds."""
    revision, reached, seen, waiting = graphs[0].revision, set[str](), set(own), own
    homes = {_package_of(revision, path) for path in own}
    while waiting:
        texts = revision.load(path for path in waiting if _has_imports(path))
        targets = {target for path, text in texts.items() for target in _targets(path, text, graphs)} - seen
        packages = {
            path: _package_of(revision if path in revision.paths else graphs[1].revision, path) for path in targets
        }
        # A package that is only declared in part stays that way, but for the files that the part imports.
        units = {path if not package or package in homes else package for path, package in packages.items()}
        reached |= units
        waiting = [path for path in revision.paths - seen if not units.isdisjoint(upwards(path))] if units else []
        seen |= {*waiting, *targets}
    return reached


def _targets(path: str, text: str, graphs: list[Graph]) -> Iterator[str]:
    """The base is asked about what the head lacks, so that deleting something that is imported counts too."""
    packages, folder = graphs[0].scripts.packages, folder_of(path)
    is_manifest = path.endswith(MANIFEST)
    for specifier in packages.dependencies(path) if is_manifest else mentioned_specifiers(path, text):
        if target := graphs[0].resolve(path, specifier).path or graphs[1].resolve(path, specifier).path:
            yield target
        elif not is_relative(specifier) and (package := packages.folder(folder, package_name(specifier))):
            yield f"{package}/{MANIFEST}"


def _package_of(revision: Revision, path: str) -> str:
    return folder_of(revision.nearest(folder_of(path), *_MANIFESTS) or "")


def _has_imports(path: str) -> bool:
    return bool(language_of(path) or path.rpartition("/")[2] == MANIFEST) and not in_node_modules(path)
