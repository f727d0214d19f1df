"""The project's tables, views and functions, as PostgreSQL's catalog has them."""

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from gandalf.database.operations import QualifiedName
from gandalf.database.sql.statements import without_comments, words_in
from gandalf_cli.rehearsal.engine.connection import Connection, execute, literal, value
from gandalf_cli.rehearsal.migrations.platform import PLATFORM_SCHEMAS

USERS = "auth.users"
OBJECTS = "storage.objects"
_USER_COLUMN = re.compile(r"(?i)(?:\w*_)?(?:user|owner|author|creator|sender)_?(?:id|uuid)|created_?by|owner")
_USER_TABLE = re.compile(r"(?i)(?:user_?)?profiles?|(?:app_?)?users?")
_CALLER = re.compile(r"(?i)\bauth\"?\.\"?(?:uid|jwt|role|email)\b|request\.(?:jwt|header)|session_user|'role'\s*[,)]")


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True)


class Column(_Entry):
    name: str
    number: int
    # Quoted where it must be, as are all names that go into SQL.
    sql: str
    type: str
    # Of the type under a domain: its name, its `typcategory`, and its length or dimensions.
    base_type: str
    category: str
    size: int
    labels: list[str]
    required: bool
    has_default: bool
    generated: bool
    unique: bool


class ForeignKey(_Entry):
    columns: list[str]
    parent: str
    parent_columns: list[str]


class Constraint(_Entry):
    name: str
    sql: str
    columns: list[str]
    definition: str


class Policy(_Entry):
    name: str
    sql: str
    command: str
    roles: list[str]
    permissive: bool
    condition: str

    def admits(self, role: str, command: str) -> bool:
        return self.permissive and self.command in (command, "all") and not {role, "public"}.isdisjoint(self.roles)


class _InSchema(_Entry):
    sql: str
    schema_name: str
    name: str

    @property
    def label(self) -> str:
        return str(QualifiedName(self.schema_name, self.name))


class Relation(_InSchema):
    oid: int
    kind: str
    secured: bool
    is_partition: bool
    runs_as_caller: bool | None
    query: str
    triggers: list[str]
    columns: list[Column]
    keys: list[ForeignKey]
    checks: list[Constraint]
    policies: list[Policy]
    # By "role command", the columns that it is granted on.
    grants: dict[str, list[str]]

    @property
    def is_table(self) -> bool:
        return self.kind in "rp"

    def column(self, name: str) -> Column:
        return next(each for each in self.columns if each.name == name)

    def listed(self, column: Column) -> list[str]:
        """The values that a check limits it to."""
        lists = (
            each.definition for each in self.checks if each.columns == [column.name] and "= ANY" in each.definition
        )
        return literals_in(next(lists, ""))

    def granted(self, role: str, command: str) -> list[str]:
        return self.grants.get(f"{role} {command}", [])

    def admits(self, role: str, command: str) -> bool:
        """Without a policy for it, PostgreSQL lets no row through."""
        return not self.secured or any(each.admits(role, command) for each in self.policies)


class Function(_InSchema):
    signature: str
    language: str
    definer: bool
    # Its settings, owner and volatility, so that a change to them shows.
    options: str
    is_trigger: bool
    body: str
    # Those that have no default.
    arguments: list[Column]
    callers: list[str]
    open_to_public: bool


