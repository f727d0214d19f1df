"""What a project is made of, for `gandalf init`: its stack, its modules, its migrations and its test commands."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from gandalf.change.diff import to_text
from gandalf.change.modules import infer_module
from gandalf.change.paths import is_installed
from gandalf.code.imports.workspace import shared_database
from gandalf.database.paths import SchemaFormat, migration_folders
from gandalf.database.postgres import is_postgres
from gandalf.settings import SETTINGS_FILE
from gandalf.settings.model import Module, ScannerSettings
from gandalf.settings.presets import PRESETS
from gandalf.settings.scanners import Scanner
from gandalf_cli.fix.verifying.commands import detect_commands, node_dependencies
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import run_git
from gandalf_cli.storage import read_text

_APP = re.compile(r"((?:apps|services)/[^/]+)/(?:package\.json|pyproject\.toml)")
_LANGUAGES = {
    "TypeScript": ".ts .tsx .mts",
    "JavaScript": ".js .jsx .mjs",
    "Python": ".py",
    "SQL": ".sql",
    "Go": ".go",
    "Rust": ".rs",
    "Ruby": ".rb",
    "PHP": ".php",
    "Java": ".java",
    "Kotlin": ".kt",
    "C#": ".cs",
    "Swift": ".swift",
    "Elixir": ".ex",
}
_BY_SUFFIX = {suffix: name for name, suffixes in _LANGUAGES.items() for suffix in suffixes.split()}
# A language of a few configuration files is not what the project is written in.
_MIN_SHARE = 0.1
_NODE = {
    "Next.js": "next",
    "Remix": "@remix-run/.*",
    "React Router": "@react-router/.*",
    "React": "react",
    "Vue": "vue",
    "Svelte": "svelte",
    "Express": "express",
    "Hono": "hono",
    "Fastify": "fastify",
    "NestJS": "@nestjs/core",
    "tRPC": "@trpc/server",
    "Supabase": "@supabase/.*|supabase",
    "Prisma": "prisma|@prisma/client",
    "Drizzle": "drizzle-orm",
    "Auth.js": "next-auth|@auth/core",
    "Clerk": "@clerk/.*",
    "Stripe": "stripe|@stripe/.*",
    "Brevo": "@getbrevo/.*|sib-api-v3-sdk",
    "Resend": "resend",
    "Nodemailer": "nodemailer",
    "Upstash rate limiting": "@upstash/ratelimit",
}
_PYTHON = ("Django", "FastAPI", "Flask", "SQLAlchemy", "SQLModel", "Alembic", "Celery", "Supabase", "Stripe")
_PYTHON_MANIFEST = re.compile(r"pyproject\.toml|requirements[\w.-]*\.txt|Pipfile|setup\.cfg")
_MARKERS = {"Supabase": r"supabase/(?:config\.toml|migrations/.*)", "Rails": r"bin/rails", "Laravel": r"artisan"}
# By the file that shows a host, the command that lists production's variables there.
_LISTINGS = {
    r"vercel\.(?:json|ts)|\.vercelignore|\.vercel": "vercel env ls production",
    r"netlify\.toml|\.netlify": "netlify env:list",
    r"fly\.toml": "fly secrets list",
    r"wrangler\.(?:toml|jsonc?)": "wrangler secret list",
    r"supabase/functions": "supabase secrets list",
}
# The others are still inferred from their folders, at each audit.
_MAX_MODULES = 12
_MAX_DOCS = 3
# A page deeper than this belongs to a site for users, whatever its name.
_MAX_DOC_DEPTH = 4
_NOT_A_FEATURE = re.compile(
    r"\..*|.*[-_]tests?|_*(?:tests?|e2e|specs?|docs?|examples?|fixtures?|public|static|vendor)_*"
)
_DOCUMENT = (".md", ".mdx", ".rst")


@dataclass(frozen=True)
class ProjectProfile:
    project: str
    paths: list[str]
    stack: list[str]
    modules: dict[str, Module]
    commands: list[str]
    # Folders that may each be deployed alone.
    apps: list[str]
    # By each folder of SQL migrations, whether it is for PostgreSQL. None if that cannot be told.
    migrations: dict[str, bool | None]
    # By each preset that fits, its `config`, which is empty where the preset finds that itself.
    scanners: dict[str, list[str]]
    # For each host that is known, the command that lists production's variables.
    listings: list[str]

    @property
    def rehearse(self) -> bool:
        return any(self.migrations.values())


def profile_project(repository: Repository, deploy: str = "") -> ProjectProfile:
    """In a folder below the root, that folder is one project of a monorepo. `deploy` is the command that ships it."""
    folder, prefix = repository.root / repository.prefix, repository.prefix
    paths = _list_files(folder)
    name = f"{repository.name}-{PurePosixPath(prefix).name}"
    return ProjectProfile(
        project=re.sub(r"[^A-Za-z0-9_]+", "-", name)[:64].strip("-") if prefix else repository.name,
        paths=list(map(_as_pattern, [prefix, *_shared_databases(repository)])) if prefix else [],
        stack=_detect_stack(repository.root, paths),
        modules=_detect_modules(paths),
        commands=detect_commands(folder),
        apps=sorted({found[1] for path in paths if (found := _APP.fullmatch(path.removeprefix(prefix)))}),
        migrations=find_migrations(repository),
        scanners=find_scanners(repository),
        listings=_detect_listings(folder, deploy),
    )


def find_migrations(repository: Repository) -> dict[str, bool | None]:
    """In the work tree, those of this folder's project and those that it shares with others."""

    def read(paths: Iterable[str]) -> dict[str, str]:
        return {path: read_text(repository.root / path) for path in paths}

    paths = _list_files(repository.root)
    own = (repository.prefix, *_shared_databases(repository)) if repository.prefix else ""
    formats = migration_folders(path for path in paths if path.startswith(own))
    folders = [folder for folder, its_format in formats.items() if its_format is SchemaFormat.SQL]
    return {folder: is_postgres(folder, paths, read) for folder in folders}


