"""The variables that a change makes production's code require, and that nothing else supplies."""

import re
from collections import defaultdict
from functools import partial
from typing import NamedTuple

from gandalf.change.bundle import Tree
from gandalf.change.diff import FileDiff
from gandalf.change.paths import is_deployed, is_development_config, is_route, is_tooling, runs_in_production
from gandalf.code.facts import fact
from gandalf.code.frameworks.variables.reads import needs_of
from gandalf.code.frameworks.variables.schemas import APPLIES_SCHEMA, HAS_SCHEMA
from gandalf.code.frameworks.variables.unset import Need, is_branched
from gandalf.code.imports.graph import Graph, import_graph
from gandalf.code.languages import SCRIPT_SUFFIXES, SOURCE_SUFFIXES
from gandalf.code.project import File, Project
from gandalf.code.revision import Revision, folder_of, join
from gandalf.settings import Settings

_MAY_REQUIRE = re.compile(
    rf"""[eE]nv|ENV|BaseSettings|validationSchema|\(\s*+["'][A-Z][A-Z0-9_]++["']|{HAS_SCHEMA.pattern}"""
)
_NAME = re.compile(r"[A-Z](?<!\w[A-Z])[A-Z0-9]*+(?:_[A-Z0-9]++)++(?!\w)")
_READS_BY_NAME = re.compile(r"env(?:iron)?(?:\[|\.get\()|getenv")
_WORD = re.compile(r"[A-Z][A-Z0-9_]++")
# With a value of its own, and not by passing one on. A comment matches with no name.
_SETTING = re.compile(r"""#.*+|\b([A-Z][A-Z0-9_]++)["']?+[ \t]*+[=:][ \t]*+["']?+(?!\$|process\.env)[^\s"']""")
_PRISMA = re.compile(r"""\s*+(?:url|directUrl)\s*+=\s*+(env\(\s*+"(\w++)"\s*+\))""")
_BY_PLATFORM = re.compile(
    r"(?:(?:NEXT_|NUXT_)?PUBLIC_|VITE_)?(?:VERCEL|NETLIFY|FLY|HEROKU|RAILWAY|RENDER|CF_PAGES|DENO)(?:_\w+)?(?<!TOKEN)"
    r"(?<!KEY)(?<!TEAM_ID)|NODE_ENV|NEXT_(?:RUNTIME|PHASE)|VERCEL_OIDC_TOKEN|CI|PORT|HOME|PATH|PWD|USER|HOSTNAME|TZ|DYNO"
    r"|URL|CONTEXT|BRANCH|COMMIT_REF|DEPLOY_(?:ID|URL|PRIME_URL)|AWS_(?:(?:DEFAULT_)?REGION|LAMBDA_\w+|EXECUTION_ENV)"
    r"|K_(?:SERVICE|REVISION)|GITHUB_(?:ACTIONS|SHA|REF\w*|OUTPUT|ENV|WORKSPACE|STEP_SUMMARY)|MODE|DEV|PROD|SSR"
)
_BY_SUPABASE = re.compile(r"SUPABASE_(?:URL|DB_URL|ANON_KEY|SERVICE_ROLE_KEY|PUBLISHABLE_KEYS|SECRET_KEYS|JWKS)|SB_\w+")
# What a host reads its plain variables from, and what may or may not be loaded where the code runs.
_HOST_FILES = r"fly\.toml|netlify\.toml|wrangler\.(?:toml|jsonc?)|vercel\.json|app\.ya?ml|serverless\.ya?ml"
_IS_HOST_FILE = re.compile(rf"(?:^|/)(?:{_HOST_FILES})\Z")
_MAY_SET = re.compile(
    rf"(?:^|/)(?:{_HOST_FILES}|\.env(?:\.production)?|Dockerfile|(?:docker-)?compose\.ya?ml|(?:next|vite)\.config\.\w+)\Z"
)
_FOR_DEVELOPERS = re.compile(
    r"(?:^|/)(?:(?:drizzle|cypress|codegen|knexfile|gulpfile|setup|noxfile)\.[^/]*|(?:evals?|benchmarks?)/)"
)
# An agent's tools and a bot's commands are a part of the product.
_PRODUCT_FOLDER = re.compile(r"(?:^|/)(?:src|lib|app)/(?:.*/)?(?<!management/)(?:tools|commands)/")
_STARTERS = ("package.json", "Procfile", "Dockerfile")
_START_COMMAND = re.compile(
    r'(?m)(?:"start(?::prod\w*)?"\s*+:\s*+"|^(?:web|worker):)((?:[^"\\\n]|\\.)*+)|^(?:CMD|ENTRYPOINT)(.*)'
)
_MAX_NAMES, _MAX_FILES = 60, 100


class Requirement(NamedTuple):
    """`code` is what requires it, on `line`."""

    name: str
    path: str
    line: int
    code: str
    certain: bool
    ignores_case: bool = False


def gather_variable_context(files: list[FileDiff], head: Tree, settings: Settings) -> dict[str, str]:
    """For a bundle: what else names the variables near a change's lines, and the modules that may read them for it."""
    graph = Graph(Revision(head.paths, head.read))
    runs = partial(_runs, graph.revision)
    shown = {file.path: "\n".join(line.text for line in file.lines) for file in files if runs(file.path)}
    reading = {path: text for path, text in graph.revision.load(shown).items() if _MAY_REQUIRE.search(text)}
    names = {name for path in reading for name in _NAME.findall(shown[path])}
    applies = any(map(APPLIES_SCHEMA.search, reading.values()))
    if not (names or applies or any("BaseSettings" in text for text in reading.values())):
        return graph.revision.load(graph.revision.consulted if reading else ())
    naming = head.containing(sorted(names)[:_MAX_NAMES], (*SOURCE_SUFFIXES, ".prisma")) if names else []
    imported = graph.revision.load(each for path in reading for each in graph.imports(path))
    modules = [
        path for path, text in imported.items() if _READS_BY_NAME.search(text) or (applies and HAS_SCHEMA.search(text))
    ]
    if any(map(HAS_SCHEMA.search, reading.values())):
        words = ["process.env)", "process.env,", "meta.env)"]
        texts = graph.revision.load(filter(runs, head.containing(words, SCRIPT_SUFFIXES)))
        modules += [path for path, text in texts.items() if APPLIES_SCHEMA.search(text) and graph.imports(path)]
    setting = (path for path in head.paths if _may_set(path, settings))
    code = [*modules, *filter(runs, naming)][:_MAX_FILES]
    return graph.revision.load([*setting, *code, *sorted(graph.revision.consulted)])


