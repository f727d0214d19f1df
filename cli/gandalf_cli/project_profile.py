"""What a project is made of, and the settings file that follows from it."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from gandalf.change.diff import to_text
from gandalf.change.modules import infer_module
from gandalf.change.paths import is_installed
from gandalf.code.imports.workspace import shared_database
from gandalf.settings import SETTINGS_FILE, Scope
from gandalf.settings.model import Module
from gandalf_cli.fix.verifying.commands import detect_commands
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import run_git

_WIDTH = 100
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


def profile_project(repository: Repository) -> ProjectProfile:
    """In a folder below the root, that folder is one project of a monorepo."""
    folder, prefix = repository.root / repository.prefix, repository.prefix
    paths = _list_files(folder)
    name = f"{repository.name}-{PurePosixPath(prefix).name}"
    return ProjectProfile(
        project=re.sub(r"[^A-Za-z0-9_]+", "-", name)[:64].strip("-") if prefix else repository.name,
        paths=list(map(as_pattern, [prefix, *_shared_databases(repository)])) if prefix else [],
        stack=detect_stack(repository.root, paths),
        modules=detect_modules(paths),
        commands=detect_commands(folder),
        apps=sorted({found[1] for path in paths if (found := _APP.fullmatch(path.removeprefix(prefix)))}),
    )


def _list_files(folder: Path) -> list[str]:
    listing = run_git(folder, "ls-files", "-z", "--full-name", "--cached", "--others", "--exclude-standard")
    return sorted({path for name in listing.split(b"\0")[:-1] if not is_installed(path := to_text(name))})


def _shared_databases(repository: Repository) -> list[str]:
    """The database folders that stand outside every app, and are no project of their own."""
    paths = _list_files(repository.root)
    projects = (
        repository.prefix,
        *(path.removesuffix(SETTINGS_FILE) for path in paths if path.endswith(f"/{SETTINGS_FILE}")),
    )
    return sorted({folder for path in paths if (folder := shared_database(path)) and not folder.startswith(projects)})


def write_settings(found: ProjectProfile) -> str:
    return "".join(f"{row}\n" for row in (*_general(found), *_fix(found), *_modules(found)))


def _general(found: ProjectProfile) -> Iterator[str]:
    yield "# Gandalf reads this file from the base of a change, so an edit takes effect once it is deployed."
    yield _setting("project", found.project)
    if found.paths:
        yield _setting("paths", found.paths)
    yield "\n# What the review should know: your tables, rate limiters, and the patterns that you forbid."
    yield _setting("rules", [f"Stack: {', '.join(found.stack)}."] if found.stack else [])
    yield '\n# fail_on = "warning"  # or "error", or "critical"'
    yield '# language = "en"      # or "fr"'
    yield f"# scopes = {json.dumps([scope for scope in Scope if scope is not Scope.GENERAL])}"
    yield '\n[checks]\n# `gandalf checks` lists them. Each takes a severity, or "off".'


def _fix(found: ProjectProfile) -> Iterator[str]:
    yield "\n[fix]\n# What `gandalf fix` runs, with no network, before it proposes a patch."
    yield _setting("commands", found.commands) if found.commands else '# commands = ["make test"]'


def _modules(found: ProjectProfile) -> Iterator[str]:
    if found.modules:
        yield "\n# A module's first review reads its `spec`. Files outside these take their module from their folder."
    for index, (name, module) in enumerate(found.modules.items()):
        key = name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _quote(name)
        yield "\n" * bool(index) + f"[modules.{key}]"
        yield from (_setting(setting, value) for setting, value in module if value)


def _setting(key: str, value: str | list[str]) -> str:
    if isinstance(value, str):
        return f"{key} = {_quote(value)}"
    row = f"{key} = [{', '.join(map(_quote, value))}]"
    return row if len(row) <= _WIDTH else "\n".join([f"{key} = [", *(f"  {_quote(each)}," for each in value), "]"])


def _quote(text: str) -> str:
    """A JSON string is a TOML string, but for one control character."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def detect_stack(root: Path, paths: list[str]) -> list[str]:
    marked = (name for name, marker in _MARKERS.items() if any(re.fullmatch(f"(?:.*/)?{marker}", p) for p in paths))
    return list(dict.fromkeys([*_languages(paths), *_node(root, paths), *_python(root, paths), *marked]))


