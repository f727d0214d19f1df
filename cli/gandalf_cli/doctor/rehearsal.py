"""Whether this machine can rehearse the project's migrations, and whether the project asks for that."""

from gandalf.settings import Settings
from gandalf_cli.doctor.probe import FAILED, OK, SKIPPED, WARNING, Diagnosis
from gandalf_cli.git.repository import Repository
from gandalf_cli.project_profile import find_migrations
from gandalf_cli.rehearsal.engine.connection import EngineError
from gandalf_cli.rehearsal.engine.location import find_installation
from gandalf_cli.rehearsal.engine.pglite import engine_version


def check_rehearsal(settings: Settings, repository: Repository) -> Diagnosis:
    migrations = find_migrations(repository)
    if settings.database.rehearse:
        return _try_starting(has_work=any(is_postgres is not False for is_postgres in migrations.values()))
    if folders := [folder for folder, is_postgres in migrations.items() if is_postgres]:
        remedy = "set `rehearse = true` under [database], and run `gandalf rehearse --install`"
        return SKIPPED, f"it is off: to have PostgreSQL run {', '.join(folders)} before a deploy, {remedy}"
    return SKIPPED, "it is off, and no SQL migrations for PostgreSQL were found"


def _try_starting(has_work: bool) -> Diagnosis:
    node = ".".join(map(str, find_installation().node.version))
    try:
        starts = f"{engine_version()} starts under Node {node}"
    except EngineError as error:
        return FAILED, f"under Node {node}, {error}: run `gandalf rehearse --install`, which installs it anew"
    if not has_work:
        return WARNING, f"{starts}, but only SQL migrations for PostgreSQL are rehearsed, and none was found"
    return OK, starts
