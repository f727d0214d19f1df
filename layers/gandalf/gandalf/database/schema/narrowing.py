"""The migrations that can bear on a few tables. Searching the others takes far less time than replaying them."""

from collections.abc import Collection

from gandalf.change.regex import lazy_regex
from gandalf.database.schema.databases import Database

# These are sought in the text as `plain_name` gives it.
_TABLE = lazy_regex(
    r"(?:(?:table|view)\s++(?:if\s++(?:not\s++)?exists\s++)?(?:only\s++)?|rename\s++to\s++"
    r'|policy\s++(?:"[^"\n]*+"|\w++)\s++on\s++)(?:"?\w++"?\.)?"?(\w++)'
)
_BUILDS_SQL = lazy_regex(r"execute\b(?!\s++(?:function|procedure|on)\b)")
_NAMES_NO_TABLE = lazy_regex(r"in\s++schema|default\s++privileges|drop\s++schema")
_RENAMES = lazy_regex(r"rename\s++to\b|set\s++schema")
_MAKES_FUNCTION = lazy_regex(r"(?:create|replace)\s++(?:function|procedure)")


def narrowed(database: Database, names: Collection[str]) -> Database:
    """One that says the same of the tables with these plain names, and may be wrong about any other."""
    texts = {file: plain_name(file.text) for file in database.files}
    dynamic = {file for file, text in texts.items() if _BUILDS_SQL.search(text)}
    # Any later file may call such a function.
    if any(_MAKES_FUNCTION.search(texts[file]) for file in dynamic):
        return database
    tables = {name for text in texts.values() for name in _TABLE.findall(text) if name in names}
    naming = {file for file, text in texts.items() if any(name in text for name in tables)}
    # The earlier files know a renamed table by another name.
    if any(_RENAMES.search(texts[file]) for file in naming):
        return database
    kept = [file for file, text in texts.items() if file in naming or file in dynamic or _NAMES_NO_TABLE.search(text)]
    return Database(
        database.folder, database.format, kept, kept, database.complete, database.runner, database.default_grants
    )


def plain_name(name: str) -> str:
    """An ORM writes `order_items` as `orderItems`."""
    return name.lower().replace("_", "")
