"""What a migration does, in terms that SQL, Prisma, Django and Alembic share.

Operations are equal when they do the same, however they were written and wherever they stand.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from gandalf.database.script import Place

PUBLIC = "public"
CASCADE = "cascade"
NO_ACTION = "no action"
WRITES = frozenset({"insert", "update", "delete"})
PRIVILEGES = WRITES | {"select"}


class Name(NamedTuple):
    schema: str
    name: str

    def __str__(self) -> str:
        return self.name if self.schema == PUBLIC else f"{self.schema}.{self.name}"


class Protection(StrEnum):
    """What SQL that is built at run time can be seen to do, by the words that it holds."""

    SECURITY = "enable row level security"
    INVOKER = "security_invoker"
    SEARCH_PATH = "set search_path"
    REVOKE = "revoke all"
    DROP_POLICY = "drop policy"


class Operation:
    pass


@dataclass(frozen=True, slots=True)
class Step:
    """`new` is set on what the change introduces, and `removed` on what it takes out of the base."""

    operation: Operation
    place: Place
    new: bool = False
    removed: bool = False


@dataclass(frozen=True)
class OnTable(Operation):
    """An operation on a table or a view."""

    table: Name


@dataclass(frozen=True)
class CreateTable(OnTable):
    temporary: bool = False


@dataclass(frozen=True)
class DropTable(OnTable):
    if_exists: bool = False


@dataclass(frozen=True)
class RenameTable(OnTable):
    to: Name


@dataclass(frozen=True)
class EmptyTable(OnTable):
    pass


@dataclass(frozen=True)
class OnColumn(OnTable):
    column: str


@dataclass(frozen=True)
class AddColumn(OnColumn):
    """`filled` says that the database gives it a value. `inline` says that it is made with its table."""

    type: str = ""
    required: bool = False
    filled: bool = False
    inline: bool = False
    computed: bool = False  # from the row's other columns


@dataclass(frozen=True)
class DropColumn(OnColumn):
    if_exists: bool = False


@dataclass(frozen=True)
class RenameColumn(OnColumn):
    to: str


@dataclass(frozen=True)
class AlterColumn(OnColumn):
    """What is `None` stays as it was."""

    type: str | None = None
    required: bool | None = None
    filled: bool | None = None


@dataclass(frozen=True)
class AddForeignKey(OnTable):
    name: str
    columns: tuple[str, ...]
    target: Name
    on_delete: str = NO_ACTION


@dataclass(frozen=True)
class DropConstraint(OnTable):
    name: str


@dataclass(frozen=True)
class SetSecurity(OnTable):
    enabled: bool


class Condition(NamedTuple):
    text: str
    always_true: bool


@dataclass(frozen=True)
class OnPolicy(OnTable):
    name: str


@dataclass(frozen=True)
class CreatePolicy(OnPolicy):
    command: str
    roles: frozenset[str]
    using: Condition | None
    check: Condition | None
    restrictive: bool


@dataclass(frozen=True)
class AlterPolicy(OnPolicy):
    to: str
    roles: frozenset[str]
    using: Condition | None
    check: Condition | None


@dataclass(frozen=True)
class DropPolicy(OnPolicy):
    pass


@dataclass(frozen=True)
class CreateView(OnTable):
    """`invoker` is `None` where the view does not say whose rights it runs with."""

    sources: frozenset[Name]
    query: str
    invoker: bool | None
    materialized: bool


@dataclass(frozen=True)
class SetInvoker(OnTable):
    invoker: bool | None


@dataclass(frozen=True)
class DropView(OnTable):
    pass


@dataclass(frozen=True)
class Grant(Operation):
    """A grant or a revocation: on `tables`, or on all in `schemas`, be they there now or made in `future`."""

    allowed: bool
    privileges: frozenset[str]
    roles: frozenset[str]
    tables: tuple[Name, ...] = ()
    schemas: tuple[str, ...] = ()
    future: bool = False


@dataclass(frozen=True)
class DropSchema(Operation):
    schema: str


@dataclass(frozen=True)
class OnFunction(Operation):
    """Overloads are told apart by their number of arguments, which is `None` where the SQL leaves them out."""

    function: Name
    arity: int | None


@dataclass(frozen=True)
class CreateFunction(OnFunction):
    definer: bool
    pinned: bool
    body: str


@dataclass(frozen=True)
class AlterFunction(OnFunction):
    definer: bool | None
    pinned: bool | None


@dataclass(frozen=True)
class DropFunction(OnFunction):
    pass


@dataclass(frozen=True)
class CreateEventTrigger(Operation):
    function: Name


@dataclass(frozen=True)
class Run(Operation):
    """A query, a write or a block of code, known only by the words in it."""

    words: frozenset[str]
    writes: bool = False
    protections: frozenset[Protection] = frozenset()
