"""A value from the request chooses a file's path.

With `../` in it, the caller reads, overwrites or deletes any file that the server can.

It leaves alone a name that is cut to its last part or tested, and a segment of a Python route, which holds no slash.

In `shop/downloads.py`:
    @app.get("/download")
    def download(name: str):
  -     return FileResponse(os.path.join(EXPORTS, name))
  +     return FileResponse(os.path.join(EXPORTS, os.path.basename(name)))
"""

import re
from collections.abc import Iterator

from gandalf.change.regex import lazy_regex
from gandalf.checks.rules import Category, File, Message, Node, Scope, Severity, Violation
from gandalf.checks.rules.injection._flows import Harm, Hazard, flow_check, report
from gandalf.code.flow.model import SENT, FlowSource
from gandalf.code.flow.sinks import RECEIVER, Arrival, call_to
from gandalf.code.imports.definitions import imported_names
from gandalf.code.languages import PYTHON
from gandalf.code.scope import value_of

_FILE_MODULES = lazy_regex(r"(?:node:)?fs(?:/promises|-extra)?|graceful-fs")


def _is_nodes(file: File, call: Node) -> bool:
    owner = call.dotted.partition(".")[0]
    return owner in ("fs", "Deno") or bool(_FILE_MODULES.fullmatch(imported_names(file).get(owner, ("",))[0]))


def _is_pythons(file: File, call: Node) -> bool:
    return file.language is PYTHON and call.dotted.rpartition(".")[0] in ("", "os", "shutil", "aiofiles", "io")


_SINKS = (
    call_to(
        "readFile readFileSync readTextFile createReadStream writeFile writeFileSync appendFile appendFileSync "
        "createWriteStream unlink unlinkSync rm rmSync remove readdir readdirSync",
        _is_nodes,
    ),
    call_to("copyFile copyFileSync rename renameSync", _is_nodes, (0, 1)),
    call_to(
        "sendFile download", lambda _, call: call.dotted.startswith("res.") and not call["arguments"].last.entry("root")
    ),
    call_to("open remove unlink rmtree listdir", _is_pythons),
    call_to("move copy copyfile rename", _is_pythons, (0, 1)),
    call_to("send_file send_from_directory FileResponse", takes=(0, "path")),
    call_to(
        "save",
        lambda file, call: (
            file.language is PYTHON and re.search(r"(?i)file|upload|image", value_of(call.callee["object"]).text)
        ),
    ),
    call_to(
        "read_text read_bytes write_text write_bytes unlink open", lambda file, _: file.language is PYTHON, (RECEIVER,)
    ),
)


def _judge(_: File, arrival: Arrival) -> Harm:
    """After the start of a name, as in `{id}_{name}`, it climbs out only where the path is normalised first."""
    flow = arrival.flow
    if flow.source is FlowSource.SEGMENT or flow.source not in SENT:
        return Harm.NONE
    return Harm.CERTAIN if flow.prefix[-1:] in ("", "/") else Harm.POSSIBLE


_HAZARD = Hazard(
    _SINKS,
    _judge,
    lambda value: Message("{value} chooses a file's path", value=value),
    Message("With `../` in it, the caller reaches any file that the server can."),
    Message("Keep only the name's last part. Or resolve the path, and refuse one that is outside its folder."),
    weak_tests=lazy_regex(r"(?i)exists|is_?(?:file|dir)|ends_?with|allowed_file|\bstat(?:Sync)?\(|\baccess(?:Sync)?\("),
)


@flow_check(Scope.GENERAL, Category.INJECTION, Severity.CRITICAL, _HAZARD)
def find(file: File) -> Iterator[Violation]:
    return report(file, _HAZARD)
