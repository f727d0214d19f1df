"""The files that a batch's files can use with no import, in languages where a folder is a package."""

from collections.abc import Iterator
from posixpath import splitext

from gandalf.code.imports.graph import import_graph
from gandalf.code.project import Project
from gandalf.code.revision import folder_of, join

_JVM = (".java", ".kt", ".scala", ".groovy")
_ENDINGS = dict.fromkeys(_JVM, _JVM) | {each: (each,) for each in (".go", ".cs", ".swift", ".tf")}
_MAX_NAMES = 20


def describe_packages(project: Project, paths: list[str]) -> Iterator[str]:
    """A line for each folder. Go's tests are no part of the package that ships."""
    packages = {(folder_of(path), endings) for path in paths if (endings := _ENDINGS.get(splitext(path)[1]))}
    if not packages or project.change.bundle.paths is None:
        return
    folders, is_hidden = project.derive(import_graph).revision.folders, project.change.is_hidden
    for folder, endings in sorted(packages):
        held = (name for name in folders.get(folder, ()) if name.endswith(endings) and not name.endswith("_test.go"))
        if names := [name for name in held if (path := join(folder, name)) not in paths and not is_hidden(path)]:
            yield f"{folder or '.'}/: {', '.join(names[:_MAX_NAMES])}" + " and others" * (len(names) > _MAX_NAMES)