class Catalog(_Entry):
    relations: dict[str, Relation]
    functions: dict[str, Function]

    @cached_property
    def tables(self) -> list[Relation]:
        """The project's own."""
        return [each for each in self.relations.values() if each.is_table and each.sql not in (USERS, OBJECTS)]

    def same_as(self, relation: Relation) -> Relation | None:
        """Through a rename, or else through being dropped and made again."""
        return self._by_oid.get(relation.oid) or self.relations.get(relation.sql)

    def user_columns(self, table: Relation) -> list[str]:
        """Those that hold a user's id."""
        keyed = [key.columns[0] for key in table.keys if len(key.columns) == 1 and self.lists_users(key.parent)]
        conditions = " ".join(each.condition for each in table.policies)
        compared = re.findall(
            r'(\w+)"? = (?:\( SELECT )?auth\.uid\(\)|auth\.uid\(\)(?: AS uid\))? = "?(\w+)', conditions
        )
        named = {*keyed, *(name for pair in compared for name in pair)}
        return [each.name for each in table.columns if each.name in named or _USER_COLUMN.fullmatch(each.name)]

    def lists_users(self, name: str) -> bool:
        """Whether it has a row for every user, as `auth.users` and a table of profiles have."""
        table = self.relations.get(name)
        return table is not None and bool(_USER_TABLE.fullmatch(table.name) or self._extends_users(table))

    def parents(self, table: Relation) -> list[Relation]:
        """By its foreign keys, and by columns that are named after a table."""
        names = [key.parent for key in table.keys]
        keyed = {column for key in table.keys for column in key.columns}
        for stem in (each.name[:-3] for each in table.columns if each.name.endswith("_id") and each.name not in keyed):
            names += [f"{table.schema_name}.{stem}{ending}" for ending in ("", "s", "es")]
        return [self.relations[name] for name in dict.fromkeys(names) if name in self.relations and name != table.sql]

    def ancestors(self, table: Relation) -> list[Relation]:
        """Parents come before their children."""
        found: dict[str, Relation] = {}
        entered = {table.sql}

        def visit(child: Relation) -> None:
            for parent in self.parents(child):
                if parent.sql not in entered:
                    entered.add(parent.sql)
                    visit(parent)
                    found[parent.sql] = parent

        visit(table)
        return list(found.values())

    def is_owned(self, table: Relation) -> bool:
        """Whether its rows are a user's or a team's."""
        lineage = (table, *self.ancestors(table))
        return any(self.user_columns(each) or self.lists_users(each.sql) or each.sql in self.teams for each in lineage)

    @cached_property
    def teams(self) -> set[str]:
        """The tables that have members, whom the policies ask about."""
        members = (each for each in self.consulted_by(self.access_code) if each.is_table and self.user_columns(each))
        return {team.sql for each in members for team in self.parents(each) if not self.lists_users(team.sql)}

    def with_callees(self, code: str) -> str:
        """The code, and that of each of the project's functions that it calls, however indirectly."""
        texts, left = [without_comments(code)], dict(self._bodies)
        for text in texts:
            texts += [left.pop(name) for name in sorted(words_in(text) & left.keys())]
        return "\n".join(texts)

    def consulted_by(self, code: str) -> list[Relation]:
        words = words_in(self.with_callees(code))
        return [each for each in self.relations.values() if each.name.lower() in words]

    def sources_of(self, code: str) -> list[Relation]:
        """The tables behind it, through views too."""
        found, texts = dict[str, Relation](), [self.with_callees(code)]
        for text in texts:
            inner = [each for each in self.consulted_by(text) if each.sql not in found]
            found |= {each.sql: each for each in inner if each.sql != USERS or re.search(r'(?i)auth"?\."?users', text)}
            texts += [each.query for each in inner if each.query]
        return [each for each in found.values() if each.is_table]

    def looks_at_caller(self, code: str) -> bool:
        return bool(_CALLER.search(self.with_callees(code)))

    @cached_property
    def access_code(self) -> str:
        """Every policy, with the functions that they call."""
        return self.with_callees(conditions_of(self.relations.values()))

    def _extends_users(self, table: Relation) -> bool:
        return any(key.parent == USERS and key.columns == ["id"] for key in table.keys)

    @cached_property
    def _by_oid(self) -> dict[int, Relation]:
        return {each.oid: each for each in self.relations.values()}

    @cached_property
    def _bodies(self) -> dict[str, str]:
        bodies: dict[str, str] = {}
        for each in self.functions.values():
            bodies[each.name.lower()] = bodies.get(each.name.lower(), "") + "\n" + without_comments(each.body)
        return bodies


def literals_in(sql: str) -> list[str]:
    """In SQL as PostgreSQL prints it."""
    return [text.replace("''", "'") for text in re.findall(r"'((?:[^']|'')*+)'::", sql)]


def conditions_of(relations: Iterable[Relation]) -> str:
    return " ".join(policy.condition for each in relations for policy in each.policies)


def read_catalog(connection: Connection, is_supabase: bool) -> Catalog:
    hidden = ", ".join(map(literal, ("pg_catalog", "information_schema", *(PLATFORM_SCHEMAS if is_supabase else ()))))
    query = Path(__file__).with_name("catalog.sql").read_text("utf-8").replace(":hidden", hidden)
    path = value(connection, "show search_path")
    execute(connection, "set search_path = pg_catalog")  # so that every other name is printed with its schema
    catalog = Catalog.model_validate_json(value(connection, query))
    execute(connection, f"select set_config('search_path', {literal(path)}, false)")
    return catalog
