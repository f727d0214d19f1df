"""The fingerprints that findings had while every marker held a digest, which stored dismissals still name.

They can confirm a guess at a password, so only one that is on record already is ever kept or sent.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from gandalf.change.change import Change
from gandalf.change.redaction import ChangeText
from gandalf.change.secrets.detector import legacy_redact
from gandalf.change.secrets.leaks import Leak, find_leaks, secrets_on
from gandalf.report.finding import MODEL_SOURCE, SECRET_SOURCE, Category, Finding
from gandalf.report.fingerprint import identify, normalise
from gandalf.settings import Scope, Severity

# Each stands for a finding in every category, and a file of keys has thousands.
_MAX_QUOTED_LINES = 200


def add_legacy_fingerprints(
    change: Change, on_record: Callable[[], Collection[str]], findings: Iterable[Finding] = ()
) -> Change:
    """The change, with those former fingerprints that are on record or in its settings, and so tell nothing new."""
    if not (former := map_legacy_fingerprints(change, findings)):
        return change
    known, dismissed = on_record(), change.settings.dismissed
    kept = {new: old for new, old in former.items() if old in known or any(each.names(old) for each in dismissed)}
    kept |= change.bundle.former_fingerprints
    return replace(change, bundle=change.bundle.model_copy(update={"former_fingerprints": kept}))


def map_legacy_fingerprints(change: Change, findings: Iterable[Finding] = ()) -> dict[str, str]:
    """By a finding's fingerprint, its former one where that differs.

    The change alone gives those of its secrets, and of whatever the model might say of one added line. `findings`
    gives those of any others.
    """
    if not change.raw:
        return {}
    material = change.raw.rewrite(legacy_redact)
    former = Change(material.bundle, change.settings, {file.path: file for file in material.files})
    pairs = [*_pair_secrets(change, former, material), *_pair_lines(change, former)]
    pairs += _pair_findings(change, former, findings)
    return {new: old for new, old in pairs if new != old}


def _pair_secrets(change: Change, former: Change, material: ChangeText) -> Iterator[tuple[str, str]]:
    old: dict[tuple[str, int], list[tuple[str, str]]] = defaultdict(list)
    leaks = _leaks(former)
    for leak, mark in zip(leaks, _identify(map(_of_leak, leaks), former), strict=True):
        old[leak.path, leak.line.new].append((leak.marker.kind, mark))

    past, leaks = change.bundle.past_secrets, _leaks(change)
    new = _identify([*(_stub(each.path, 0, each.evidence) for each in past), *map(_of_leak, leaks)], change)
    lines: dict[tuple[str, int], list[tuple[str, str]]] = defaultdict(list)
    for leak, mark in zip(leaks, new[len(past) :], strict=True):
        lines[leak.path, leak.line.new].append((leak.marker.kind, mark))
    for place, now in lines.items():
        # A secret that is found only now has no former finding, and takes over none.
        kinds = {kind for kind, _ in old[place]}
        known = now if len(now) == len(old[place]) else [each for each in now if each[0] in kinds]
        yield from ((ours, theirs) for (_, ours), (_, theirs) in zip(known, old[place], strict=False))

    for each, mark in zip(past, new, strict=False):
        files = [file for commit, file in material.history.files if (commit, file.path) == (each.commit, each.path)]
        stood = (leak for file in files for leak in secrets_on(file.path, file.added) if leak.line.new == each.line)
        yield from ((mark, _identify([_stub(leak.path, 0, leak.evidence)], former)[0]) for leak in islice(stood, 1))


def _pair_lines(change: Change, former: Change) -> Iterator[tuple[str, str]]:
    changed = (
        (path, now, then)
        for path, file in former.files.items()
        for now, then in zip(change.files[path].added, file.added, strict=True)
        if now.text != then.text
    )
    lines = [(*line, category) for line in islice(changed, _MAX_QUOTED_LINES) for category in Category]
    new = _identify((_stub(path, now.new, now.text, category) for path, now, _, category in lines), change)
    old = _identify((_stub(path, then.new, then.text, category) for path, _, then, category in lines), former)
    return zip(new, old, strict=True)


def _pair_findings(change: Change, former: Change, findings: Iterable[Finding]) -> Iterator[tuple[str, str]]:
    for finding in findings:
        if finding.source != SECRET_SOURCE and finding.line and finding.file in former.texts:
            span = slice(finding.line - 1, finding.end_line)
            now, then = (normalise("".join(each.texts[finding.file].split("\n")[span])) for each in (change, former))
            before, quoted, after = now.partition(normalise(finding.evidence) or now or " ")
            if quoted and now != then and then.startswith(before) and then.endswith(after):
                old = finding.model_copy(update={"evidence": then[len(before) : len(then) - len(after)]})
                yield finding.fingerprint, _identify([old], former)[0]


def _leaks(change: Change) -> list[Leak]:
    return [leak for file in change.files.values() for leak in find_leaks(file)]


def _of_leak(leak: Leak) -> Finding:
    return _stub(leak.path, leak.line.new, leak.evidence)


def _stub(path: str, line: int, evidence: str, category: Category | None = None) -> Finding:
    """As much of a finding as its fingerprint needs: the model's in a category, or else a secret's."""
    return Finding(
        severity=Severity.CRITICAL,
        scope=Scope.ENV,
        category=category or Category.SECRETS,
        title="",
        file=path,
        line=line,
        end_line=line,
        evidence=evidence,
        explanation="",
        fix="",
        source=MODEL_SOURCE if category else SECRET_SOURCE,
    )


def _identify(findings: Iterable[Finding], change: Change) -> list[str]:
    """Their fingerprints, in their own order."""
    numbered = [finding.model_copy(update={"id": str(number)}) for number, finding in enumerate(findings)]
    return [finding.fingerprint for finding in sorted(identify(numbered, change), key=lambda each: int(each.id))]
