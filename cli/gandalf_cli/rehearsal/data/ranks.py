"""Which rows and values make a user more than an ordinary one.

The stranger should have all that anyone can get, such as a team to lead, and nothing that only staff have.
"""

import re
from collections.abc import Container, Iterator

from gandalf_cli.rehearsal.data.catalog import Catalog, Column, Relation, conditions_of
from gandalf_cli.rehearsal.data.values import HIGH_RANK, compared_with, is_id

_RANK = re.compile(r"(?i)\w*role|(?:user|account)_?type|(?:permission|access)(?:_?level)?")
_ADMIN = re.compile(r"(?i)(?:is_?)?(?:super_?|platform_?|site_?)?(?:admin|staff|superuser|moderator)")
_PAID = re.compile(r"(?i)credits|balance|plan|(?:subscription_?)?tier|subscription_?status|is_?(?:pro|premium|paid)")
_SELF_COMPARISON = re.compile(r"\(([\w\"]+\.[\w\"]+) = \1\)")


def team_ranks(catalog: Catalog, table: Relation) -> dict[str, str]:
    """In a table of members, the values that make each user the leader of their own team."""
    if not teams_of(catalog, table) or not catalog.user_columns(table) or catalog.lists_users(table.sql):
        return {}
    ranks, keyed = {}, {name for key in table.keys for name in key.columns}
    for column in (each for each in table.columns if _holds_rank(each) and each.name not in keyed):
        allowed = column.labels or table.listed(column)
        asked = [each for each in compared_with(column.name, catalog.access_code) if not allowed or each in allowed]
        if leading := [each for each in (*asked, *allowed) if each.lower() in ("admin", "owner")]:
            ranks[column.name] = leading[0]
    return ranks


def high_ranks(catalog: Catalog, table: Relation) -> Iterator[tuple[Column, str]]:
    """In a table about users, the values that make one an admin of the whole application."""
    is_about_users = catalog.lists_users(table.sql) or (catalog.user_columns(table) and not teams_of(catalog, table))
    for column in table.columns if is_about_users and not HIGH_RANK.search(table.name) else ():
        if column.category == "B" and _ADMIN.fullmatch(column.name) and not column.generated:
            yield column, "true"
        elif _holds_rank(column):
            known = column.labels or table.listed(column) or compared_with(column.name, catalog.access_code)
            yield from [(column, each) for each in known if _ADMIN.fullmatch(each)][:1]


def paid_values(catalog: Catalog, table: Relation) -> Iterator[tuple[Column, str]]:
    """In a table about users, values that one would have to pay for."""
    is_about_users = catalog.lists_users(table.sql) or _PAID.fullmatch(table.name)
    for column in (each for each in table.columns if is_about_users and _PAID.fullmatch(each.name)):
        listed = column.labels or table.listed(column) or [{"N": "999", "B": "true"}.get(column.category, "pro")]
        yield from [(column, listed[-1])] * (not column.generated)


def unusual_tables(catalog: Catalog, probed: Relation, made_at_sign_up: Container[str]) -> list[Relation]:
    """Those in which a row may be a privilege, for all that the schema says.

    The others hold profiles, what users may add themselves, or a team like the probed row's and what belongs to it.
    """
    # A subquery that compares a column with itself was meant to name the row, whatever it reads.
    if _SELF_COMPARISON.search(conditions_of([probed])):
        return [each for each in catalog.tables if HIGH_RANK.search(each.name)]
    lineage = {each.sql for each in (probed, *catalog.ancestors(probed)) if not catalog.lists_users(each.sql)}
    shared = lineage | _links(catalog, probed)
    with_members = {link for each in catalog.tables if catalog.user_columns(each) for link in _links(catalog, each)}

    def is_usual(table: Relation) -> bool:
        is_profile = table.sql in made_at_sign_up or catalog.lists_users(table.sql)
        # A role that had to be invented may be a teacher's or a doctor's.
        is_profile = is_profile and not any(_holds_rank(c) and c.required and not c.has_default for c in table.columns)
        is_of_team = table.sql in lineage & with_members or not shared.isdisjoint(_links(catalog, table))
        return (is_profile or is_of_team or _is_self_served(catalog, table)) and not HIGH_RANK.search(table.name)

    return [each for each in catalog.tables if not is_usual(each)]


def _holds_rank(column: Column) -> bool:
    return column.category in "SE" and bool(_RANK.fullmatch(column.name))


def teams_of(catalog: Catalog, table: Relation) -> list[Relation]:
    return [each for each in catalog.parents(table) if not catalog.lists_users(each.sql)]


def _links(catalog: Catalog, table: Relation) -> set[str]:
    """What its rows belong to, other than users: tables, and ids that have no foreign key."""
    ids = {each.name for each in table.columns if is_id(each) and each.name.lower().endswith("_id")}
    return {each.sql for each in teams_of(catalog, table)} | (ids - set(catalog.user_columns(table)))


def _is_self_served(catalog: Catalog, table: Relation) -> bool:
    """Whether a policy asks nothing of a new row but that it be the caller's."""
    conditions = (each.condition for each in table.policies if each.admits("authenticated", "insert"))
    allowed = {"SELECT", "AS", "auth", "uid", "id", *catalog.user_columns(table)}
    is_plain = ("auth.uid" in each and allowed.issuperset(re.findall(r"\w+", each)) for each in conditions)
    return bool(table.granted("authenticated", "insert")) and any(is_plain)
