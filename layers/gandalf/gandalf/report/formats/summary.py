"""The sentences that all formats share. They hold untrusted text, which each format must escape."""

import re
from collections import Counter, defaultdict

from gandalf.change.priority.classifier import Review
from gandalf.change.scanners import is_scanners
from gandalf.report.finding import MODEL_SOURCE, Edit, Finding, Proof, Round
from gandalf.report.formats.escaping import one_line
from gandalf.report.places import join_places
from gandalf.report.report import Counts, Dropped, Estimate, Report, Verdict
from gandalf.settings import Severity
from gandalf.translations import Translator, clip

SEPARATOR = " · "
_MAX_NAMED = 5
_MAX_ROW = 100
_MAX_PROOF = 4000


def verdict(report: Report) -> str:
    """A checks-only verdict says so wherever it is shown, and every verdict says what went unread or unrehearsed."""
    say = Translator(report.language)
    name = say(f"verdict.{report.verdict}")
    if report.is_scan and report.audited:
        name = say("scan.done" if report.complete else "verdict.INCOMPLETE")
    if report.lacks_review:
        name += f" ({say('checks_only')})"
    count = sum(file.unread for file in report.files)
    return ", ".join(filter(None, [name, say("unread", n=count) if count else "", unrehearsed(report)]))


def unrehearsed(report: Report) -> str:
    """A few words beside the verdict. Empty unless a rehearsal was asked for and did not take place."""
    say, count = Translator(report.language), len(report.unrehearsed)
    return say("rehearsal.partly" if count < len(report.rehearsals) else "rehearsal.none", n=count) if count else ""


def unread(report: Report) -> list[str]:
    """The files that pass although nothing read them. Those that stop the deploy are under `unreviewed`."""
    return [file.path for file in report.files if file.unread and file.review is not Review.UNREVIEWED]


def name_unread(report: Report) -> str:
    say, paths = Translator(report.language), unread(report)
    return say.label("unread.long", ", ".join(shorten(paths, _MAX_NAMED, say))) if paths else ""


def shorten(items: list[str], most: int, say: Translator) -> list[str]:
    """The first few, and then an item that counts the rest."""
    return items if len(items) <= most else [*items[:most], say("more", n=len(items) - most)]


def counts(report: Report) -> str:
    return count_findings(report.counts, Translator(report.language))


def count_findings(found: Counts, say: Translator) -> str:
    levels = [say(f"count.{level}", n=n) for level in reversed(Severity) if (n := getattr(found, level))]
    return ", ".join(levels) or say("count.none")


def outcome(report: Report) -> str:
    say = Translator(report.language)
    if report.sequel:
        return one_line(report.sequel)
    if report.is_scan:
        return say("scan.outcome" if report.passed else "scan.incomplete")
    if report.resolution:
        return say("outcome.resolved", who=report.resolution.resolved_by, reason=one_line(report.resolution.reason))
    if not report.passed:
        stopping, waived = join_places(report.stopping), set(report.waived)
        stopped = say(f"{'stops' if stopping else 'incomplete'}.{report.purpose}", n=len(stopping))
        let_through = join_places(each for each in report.counted if each.fingerprint in waived)
        return f"{stopped} {say('waived', n=len(let_through))}" if waived else stopped
    if report.verdict is Verdict.SKIP:
        return say("outcome.skipped" if report.audited else "outcome.off")
    return say("outcome.passed" if report.verdict is Verdict.APPROVED else "outcome.tolerated", level=report.fail_on)


def notes(report: Report) -> list[str]:
    say = Translator(report.language)
    checks_only = [say("scan.checks_only" if report.is_scan else "checks_only.long")] if report.lacks_review else []
    checks_only += [estimate(report.estimate, say)] if report.estimate and report.lacks_review else []
    hidden = [say("hidden", n=len(report.hidden))] if report.hidden else []
    return list(filter(None, [*checks_only, name_unread(report), *report.notes, *hidden]))


def estimate(given: Estimate, say: Translator) -> str:
    costs = {name: say.cost(getattr(given, f"{name}_usd")) for name in ("low", "high", "max_cost")}
    files, requests = say("files", n=given.files), say("requests", n=given.requests)
    told = say("scan.estimate", files=files, requests=requests, tokens=say.number(given.input_tokens), **costs)
    priced = say("scan.priced" if given.priced else "scan.unpriced", model=given.model)
    return f"{told} {priced}"


def count_by_source(report: Report) -> list[tuple[str, Counts]]:
    """By check, or by the model's category. The gravest come first."""
    found = defaultdict[str, Counter[str]](Counter)
    for each in report.findings + report.hidden:
        name = f"{each.source}:{each.category}" if each.source == MODEL_SOURCE else each.source.removeprefix("check:")
        found[name][each.severity] += 1
    ranked = sorted(found, key=lambda name: [-found[name][level] for level in reversed(Severity)])
    return [(name, Counts(**found[name])) for name in ranked]


def followed(report: Report) -> dict[str, list[Dropped]]:
    """The findings of earlier audits that do not count in this one, by the key of their heading."""
    say = Translator(report.language)
    mended = {mend.fingerprint: say("mended", place=mend.location, reason=mend.reason) for mend in report.mends}
    left = Counter(each.cause for each in report.counted if each.cause)

    def how(fixed: Finding) -> str:
        mends = dict.fromkeys(mended[each.fingerprint] for each in fixed.places if each.fingerprint in mended)
        return SEPARATOR.join([*mends, *([say("places.left", n=left[fixed.cause])] if left[fixed.cause] else [])])

    return {
        "fixed": [Dropped(finding=each, reason=how(each)) for each in report.fixed],
        "live": [Dropped(finding=each, reason="") for each in report.live],
        "unchecked": [Dropped(finding=each, reason="") for each in report.unchecked],
    }


