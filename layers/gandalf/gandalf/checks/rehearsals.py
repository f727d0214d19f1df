"""What a rehearsal means for an audit: its facts replace the checks' guesses, and its failure lets nothing pass."""

from collections.abc import Iterator

from gandalf.change.change import Change
from gandalf.change.rehearsal import FactKind, Rehearsal, RehearsalOutcome
from gandalf.code.project import Project
from gandalf.database.operations import OnFunction, OnTable
from gandalf.database.paths import SchemaFormat, migration_folders
from gandalf.database.schema.databases import changed_databases
from gandalf.report.finding import Finding
from gandalf.settings import Severity
from gandalf.translations import Message, recognise

_NOT_SENT = Message(
    "`database.rehearse` is on, and the change came with no rehearsal: audit it in its repository, and not as a diff"
)
_FAILURE = {FactKind.MIGRATION_FAILS}
_OPENING = {FactKind.STRANGER_WRITES, FactKind.STRANGER_READS, FactKind.FORGED_INSERT}
# By check, the facts that bear it out.
_CONFIRMED_BY = {
    "invalid_sql": {*_FAILURE, FactKind.QUERY_FAILS},
    "required_column_without_default": _FAILURE,
    "type_change_without_cast": _FAILURE,
    "lossy_type_change": {FactKind.TABLE_REWRITE},
    "policy_without_grant": {FactKind.OWNER_REFUSED},
    "policy_reads_own_table": {FactKind.QUERY_FAILS},
    "definer_open_to_anyone": {FactKind.OPEN_FUNCTION},
    **dict.fromkeys(["table_without_rls", "rls_disabled", "policy_allows_any_write", "view_bypasses_rls"], _OPENING),
}


def list_unrehearsed(change: Change) -> Iterator[tuple[str, Message]]:
    """The changed migrations that were due for a rehearsal and got none, each with the cause."""
    bundle, is_bare = change.bundle, change.bundle.paths is None
    is_due = change.settings.database.rehearse and not ((is_bare and bundle.experiment) or bundle.is_scan)
    rehearsals = {each.folder: each for each in bundle.rehearsals}
    for path, file in change.files.items() if is_due or rehearsals else ():
        for folder, schema_format in migration_folders([path, file.old_path]).items():
            if (rehearsal := rehearsals.get(folder)) and rehearsal.outcome is RehearsalOutcome.FAILED:
                yield path, Message("the rehearsal could not run: {cause}", cause=recognise(rehearsal.reason))
            elif is_due and not rehearsal and schema_format is SchemaFormat.SQL:
                yield path, _NOT_SENT


def settle_guesses(findings: list[Finding], project: Project) -> list[Finding]:
    """A guess that stops and is borne out stays, with the proof: its fingerprint is what a dismissal names."""
    if not (rehearsals := project.change.bundle.rehearsals):
        return findings
    subjects = {(f"check:{fact.kind}", fact.path, fact.line): fact.subject for r in rehearsals for fact in r.facts}
    facts = [each for each in findings if each.proof]
    kept, replaced = [], set[int]()
    for guess in (each for each in findings if not each.proof):
        kinds = _CONFIRMED_BY.get(guess.source.removeprefix("check:"), set())
        about = set(_subjects_at(guess, project)) if kinds else set()
        alike = [each for each in facts if each.source.removeprefix("check:") in kinds]
        by_subject = (each for each in alike if subjects.get((each.source, each.file, each.line)) in about)
        same = [each for each in alike if each.overlaps(guess)] or ([] if kinds & _FAILURE else list(by_subject))
        if not same:
            kept += [] if any(_is_refuted(guess, kinds, about, each, project) for each in rehearsals) else [guess]
        elif guess.severity is not Severity.INFO:
            gravest = max(same, key=lambda each: each.severity.rank)
            severity = max(guess.severity, gravest.severity, key=lambda each: each.rank)
            kept.append(guess.copy_with(proof=gravest.proof, severity=severity))
            replaced |= {id(each) for each in same if each is gravest or each.overlaps(guess)}
    return kept + [each for each in facts if id(each) not in replaced]


def _is_refuted(guess: Finding, kinds: set[FactKind], about: set[str], rehearsal: Rehearsal, project: Project) -> bool:
    if guess.file not in rehearsal.applied:
        return False
    if kinds & _FAILURE:
        # With this off, PostgreSQL takes a function's body unread.
        return (
            FactKind.QUERY_FAILS not in kinds or "check_function_bodies" not in project.change.texts[guess.file].lower()
        )
    is_about_access = kinds & {*_OPENING, FactKind.OPEN_FUNCTION}
    return bool(is_about_access and about) and about <= set(rehearsal.closed)


def _subjects_at(finding: Finding, project: Project) -> Iterator[str]:
    files = (file for database in changed_databases(project) for file in database.files if file.path == finding.file)
    for operation, span, *_ in (step for file in files for step in file.steps):
        if span.line == finding.line and isinstance(operation, OnTable | OnFunction):
            yield str(operation.table if isinstance(operation, OnTable) else operation.function)
