"""What the model is shown of a rehearsal: the proofs of its findings, and what it opened, locked and left unknown."""

from collections.abc import Collection, Iterator

from gandalf.change.bundle import Bundle
from gandalf.report.finding import Finding
from gandalf.report.formats import summary
from gandalf.report.formats.rehearsal import summarise
from gandalf.translations import Language, Translator

_MAX_PROOF = 1_000
_MAX_PROOFS = 3
_MAX_ROWS = 40


def describe_proofs(finding: Finding) -> str:
    """Lines to follow its headline. Empty if no rehearsal has proved it."""
    proofs = list(dict.fromkeys(filter(None, (summary.proof(each, _MAX_PROOF) for each in finding.places))))
    return "".join(f"\nOn PostgreSQL:\n{each.sql}\nIt answered: {each.answer}" for each in proofs[:_MAX_PROOFS])


def describe_rehearsals(bundle: Bundle, paths: Collection[str]) -> Iterator[str]:
    """Only what bears on these files, so that a new migration in another batch leaves the request as it is."""
    say = Translator(Language.EN)
    for rehearsal in (each for each in bundle.rehearsals if any(map(each.holds, paths))):
        own = {name: [each for each in getattr(rehearsal, name) if each.path in paths] for name in ("access", "locks")}
        shown = summarise(rehearsal.model_copy(update=own), say, _MAX_ROWS)
        yield f"{shown.folder}: {'rehearsed' if shown.is_rehearsed else shown.status}"
        yield from (f"Unknown: {each}" for each in shown.unknown)
        if shown.access.rows:
            yield "Who can newly do what to another user's rows, or with a function:"
            yield from (" | ".join(row) for row in (shown.access.heads, *shown.access.rows))
            yield from shown.access.remarks
        for file, locks in shown.locks.items():
            yield from (f"{file} locks {lock.table}: {lock.details}" for lock in locks)
        yield from [f"{shown.more_locks} locks"] if shown.more_locks else []
