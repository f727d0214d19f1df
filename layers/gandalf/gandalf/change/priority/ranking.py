"""The priority that a file's path gives it, before its content is looked at."""

from enum import StrEnum
from functools import cache, lru_cache

from gandalf.change import paths
from gandalf.change.limits import MAX_FILES
from gandalf.change.paths import ending, folder, named, under, word
from gandalf.change.regex import lazy_regex
from gandalf.settings.model import PriorityPatterns, compile_patterns
from gandalf.translations import Message

_CAMEL_HUMP = lazy_regex(r"(?<=[a-z])(?=[A-Z])")


class _Rules:
    """Lists of path roles, each under the name that a report gives as the reason."""

    def __init__(self, roles: dict[Message, list[str]]) -> None:
        self.patterns = {name: lazy_regex("|".join(each)) for name, each in roles.items()}
        self.first_match = lru_cache(MAX_FILES)(self._first_match)

    def _first_match(self, path: str) -> Message | None:
        """`useAuthGuard.ts` has the word `auth` in it."""
        spellings = {path.lower(), _CAMEL_HUMP.sub("-", path).lower()}
        return next((name for name, rule in self.patterns.items() if any(map(rule.search, spellings))), None)


# The kinds of file that are skipped, unless their content or their use says otherwise.
DOCS = Message("docs")
TRANSLATIONS = Message("translations")
IMAGES = Message("images and fonts")
NAVIGATION = Message("navigation data")
DEPLOY_SCRIPTS = Message("deploy and cron scripts")

_INFRASTRUCTURE = [
    folder(r"\.github/(?:workflows|actions)|\.circleci|\.buildkite|\.gitlab|\.ci|\.husky|k8s|helm|terraform|infra"),
    ending("tf|tfvars|dockerfile"),
    named(r"dockerfile[^/]*|(?:docker-)?compose[^/]*\.ya?ml|\.gitlab-ci\.yml|jenkinsfile|procfile|vercel\.json"),
    named(r"(?:netlify|fly|wrangler|samconfig)\.toml|(?:template|serverless|render)\.ya?ml|next\.config\.\w+"),
]
_CRITICAL = _Rules(
    {
        Message("env and secret files"): [paths.ENV_NAMES, paths.KEY_STORES, paths.CREDENTIALS, word("secrets?")],
        Message("migrations and SQL"): [paths.SQL_AND_MIGRATIONS],
        Message("auth"): [
            word(r"o?auth[nz]?|authenticat\w+|authori[sz]\w+|nextauth|log-?in|sign-?in|permissions?|rbac|passwords?")
        ],
        Message("middleware"): [word("middlewares?"), r"(?:^|(?:^|/)src/)proxy\.[jt]s\Z"],
        Message("webhooks"): [word("webhooks?")],
        Message("payments"): [word("payments?|stripe|billing|checkout|paypal")],
    }
)
_HIGH = _Rules(
    {
        Message("API routes"): [paths.API_HANDLERS],
        Message("server actions"): [r"(?:^|[/.-])actions?(?:/|\.[jt]sx?\Z)"],
        Message("dependency manifests"): [paths.MANIFESTS],
        Message("lock files"): [paths.LOCK_FILES],
        Message("CI and infrastructure"): _INFRASTRUCTURE,
    }
)
# These have the names of documents, and are instructions.
_INSTRUCTIONS = _Rules(
    {
        Message("instructions for an agent"): [
            named(r"(?:claude|agents?|gemini|qwen|warp|skill)(?:\.\w+)?\.md|llms(?:-full)?\.txt"),
            named(r"[^/]*[.-](?:instructions|agent|chatmode)\.md"),
            folder(r"\.(?:claude|cursor|agents?|codex|gemini|opencode|windsurf|clinerules|roo|kiro|continue|junie)"),
            folder(r"\.(?:amazonq|augment|trae|openhands|github/(?:instructions|agents|chatmodes|skills|workflows))"),
        ],
        Message("a prompt"): [under("prompts?", "md|mdx|markdown|rst|txt"), named(r"(?:[^/]*[._-])?prompt\.\w+")],
        Message("a script"): [
            named(r"(?:s?bin|scripts?|hooks|\.githooks|\.husky|libexec)/(?!readme\Z|licen[sc]e\Z)[^/.]+")
        ],
    }
)
SKIP = _Rules(
    {
        DOCS: [paths.DOCUMENTS, paths.PROJECT_NOTES, under("docs?|documentation", "txt|pdf")],
        TRANSLATIONS: [paths.TRANSLATIONS],
        IMAGES: [paths.IMAGES_AND_FONTS, ending("svg")],
        NAVIGATION: [
            named(r"(?:[^/]*[._-])?(?:sidebars?|navigation|nav|_meta|_category_)(?:[._-][^/]*)?\.(?:json|ya?ml)")
        ],
        DEPLOY_SCRIPTS: [named(r"deploy\.sh|cron[^/]*\.sh|[^/]*[._-]cron\.sh"), under("crons?", "sh")],
    }
)
_LOCKS = _Rules({Message("lock file"): [paths.LOCK_FILES]})
# Seldom written by hand, and often large.
_BULK = _Rules({Message("binary file"): [paths.BINARIES], Message("bulk data"): [paths.BULK_DATA]})
_GENERATED = _Rules({Message("minified code"): [paths.MINIFIED], Message("generated code"): [paths.GENERATED]})

