"""What a path says about its file: the one table of path roles, and the questions that are composed from it.

The roles are regular expressions, since a gitignore pattern cannot tell `auth` from `author`. They are fine-grained
because a mistake costs more in one question than in another: widening a role hides files from all that use it.
"""

from collections.abc import Callable
from functools import lru_cache

from gandalf.change.limits import MAX_FILES
from gandalf.change.regex import lazy_regex


def word(words: str) -> str:
    return rf"(?<![a-z])(?:{words})(?![a-z])"


def named(names: str) -> str:
    return rf"(?:^|/)(?:{names})\Z"


def ending(extensions: str) -> str:
    return rf"\.(?:{extensions})\Z"


def folder(names: str) -> str:
    return rf"(?:^|/)(?:{names})/"


def under(folders: str, extensions: str) -> str:
    return rf"\A(?=.*\.(?:{extensions})\Z)(?:.*/)?(?:{folders})/"


def any_of(*roles: str, exact_case: bool = False) -> Callable[[str], bool]:
    """The test of whether a path has one of the roles. It lower-cases the path, unless `exact_case`."""
    pattern = lazy_regex("|".join(roles))
    return lru_cache(MAX_FILES)(lambda path: bool(pattern.search(path if exact_case else path.lower())))


# ISO 639-1, and the longer codes that products are translated into. Any three letters would take in `sqs` and `api`.
_LANGUAGE = (
    "a[abefkmnrsvyz]|b[aeghimnors]|c[aehnorsuvy]|d[aevz]|e[elnostu]|f[afijory]|g[adlnuv]|h[aeiortuyz]|i[adegiknostuw]"
    "|j[apv]|k[agijklmnorsuvwy]|l[abginotuv]|m[ghiklnrsty]|n[abdeglnorvy]|o[cjmrs]|p[ailst]|qu|r[mnouw]"
    "|s[acdegiklmnoqrstuvw]|t[aeghiklnorstwy]|u[agkrz]|v[eio]|w[ao]|xh|y[io]|z[ahu]"
    "|ast|ceb|ckb|dsb|fil|fur|gsw|haw|hsb|kab|kmr|nds|sco|szl|tok|tzm|yue|zgh"
)
_LOCALE = rf"(?:{_LANGUAGE})(?:[-_](?:han[st]|latn|cyrl|arab))?(?:[-_](?:[a-z]{{2}}|\d{{3}}))?"
_SHELL = "sh|bash|zsh|ksh|fish|ps1|bat|cmd"
_SCRIPT = "[cm]?[jt]s|[jt]sx|py"

# Tests
TESTS = folder("tests?|__tests__|e2e|fixtures")
TEST_FILES = r"[._](?:test|spec)\.\w+\Z"
TEST_PREFIXED = named("test_[^/]*")
FIXTURES = folder("fixtures?")
TEST_DATA = folder("testdata")
JAVASCRIPT_TESTS = folder("cypress") + r"|-(?:test|spec)\.\w+\Z"
PYTHON_TESTS = named(r"(?:test_[^/]*|tests|conftest)\.py")
UI_TESTS = folder(r"__mocks__|\.storybook") + r"|[._-](?:e2e|stories|cy)\.\w+\Z"
SPECS = folder("spec|__fixtures__")

# What is there to be read, and not run
DOCS_FOLDERS = folder("docs?")
EXAMPLES = folder("examples?")
SNIPPETS = folder("snippets|archived?")
SAMPLES = folder("samples?|boilerplates?")
HIDDEN_FOLDERS = folder(r"\.[^/]+")
DOCUMENTS = ending("md|mdx|markdown|rst|adoc")
PROJECT_NOTES = named(r"(?:readme|licen[sc]e|copying|notice|authors|changelog|changes|contributors)(?:\.txt)?")
TRANSLATIONS = (
    ending("pot?|mo|xliff?|arb|ftl|strings")
    + "|"
    + under("locales?|i18n|intl|lang|langs|languages|translations|messages|dictionaries", "json|ya?ml|properties")
    + rf"(?:.*[/._-])?{_LOCALE}(?:/.*|\.\w+)\Z"
)

