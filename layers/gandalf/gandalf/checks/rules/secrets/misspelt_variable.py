"""A new environment variable's name is one slip away from one that the project has.

Nothing fails at build time: the variable is just unset when the code reads it. A slip is a typo or another order of the
words. The name is compared with those in the project's code, env files, Dockerfiles and Compose files.

It leaves alone a name that is both declared and read, plurals and numbered names.

Already in `.env.example`:
    DATABASE_URL=
In `lib/db.ts`:
  - export const db = connect(process.env.DATABSE_URL);
  + export const db = connect(process.env.DATABASE_URL);
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from enum import Enum, auto
from functools import cached_property

from gandalf.change.bundle import Tree
from gandalf.change.diff import FileDiff
from gandalf.change.paths import is_env_file
from gandalf.checks.findings import limit_corrections
from gandalf.checks.rules import Category, File, Message, Node, Project, Scope, Severity, Violation, fact, project_check
from gandalf.checks.rules.secrets._variables import locate
from gandalf.code.frameworks.environment import declared_variables, declares_variables, environment_reads
from gandalf.code.frameworks.runtime import changed_files
from gandalf.code.imports.graph import Graph
from gandalf.code.patches import swap
from gandalf.code.revision import folder_of, upwards

# `DATABASE_URL` or `PORT`. The capital comes before the look behind it, which makes the search much faster.
_NAME = re.compile(r"[A-Z](?<!\w[A-Z])(?:[A-Za-z0-9]{0,40}+(?:_[A-Za-z0-9]{1,40}+){1,10}+|[A-Z]{3,39}+)(?!\w)")
_WELL_KNOWN = ("NODE_ENV", "VERCEL_ENV", "VERCEL_URL", "DATABASE_URL", "NEXTAUTH_URL", "NEXTAUTH_SECRET")
_MAX_CANDIDATES = 20
_READS_VARIABLE = re.compile(r"\benv\b[.\[]|\.env\b|environ|getenv")
_LISTS_VARIABLES = re.compile(
    r"(?:^|/)(?:\.env[^/]*\.(?:example|sample|template)|\.env\.dist|example\.env|(?:process-)?env\.d\.ts|env\.(?:ts|m?js))$"
)
_MAX_LISTS = 20
# Where two spellings compete, the one with one of these words is the one that was meant.
_COMMON = """
    ACCESS ACCOUNT ADDRESS ADMIN ANALYTICS ANON ANTHROPIC API AUTH BUCKET CALLBACK CLIENT CONNECTION CREDENTIALS
    DATABASE DOMAIN EMAIL ENABLED ENCRYPTION ENDPOINT ENV ENVIRONMENT FIREBASE GITHUB GOOGLE HOST KEY NEXT NEXTAUTH NODE
    OPENAI ORGANIZATION PASSWORD PORT POSTGRES PRIVATE PRODUCTION PROJECT PUBLIC PUBLISHABLE REDIRECT REDIS REGION
    RESEND ROLE SECRET SENDGRID SENTRY SERVER SERVICE SESSION SIGNING SMTP STORAGE STRIPE SUPABASE TOKEN URL USERNAME
    VERCEL WEBHOOK
"""
_COMMON_WORDS = frozenset(_COMMON.split())
_ALSO_WORDS = frozenset(("GMAIL", "MAIL", "OAUTH", "SIGNIN", "ENTRY", "STRIP", "GITLAB", "OPENAPI", "POSTGREST"))
_SHORT_WORD = 4
_MIN_OTHER_WORD = 6
_ALIKE = 0.8


class _Typo(Enum):
    COMMON_WORD = auto()  # DATABSE for DATABASE
    OTHER_WORD = auto()  # TINYBRID for TINYBIRD
    LAYOUT = auto()  # the same words in another order or case, run together, or without PUBLIC
    ENDING = auto()  # a plural or another tense


@dataclass
class _Spellings:
    """The names in every file of the bundle, as it stands and as it stood."""

    project: Project

    @cached_property
    def paths_of(self) -> dict[str, set[str]]:
        paths_of = defaultdict(set)
        for path, text in self.project.change.texts.items():
            for name in _NAME.findall(text):
                paths_of[name].add(path)
        return paths_of

    @cached_property
    def declared(self) -> set[str]:
        texts = self.project.change.texts
        return {name for path in filter(declares_variables, texts) for name in _NAME.findall(texts[path])}

    @cached_property
    def in_base(self) -> set[str]:
        change = self.project.change
        return {name for path in {*change.texts, *change.files} for name in _NAME.findall(change.base_text(path))}

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in sorted(filter(str.isupper, {*self.paths_of, *self.in_base, *_WELL_KNOWN})):
            for key in _lookup_keys(name):
                index[key].append(name)
        return index

    def near(self, name: str) -> set[str]:
        return {other for each in _lookup_keys(name) for other in self._by_key.get(each, [])[:_MAX_CANDIDATES]}

    def stands_outside(self, name: str, file: File) -> bool:
        paths = self.paths_of.get(name, set())
        return len(paths) > (file.path in paths)


def _variable_lists(files: list[FileDiff], head: Tree, _graph: Graph) -> list[str]:
    """The files that list the project's variables, the nearest to the change first."""
    reading = [file.path for file in files if is_env_file(file.path) or _edits_a_read(file)]
    near = {above for path in reading for above in upwards(folder_of(path))}
    found = filter(_LISTS_VARIABLES.search, head.paths if reading else ())
    return sorted(found, key=lambda path: folder_of(path) not in near)[:_MAX_LISTS]


