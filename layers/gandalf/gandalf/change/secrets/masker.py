"""Turning a secret into its marker, which is the step that every way of finding one ends with."""

import re
from collections.abc import Callable
from typing import NamedTuple

from gandalf.change.regex import lazy_regex
from gandalf.change.secrets import marker, values
from gandalf.change.secrets.formats import FORMATS
from gandalf.change.secrets.known import KnownSecrets
from gandalf.change.secrets.providers import SHAPES, mask_keys

_PASSWORD_KINDS = {marker.ENV_SECRET, marker.ASSIGNED_SECRET, marker.CONNECTION_STRING, marker.COMMAND_PASSWORD}
_KEY_KINDS = {marker.PRIVATE_KEY, *(each.kind for each in FORMATS if each.certain), *(each.kind for each in SHAPES)}
# These stop a deploy.
CERTAIN_KINDS = frozenset(_PASSWORD_KINDS | _KEY_KINDS)
# A person may have chosen a value of these kinds. The others are generated.
_CHOSEN_KINDS = {*_PASSWORD_KINDS, marker.POSSIBLE_SECRET, marker.LOCAL_PASSWORD}
_GENERATION = lazy_regex(r"(?:[_-]?v?\d{1,4}|_(?:old|new|next|previous|current))\Z", re.IGNORECASE)


class Masker(NamedTuple):
    """For the text of one file. Each value that it masks is added to `known`."""

    known: KnownSecrets
    path: str
    # False for a test, an example or a document.
    is_live: bool
    # Leaves out the rules that `legacy_redact` must not apply.
    legacy: bool = False

    def mask_all(self, pattern: re.Pattern[str], text: str, kind_of: Callable[[re.Match[str]], str | None]) -> str:
        """`kind_of` says what kind of secret a match is, if any."""
        return pattern.sub(lambda match: self.mask(match, kind_of(match)), text)

    def mask(self, match: re.Match[str], kind: str | None) -> str:
        """The match, with a marker for its `secret` group, or else for all of it."""
        if kind is None:
            return match[0]
        group = "secret" if "secret" in match.re.groupindex else 0
        start, end = match.span(group)
        return match.string[match.start() : start] + self._marker(kind, match[group]) + match.string[end : match.end()]

    def mask_provider_keys(self, text: str) -> str:
        return text if self.legacy else mask_keys(text, self.mask)

    def is_secret(self, name: str, value: str) -> bool:
        return values.is_secret(name if self.legacy else _GENERATION.sub("", name), value)

    def _marker(self, kind: str, value: str) -> str:
        if self.legacy and value.startswith(tuple("<[{$%(")):
            return value
        certain = kind in CERTAIN_KINDS
        if not certain and (keyed := self.mask_provider_keys(value)) != value and len(marker.MARKER.sub("", keyed)) < 8:
            return keyed  # it is a provider's key, with next to nothing around it
        guessable = values.is_guessable(value) if kind in _CHOSEN_KINDS else len(value) < 16
        if not guessable or kind in _CHOSEN_KINDS:
            self.known.follow(value, guessable, certain)
        return str(self.known.add(kind, value, guessable))
