"""Commands that destroy data, and whether that data may be live."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

from gandalf.change.diff import FileDiff, FileStatus, versions_of
from gandalf.change.paths import is_shell_script, is_test, word
from gandalf.change.priority.shell import Command, read_commands
from gandalf.change.regex import lazy_regex


def _words(words: str) -> re.Pattern[str]:
    return lazy_regex(word(words), re.IGNORECASE)


def _commands(*patterns: str) -> re.Pattern[str]:
    """A space stands for the options and arguments that may come between two words."""
    gap = r"(?:@\S+)?(?:\s+[^\s|]+){0,12}?\s+"
    return lazy_regex(r"(?<![\w.-])(?:" + "|".join(each.replace(" ", gap) for each in patterns) + r")(?![\w:-])")


_RECURSIVE = r"(?:-[a-zA-Z]*[rR][a-zA-Z]*|--recursive)"
_DATA_FOLDER = (
    r"""["']?(?:/var/lib/(?:postgres|pgsql|mysql|mongo|redis|docker/volumes)\S*|\$\{?PGDATA\S*"""
    r"""|(?:/(?:srv|mnt|var|opt|home)(?:/[^\s/]+)*)?/(?:data|uploads|backups|media|storage)/?\*?["']?(?!\S))"""
)
# Uploads and database files count anywhere but among backups, caches and build output.
_KEPT_PATH = (
    r"(?!\S{0,200}?(?i:(?<![a-z])(?:build|dist|out|next|node_modules|caches?|te?mp|thumbs|backups?|old)(?![a-z])))"
)
_UPLOADS = rf"""{_KEPT_PATH}["']?(?:\S{{0,200}}/)?uploads["']?/?\*?["']?(?!\S)"""
_DATABASE_FILE = rf"""{_KEPT_PATH}\S{{1,200}}\.(?:sqlite3?|db)\*?["']?(?!\S)"""
_DELETES_FOUND = r"(?:-delete|-exec\s+rm|\|\s*xargs rm)"
_RESETS_DATABASE = _commands(
    r"supabase (?:db\s+reset|migration\s+down) --(?:linked|db-url)",
    r"prisma (?:migrate\s+reset|db\s+push --(?:force-reset|accept-data-loss))",
    r"drizzle-kit push(?::\w+)? --force",
    r"(?:rails|rake) db:(?:drop|reset|purge|truncate_all|migrate:reset|schema:load|seed:replant)(?::all)?",
    r"artisan (?:migrate:(?:fresh|refresh|reset)|db:wipe)",
    r"(?:manage\.py|django-admin) (?:flush|reset_db|migrate zero)",
    r"(?:alembic|flask\s+db) downgrade\s+base",
    r"flyway clean|liquibase drop-?[aA]ll|dbmate drop|goose reset|atlas schema\s+clean|sqlx database\s+(?:drop|reset)",
    r"sequelize(?:-cli)? db:(?:drop|migrate:undo:all)|typeorm\S* schema:drop|knex migrate:rollback --all",
    r"mix ecto\.(?:drop|reset)|dotnet ef\s+database\s+drop|doctrine:(?:database|schema):drop",
    r"dropdb|mysqladmin drop|pg_restore (?:--clean|-c)|mongorestore --drop",
)
_DELETES_STORE = _commands(
    r"supabase (?:projects\s+delete|storage\s+rm)|(?:redis|valkey)-cli (?i:flush(?:all|db))",
    r"heroku (?:pg:reset|(?:apps|addons):destroy)|fly(?:ctl)? (?:volumes?|postgres|apps)\s+(?:destroy|delete)",
    r"turso db\s+destroy|pscale database\s+delete|neon(?:ctl)? (?:projects|databases)\s+delete",
    r"wrangler (?:d1|r2\s+bucket|kv[:\s]namespace)\s+delete|firebase (?:firestore:delete|database:remove)",
    r"aws (?:s3\s+rb|s3\s+rm --recursive|dynamodb\s+delete-table|rds\s+delete-db-(?:instance|cluster))",
    rf"gcloud (?:sql|spanner|firestore) (?:instances|databases)\s+delete|(?:gsutil|gcloud\s+storage) rm {_RECURSIVE}",
    r"az (?:group|sql\s+db|postgres\s+\S+|storage\s+account)\s+delete|bq rm",
    r"(?:terraform|tofu|terragrunt|pulumi|cdk) (?:destroy|apply -destroy)",
    r"kubectl delete (?:pvc?|persistentvolume\w*|ns|namespaces?)",
    r"aws cloudformation\s+delete-stack|sam delete|(?:serverless|sls|sst) remove",
    rf"""rm {_RECURSIVE} (?:{_DATA_FOLDER}|["']?/\*?(?!\S))""",
    rf"find\s+{_DATA_FOLDER} {_DELETES_FOUND}",
)
# Developers run these on their own machines all day.
_DESTROYS_IN_A_DEPLOY = _commands(
    r"docker(?:-compose|\s+compose) down (?:-v|--volumes)|docker (?:volume\s+(?:rm|prune)|system\s+prune --volumes)",
    r"(?:npm|pnpm|yarn|bun|make) (?:(?:db|database|prisma)[:-](?:migrate-)?(?:reset|drop|wipe)|(?:reset|drop)[:-]db)",
    rf"rm (?:{_UPLOADS}|{_DATABASE_FILE})",
    rf"find\s+{_UPLOADS} {_DELETES_FOUND}",
)
_DATABASE_CLIENT = _words(
    r"psql|mysql|mariadb|sqlite3|mongo(?:sh)?|clickhouse-client|sqlcmd|cqlsh|(?:db|d1) (?:execute|query|shell)"
)
_DESTRUCTIVE_QUERY = lazy_regex(
    r"""\bdrop\s+(?:table|database|schema|owned|keyspace)\b|\btruncate\s+[\w"`\\]"""
    r"""|\bdelete\s+from\s+(?:\\?["`]\w+\\?["`]|[\w.])++(?:\s+where\s+(?:true|1\s*=\s*1|1))?\s*+(?:;|["']|\Z)"""
    r"|\balter\s+table\s+(?:if\s+exists\s+)?(?:only\s+)?\S+\s+(?:[^;]{0,500}?,\s*)?"
    r"drop\s+(?!(?:constraint|index|key|primary|foreign|check)\b)\S"
    r"""|\.(?:dropDatabase|drop)\(\)|\.(?:deleteMany|remove)\(\s*\{\s*\}\s*\)""",
    re.IGNORECASE,
)
_PRINTS = lazy_regex(
    r"\s*(?:(?:then|else|do|if|!|\{|-|run:|\|)\s+)*@?(?:echo|printf|cat|grep|log\w*|warn|die|fail|usage|Write-Host)\s"
)
_UP_TO_PIPE = lazy_regex(r"""(?:"(?:[^"\\]|\\.)*+"|'[^']*+'|\\.|[^|\n])*+\|""", re.DOTALL)
_PRUNES = lazy_regex(
    r"\bfind\s.{0,500}\s-(?:[acm](?:time|min)|newer\w*|empty|i?name\s+\S*(?:log|te?mp|part|bak|pyc|cache|DS_Store))"
)
_RUNS_OUTPUT = lazy_regex(rf"\|\s*(?:sudo |docker |ssh |crontab|(?:ba)?sh\b|{_DATABASE_CLIENT.pattern})")
_DRY_RUN = lazy_regex(r"--(?:dry-?run|help)\b|\b(?:command -v|which) ")

