"""What an audit of uncommitted work says of a deploy, which would ship the commits under that work too."""

from contextlib import suppress

from gandalf.errors import InputError
from gandalf.report.formats.escaping import one_line
from gandalf.report.places import each_place
from gandalf.report.report import Report, Verdict
from gandalf.translations import Message, Translator
from gandalf_cli.gates.gate import Gate

_PASSES = Message("Nothing in this change would stop a deploy.")


def find_undeployed_base(report: Report, gate: Gate) -> str | None:
    """Where the commits begin that are not live, if they hold an open finding that the report's base hides."""
    if not (report.live and (repository := gate.repository) and (head := repository.lookup("HEAD"))):
        return None
    waiting = {each.fingerprint for each in each_place(report.live)}
    with suppress(InputError):  # the service shows findings to members only
        waiting -= {each.fingerprint for each in gate.findings() if each.live}
    # With no deploy on record, the default branch stands for what is live.
    live = repository.lookup(gate.live() or "refs/remotes/origin/HEAD") if waiting else None
    fork = repository.merge_base(live, head) if live else None
    is_earlier = fork and report.base and not repository.contains(fork, report.base)
    return fork if is_earlier else None


def without_promise(report: Report) -> Report:
    """Its last sentence speaks of the change alone, and not of whether a deploy may go ahead."""
    if report.sequel or not report.passed or (report.verdict is Verdict.SKIP and report.audited):
        return report
    sentence = _PASSES
    if given := report.resolution:
        sentence = Message("{who} let this through ({reason}).", who=given.resolved_by, reason=one_line(given.reason))
    return report.copy_with(sequel=Translator(report.language).tell(sentence))