# Other people's code, generated code and data
NODE_MODULES = folder("node_modules")
VENDORED = folder(r"vendor|\.yarn")
MINIFIED = ending(r"min\.(?:[cm]?js|css)")
GENERATED = r"\.(?:gen|generated)\.\w+\Z|_pb2(?:_grpc)?\.pyi?\Z|\.pb\.go\Z|" + folder(r"__generated__|\.yarn/releases")
IMAGES_AND_FONTS = ending("png|jpe?g|gif|webp|avif|ico|icns|bmp|tiff?|heic|psd|woff2?|ttf|otf|eot")
KEY_STORES = ending("p12|pfx|pkcs12|jks|jceks|bks|keystore|keytab|kdbx?|keychain(?:-db)?")
BINARIES = f"{IMAGES_AND_FONTS}|{KEY_STORES}|" + ending(
    "pdf|mp[34]|m4a|mov|webm|ogg|wav|flac|zip|gz|tgz|bz2|xz|7z|tar|jar|whl|wasm|so|dylib|dll|exe|node|bin"
    "|pyc|class|lockb|sqlite3?|db|mmdb|parquet|onnx|glb|fbx|hdr|ktx2|docx?|xlsx?|pptx?|mo|der|pk8|ds_store"
)
BULK_DATA = (
    ending(r"csv|tsv|jsonl|ndjson|geojson|topojson|gltf|snap|(?:js|css)\.map")
    + "|"
    + under("public|static|assets|fixtures|__fixtures__|testdata", "json|xml")
)

# Configuration, and code with a special job
ENV_NAMES = named(r"\.env(?:[.-][^/]*)?|[^/]+\.env|\.envrc|\.dev\.vars|\.flaskenv")
LOCK_FILES = named(
    r"package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|bun\.lockb?|go\.sum|packages\.lock\.json|gradle\.lockfile"
    r"|(?:yarn|poetry|uv|pdm|pipfile|cargo|composer|gemfile|deno|flake|mix|pubspec|podfile|\.terraform)\.lock(?:\.hcl)?"
)
MANIFESTS = f"{under('requirements', 'txt|in')}|" + named(
    r"package\.json|pnpm-workspace\.yaml|\.yarnrc(?:\.yml)?|\.gitmodules|pyproject\.toml|setup\.(?:py|cfg)|pipfile"
    r"|[^/]*(?:requirements|constraints)[^/]*\.(?:txt|in)|go\.mod|cargo\.toml|gemfile|composer\.json|pom\.xml"
    r"|build\.gradle(?:\.kts)?|deno\.jsonc?|import_map\.json|cmakelists\.txt|runtime\.txt"
)
CREDENTIALS = ending("pem|key") + "|" + named(r"\.npmrc|\.pypirc|id_[a-z0-9]+")
API_HANDLERS = (
    folder("api|routes|routers?|controllers|supabase/functions") + "|" + named(r"route\.[jt]sx?|(?:urls|views)\.py")
)
SQL_AND_MIGRATIONS = ending("sql|prisma") + "|" + word("migrations?|migrate|alembic")

