"""What stands in a secret's place."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from gandalf.change.regex import lazy_regex

MARKER = lazy_regex(r"\[REDACTED:(?P<kind>[a-z0-9-]{1,40}):(?P<digest>[0-9a-f]{8})\]")

PRIVATE_KEY = "private-key"
KEY_STORE = "key-store"
KEY_DATA = "key-data"
ENV_SECRET = "env-secret"
ENV_DATA = "env-data"
ENV_VALUE = "env-value"
ASSIGNED_SECRET = "assigned-secret"
POSSIBLE_SECRET = "possible-secret"
CONNECTION_STRING = "connection-string"
COMMAND_PASSWORD = "command-password"
LOCAL_PASSWORD = "local-password"
# Another place where a value stands that was found elsewhere.
COPY = "copy"

# Masked out of caution, and not worth a word in the report.
SILENT_KINDS = frozenset({ENV_VALUE, ENV_DATA, KEY_DATA, LOCAL_PASSWORD, COPY})

# Any digest of a guessable value would confirm a guess, so its marker holds a serial number, which starts so.
_SERIAL = "00000"


class Marker(NamedTuple):
    kind: str
    digest: str

    def __str__(self) -> str:
        return f"[REDACTED:{self.kind}:{self.digest}]"

    @property
    def is_serial(self) -> bool:
        return self.digest.startswith(_SERIAL)


def markers(text: str) -> Iterator[Marker]:
    return (Marker(match["kind"], match["digest"]) for match in MARKER.finditer(text))


def digest_of(value: str) -> str:
    return hashlib.sha256(value.encode(errors="replace")).hexdigest()[:8]


def serial(number: int) -> str:
    return f"{_SERIAL}{min(number, 0xFFF):03x}"


# The serials of a value that replaces another on its line, and of any other that the change does not take away.
REPLACING, UNNUMBERED = serial(1), serial(0)
