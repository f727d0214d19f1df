"""The packages that a Python project installs."""

import re
import tomllib
from collections.abc import Iterator

from gandalf.code.imports.layout import strings, table

MANIFEST = re.compile(r"(?:^|/)(?:pyproject\.toml|Pipfile|[^/]*requirements[^/]*\.(?:txt|in))$")

_NAME = re.compile(r"[ \t]*+([A-Za-z][\w.-]*+)(?![:/+])")


def required_by(path: str, text: str) -> set[str]:
    """Each name as an import would spell it."""
    rows = text.split("\n") if path.endswith((".txt", ".in")) else _in_toml(text)
    return {re.sub(r"[.-]", "_", name[1].lower()) for name in map(_NAME.match, rows) if name}


def _in_toml(text: str) -> Iterator[str]:
    """Optional dependencies are passed over, since they often name the project itself."""
    try:
        values = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        return
    yield from strings(table(values.get("project")).get("dependencies"))
    yield from table(table(table(values.get("tool")).get("poetry")).get("dependencies"))
    yield from table(values.get("packages"))
