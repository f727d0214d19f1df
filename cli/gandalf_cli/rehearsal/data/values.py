"""The invented users, and the values that make a row one user's.

Every id in a user's rows is that user's, so rows join as they should even where no foreign key says how. Every text
holds the user's name and a mark of its column, so that whatever shows it also shows where it came from.
"""

import json
import re
import zlib
from dataclasses import dataclass

from gandalf_cli.rehearsal.data.catalog import Column, literals_in

# A value that gives its holder more rights, and a column that holds one.
HIGH_RANK = re.compile(r"(?i)(?:super_?|platform_?)?admin(?:istrator)?|owner|superuser|staff|moderator|manager|root")
_ID = re.compile(r"(?:\w*_)?(?:id|uuid|uid|by)|\w*[a-z]Id")
_OFFSET_OF_LENGTH = 4
_BY_CATEGORY = {
    "A": "{}",
    "B": "false",
    "D": "2099-01-01 12:00",
    "I": "192.0.2.1",
    "R": "empty",
    "T": "1 day",
    "V": "1",
}
_BY_TYPE = {"point": "(0,0)", "bytea": "\\x00", "macaddr": "00:00:5e:00:53:00", "hstore": ""}


@dataclass(frozen=True)
class User:
    name: str
    id: str
    # It fits a `smallint`.
    number: int

    @property
    def email(self) -> str:
        return f"{self.name}@example.com"

    @property
    def pattern(self) -> str:
        """For PostgreSQL: it matches the text of any row of this user's."""
        return rf"{self.name}|{self.id}|[(,]{self.number}[,)]"

    @property
    def has_row(self) -> str:
        """A condition on a row that is called `r`."""
        return f"row(r.*)::text ~ '{self.pattern}'"

    def owns(self, value: str | None) -> bool:
        return bool(re.search(self.pattern, f"({value})"))

    def mark(self, table: str, column: str) -> str:
        return f"{self.name}{zlib.crc32(f'{table}.{column}'.encode()) % 16**5:05x}"


OWNER = User("testowner", "aaaaaaaa-aaaa-4aaa-8aaa-aaaaaaaaaaaa", 29001)
STRANGER = User("teststranger", "bbbbbbbb-bbbb-4bbb-8bbb-bbbbbbbbbbbb", 29002)
# For rows that need a second person. Its own rows hold nothing optional.
FRIEND = User("testfriend", "cccccccc-cccc-4ccc-8ccc-cccccccccccc", 29003)
# Has only what signing up makes.
NEWCOMER = User("testnewcomer", "dddddddd-dddd-4ddd-8ddd-dddddddddddd", 29004)
WITH_ROWS = (OWNER, STRANGER, FRIEND)


def claims_of(user: User | None) -> str:
    """Anyone can set up a second factor."""
    signed_in = {"sub": user.id, "role": "authenticated", "email": user.email, "aal": "aal2"} if user else {}
    return json.dumps(signed_in or {"role": "anon"})


def is_id(column: Column) -> bool:
    return column.base_type == "uuid" or bool(_ID.fullmatch(column.name) and column.category in "NS")


def is_text(column: Column) -> bool:
    return column.category == "S" or column.base_type == "citext"


def invent(column: Column, user: User, table: str = "") -> str | None:
    """Nothing for a type that has no obvious value."""
    if column.labels:
        return lowest_rank(column.labels)
    if column.base_type == "uuid":
        return user.id
    if is_text(column):
        is_email = re.search(r"(?i)e_?mail(?:_?address)?$", column.name)
        text = user.id if is_id(column) else user.email if is_email else user.mark(table, column.name)
        return text[-(column.size - _OFFSET_OF_LENGTH) :] if column.size > 0 else text
    if column.category == "N":
        return str(user.number) if (is_id(column) or column.unique) and column.base_type.startswith("int") else "1"
    if column.base_type in ("json", "jsonb"):
        return json.dumps({"text": user.mark(table, column.name)})
    if column.base_type in ("vector", "halfvec"):
        return str([1] * (column.size if column.size > 0 else 3)).replace(" ", "")
    return _BY_TYPE.get(
        column.base_type, _BY_CATEGORY.get(column.category, user.name if column.category == "U" else None)
    )


def alternatives(column: Column, user: User, constraint: str) -> list[str | None]:
    """Other values to try, where a check has refused the first."""
    found: list[str | None] = [*column.labels]
    if is_id(column):
        found += [invent(column, FRIEND)]
    if is_text(column):
        found += sorted(literals_in(constraint), key=lambda text: bool(HIGH_RANK.fullmatch(text)))
        found += [user.name, f"https://example.com/{user.name}", user.email, user.id.replace("-", "") * 2, "#aabbcc"]
        found += [user.name[4 : 4 + int(size)].upper() for size in re.findall(r"\b[1-8]\b", constraint)]
        found += [(user.id[0] * int(size)) for size in re.findall(r"\b[1-9][0-9]{1,2}\b", constraint)]
    elif column.category == "N":
        found += [str(int(number) + step) for number in re.findall(r"\b[0-9]{1,9}\b", constraint) for step in (0, 1)]
    else:
        found += {"B": ["true"], "D": ["2099-01-02 13:00"], "A": [f"{{{user.name}}}"]}.get(
            column.category, ["[]", "{}"]
        )
    return list(dict.fromkeys(found if column.required else [None, *found]))


def compared_with(column: str, sql: str) -> list[str]:
    """The texts that the SQL compares a column of this name with."""
    pattern = (
        rf"""(?i)\b{re.escape(column)}"?\)?(?:::\w+)?\s*(?:=\s*any\s*\(+array\[([^\]]*)|in\s*\(([^)]*)|=\s*('[^']*'))"""
    )
    listed = " ".join("".join(groups) for groups in re.findall(pattern, sql))
    return list(dict.fromkeys(re.findall(r"'([^']*)'", listed)))


def lowest_rank(labels: list[str]) -> str | None:
    return min(labels, key=lambda label: bool(HIGH_RANK.fullmatch(label)), default=None)
