"""An effect adds a listener, a timer or a subscription, and never removes it.

Each run adds another listener, interval, observer or subscription, and they go on firing after the component is gone. A
clean-up that removes another handler than the one added is reported too, and so is deleting a clean-up.

It leaves alone `once` and `signal`, a handle that is kept in a ref, and an element that the effect makes.

In `components/chart.tsx`:
    useEffect(() => {
      window.addEventListener("resize", redraw);
  +   return () => window.removeEventListener("resize", redraw);
    }, []);
"""

import re
from collections.abc import Iterator

from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, fact, file_check
from gandalf.code.control import receiver_of, returned_values, whole_chain
from gandalf.code.frameworks.react import EFFECTS, functions_run_by
from gandalf.code.imports.definitions import imported_names
from gandalf.code.patches import Patch, insert
from gandalf.code.scope import binding_of, function_name, names_in, value_of

# Each way to subscribe, with the calls that undo it.
_RELEASES = {
    "addEventListener": "removeEventListener|abort",
    "addListener": "remove",
    "on": r"\boff\b|remove|unsub",
    "setInterval": "clearInterval|clearTimeout",
    "setTimeout": "clearInterval|clearTimeout",
    "subscribe": "unsub|remove",
    "onAuthStateChange": "unsub",
    "onAuthStateChanged": "unsub",
    "onSnapshot": "unsub",
    "observe": "disconnect|unobserve",
    "WebSocket": "close",
    "EventSource": "close",
}
_LISTENS = ("addEventListener", "addListener", "on")
_LASTING_TARGET = re.compile(
    r"(?i)(?:(?:window|document|globalThis)\.?)?(?:body|matchMedia|visualViewport)?|.*(?:socket|emitter|events|bus)"
)
_ENDS_EVERYTHING = re.compile(r"(?i)destroy|dispose|disconnect|close|clean|teardown|stop|cancel|\.remove\(")
_MAX_PER_FUNCTION = 20


@file_check(Scope.REACT, Category.QUALITY, Severity.WARNING, words=EFFECTS)
def find(file: File) -> Iterator[Violation]:
    for call, effect in _effects(file):
        kept = (each for each in _subscriptions(file, effect) if not _is_released(file, each, effect))
        leaks = [each for each in kept if _lasts(each, call) or _was_released(file, each, effect)]
        if leaks:
            yield Violation(
                Location.of(file, call),
                Message("An effect never undoes its {name}()", name=leaks[0].name),
                Message("Each run of the effect adds another, and they all go on firing after the component is gone."),
                Message("Return a function from the effect that undoes it, with the very handler or id that was used."),
                _add_clean_up(file, effect, leaks),
            )


def _effects(file: File) -> list[tuple[Node, Node]]:
    """In a bare diff, blank lines may stand for a clean-up that is not shown."""
    effects = ((call, value_of(call.argument(0))) for call in file.calls(*EFFECTS))
    return [(call, effect) for call, effect in effects if file.is_whole or "\n\n\n" not in effect.text]


def _subscriptions(file: File, effect: Node) -> list[Node]:
    """Another function of the file may be shared, and have its own way to undo what it does."""
    functions = (each for each in functions_run_by(file, effect) if each in effect)
    return [call for function in functions for call in _subscriptions_in(file, function)]


@fact
def _subscriptions_in(file: File, function: Node) -> list[Node]:
    calls = (call for call in function.own("call", "new_expression") if call.name in _RELEASES)
    found = [call for call in calls if not _is_look_alike(file, call)]
    file.leave_out(
        Message("a function's subscriptions after the first {limit}", limit=_MAX_PER_FUNCTION),
        found[_MAX_PER_FUNCTION:],
    )
    return found[:_MAX_PER_FUNCTION]


def _is_look_alike(file: File, call: Node) -> bool:
    """A project's own `addEventListener` may give the function that undoes it."""
    is_own = call.dotted == "addEventListener" and (call.name in imported_names(file) or binding_of(call.callee).name)
    return bool(is_own) or "pushManager" in call.dotted


def _lasts(call: Node, hook: Node) -> bool:
    """A listener goes with its target. On the component's own element, it piles up only if the effect runs again."""
    target = value_of(call.callee["object"])
    if call.name == "subscribe" and target.name == "current" and not call.arguments:
        return False  # it resumes a channel that other code made, and will remove
    if call.name not in _LISTENS:
        return "observer" in target.dotted.lower() if call.name == "observe" else call.name != "setTimeout"
    piles_up = target.name == "current" and bool(hook.argument(1).children or not hook.argument(1))
    return piles_up or (target.type != "new_expression" and bool(_LASTING_TARGET.fullmatch(target.dotted)))


