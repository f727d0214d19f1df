"""The built-in classes of paths, as named rules.

The patterns are regular expressions over a lower-cased path. They are not gitignore patterns, because
those cannot tell `auth` from `author`, nor a folder of translations from the code that stands in it.
"""

import re

from gandalf.translations import Message

Rules = dict[str, re.Pattern[str]]


def _rules(**patterns: str) -> Rules:
    return {Message(name.replace("_", " ")): re.compile(pattern) for name, pattern in patterns.items()}


def _word(words: str) -> str:
    return rf"(?<![a-z])(?:{words})(?![a-z])"


def _named(names: str) -> str:
    return rf"(?:^|/)(?:{names})\Z"


def _ending(extensions: str) -> str:
    return rf"\.(?:{extensions})\Z"


def _under(folders: str, extensions: str) -> str:
    return rf"\A(?=.*\.(?:{extensions})\Z)(?:.*/)?(?:{folders})/"


_LOCK_FILES = _named(
    r"package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|bun\.lockb?|go\.sum|packages\.lock\.json|gradle\.lockfile"
    r"|(?:yarn|poetry|uv|pdm|pipfile|cargo|composer|gemfile|deno|flake|mix|pubspec|podfile|\.terraform)\.lock(?:\.hcl)?"
)
_MANIFESTS = (
    _named(
        r"package\.json|pnpm-workspace\.yaml|\.yarnrc(?:\.yml)?|\.gitmodules|pyproject\.toml|setup\.(?:py|cfg)|pipfile"
        r"|[^/]*(?:requirements|constraints)[^/]*\.(?:txt|in)|go\.mod|cargo\.toml|gemfile|composer\.json|pom\.xml"
        r"|build\.gradle(?:\.kts)?|deno\.jsonc?|import_map\.json|cmakelists\.txt|runtime\.txt"
    )
    + "|"
    + _under("requirements", "txt|in")
)
_IMAGES = "png|jpe?g|gif|webp|avif|ico|icns|bmp|tiff?|heic|psd|woff2?|ttf|otf|eot"
_DATA = "json|ya?ml"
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
_KEY_STORES = "p12|pfx|pkcs12|jks|jceks|bks|keystore|keytab|kdbx?|keychain(?:-db)?"
_ENV_NAME = _named(r"\.env(?:[.-][^/]*)?|[^/]+\.env|\.envrc|\.dev\.vars|\.flaskenv")

ENV_FILE = re.compile(rf"(?s)\A(?!.*\.(?:{_SCRIPT}|{_SHELL}|nu|rb|php|go|lua|exs?)\Z).*?{_ENV_NAME}")
# Also a script such as `.env.sh`, which is code to review and may still hold credentials.
ENV_NAMED = re.compile(_ENV_NAME)
SHELL_SCRIPT = re.compile(_ending(_SHELL))
KEY_STORE = re.compile(_ending(_KEY_STORES) + "|" + _named(r"[^/]*(?:private|key)[^/]*\.(?:der|pk8)"))
LOCK_FILE = re.compile(_LOCK_FILES)
# What the checks parse. In any other file they look only for secrets and for commands that destroy data.
CHECKED_LANGUAGE = re.compile(_ending(f"{_SCRIPT}|p?sql|pgsql|prisma"))
TEST = re.compile(
    r"(?:^|/)(?:tests?|__tests__|e2e|cypress|spec|fixtures?|__fixtures__|testdata)/"
    r"|[._-](?:test|spec)\.\w+\Z|(?:^|/)test_[^/]*\Z"
)
SETTINGS = re.compile(_named(r"\.gandalf\.toml"))
BINARY = re.compile(
    _ending(
        f"{_IMAGES}|pdf|mp[34]|m4a|mov|webm|ogg|wav|flac|zip|gz|tgz|bz2|xz|7z|tar|jar|whl|wasm|so|dylib|dll|exe|node|bin"
        "|pyc|class|lockb|sqlite3?|db|mmdb|parquet|onnx|glb|fbx|hdr|ktx2|docx?|xlsx?|pptx?|mo|der|pk8|ds_store"
        f"|{_KEY_STORES}"
    )
)

