"""From the flows that reach a check's sinks to its violations."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial

from gandalf.change.regex import lazy_regex
from gandalf.checks.check import Check, FileRule
from gandalf.checks.rules import (
    Category,
    File,
    Location,
    Message,
    Node,
    Scope,
    Severity,
    Violation,
    file_check,
)
from gandalf.checks.rules.injection._files import find_callers, list_called_files
from gandalf.checks.rules.injection._routes import is_only_called_by_the_server, is_sent_by_an_admin, may_be_validated
from gandalf.code.flow.model import SENT, Flow, FlowSource, FlowStep
from gandalf.code.flow.sinks import Arrival, Sink, arrivals_in, sites_of
from gandalf.code.flow.sources import may_read_a_request
from gandalf.code.flow.wrappers import READS_A_PART
from gandalf.code.frameworks.access import owner_of
from gandalf.report.finding import PlaceRole

_EQUALS_A_CONSTANT = lazy_regex(r"""[^=!<>]+[=!]==?\s*(?:["'][^"']*["']|true|false|True|False)""")


class Harm(Enum):
    NONE = auto()
    POSSIBLE = auto()
    CERTAIN = auto()


@dataclass(frozen=True)
class Hazard:
    sinks: tuple[Sink, ...]
    # It is asked of the flows that no test has vetted.
    judge: Callable[[File, Arrival], Harm]
    title: Callable[[str], Message]
    explanation: Message
    fix: Message
    # The tests that do not keep this harm away. Any other is taken to.
    weak_tests: re.Pattern[str] | None = None
    # Whether a number can do it.
    takes_numbers: bool = False
    # Whether an admin may be meant to do this.
    admins_may: bool = False


def flow_check(scope: Scope, category: Category, severity: Severity, hazard: Hazard) -> Callable[[FileRule], Check]:
    affected = partial(find_callers, sinks=hazard.sinks)
    return file_check(scope, category, severity, affected=affected, needs=list_called_files)


def report(file: File, hazard: Hazard) -> Iterator[Violation]:
    """Each stands at the last step in the function that reads the request. A sink beyond it is a further place."""
    if not (may_read_a_request(file) or (not file.is_bundled and sites_of(file, hazard.sinks))):
        return
    worst: dict[Node, tuple[Harm, Arrival]] = {}
    for site, arrival in arrivals_in(file, file.root, hazard.sinks):
        harm = _weigh(file, site, arrival, hazard)
        if harm.value > worst.get(site, (Harm.NONE,))[0].value:
            worst[site] = harm, arrival
    for site, (harm, arrival) in worst.items():
        yield from _violations(file, site, arrival, hazard, harm is Harm.CERTAIN)


def if_sent(arrival: Arrival, is_harmful: object = True) -> Harm:
    return Harm.CERTAIN if is_harmful and arrival.flow.source in SENT else Harm.NONE


def _weigh(file: File, site: Node, arrival: Arrival, hazard: Hazard) -> Harm:
    flow = arrival.flow
    if (flow.is_number and not hazard.takes_numbers) or _is_vetted(flow, hazard.weak_tests):
        return Harm.NONE
    harm = hazard.judge(file, arrival)
    if harm is not Harm.CERTAIN:
        return harm
    is_meant = hazard.admins_may and is_sent_by_an_admin(file, site)
    is_internal = flow.source is FlowSource.ARGUMENT and is_only_called_by_the_server(file, site)
    return Harm.POSSIBLE if flow.is_doubtful or is_meant or is_internal or may_be_validated(file, site) else harm


def _is_vetted(flow: Flow, weak: re.Pattern[str] | None) -> bool:
    """One comparison with a constant picks a special case, as `status !== "all"` does. Several make a list."""
    tests = [each for each in flow.tests if not (weak and weak.search(each))]
    return len(tests) > 1 or not all(map(_EQUALS_A_CONSTANT.fullmatch, tests))


def _violations(file: File, site: Node, arrival: Arrival, hazard: Hazard, certain: bool) -> Iterator[Violation]:
    steps = arrival.flow.steps
    explanation = Message("{harm} Its path: {path}.", harm=hazard.explanation, path=_tell(steps))
    scope, title = site.function or file.root, hazard.title(_name(arrival.flow))
    own = (step for step in steps[1:-1] if step.path == file.path and scope.line <= step.line <= scope.end_line)
    way = sum(step.text.isidentifier() for step in own)
    violation = Violation(Location.of(file, site), title, explanation, hazard.fix, certain=certain, way=way)
    if (arrival.path, arrival.span) == (file.path, (site.start, site.end)):
        value = file.path, owner_of(site), *arrival.flow.origin.keys, str(certain)
        yield replace(violation, cause="\0".join(value))
        return
    home = file.neighbour(arrival.path)
    at = Location.of(home, home.root.at(*arrival.span))
    cause = "\0".join((at.path, at.function, at.code, str(certain)))
    yield replace(violation, cause=cause)
    yield replace(violation, at=at, cause=cause, role=PlaceRole.FURTHER)


def _name(flow: Flow) -> str:
    """The field that was sent, where the code names one."""
    if flow.source in (FlowSource.STORED, FlowSource.PARAMETER):
        return f"`{flow.field}`" if flow.field else flow.steps[0].text
    is_named = len(flow.origin.keys) > 1 or flow.field not in (*READS_A_PART, "query", "data", "")
    return Message("The request's `{field}`", field=flow.field) if is_named else flow.steps[0].text


def _tell(steps: tuple[FlowStep, ...]) -> str:
    """With the place of both ends, and of each step into another file."""
    placed = (index in (0, len(steps) - 1) or steps[index - 1].path != step.path for index, step in enumerate(steps))
    texts = (f"`{step.text.replace('`', chr(39))}`" for step in steps)
    parts = zip(texts, steps, placed, strict=True)
    return " → ".join(f"{text} ({step.path}:{step.line})" if is_placed else text for text, step, is_placed in parts)