def _was_released(file: File, subscription: Node, effect: Node) -> bool:
    """The change deletes the effect's clean-up."""
    identity = _identity(subscription, effect)
    return not _clean_ups(file, effect) and identity in _released(file.before) and identity not in _released(file)


@fact
def _released(file: File) -> set[tuple[str, ...]]:
    cleaned = (effect for _, effect in _effects(file) if _clean_ups(file, effect))
    return {_identity(each, effect) for effect in cleaned for each in _subscriptions(file, effect)}


def _identity(subscription: Node, effect: Node) -> tuple[str, ...]:
    return function_name(effect.function), subscription.dotted, subscription.argument(0).constant or ""


@fact
def _clean_ups(file: File, effect: Node) -> list[Node]:
    values = (value_of(each) for each in returned_values(effect) if each)
    return [each for each in values if not _is_no_function(file, each)]


def _is_no_function(file: File, value: Node) -> bool:
    is_built_in = value.name in ("addEventListener", "setInterval", "setTimeout") and not _is_look_alike(file, value)
    return is_built_in or value.type in ("undefined", "null")


def _is_released(file: File, subscription: Node, effect: Node) -> bool:
    clean_ups, code = _clean_ups(file, effect), _clean_up_code(file, effect)
    if any(each.type != "function" for each in clean_ups) or re.search("once|signal", subscription.argument(2).text):
        return True
    if subscription.name == "addEventListener" and _cannot_be_removed(subscription, code):
        return bool(_ENDS_EVERYTHING.search(code))
    holder = receiver_of(whole_chain(subscription))
    if holder.type == "member" or (holder.type == "identifier" and _is_handed_on(file, holder, effect)):
        return True
    called = (call.callee for each in clean_ups for call in each.find("call"))
    delegates = any(name.type == "identifier" and not re.match(r"clear[TI]|set", name.text) for name in called)
    releases = re.search(_RELEASES[subscription.name], code or _called_later(file, effect))
    return delegates or bool(releases or _ENDS_EVERYTHING.search(code) or (holder and holder.text in code))


def _is_handed_on(file: File, holder: Node, effect: Node) -> bool:
    """To code that may undo it: by a variable from outside the effect, or as a value."""
    uses = (use for use in file.uses(holder.text, effect) if use is not holder)
    is_passed = any(use.parent.type != "member" and not use.parent.parent.dotted.startswith("console.") for use in uses)
    return holder.parent.type == "assignment" or is_passed


@fact
def _clean_up_code(file: File, effect: Node) -> str:
    return " ".join(each.plain for each in _clean_ups(file, effect))


@fact
def _called_later(file: File, effect: Node) -> str:
    """A handler may remove itself."""
    return " ".join(call.name for call in effect.find("call") if call.function is not effect)


def _cannot_be_removed(listening: Node, clean_up: str) -> bool:
    """Its handler has no name, or the clean-up names other events and not this one."""
    removed = re.findall(r"""removeEventListener\(\s*(?:["'`]([\w:-]+))?""", clean_up)
    event = listening.argument(0).constant
    return listening.argument(1).type == "function" or bool(event and removed and all(removed) and event not in removed)


def _add_clean_up(file: File, effect: Node, leaks: list[Node]) -> list[Patch]:
    body = effect["body"]
    undone = [_undo(each) for each in leaks if each.inside("block") is body]
    if effect.is_async or effect.own("return_statement") or len(undone) < len(leaks) or not all(undone):
        return []
    indent = file.indent(body.last)
    rows = ["return () => {", *(f"  {each};" for each in undone), "};"]
    return [insert(body.last.end, "".join(f"\n{indent}{row}" for row in rows))]


def _undo(subscription: Node) -> str:
    name, held = subscription.name, [each.text for each in names_in(receiver_of(subscription))]
    if name in ("addEventListener", "on") and subscription.argument(1).type == "identifier":
        opposite = "off" if name == "on" else "removeEventListener"
        return subscription.callee.text.removesuffix(name) + opposite + subscription["arguments"].text
    if name == "observe" and subscription.callee["object"].type == "identifier":
        return f"{subscription.callee['object'].text}.disconnect()"
    if name in ("setInterval", "setTimeout") and held:
        return f"{name.replace('set', 'clear')}({held[0]})"
    is_supabase = ".channel." in subscription.dotted or (name == "onAuthStateChange" and held == ["subscription"])
    return f"{held[0]}.unsubscribe()" if is_supabase and held else ""
