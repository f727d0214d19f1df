"""The fingerprints that findings had in 0.1.0, where every masked secret held a digest. Stored dismissals name them.

Such a fingerprint can confirm a guessed password, so it is only kept or sent if it is on record already.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from gandalf.change.change import Change
from gandalf.change.redaction import ChangeText
from gandalf.change.secrets.detector import legacy_redact
from gandalf.change.secrets.leaks import find_leaks, secrets_on
from gandalf.report.finding import SECRET_SOURCE, Category, Finding
from gandalf.report.fingerprint import Quote, add_fingerprints, fingerprint_quotes, make_fingerprint
from gandalf.report.flat_text import normalise

# Each line costs a fingerprint for every category, and a file of keys has thousands of lines.
_MAX_QUOTED_LINES = 200


def add_legacy_fingerprints(
    change: Change, on_record: Callable[[], Collection[str]], findings: Iterable[Finding] = ()
) -> Change:
    """The change, with the legacy fingerprints that are already on record or in its settings."""
    if not (legacy := map_legacy_fingerprints(change, findings)):
        return change
    known, dismissed = on_record(), change.settings.dismissed
    kept = {new: old for new, old in legacy.items() if old in known or any(each.names(old) for each in dismissed)}
    kept |= change.bundle.former_fingerprints
    return replace(change, bundle=change.bundle.model_copy(update={"former_fingerprints": kept}))


def map_legacy_fingerprints(change: Change, findings: Iterable[Finding] = ()) -> dict[str, str]:
    """Maps a finding's fingerprint to its legacy one, where they differ.

    The change alone gives those of its secrets, and of whatever the model might say of one added line. `findings`
    gives those of any others.
    """
    if not change.raw:
        return {}
    material = change.raw.rewrite(legacy_redact)
    legacy = Change(material.bundle, change.settings, {file.path: file for file in material.files})
    pairs = [*_pair_secrets(change, legacy, material), *_pair_lines(change, legacy)]
    pairs += _pair_findings(change, legacy, findings)
    return {new: old for new, old in pairs if new != old}


def _pair_secrets(change: Change, legacy: Change, material: ChangeText) -> Iterator[tuple[str, str]]:
    past = change.bundle.past_secrets
    past_quotes = [Quote(each.path, 0, each.evidence, SECRET_SOURCE) for each in past]
    old = _secrets_by_line(legacy, [])
    for place, now in _secrets_by_line(change, past_quotes).items():
        # A secret that is found only now had no finding then, and must not take over the dismissal of another.
        kinds = {kind for kind, _ in old[place]}
        known = now if len(now) == len(old[place]) else [each for each in now if each[0] in kinds]
        yield from ((ours, theirs) for (_, ours), (_, theirs) in zip(known, old[place], strict=False))

    for each, new in zip(past, fingerprint_quotes(past_quotes, change), strict=True):
        files = [file for commit, file in material.history.files if (commit, file.path) == (each.commit, each.path)]
        stood = (leak for file in files for leak in secrets_on(file.path, file.added) if leak.line.new == each.line)
        if leak := next(stood, None):
            yield new, make_fingerprint(leak.path, SECRET_SOURCE, leak.evidence)


def _secrets_by_line(change: Change, earlier: list[Quote]) -> dict[tuple[str, int], list[tuple[str, str]]]:
    """The kind and the fingerprint of each secret that the change adds. `earlier` may be copies of them."""
    leaks = [leak for file in change.files.values() for leak in find_leaks(file)]
    quotes = [Quote(leak.path, leak.line.new, leak.evidence, SECRET_SOURCE) for leak in leaks]
    by_line = defaultdict(list)
    for leak, fingerprint in zip(leaks, fingerprint_quotes(earlier + quotes, change)[len(earlier) :], strict=True):
        by_line[leak.path, leak.line.new].append((leak.marker.kind, fingerprint))
    return by_line


def _pair_lines(change: Change, legacy: Change) -> Iterator[tuple[str, str]]:
    changed = (
        (path, now, then)
        for path, file in legacy.files.items()
        for now, then in zip(change.files[path].added, file.added, strict=True)
        if now.text != then.text
    )
    lines = [(*line, category) for line in islice(changed, _MAX_QUOTED_LINES) for category in Category]
    new = fingerprint_quotes([Quote(path, now.new, now.text, kind) for path, now, _, kind in lines], change)
    old = fingerprint_quotes([Quote(path, then.new, then.text, kind) for path, _, then, kind in lines], legacy)
    return zip(new, old, strict=True)


def _pair_findings(change: Change, legacy: Change, findings: Iterable[Finding]) -> Iterator[tuple[str, str]]:
    for finding in findings:
        if finding.source != SECRET_SOURCE and finding.line and finding.file in legacy.texts:
            span = slice(finding.line - 1, finding.end_line)
            now, then = (normalise("".join(each.texts[finding.file].split("\n")[span])) for each in (change, legacy))
            before, quoted, after = now.partition(normalise(finding.evidence) or now or " ")
            if quoted and now != then and then.startswith(before) and then.endswith(after):
                old = finding.copy_with(evidence=then[len(before) : len(then) - len(after)])
                yield finding.fingerprint, add_fingerprints([old], legacy)[0].fingerprint
