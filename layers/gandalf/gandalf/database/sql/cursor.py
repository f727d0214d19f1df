"""Reading a statement's tokens from left to right."""

from gandalf.database.operations import PUBLIC, Operation, QualifiedName, Step
from gandalf.database.script import TextSpan
from gandalf.database.sql.tokens import SqlToken, TokenKind, Tokens, UnreadableError, split_at, tokenize

# How an item of CREATE TABLE starts that is no column.
TABLE_CONSTRAINTS = ("constraint", "primary key", "foreign key", "unique", "check", "exclude", "like")


class Cursor:
    """`at` is the index of the next token. A name that has no schema is taken to be in `schema`."""

    def __init__(self, span: TextSpan, schema: str = PUBLIC, tokens: Tokens | None = None, at: int = 0) -> None:
        self.span, self.schema, self.at = span, schema, at
        self.tokens = tokenize(span) if tokens is None else tokens

    @property
    def rest(self) -> Tokens:
        return self.tokens[self.at :]

    def peek(self) -> str:
        return self.tokens[self.at].bare if self.at < len(self.tokens) else ""

    def accept(self, *phrases: str) -> str:
        """Step over the first of the phrases that comes next, and return it."""
        first = self.peek()
        for phrase in phrases:
            if first and phrase.startswith(first) and self._matches(words := phrase.split(), self.at):
                self.at += len(words)
                return phrase
        return ""

    def after(self, phrase: str) -> "Cursor | None":
        """A cursor at what follows the phrase, if that stands further on and outside brackets."""
        words = phrase.split()
        for index in range(self.at, len(self.tokens)):
            if self.tokens[index].bare == words[0] and self._matches(words, index):
                return Cursor(self.span, self.schema, self.tokens, index + len(words))
        return None

    def has(self, *phrases: str) -> bool:
        return any(map(self.after, phrases))

    def identifier(self) -> str:
        if self.at >= len(self.tokens) or not self.tokens[self.at].is_name:
            raise UnreadableError
        self.at += 1
        return self.tokens[self.at - 1].text

    def name(self) -> QualifiedName:
        parts = [self.schema, self.identifier()]
        while self.accept("."):
            parts.append(self.identifier())
        if self.peek() in ("{", "$", "%") or "$" in parts[-1]:  # a template's placeholder
            raise UnreadableError
        return QualifiedName(*parts[-2:])

    def names(self) -> list[QualifiedName]:
        """A list with commas. A function's arguments are stepped over."""
        names = [self.name()]
        self.group()
        while self.accept(","):
            names.append(self.name())
            self.group()
        return names

    def group(self) -> Tokens:
        """What is in the brackets that come next, if any do."""
        if self.peek() != "(" or self.tokens[self.at].kind is not TokenKind.GROUP:
            return ()
        self.at += 1
        return self.tokens[self.at - 1].inner

    def items(self, tokens: Tokens) -> list["Cursor"]:
        """A cursor for each item of a list with commas."""
        return [Cursor(self.span_of(item[0], item[-1]), self.schema, item) for item in split_at(tokens) if item]

    def span_of(self, first: SqlToken, last: SqlToken | None = None) -> TextSpan:
        return self.span.at(first.start, (last or first).end)

    def step(self, operation: Operation) -> Step:
        return Step(operation, self.span)

    def _matches(self, words: list[str], index: int) -> bool:
        return [token.bare for token in self.tokens[index : index + len(words)]] == words
