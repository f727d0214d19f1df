"""The tables that a batch touches, also where it only queries them and the bundle has no migration."""

from collections.abc import Mapping

from gandalf.change.diff import Line, join_lines
from gandalf.change.regex import lazy_regex
from gandalf.code.project import Project
from gandalf.database.schema.description import describe_schema
from gandalf.review.reading import ProjectFiles

# Whether such a query is safe is decided by policies, which the code does not show.
_SUPABASE_QUERY = lazy_regex(r"""(?<!storage)\.(?:from_?|table)\(\s*["'`]\w+["'`]\s*\)""")
_SUPABASE_SQL = lazy_regex(r"(?:^|/)supabase/(?:migrations|schemas)/.*\.sql\Z")
# A part of the migrations would give a schema that never was.
_MAX_MIGRATIONS = 200


def describe_tables(project: Project, shown: Mapping[str, list[Line]]) -> str:
    queries = any(_SUPABASE_QUERY.search(join_lines(lines)) for lines in shown.values())
    return describe_schema(project.derive(_with_migrations) if queries else project, shown)


def _with_migrations(project: Project) -> Project:
    change = project.change
    lacking = [path for path in change.bundle.paths or () if _SUPABASE_SQL.search(path) and path not in change.texts]
    if not 0 < len(lacking) <= _MAX_MIGRATIONS:
        return project
    return Project(project.derive(ProjectFiles).including(lacking))