CRITICAL = _rules(
    env_and_secret_files="|".join(
        [_ENV_NAME, _ending(f"pem|key|{_KEY_STORES}"), _named(r"\.npmrc|\.pypirc|id_[a-z0-9]+"), _word("secrets?")]
    ),
    migrations_and_SQL=_ending("sql|prisma") + "|" + _word("migrations?|migrate|alembic"),
    auth=_word(r"o?auth[nz]?|authenticat\w+|authori[sz]\w+|nextauth|log-?in|sign-?in|permissions?|rbac|passwords?"),
    middleware=_word("middlewares?") + r"|(?:^|(?:^|/)src/)proxy\.[jt]s\Z",
    webhooks=_word("webhooks?"),
    payments=_word("payments?|stripe|billing|checkout|paypal"),
)
HIGH = _rules(
    API_routes=r"(?:^|/)(?:api|routes|routers?|controllers|supabase/functions)/|"
    + _named(r"route\.[jt]sx?|(?:urls|views)\.py"),
    server_actions=r"(?:^|[/.-])actions?(?:/|\.[jt]sx?\Z)",
    dependency_manifests=_MANIFESTS,
    lock_files=_LOCK_FILES,
    CI_and_infrastructure="|".join(
        [
            r"(?:^|/)(?:\.github/(?:workflows|actions)|\.circleci|\.buildkite|\.gitlab|\.ci|\.husky|k8s|helm|terraform|infra)/",
            _ending("tf|tfvars|dockerfile"),
            _named(
                r"dockerfile[^/]*|(?:docker-)?compose[^/]*\.ya?ml|\.gitlab-ci\.yml|jenkinsfile|procfile|vercel\.json"
                r"|(?:netlify|fly|wrangler|samconfig)\.toml|(?:template|serverless|render)\.ya?ml|next\.config\.\w+"
            ),
        ]
    ),
)
# These have the names of documents, and are instructions.
INSTRUCTIONS = _rules(
    instructions_for_an_agent="|".join(
        [
            _named(r"(?:claude|agents?|gemini|qwen|warp|skill)(?:\.\w+)?\.md|llms(?:-full)?\.txt"),
            _named(r"[^/]*[.-](?:instructions|agent|chatmode)\.md"),
            r"(?:^|/)\.(?:claude|cursor|agents?|codex|gemini|opencode|windsurf|clinerules|roo|kiro|continue|junie"
            r"|amazonq|augment|trae|openhands|github/(?:instructions|agents|chatmodes|skills|workflows))/",
        ]
    ),
    a_prompt=_under("prompts?", "md|mdx|markdown|rst|txt") + "|" + _named(r"(?:[^/]*[._-])?prompt\.\w+"),
    a_script=r"(?:^|/)(?:s?bin|scripts?|hooks|\.githooks|\.husky|libexec)/(?!readme\Z|licen[sc]e\Z)[^/.]+\Z",
)
SKIP = _rules(
    docs="|".join(
        [
            _ending("md|mdx|markdown|rst|adoc"),
            _named(r"(?:readme|licen[sc]e|copying|notice|authors|changelog|changes|contributors)(?:\.txt)?"),
            _under("docs?|documentation", "txt|pdf"),
        ]
    ),
    translations="|".join(
        [
            _ending("pot?|mo|xliff?|arb|ftl|strings"),
            _under("locales?|i18n|intl|lang|langs|languages|translations|messages|dictionaries", f"{_DATA}|properties")
            + rf"(?:.*[/._-])?{_LOCALE}(?:/.*|\.\w+)\Z",
        ]
    ),
    images_and_fonts=_ending(f"{_IMAGES}|svg"),
    navigation_data=_named(
        rf"(?:[^/]*[._-])?(?:sidebars?|navigation|nav|_meta|_category_)(?:[._-][^/]*)?\.(?:{_DATA})"
    ),
    deploy_and_cron_scripts=_named(r"deploy\.sh|cron[^/]*\.sh|[^/]*[._-]cron\.sh") + "|" + _under("crons?", "sh"),
)
# Seldom written by hand, and often large.
BULK = _rules(
    binary_file=BINARY.pattern,
    bulk_data=_ending("csv|tsv|jsonl|ndjson|geojson|topojson|gltf|snap|(?:js|css)\\.map")
    + "|"
    + _under("public|static|assets|fixtures|__fixtures__|testdata", "json|xml"),
)
# Anyone can give new code such a name, so these count only for a path that stood in the base.
GENERATED = _rules(
    minified_code=_ending(r"min\.(?:[cm]?js|css)"),
    generated_code=r"\.(?:gen|generated)\.\w+\Z|_pb2(?:_grpc)?\.pyi?\Z|\.pb\.go\Z|(?:^|/)(?:__generated__|\.yarn/releases)/",
)


def first_match(rules: Rules, path: str) -> str | None:
    words = _split_words(path)
    return next((name for name, rule in rules.items() if rule.search(path.lower()) or rule.search(words)), None)


def is_bulk_or_lock(path: str) -> bool:
    return bool(LOCK_FILE.search(path.lower()) or first_match(BULK, path))


def _split_words(path: str) -> str:
    """`useAuthGuard.ts` has the word `auth` in it."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "-", path).lower()
