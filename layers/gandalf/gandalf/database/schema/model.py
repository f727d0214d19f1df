"""A database's schema at one moment."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from gandalf.database import operations as op
from gandalf.database.operations import Protection, QualifiedName, Step

T = TypeVar("T")
API_ROLES = frozenset({"anon", "authenticated", op.PUBLIC})
SUPABASE_ROLES = frozenset({"anon", "authenticated", "service_role"})


class Defined(NamedTuple, Generic[T]):
    """A definition with every later alteration applied, and the step that a finding about it points to."""

    value: T
    step: Step


class Right(NamedTuple):
    role: str
    privilege: str


# What Supabase grants on all that is made in `public`.
DEFAULT_RIGHTS = frozenset(
    Right(role, each) for role in ("anon", "authenticated") for each in (*op.PRIVILEGES, op.EXECUTE)
)
# Default privileges that name no schema are kept under this one.
EVERY_SCHEMA = ""


@dataclass(eq=False, repr=False)
class Grants:
    """What the API's roles may do with a table, a view or a function.

    The `assumed` rights come from Supabase's default grants alone, where it is unknown whether the project has those.
    """

    known: set[Right]
    assumed: set[Right]
    # What it was known to have when it was made, and whether it was assumed to have more.
    initial: frozenset[Right]
    may_have_defaults: bool
    # Whether the migrations grant it to any of Supabase's roles, and the last step that gave the API more.
    is_explicit: bool = False
    widened: Step | None = None
    is_built_at_run_time: bool = False

    @property
    def possible(self) -> set[Right]:
        return self.known | self.assumed

    @property
    def likely(self) -> set[Right]:
        """One that is granted explicitly is taken at its word. Any other is of no use without default grants."""
        return self.known if self.is_explicit else self.possible


class TypeChange(NamedTuple):
    """`column` is as it was just before."""

    column: op.AddColumn
    change: op.AlterColumn
    step: Step


@dataclass(eq=False, repr=False)
class Table:
    """A table or a view. If no step `created` it, it was made elsewhere, and only its later changes are known."""

    name: QualifiedName
    original_name: QualifiedName
    grants: Grants
    created: Step | None = None
    columns: dict[str, Defined[op.AddColumn]] = field(default_factory=dict)
    foreign_keys: dict[str, Defined[op.AddForeignKey]] = field(default_factory=dict)
    policies: dict[str, Defined[op.CreatePolicy]] = field(default_factory=dict)
    security: Defined[bool] | None = None
    view: Defined[op.CreateView] | None = None
    temporary: bool = False
    # The columns and foreign keys that it had once, and the steps that dropped or renamed them.
    former_columns: dict[str, Step] = field(default_factory=dict)
    dropped_keys: dict[str, Step] = field(default_factory=dict)

    @property
    def secured(self) -> bool:
        return self.security is not None and self.security.value

    @property
    def rights(self) -> set[Right]:
        return self.grants.possible

    @property
    def privileges(self) -> set[str]:
        """What the API's roles may do with it."""
        return {right.privilege for right in self.rights}


@dataclass(eq=False, repr=False)
class Schema:
    tables: dict[QualifiedName, Table] = field(default_factory=dict)
    functions: dict[QualifiedName, dict[int | None, Defined[op.CreateFunction]]] = field(default_factory=dict)
    former_tables: dict[QualifiedName, Step] = field(default_factory=dict)
    function_grants: dict[tuple[QualifiedName, int | None], Grants] = field(default_factory=dict)
    enums: set[str] = field(default_factory=set)
    has_own_casts: bool = False
    type_changes: list[TypeChange] = field(default_factory=list)
    # By schema: the default privileges that are known, and the roles that may use it.
    default_rights: dict[str, set[Right]] = field(
        default_factory=lambda: defaultdict(
            set, {EVERY_SCHEMA: {Right(op.PUBLIC, op.EXECUTE)}, "storage": set(DEFAULT_RIGHTS)}
        )
    )
    schema_users: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set, {op.PUBLIC: set(API_ROLES)}))
    # Those of Supabase's default grants that no migration has revoked.
    supabase_rights: set[Right] = field(default_factory=lambda: set(DEFAULT_RIGHTS))
    # What functions that build SQL do to other objects, by function name, and what event triggers do to each new table.
    protecting_functions: dict[str, frozenset[Protection]] = field(default_factory=dict)
    on_new_table: frozenset[Protection] = frozenset()

    def table(self, name: QualifiedName, has_default_grants: bool | None = True) -> Table:
        if name not in self.tables:
            self.tables[name] = Table(name, name, self.new_grants(name, op.PRIVILEGES, has_default_grants))
        return self.tables[name]

    def new_grants(self, name: QualifiedName, privileges: Collection[str], has_default_grants: bool | None) -> Grants:
        """Those of an object that is made now."""
        defaults = self.default_rights[name.schema] | self.default_rights[EVERY_SCHEMA]
        stated = {right for right in defaults if right.privilege in privileges}
        unasked = {
            right for right in self.supabase_rights if right.privilege in privileges and name.schema == op.PUBLIC
        }
        known = {right for right in stated if right.role in API_ROLES} | (unasked if has_default_grants else set())
        assumed = unasked - known if has_default_grants is None else set()
        is_explicit = any(right.role in SUPABASE_ROLES for right in stated)
        return Grants(known, assumed, frozenset(known), bool(assumed), is_explicit)

    def all_functions(self) -> list[Defined[op.CreateFunction]]:
        return [function for overloads in self.functions.values() for function in overloads.values()]
