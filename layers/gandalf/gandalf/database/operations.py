"""What a migration does, in terms that SQL, Prisma, Django and Alembic share.

Operations are equal when they do the same, however they were written and wherever they stand.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, dataclass_transform

from gandalf.database.script import TextSpan

PUBLIC = "public"
CASCADE = "cascade"
NO_ACTION = "no action"
WRITES = frozenset({"insert", "update", "delete"})
PRIVILEGES = WRITES | {"select"}


class QualifiedName(NamedTuple):
    schema: str
    name: str

    def __str__(self) -> str:
        return self.name if self.schema == PUBLIC else f"{self.schema}.{self.name}"


class Protection(StrEnum):
    """What SQL that is built at run time is taken to do, if it holds these words."""

    SECURITY = "enable row level security"
    INVOKER = "security_invoker"
    SEARCH_PATH = "set search_path"
    REVOKE = "revoke all"
    DROP_POLICY = "drop policy"


@dataclass_transform()
class Operation:
    """Each subclass is made a dataclass. Equality is written once here, since generating it for each slows start-up."""

    def __init_subclass__(cls) -> None:
        dataclass(cls, eq=False, repr=False)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))


class Step(NamedTuple):
    """An operation and where it is written. The change adds a `new` step, and takes a `removed` one out of the base."""

    operation: Operation
    span: TextSpan
    new: bool = False
    removed: bool = False


class OnTable(Operation):
    """An operation on a table or a view."""

    table: QualifiedName


class CreateTable(OnTable):
    temporary: bool = False


class DropTable(OnTable):
    if_exists: bool = False


class RenameTable(OnTable):
    to: QualifiedName


class EmptyTable(OnTable):
    pass


class OnColumn(OnTable):
    column: str


class AddColumn(OnColumn):
    """`has_default` covers any value that the database supplies. An `inline` column is made with its table."""

    type: str = ""
    required: bool = False
    has_default: bool = False
    inline: bool = False
    computed: bool = False  # from the row's other columns


class DropColumn(OnColumn):
    if_exists: bool = False


class RenameColumn(OnColumn):
    to: str


class AlterColumn(OnColumn):
    """What is `None` stays as it was."""

    type: str | None = None
    required: bool | None = None
    has_default: bool | None = None


class AddForeignKey(OnTable):
    name: str
    columns: tuple[str, ...]
    target: QualifiedName
    on_delete: str = NO_ACTION


class DropConstraint(OnTable):
    name: str


class SetSecurity(OnTable):
    enabled: bool


class Condition(NamedTuple):
    text: str
    always_true: bool


class OnPolicy(OnTable):
    name: str


class CreatePolicy(OnPolicy):
    command: str
    roles: frozenset[str]
    using: Condition | None
    check: Condition | None
    restrictive: bool

    @property
    def conditions(self) -> str:
        return " ".join(condition.text for condition in (self.using, self.check) if condition)


class AlterPolicy(OnPolicy):
    to: str
    roles: frozenset[str]
    using: Condition | None
    check: Condition | None


class DropPolicy(OnPolicy):
    pass


class CreateView(OnTable):
    """`invoker` is `None` where the view does not say whose rights it runs with."""

    sources: frozenset[QualifiedName]
    query: str
    invoker: bool | None
    materialized: bool


class SetInvoker(OnTable):
    invoker: bool | None


class DropView(OnTable):
    pass


class Grant(Operation):
    """A grant or a revocation: on `tables`, or on all in `schemas`, be they there now or made in `future`."""

    allowed: bool
    privileges: frozenset[str]
    roles: frozenset[str]
    tables: tuple[QualifiedName, ...] = ()
    schemas: tuple[str, ...] = ()
    future: bool = False


class DropSchema(Operation):
    schema: str


class OnFunction(Operation):
    """Overloads are told apart by their number of arguments, which is `None` where the SQL leaves them out."""

    function: QualifiedName
    arity: int | None


class CreateFunction(OnFunction):
    definer: bool
    has_search_path: bool
    body: str


class AlterFunction(OnFunction):
    definer: bool | None
    has_search_path: bool | None


class DropFunction(OnFunction):
    pass


class CreateEventTrigger(Operation):
    function: QualifiedName


class RunCode(Operation):
    """A query, a write or a block of code, known only by the words in it."""

    words: frozenset[str]
    writes: bool = False
    protections: frozenset[Protection] = frozenset()