def language_of(path: str) -> str | None:
    return _BY_SUFFIX.get(PurePosixPath(path).suffix)


def _languages(paths: list[str]) -> list[str]:
    files = Counter(filter(None, map(language_of, paths)))
    return [name for name, count in files.most_common() if count >= _MIN_SHARE * files.total()]


def _node(root: Path, paths: list[str]) -> list[str]:
    manifests = (path for path in paths if PurePosixPath(path).name == "package.json")
    packages = {package for path in manifests for package in _dependencies(_read(root / path))}
    return [name for name, pattern in _NODE.items() if any(re.fullmatch(pattern, package) for package in packages)]


def _python(root: Path, paths: list[str]) -> list[str]:
    text = "\n".join(_read(root / path) for path in paths if _PYTHON_MANIFEST.fullmatch(PurePosixPath(path).name))
    return [name for name in _PYTHON if re.search(rf"""(?im)(?:^\s*|["']){name}(?![\w-])""", text)]


def _dependencies(manifest: str) -> Iterator[str]:
    try:
        package = dict(json.loads(manifest.removeprefix("\ufeff")))
    except (ValueError, TypeError):
        return
    for section in map(package.get, ("dependencies", "devDependencies")):
        yield from section if isinstance(section, dict) else ()


def _read(path: Path) -> str:
    return to_text(path.read_bytes()) if path.is_file() else ""


def detect_modules(paths: list[str]) -> dict[str, Module]:
    folders = Counter(filter(None, (_home(path) for path in paths if language_of(path))))
    sizes: Counter[str] = Counter()
    for folder, files in folders.items():
        sizes[folder.name] += files
    documents = [PurePosixPath(path) for path in paths if path.endswith(_DOCUMENT)]
    return {
        name: _module(name, sorted(folder for folder in folders if folder.name == name), documents)
        for name, _ in sorted(sizes.most_common(_MAX_MODULES))
    }


def as_pattern(folder: PurePosixPath | str) -> str:
    """Next.js folders are full of what gitignore patterns take for wildcards."""
    return "/" + re.sub(r"[\\\[\]*?]", r"\\\g<0>", str(folder).strip("/")) + "/"


def _home(path: str) -> PurePosixPath | None:
    """The folder that gives a file its module. One such as `lib` gives none: as a pattern it would swallow others."""
    name, folders = infer_module(path), path.split("/")[:-1]
    if name not in folders or _NOT_A_FEATURE.fullmatch(name):
        return None
    home = PurePosixPath(*folders[: folders.index(name) + 1])
    return home if infer_module(f"{home}/inner/file") == name else None


def _module(name: str, folders: list[PurePosixPath], documents: list[PurePosixPath]) -> Module:
    def describes(document: PurePosixPath) -> bool:
        subject = re.sub(r"^\d+[-_]|[-_.](?:spec|module)$", "", document.stem.lower())
        if subject in ("readme", "spec", "index"):
            return document.parent in folders or re.sub(r"^\d+[-_]", "", document.parent.name.lower()) == name.lower()
        return subject == name.lower() and (len(document.parts) <= _MAX_DOC_DEPTH or document.parent in folders)

    found = sorted(filter(describes, documents), key=lambda each: ("spec" not in str(each).lower(), len(each.parts)))
    spec, *docs = [str(each) for each in found[: 1 + _MAX_DOCS]] or [""]
    return Module(paths=list(map(as_pattern, folders)), spec=spec or None, docs=docs)