def new_requirements(project: Project) -> list[Requirement]:
    """One for each variable and set of listings, at its surest place."""
    found: dict[object, Requirement] = {}
    for file in (project.head(path) for path in project.change.files if _runs_in(project, path)):
        before = _required_by(file.before) if _required_by(file) else {}
        listings = _listings_of(project, file.path)
        for name, requirement in _required_by(file).items():
            if name not in before or before[name].certain < requirement.certain:
                key = (name, listings)
                found[key] = max(found.get(key, requirement), requirement, key=lambda each: each.certain)
    return list(filter(None, (_weigh(project, each) for each in found.values())))


def _weigh(project: Project, requirement: Requirement) -> Requirement | None:
    """Against the rest of the project, which may have required it already, or may set it or test for it."""
    change, name, own = project.change, requirement.name, _listings_of(project, requirement.path)
    certain = requirement.certain
    for path in sorted(project.derive(_paths_by_word)[name]):
        now, before = project.head(path), project.base(path)
        if _may_set(path, change.settings) and name in _set_by(now):
            if _IS_HOST_FILE.search(path):
                return None
            certain = False
        if _runs_in(project, path) and _listings_of(project, path) == own:
            old = _required_by(before).get(name)
            if old and old.certain >= requirement.certain:
                return None
            other = needs_of(now).get(name) if path != requirement.path else None
            is_weak = not requirement.certain or _is_in_function(project, requirement)
            if other and other.need is Need.OPTIONAL and is_weak:
                certain = False
    return requirement._replace(certain=certain)


@fact
def _required_by(file: File) -> dict[str, Requirement]:
    if file.path.endswith(".prisma"):
        rows = ((line, match) for line, row in enumerate(file.rows, 1) if (match := _PRISMA.match(row)))
        return {match[2]: Requirement(match[2], file.path, line, match[1], True) for line, match in rows}
    found = {}
    for name, node, need, ignores_case in needs_of(file).values() if _MAY_REQUIRE.search(file.text) else ():
        if need is not Need.OPTIONAL and not _is_set_by_platform(file, name, node.text):
            is_sure = need is Need.ENFORCED or (need is Need.ASSUMED and not is_branched(node))
            code = node.text.partition("\n")[0][:200]
            found[name] = Requirement(name, file.path, node.line, code, is_sure and file.is_whole, ignores_case)
    return found


def _is_set_by_platform(file: File, name: str, code: str) -> bool:
    by_supabase = "supabase/functions/" in file.path and _BY_SUPABASE.fullmatch(name)
    return bool(by_supabase or _BY_PLATFORM.fullmatch(name)) or code == "import.meta.env.BASE_URL"


def _is_in_function(project: Project, requirement: Requirement) -> bool:
    """Its callers may test for the variable first."""
    mention = needs_of(project.head(requirement.path)).get(requirement.name)
    return bool(mention and mention.node.function)


def _paths_by_word(project: Project) -> dict[str, set[str]]:
    """In either revision. A pydantic class may spell a variable in lower case."""
    paths = defaultdict(set)
    for path in filter(
        lambda each: _runs_in(project, each) or _MAY_SET.search(each), {*project.change.texts, *project.change.files}
    ):
        for file in (project.head(path), project.base(path)):
            for word in (*_WORD.findall(file.text), *(needs_of(file) if "BaseSettings" in file.text else ())):
                paths[word].add(path)
    return paths


def _may_set(path: str, settings: Settings) -> bool:
    """A listing speaks for its own environment alone, and its values go into no bundle."""
    return bool(_MAY_SET.search(path)) and is_deployed(path) and all(each.file != path for each in settings.listings)


@fact
def _set_by(file: File) -> set[str]:
    return set(_SETTING.findall(file.text))


def _listings_of(project: Project, path: str) -> tuple[bool, ...]:
    return tuple(each.covers(path) for each in project.change.settings.listings)


def _runs_in(project: Project, path: str) -> bool:
    return _runs(project.derive(import_graph).revision, path)


def _runs(revision: Revision, path: str) -> bool:
    """Whether production runs it, or its build does."""
    is_code = path.endswith((*SOURCE_SUFFIXES, ".prisma")) and is_deployed(path) and runs_in_production(path)
    is_tool = is_development_config(path) or _FOR_DEVELOPERS.search(path) or is_tooling(_PRODUCT_FOLDER.sub("/", path))
    return is_code and (is_route(path) or not is_tool or _is_started(revision, path))


def _is_started(revision: Revision, path: str) -> bool:
    """Whether the command that starts the app names it, as `node ./bin/www` does."""
    for starter in filter(None, (revision.nearest(folder_of(path), name) for name in _STARTERS)):
        commands = " ".join(map("".join, _START_COMMAND.findall(revision.config(starter))))
        words = {join(folder_of(starter), word) for word in re.findall(r"[\w./-]++", commands)}
        if not words.isdisjoint((path, path.rpartition(".")[0])):
            return True
    return False
