"""A value from the request is run by a shell or by `eval`.

The caller chooses the text, so can run anything that the server can.

It leaves alone lists of arguments and quoted values.

In `shop/views.py`:
    def thumbnail(request):
  -     subprocess.run(f"convert {request.GET['file']} small.png", shell=True)
  +     subprocess.run(["convert", request.GET["file"], "small.png"])
"""

import re
from collections.abc import Iterator

from gandalf.change.regex import lazy_regex
from gandalf.checks.rules import Category, File, Message, Node, Scope, Severity, Violation
from gandalf.checks.rules.injection._flows import Hazard, flow_check, if_sent, report
from gandalf.code.control import receiver_of
from gandalf.code.flow.sinks import Sink, Use, call_to
from gandalf.code.imports.callees import define_value
from gandalf.code.imports.definitions import imported_names
from gandalf.code.languages import PYTHON

_MAY_BE_EXEC = re.compile(r"\b(?=\w{0,20}[eE]xec(?!ute))\w++(?=\()")
_DASH_C = re.compile(rb"""(?<=["'])-c(?=["'])""")
_SHELL = re.compile(r"""\W*(?:[\w/]*/)?(?:(?:ba|z|da)?sh|python3?)["']""")


def _run_by_node(file: File) -> list[Use]:
    """`exec` and `execSync`, and what `promisify` makes of them here or in another file."""
    names = set() if file.language is PYTHON else set(_MAY_BE_EXEC.findall(file.text))
    names |= {receiver_of(call).text for call in file.calls("promisify")}
    return [Use(call, call.argument(0)) for call in file.calls(*sorted(names)) if _is_exec(file, call.callee)]


def _is_exec(file: File, callee: Node) -> bool:
    home, value = define_value(file, callee)
    if value.name == "promisify":
        file, callee = home, value.argument(0)
    owner = callee.dotted.partition(".")[0]
    module, name = imported_names(file).get(owner, ("", ""))
    is_from_node = module.removeprefix("node:") in ("child_process", "shelljs") or callee["object"].text.endswith(
        ('("child_process")', "('child_process')")
    )
    return is_from_node and (callee.name if callee.type == "member" else name) in ("exec", "execSync")


def _given_to_a_shell(file: File) -> list[Use]:
    """The `text` of `["sh", "-c", text]` and of `spawn("sh", ["-c", text])`."""
    flags = (each.parent for each in file.tree.covering(_DASH_C)) if "-c" in file.text else ()
    lists = (each.parent for each in flags if each.parent.type == "array" and each.parent.children[-2:-1] == (each,))
    calls = ((each.inside("call"), each.last) for each in lists)
    return [Use(call, text) for call, text in calls if _SHELL.match(call["arguments"].text)]


def _asks_for_a_shell(_: File, call: Node) -> bool:
    return any(each.entry("shell").text in ("True", "true") for each in (call, *call.arguments[1:]))


_SINKS = (
    Sink(_run_by_node),
    Sink(_given_to_a_shell),
    call_to("run call check_output check_call Popen spawn spawnSync execFile execFileSync", _asks_for_a_shell, (0, 1)),
    call_to("system popen", lambda _, call: call.dotted.startswith("os.")),
    call_to("getoutput getstatusoutput create_subprocess_shell runInNewContext runInThisContext"),
    call_to("eval", lambda _, call: call.dotted == "eval"),
    call_to("exec", lambda file, call: call.dotted == "exec" and file.language is PYTHON),
    call_to("Function", takes=(0, 1, 2)),
)
_HAZARD = Hazard(
    _SINKS,
    lambda _, arrival: if_sent(arrival),
    lambda value: Message("{value} is run as a command", value=value),
    Message("The caller chooses this text, so can run anything that the server can."),
    Message("Run a fixed program with a list of arguments and no shell. Parse data instead of evaluating it."),
    # Between double quotes, a shell still runs `$(…)`.
    weak_tests=lazy_regex(r"""(?i)(?:start|end)s_?with|exists|canParse|^replace\((?:/\\?"/g?|'"')\)"""),
)


@flow_check(Scope.GENERAL, Category.INJECTION, Severity.CRITICAL, _HAZARD)
def find(file: File) -> Iterator[Violation]:
    return report(file, _HAZARD)