_lists_dependencies = paths.any_of(paths.MANIFESTS, paths.LOCK_FILES)
_is_infrastructure = paths.any_of(*_INFRASTRUCTURE)


class Priority(StrEnum):
    SKIP = "SKIP"
    MEDIUM = "MEDIUM"
    HIGH = "HIGH"
    CRITICAL = "CRITICAL"

    @property
    def rank(self) -> int:
        return list(Priority).index(self)


class Ranking:
    """The built-in rules, under a project's own patterns."""

    def __init__(self, patterns: PriorityPatterns) -> None:
        self._project = {name: compile_patterns(lines) for name, lines in patterns if lines}
        self.rank = cache(self._rank)

    def _rank(self, path: str) -> tuple[Priority, Message]:
        """The priority, and the rule that gives it."""
        if paths.is_settings_file(path):
            return Priority.CRITICAL, Message("Gandalf's settings")
        for priority in reversed(Priority) if self._project else ():
            if self._listed(priority.lower(), path):
                return priority, Message("settings: priority.{name}", name=priority.lower())
        skip = self._built_in("skip", SKIP, path)
        if skip and not _is_configuration(path, skip):
            instructions = _INSTRUCTIONS.first_match(path) if skip == DOCS else None
            return (Priority.MEDIUM, instructions) if instructions else (Priority.SKIP, skip)
        if rule := self._built_in("critical", _CRITICAL, path):
            return Priority.CRITICAL, rule
        if rule := self._built_in("high", _HIGH, path):
            return Priority.HIGH, rule
        return Priority.MEDIUM, Message("other code")

    def skipped_as(self, path: str) -> Message | None:
        """The built-in rule that skips a path. What the project itself skips is not looked into."""
        priority, rule = self.rank(path)
        return rule if priority is Priority.SKIP and rule in SKIP.patterns else None

    def checks_only(self, path: str) -> str | None:
        if self._listed("checks_only", path) and not paths.is_settings_file(path):
            return Message("settings: priority.{name}", name="checks_only")
        return self._built_in("checks_only", _LOCKS, path)

    def bulk(self, path: str, stood_in_base: bool = True) -> str | None:
        """Anyone can give new code the name of generated code, so that counts only for a path that the base had."""
        rule = self._built_in("checks_only", _BULK, path)
        return rule or (self._built_in("checks_only", _GENERATED, path) if stood_in_base else None)

    def is_always_reviewed(self, path: str) -> bool:
        return self.rank(path)[0] is not Priority.SKIP and not (self.checks_only(path) or self.bulk(path))

    def _listed(self, name: str, path: str) -> bool | None:
        """True where the project adds the path to a class, false where it takes it out."""
        return self._project[name].check_file(path).include if name in self._project else None

    def _built_in(self, name: str, rules: _Rules, path: str) -> Message | None:
        return None if self._listed(name, path) is False else rules.first_match(path)


def _is_configuration(path: str, kind: str) -> bool:
    """A document about auth is still a document, but a manifest, a workflow or an env file never is one."""
    if kind == NAVIGATION and _CRITICAL.first_match(path.rpartition("/")[2]):
        return True
    is_data = path.lower().endswith((".json", ".yml", ".yaml"))
    return paths.is_env_file(path) or _lists_dependencies(path) or (is_data and _is_infrastructure(path))
