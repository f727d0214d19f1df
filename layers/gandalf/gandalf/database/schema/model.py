"""A database's schema at one moment."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from gandalf.database import operations as op
from gandalf.database.operations import Protection, QualifiedName, Step

T = TypeVar("T")
API_ROLES = frozenset({"anon", "authenticated", op.PUBLIC})


class Defined(NamedTuple, Generic[T]):
    """A definition with every later alteration applied, and the step that a finding about it points to."""

    value: T
    step: Step


class Right(NamedTuple):
    role: str
    privilege: str


# What Supabase grants on all that is made in `public`.
DEFAULT_RIGHTS = frozenset(Right(role, each) for role in ("anon", "authenticated") for each in op.PRIVILEGES)


@dataclass(eq=False, repr=False)
class Table:
    """A table or a view. If no step `created` it, it was made elsewhere, and only its later changes are known."""

    name: QualifiedName
    original_name: QualifiedName
    rights: set[Right]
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
    def privileges(self) -> set[str]:
        """What the API's roles may do with it."""
        return {right.privilege for right in self.rights}


@dataclass(eq=False, repr=False)
class Schema:
    tables: dict[QualifiedName, Table] = field(default_factory=dict)
    functions: dict[QualifiedName, dict[int | None, Defined[op.CreateFunction]]] = field(default_factory=dict)
    former_tables: dict[QualifiedName, Step] = field(default_factory=dict)
    default_rights: dict[str, set[Right]] = field(
        default_factory=lambda: defaultdict(set, {op.PUBLIC: set(DEFAULT_RIGHTS), "storage": set(DEFAULT_RIGHTS)})
    )
    # What functions that build SQL do to other objects, by function name, and what event triggers do to each new table.
    protecting_functions: dict[str, frozenset[Protection]] = field(default_factory=dict)
    on_new_table: frozenset[Protection] = frozenset()

    def table(self, name: QualifiedName) -> Table:
        if name not in self.tables:
            self.tables[name] = Table(name, name, set(self.default_rights[name.schema]))
        return self.tables[name]

    def all_functions(self) -> list[Defined[op.CreateFunction]]:
        return [function for overloads in self.functions.values() for function in overloads.values()]
