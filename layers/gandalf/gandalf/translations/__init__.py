"""Every text in English and in French, from the one catalogue in `catalogue/*.toml`.

A label is `key = ["English", "French"]`. A sentence that stands in the code is `"English" = "French"`.
In either, `one|many` is chosen by the value named `n`.

A sentence that is stored or sent, such as a bundle's note or a priority rule, stays in English, since its reader's
language is not known yet. `Translator.retell` finds it in the catalogue again, unless it formats a value as in `{x:,}`.
"""

import re
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path
from string import Formatter
from typing import NamedTuple, Self

_CATALOGUE = Path(__file__).with_name("catalogue")
_FRENCH_DIGITS = str.maketrans({",": "\u202f", ".": ","})
# With fewer characters of its own, as in "{a} and {b}", a sentence would be seen in any text.
_MIN_RECOGNISED = 10
_MAX_NESTING = 4


class Language(StrEnum):
    EN = "en"
    FR = "fr"


class Message(str):
    """An English sentence that can still be said in French: `Message("{path} is empty", path=path)`."""

    template: str
    values: dict[str, object]

    def __new__(cls, template: str, /, **values: object) -> Self:
        message = super().__new__(cls, _fill(template, Language.EN, values))
        message.template, message.values = template, values
        return message

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, object]]:
        return (self.template,), self.values

    def __str__(self) -> Self:
        """So that `str(error)` is still the message that the error was raised with."""
        return self

    @classmethod
    def joined(cls, parts: Iterable[object], separator: str = ", ") -> Self:
        """The parts and the separator are messages, or else are the same in every language."""
        values = {f"part{index}": part for index, part in enumerate(parts)}
        return cls("{separator}".join(f"{{{name}}}" for name in values), separator=separator, **values)


@dataclass(frozen=True)
class Translator:
    """`Translator(language)("files", n=3)` is "3 files"."""

    language: Language

    def __call__(self, key: str, /, **values: object) -> str:
        if (texts := look_up(key)) is None:
            raise KeyError(key)
        return self._say(texts[self.language is Language.FR], values)

    def tell(self, text: str | Exception) -> str:
        """A message, or an error that was raised with one. Any other text stays as it is."""
        message = text.args[0] if isinstance(text, Exception) and text.args else text
        if isinstance(message, Message) and self.language is not Language.EN:
            texts = look_up(message.template)
            return self._say(texts[1] if texts else message.template, message.values)
        return str(text)

    def retell(self, text: str) -> str:
        """As `tell`, for a text of ours that was stored or sent, and so is no longer a `Message`."""
        return text if self.language is Language.EN else self.tell(recognise(text))

    def label(self, key: str, text: str) -> str:
        return self("labelled", label=self(key), text=text)

    def number(self, value: float, decimals: int = 0) -> str:
        digits = f"{value:,.{decimals}f}"
        return digits.translate(_FRENCH_DIGITS) if self.language is Language.FR else digits

    def cost(self, dollars: float | None) -> str:
        """Neither an unknown cost nor a tiny one reads as zero."""
        if dollars is None:
            return self("cost.unknown")
        if 0 < dollars < 0.0001:
            return "< " + self.cost(0.0001)
        return self("money", amount=self.number(dollars, 4 if 0 < dollars < 0.1 else 2))

    def _say(self, template: str, values: dict[str, object]) -> str:
        told = {name: self.tell(text) for name, each in values.items() if isinstance(text := str(each), Message)}
        return _fill(template, self.language, values | told)


class _Form(NamedTuple):
    """A sentence in the singular or the plural, cut at its values."""

    template: str
    fixed: list[str]
    names: list[str]
    n: int | None

    def values_in(self, text: str) -> dict[str, str] | None:
        if not self.names:
            return {} if [text] == self.fixed else None
        first, *inner, last = self.fixed
        if not (text.startswith(first) and text[len(first) :].endswith(last)):
            return None
        values, rest = [], text.removeprefix(first).removesuffix(last)
        for separator in inner:
            if not separator or separator not in rest:
                return None
            value, _, rest = rest.partition(separator)
            values.append(value)
        found = dict(zip(self.names, [*values, rest], strict=True))
        return found if re.fullmatch("[0-9]{1,9}", found.get("n", "0")) else None


def list_first(items: Sequence[object], most: int) -> str:
    """As in "a, b and 3 more"."""
    shown = ", ".join(map(str, items[:most]))
    return Message("{shown} and {n} more", shown=shown, n=len(items) - most) if len(items) > most else shown


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + "…"


def recognise(text: str, depth: int = _MAX_NESTING) -> str:
    """The message whose English this is, or else the text."""
    for form in _forms() if depth and not isinstance(text, Message) else ():
        if (found := form.values_in(text)) is not None:
            # A value of one word is a name or a path.
            values = {name: recognise(each, depth - 1) if " " in each else each for name, each in found.items()}
            n = int(found["n"]) if "n" in found else form.n
            return Message(form.template, **(values if n is None else {**values, "n": n}))
    return text


def look_up(key: str) -> tuple[str, str] | None:
    """Its English and its French."""
    entry = next((table[key] for table in map(_read, _files()) if key in table), None)
    return None if entry is None else (key, entry) if isinstance(entry, str) else (entry[0], entry[1])


def _fill(template: str, language: Language, values: dict[str, object]) -> str:
    forms = template.split("|") if "n" in values else [template]
    singular = (0, 1) if language is Language.FR else (1,)
    form = forms[0 if values.get("n") in singular else -1]
    return _FrenchNumbers().vformat(form, (), values) if language is Language.FR else form.format(**values)


class _FrenchNumbers(Formatter):
    def format_field(self, value: object, format_spec: str) -> str:
        text = format(value, format_spec)
        return text.translate(_FRENCH_DIGITS) if format_spec and isinstance(value, int | float) else text


@cache
def _forms() -> list[_Form]:
    """The most specific come first: those that open with words of their own, and then the longest."""
    forms = []
    for template in (key for file in _files() for key, entry in _read(file).items() if isinstance(entry, str)):
        for n, form in enumerate(template.split("|"), 1):
            parts = re.split(r"\{(\w+)\}", form)
            if parts[0] or len("".join(parts[::2])) >= _MIN_RECOGNISED:
                forms.append(_Form(template, parts[::2], parts[1::2], n if "|" in template else None))
    return sorted(forms, key=lambda form: (not form.fixed[0], -len("".join(form.fixed))))


@cache
def _files() -> list[Path]:
    """A report's words come first, so that a command reads no others."""
    return sorted(_CATALOGUE.glob("*.toml"), key=lambda file: file.stem != "report")


@cache
def _read(file: Path) -> dict[str, str | list[str]]:
    return tomllib.loads(file.read_text("utf-8"))


# Separators for `Message.joined`.
AND, COLON, SEMICOLON = Message(" and "), Message(": "), Message("; ")
