"""A value from the request is run by a shell or by `eval`.

The caller chooses the text, so can run anything that the server can. The value is followed within one file.

It leaves alone lists of arguments and quoted values.

In `shop/views.py`:
    def thumbnail(request):
  -     subprocess.run(f"convert {request.GET['file']} small.png", shell=True)
  +     subprocess.run(["convert", request.GET["file"], "small.png"])
"""

import re
from collections.abc import Iterator

from gandalf.checks.rules import Category, File, Location, Message, Node, Scope, Severity, Violation, file_check
from gandalf.checks.rules.injection._request_text import request_text_in
from gandalf.code.imports.definitions import imported_modules

_SHELL_CALLS = ("exec", "execSync", "system", "popen", "run", "call", "check_output", "check_call", "Popen")


@file_check(
    Scope.GENERAL, Category.INJECTION, Severity.CRITICAL, words=("child_process", "shell", ".system", ".popen", "eval")
)
def find(file: File) -> Iterator[Violation]:
    for call in file.calls("eval", *_SHELL_CALLS):
        if _runs_text(file, call) and (value := request_text_in(file, call.argument(0))):
            explanation = Message("The caller chooses this text, so can run anything that the server can.")
            fix = Message(
                "Run a fixed program with a list of arguments and no shell. Parse data instead of evaluating it."
            )
            yield Violation(
                Location.of(file, call), Message("{value} is run as a command", value=value.text), explanation, fix
            )


def _runs_text(file: File, call: Node) -> bool:
    if call.dotted in ("eval", "os.system", "os.popen") or call.entry("shell").text == "True":
        return True
    is_direct = call.callee.type == "identifier" or re.match(r"child_?[pP]rocess\.|cp\.", call.dotted)
    has_shell = {"child_process", "node:child_process"} & imported_modules(file)
    return bool(is_direct and has_shell) and call.name in ("exec", "execSync")
