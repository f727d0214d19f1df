"""What other scanners found that is new in the change. The client runs them, and the bundle carries it.

It holds no time and no temporary path, so that one change gives one bundle.
"""

from collections.abc import Callable
from typing import Self

from pydantic import BaseModel, ConfigDict, Field

from gandalf.change.diff import FileDiff, FileStatus
from gandalf.change.limits import MAX_LINES
from gandalf.settings import Name, Severity
from gandalf.settings.scanners import Scanner

# How a finding's `source` starts: for a scanner of the settings, and for a file given with `--sarif`.
DECLARED, GIVEN = "scanner:", "sarif:"
# The rules of the results that Gandalf adds to a scanner's own.
SUPPRESSION, SUPPRESSED_EDIT, CONFIG_EDIT = "suppression-added", "suppressed-code-edited", "config-edited"
UNTRUSTED_CHECKOUT = "untrusted-checkout"
OWN_RULES = (SUPPRESSION, SUPPRESSED_EDIT, CONFIG_EDIT, UNTRUSTED_CHECKOUT)
# The category of a result that quotes a secret.
SECRETS = "Secrets"


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class ScannerResult(_Part):
    rule: str = Field(max_length=500)
    severity: Severity
    category: str = Field("", description="One of a finding's categories. Anything else stands for `Quality`.")
    path: str = Field(description="Empty for a result about no file.")
    line: int = Field(0, ge=0, le=MAX_LINES, description="0 for a result about a whole file.")
    end_line: int = Field(0, ge=0, le=MAX_LINES)
    column: int = Field(0, ge=0)
    package: str = Field("", description="The dependency that it is about.")
    title: str
    explanation: str = ""
    fix: str = ""
    url: str = Field("", description="The page of its rule.")

    def rewrite(self, rewrite: Callable[[str], str]) -> Self:
        texts = ("package", "title", "explanation", "fix", "url")
        return self.model_copy(update={name: rewrite(getattr(self, name)) for name in texts})


class ScannerRun(_Part):
    """Gandalf's own sentences are in English, for `Translator.retell`."""

    name: Name
    declared: bool = Field(True, description="False for a file given with `--sarif`.")
    paths: list[str] = Field([], description="The changed files that a declared scanner was given.")
    read: list[str] = Field([], description="Those of them that it is known to have read.")
    failure: str = Field("", description="Why it did not finish, so that the audit cannot pass.")
    remarks: list[str] = []
    results: list[ScannerResult] = []

    @property
    def source(self) -> str:
        """That of its findings, up to their rule."""
        return f"{DECLARED if self.declared else GIVEN}{self.name}:"

    def rewrite(self, rewrite: Callable[[str], str]) -> Self:
        texts = {"failure": rewrite(self.failure), "remarks": list(map(rewrite, self.remarks))}
        return self.model_copy(update=texts | {"results": [each.rewrite(rewrite) for each in self.results]})


def is_due(scanner: Scanner, file: FileDiff) -> bool:
    """A deletion can only cause a result in another file."""
    return scanner.reads(file.path) and (file.status is not FileStatus.DELETED or scanner.settings.whole_tree)


def is_scanners(source: str) -> bool:
    return source.startswith((DECLARED, GIVEN))
