"""Reading a statement's tokens from left to right."""

from dataclasses import dataclass

from gandalf.database.operations import PUBLIC, Name, Operation, Step
from gandalf.database.script import Place
from gandalf.database.sql.tokens import TokenKind, Tokens, split_at


class UnreadableError(Exception):
    """A template's placeholder, another dialect or a mistake stands where a name should."""


@dataclass
class Cursor:
    """`schema` is the one that a name without a schema is in."""

    tokens: Tokens
    place: Place
    schema: str = PUBLIC
    at: int = 0

    @property
    def rest(self) -> Tokens:
        return self.tokens[self.at :]

    def peek(self) -> str:
        return self.tokens[self.at].bare if self.at < len(self.tokens) else ""

    def accept(self, *phrases: str) -> str:
        """Step over the first of the phrases that comes next, and return it."""
        first = self.peek()
        for phrase in phrases:
            if first and phrase.startswith(first) and self._stands(words := phrase.split(), self.at):
                self.at += len(words)
                return phrase
        return ""

    def after(self, phrase: str) -> "Cursor | None":
        """What follows the phrase, where it stands further on and outside brackets."""
        words = phrase.split()
        for index in range(self.at, len(self.tokens)):
            if self.tokens[index].text == words[0] and self._stands(words, index):
                return Cursor(self.tokens, self.place, self.schema, index + len(words))
        return None

    def has(self, *phrases: str) -> bool:
        return any(self.after(phrase) for phrase in phrases)

    def identifier(self) -> str:
        if self.at >= len(self.tokens) or not self.tokens[self.at].is_name:
            raise UnreadableError
        self.at += 1
        return self.tokens[self.at - 1].text

    def name(self) -> Name:
        parts = [self.schema, self.identifier()]
        while self.accept("."):
            parts.append(self.identifier())
        if self.peek() in ("{", "$", "%") or "$" in parts[-1]:
            raise UnreadableError
        return Name(*parts[-2:])

    def names(self) -> list[Name]:
        """A list with commas. A function's arguments are stepped over."""
        names = [self.name()]
        while (self.group(), self.accept(","))[1]:
            names.append(self.name())
        return names

    def group(self) -> Tokens:
        """What is in the brackets that come next, if any do."""
        if self.peek() != "(" or self.tokens[self.at].kind is not TokenKind.GROUP:
            return ()
        self.at += 1
        return self.tokens[self.at - 1].inner

    def items(self, tokens: Tokens) -> list["Cursor"]:
        """A cursor for each item of a list with commas."""
        parts = filter(None, split_at(tokens))
        return [Cursor(part, self.place.at(part[0].start, part[-1].end), self.schema) for part in parts]

    def step(self, operation: Operation) -> Step:
        return Step(operation, self.place)

    def _stands(self, words: list[str], index: int) -> bool:
        return [token.bare for token in self.tokens[index : index + len(words)]] == words
