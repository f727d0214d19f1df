"""An effect sets state and has no dependency array, so it runs again after every render.

Setting state causes a render, which runs the effect again. The state is overwritten each time, or the component never
stops rendering and fetching.

It gives `info` if the effect sets a constant, or sets state only under a test.

In `components/orders.tsx`:
    export function Orders() {
      const [orders, setOrders] = useState([]);
  -   useEffect(() => { loadOrders().then(setOrders); });
  +   useEffect(() => { loadOrders().then(setOrders); }, []);
    }
"""

import re
from collections.abc import Iterator

from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, fact, file_check
from gandalf.code.frameworks.react import EFFECTS, functions_run_by, is_guarded, runs_its_callback, state_of
from gandalf.code.imports.definitions import imported_names
from gandalf.code.patches import Patch, insert
from gandalf.code.scope import binding_of, value_of

_NOT_STATE = ("setTimeout", "setInterval", "setImmediate", "setCookie")
_CONSTANTS = ("true", "false", "null", "undefined", "number")


@file_check(Scope.REACT, Category.QUALITY, Severity.WARNING, words=EFFECTS)
def find(file: File) -> Iterator[Violation]:
    for call in file.calls(*EFFECTS):
        effect = value_of(call.argument(0))
        if len(call.arguments) == 1 and (setters := _setters_run_by(file, effect)):
            lost_deps = _effects_with_deps(file.before) > _effects_with_deps(file)
            yield Violation(
                Location.of(file, call),
                Message("An effect that sets state has no dependencies"),
                Message(
                    "It runs after every render, and {setter}() causes another: the state is overwritten each time, or "
                    "the component never stops rendering.",
                    setter=setters[0].text,
                ),
                Message("List what the effect reads as its second argument, or `[]` to run it once."),
                _add_deps(call),
                certain=lost_deps or not all(_settles(file, each) for each in setters),
            )


@fact
def _setters_run_by(file: File, effect: Node) -> list[Node]:
    return [name for function in functions_run_by(file, effect) for name in _setters_in(file, function)[:10]]


@fact
def _setters_in(file: File, function: Node) -> list[Node]:
    """Called, or handed to a promise."""
    calls = function.own("call")
    names = [each for call in calls for each in (call.callee, *(call.arguments if runs_its_callback(call) else ()))]
    return [name for name in names if state_of(name) or _is_named_as_setter(file, name)]


def _is_named_as_setter(file: File, name: Node) -> bool:
    """One that comes from a prop or a hook."""
    is_named = name.type == "identifier" and re.match(r"set[A-Z]", name.text) and name.text not in _NOT_STATE
    return bool(is_named) and name.text not in imported_names(file) and value_of(name).type != "function"


def _settles(file: File, setter: Node) -> bool:
    """React does not render again for the value that the state already has."""
    value = setter.parent.argument(0)
    return is_guarded(file, setter) or value.type in _CONSTANTS or value.constant is not None


@fact
def _effects_with_deps(file: File) -> int:
    return sum(len(call.arguments) == 2 for call in file.calls(*EFFECTS))


def _add_deps(call: Node) -> list[Patch]:
    """Only where all that the effect reads of its component is props. Anything else may be new at each render."""
    bindings = (binding_of(name) for name in call.find("identifier", "shorthand") if not state_of(name))
    read = {each.name.text: each for each in bindings if each.name.function and each.name not in call}
    is_plain = not any(each.value for each in read.values())
    return [insert(call.argument(0).outer.end, f", [{', '.join(read)}]")] if is_plain else []
