"""Every setting, with its default and its bounds, and the enums that settings and reports share."""

import re
import shlex
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_serializer,
    model_validator,
)
from pydantic_core import InitErrorDetails

from gandalf.settings.presets import PRESETS
from gandalf.translations import Language, Message

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# Project and environment names go into storage keys, git refs and execution names.
NAME_PATTERN = r"^[A-Za-z0-9](?:\.?[A-Za-z0-9_-])*$"
NAME_RULE = "use up to 64 ASCII letters, digits, dashes, underscores and inner dots"
Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN, max_length=64)]


class Severity(StrEnum):
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        return list(Severity).index(self)

    def reaches(self, threshold: "Severity") -> bool:
        return self.rank >= threshold.rank


class Scope(StrEnum):
    RLS = "rls"
    AUTH = "auth"
    ENV = "env"
    REACT = "react"
    PERFORMANCE = "performance"
    TYPES = "types"
    STRIPE = "stripe"
    EMAIL = "email"
    API = "api"
    DB = "db"
    GENERAL = "general"


class Effort(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class Guard(StrEnum):
    """The prompt's guards against invented findings."""

    BUILD = "build"
    NEW_FILES = "new_files"
    INTERNAL_IMPORTS = "internal_imports"
    EXTERNAL_IMPORTS = "external_imports"
    IMPORT_IS_REFERENCE = "import_is_reference"
    COLUMNS = "columns"
    SINGLE_LANGUAGE = "single_language"
    INLINE_CONSTANTS = "inline_constants"
    VALIDATOR_MESSAGES = "validator_messages"
    HELPERS = "helpers"
    CLIENT_TOASTS = "client_toasts"


def compile_patterns(lines: list[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # a project with no patterns does not wait for it to load

    return GitIgnoreSpec.from_lines(lines)


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def is_pattern(pattern: str) -> bool:
    try:
        compile_patterns([pattern])
    except (ValueError, re.error):
        return False
    return True


def _valid_patterns(patterns: list[str]) -> list[str]:
    for pattern in patterns:
        if not is_pattern(pattern):
            raise ValueError(Message("`{pattern}` is not a gitignore-style pattern", pattern=pattern))
    return patterns


Texts = Annotated[list[str], BeforeValidator(_as_list)]
Patterns = Annotated[Texts, AfterValidator(_valid_patterns)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)


class PriorityPatterns(Section):
    """Gitignore-style patterns added to the built-in ones. `!pattern` takes paths out of a class."""

    critical: Patterns = []
    high: Patterns = []
    medium: Patterns = []
    skip: Patterns = []
    checks_only: Patterns = []


class Rule(Section):
    """One with no `paths` holds everywhere, and is written as a plain string."""

    text: str
    paths: Patterns = []

    def __str__(self) -> str:
        return f"In {', '.join(f'`{each}`' for each in self.paths)}: {self.text}" if self.paths else self.text

    @model_serializer
    def _as_written(self) -> Any:
        return {"paths": self.paths, "text": self.text} if self.paths else self.text


def _as_rule(value: object) -> object:
    if not isinstance(value, str | dict | Rule):
        raise ValueError(Message("give a text, or a table with `paths` and `text`"))
    return {"text": value} if isinstance(value, str) else value


class Guards(Section):
    off: list[Guard] = []
    extra: Texts = []
    single_language: Texts = []
    helpers: Texts = []


class Module(Section):
    paths: Patterns
    spec: str | None = None
    docs: Texts = []


class Dismissed(Section):
    """`fingerprint` is whole, as in the JSON report, or the twelve digits that the others print."""

    fingerprint: str = Field(pattern=r"^(v\d+:)?[0-9a-f]{12,64}$")
    reason: str = Field(min_length=1)
    severity: Severity | None = None

    def names(self, fingerprint: str) -> bool:
        return fingerprint.startswith(self.fingerprint) or fingerprint.partition(":")[2].startswith(self.fingerprint)


class Price(Section):
    """Dollars per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class Fix(Section):
    commands: Texts = []
    timeout: int = Field(120, ge=1)
    image: str | None = None
    include: Patterns = []


def _valid_subject(name: str) -> str:
    if not re.fullmatch(r"bucket:\S.*|[^\s:.,*(][^:.,*(]*+(?:\.[^:.,*(]++)?", name):
        raise ValueError(Message("write `{name}` as `name`, `schema.name` or `bucket:NAME`", name=name))
    return name


# Tables, views, functions and storage buckets.
Subjects = Annotated[list[Annotated[str, AfterValidator(_valid_subject)]], BeforeValidator(_as_list)]


class DatabaseSettings(Section):
    rehearse: bool = False
    timeout: int = Field(120, ge=1, le=3600)
    # Anyone may read the first, and every signed-in user may read and write the second.
    public: Subjects = []
    shared: Subjects = []
    default_grants: bool | None = None


class ScannerSettings(Section):
    """`command` is for a scanner that has no preset."""

    command: list[str] = []
    args: list[str] = []
    paths: Patterns = []
    # Its rules and settings, which are taken from the base: files or folders, from the root.
    config: Patterns = []
    whole_tree: bool = False
    suppressions: Annotated[list[Annotated[str, Field(min_length=3)]], BeforeValidator(_as_list)] = []
    severities: dict[str, Severity] = {}
    env: Texts = []
    timeout: int = Field(300, ge=1, le=3600)


def _runnable(scanners: dict[str, ScannerSettings]) -> dict[str, ScannerSettings]:
    """The error names its entry, so that a lenient reading leaves out only that one."""
    for name in (name for name, each in scanners.items() if name not in PRESETS and not each.command):
        cause = ValueError(Message("give a `command`, or name a preset: {presets}", presets=", ".join(PRESETS)))
        detail = InitErrorDetails(type="value_error", loc=(name,), input=name, ctx={"error": cause})
        raise ValidationError.from_exception_data("scanners", [detail])
    return scanners


# With no subcommand, or with a word that it does not know, Vercel's CLI deploys.
_RUNS_VERCEL = (
    r"(?:(?:(?:\S*/)?(?:npx|pnpx|bunx|npm|pnpm|yarn|bun|env)|dlx|exec|run|x|-\S*|\w+=\S*) )*+"
    r"(?:\S*/)?(?:vercel|vc)(?:@\S*|\.cmd)?(?: |\Z)"
)


class Listing(Section):
    """Where the names of an environment's variables come from. `paths` hold the code that runs with them."""

    command: str | list[str] = []
    file: str = ""
    paths: Patterns = []
    timeout: int = Field(60, ge=1, le=3600)

    @property
    def arguments(self) -> list[str]:
        return shlex.split(self.command) if isinstance(self.command, str) else self.command

    @property
    def source(self) -> str:
        """Without the command's arguments, which may hold a token."""
        return self.file or self.arguments[0]

    def covers(self, path: str) -> bool:
        """Supabase's secrets are those of its functions, which no other host runs."""
        if self.paths:
            return compile_patterns(self.paths).match_file(path)
        words = {each.rpartition("/")[2].partition("@")[0] for each in self.arguments}
        if "supabase/functions/" in path:
            return words.isdisjoint(("vercel", "netlify", "heroku", "fly", "flyctl", "wrangler"))
        return not words >= {"supabase", "secrets"}

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.arguments) == bool(self.file):
            raise ValueError(Message("give either `command` or `file`"))
        if {"|", "&&", "||", ";", ">"}.intersection(self.arguments):
            raise ValueError(Message("the command runs with no shell: write it as `sh -c '…'`"))
        if re.match(_RUNS_VERCEL, " ".join(self.arguments)) and {"env", "api"}.isdisjoint(self.arguments[1:]):
            raise ValueError(Message("this command may deploy: write `vercel env ls production`"))
        return self


def _as_listings(value: object) -> object:
    """A command's words are refused as a whole, since any one of them may be a program that does something else."""
    listed = value if isinstance(value, list) else [value]
    if len(listed) > 1 and any(isinstance(each, str) and len(each.split()) < 2 for each in listed):
        raise ValueError(
            Message("a list holds whole commands: write one command's words, or a lone word, as `{{ command = […] }}`")
        )
    return [{"command": each} if isinstance(each, str) else each for each in listed]


class Settings(Section):
    enabled: bool = True
    project: Name | None = None
    paths: Patterns = []

    model: str = Field("claude-sonnet-5-6", min_length=1)
    max_tokens: int = Field(16384, ge=4096, le=64000)
    effort: Effort | None = None
    concurrency: int = Field(8, ge=1, le=32)
    max_cost_usd: float = Field(5, ge=0)
    prices: dict[str, Price] = {}
    hide_from_model: Patterns = []

    system_prompt: str | None = None
    rules: Annotated[list[Annotated[Rule, BeforeValidator(_as_rule)]], BeforeValidator(_as_list)] = []
    scopes: list[Scope] = [scope for scope in Scope if scope is not Scope.GENERAL]
    guards: Guards = Field(default_factory=Guards)
    checks: dict[str, Literal["off", "info", "warning", "error", "critical"]] = {}
    priority: PriorityPatterns = Field(default_factory=PriorityPatterns)
    modules: dict[str, Module] = {}
    dismissed: list[Dismissed] = []

    language: Language = Language.EN
    report_threshold: Severity = Severity.INFO
    fail_on: Severity = Severity.WARNING
    auto_save: bool = True
    auto_push: bool = True
    push_threshold: Severity = Severity.ERROR
    admin_resolves_only: bool = False
    require_review: bool = False

    database: DatabaseSettings = Field(default_factory=DatabaseSettings)
    scanners: Annotated[dict[Name, ScannerSettings], AfterValidator(_runnable)] = {}
    variables: dict[Name, Annotated[list[Listing], BeforeValidator(_as_listings)]] = {}
    fix: Fix = Field(default_factory=Fix)

    @property
    def general_rules(self) -> list[str]:
        return [rule.text for rule in self.rules if not rule.paths]

    @property
    def listings(self) -> list[Listing]:
        return [each for listed in self.variables.values() for each in listed]

    def covers(self, scope: Scope) -> bool:
        """`general` is whatever the ten scopes leave out, and cannot be switched off."""
        return scope is Scope.GENERAL or scope in self.scopes

    def runs(self, check: str, scope: Scope) -> bool:
        """Secrets are looked for whatever the scopes."""
        return self.checks.get(check) != "off" and (self.covers(scope) or check == "hardcoded_secret")
