"""A scanner that the settings declare, with its preset filled in."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from gandalf.settings.model import ScannerSettings, Settings, Severity, compile_patterns
from gandalf.settings.presets import MARKERS, PRESETS, SILENCING, Preset

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# Where a scanner usually looks for its settings, as in `.trivyignore`, `ruff.toml` and `eslint.config.js`.
_USUAL_CONFIG = [
    *(".{}", ".{}.*", ".{}ignore*", ".{}rc*", "{}.config.*", "{}.toml", "{}.y*ml", "{}.json"),
    "!/.github/workflows/*",
]


@dataclass(frozen=True)
class Scanner:
    name: str
    settings: ScannerSettings

    @property
    def preset(self) -> Preset:
        return PRESETS.get(self.name) or Preset(config=tuple(each.format(self.name) for each in _USUAL_CONFIG))

    @property
    def marker(self) -> str:
        """A regular expression for the comments that silence it."""
        return "|".join([marker_of(self.name), *map(re.escape, self.settings.suppressions)])

    def reads(self, path: str) -> bool:
        return self._paths.match_file(path)

    def severity_of(self, rule: str) -> Severity | None:
        given = self.settings.severities.get(rule) or self.preset.severities.get(rule)
        return Severity(given) if given else None

    @cached_property
    def _paths(self) -> "GitIgnoreSpec":
        """Patterns that only take files out start from the preset's."""
        own = self.settings.paths
        return compile_patterns([*self.preset.paths, *own] if all(each.startswith("!") for each in own) else own)


def marker_of(name: str) -> str:
    """Its known comments, and any like `NAME: ignore`. One of an unknown name may be a known one in a wrapper."""
    known = MARKERS.get(name, "|".join(MARKERS.values()))
    return rf"{known}|\b{re.escape(name)}(?::\s?|-)(?:[a-z]+-)?(?:{SILENCING})"


def declared_scanners(settings: Settings) -> dict[str, Scanner]:
    return {name: Scanner(name, each) for name, each in settings.scanners.items() if settings.enabled}