def find_scanners(repository: Repository) -> dict[str, list[str]]:
    """A preset fits if the project has files that it reads, and rules for it if it has none of its own."""
    paths, prefix, fitting = _list_files(repository.root), repository.prefix, {}
    for name, preset in PRESETS.items():
        places = [folder + rules for folder in dict.fromkeys([prefix, ""]) for rules in preset.rules]
        found = [each for each in places if (repository.root / each).exists()][:1]
        if (found or not preset.rules) and any(map(Scanner(name, ScannerSettings()).reads, paths)):
            fitting[name] = [each for each in found if each not in preset.rules]
    return fitting


def _list_files(folder: Path) -> list[str]:
    listing = run_git(folder, "ls-files", "-z", "--full-name", "--cached", "--others", "--exclude-standard")
    return sorted({path for name in listing.split(b"\0")[:-1] if not is_installed(path := to_text(name))})


def _shared_databases(repository: Repository) -> list[str]:
    """The database folders that stand outside every app, and are no project of their own."""
    paths = _list_files(repository.root)
    configured = (path.removesuffix(SETTINGS_FILE) for path in paths if path.endswith(f"/{SETTINGS_FILE}"))
    projects = (repository.prefix, *configured)
    return sorted({folder for path in paths if (folder := shared_database(path)) and not folder.startswith(projects)})


def _detect_stack(root: Path, paths: list[str]) -> list[str]:
    languages = Counter(filter(None, map(_language_of, paths)))
    files = [root / path for path in paths]
    packages = {name for file in files if file.name == "package.json" for name in node_dependencies(file.parent)}
    manifests = "\n".join(read_text(file) for file in files if _PYTHON_MANIFEST.fullmatch(file.name))
    stack = [name for name, count in languages.most_common() if count >= _MIN_SHARE * languages.total()]
    stack += [name for name, pattern in _NODE.items() if any(re.fullmatch(pattern, each) for each in packages)]
    stack += [name for name in _PYTHON if re.search(rf"""(?im)(?:^\s*|["']){name}(?![\w-])""", manifests)]
    stack += [name for name, marker in _MARKERS.items() if any(re.fullmatch(f"(?:.*/)?{marker}", p) for p in paths)]
    return list(dict.fromkeys(stack))


def _detect_listings(folder: Path, deploy: str) -> list[str]:
    """From the disk, since the folder that links a project to its host is ignored by git."""
    names = [each.relative_to(folder).as_posix() for pattern in ("*", "supabase/*") for each in folder.glob(pattern)]
    return [
        command
        for marker, command in _LISTINGS.items()
        if any(re.fullmatch(marker, name) for name in names) or re.search(rf"\b{command.split()[0]}", deploy)
    ]


def _language_of(path: str) -> str | None:
    return _BY_SUFFIX.get(PurePosixPath(path).suffix)


def _detect_modules(paths: list[str]) -> dict[str, Module]:
    folders = Counter(filter(None, (_module_folder(path) for path in paths if _language_of(path))))
    sizes: Counter[str] = Counter()
    for folder, files in folders.items():
        sizes[folder.name] += files
    documents = [PurePosixPath(path) for path in paths if path.endswith(_DOCUMENT)]
    return {
        name: _module(name, sorted(folder for folder in folders if folder.name == name), documents)
        for name, _ in sorted(sizes.most_common(_MAX_MODULES))
    }


def _as_pattern(folder: PurePosixPath | str) -> str:
    """Next.js folders are full of what gitignore patterns take for wildcards."""
    return "/" + re.sub(r"[\\\[\]*?]", r"\\\g<0>", str(folder).strip("/")) + "/"


def _module_folder(path: str) -> PurePosixPath | None:
    """The folder that gives a file its module. One such as `lib` gives none: as a pattern it would swallow others."""
    name, folders = infer_module(path), path.split("/")[:-1]
    if name not in folders or _NOT_A_FEATURE.fullmatch(name):
        return None
    folder = PurePosixPath(*folders[: folders.index(name) + 1])
    return folder if infer_module(f"{folder}/inner/file") == name else None


def _module(name: str, folders: list[PurePosixPath], documents: list[PurePosixPath]) -> Module:
    def describes(document: PurePosixPath) -> bool:
        subject = re.sub(r"^\d+[-_]|[-_.](?:spec|module)$", "", document.stem.lower())
        if subject in ("readme", "spec", "index"):
            return document.parent in folders or re.sub(r"^\d+[-_]", "", document.parent.name.lower()) == name.lower()
        return subject == name.lower() and (len(document.parts) <= _MAX_DOC_DEPTH or document.parent in folders)

    found = sorted(filter(describes, documents), key=lambda each: ("spec" not in str(each).lower(), len(each.parts)))
    spec, *docs = [str(each) for each in found[: 1 + _MAX_DOCS]] or [""]
    return Module(paths=list(map(_as_pattern, folders)), spec=spec or None, docs=docs)
