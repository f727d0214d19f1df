"""The models in any file, and the migrations that go with them."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from gandalf.code.languages import SCRIPT_SUFFIXES
from gandalf.code.project import File
from gandalf.code.revision import folder_of, upwards
from gandalf.database import operations as op
from gandalf.database.models import drizzle, python
from gandalf.database.models.model import Orm, OrmModel
from gandalf.database.paths import SchemaFormat, database_key, format_of, is_application_code, is_migration, nearness
from gandalf.database.readers.prisma import read_prisma
from gandalf.database.script import Script, TextSpan
from gandalf.database.tools import TELLS_TOOL, MigrationTool, tool_of

_TOOLS = {Orm.PRISMA: MigrationTool.PRISMA, Orm.DRIZZLE: MigrationTool.DRIZZLE}


def may_hold_models(path: str, text: str) -> bool:
    """A test that parses nothing."""
    if path.endswith(".prisma"):
        return format_of(path) is SchemaFormat.PRISMA
    words = python.WORDS if path.endswith(".py") else drizzle.WORDS if path.endswith(SCRIPT_SUFFIXES) else ()
    return any(word in text for word in words) and is_application_code(path) and not format_of(path)


def models_in(path: str, text: str) -> list[OrmModel]:
    if not may_hold_models(path, text):
        return []
    if path.endswith(".prisma"):
        return list(_prisma_models(Script(path, text)))
    read = python.read_python_models if path.endswith(".py") else drizzle.read_drizzle_models
    return list(read(File(path, text)))


def format_for(orm: Orm) -> SchemaFormat:
    """That of its migrations."""
    return {Orm.DJANGO: SchemaFormat.DJANGO, Orm.SQLALCHEMY: SchemaFormat.ALEMBIC}.get(orm, SchemaFormat.SQL)


class MigrationFolders:
    def __init__(self, paths: Collection[str]) -> None:
        self.files = defaultdict[str, list[str]](list)
        for path in (each for each in paths if format_of(each) and is_migration(each)):
            self.files[database_key(path)[0]].append(path)
        telling = [path for path in paths if path.endswith(TELLS_TOOL)]
        self._kinds = {each: (format_of(held[0]), tool_of(each, telling)) for each, held in self.files.items()}

    def of(self, orm: Orm, path: str) -> frozenset[str]:
        """Those of the ORM's own tool that are nearest to a file of models. Django's are in the models' own app."""
        folders = [
            each for each, kind in self._kinds.items() if kind == (format_for(orm), _TOOLS.get(orm, MigrationTool.SQL))
        ]
        if orm is Orm.DJANGO:
            app = next((folder_of(up) for up in upwards(path.removesuffix(".py")) if _is_models(up)), None)
            return frozenset(each for each in folders if folder_of(each) == app)
        # What `drizzle-kit pull` writes among the migrations describes what the database has already.
        if any(path.startswith(f"{each}/") for each in folders):
            return frozenset()
        nearest = max((nearness(path, each) for each in folders), default=0)
        return frozenset(each for each in folders if nearness(path, each) == nearest)


def _is_models(module: str) -> bool:
    return module.rpartition("/")[2] == "models"


def _prisma_models(script: Script) -> Iterator[OrmModel]:
    steps, columns = read_prisma(script), defaultdict[op.QualifiedName, dict[str, TextSpan]](dict)
    for operation, span, *_ in steps:
        if isinstance(operation, op.AddColumn):
            columns[operation.table][operation.column] = span
    for operation, span, *_ in steps:
        if isinstance(operation, op.CreateTable) and not operation.temporary:
            schema, name = operation.table
            yield OrmModel(Orm.PRISMA, name, span, columns[operation.table], "" if schema == op.PUBLIC else schema)
