"""Policies that keep nobody out."""

import re
from collections.abc import Callable, Iterator

from gandalf.checks.check import Hit, check
from gandalf.checks.database_hits import hit_at, in_case_of, inserting, replacing
from gandalf.code.project import Project
from gandalf.database.data_api import DataApi, data_apis_of
from gandalf.database.operations import PUBLIC, WRITES, CreatePolicy, Name, Step
from gandalf.database.readers.sql import without_comments
from gandalf.database.schema.model import API_ROLES, Schema, Table
from gandalf.database.sql.cursor import Cursor
from gandalf.database.sql.tokens import tokenize
from gandalf.report.finding import Category, Edit
from gandalf.settings import Scope, Severity
from gandalf.translations import Message

_OWNER = re.compile(r"(?:user|owner|author|creator|profile|account|sender)_?id|created_?by|owner", re.IGNORECASE)
_FOR_SERVER = re.compile(r"service|system|server|backend|webhook|cron", re.IGNORECASE)
_FOR_ALL = re.compile(r"any ?one|every ?one|public|anon|visitor|guest", re.IGNORECASE)
_USER_METADATA = re.compile(r"\b(?:user_metadata|raw_user_meta_data)\b")

Faulty = Callable[[Schema, Table, CreatePolicy], object]


@check("policy_allows_any_write", Scope.RLS, Category.RLS, Severity.CRITICAL)
def policy_allows_any_write(project: Project) -> Iterator[Hit]:
    """A policy that is always true lets the API's users insert, update or delete any row."""
    for api, table, policy, step in _introduced(project, _open_writes):
        who = (
            Message("any signed-in user")
            if policy.roles & API_ROLES == {"authenticated"}
            else Message("anyone with the public key")
        )
        writes = ", ".join(sorted(_open_writes(api.history.head, table, policy)))
        yield hit_at(
            step.place,
            Message("An always-true policy allows any write to {table}", table=table.name),
            Message(
                '"{policy}" lets {who} {writes} any row. Policies add up, so a stricter one does not narrow it.',
                policy=policy.name,
                who=who,
                writes=writes,
            ),
            Message(
                "Tie it to the row's owner, as in `(select auth.uid()) = user_id`. If only the server writes, drop the "
                "policy or limit it `to service_role`: that role is not subject to policies."
            ),
            edits=_narrow(table, policy, step),
            certain=api.certain and not _may_be_meant(table, policy),
        )


@check("policy_trusts_user_metadata", Scope.RLS, Category.RLS, Severity.CRITICAL)
def policy_trusts_user_metadata(project: Project) -> Iterator[Hit]:
    """A policy decides by `user_metadata`, which users can write themselves."""
    for api, table, policy, step in _introduced(project, _metadata_readers):
        yield hit_at(
            step.place,
            Message("A policy on {table} trusts user_metadata", table=table.name),
            Message(
                '"{policy}" decides by user_metadata. Any user can set their own with `auth.updateUser()`, and so give '
                "themselves the role or the tenant that it asks for.",
                policy=policy.name,
            ),
            Message(
                "Keep the value in `app_metadata`, which only the server can write, or in a table, and read it there."
            ),
            certain=api.certain,
        )


def _introduced(project: Project, faulty: Faulty) -> Iterator[tuple[DataApi, Table, CreatePolicy, Step]]:
    """The policies with a fault that they did not have in the base, and the step to blame."""
    for api in project.derive(data_apis_of):
        history = api.history
        for table in history.head.tables.values():
            if table.name.schema not in {*api.schemas, "storage"}:
                continue
            before = history.base.tables.get(table.first_name)
            known = (
                {k for k, each in before.policies.items() if faulty(history.base, before, each.what)} if before else ()
            )
            for name, policy in table.policies.items():
                if name not in known and faulty(history.head, table, policy.what):
                    causes = [policy.step, *_metadata_functions(history.head, policy.what)]
                    if step := history.blame(next((each for each in causes if each.new), policy.step), table.name):
                        yield api, table, policy.what, step


def _open_writes(_: Schema, table: Table, policy: CreatePolicy) -> set[str]:
    """An insert is judged by `with check`, or else by `using`. The rows that can be reached, by `using` alone."""
    for_insert, for_others = policy.check or policy.using, policy.using
    conditions = {write: for_insert if write == "insert" else for_others for write in WRITES}
    granted = {right.privilege for right in table.rights if policy.roles & {PUBLIC, right.role} or right.role == PUBLIC}
    if policy.restrictive or not policy.roles & API_ROLES:
        return set()
    opened = {write for write, condition in conditions.items() if condition and condition.always_true}
    return {write for write in opened & granted if policy.command in (write, "all")}


def _may_be_meant(table: Table, policy: CreatePolicy) -> bool:
    """A restrictive policy narrows the others, and a contact form or a waiting list takes rows from anyone."""
    if any(other.what.restrictive and other.what.command != "select" for other in table.policies.values()):
        return True
    is_for_all = ("anon" in policy.roles or _FOR_ALL.search(policy.name)) and not _FOR_SERVER.search(policy.name)
    return policy.command == "insert" and bool(is_for_all) and not _owner(table) and table.name.schema != "storage"


def _owner(table: Table) -> str | None:
    keys = (key.what for key in table.foreign_keys.values())
    to_users = (key.columns[0] for key in keys if key.target == ("auth", "users") and key.columns)
    return next(to_users, None) or next(filter(_OWNER.fullmatch, table.columns), None)


def _narrow(table: Table, policy: CreatePolicy, step: Step) -> list[Edit]:
    """Exact where the policy's name says that it is for the server, or where the table has one owner."""
    sql = Cursor(tokenize(step.place), step.place)
    clauses = list(filter(None, (sql.after("using"), sql.after("with check"))))
    if step.operation != policy or not clauses or not all(clause.rest for clause in clauses):
        return []
    if _FOR_SERVER.search(policy.name) and not sql.has("to"):
        start = sql.tokens[clauses[0].at - (1 if sql.has("using") else 2)].start
        return inserting(step.place, start, f"{in_case_of(step.place, 'to')} service_role ")
    owners = [key.what.columns for key in table.foreign_keys.values() if key.what.target == ("auth", "users")]
    conditions = filter(None, (policy.using, policy.check))
    if len(owners) != 1 or policy.command == "all" or not all(condition.always_true for condition in conditions):
        return []
    owner = next(iter(owners[0]), "")
    rule = f"((select auth.uid()) = {owner if owner.islower() else f'{chr(34)}{owner}{chr(34)}'})"
    groups = step.place.at(clauses[0].rest[0].start, clauses[-1].rest[0].end)
    return replacing(groups, f" {in_case_of(step.place, 'with check')} ".join([rule] * len(clauses)), within=step.place)


def _metadata_readers(schema: Schema, _: Table, policy: CreatePolicy) -> bool:
    return bool(_USER_METADATA.search(_conditions(policy)) or _metadata_functions(schema, policy))


def _metadata_functions(schema: Schema, policy: CreatePolicy) -> list[Step]:
    """The functions that the policy calls, and that read the metadata for it."""
    names = re.findall(r"(?:\b(\w++) \. )?\b(\w++) \(", _conditions(policy))
    called = (each for owner, name in names for each in schema.functions.get(Name(owner or PUBLIC, name), {}).values())
    return [each.step for each in called if _USER_METADATA.search(without_comments(each.what.body))]


def _conditions(policy: CreatePolicy) -> str:
    return " ".join(condition.text for condition in (policy.using, policy.check) if condition)
