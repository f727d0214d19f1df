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
from gandalf.checks.rules import Category, File, Message, Node, Scope, Severity, Violation, file_check
from gandalf.checks.rules.injection._flows import Hazard, find_callers, if_sent, report
from gandalf.code.flow.sinks import call_to
from gandalf.code.imports.definitions import imported_modules
from gandalf.code.languages import PYTHON


def _is_nodes_shell(file: File, call: Node) -> bool:
    is_direct = call.callee.type == "identifier" or re.match(r"child_?[pP]rocess\.|cp\.|shell\.", call.dotted)
    return bool(is_direct and {"child_process", "node:child_process", "shelljs"} & imported_modules(file))


def _asks_for_a_shell(_: File, call: Node) -> bool:
    return any(each.entry("shell").text in ("True", "true") for each in (call, *call.arguments[1:]))


_SINKS = (
    call_to("exec execSync", _is_nodes_shell),
    call_to("run call check_output check_call Popen spawn spawnSync execFile execFileSync", _asks_for_a_shell),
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
    weak_tests=lazy_regex(r"(?i)(?:start|end)s_?with|exists|canParse"),
)


@file_check(Scope.GENERAL, Category.INJECTION, Severity.CRITICAL, affected=find_callers)
def find(file: File) -> Iterator[Violation]:
    return report(file, _HAZARD)
