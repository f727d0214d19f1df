"""A database's schema at one moment."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from gandalf.database import operations as op
from gandalf.database.operations import Name, Protection, Step

T = TypeVar("T")
API_ROLES = frozenset({"anon", "authenticated", op.PUBLIC})


@dataclass(frozen=True)
class Defined(Generic[T]):
    """A definition with every later alteration applied, and the last step that bore on it."""

    what: T
    step: Step


class Right(NamedTuple):
    role: str
    privilege: str


# What Supabase grants on all that is made in `public`.
DEFAULT_RIGHTS = frozenset(Right(role, each) for role in ("anon", "authenticated") for each in op.PRIVILEGES)


@dataclass
class Table:
    """A table or a view. One that was not seen being `created` is known only by what was done to it."""

    name: Name
    first_name: Name
    rights: set[Right]
    created: Step | None = None
    columns: dict[str, Defined[op.AddColumn]] = field(default_factory=dict)
    foreign_keys: dict[str, Defined[op.AddForeignKey]] = field(default_factory=dict)
    policies: dict[str, Defined[op.CreatePolicy]] = field(default_factory=dict)
    security: Defined[bool] | None = None
    view: Defined[op.CreateView] | None = None
    temporary: bool = False
    # The columns and foreign keys that it had once, and the steps that dropped or renamed them.
    lost_columns: dict[str, Step] = field(default_factory=dict)
    lost_keys: dict[str, Step] = field(default_factory=dict)

    @property
    def secured(self) -> bool:
        return self.security is not None and self.security.what

    @property
    def privileges(self) -> set[str]:
        """What the API's roles may do with it."""
        return {right.privilege for right in self.rights}


@dataclass
class Schema:
    tables: dict[Name, Table] = field(default_factory=dict)
    functions: dict[Name, dict[int | None, Defined[op.CreateFunction]]] = field(default_factory=dict)
    lost_tables: dict[Name, Step] = field(default_factory=dict)
    default_rights: dict[str, set[Right]] = field(
        default_factory=lambda: defaultdict(set, {op.PUBLIC: set(DEFAULT_RIGHTS), "storage": set(DEFAULT_RIGHTS)})
    )
    # What the functions that protect other objects do, by their name, and what event triggers do to each new table.
    protectors: dict[str, frozenset[Protection]] = field(default_factory=dict)
    on_create: frozenset[Protection] = frozenset()

    def table(self, name: Name) -> Table:
        if name not in self.tables:
            self.tables[name] = Table(name, name, set(self.default_rights[name.schema]))
        return self.tables[name]

    def all_functions(self) -> list[Defined[op.CreateFunction]]:
        return [function for overloads in self.functions.values() for function in overloads.values()]
