"""The peak memory of the webhook and the audit, each in its own process, beside what the service expects of a change.

    .venv/bin/python -m benchmarks.service_memory CLONE BASE..HEAD [BASE..HEAD ...]
    .venv/bin/python -m benchmarks.service_memory CLONE [--memory 512]

The first measures ranges of the clone's history, whether or not a stack of that size takes them. The second makes up
extreme changes from a TypeScript application, each grown to the largest that the stack takes.
It exits 1 if a peak is over what was expected. Linux only.
"""

import argparse
import gzip
import hashlib
import io
import sys
import tarfile
import tempfile
from functools import partial
from itertools import count
from pathlib import Path

import urllib3

from gandalf.change.bundle import Bundle
from gandalf.change.limits import MEGABYTE
from gandalf.service.api.capacity import largest_body, memory_for
from tests.support.faults import until
from tests.support.model import ScriptedModel
from tests.support.processes import in_processes
from tests.support.repo import Repo
from tests.support.stack import GATE, running_stack

_FUNCTIONS = ("WebhookFunction", "AuditFunction")
_SETTINGS = "max_cost_usd = 1000"
_LARGEST_LAMBDA = "10240"


def real_changes(clone, ranges):
    for name in ranges:
        base, _, head = name.partition("..")
        done = Repo(clone).gandalf("bundle", "--base", base, "--head", head or "HEAD")
        if done.code:
            sys.exit(done.err)
        fields = done.json | {"settings": _SETTINGS}
        del fields["project"]
        yield name, Bundle.parse(fields)


def extreme_changes(clone, memory):
    for name, make in kinds(read_code(clone)).items():
        yield name, make(largest(make, memory))


def read_code(clone):
    with tarfile.open(fileobj=io.BytesIO(Repo(clone).git_bytes("archive", "HEAD"))) as archive:
        code = (each for each in archive if each.isfile() and each.name.endswith((".ts", ".tsx", ".sql")))
        return {each.name: archive.extractfile(each).read().decode().rstrip("\n") for each in code}


def copies(code, size):
    files, more = {}, ((f"apps/{n}/{path}", text + "\n" * n) for n in count(1) for path, text in code.items())
    while size > 0:
        path, text = next(more)
        files[path], size = text, size - len(text)
    return files


def repeated(path, row, parts, size):
    return {path.format(part): (row % part) * (size // parts // len(row)) for part in range(parts)}


def added(files, unchanged=None):
    rows = {path: text.split("\n")[:-1] for path, text in files.items()}
    hunks = (
        f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{len(new)} @@\n+" + "\n+".join(new) for path, new in rows.items()
    )
    return bundle("\n".join(hunks) + "\n", files | (unchanged or {}))


def edited(files):
    diff = "".join(f"--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-// old\n+// new\n" for path in files)
    return bundle(diff, {path: f"// new\n{text}" for path, text in files.items()})


def bundle(diff, files):
    return Bundle(diff=diff, files=files, paths=list(files), settings=_SETTINGS)


def kinds(code):
    """Each makes a change from about so many bytes."""
    real, small = partial(copies, code), {f"new/{path}": text for path, text in copies(code, 50_000).items()}
    return {
        "New code": lambda size: added(real(size)),
        "One line in each file": lambda size: edited(real(size)),
        "Unchanged files beside a small change": lambda size: added(small, real(size)),
        "Arrays of digits": lambda size: added(repeated("lib/{}.ts", "[1,2,3,4,5,6,7,8,9,%d];\n", 4, size)),
        "Short calls": lambda size: added(repeated("lib/{}.ts", "f(a,%d);\n", 4, size)),
        "SQL inserts": lambda size: added(repeated("migrations/{}.sql", "insert into a values (%d,'b');\n", 1, size)),
        "Prose": lambda size: added(repeated("docs/{}.md", "Line %d of a long text about the shop.\n", 4, size)),
    }


def largest(make, memory):
    low, high = 0, largest_body(memory)
    while high - low > high // 50:
        change = make(middle := (low + high) // 2)
        fits = len(change.model_dump_json().encode()) <= largest_body(memory)
        low, high = (middle, high) if fits and memory_for(change.diff, change.files) <= memory else (low, middle)
    return low


def upload(stack, change):
    body = gzip.compress(change.model_dump_json().encode(), compresslevel=6)
    form = stack.call("POST", f"{GATE}/uploads", {"size": len(body), "sha256": hashlib.sha256(body).hexdigest()}).json()
    urllib3.request("POST", form["url"], fields=form["fields"] | {"file": ("bundle", body)})
    return form["id"]


def measure(stack, variables, change, project):
    upload_id = upload(stack, change)
    with in_processes(stack, _FUNCTIONS, variables) as uses:
        audit_id = stack.submit(b"", project=project, upload=upload_id)
        until(lambda: not stack.invoke("LaneFunction", {"step": "load", "project": project})["ids"], 900)
        report = stack.wait(audit_id)
        until(lambda: uses["AuditFunction"] or report["verdict"] == "SKIP")
    assert report["complete"], report["files"]
    return [max(uses[name], default=None) for name in _FUNCTIONS]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone", type=Path)
    parser.add_argument("ranges", nargs="*", metavar="BASE..HEAD")
    parser.add_argument("--memory", type=int, default=512)
    options = parser.parse_args()
    clone, ranges, memory = options.clone, options.ranges, options.memory
    changes = real_changes(clone, ranges) if ranges else extreme_changes(clone, memory)
    variables = {
        "GANDALF_CHECKS_ONLY": "false",
        "GANDALF_MEMORY_MB": _LARGEST_LAMBDA,
        "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": str(memory),
    }
    is_over = False
    print("| Change | Body | Expected | Webhook | Audit |\n|---|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as data, ScriptedModel() as model, running_stack(Path(data)) as stack:
        for number, (name, change) in enumerate(changes):
            uses = measure(stack, model.env | variables, change, f"project-{number}")
            expected, size = memory_for(change.diff, change.files), len(change.model_dump_json().encode())
            is_over |= any(use.megabytes > expected for use in uses if use)
            cells = " | ".join(f"{use.megabytes:.0f} MB, {use.cpu_seconds:.1f} s" if use else "" for use in uses)
            print(f"| {name} | {size / MEGABYTE:.1f} MB | {expected} MB | {cells} |", flush=True)
            model.requests.clear()
    return int(is_over)


if __name__ == "__main__":
    sys.exit(main())
