"""Finding the secrets in a text."""

import re
from functools import partial

from gandalf.change.paths import has_bare_values, holds_live_secrets, is_env_file, is_prose
from gandalf.change.secrets import env
from gandalf.change.secrets.commands import mask_commands
from gandalf.change.secrets.connections import mask_connections
from gandalf.change.secrets.declarations import mask_declarations
from gandalf.change.secrets.formats import FORMATS, SecretFormat
from gandalf.change.secrets.known import KnownSecrets
from gandalf.change.secrets.marker import (
    ASSIGNED_SECRET,
    COMMAND_PASSWORD,
    CONNECTION_STRING,
    ENV_DATA,
    ENV_SECRET,
    ENV_VALUE,
    KEY_DATA,
    LOCAL_PASSWORD,
    MARKER,
    POSSIBLE_SECRET,
    PRIVATE_KEY,
)
from gandalf.change.secrets.providers import SHAPES, mask_keys
from gandalf.change.secrets.quoting import interpolates, open_quote
from gandalf.change.secrets.values import is_guessable, is_public, is_scrambled, is_secret, is_stand_in, looks_random

_PASSWORD_KINDS = {ENV_SECRET, ASSIGNED_SECRET, CONNECTION_STRING, COMMAND_PASSWORD}
CERTAIN_KINDS = frozenset(
    {PRIVATE_KEY, *_PASSWORD_KINDS} | {each.kind for each in FORMATS if each.certain} | {each.kind for each in SHAPES}
)
# A person may have chosen a value of these kinds. The others are generated.
_CHOSEN_KINDS = {*_PASSWORD_KINDS, POSSIBLE_SECRET, LOCAL_PASSWORD}

