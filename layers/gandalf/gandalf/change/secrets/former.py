"""Redaction as version 1 of the fingerprints first knew it, since stored dismissals hash the lines that it made.

Its digests confirm guesses, so nothing that it gives may be kept or sent.
"""

import re

from gandalf.change.secrets.detector import Detector
from gandalf.change.secrets.known import KnownSecrets
from gandalf.change.secrets.marker import ENV_DATA, ENV_VALUE
from gandalf.change.secrets.values import is_secret

_NOT_SHIPPED = re.compile(
    r"(?<![a-z])(?:tests?|spec|e2e|fixtures?|mocks?|examples?|sample|template|seeds?|docs?|mdx?)(?![a-z])"
)


def redact_as_formerly(text: str, path: str) -> str:
    return _FormerDetector(KnownSecrets()).mask(text, path).replace(f"[REDACTED:{ENV_DATA}:", f"[REDACTED:{ENV_VALUE}:")


class _FormerDetector(Detector):
    def _ships(self, path: str) -> bool:
        return not _NOT_SHIPPED.search(path.lower())

    def _mark(self, kind: str, value: str) -> str:
        return value if value.startswith(tuple("<[{$%(")) else super()._mark(kind, value)

    def _is_secret(self, name: str, value: str) -> bool:
        return is_secret(name, value)

    def _is_stand_in(self, password: str, ships: bool) -> bool:
        return False

    def _is_script(self, path: str) -> bool:
        return False

    def _mask_connections(self, text: str, path: str) -> str:
        return text

    def _mask_keys(self, text: str) -> str:
        return text

    def _mask_commands(self, text: str, ships: bool) -> str:
        return text

    def _mask_rest(self, text: str, path: str, ships: bool) -> str:
        return text

    def _is_plain(self, name: str, value: str) -> bool:
        return False