def _edits_a_read(file: FileDiff) -> bool:
    return "env" in (text := file.changed_text) and bool(_READS_VARIABLE.search(text))


@project_check(Scope.ENV, Category.CONFIGURATION, Severity.ERROR, needs=_variable_lists)
def find(project: Project) -> Iterator[Violation]:
    spellings = _Spellings(project)
    return limit_corrections(each for file in changed_files(project) for each in _misspellings(file, spellings))


def _misspellings(file: File, spellings: _Spellings) -> Iterator[Violation]:
    for name, place in _added_variables(file).items():
        # A name that is both declared and read works, however it is spelt.
        is_settled = name in spellings.declared and not all(map(declares_variables, spellings.paths_of[name]))
        if is_settled or name in spellings.in_base:
            continue
        row = file.rows[(place.line if isinstance(place, Node) else place) - 1]
        others = sorted((spellings.near(name) | _replaced(file)) - {name, *_NAME.findall(row[:999])})
        if meant := next((other for other in others if _was_meant(other, name, file, spellings)), None):
            spelt = [place] if isinstance(place, Node) and place.type != "shorthand_pattern" else []
            yield Violation(
                locate(file, name, place),
                Message("{name} looks like a misspelling of {meant}", name=name, meant=meant),
                Message(
                    "The project knows this variable as {meant}. Under the other name it is unset when the code reads "
                    "it.",
                    meant=meant,
                ),
                Message("Write {meant}.", meant=meant),
                [swap(node, node.text.replace(name, meant)) for node in spelt],
                cause=name,
            )


def _added_variables(file: File) -> dict[str, Node | int]:
    added = file.diff.added if file.diff else []
    lines = {line.new for line in added if _NAME.search(line.text)} if _may_name_variables(file) else set()
    if not file.is_code:
        return {name: line for name, line in declared_variables(file).items() if line in lines}
    reads = environment_reads(file) if lines else []
    return {read.name: read.spelling for read in reversed(reads) if read.spelling.line in lines}


def _may_name_variables(file: File) -> bool:
    return "env" in file.text or bool(re.search(r"config\s*\(", file.text)) or declares_variables(file.path)


@fact
def _replaced(file: File) -> set[str]:
    """The names that the change takes out of a file."""
    removed = {name for line in (file.diff.removed if file.diff else ()) for name in _NAME.findall(line.text)}
    return set(sorted(removed - set(_NAME.findall(file.text)))[:_MAX_CANDIDATES])


def _was_meant(meant: str, name: str, file: File, spellings: _Spellings) -> bool:
    """The less a name looks like a typo by itself, the more the project must show that the other is the right one."""
    is_in_use = file.is_code and spellings.stands_outside(meant, file)
    is_declared = is_in_use and meant in spellings.declared and file.path not in spellings.paths_of[meant]
    match _typo_between(name, meant):
        case _Typo.COMMON_WORD:
            return True
        case _Typo.OTHER_WORD:
            return is_in_use
        case _Typo.LAYOUT:
            return is_declared
        case _Typo.ENDING:
            return is_declared and meant in _replaced(file)
    return False


def _lookup_keys(name: str) -> set[str]:
    """Two names that may be one typo apart share one of these."""
    name = name.upper()
    return {name, _in_order(name), *(name[:index] + name[index + 1 :] for index in range(len(name)))}


def _typo_between(name: str, meant: str) -> _Typo | None:
    if name.upper().replace("_", "") == meant.replace("_", "") or _in_order(name) == _in_order(meant):
        return _Typo.LAYOUT if _is_same_variable(name, meant) else None
    words, meant_words = name.split("_"), meant.split("_")
    differing = [pair for pair in zip(words, meant_words, strict=False) if pair[0] != pair[1]]
    return _typo_in_word(*differing[0]) if len(words) == len(meant_words) and len(differing) == 1 else None


def _in_order(name: str) -> str:
    return " ".join(sorted(set(name.split("_")) - {"PUBLIC"}))


def _is_same_variable(name: str, meant: str) -> bool:
    """`PUBLIC_URL` is not `URL`, but `NEXT_URL` is likely to be `NEXT_PUBLIC_URL`."""
    return ("PUBLIC" in name) == ("PUBLIC" in meant) or (name.startswith("NEXT_") and meant.startswith("NEXT_PUBLIC_"))


def _typo_in_word(word: str, meant: str) -> _Typo | None:
    if word in _COMMON_WORDS or word in _ALSO_WORDS or not (word + meant).isalpha():
        return None
    longer = max(word, meant, key=len)
    if longer[-1] in "SDR" and (longer[:-1] in (word, meant) or word[:-1] == meant[:-1]):
        return _Typo.ENDING
    if len(meant) <= _SHORT_WORD:
        return _Typo.COMMON_WORD if meant in _COMMON_WORDS and set(word) == set(meant) else None
    is_one_edit = bool(_lookup_keys(word) & _lookup_keys(meant))
    if meant in _COMMON_WORDS:
        is_alike = abs(len(word) - len(meant)) <= 1 and SequenceMatcher(None, word, meant).ratio() >= _ALIKE
        return _Typo.COMMON_WORD if is_one_edit or is_alike else None
    return _Typo.OTHER_WORD if is_one_edit and len(meant) >= _MIN_OTHER_WORD else None
