"""Secrets in the text, found by the markers that redaction leaves."""

from collections.abc import Iterator

from gandalf.change.bundle import PastSecret
from gandalf.change.leaks import find_leaks
from gandalf.change.secrets.marker import KEY_STORE
from gandalf.checks.check import Hit, check
from gandalf.report.finding import Category
from gandalf.settings import Scope, Severity
from gandalf.syntax.project import Project


@check("hardcoded_secret", Scope.ENV, Category.SECRETS, Severity.CRITICAL)
def hardcoded_secret(project: Project) -> Iterator[Hit]:
    """A provider's key, a private key or a password is in the text, or in a commit that led to it."""
    yield from map(_past_hit, project.change.bundle.past_secrets)
    for file in project.change.files.values():
        for leak in find_leaks(file):
            kind = leak.marker.kind.replace("-", " ")
            yield Hit(
                file=leak.path,
                line=leak.line.new,
                end_line=leak.line.new,
                evidence=leak.evidence,
                title=f"A secret is committed ({kind})" if leak.certain else f"This may be a secret ({kind})",
                explanation="Anyone who can read the repository, its history or the built files can use it.",
                fix="Revoke it and issue a new one, since it stays in git's history. Read the new one from the "
                "environment, and keep it out of the repository.",
                certain=leak.certain,
            )


def _past_hit(past: PastSecret) -> Hit:
    """It has no line at the head. Its path and evidence give it the fingerprint that it had while it stood there."""
    place = "" if past.kind == KEY_STORE else f", and it last stood on line {past.line}"
    return Hit(
        file=past.path,
        line=0,
        end_line=0,
        evidence=past.evidence,
        title=f"A secret is in the history, in commit {past.commit[:12]} ({past.kind.replace('-', ' ')})",
        explanation=f"Commit {past.commit[:12]} brought it in{place}. Taking it out of "
        "the file did not take it out of git: anyone who can read the repository can still use it.",
        fix="Revoke it and issue a new one, and then dismiss this finding. No change to the code mends it.",
    )
