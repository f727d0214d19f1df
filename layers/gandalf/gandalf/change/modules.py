"""Which module of the project a file belongs to."""

from collections.abc import Iterable

from gandalf.change.regex import lazy_regex
from gandalf.settings import Settings
from gandalf.settings.model import compile_patterns

ROOT_MODULE = "root"
# Folders that say how a project is laid out, not what a part of it is about. So do Next.js's `(group)` and `[param]`.
_LAYOUT = lazy_regex(r"src|app|apps|packages|pages|api|lib|features|modules|[(\[@].*")


def group_by_module(paths: Iterable[str], settings: Settings) -> dict[str, list[str]]:
    declared = {name: compile_patterns(module.paths) for name, module in settings.modules.items()}
    groups: dict[str, list[str]] = {}
    for path in paths:
        name = next((name for name, spec in declared.items() if spec.match_file(path)), None)
        groups.setdefault(name or infer_module(path), []).append(path)
    return groups


def infer_module(path: str) -> str:
    folders = [each for each in path.split("/")[:-1] if each not in ("", ".", "..")]
    specific = (folder for folder in folders if not _LAYOUT.fullmatch(folder))
    return next(specific, folders[-1] if folders else ROOT_MODULE)


def spec_paths(module: str, settings: Settings) -> list[str]:
    """Where a module's spec and docs may stand, the spec first."""
    declared = settings.modules.get(module)
    if declared and (declared.spec or declared.docs):
        return [path for path in (declared.spec, *declared.docs) if path]
    return [f"{folder}/{module}.md" for folder in ("specs", "docs/specs", "docs")]
