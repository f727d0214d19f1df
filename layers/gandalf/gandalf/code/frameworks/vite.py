"""What a Vite app gives the browser. Its code needs no mark for that, so all of it does unless something shows not."""

import re
from collections.abc import Iterable
from enum import IntEnum

from gandalf.change.paths import is_build_script, is_deployed
from gandalf.code.facts import fact
from gandalf.code.frameworks.browser import importers_of, is_client_code, stays_on_server
from gandalf.code.frameworks.nextjs.routes import NEXT_CONFIGS
from gandalf.code.frameworks.runtime import is_server_file, on_server
from gandalf.code.imports.definitions import graph_of
from gandalf.code.node import NOTHING, Node
from gandalf.code.project import File
from gandalf.code.revision import folder_of, join

BUILD_CONFIGS = (*NEXT_CONFIGS, *(name.replace("next", "vite") for name in NEXT_CONFIGS))
_SCRIPT = re.compile(r"""(?i)(?:\bsrc\s*+=\s*+["']?|\b(?:import|from)[\s(]*+["'])/?([^\s"'<>?]++)""")
# Where hosts and custom put a backend, beside the app.
_BACKEND = ("api/", "backend/", "functions/", "worker/", "electron/")


class Reach(IntEnum):
    """Whether code reaches the browser."""

    # It is kept to the server, or only server code and scripts lead to its file.
    NEVER = 0
    # Nothing shows that it does not.
    PRESUMED = 1
    # One of the app's pages leads to it.
    SHOWN = 2


def list_pages(config: str, paths: Iterable[str]) -> list[str]:
    """Vite builds these, and copies those of `public/` as they are."""
    root = config[: config.rfind("/") + 1]
    pages = (path for path in paths if path.endswith(".html") and path.startswith(root) and is_deployed(path))
    return [path for path in pages if "vite.config" in config and "/public/" not in f"/{path}"]


def _is_in_app(config: File, file: File) -> bool:
    own = nearest_config(file)
    return own is not None and folder_of(own) == folder_of(config.path_then)


def nearest_config(file: File) -> str | None:
    return graph_of(file).revision.nearest(folder_of(file.path_then), *BUILD_CONFIGS)


@fact
def pages_of(config: File) -> list[File]:
    change = config.project.change
    pages = map(config.neighbour, list_pages(config.path, {**change.texts, **change.files}))
    return [page for page in pages if "module" in page.text and _is_in_app(config, page)]


def reach_of(config: File, file: File, node: Node) -> Reach:
    return Reach.NEVER if _is_kept_out(config, file, node) else _reach_of_file(config, file)


def _is_kept_out(config: File, file: File, node: Node) -> bool:
    """With pages of its own, an app has no framework that takes a `loader` out of what the browser gets."""
    holders = (each for each in node.ancestors() if each.type in ("function", "call"))
    for_server = (each["consequence"] for each in node.ancestors() if each["condition"].dotted == "import.meta.env.SSR")
    return (
        any(stays_on_server(file, each) for each in (node, *holders))
        or any(node in branch for branch in for_server)
        or (file.language.is_embedded and not is_client_code(file, node))
        or (not pages_of(config) and on_server(file, node))
    )


@fact
def _reach_of_file(config: File, home: File) -> Reach:
    """Up through its importers. One of the app's files that nothing imports may be loaded in a way that is not seen."""
    files, seen, has_loose_end, is_explained = [home], {home.path_then}, False, False
    for file in files:
        if file.path_then in _entries(config):
            return Reach.SHOWN
        is_apart = _is_apart(config, file)
        is_cut = stays_on_server(file, NOTHING) or (not pages_of(config) and is_server_file(file))
        importers = [] if is_cut else importers_of(file)
        is_explained = is_explained or is_apart or is_cut
        has_loose_end = has_loose_end or not (importers or is_apart or is_cut)
        files += filter(None, (graph_of(file).file(path) for path in importers if path not in seen))
        seen.update(importers)
    return Reach.PRESUMED if has_loose_end or not is_explained else Reach.NEVER


@fact
def _entries(config: File) -> set[str]:
    """A leading slash stands for Vite's root, which is the page's folder or the configuration's."""
    named = ((page, each) for page in pages_of(config) for each in _SCRIPT.findall(page.text))
    return {join(folder_of(file.path_then), each) for page, each in named for file in (page, config)}


def _is_apart(config: File, file: File) -> bool:
    """Whether it is no part of the app, unless the app imports it."""
    path = file.path.removeprefix(f"{folder_of(config.path)}/")
    is_tool = is_build_script(path) and not path.startswith("src/")
    return is_tool or path.startswith(_BACKEND) or is_server_file(file) or not _is_in_app(config, file)
