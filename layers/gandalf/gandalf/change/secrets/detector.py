"""Finding the secrets in a text: the kinds of search, in their order."""

import re
from functools import partial
from typing import NamedTuple

from gandalf.change.paths import any_of, holds_live_secrets, is_env_file, is_prose, word
from gandalf.change.regex import lazy_regex
from gandalf.change.secrets import marker
from gandalf.change.secrets.assignments import mask_assignments, mask_declarations
from gandalf.change.secrets.env import mask_env
from gandalf.change.secrets.formats import FORMATS, SecretFormat
from gandalf.change.secrets.known import KnownSecrets
from gandalf.change.secrets.masker import Masker
from gandalf.change.secrets.passwords import mask_commands, mask_connections
from gandalf.change.secrets.providers import long_words
from gandalf.change.secrets.values import is_stand_in, looks_random

_BASE64 = "[A-Za-z0-9+/=]"
_PEM = lazy_regex(
    r"(-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:\s*+(?:Proc-Type|DEK-Info|Version|Comment):[^\n]{0,80})*+)"
    rf"((?:[\s\"'`,+#*>]|\\++[nr]?|{_BASE64}{{16,}}+|{_BASE64}{{1,15}}+(?=(?:\\+[nr]|[\s\"'`,+#*>]){{0,40}}-----END))*+)"
)
_PEM_CHUNK = lazy_regex(rf"\\+[nr]|(?P<secret>{_BASE64}{{2,}})")
# A hunk can show the middle or the end of a key without its first line.
_PEM_ROW = lazy_regex(
    rf"""^[ \t"'+]{{0,40}}?(?P<secret>{_BASE64}{{64,76}}+(?=(?:\\n)?["' +,]{{0,4}}$)"""
    rf"""|{_BASE64}{{2,76}}+(?=(?:\\n)?["' +,]{{0,4}}\n[ \t"'+]{{0,40}}-----END [A-Z0-9 ]{{0,20}}PRIVATE))""",
    re.MULTILINE,
)
_MAY_BE_PEM_ROW = lazy_regex(rf"{_BASE64}{{64}}")
# Stored fingerprints depend on this list, so it must not follow the table of path roles.
_was_not_live = any_of(word("tests?|spec|e2e|fixtures?|mocks?|examples?|sample|template|seeds?|docs?|mdx?"))


def redact(text: str, path: str = "", known: KnownSecrets | None = None) -> str:
    """Redacting twice changes nothing.

    `path` tells an env file, and a fixture from code that ships. What is `known` from other texts is masked too.
    """
    detector = Detector(known.copy() if known else KnownSecrets())
    return detector.found.conceal(detector.mask_copies(detector.mask(text, path), path))


def legacy_redact(text: str, path: str) -> str:
    """Masks with the first release's rules alone, since stored dismissals hash the lines that those gave.

    Its digests confirm guesses, so nothing that it gives may be kept or sent.
    """
    masker = Masker(KnownSecrets(), path, not _was_not_live(path), legacy=True)
    text = _mask_by_form(masker, text)
    text = mask_env(masker, text) if is_env_file(path) else mask_assignments(masker, text)
    return text.replace(f"[REDACTED:{marker.ENV_DATA}:", f"[REDACTED:{marker.ENV_VALUE}:")


class Detector(NamedTuple):
    """Its markers all hold digests, so what it gives must pass through `found.conceal` before it goes anywhere."""

    found: KnownSecrets

    def mask(self, text: str, path: str = "") -> str:
        """Providers' keys come late, so that adding one renames no finding that an assignment already gave."""
        masker = Masker(self.found, path, holds_live_secrets(path))
        text = _mask_by_form(masker, text)
        if is_env_file(path):
            return masker.mask_provider_keys(mask_env(masker, mask_connections(masker, text)))
        text = masker.mask_provider_keys(mask_assignments(masker, text))
        return mask_declarations(masker, mask_connections(masker, text))

    def mask_copies(self, text: str, path: str = "") -> str:
        """For a text that has been through `mask`. A new marker can alter how its line reads, hence the second look."""
        masked = self.found.mask_copies(text, is_prose(path))
        return text if masked == text else self.mask(masked, path)


def _mask_by_form(masker: Masker, text: str) -> str:
    """The secrets that need no name beside them. A look at the long words rules most of them out at little cost."""
    if "-----BEGIN " in text:
        text = _PEM.sub(partial(_mask_pem, masker), text)
    words = "\n".join(long_words(text))
    has_key = words and any(each.pattern.search(words) for each in FORMATS if each.is_one_word)
    for each in FORMATS:
        if has_key or not each.is_one_word:
            text = masker.mask_all(each.pattern, text, partial(_format_kind, masker, each))
    text = text if masker.legacy else mask_commands(masker, text)
    may_have_row = "-----END " in text or _MAY_BE_PEM_ROW.search(words)
    return masker.mask_all(_PEM_ROW, text, _pem_row_kind) if may_have_row else text


def _format_kind(masker: Masker, form: SecretFormat, match: re.Match[str]) -> str | None:
    if not form.accepts(match) or marker.MARKER.search(match[0]):
        return None
    is_example = form.kind == marker.CONNECTION_STRING and is_stand_in(match["secret"], masker.is_live)
    return marker.LOCAL_PASSWORD if is_example and not masker.legacy else form.kind


def _mask_pem(masker: Masker, match: re.Match[str]) -> str:
    if len(set(match[2])) < 24:  # code that names the header, or a key left out of an example
        return match[0]
    return match[1] + masker.mask_all(_PEM_CHUNK, match[2], lambda row: marker.PRIVATE_KEY if row["secret"] else None)


def _pem_row_kind(match: re.Match[str]) -> str | None:
    row = match["secret"]
    return marker.KEY_DATA if len(row) < 64 or (looks_random(row) and row not in (row.lower(), row.upper())) else None