def revisions(report: Report) -> str:
    return "..".join(re.sub(r"^([0-9a-f]{8})[0-9a-f]{32,}$", r"\1", rev) for rev in (report.base, report.head) if rev)


def priority(report: Report) -> str:
    say = Translator(report.language)
    cause = say("labelled", label=say.retell(report.priority_rule or ""), text=report.priority_file)
    return say(f"priority.{report.priority}") + (f" ({cause})" if report.priority_file else "")


def unreviewed(report: Report) -> dict[str, list[str]]:
    """The paths that went unreviewed, by cause."""
    causes: dict[str, list[str]] = {}
    for file in report.files:
        if file.review is Review.UNREVIEWED:
            causes.setdefault(file.reason, []).append(file.path)
    return causes


def coverage(report: Report) -> str:
    say, reviews = Translator(report.language), Counter(file.review for file in report.files)
    shares = ", ".join(say(f"covered.{review}", n=reviews[review]) for review in Review if reviews[review])
    return say("files", n=len(report.files)) + (f" ({shares})" if shares else "")


def usage(report: Report) -> str:
    say, used = Translator(report.language), report.usage
    read = used.input_tokens + used.cache_read_tokens + used.cache_write_tokens
    tokens = say("tokens", read=say.number(read), written=say.number(used.output_tokens))
    cached = f" ({say('tokens.cached', cached=say.number(used.cache_read_tokens))})" if used.cache_read_tokens else ""
    parts = (
        report.reused and say("reused"),
        used.model,
        used.requests and say("requests", n=used.requests),
        used.stored_answers and say("stored_answers", n=used.stored_answers),
        (read or used.output_tokens) and tokens + cached,
        f"{say.number(used.seconds, 1)} s",
        say.cost(used.cost_usd),
    )
    return SEPARATOR.join(part for part in parts if part)


def tags(finding: Finding, say: Translator) -> list[str]:
    weakness = finding.owasp and f"{say(f'category.{finding.category}')} (OWASP {finding.owasp})"
    age = say("carried") if finding.carried_from else finding.round and say(f"round.{finding.round}")
    places = len(finding.places) > 1 and say("places", n=len(finding.places))
    return [part for part in (places, age, finding.scope, weakness, finding.source) if part]


def locations(places: list[Finding], say: Translator) -> list[str]:
    return shorten([each.location for each in places], _MAX_NAMED, say)


def shown_places(finding: Finding, most: int) -> dict[int, Finding]:
    """The first of its other places, by number, and as many of the rest that have a second opinion: those sort last."""
    numbered = list(enumerate(finding.other_places, 2))
    return dict(numbered[:most] + [each for each in numbered[most:] if each[1].second_opinion][:most])


def edits(finding: Finding) -> list[Edit]:
    """Its whole correction, whichever places hold the parts."""
    return list(dict.fromkeys(edit for place in finding.places for edit in place.edits))


def place_tags(finding: Finding, place: Finding, say: Translator) -> list[str]:
    """What sets one of a finding's other places apart from the first."""
    severity = place.severity is not finding.severity and say(f"severity.{place.severity}")
    age = place.round is Round.NEW and finding.round is not Round.NEW and say("round.new")
    return [part for part in (severity, age) if part]


def has_own_words(finding: Finding, place: Finding) -> bool:
    """Whether the model or a scanner reported this place by itself. All that it said there is then shown."""
    return (place.source == MODEL_SOURCE or is_scanners(place.source)) and place.explanation != finding.explanation


def proof(finding: Finding, most: int = _MAX_PROOF) -> Proof | None:
    """With its answer on one line, and both cut to `most` characters."""
    given = finding.proof
    return given and Proof(answer=clip(one_line(given.answer), most), sql=clip(given.sql.strip("\r\n"), most))


def own_proof(finding: Finding, place: Finding) -> Proof | None:
    """That of one of a finding's other places, unless the first has shown it."""
    return proof(place) if place.proof != finding.proof else None


def first_row(evidence: str) -> str:
    row, _, rest = evidence.strip().partition("\n")
    return row[:_MAX_ROW].rstrip() + " …" * bool(rest or row[_MAX_ROW:])


def impacted(finding: Finding) -> list[str]:
    """The files that it affects, and in which it has no place."""
    own = {each.file for each in finding.places}
    return list(dict.fromkeys(path for each in finding.places for path in each.impacted if path not in own))


def opinion_outcome(finding: Finding, say: Translator) -> str:
    """What the second opinion found, in a few words. Empty if it has nothing to say."""
    if not (given := finding.second_opinion):
        return ""
    outcome = "preexisting." * given.preexisting + ("kept" if finding.severity is given.was else "lowered")
    return say(f"opinion.{outcome}", was=say(f"severity.{given.was}"))


def opinion(finding: Finding, say: Translator) -> str:
    """The same, with its reason and the place that it cites."""
    if not (given := finding.second_opinion):
        return ""
    cited = say("opinion.cites_base" if given.preexisting else "opinion.cites", place=given.location)
    return f"{opinion_outcome(finding, say)}. {one_line(given.reason).removesuffix('.')}. {cited}"


def explain_command(source: str) -> str:
    """The command that explains the check behind a finding. Empty for a finding that no check made."""
    return f"gandalf checks {source.removeprefix('check:')}" if source.startswith("check:") else ""


def short_fingerprint(fingerprint: str) -> str:
    """Twelve hex digits, without the version."""
    return fingerprint.rpartition(":")[2][:12]
