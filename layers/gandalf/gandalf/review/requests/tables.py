"""The tables that a batch touches, also where it only queries them and the bundle has no migration."""

from collections.abc import Callable, Iterator, Mapping

from gandalf.change.diff import Line, LineKind, join_lines
from gandalf.change.regex import lazy_regex
from gandalf.code.project import File, Project
from gandalf.database.paths import format_of, is_application_code
from gandalf.database.schema.description import describe_schema
from gandalf.review.reading import ProjectFiles

# Whether such a query is safe is decided by policies, which the code does not show.
_SUPABASE_QUERY = lazy_regex(r"""(?<!storage)\.(?:from_?|table)\(\s*["'`]\w+["'`]\s*\)""")
_SUPABASE_SQL = lazy_regex(r"(?:^|/)supabase/(?:migrations|schemas)/.*\.sql\Z")
_PRISMA_SCHEMA = lazy_regex(r"\.prisma\Z")
_PRISMA_METHODS = (
    *("findUnique", "findUniqueOrThrow", "findFirst", "findFirstOrThrow", "findMany", "count", "aggregate", "groupBy"),
    *("create", "createMany", "update", "updateMany", "upsert", "delete", "deleteMany"),
)
# Other clients have such methods too: `stripe.customers.create`.
_PRISMA_QUERY = lazy_regex(r"(?i:prisma\w*|\b(?:db|database|tr?x|transaction))\.(\w+)\.\w+\Z")
# A part of the files would give a schema that never was.
_MAX_FILES = 200


def describe_tables(project: Project, shown: Mapping[str, list[Line]]) -> str:
    if any(_SUPABASE_QUERY.search(join_lines(lines)) for lines in shown.values()):
        return describe_schema(project.derive(_with_migrations), shown)
    changed = {path: [line for line in lines if line.kind is not LineKind.CONTEXT] for path, lines in shown.items()}
    models = [model for path, lines in changed.items() for model in _prisma_models(project.head(path), lines)]
    if models and (wider := project.derive(_with_prisma_schema)) is not project:
        return describe_schema(wider, changed, models)
    return describe_schema(project, shown, models)


def _prisma_models(file: File, changed: list[Line]) -> Iterator[str]:
    """Those of the queries that have a changed line."""
    if file.is_code and not file.is_deleted and is_application_code(file.path) and not file.path.endswith(".py"):
        numbers = {line.new for line in changed}
        for call in file.calls(*_PRISMA_METHODS):
            query = _PRISMA_QUERY.search(call.callee.dotted)
            yield from [query[1]] if query and not numbers.isdisjoint(range(call.line, call.end_line + 1)) else []


def _with_migrations(project: Project) -> Project:
    return _including(project, _SUPABASE_SQL.search)


def _with_prisma_schema(project: Project) -> Project:
    return _including(project, _PRISMA_SCHEMA.search)


def _including(project: Project, is_wanted: Callable[[str], object]) -> Project:
    change = project.change
    lacking = [path for path in change.bundle.paths or () if is_wanted(path) and path not in change.texts]
    if not 0 < len(lacking) <= _MAX_FILES:
        return project
    return Project(project.derive(ProjectFiles).including(filter(format_of, lacking)))
