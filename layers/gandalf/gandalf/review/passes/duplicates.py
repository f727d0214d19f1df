"""Dropping findings that repeat another, and giving one cause to those that two batches saw from their own side.

A line can hold several defects, so their words are compared too.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import combinations

from gandalf.change.regex import lazy_regex
from gandalf.report.finding import MODEL_SOURCE, Category, Finding
from gandalf.report.places import name_cause
from gandalf.report.report import Dropped
from gandalf.review.run import RaisedIn
from gandalf.translations import Message

_WORD = lazy_regex(r"[^\W_]{2,}")
_FILLER = lazy_regex(
    r"an|and|are|as|at|be|by|can|for|from|in|into|is|it|its|of|on|or|that|the|this|through|to|via|with"
    r"|au|dans|de|des|du|en|est|et|la|le|les|par|pour|sur|un|une"
)
# Its first letters stand for a word, whatever its ending.
_STEM = 5
_SAME_TITLE, _SAME_EXPLANATION = 0.7, 0.7
_KNOWN_TO_THE_CHECK = 0.6
# The checks report that a secret is written down. Where it goes from there is another defect.
_FLOW = lazy_regex(
    r"\b(?:log(?:s|ged|ging)?|print|sen[dt]|return|respon|browser|bundle|url|header|third"
    r"|journal|r?envo[iy]|navigateur|affich|réponse|en-tête|tiers)",
    re.IGNORECASE,
)
_ABOUT_FLOW = ("check:public_secret", "check:secret_in_build_config")


def drop_duplicates(
    proposed: list[Finding], known: list[Finding], same: Callable[[Finding, Finding], bool]
) -> tuple[list[Finding], list[Dropped]]:
    """The more severe of two stays. A check's finding always does, and replaces the model's unless it is milder."""
    kept: list[Finding] = []
    dropped, same_causes = [], []
    for finding in sorted(proposed, key=lambda f: (-f.severity.rank, not f.second_opinion, f.file, f.line, f.title)):
        rivals = (each for each in known + kept if each.severity.reaches(finding.severity))
        original = next((each for each in rivals if each.overlaps(finding) and same(each, finding)), None)
        if original is None:
            kept.append(finding)
            continue
        if original.source == MODEL_SOURCE:
            impacted = list(dict.fromkeys(original.impacted + finding.impacted))
            cause = original.cause or finding.cause
            kept[kept.index(original)] = original.copy_with(impacted=impacted, cause=cause)
            same_causes += [(cause, finding.cause)] if finding.cause else []
        reason = Message("a duplicate of “{title}” ({source})", title=original.title, source=original.source)
        dropped.append(Dropped(finding=finding, reason=reason))
    return _merge_causes(kept, same_causes), dropped


def share_causes(findings: list[Finding], origins: Mapping[tuple[str, str], RaisedIn]) -> list[Finding]:
    """Only across batches: a conversation that reported two findings meant two.

    Each keeps its own words and severity, so a wrong match hides nothing.
    """
    pairs = [
        (one, other)
        for (one, first), (other, second) in combinations(enumerate(findings), 2)
        if origins.get((first.file, first.title)) != origins.get((second.file, second.title))
        and _name_each_other(first, second)
    ]
    # With two candidates in one file, nothing tells which is meant.
    rivals = Counter((own, findings[its].file) for pair in pairs for own, its in (pair, pair[::-1]))
    sure = [(a, b) for a, b in pairs if rivals[a, findings[b].file] == rivals[b, findings[a].file] == 1]
    paired = {index for pair in sure for index in pair}
    named = [
        each.copy_with(cause=name_cause(each.location, each.title)) if index in paired and not each.cause else each
        for index, each in enumerate(findings)
    ]
    return _merge_causes(named, [(named[one].cause, named[other].cause) for one, other in sure])


def _name_each_other(one: Finding, other: Finding) -> bool:
    """Each names the other's file as impacted, or one does and they have the same title."""
    naming = (one.file in other.impacted) + (other.file in one.impacted) + (_stems(one.title) == _stems(other.title))
    return one.category is other.category and one.file != other.file and naming >= 2


def _merge_causes(findings: list[Finding], pairs: list[tuple[str, str]]) -> list[Finding]:
    names = {cause: cause for pair in pairs for cause in pair}
    for one, other in pairs:
        names = {cause: names[one] if name == names[other] else name for cause, name in names.items()}
    return [each.copy_with(cause=names[each.cause]) if each.cause in names else each for each in findings]


def is_repeat(first: Finding, finding: Finding) -> bool:
    """The strict test, for before the second pass: there, refuting the one that is kept would lose both."""
    if first.source != MODEL_SOURCE:
        return _repeats_check(first, finding)
    return _stems(first.title) == _stems(finding.title) and _stems(first.explanation) == _stems(finding.explanation)


def _repeats_check(check: Finding, finding: Finding) -> bool:
    said = _stems(finding.title)
    if said == _stems(check.title):
        return True
    if check.category is not finding.category:
        return False
    if check.category is Category.SECRETS and check.source not in _ABOUT_FLOW:
        return not _FLOW.search(finding.title)
    known = _stems(f"{check.title} {check.explanation} {check.category} {check.source}")
    return len(said & known) >= _KNOWN_TO_THE_CHECK * len(said)


def is_reworded(one: Finding, other: Finding) -> bool:
    """The loose test, for findings that have each been through the second pass."""
    titles = _stems(one.title), _stems(other.title)
    if one.category is not other.category:
        return titles[0] == titles[1]
    if titles[0] <= titles[1] or titles[1] <= titles[0] or _likeness(*titles) >= _SAME_TITLE:
        return True
    return _likeness(_stems(one.explanation), _stems(other.explanation)) >= _SAME_EXPLANATION


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in _WORD.findall(text.casefold()) if not _FILLER.fullmatch(word)} or {text}


def _likeness(one: set[str], other: set[str]) -> float:
    return len(one & other) / len(one | other)
