"""Effects and state updates that run too often, or never stop."""

import re
from collections.abc import Iterator

from gandalf.checks.check import check
from gandalf.checks.code.faults import Fault, introduced
from gandalf.code.control import is_conditional
from gandalf.code.file import File, fact
from gandalf.code.frameworks.react import EFFECTS, HAS_EFFECT, functions_run_by, runs_its_callback
from gandalf.code.node import NOTHING, Node
from gandalf.code.patches import Patch, insert
from gandalf.code.scope import binding_of, function_name, imported_names, value_of
from gandalf.report.finding import Category
from gandalf.settings import Scope, Severity
from gandalf.translations import Message

_NOT_STATE = ("setTimeout", "setInterval", "setImmediate", "setCookie")
_CONSTANTS = ("true", "false", "null", "undefined", "number")


@check("effect_without_deps", Scope.REACT, Category.QUALITY, Severity.WARNING)
@introduced(HAS_EFFECT)
def effect_without_deps(file: File) -> Iterator[Fault]:
    """An effect sets state and has no dependency array, so it runs again after every render."""
    for call in file.calls(*EFFECTS):
        effect = value_of(file, call.argument(0))
        if len(call.arguments) == 1 and (setters := _setters_run_by(file, effect)):
            lost_deps = _effects_with_deps(file.before) > _effects_with_deps(file)
            yield Fault(
                call,
                Message("An effect that sets state has no dependencies"),
                Message(
                    "It runs after every render, and {setter}() causes another: the state is overwritten each time, or "
                    "the component never stops rendering.",
                    setter=setters[0].text,
                ),
                Message("List what the effect reads as its second argument, or `[]` to run it once."),
                _add_deps(file, call),
                certain=lost_deps or not all(_settles(file, each) for each in setters),
            )


@check("render_loop", Scope.REACT, Category.QUALITY, Severity.ERROR)
@introduced(r"useState")
def render_loop(file: File) -> Iterator[Fault]:
    """State is set on every render, or by an effect that depends on that same state."""
    for call in file.root.find("call") if file.is_whole else ():
        state = _state_of(file, call.callee)
        if not state or _is_guarded(file, call):
            continue
        if call.function is state.function:
            handler = call.parent.parent.type == "jsx_attribute"
            fix = (
                Message("Pass a function that calls it.")
                if handler
                else Message("Set it in an event handler or an effect.")
            )
            explanation = Message("Each render asks for another, until React stops with 'Too many re-renders'.")
            patches = [insert(call.start, "() => ")] if handler else []
            yield Fault(call, Message("{name}() is called while rendering", name=call.name), explanation, fix, patches)
        elif _is_always_new(call.argument(0), state) and _feeds_its_effect(file, call, state):
            explanation = Message(
                "The effect depends on {state} and gives it a new value each time, so it never stops.", state=state.text
            )
            fix = Message(
                "Take {state} out of the dependencies, and update it with a function of its old value.",
                state=state.text,
            )
            yield Fault(call, Message("An effect keeps changing {state}", state=state.text), explanation, fix)


def _state_of(file: File, setter: Node) -> Node:
    """The state that a name sets, if it is a setter from `useState`."""
    if setter.type != "identifier":
        return NOTHING
    name, value, _ = binding_of(file, setter)
    return name.parent.first if value.name == "useState" and name.parent.children[1:2] == (name,) else NOTHING


def _is_always_new(value: Node, state: Node) -> bool:
    is_list = state.parent.parent["value"].argument(0).type in ("array", "object")
    is_stepped = value.operator in ("+", "-", "!") and value.first.text == state.text
    return value.type in ("object", "array") or is_stepped or (is_list and value.awaited.name == "json")


def _feeds_its_effect(file: File, setter: Node, state: Node) -> bool:
    """In the effect itself, or in a function that the effect always calls."""
    name = function_name(setter.function)
    calls = (call for call in file.calls(name) if name and value_of(file, call.callee) is setter.function)
    return any(_is_run_by_effect(file, each, state) for each in (setter, *calls) if not _is_guarded(file, each))


def _is_run_by_effect(file: File, call: Node, state: Node) -> bool:
    caller = call.function.parent.parent
    while runs_its_callback(caller) and not _is_guarded(file, caller):
        caller = caller.function.parent.parent
    return caller.name in EFFECTS and state.text in _dependencies(file, caller)


@fact
def _dependencies(file: File, effect: Node) -> set[str]:
    return {each.text for each in effect.argument(1).children}


@fact
def _setters_run_by(file: File, effect: Node) -> list[Node]:
    return [name for function in functions_run_by(file, effect) for name in _setters_in(file, function)[:10]]


@fact
def _setters_in(file: File, function: Node) -> list[Node]:
    """Called, or handed to a promise."""
    calls = function.own("call")
    names = [each for call in calls for each in (call.callee, *(call.arguments if runs_its_callback(call) else ()))]
    return [name for name in names if _state_of(file, name) or _is_named_as_setter(file, name)]


def _is_named_as_setter(file: File, name: Node) -> bool:
    """One that comes from a prop or a hook."""
    is_named = name.type == "identifier" and re.match(r"set[A-Z]", name.text) and name.text not in _NOT_STATE
    return bool(is_named) and name.text not in imported_names(file) and value_of(file, name).type != "function"


def _settles(file: File, setter: Node) -> bool:
    """React does not render again for the value that the state already has."""
    value = setter.parent.argument(0)
    return _is_guarded(file, setter) or value.type in _CONSTANTS or value.constant is not None


def _is_guarded(file: File, node: Node) -> bool:
    first = _first_return(file, node.function)
    return bool(first and first.end <= node.start) or is_conditional(node, node.function)


@fact
def _first_return(file: File, function: Node) -> Node:
    return next(iter(function.own("return_statement")), NOTHING)


@fact
def _effects_with_deps(file: File) -> int:
    return sum(len(call.arguments) == 2 for call in file.calls(*EFFECTS))


def _add_deps(file: File, call: Node) -> list[Patch]:
    """Only where all that the effect reads of its component is props. Anything else may be new at each render."""
    bindings = (binding_of(file, name) for name in call.find("identifier", "shorthand") if not _state_of(file, name))
    read = {each.name.text: each for each in bindings if each.name.function and each.name not in call}
    is_plain = not any(each.value for each in read.values())
    return [insert(call.argument(0).outer.end, f", [{', '.join(read)}]")] if is_plain else []
