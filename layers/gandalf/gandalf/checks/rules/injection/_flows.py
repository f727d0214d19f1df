"""From the flows that reach a check's sinks to its violations."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

from gandalf.change.paths import ships
from gandalf.change.regex import lazy_regex
from gandalf.checks.rules import File, Location, Message, Node, Project, Violation, fact
from gandalf.checks.violation import is_changed
from gandalf.code.flow.model import SENT, Flow, Step
from gandalf.code.flow.sinks import Arrival, Sink, arrivals_in, reached_by_parameters, uses_of
from gandalf.code.flow.sources import MAY_READ_A_REQUEST
from gandalf.code.flow.validation import VETS_BY_NAME
from gandalf.code.frameworks.access import owner_of
from gandalf.code.frameworks.runtime import changed_files
from gandalf.code.scope import function_name
from gandalf.report.finding import PlaceRole

_EQUALS_A_CONSTANT = lazy_regex(r"""[^=!<>]+[=!]==?\s*(?:["'][^"']*["']|true|false|True|False)""")
_MAX_CALLERS = 40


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

    def callers(self, project: Project) -> list[File]:
        """The unchanged files that read a request, and call a function that the change may have made harmful."""
        return _callers(project, self.sinks)


def report(file: File, hazard: Hazard) -> Iterator[Violation]:
    """Each stands at the last step in the function that reads the request. A sink beyond it is a further place."""
    if not _may_read_a_request(file) and not _has_any(file, hazard.sinks):
        return
    worst: dict[Node, tuple[Harm, Arrival]] = {}
    for site, arrival in arrivals_in(file, file.root, hazard.sinks):
        harm = _weigh(file, arrival, hazard)
        if harm.value > worst.get(site, (Harm.NONE,))[0].value:
            worst[site] = harm, arrival
    for site, (harm, arrival) in worst.items():
        yield from _violations(file, site, arrival, hazard, harm is Harm.CERTAIN)


def if_sent(arrival: Arrival, is_harmful: object = True) -> Harm:
    return Harm.CERTAIN if is_harmful and arrival.flow.source in SENT else Harm.NONE


def _callers(project: Project, sinks: tuple[Sink, ...]) -> list[File]:
    others = [project.head(path) for path in project.change.texts if path not in project.change.files and ships(path)]
    others = [file for file in others if file.is_code and _may_read_a_request(file)]
    edited = [file for file in changed_files(project) if others and file.is_code and file.before.text]
    names = {name for file in edited for name in _newly_harmful(file, sinks)}
    called = (file for file in others if names and not names.isdisjoint(re.findall(r"\b(\w++)\(", file.text)))
    return list(called)[:_MAX_CALLERS]


def _newly_harmful(file: File, sinks: tuple[Sink, ...]) -> set[str]:
    """The functions whose parameters reach a sink as they did not before, and the edited ones that vet a value."""
    ways = _ways_to(file, sinks)
    return {name for name, *_ in ways and ways - _ways_to(file.before, sinks)} | _edited_validators(file)


def _ways_to(file: File, sinks: tuple[Sink, ...]) -> set[tuple[str, Sink, str, frozenset[str]]]:
    functions = file.root.find("function") if _has_any(file, sinks) else []
    found = ((name, reached_by_parameters(file, each, sinks)) for each in functions if (name := function_name(each)))
    return {(name, each.sink, each.flow.prefix, each.flow.tests) for name, arrivals in found for each in arrivals}


@fact
def _edited_validators(file: File) -> set[str]:
    functions = file.root.find("function") if VETS_BY_NAME.search(file.text) else []
    return {name for each in functions if VETS_BY_NAME.search(name := function_name(each)) and is_changed(file, each)}


def _has_any(file: File, sinks: tuple[Sink, ...]) -> bool:
    return any(uses_of(file, sink)[0] for sink in sinks)


@fact
def _may_read_a_request(file: File) -> bool:
    return bool(MAY_READ_A_REQUEST.search(file.text))


def _weigh(file: File, arrival: Arrival, hazard: Hazard) -> Harm:
    flow = arrival.flow
    if (flow.is_number and not hazard.takes_numbers) or _is_vetted(flow, hazard.weak_tests):
        return Harm.NONE
    harm = hazard.judge(file, arrival)
    return Harm.POSSIBLE if harm is Harm.CERTAIN and flow.is_doubtful else harm


def _is_vetted(flow: Flow, weak: re.Pattern[str] | None) -> bool:
    """One comparison with a constant picks a special case, as `status !== "all"` does. Several make a list."""
    tests = [each for each in flow.tests if not (weak and weak.search(each))]
    return len(tests) > 1 or not all(map(_EQUALS_A_CONSTANT.fullmatch, tests))


def _violations(file: File, site: Node, arrival: Arrival, hazard: Hazard, certain: bool) -> Iterator[Violation]:
    steps = arrival.flow.steps
    explanation = Message("{harm} Its path: {path}.", harm=hazard.explanation, path=_tell(steps))
    violation = Violation(
        Location.of(file, site), hazard.title(steps[0].text), explanation, hazard.fix, certain=certain
    )
    if (arrival.path, arrival.span) == (file.path, (site.start, site.end)):
        value = file.path, owner_of(site), *arrival.flow.origin.keys, str(certain)
        yield replace(violation, cause="\0".join(value))
        return
    home = file.neighbour(arrival.path)
    at = Location.of(home, home.root.at(*arrival.span))
    cause = "\0".join((at.path, at.function, at.code, str(certain)))
    yield replace(violation, cause=cause)
    yield replace(violation, at=at, cause=cause, role=PlaceRole.FURTHER)


def _tell(steps: tuple[Step, ...]) -> str:
    """With the place of both ends, and of each step into another file."""
    placed = (index in (0, len(steps) - 1) or steps[index - 1].path != step.path for index, step in enumerate(steps))
    texts = (f"`{step.text.replace('`', chr(39))}`" for step in steps)
    parts = zip(texts, steps, placed, strict=True)
    return " → ".join(f"{text} ({step.path}:{step.line})" if is_placed else text for text, step, is_placed in parts)
