"""Findings and corrections that reach from one source file into others."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gandalf.checks.check import Hit
from gandalf.code.node import Node
from gandalf.code.patches import Patch, to_edits
from gandalf.code.project import Project
from gandalf.report.finding import Edit
from gandalf.translations import Message

_MAX_EVIDENCE_LINES = 8
_MAX_EVIDENCE = 1000
_MAX_LISTED = 5
_SILENCED = re.compile(r"@ts-(?:ignore|expect-error)|#\s*(?:type|pyright|ty): ?ignore")


class Spot(NamedTuple):
    path: str
    node: Node

    def __str__(self) -> str:
        return f"{self.path}:{self.node.line}"


class Rewrite(NamedTuple):
    path: str
    patch: Patch


class Texts(NamedTuple):
    title: Message
    explanation: Message
    fix: Message


def rewrite(path: str, node: Node, text: str) -> Rewrite:
    return Rewrite(path, Patch(node.start, node.end, text))


def hit_on(
    project: Project,
    at: Spot,
    texts: Texts,
    *,
    certain: bool,
    rewrites: Iterable[Rewrite] = (),
    impacted: Iterable[str] = (),
    removed: bool = False,
) -> Hit:
    """A node that is `removed` is the base's, and is reported at the place that it left."""
    evidence = "\n".join(at.node.text[:_MAX_EVIDENCE].split("\n")[:_MAX_EVIDENCE_LINES])
    line = at.node.line
    end_line = line + evidence.count("\n")
    if removed:
        line = end_line = max(project.change.files[at.path].head_line(line), 1)
    others = sorted(set(impacted) - {at.path})
    return Hit(at.path, line, end_line, evidence, *texts, _edits(project, rewrites), others, certain)


def listed(spots: Sequence[Spot]) -> str:
    shown, others = ", ".join(map(str, spots[:_MAX_LISTED])), len(spots) - _MAX_LISTED
    return Message("{shown} and {n} more", shown=shown, n=others) if others > 0 else shown


def is_silenced(project: Project, at: Spot) -> bool:
    """Whether the author has told the type checker that they know better."""
    file = project.head(at.path)
    rows = file.rows[max(at.node.line - (1 if file.is_python else 2), 0) : at.node.end_line]
    return any(_SILENCED.search(row[-_MAX_EVIDENCE:]) for row in rows)


def _edits(project: Project, rewrites: Iterable[Rewrite]) -> list[Edit]:
    """All or none: half a correction leaves the fault in place."""
    patches = defaultdict(set)
    for path, patch in rewrites:
        patches[path].add(patch)
    files = {path: project.head(path) for path in patches}
    edits = [to_edits(files[path], list(each)) if files[path].is_whole else [] for path, each in patches.items()]
    return [edit for each in edits for edit in each] if all(edits) else []
