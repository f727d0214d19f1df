"""One way by which a value reaches an expression. It holds no node, so it outlives the trees that it came from."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple, Self

from gandalf.code.node import Node
from gandalf.code.project import File

# The fields that are read from a value, in turn: `("query", "next")` for `req.query.next`.
Keys = tuple[str, ...]
# As the only key: whatever the value holds, however deep.
ANY = "*"

_MAX_PREFIX, _MAX_STEPS, _MAX_STEP_TEXT = 400, 12, 80


class FlowSource(Enum):
    FIELD = auto()  # of the query, the body or the path
    SEGMENT = auto()  # of the path, where the framework lets no slash into it
    HEADER = auto()  # or a cookie
    ARGUMENT = auto()  # of a server action
    ADDRESS = auto()  # of the page, as the browser reads it
    STORED = auto()  # a query's result, which a user may have written
    PARAMETER = auto()  # of an ordinary function, so its callers decide


# What a caller sends to the server.
SENT = frozenset((FlowSource.FIELD, FlowSource.SEGMENT, FlowSource.HEADER, FlowSource.ARGUMENT))


class FlowOrigin(NamedTuple):
    source: FlowSource
    # The variable or the call that gives it, told apart from every other.
    root: str
    keys: Keys
    # Of a parameter: where its function starts, its position and its name.
    parameter: tuple[int, int, str] = (-1, -1, "")

    def is_parameter_of(self, function: Node) -> bool:
        return self.parameter[0] == function.start


class FlowStep(NamedTuple):
    path: str
    line: int
    text: str

    @classmethod
    def at(cls, file: File, node: Node, text: str = "") -> Self:
        text = " ".join((text or node.text)[: 2 * _MAX_STEP_TEXT].split())
        return cls(file.path, node.line, text if len(text) <= _MAX_STEP_TEXT else f"{text[:_MAX_STEP_TEXT]}…")


@dataclass(frozen=True)
class Flow:
    origin: FlowOrigin
    steps: tuple[FlowStep, ...]
    # The text that has been put before it, with `{name}` for each part that is not a constant.
    prefix: str = ""
    # The text of each test that it has met on the way.
    tests: frozenset[str] = frozenset()
    is_number: bool = False
    # It has met something that may vet it, such as a schema that is out of sight.
    is_doubtful: bool = False

    @property
    def source(self) -> FlowSource:
        return self.origin.source

    @property
    def field(self) -> str:
        """The name under which it was sent."""
        return next((key for key in reversed(self.origin.keys) if not key.isdigit()), self.origin.parameter[2])

    def via(self, *steps: FlowStep) -> Self:
        """A long path keeps its two ends."""
        path = tuple(dict.fromkeys((*self.steps, *steps)))
        return replace(
            self, steps=path if len(path) <= _MAX_STEPS else path[: _MAX_STEPS // 2] + path[-_MAX_STEPS // 2 :]
        )

    def after(self, text: str) -> Self:
        return replace(self, prefix=(text + self.prefix)[:_MAX_PREFIX]) if text else self

    def tested(self, *tests: str) -> Self:
        return replace(self, tests=self.tests.union(tests)) if tests else self

    def as_number(self) -> Self:
        return replace(self, is_number=True)

    def doubted(self) -> Self:
        return replace(self, is_doubtful=True)

    def then(self, inner: "Flow") -> Self:
        """On through a function, of whose parameter `inner` is a flow."""
        return replace(
            self.after(inner.prefix).tested(*inner.tests).via(*inner.steps),
            is_number=self.is_number or inner.is_number,
            is_doubtful=self.is_doubtful or inner.is_doubtful,
        )