_LIVE = lazy_regex(_words(r"prod|production|live|ssh").pattern + r"|--linked|--remote|\bsecrets\.", re.IGNORECASE)
_DISPOSABLE = _words(
    r"local(?:host)?|127\.0\.0\.1|tests?|testing|e2e|ci|dev|development|te?mp|scratch|shadow|preview|drill"
)
# These hold such words, and say nothing of the data that a command reaches.
_NO_TARGET = lazy_regex(
    r"/dev/\w+|(?<!env)\.dev\b|/usr/local\S*|(?:<|-f|--file)[ =]?\s*/tmp/\S*|/tmp/\S*\.(?:dump|sql|gz)\b"
    r"|\$\{\w+:?[-=][^}]{0,500}\}|\bCI=\w+|--preview-feature"
)
_TABLE = lazy_regex(r"\b(?:table|truncate|from|column)\s+(?:if exists\s+)?(?!te?mp)[\w.]+", re.IGNORECASE)
_EMPTIES_BUCKET = lazy_regex(r"(?s)(?>.*?\bs3\s+rm\b).*?(s3://[^\s/\"']+)")
_FILLS_BUCKET = lazy_regex(r"(?s)(?>.*?\bs3\s+(?:sync|cp)\s+[^\s-]\S*).*?\s[\"']?(s3://[^\s/\"']+)")
_CHOOSES_TARGET = lazy_regex(r"\w*(?:DATABASE_UR[LI]|DB_URL|DB_HOST|PGHOST|PGDATABASE|_ENV)")
_DEPLOYS = _words(r"(?:pre|post|re)?(?:deploy\w*|release)|cron\w*|prod|production|entrypoint|nightly|procfile")
_FOR_DEVELOPERS = _words(r"tests?|e2e|ci|dev|devcontainer|develop\w*|local|examples?|smoke|drill|bench\w*")
_RUN_BY_A_DEPLOY = lazy_regex(r"(?:pre|post)?(?:install|start|build|prepare)|(?:vercel|heroku)-\w+")
_NAMES_DESTRUCTION = _words(r"reset|drop|wipe|destroy|nuke|fresh|teardown|clean|restore")
_ASKS_FIRST = lazy_regex(r"\bread\s+(?:-\w+\s+)*-\w*p\b.*(?:sure|continue|confirm|y/n|type )", re.IGNORECASE)