# The questions
is_settings_file = any_of(named(r"\.gandalf\.toml"), exact_case=True)
is_env_file = any_of(rf"(?s)\A(?!.*\.(?:{_SCRIPT}|{_SHELL}|nu|rb|php|go|lua|exs?)\Z).*?{ENV_NAMES}")
# Also a script such as `.env.sh`, which is code to review and may still hold credentials.
has_env_name = any_of(ENV_NAMES)
is_key_store = any_of(KEY_STORES, named(r"[^/]*(?:private|key)[^/]*\.(?:der|pk8)"))
is_lock_file = any_of(LOCK_FILES)
is_binary = any_of(BINARIES)
is_bulk_or_lock = any_of(BINARIES, BULK_DATA, LOCK_FILES)
is_generated = any_of(MINIFIED, GENERATED)
is_shell_script = any_of(ending(_SHELL))
is_sql_or_migration = any_of(SQL_AND_MIGRATIONS)
is_translation = any_of(TRANSLATIONS)
# For a file or a folder.
is_under_supabase = any_of(folder("supabase"), named("supabase"))
is_document = any_of(DOCUMENTS, ending("txt"), named("readme|licen[sc]e|changelog"))
# In such a file a value needs no quotes, whatever its punctuation.
has_bare_values = any_of(
    ending("properties|ini|cfg|conf|cnf|config|ya?ml|toml|tfvars|txt|sh|bash|service"),
    named(r"dockerfile[^/]*|credentials|\.\w+rc"),
)
# An empty path stands for what a person typed.
is_prose = any_of(ending("md|rst|txt"), r"\A\Z")
# In any other file the checks look only for secrets and for commands that destroy data.
is_checked_language = any_of(ending(f"{_SCRIPT}|vue|svelte|p?sql|pgsql|prisma"))

is_test = any_of(TESTS, TEST_FILES, TEST_PREFIXED, FIXTURES, TEST_DATA, JAVASCRIPT_TESTS, SPECS, exact_case=True)
# For the fix agent, which must not edit a test unnoticed.
may_be_test = any_of(
    "(?i:" + "|".join([TESTS, TEST_DATA, SPECS, folder("specs|cypress|testing|__snapshots__")]) + ")",
    r"(?i:(?:^|/)(?:(?:test_[^/]*|tests)\.py|test(?:-[^/]*)?\.[^/]*|[^/]*\.(?:snap|feature))(?:/|\Z))",
    r"(?i:(?:[._-]test|_tests|[._]spec|\.test-d|\.cy)\.)|[a-z]Tests?\.\w+\Z",
    exact_case=True,
)
is_build_script = any_of(
    folder(r"scripts?|tools|\.github"), named(r"(?:setup|conf|noxfile)\.py"), ending(r"config\.\w+"), exact_case=True
)
is_development_config = any_of(
    r"(?:playwright|vitest|jest)\.|settings[/_](?:dev|local|test)|(?:dev|local|test)_settings", exact_case=True
)
in_node_modules = any_of(NODE_MODULES, exact_case=True)
is_installed = any_of(NODE_MODULES, folder(r"\.?venv|site-packages"), exact_case=True)
# What is not searched for the importers of a changed file.
is_third_party = any_of(r"node_modules/|\.min\.m?js\Z|^\.yarn/", exact_case=True)
# For an import's target, which may lack its extension.
is_build_output = any_of(
    r"generated|[._]gen\Z|_pb2|(?:^|/)(?:dist|build|out|gen|_?version|\.\w[^/]*)(?:/|\Z)", exact_case=True
)

# Next.js serves these whatever their folders are called.
is_route = any_of(named(r"app/(?:.*/)?route\.[jt]sx?"), folder("pages/api"), exact_case=True)
is_page = any_of(named(r"app/(?:.*/)?(?:page|layout|template|default)\.[jt]sx?"), exact_case=True)
_is_test_or_vendored = any_of(
    TESTS, TEST_FILES, JAVASCRIPT_TESTS, PYTHON_TESTS, UI_TESTS, NODE_MODULES, VENDORED, exact_case=True
)
_is_sample = any_of(EXAMPLES, SNIPPETS, SAMPLES, HIDDEN_FOLDERS, ending(r"d\.[cm]?ts"), exact_case=True)
_is_set_aside = any_of(
    TESTS, JAVASCRIPT_TESTS, PYTHON_TESTS, UI_TESTS, FIXTURES, DOCS_FOLDERS, EXAMPLES, SNIPPETS, SAMPLES,
    folder("mocks?"), r"\.(?:mocks?|fixtures?|example|sample|bak|old|orig|disabled|diff)(?:\.\w+)?\Z",
)  # fmt: skip
_has_tool_name = any_of(
    r"(?:^|[/_.-])(?:scripts?|seeds?|seeders?|migrations?|migrate|alembic|backfill|bin|cli|tools|commands)(?![^\W_])",
    exact_case=True,
)

