"""State is set on every render, or by an effect that depends on that same state.

Each render asks for another, until React gives up with "Too many re-renders" or the page hangs.

It leaves alone state that is set under a test or by a timer.

In `components/counter.tsx`:
    export function Counter() {
      const [count, setCount] = useState(0);
  -   return <button onClick={setCount(count + 1)}>{count}</button>;
  +   return <button onClick={() => setCount(count + 1)}>{count}</button>;
    }
"""

from collections.abc import Iterator

from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, fact, file_check
from gandalf.code.control import receiver_of
from gandalf.code.frameworks.react import EFFECTS, is_guarded, runs_its_callback, state_of
from gandalf.code.patches import insert
from gandalf.code.scope import function_name, value_of


@file_check(Scope.REACT, Category.QUALITY, Severity.ERROR, words=("useState",))
def find(file: File) -> Iterator[Violation]:
    for call in _setter_calls(file) if file.is_whole else ():
        state = state_of(call.callee)
        if not state or is_guarded(file, call):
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
            yield Violation(
                Location.of(file, call),
                Message("{name}() is called while rendering", name=call.name),
                explanation,
                fix,
                patches,
            )
        elif _is_always_new(call.argument(0), state) and _feeds_its_effect(file, call, state):
            explanation = Message(
                "The effect depends on {state} and gives it a new value each time, so it never stops.", state=state.text
            )
            fix = Message(
                "Take {state} out of the dependencies, and update it with a function of its old value.",
                state=state.text,
            )
            yield Violation(
                Location.of(file, call), Message("An effect keeps changing {state}", state=state.text), explanation, fix
            )


def _setter_calls(file: File) -> list[Node]:
    """By name, so some may be of something else."""
    names = {name.text for hook in file.calls("useState") for name in receiver_of(hook).children[1:2]}
    return sorted((call for call in file.calls(*names) if call.type == "call"), key=lambda call: call.start)


def _is_always_new(value: Node, state: Node) -> bool:
    is_list = state.parent.parent["value"].argument(0).type in ("array", "object")
    is_stepped = value.operator in ("+", "-", "!") and value.first.text == state.text
    return value.type in ("object", "array") or is_stepped or (is_list and value.awaited.name == "json")


def _feeds_its_effect(file: File, setter: Node, state: Node) -> bool:
    """In the effect itself, or in a function that the effect always calls."""
    name = function_name(setter.function)
    calls = (call for call in file.calls(name) if name and value_of(call.callee) is setter.function)
    return any(_is_run_by_effect(file, each, state) for each in (setter, *calls) if not is_guarded(file, each))


def _is_run_by_effect(file: File, call: Node, state: Node) -> bool:
    caller = call.function.parent.parent
    while runs_its_callback(caller) and not is_guarded(file, caller):
        caller = caller.function.parent.parent
    return caller.name in EFFECTS and state.text in _dependencies(file, caller)


@fact
def _dependencies(file: File, effect: Node) -> set[str]:
    return {each.text for each in effect.argument(1).children}