_STEPS = lazy_regex(
    r"(?:^|/)(?:(?:\.github/(?:workflows|actions)|\.circleci)/.*\.ya?ml|makefile|justfile|dockerfile[^/]*"
    r"|(?:\.gitlab-ci|bitbucket-pipelines|azure-pipelines|cloudbuild|buildspec)\.ya?ml)\Z"
)
_SCHEDULE = lazy_regex(r"(?:^|/)(?:procfile|crontab|cron\.\w+/[^/.]+|[^/]*\.cron)\Z")
_SHELL_SHEBANG = lazy_regex(r"#!.*\b(?:ba|z|k|da)?sh\b")
_PACKAGE_SCRIPT = lazy_regex(r'"([^"\n]{1,100})"\s*:\s*"((?:[^"\\\n]|\\.)*+)"')


class _Purpose(Enum):
    DEPLOY = auto()
    # A script that says nothing of where it runs.
    UNKNOWN = auto()
    # Most such steps run against a database that is made for them.
    DEVELOPMENT = auto()
    # Whoever runs it is told what it does.
    ON_REQUEST = auto()


class Destruction(NamedTuple):
    line: int
    end_line: int
    command: str
    certain: bool


def new_destructions(file: FileDiff, texts: Mapping[str, str]) -> list[Destruction]:
    """The destructive commands that the base lacked, or aimed only at local data."""
    if file.status is FileStatus.DELETED or not _holds_commands(file.path, texts.get(file.path) or _first_line(file)):
        return []
    versions = versions_of(file, texts)
    before = _find(file.old_path, versions.base) if _holds_commands(file.old_path, versions.base) else ()
    known = Counter((each.command, each.certain) for each in before)
    new = []
    for each in _find(file.path, versions.head):
        known[each.command, each.certain] -= 1
        if known[each.command, each.certain] < 0:
            new.append(each._replace(line=versions.head_line(each.line), end_line=versions.head_line(each.end_line)))
    return new


def _first_line(file: FileDiff) -> str:
    first = next((line.text for line in file.lines if line.new == 1), None)
    return first if first is not None else "#!/bin/sh" * file.is_command


def _holds_commands(path: str, text: str) -> bool:
    is_named = is_shell_script(path) or any(each.search(path.lower()) for each in (_STEPS, _SCHEDULE))
    return is_named or path.rpartition("/")[2] == "package.json" or bool(_SHELL_SHEBANG.match(text))


