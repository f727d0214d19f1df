"""The places where a value does harm, and the flows that reach them, in one file or through the calls that it makes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from gandalf.code.facts import fact
from gandalf.code.flow.model import ANY, Flow, FlowSource, FlowStep
from gandalf.code.flow.tracing import flows_at, flows_to, once, passed_to
from gandalf.code.imports.callees import define_function, may_be_own
from gandalf.code.node import NOTHING, Node
from gandalf.code.project import File

# Of one function, for one check.
_MAX_ARRIVALS = 12
# As the place of an argument: what the method is called on.
RECEIVER = -1

Condition = Callable[[File, Node], object]


class Use(NamedTuple):
    site: Node
    value: Node


@dataclass(frozen=True, eq=False)
class Sink:
    # All of a file's uses of it, in the order of the text.
    find: Callable[[File], list[Use]]


class Arrival(NamedTuple):
    """A flow into a sink, whose node is at `span` in the file at `path`."""

    flow: Flow
    sink: Sink
    path: str
    span: tuple[int, int]


def call_to(names: str, when: Condition | None = None, takes: Sequence[int | str] = (0,)) -> Sink:
    """An argument of a call by one of these names: at a position, under a keyword, or in a first object."""
    return Sink(partial(_arguments, names.split(), when, takes))


def value_for(names: str, when: Condition | None = None) -> Sink:
    """What is assigned to a property of one of these names, or put under such a key or keyword."""
    return Sink(partial(_values, names.split(), when))


def sites_of(file: File, sinks: tuple[Sink, ...]) -> list[Node]:
    return [site for sink in sinks for site in _uses(file, sink)[0]]


def arrivals_in(file: File, scope: Node, sinks: tuple[Sink, ...]) -> Iterator[tuple[Node, Arrival]]:
    """Each with the sink's own node, or with the call that leads to it."""
    for sink in sinks:
        sites, values = _uses(file, sink)
        for site in scope.among(sites):
            step = FlowStep.at(file, site, _label(site))
            for flow in (flow for value in values[site] for flow in flows_at(file, site, value)):
                yield site, Arrival(flow.via(step), sink, file.path, (site.start, site.end))
    for call in _calls_given_something(file, scope):
        home, function = define_function(file, call.callee)
        for inner in reached_by_parameters(home, function, sinks):
            origin, step = inner.flow.origin, FlowStep.at(file, call, _label(call))
            for flow in flows_at(file, call, passed_to(call, function, origin), origin.keys):
                yield call, inner._replace(flow=flow.via(step).then(inner.flow))


def reached_by_parameters(file: File, function: Node, sinks: tuple[Sink, ...]) -> tuple[Arrival, ...]:
    def reached() -> list[Arrival]:
        own = (each for _, each in arrivals_in(file, function, sinks) if each.flow.origin.is_parameter_of(function))
        distinct = {(each.flow.origin, each.flow.prefix, each.flow.tests, each.path, each.span): each for each in own}
        return list(distinct.values())[:_MAX_ARRIVALS]

    return once(file, function, sinks, reached) if function else ()


@fact
def _calls_given_something(file: File, scope: Node) -> list[Node]:
    """In a whole file, something from a source. In a function, one of its parameters."""

    def counts(flow: Flow) -> bool:
        return (
            flow.origin.is_parameter_of(scope) if scope.type == "function" else flow.source is not FlowSource.PARAMETER
        )

    calls = (call for call in scope.find("call") if call.arguments and may_be_own(file, call.callee))
    return [call for call in calls if any(any(map(counts, flows_to(file, each, (ANY,)))) for each in call.arguments)]


@fact
def _uses(file: File, sink: Sink) -> tuple[list[Node], dict[Node, list[Node]]]:
    values: dict[Node, list[Node]] = {}
    for site, value in sink.find(file):
        values.setdefault(site, []).append(value)
    return sorted(values, key=lambda site: site.start), values


def _label(site: Node) -> str:
    if site.type == "return_statement":
        return "return"
    return f"{site.name}()" if site.callee else site.first.name or site.key


def _arguments(names: list[str], when: Condition | None, takes: Sequence[int | str], file: File) -> list[Use]:
    calls = (call for call in file.calls(*names) if not when or when(file, call))
    return [Use(call, value) for call in calls for place in takes if (value := _argument(call, place))]


def _argument(call: Node, place: int | str) -> Node:
    if isinstance(place, str):
        return call.entry(place) or (call.argument(0).entry(place) if call.argument(0).type == "object" else NOTHING)
    argument = call.callee["object"] if place == RECEIVER else call.argument(place)
    return NOTHING if argument.type == "keyword_argument" else argument


def _values(names: list[str], when: Condition | None, file: File) -> list[Use]:
    sites = (_giving(node) for name in filter(file.has_word, names) for node in file.tree.occurrences(name))
    return [
        Use(site, site["value"] or site["right"] or site) for site in sites if site and (not when or when(file, site))
    ]


def _giving(name: Node) -> Node:
    """The entry, keyword argument or assignment that gives this name a value."""
    if name.type == "shorthand":
        return name
    target = name.parent if name.parent.type == "string" else name
    is_property = target.parent.type in ("member", "subscript") and target.parent.last is target
    target = target.parent if is_property else target
    kinds = ("assignment", "augmented_assignment") if is_property else ("pair", "keyword_argument")
    return target.parent if target.parent.type.startswith(kinds) and target.parent.first is target else NOTHING
