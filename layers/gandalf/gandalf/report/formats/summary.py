"""The sentences that all formats share. They hold untrusted text, which each format must escape."""

import re
from collections import Counter

from gandalf.change.priority.classifier import Review
from gandalf.report.finding import Finding
from gandalf.report.formats.escaping import one_line
from gandalf.report.report import Counts, Dropped, Report, Verdict
from gandalf.settings import Severity
from gandalf.translations import Translator

SEPARATOR = " · "
_MAX_NAMED = 5


def verdict(report: Report) -> str:
    """A checks-only verdict says so wherever it is shown, and every verdict counts the files that nothing read."""
    say = Translator(report.language)
    name = say(f"verdict.{report.verdict}")
    if report.lacks_review:
        name += f" ({say('checks_only')})"
    count = sum(file.unread for file in report.files)
    return f"{name}, {say('unread', n=count)}" if count else name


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
    if report.resolution:
        return say("outcome.resolved", who=report.resolution.resolved_by, reason=one_line(report.resolution.reason))
    if not report.passed:
        stopped = say(f"{'stops' if report.stopping else 'incomplete'}.{report.purpose}", n=len(report.stopping))
        return f"{stopped} {say('waived', n=len(report.waived))}" if report.waived else stopped
    if report.verdict is Verdict.SKIP:
        return say("outcome.skipped" if report.audited else "outcome.off")
    return say("outcome.passed" if report.verdict is Verdict.APPROVED else "outcome.tolerated", level=report.fail_on)


def notes(report: Report) -> list[str]:
    say = Translator(report.language)
    checks_only = [say("checks_only.long")] if report.lacks_review else []
    hidden = [say("hidden", n=len(report.hidden))] if report.hidden else []
    return list(filter(None, [*checks_only, name_unread(report), *report.notes, *hidden]))


def followed(report: Report) -> dict[str, list[Dropped]]:
    """The findings of earlier audits that do not count in this one, by the key of their heading."""
    say = Translator(report.language)
    mended = {mend.fingerprint: say("mended", place=mend.location, reason=mend.reason) for mend in report.mends}
    lists = {"fixed": report.fixed, "live": report.live, "unchecked": report.unchecked}
    return {
        key: [Dropped(finding=each, reason=mended.get(each.fingerprint, "")) for each in findings]
        for key, findings in lists.items()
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
    parts = (age, finding.scope, weakness, finding.source)
    return [part for part in parts if part]


def explain_command(source: str) -> str:
    """The command that explains the check behind a finding. Empty for a finding that no check made."""
    return f"gandalf checks {source.removeprefix('check:')}" if source.startswith("check:") else ""


def short_fingerprint(fingerprint: str) -> str:
    """Twelve hex digits, without the version."""
    return fingerprint.rpartition(":")[2][:12]
