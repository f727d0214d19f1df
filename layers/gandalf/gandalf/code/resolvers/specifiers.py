"""From a file back to a specifier that names it."""

import posixpath
import re
from collections.abc import Iterator

from gandalf.code.imports.layout import folder_of
from gandalf.code.resolvers.scripts import is_relative, without_extension


def specifiers_for(importer: str, target: str, like: str) -> Iterator[str]:
    """What may lead to the target, those in the style of `like` first. Only resolving each tells which does."""
    if importer.endswith(".py"):
        return _python_specifiers(importer, target, like)
    return _script_specifiers(importer, target, like)


def _script_specifiers(importer: str, target: str, like: str) -> Iterator[str]:
    stem, extension = without_extension(target), like.removeprefix(without_extension(like))
    place = stem + extension if extension else stem.removesuffix("/index")
    if not is_relative(like):
        words, folders = like.split("/"), place.split("/")
        for kept in range(len(words)):
            yield from ("/".join(words[:kept] + folders[start:]) for start in reversed(range(len(folders))))
    relative = posixpath.relpath(f"/{place}", f"/{folder_of(importer)}")
    yield relative if is_relative(relative) else f"./{relative}"


def _python_specifiers(importer: str, target: str, like: str) -> Iterator[str]:
    place = re.sub(r"(?:/__init__)?\.py$", "", target)
    if like.startswith("."):
        steps = [each for each in posixpath.relpath(f"/{place}", f"/{folder_of(importer)}").split("/") if each != "."]
        yield "." * (steps.count("..") + 1) + ".".join(each for each in steps if each != "..")
    folders = place.split("/")
    dotted = [".".join(folders[start:]) for start in range(len(folders))]
    yield from sorted(dotted, key=lambda each: each.partition(".")[0] != like.partition(".")[0])
