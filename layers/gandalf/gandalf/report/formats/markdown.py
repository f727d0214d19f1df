"""The report as a Markdown document."""

from collections.abc import Iterable, Iterator, Sequence

from gandalf.report.finding import Edit, Finding, Proof
from gandalf.report.formats import rehearsal, summary
from gandalf.report.formats.checklist import list_tasks
from gandalf.report.formats.escaping import code, fence, plain, prose
from gandalf.report.report import Dropped, FileCoverage, Impact, Report
from gandalf.translations import Translator

# The checklist has them all.
_MAX_PLACES = 50
_MAX_REHEARSED = 100


def write(report: Report) -> str:
    say, tasks = Translator(report.language), list_tasks(report)
    blocks = [
        *_header(report, say),
        *_unreviewed(report, say),
        *_section(say("scan.by_source"), [_by_source(report, say)] if report.is_scan else []),
        *_section(say("findings"), (block for finding in report.findings for block in _finding(finding, say))),
        *(block for key, listed in summary.followed(report).items() for block in _uncounted(say(key), listed, say)),
        *_section(say("rehearsal.title"), write_rehearsals(report, _MAX_REHEARSED)),
        *_section(say("cascade"), [_list(_impact(impact, say) for impact in report.cascade)]),
        *_section(say("positives"), [_list(map(prose, report.positives))]),
        *_section(say("checklist"), [tasks and fence(tasks, "text")]),
        *_uncounted(say("dismissed"), report.dismissed, say),
        *_uncounted(say("dropped"), report.dropped, say),
        *_section(say("coverage"), [summary.coverage(report), _coverage(report.files, say)]),
        *_section(say("usage"), [plain(summary.usage(report))]),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def write_rehearsals(report: Report, most: int) -> Iterator[str]:
    """Blocks with no heading, some of them empty. Each list keeps `most` items."""
    say = Translator(report.language)
    for shown in rehearsal.summarise_all(report, most):
        yield f"{code(shown.folder)}{summary.SEPARATOR}{prose(shown.status)}"
        if rows := [[code(subject), *cells] for subject, *cells in shown.access.rows]:
            yield from (f"**{say('rehearsal.access')}**", _table(shown.access.heads, rows))
        yield from shown.access.remarks
        locks = [
            summary.SEPARATOR.join([code(file), code(lock.table), plain(lock.details)])
            for file, taken in shown.locks.items()
            for lock in taken
        ]
        lists = {"locks": [*locks, *filter(None, [shown.more_locks])], "unknown": list(map(prose, shown.unknown))}
        for key, items in lists.items():
            yield from (f"**{say(f'rehearsal.{key}')}**", _list(items)) if items else ()
    yield rehearsal.more_folders(report)


def write_proof(proof: Proof | None, say: Translator) -> Iterator[str]:
    if proof and proof.answer:
        yield _labelled("proof.answer", code(proof.answer), say)
    if proof and proof.sql:
        yield from (_labelled("proof.sql", "", say), fence(proof.sql, "sql"))


def _header(report: Report, say: Translator) -> Iterator[str]:
    change = " ".join(filter(None, (code(summary.revisions(report)), plain(report.subject))))
    facts = {
        "project": plain(f"{report.project} → {report.environment}"),
        "change": change,
        "priority": plain(summary.priority(report)),
        "date": f"{report.created_at:%Y-%m-%d %H:%M %Z}",
        "report": code(report.id),
    }
    yield f"# {say.label('title', summary.verdict(report))}"
    yield f"**{summary.counts(report).capitalize()}.** {plain(summary.outcome(report))}"
    yield from (f"> {prose(note)}" for note in (*rehearsal.list_gaps(report).values(), *summary.notes(report)))
    yield _list(_labelled(key, fact, say) for key, fact in facts.items() if fact)


def _by_source(report: Report, say: Translator) -> str:
    counted = summary.count_by_source(report)
    return _list(f"{code(name)}{summary.SEPARATOR}{summary.count_findings(counts, say)}" for name, counts in counted)


def _unreviewed(report: Report, say: Translator) -> Iterator[str]:
    for cause, paths in summary.unreviewed(report).items():
        yield f"## {say('unreviewed', n=len(paths))}"
        yield _labelled("reason", prose(cause), say)
        yield _list(map(code, paths))


def _finding(finding: Finding, say: Translator) -> Iterator[str]:
    severity, tags = say(f"severity.{finding.severity}"), map(plain, summary.tags(finding, say))
    fingerprint = f"{say('fingerprint')} {code(summary.short_fingerprint(finding.fingerprint))}"
    yield f"### {finding.id}{summary.SEPARATOR}{prose(finding.title)}"
    yield summary.SEPARATOR.join([f"**{severity}**", code(finding.location), *tags, fingerprint])
    yield finding.evidence and fence(finding.evidence, finding.file.rpartition(".")[2])
    yield finding.explanation and _labelled("fails", prose(finding.explanation), say)
    if "\n" in finding.fix.strip():
        yield from (_labelled("fix", "", say), fence(finding.fix))
    elif finding.fix:
        yield _labelled("fix", prose(finding.fix), say)
    yield from (fence(_as_diff(edit), "diff") for edit in summary.edits(finding))
    yield from write_proof(summary.proof(finding), say)
    if opinion := summary.opinion(finding, say):
        yield _labelled("opinion", prose(opinion), say)
    if finding.other_places:
        places = [_other_place(finding, each, say) for each in summary.shown_places(finding, _MAX_PLACES).values()]
        if more := len(finding.other_places) - len(places):
            places.append(say("more", n=more))
        yield from (_labelled("places.others", "", say), _list(places))
    if impacted := summary.impacted(finding):
        yield _labelled("impacted", ", ".join(map(code, impacted)), say)
    if command := summary.explain_command(finding.source):
        yield _labelled("explained", code(command), say)


def _other_place(finding: Finding, place: Finding, say: Translator) -> str:
    row, tags = summary.first_row(place.evidence), summary.place_tags(finding, place, say)
    fingerprint = f"{say('fingerprint')} {code(summary.short_fingerprint(place.fingerprint))}"
    details = {"opinion": summary.opinion(place, say)}
    if summary.has_own_words(finding, place):
        details = {"fails": f"{place.title}. {place.explanation}", "fix": place.fix} | details
    below = "".join(f"\n  - {say.label(key, prose(text))}" for key, text in details.items() if text)
    if (proof := summary.own_proof(finding, place)) and proof.answer:  # the checklist has its SQL
        below += f"\n  - {say.label('proof.answer', code(proof.answer))}"
    return summary.SEPARATOR.join(filter(None, [code(place.location), row and code(row), *tags, fingerprint])) + below


def _as_diff(edit: Edit) -> str:
    sides = (("-", edit.search), ("+", edit.replace))
    rows = (f"{sign} {row}" for sign, text in sides if text for row in text.strip("\r\n").split("\n"))
    return "\n".join([f"@@ {edit.path} @@", *rows])


def _impact(impact: Impact, say: Translator) -> str:
    details = {"callers": ", ".join(map(code, impact.callers)), "scenario": prose(impact.scenario)}
    return prose(impact.subject) + "".join(f"\n  - {say.label(key, text)}" for key, text in details.items() if text)


def _uncounted(title: str, findings: list[Dropped], say: Translator) -> list[str]:
    def describe(dropped: Dropped) -> str:
        places = summary.shorten([code(each.location) for each in dropped.finding.places], _MAX_PLACES, say)
        named = f"{prose(dropped.finding.title)} ({', '.join(places)})"
        return f"{named} — {prose(dropped.reason)}" if dropped.reason else named

    return _section(title, [_list(map(describe, findings))])


def _coverage(files: list[FileCoverage], say: Translator) -> str:
    def cells(file: FileCoverage) -> Sequence[str]:
        name = " → ".join(code(path) for path in (file.old_path, file.path) if path)
        labels = (f"status.{file.status}", f"priority.{file.priority}", f"review.{file.review}")
        return name, *map(say, labels), plain(file.reason)

    titles = [say(key) for key in ("file", "status", "priority", "review", "reason")]
    return _table(titles, map(cells, files)) if files else ""


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (titles, ["---"] * len(titles), *rows))


def _labelled(key: str, text: str, say: Translator) -> str:
    return say("labelled", label=f"**{say(key)}**", text=text).rstrip()


def _list(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _section(title: str, blocks: Iterable[str]) -> list[str]:
    body = list(filter(None, blocks))
    return [f"## {title}", *body] if body else []
