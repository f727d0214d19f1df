"""React's state and effects, and the code that runs when an effect does."""

from gandalf.code.control import is_conditional
from gandalf.code.facts import fact
from gandalf.code.node import NOTHING, Node
from gandalf.code.project import File
from gandalf.code.scope import binding_of, value_of
from gandalf.translations import Message

EFFECTS = ("useEffect", "useLayoutEffect")
_MAX_FUNCTIONS = 20


def runs_its_callback(call: Node) -> bool:
    return call.name in ("then", "finally", "forEach", "startTransition")


def functions_run_by(file: File, effect: Node) -> list[Node]:
    """The effect, what it calls in its own file, and their promises' callbacks. Not listeners or timers."""
    reached = [effect] if effect.type == "function" else []
    for function in reached:
        fresh = [each for each in _called_by(file, function) if each not in reached]
        room = _MAX_FUNCTIONS - len(reached)
        file.leave_out(
            Message("the functions that an effect runs after the first {limit}", limit=_MAX_FUNCTIONS), fresh[room:]
        )
        reached += fresh[:room]
    return reached


@fact
def _called_by(file: File, function: Node) -> list[Node]:
    reached = []
    for call in function.own("call"):
        target = value_of(call.callee)
        reached.append(target.argument(0) if target.name == "useCallback" else target)
        reached += call.arguments if runs_its_callback(call) else []
    return list(dict.fromkeys(each for each in reached if each.type == "function"))[:_MAX_FUNCTIONS]


def state_of(setter: Node) -> Node:
    """The state that a name sets, if it is a setter from `useState`."""
    if setter.type != "identifier":
        return NOTHING
    name, value, _ = binding_of(setter)
    return name.parent.first if value.name == "useState" and name.parent.children[1:2] == (name,) else NOTHING


def is_guarded(file: File, node: Node) -> bool:
    """Whether it runs only under a test, or after an early return."""
    first = _first_return(file, node.function)
    return bool(first and first.end <= node.start) or is_conditional(node, node.function)


@fact
def _first_return(file: File, function: Node) -> Node:
    return next(iter(function.own("return_statement")), NOTHING)
