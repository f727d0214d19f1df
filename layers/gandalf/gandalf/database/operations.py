"""What a migration does, in terms that SQL, Prisma, Django and Alembic share.

Operations are equal when they do the same, however they were written and wherever they stand.
"""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import NamedTuple, Self, dataclass_transform

from gandalf.database.script import TextSpan

PUBLIC = "public"
CASCADE = "cascade"
NO_ACTION = "no action"
WRITES = frozenset({"insert", "update", "delete"})
PRIVILEGES = WRITES | {"select"}
EXECUTE = "execute"


class SearchPath(str):
    """The schema of a name that has none, under a path of several. Until it is resolved, it is the first."""

    __slots__ = ("schemas",)
    schemas: tuple[str, ...]

    def __new__(cls, first: str, *others: str) -> Self:
        path = super().__new__(cls, first)
        path.schemas = (first, *others)
        return path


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
    REVOKE_EXECUTE = "revoke execute"
    GRANT = "grant "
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
    has_literal_default: bool = False  # which then has the column's own type


class DropColumn(OnColumn):
    if_exists: bool = False


class RenameColumn(OnColumn):
    to: str


class Conversion(Enum):
    """How a column's values get their new type: with no `using`, by a plain cast, or by any other expression."""

    AUTOMATIC = auto()
    CAST = auto()
    EXPRESSION = auto()


class AlterColumn(OnColumn):
    """What is `None` stays as it was."""

    type: str | None = None
    required: bool | None = None
    has_default: bool | None = None
    has_literal_default: bool | None = None
    conversion: Conversion = Conversion.AUTOMATIC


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
    # The tables and views that its subqueries read.
    sources: frozenset[QualifiedName] = frozenset()
    has_subquery: bool = False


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
    """`invoker` is `None` where the view does not say whose rights it runs with.

    A foreign table counts as a view: it holds no rows of its own, and can have no policies.
    """

    sources: frozenset[QualifiedName]
    query: str
    invoker: bool | None
    materialized: bool
    foreign: bool = False


class SetInvoker(OnTable):
    invoker: bool | None


class DropView(OnTable):
    pass


class Grant(Operation):
    """A grant or a revocation: on `tables`, or on all in `schemas`, be they there now or made in `future`.

    One for the future that names no schema holds in all, beside those that do.
    """

    allowed: bool
    privileges: frozenset[str]
    roles: frozenset[str]
    tables: tuple[QualifiedName, ...] = ()
    schemas: tuple[str, ...] = ()
    future: bool = False


class GrantExecute(Operation):
    """As `Grant`, on functions. Each has its number of arguments, if the SQL gives them."""

    allowed: bool
    roles: frozenset[str]
    functions: tuple[tuple[QualifiedName, int | None], ...] = ()
    schemas: tuple[str, ...] = ()
    future: bool = False


class GrantUsage(Operation):
    allowed: bool
    roles: frozenset[str]
    schemas: tuple[str, ...]


class CreateSchema(Operation):
    schema: str


class CreateEnum(Operation):
    name: QualifiedName


class CreateCast(Operation):
    pass


class DropSchema(Operation):
    schema: str


class DropDatabase(Operation):
    name: str


class OnFunction(Operation):
    """Overloads are told apart by their number of arguments, which is `None` where the SQL leaves them out."""

    function: QualifiedName
    arity: int | None


class CreateFunction(OnFunction):
    definer: bool
    has_search_path: bool
    body: str
    # Neither a procedure nor a trigger's function, which no API serves.
    is_callable: bool = True
    arguments: tuple[str, ...] = ()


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
