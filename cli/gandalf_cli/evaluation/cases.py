"""Labelled commits, one JSON object a line, and the clones that they come from."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError, model_validator

from gandalf.change.diff import to_text
from gandalf.errors import InputError, describe
from gandalf.settings import Severity
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.run import GitError, run_git
from gandalf_cli.terminal import say

# A repository's name becomes a folder and a URL, and a revision an argument of git.
_Repo = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*/\.?\w[\w.-]*$")]
_Revision = Annotated[str, StringConstraints(pattern=r"^\w[\w./~^-]*$")]
_GIT_SECONDS = 1800
# What stands between the owner and the name, in the name of a clone.
_SEPARATORS = ("+", "/", "__", "_", "--", "-")


class CaseKind(StrEnum):
    DEFECT = "defect"
    CLEAN = "clean"
    SKIP = "skip"
    TRICKY = "tricky"
    SHAPE = "shape"


class Case(BaseModel):
    """Other keys are notes for people, and are ignored."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    id: str
    kind: CaseKind
    repo: _Repo
    base: _Revision
    head: _Revision
    description: str | None = None
    file: str | None = None
    lines: tuple[int, int] | None = None
    pattern: str | None = None
    min_severity: Severity = Severity.WARNING
    mechanical: bool = False
    hint_paths: list[str] = []

    @model_validator(mode="after")
    def _a_defect_has_a_place(self) -> Self:
        if self.kind is CaseKind.DEFECT and not (self.file and self.lines):
            raise ValueError("a defect needs `file` and `lines`")
        if self.lines and self.lines[0] > self.lines[1]:
            raise ValueError("`lines` is the first line, then the last")
        return self


@dataclass(frozen=True)
class Clones:
    """A folder of repositories. With no `source`, nothing is cloned or fetched."""

    folder: Path
    source: str | None
    _failures: dict[str, str] = field(default_factory=dict)

    def open(self, repo: str) -> Repository:
        names = [*(repo.replace("/", separator) for separator in _SEPARATORS), repo.partition("/")[2]]
        places = (self.folder / f"{name}{ending}" for name in names for ending in ("", ".git"))
        # Without this test git would take a plain folder for whichever repository holds it.
        found = (place for place in places if (place / ".git").exists() or (place / "objects").is_dir())
        return Repository.open(next(found, None) or self._clone(repo))

    def resolve(self, repository: Repository, revision: str) -> str:
        """A labelled commit may be newer than the clone, or on no branch."""
        if self.source and not (repository.lookup(revision) or repository.lookup(revision, "tree")):
            try:
                run_git(repository.root, "fetch", "--quiet", "--no-tags", "origin", revision, timeout=_GIT_SECONDS)
            except GitError as error:
                raise InputError(f"the clone lacks {revision}, which could not be fetched ({error})") from None
        return repository.resolve(revision)

    def _clone(self, repo: str) -> Path:
        target = self.folder / repo.replace("/", "+")
        if not self.source:
            raise InputError(f"{target} is missing: clone {repo} there, or leave out --no-clone")
        if repo not in self._failures:
            try:
                self._download(f"{self.source.rstrip('/')}/{repo}", target)
                return target
            except (GitError, OSError) as error:
                self._failures[repo] = f"{repo} could not be cloned ({error}): clone it into {target}"
        raise InputError(self._failures[repo])

    def _download(self, url: str, target: Path) -> None:
        """A clone that is interrupted leaves nothing that the next run could take for a whole one."""
        say(f"Cloning {target.name}")
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".cloning-", dir=self.folder) as drafts:
            draft = Path(drafts, target.name)
            run_git(Path.cwd(), "clone", "--quiet", "--no-checkout", "--", url, str(draft), timeout=_GIT_SECONDS)
            draft.rename(target)


def read_cases(path: Path) -> list[Case]:
    rows = to_text(path.read_bytes()).removeprefix("\ufeff").split("\n")
    cases = [_read_case(row, f"{path}:{number}") for number, row in enumerate(rows, 1) if row.strip()]
    if not cases:
        raise InputError(f"{path} holds no case: write one JSON object a line")
    if twice := [name for name, count in Counter(case.id for case in cases).items() if count > 1]:
        raise InputError(f"{path}: two cases have the id {twice[0]}: rename one")
    return cases


def select(cases: list[Case], patterns: Sequence[str], kinds: Sequence[CaseKind], mechanical: bool) -> list[Case]:
    """A pattern is a glob for a case's id, its repository or its kind of defect."""

    def matches(case: Case, pattern: str) -> bool:
        return any(fnmatchcase(name, pattern) for name in (case.id, case.repo, case.pattern or ""))

    for pattern in patterns:
        if not any(matches(case, pattern) for case in cases):
            raise InputError(f"--only {pattern} matches no case: give an id, an owner/name or a pattern, or a glob")
    chosen = [
        case
        for case in cases
        if (not patterns or any(matches(case, pattern) for pattern in patterns))
        and (not kinds or case.kind in kinds)
        and (case.mechanical or case.kind is not CaseKind.DEFECT or not mechanical)
    ]
    if not chosen:
        raise InputError("no case fits all of --only, --kind and --mechanical: drop one of them")
    return chosen


def _read_case(row: str, place: str) -> Case:
    try:
        return Case.model_validate_json(row)
    except ValidationError as error:
        remedy = "" if row.strip()[0] + row.strip()[-1] == "{}" else ": write one JSON object a line, in UTF-8"
        raise InputError(f"{place}: {describe(error)}{remedy}") from None
