"""Where an expression's value comes from."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from gandalf.code.control import returned_values
from gandalf.code.flow.expressions import Input, each_of, inputs_of
from gandalf.code.flow.model import ANY, SENT, Flow, FlowOrigin, FlowStep, Keys
from gandalf.code.flow.sources import from_call, from_global, from_parameter
from gandalf.code.flow.validation import Test, TestKind, tests_in
from gandalf.code.flow.variables import additions_to, as_parameter, keys_to, reaching_bindings
from gandalf.code.flow.wrappers import READS_A_KEY, READS_A_PART, inputs_of_call
from gandalf.code.imports.callees import define_function
from gandalf.code.node import NOTHING, Node
from gandalf.code.project import File, Project
from gandalf.code.scope import Binding, parameters_of
from gandalf.translations import Message

T = TypeVar("T")

# These bound the stack, and what one expression can cost each of those that use it.
_MAX_DEPTH, _MAX_FLOWS, _MAX_WAYS, _MAX_KEYS, _MAX_TESTS = 70, 24, 3, 6, 12
_TOO_LONG = Message("the far end of a very long flow of data")


class _Memory:
    def __init__(self, _: Project) -> None:
        self.answers: dict[Hashable, tuple[object, ...]] = {}
        self.depth = 0


class _Vetting(NamedTuple):
    """A test, and the value that it is made of."""

    origin: FlowOrigin
    text: str
    span: tuple[int, int]
    is_lookup: bool


def flows_to(file: File, node: Node, keys: Keys = ()) -> tuple[Flow, ...]:
    """Each way by which a source or a parameter reaches an expression, or the part of it at `keys`."""
    node = node.awaited
    if not node or len(keys) > _MAX_KEYS:
        return ()
    return once(file, node, keys, lambda: _distinct(_follow(file, node, keys)))


def flows_at(file: File, site: Node, node: Node, keys: Keys = ()) -> Iterator[Flow]:
    """As `flows_to`, each with the tests that come before `site` in its function and in those around it."""
    for flow in flows_to(file, node, keys):
        for scope in list(site.enclosing_functions()) or [file.root]:
            for vetting in _vettings_of(file, scope, flow.origin):
                if vetting.span[0] < site.end and not vetting.span[0] <= site.start < site.end <= vetting.span[1]:
                    flow = flow.doubted() if vetting.is_lookup else flow.tested(vetting.text)
        yield flow


def passed_to(call: Node, function: Node, origin: FlowOrigin) -> Node:
    """The argument that a call gives for this parameter of the function."""
    _, position, name = origin.parameter
    if not origin.is_parameter_of(function):
        return NOTHING
    takes_self = [each.text for each in parameters_of(function)[:1]] in (["self"], ["cls"])
    argument = call.argument(position - takes_self) if position >= takes_self else NOTHING
    return call.entry(name) or (NOTHING if argument.type == "keyword_argument" else argument)


def once(file: File, node: Node, question: Hashable, answer: Callable[[], Iterable[T]]) -> tuple[T, ...]:
    """Each question about a node is answered once. One that leads back to itself finds nothing there."""
    memory, key = file.project.derive(_Memory), (file.path, file.is_head, node.start, node.end, node.type, question)
    if key not in memory.answers:
        if memory.depth >= _MAX_DEPTH:
            file.leave_out(_TOO_LONG, [node])
            return ()
        memory.answers[key], memory.depth = (), memory.depth + 1
        try:
            memory.answers[key] = tuple(answer())
        finally:
            memory.depth -= 1
    return memory.answers[key]  # type: ignore[return-value]


def _distinct(flows: Iterable[Flow]) -> list[Flow]:
    """A few ways from each origin. What was sent comes first, should there be too many."""
    found = defaultdict[FlowOrigin, dict[Hashable, Flow]](dict)
    for flow in flows:
        if len(ways := found[flow.origin]) < _MAX_WAYS:
            ways.setdefault((flow.prefix, flow.tests, flow.is_number, flow.is_doubtful), flow)
    kept = (flow for ways in found.values() for flow in ways.values())
    return sorted(kept, key=lambda flow: flow.source not in SENT)[:_MAX_FLOWS]


def _follow(file: File, node: Node, keys: Keys) -> Iterable[Flow]:
    if node.type in ("identifier", "shorthand", "this"):
        return _through_variable(file, node, keys)
    if node.type in ("call", "new_expression"):
        return _named_at(file, node, _through_call(file, node, keys))
    flows = _through(file, inputs_of(file, node, keys))
    return _named_at(file, node, flows) if node.type in ("member", "subscript") else flows


def _through(file: File, inputs: Iterable[Input]) -> Iterator[Flow]:
    for node, keys, change in inputs:
        yield from map(change, flows_to(file, node, keys))


def _named_at(file: File, node: Node, flows: Iterable[Flow]) -> Iterator[Flow]:
    """A path begins with the widest expression that only reads the source, such as `req.query.next`."""
    reads = node.type != "call" or node.name in (*READS_A_KEY, *READS_A_PART)
    for flow in flows:
        is_direct = not flow.steps or (reads and len(flow.steps) == 1 and flow.steps[0].path == file.path)
        yield replace(flow, steps=(FlowStep.at(file, node),)) if is_direct else flow


def _through_variable(file: File, use: Node, keys: Keys) -> Iterator[Flow]:
    bindings = list(reaching_bindings(use))
    if not bindings and (flow := from_global(file, use, keys)):
        yield flow
    for binding in bindings:
        flows = (*_through_binding(file, binding, keys), *_through(file, additions_to(file, use, binding, keys)))
        steps = [FlowStep.at(file, binding.name)] if flows else []
        yield from (each.via(*steps) for each in _distinct(flows))


def _through_binding(file: File, binding: Binding, keys: Keys) -> Iterable[Flow]:
    if binding.value:
        return flows_to(file, binding.value, (*keys_to(binding.name), *keys))
    if not (parameter := as_parameter(binding.name)):
        return ()
    if parameter.items:
        return flows_to(file, parameter.items, (*parameter.keys, *keys))
    return filter(None, [from_parameter(file, parameter, keys)])


def _through_call(file: File, call: Node, keys: Keys) -> Iterable[Flow]:
    if call["arguments"].type == "string":  # a tagged template binds or escapes its values
        return ()
    home, function = define_function(file, call.callee)
    if function:
        return _through_function(file, call, home, function, keys)
    flow = from_call(file, call, keys)
    return [flow] if flow else _through(file, inputs_of_call(file, call, keys))


def _through_function(file: File, call: Node, home: File, function: Node, keys: Keys) -> Iterator[Flow]:
    step = FlowStep.at(file, call, f"{call.name}()")
    for inner in _returned_by(home, function, keys):
        if not inner.origin.is_parameter_of(function):
            yield inner.via(step)
        else:
            outer = flows_to(file, passed_to(call, function, inner.origin), inner.origin.keys)
            yield from (flow.then(inner).via(step) for flow in outer)


def _returned_by(file: File, function: Node, keys: Keys) -> tuple[Flow, ...]:
    def returned() -> Iterator[Flow]:
        for value in returned_values(function):
            yield from flows_at(file, value, value, keys)

    return once(file, function, ("returns", keys), lambda: _distinct(returned()))


def _vettings_of(file: File, scope: Node, origin: FlowOrigin) -> list[_Vetting]:
    """The tests of this value, of a part of it, and of a whole that it is a part of."""
    indexes = once(file, scope, "index", lambda: [_index(_vettings_in(file, scope))])
    if not indexes:
        return []
    exact, parts = indexes[0]
    wholes = (origin._replace(keys=origin.keys[:size]) for size in range(len(origin.keys) + 1))
    return [*(vetting for whole in wholes for vetting in exact.get(whole, ())), *parts.get(origin, ())]


def _index(vettings: Iterable[_Vetting]) -> tuple[dict[FlowOrigin, list[_Vetting]], dict[FlowOrigin, list[_Vetting]]]:
    """The first few tests of each value, and of any part of each."""
    exact, parts = defaultdict[FlowOrigin, list[_Vetting]](list), defaultdict[FlowOrigin, list[_Vetting]](list)
    for vetting in vettings:
        origin = vetting.origin
        wholes = (parts[origin._replace(keys=origin.keys[:size])] for size in range(len(origin.keys)))
        for listed in (exact[origin], *wholes):
            listed += [vetting][: _MAX_TESTS - len(listed)]
    return exact, parts


def _vettings_in(file: File, scope: Node) -> tuple[_Vetting, ...]:
    return once(
        file, scope, "vettings", lambda: (each for test in tests_in(scope) for each in _vettings_by(file, test))
    )


def _vettings_by(file: File, test: Test) -> Iterator[_Vetting]:
    node, span = test.node, (test.node.start, test.node.end)
    keys = (ANY,) if test.kind is TestKind.LOOKUP or test.is_taken_on_trust else ()
    if not any(flows_to(file, each, (ANY,)) for each in test.operands):
        return
    is_followed = node.type == "call" and test.kind is not TestKind.LOOKUP and not test.is_taken_on_trust
    home, function = define_function(file, node.callee) if is_followed else (file, NOTHING)
    for inner in _vettings_in(home, function)[:_MAX_FLOWS] if function else ():
        for flow in flows_to(file, passed_to(node, function, inner.origin), inner.origin.keys):
            yield inner._replace(origin=flow.origin, span=span)
    if not function and test.kind is not TestKind.CALL:
        flows = _through(file, each_of(test.operands, keys))
        yield from (_Vetting(flow.origin, test.text, span, test.kind is TestKind.LOOKUP) for flow in flows)