# A secret is excused only by the plain signs of a test, an example or a document. A word in a name is not one.
_is_named_not_live = any_of(
    r"\.(?:tests?|spec|e2e|e2e-spec|fixtures?|mocks?|example|sample)(?:\.[^/]*)?\Z|\.mdx?\Z|\.tests/",
    r"_(?:tests?|spec)\.(?:py|go|rb|exs|dart|rs|sql)\Z|^\.github/workflows/(?:[^/]*[_-])?(?:tests?|e2e)[._-]",
    named(r"\.env[^/]*[.-](?:template|example|sample|test|e2e)|(?:template|example|sample|test)\.env|env\.template"),
    named(r"(?:(?:jest|vitest|playwright|cypress|karma)[.-](?:setup|config|conf)|setup-?tests)\.[^/]*"),
    named(r"test_[^/]*\.(?:rb|sh)|tests/.*\.py"),
    folder("__(?:tests?|mocks?|fixtures?)__"),
    PYTHON_TESTS,
    TEST_DATA,
)
# Other `…-tests`, such as a laboratory's, are a product's own subject.
_is_placed_not_live = any_of(
    r"^docs?/|(?:^|/)cypress/|(?:^|/)(?:tests?|spec|e2e|fixtures?|mocks?|examples?|sample|seeds?"
    r"|test[_-](?:utils|helpers|data)|(?:unit|integration|e2e|functional|acceptance|smoke|regression|load|performance"
    r"|contract|system|browser|ui|api|app)[_-]tests)(?:/|\.\w+\Z)"
)
_is_served = any_of(named(r"(?:app/(?:.*/)?(?:route|page|layout)|routes/(?:.*/)?\+[\w.]+)\.\w+"))
# Below one of these, a folder or a file is named for its URL. Only JavaScript's frameworks give `app` that meaning.
_ROUTES_ROOT = lazy_regex(
    r"(?:^|/)(?:app(?=/.*\.(?:[cm]?[jt]sx?|vue|svelte)\Z)|pages|routes|functions"
    r"|(?<!apps/)(?<!packages/)(?<!services/)api)/(?!tests/)"
)
# Android's debug key is the same for everyone, and a trust store holds only certificates.
_is_public_store = any_of(named(r"debug\.keystore|[^/]*(?:trust|cacerts|public|pubkey)[^/]*"))


def ships(path: str) -> bool:
    """Whether the checks of source code apply. Tests and other people's code are exempt."""
    return is_route(path) or is_page(path) or not (_is_test_or_vendored(path) or is_generated(path))


def is_deployed(path: str) -> bool:
    """Whether breaking it stops a deploy. A broken test or sample is only reported."""
    return is_route(path) or (ships(path) and not _is_sample(path))


def runs_in_production(path: str) -> bool:
    """Whether its code can protect what is deployed. Unlike `is_deployed`, it takes in workflows and generated code."""
    return is_route(path) or is_page(path) or not (may_be_test(path) or _is_set_aside(path))


def is_tooling(path: str) -> bool:
    """Code that is run from a terminal, and serves no request."""
    return _has_tool_name(path) and not is_route(path)


def holds_live_secrets(path: str) -> bool:
    routes = _ROUTES_ROOT.search(path := path.lower())
    above_routes = path[: routes.end()] if routes else path
    return _is_served(path) or not (_is_named_not_live(path) or _is_placed_not_live(above_routes))


def holds_live_keys(path: str) -> bool:
    return is_key_store(path) and not (is_test(path.lower()) or _is_public_store(path))
