"""React's effects, and the code that runs when one does."""

from gandalf.code.file import File, fact
from gandalf.code.node import Node
from gandalf.code.scope import value_of
from gandalf.translations import Message

EFFECTS = ("useEffect", "useLayoutEffect")
HAS_EFFECT = r"use(?:Layout)?Effect"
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
        target = value_of(file, call.callee)
        reached.append(target.argument(0) if target.name == "useCallback" else target)
        reached += call.arguments if runs_its_callback(call) else []
    return list(dict.fromkeys(each for each in reached if each.type == "function"))[:_MAX_FUNCTIONS]