def _find(path: str, text: str) -> Iterator[Destruction]:
    if not path.endswith("package.json"):
        # A step's name is prose, and an apostrophe in it would open a string.
        script = re.sub(r"(?m)^[ \t-]*(?:name|description):.*", "", text) if _STEPS.search(path.lower()) else text
        yield from _in_script(script, _purpose_of_file(path, text))
        return
    for number, row in enumerate(text.split("\n"), 1):
        for name, script in _PACKAGE_SCRIPT.findall(row):
            if name != "description":
                found = _in_script(script.replace('\\"', '"'), _purpose_of_package_script(name))
                yield from (each._replace(line=number, end_line=number) for each in found)


def _purpose_of_file(path: str, text: str) -> _Purpose:
    name = path.rpartition("/")[2]
    if is_test(path) or _FOR_DEVELOPERS.search(name if _DEPLOYS.search(name) else path):
        return _Purpose.DEVELOPMENT
    if _STEPS.search(path.lower()):
        has_own_database = re.search(r"^\s*services:|localhost|127\.0\.0\.1", text, re.MULTILINE)
        return _Purpose.DEPLOY if _DEPLOYS.search(name) and not has_own_database else _Purpose.DEVELOPMENT
    if _DEPLOYS.search(name):
        return _Purpose.DEPLOY
    if _ASKS_FIRST.search(text):
        return _Purpose.ON_REQUEST
    return _Purpose.DEPLOY if _DEPLOYS.search(path) else _Purpose.UNKNOWN


def _purpose_of_package_script(name: str) -> _Purpose:
    if _NAMES_DESTRUCTION.search(name):
        return _Purpose.ON_REQUEST
    is_deploy = _RUN_BY_A_DEPLOY.fullmatch(name) or _DEPLOYS.search(name)
    return _Purpose.DEPLOY if is_deploy and not _FOR_DEVELOPERS.search(name) else _Purpose.DEVELOPMENT


def _in_script(script: str, purpose: _Purpose) -> Iterator[Destruction]:
    # A static site is deployed by emptying its bucket and filling it again.
    refilled = {found[1] for each in read_commands(script) if (found := _FILLS_BUCKET.match(each.text))}
    for command in read_commands(script):
        emptied = _EMPTIES_BUCKET.match(command.text)
        run = command._replace(text=_without_printing(command.text))
        if _destroys(run.text, purpose) and not (emptied and emptied[1] in refilled) and _may_be_live(run, purpose):
            text = " ".join(command.text.split())
            yield Destruction(command.line, command.end_line, text, purpose is not _Purpose.ON_REQUEST)


def _without_printing(pipeline: str) -> str:
    """What its first commands print is only text, unless a later one runs it."""
    if _RUNS_OUTPUT.search(pipeline):
        return pipeline
    at = 0
    while prints := _PRINTS.match(pipeline, at):
        piped = _UP_TO_PIPE.match(pipeline, prints.end())
        at = piped.end() if piped else len(pipeline)
    return pipeline[at:]


def _destroys(text: str, purpose: _Purpose) -> bool:
    if _DRY_RUN.search(text) or _PRUNES.search(text):
        return False
    is_query = _DATABASE_CLIENT.search(text) and _DESTRUCTIVE_QUERY.search(text)
    if is_query or _RESETS_DATABASE.search(text) or _DELETES_STORE.search(text):
        return True
    return bool(_DESTROYS_IN_A_DEPLOY.search(text) and (purpose is _Purpose.DEPLOY or _LIVE.search(text)))


def _may_be_live(command: Command, purpose: _Purpose) -> bool:
    """The command's own words decide first, then the variables that choose a database, then the script's purpose."""
    clues = [_TABLE.sub("", command.text)]
    if not (_DELETES_STORE.search(command.text) or re.search(r"://|\$", command.text)):
        clues.append(" ".join(value for name, value in command.variables.items() if _CHOOSES_TARGET.fullmatch(name)))
    for clue in (_NO_TARGET.sub("", each) for each in clues):
        if _LIVE.search(clue):
            return True
        if _DISPOSABLE.search(clue):
            return False
    return purpose in (_Purpose.DEPLOY, _Purpose.UNKNOWN)
