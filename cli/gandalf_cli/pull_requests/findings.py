"""A report's findings as a pull request shows them: which may be told, in what words, and who has decided on them."""

import re
from collections.abc import Iterable, Iterator, Mapping

from gandalf.records.findings import Tracked
from gandalf.records.locations.code_index import digest
from gandalf.report.finding import MODEL_SOURCE, Finding
from gandalf.report.formats import summary
from gandalf.report.formats.escaping import code, fence, prose
from gandalf.report.formats.markdown import write_proof
from gandalf.report.report import Dropped, Report
from gandalf.translations import Translator, clip
from gandalf_cli.pull_requests.conversation import FindingWords, ThreadMark

# In characters. A text is clipped before it is escaped, so that no cut falls inside markup.
MAX_TITLE = 200
_MAX_TEXT = 1200
_MAX_PLACES = 5
# Its end may have been clipped.
_FENCED = re.compile(r"(?<!`)```+(\w*)[ \t\r]*\n(.*?)(?:^[ \t]*```+|\Z)", re.DOTALL | re.MULTILINE)


def split_stopping(report: Report) -> tuple[list[Finding], list[Finding]]:
    """The findings that stop the change, and the others that are shown."""
    stopping = report.stopping_joined
    ids = {each.id for each in stopping}
    return stopping, [each for each in report.findings if each.id not in ids]


def short_id(finding: Finding) -> str:
    return summary.short_fingerprint(finding.fingerprint)


def name_for_head(finding: Finding, head: str) -> str:
    """Its ID where no summary records which of its places were shown."""
    return f"{short_id(finding)}@{head[:12]}" if finding.other_places else short_id(finding)


def cause_of(finding: Finding) -> str:
    """A check's cause quotes the code."""
    return finding.cause and digest(finding.cause)


def belongs_to(finding: Finding, thread: ThreadMark) -> bool:
    has_place = not set(map(short_id, finding.places)).isdisjoint(thread.places)
    return has_place or bool(thread.cause and thread.cause == cause_of(finding))


def line_of(finding: Finding) -> str:
    """The same for the model's findings on one line, since a later review may file one fault under another category."""
    return finding.location if finding.source == MODEL_SOURCE and not finding.other_places else finding.fingerprint


def choose_words(finding: Finding, earlier: Mapping[str, FindingWords], say: Translator) -> FindingWords:
    """One that is known only from the shared state has no explanation, and keeps the words that it was posted in."""
    kept = next(filter(None, map(earlier.get, map(short_id, finding.places))), None)
    if any(each.second_opinion and each.second_opinion.preexisting for each in finding.places):
        return FindingWords(say("pull.withheld"), is_withheld=True)
    if kept and (not finding.explanation or (kept.is_withheld and finding.carried_from)):
        return kept
    return FindingWords(
        clip(finding.title, MAX_TITLE), clip(finding.explanation, _MAX_TEXT), clip(finding.fix, _MAX_TEXT)
    )


def write_advice(words: FindingWords, say: Translator, inline: bool = False) -> list[str]:
    """Blocks of Markdown, or with `inline` the lines of one."""
    first, *rest = _write_text(words.fix, inline)
    fix = [say("labelled", label=f"**{say('fix')}**", text=first).rstrip(), *rest] if words.fix else []
    return list(filter(None, [*_write_text(words.explanation, inline), *fix]))


def show_proof(finding: Finding, say: Translator, inline: bool = False) -> list[str]:
    """As `write_advice`. It is kept in no mark: a check proves its finding again in each job."""
    proof = summary.proof(finding, _MAX_TEXT)
    if not (proof and inline):
        return list(write_proof(proof, say))
    rows = [code(row.strip()) for row in proof.sql.split("\n") if row.strip()]
    return [*write_proof(proof.copy_with(sql=""), say), *rows]


def _write_text(text: str, inline: bool) -> Iterator[str]:
    """Prose first, which may be empty, and then code and prose in turn."""
    opening, *parts = _FENCED.split(text)
    yield prose(opening)
    for language, rows, after in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        yield from (code(row.strip()) for row in rows.split("\n")) if inline else [fence(rows, language)]
        yield prose(after)


def write_places(finding: Finding, say: Translator) -> str:
    places = [code(clip(each.location, MAX_TITLE)) for each in finding.places]
    return ", ".join(summary.shorten(places, _MAX_PLACES, say))


def describe_dismissal(dismissed: Dropped, tracked: Iterable[Tracked], say: Translator) -> str:
    """Who decided, and why. With nothing on record it stands in the settings."""
    row = next((each for each in tracked if each.fingerprint == dismissed.finding.fingerprint), None)
    if row and row.status.dismisses:
        label = say(f"pull.decided.{row.status}", who=code(clip(row.history[0].by, MAX_TITLE)))
    else:
        label = say("pull.decided.settings")
    return say("labelled", label=label, text=prose(clip(dismissed.reason, _MAX_TEXT))) if dismissed.reason else label


def describe_waiver(report: Report, say: Translator) -> str:
    """A report names the waiver only where the change passes by it."""
    if not (given := report.resolution):
        return say("pull.decided.waived", who=say("someone"))
    label = say("pull.decided.waived", who=code(clip(given.resolved_by, MAX_TITLE)))
    return say("labelled", label=label, text=prose(clip(given.reason, _MAX_TEXT)))