_BASE64 = "[A-Za-z0-9+/=]"
_PEM = re.compile(
    r"(-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:\s*+(?:Proc-Type|DEK-Info|Version|Comment):[^\n]{0,80})*+)"
    rf"((?:[\s\"'`,+#*>]|\\++[nr]?|{_BASE64}{{16,}}+|{_BASE64}{{1,15}}+(?=(?:\\+[nr]|[\s\"'`,+#*>]){{0,40}}-----END))*+)"
)
_PEM_CHUNK = re.compile(rf"\\+[nr]|(?P<secret>{_BASE64}{{2,}})")
# A hunk can show the middle or the end of a key without its first line.
_PEM_ROW = re.compile(
    rf"""^[ \t"'+]{{0,40}}?(?P<secret>{_BASE64}{{64,76}}+(?=(?:\\n)?["' +,]{{0,4}}$)"""
    rf"""|{_BASE64}{{2,76}}+(?=(?:\\n)?["' +,]{{0,4}}\n[ \t"'+]{{0,40}}-----END [A-Z0-9 ]{{0,20}}PRIVATE))""",
    re.MULTILINE,
)
_SECRET_WORDS = re.compile("secret|pass|pwd|token|key|credential|bearer")
_ASSIGNMENT = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]{3,60}+)["'\]]{0,2}(?:: ?[\w\[\]]{3,20})?"""
    r"""[ \t]{0,20}(?:[:=]>?|:=|\|\||\?\?|(?<=["']),)[ \t]{0,20}"""
    r"""(?:(?:\n[ \t]{0,40}|[bru])(?=["'`]))?(?P<quote>["'`]?)(?P<secret>[^\s"'`\\]{8,500}+)(?P=quote)"""
)
# A formatter moves a long value to the line after one of these.
_OPEN_ENDS = ("=", ":", "||", "??")
# In a URL's query or a connection string.
_PARAMETER = re.compile(r"[?&;](?P<name>[\w-]{3,60}+)=(?P<quote>)(?P<secret>[\w+/=-]{16,500}+)(?![.(\[])")
_BEARER = re.compile(r"Bearer (?P<secret>[\w.~+/=-]{20,500})")
_XML_VALUE = re.compile(
    r"""(?:<| key="| name=")(?P<name>[\w.:-]{3,60}+)(?P<quote>>|" value=")(?P<secret>[^\s"<]{8,500}+)(?=</|")"""
)
# Such as `secrets.S3_KEY`.
_REFERENCE = re.compile(r"\$?[A-Za-z][a-z_]{2,}\.[\w.-]+")
_PUNCTUATED = re.compile(r"[\w+/=~.!@#$%^&*?-]+")
# A slot in a template, a range in a pattern, or a wrapper such as `env(S3_KEY)`.
_NOT_LITERAL = re.compile(r"\{[\w.]*(?:[\[(:!].*)?\}|%\(\w+\)[sdr]|\[.*(?:a-z|A-Z|0-9).*\]|\A[\w.:@]+[(\[{].*[)\]}]\Z")
_GENERATION = re.compile(r"(?:[_-]?v?\d{1,4}|_(?:old|new|next|previous|current))\Z", re.IGNORECASE)
# In a command: what it assigns, unless that runs something too, and its long words.
_SHELL_VALUE = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]++)=(?P<value>'[^']*+'|"(?:(?!\$\()[^"`])*+"|(?:(?!\$\()[^\s"'`;|&)])++)"""
)
_SHELL_WORD = re.compile(rf"{MARKER.pattern}|(?P<secret>[\w+=-]{{10,}}+)")
_ENV_ROW = re.compile(r"(?P<name>[ \t]*+(?:#[ \t]*+)?(?:export[ \t]++)?[\w.-]++[ \t]*+)(?P<sign>=[ \t]*+)(?P<value>.*)")


def redact(text: str, path: str = "", known: KnownSecrets | None = None) -> str:
    """Redacting twice changes nothing.

    `path` tells an env file, and a fixture from code that ships. What is `known` from other texts is masked too.
    """
    detector = Detector(known.copy() if known else KnownSecrets())
    return detector.found.conceal(detector.mask_copies(detector.mask(text, path), path))


class Detector:
    """Its markers all hold digests, so what it gives must pass through `found.conceal` before it goes anywhere."""

    def __init__(self, found: KnownSecrets) -> None:
        self.found = found

    def mask(self, text: str, path: str = "") -> str:
        """A provider's shape comes last, so that adding one renames no finding that its name already gave away."""
        ships = self._ships(path)
        text = _PEM.sub(self._mask_pem, text)
        for each in FORMATS:
            text = each.pattern.sub(partial(self._mask_format, each, ships), text)
        text = _PEM_ROW.sub(self._mask_pem_row, self._mask_commands(text, ships))
        if is_env_file(path):
            return self._mask_keys(self._mask_env(self._mask_connections(text, path), path, ships))
        return self._mask_rest(self._mask_keys(self._mask_assignments(text, ships)), path, ships)

    def mask_copies(self, text: str, path: str = "") -> str:
        """For a text that has been through `mask`. A new marker can alter how its line reads, hence the second look."""
        masked = self.found.mask_copies(text, is_prose(path))
        return text if masked == text else self.mask(masked, path)

    def _ships(self, path: str) -> bool:
        return holds_live_secrets(path)

    def _is_secret(self, name: str, value: str) -> bool:
        return is_secret(_GENERATION.sub("", name), value)

    def _is_stand_in(self, password: str, ships: bool) -> bool:
        return is_stand_in(password, ships)

    def _is_script(self, path: str) -> bool:
        return path.lower().endswith(".envrc")

    def _mask_connections(self, text: str, path: str) -> str:
        return mask_connections(text, path, self._mask)

    def _mask_keys(self, text: str) -> str:
        return mask_keys(text, self._mask)

    def _mask_commands(self, text: str, ships: bool) -> str:
        return mask_commands(text, ships, self._mask)

    def _mark(self, kind: str, value: str) -> str:
        certain = kind in CERTAIN_KINDS
        if not certain and (keyed := self._mask_keys(value)) != value and len(MARKER.sub("", keyed)) < 8:
            return keyed
        guessable = is_guessable(value) if kind in _CHOSEN_KINDS else len(value) < 16
        if not guessable or kind in _CHOSEN_KINDS:
            self.found.follow(value, guessable, certain)
        return str(self.found.add(kind, value, guessable))

    def _mask(self, match: re.Match[str], kind: str) -> str:
        group = "secret" if "secret" in match.re.groupindex else 0
        start, end = match.span(group)
        return match.string[match.start() : start] + self._mark(kind, match[group]) + match.string[end : match.end()]

    def _mask_format(self, each: SecretFormat, ships: bool, match: re.Match[str]) -> str:
        if not each.accepts(match) or MARKER.search(match[0]):
            return match[0]
        is_example = each.kind == CONNECTION_STRING and self._is_stand_in(match["secret"], ships)
        return self._mask(match, LOCAL_PASSWORD if is_example else each.kind)

    def _mask_pem(self, match: re.Match[str]) -> str:
        body = match[2]
        if len(set(body)) < 24:  # code that names the header, or a key left out of an example
            return match[0]
        return match[1] + _PEM_CHUNK.sub(lambda row: self._mask(row, PRIVATE_KEY) if row["secret"] else row[0], body)

    def _mask_pem_row(self, match: re.Match[str]) -> str:
        row = match["secret"]
        is_key = len(row) < 64 or (looks_random(row) and row not in (row.lower(), row.upper()))
        return self._mask(match, KEY_DATA) if is_key else match[0]

    def _mask_assignments(self, text: str, ships: bool) -> str:
        """Few lines name a secret, and finding those first is many times faster than one search of all."""
        rows, mask = text.split("\n"), partial(self._mask_assignment, ships)
        for index, lowered in enumerate(text.lower().split("\n")):
            if _SECRET_WORDS.search(lowered):
                span = slice(index, index + 1 + lowered.rstrip().endswith(_OPEN_ENDS))
                masked = _PARAMETER.sub(mask, _ASSIGNMENT.sub(mask, "\n".join(rows[span])))
                rows[span] = _BEARER.sub(self._mask_bearer, masked).split("\n")
        return "\n".join(rows)

    def _mask_rest(self, text: str, path: str, ships: bool) -> str:
        """Values that only the kind of file, or what stands around them, tells from code."""
        text = mask_declarations(self._mask_connections(text, path), partial(self._mask_declared, ships))
        if path.lower().endswith((".xml", ".config")):
            return _XML_VALUE.sub(partial(self._mask_assignment, ships), text)
        mask = partial(self._mask_punctuated, path, ships)
        rows = text.split("\n")
        return "\n".join(_ASSIGNMENT.sub(mask, row) if _SECRET_WORDS.search(row.lower()) else row for row in rows)

    def _mask_declared(self, ships: bool, name: str, match: re.Match[str]) -> str:
        value = match["secret"]
        if MARKER.search(value) or _REFERENCE.fullmatch(value) or not self._is_secret(name, value):
            return match[0]
        if not is_guessable(value) or (value.isalnum() and looks_random(value)):
            return self._mask(match, _assigned_kind(name, ships))
        return self._mask(match, POSSIBLE_SECRET) if "passw" in name.lower() and re.search(r"\d", value) else match[0]

    def _mask_bearer(self, match: re.Match[str]) -> str:
        is_token = is_secret("token", match["secret"]) and looks_random(match["secret"])
        return self._mask(match, POSSIBLE_SECRET) if is_token else match[0]

    def _mask_assignment(self, ships: bool, match: re.Match[str]) -> str:
        value = match["secret"]
        # Masked text is hidden from the review, so nothing that could be code is masked.
        is_code = re.search(r"[(){}\[\]<>]" if match["quote"] else r"[^\w+/=-]", value)
        if is_code or not self._is_secret(match["name"], value):
            return match[0]
        if looks_random(value):
            kind = _assigned_kind(match["name"], ships)
            keyed = self._mask_keys(match[0]) if kind == POSSIBLE_SECRET else match[0]  # a name can be a key's sign
            return keyed if MARKER.search(keyed) and value[-8:] not in keyed else self._mask(match, kind)
        typed_password = match["quote"] and "passw" in match["name"].lower() and re.search(r"\d", value)
        return self._mask(match, POSSIBLE_SECRET) if typed_password else match[0]

    def _mask_punctuated(self, path: str, ships: bool, match: re.Match[str]) -> str:
        is_data = (_PUNCTUATED.fullmatch(match["secret"]) and has_bare_values(path)) or _is_random_string(path, match)
        return self._mask_declared(ships, match["name"], match) if is_data else match[0]

    def _mask_env(self, text: str, path: str, ships: bool) -> str:
        is_script, rows, quote = self._is_script(path), [], ""
        for row in text.split("\n"):
            runs = is_script and not quote and env.is_command(row)
            rows.append(self._mask_env_command(row, ships) if runs else self._mask_env_row(row, ships))
            if is_script and (quote or not runs):  # a value may span lines
                code = quote + (row if quote else re.split(r"(?:^|\s)#", row)[0])
                quote = open_quote(code, len(code))
        return "\n".join(rows)

    def _mask_env_command(self, row: str, ships: bool) -> str:
        def mask_value(match: re.Match[str]) -> str:
            return f"{match['name']}={self._mask_env_value(match['name'], match['value'], ships)}"

        def mask_word(match: re.Match[str]) -> str:
            is_token = match["secret"] and any(map(is_scrambled, [match[0], *re.split("[_=-]", match[0])]))
            return self._mask_env_value("", match[0]) if is_token else match[0]

        code = re.split(r"\s#(?=[^\"']*\Z)", row)[0]  # a comment may hold anything
        return _SHELL_WORD.sub(mask_word, self._mask_keys(_SHELL_VALUE.sub(mask_value, code)))

    def _mask_env_row(self, row: str, ships: bool) -> str:
        match = _ENV_ROW.fullmatch(row)
        if not match:  # a comment, or the rest of a value that spans lines
            is_comment = row.lstrip().startswith("#")
            return self._mask_assignments(row, ships) if is_comment else self._mask_env_value("", row)
        is_padded_end = looks_random(match["name"]) and not match["value"].strip("=\"'")  # of a base64 value
        if is_padded_end or self._mask_keys(match["name"]) != match["name"]:
            return self._mask_env_value("", row)
        name = match["name"].replace("#", " ").split()[-1]
        return match["name"] + match["sign"] + self._mask_env_value(name, match["value"], ships)

    def _mask_env_value(self, name: str, written: str, ships: bool = False) -> str:
        """A value that holds a known secret becomes that secret's marker, and nothing else of it stays."""
        uncommented = re.split(r"\s#", written)[0]
        whole, value = written.strip("\"' \t"), uncommented.strip("\"' \t")
        is_certain = ships and self._is_secret(name, value) and looks_random(value)
        if found := MARKER.search(written if is_certain else self._mask_keys(written)):
            return found[0]
        if not whole:
            return written
        if not is_certain and self._is_plain(name, value):
            return uncommented  # a comment may hold anything
        guessable = is_guessable(value)
        if not is_public(name, value) and (env.names_credential(name) or not guessable):
            self.found.follow(value, guessable, is_certain)
        kind = ENV_SECRET if is_certain else ENV_VALUE if guessable else ENV_DATA
        return str(self.found.add(kind, whole, guessable))

    def _is_plain(self, name: str, value: str) -> bool:
        return bool(name) and env.is_plain(name, value)


def _is_random_string(path: str, match: re.Match[str]) -> bool:
    """A string that interpolates nothing is no code, whatever brackets it holds."""
    value, quote = match["secret"], match["quote"]
    if quote not in ("'", '"') or is_guessable(value) or _NOT_LITERAL.search(value):
        return False
    is_between_strings = open_quote(match.string, match.start("quote"))
    return not is_between_strings and not ("$" in value and interpolates(path, quote))


def _assigned_kind(name: str, ships: bool) -> str:
    return ASSIGNED_SECRET if ships and re.search("secret|passw|private", name, re.IGNORECASE) else POSSIBLE_SECRET
