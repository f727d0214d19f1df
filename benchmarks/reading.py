"""What it costs that the review can read the whole repository: uploads, the functions' memory, and time.

    .venv/bin/python -m benchmarks.reading DOCUMENSO --before SOURCE [uploads] [memory] [standalone]

DOCUMENSO is a clone of github.com/documenso/documenso, and SOURCE a checkout of the Gandalf to compare with.
The model is scripted and answers at once. It exits 1 if a figure misses its aim. Linux only.
"""

import argparse
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from benchmarks import processes
from benchmarks.changes import DOCUMENSO_TIP, IDENTITY, SMALL_LINES, borrow, small_commits
from benchmarks.processes import Cost, RunError, measure
from gandalf_cli.local.http_server import HttpServer
from tests.support.faults import until
from tests.support.model import ScriptedModel, call
from tests.support.processes import in_processes
from tests.support.repo import GANDALF, Repo
from tests.support.stack import running_stack

_SOURCE = Path(__file__).parents[1]
_FUNCTIONS = ("WebhookFunction", "AuditFunction")
_MOST_UPLOADED, _SLOWEST_SEARCH, _MOST_GROWTH = 0.02, 1, 1.15
# What is allowed for noise, where the aim is to be no slower.
_NOISE = 1.02
_SEARCHES = {"A name": "getServerLimits", "No match": "nowhere to be found", "A common word": "const"}


@dataclass
class Bench:
    repo: Repo
    model: ScriptedModel
    scratch: Path
    options: argparse.Namespace

    def audit(self, source, commit, variables, *flags):
        """The cost of the client's whole process, which finds no stored answer of its own."""
        shutil.rmtree(self.repo.path / ".git" / "gandalf", ignore_errors=True)
        self.model.requests.clear()
        command = [*GANDALF, "audit", "--base", f"{commit}^", "--head", commit, "--format", "json", *flags]
        variables = variables | {"PYTHONPATH": f"{source}/layers/gandalf:{source}/cli"}
        cost, output = measure(command, self.repo.path, variables, self.scratch)
        if not (output and json.loads(output)["complete"]):
            raise RunError(f"the audit of {commit} is not complete")
        return cost

    def search(self, text, commit, variables, *flags):
        """The seconds between the model's call and its result."""
        self.model.script(call("search", text=text, prefix=""))
        self.audit(_SOURCE, commit, variables, *flags)
        asked, answered = self.model.requests
        if re.search(r"Not searched: (not sent|missing)", answered.last):
            raise RunError(f"the search did not cover the repository: {answered.last[-300:]}")
        return answered.arrived - asked.arrived

    def with_copies(self, count):
        """A commit that adds one small file to so many copies of the repository."""

        def commit(rows, *parents):
            made = subprocess.run(["git", "mktree"], cwd=self.repo.path, input=rows, capture_output=True, text=True)
            return self.repo.git(*IDENTITY, "commit-tree", made.stdout.strip(), "-m", "Add a sum", *parents)

        tree, path = self.repo.git("rev-parse", f"{DOCUMENSO_TIP}^{{tree}}"), self.scratch / "sum.ts"
        path.write_text("export const sum = (a: number, b: number) => a + b;\n")
        rows = "".join(f"040000 tree {tree}\tcopy{number}\n" for number in range(count))
        return commit(
            f"{rows}100644 blob {self.repo.git('hash-object', '-w', str(path))}\tsum.ts\n", "-p", commit(rows)
        )


@contextmanager
def counted_stack(bench):
    """The stack, and the size of each request that reaches it, with its address and its headers."""
    sizes, answer = [], HttpServer._application

    def count(server, environ, start_response):
        headers = [f"{name}: {value}\r\n" for name, value in environ.items() if name.startswith(("HTTP_", "CONTENT_"))]
        head = f"{environ['REQUEST_METHOD']} {environ['REQUEST_URI']} HTTP/1.1\r\n{''.join(headers)}\r\n"
        sizes.append(len(head) + int(environ.get("CONTENT_LENGTH") or 0))
        return answer(server, environ, start_response)

    with (
        mock.patch.object(HttpServer, "_application", count),
        running_stack(Path(tempfile.mkdtemp(dir=bench.scratch))) as stack,
    ):
        stack.use_model(bench.model)
        yield stack, sizes


def uploads(bench):
    """Every commit of a stretch of history, in order, each from a clone that remembers nothing."""
    log = bench.repo.git("rev-list", "--first-parent", f"--max-count={bench.options.commits}", DOCUMENSO_TIP)
    print("| Commit | Files | Lines | Sent | Of the first | Sent before | Time added | Client's CPU added |")
    print("|---|---:|---:|---:|---:|---:|---:|---:|")
    first, small = None, []
    with counted_stack(bench) as (stack, sizes):
        for commit in reversed(log.split()):
            costs, sent = [], []
            for project, source in (("now", _SOURCE), ("before", bench.options.before)):
                costs.append(bench.audit(source, commit, stack.env, "--project", project))
                sent.append(sum(sizes))
                sizes.clear()
                if project == "now" and not bench.model.requests:
                    break
            else:
                rows = bench.repo.git("diff", "--numstat", f"{commit}^", commit)
                lines = sum(int(a) + int(b) for a, b in re.findall(r"^(\d+)\t(\d+)", rows, re.MULTILINE))
                seconds, cpu = costs[0].seconds - costs[1].seconds, costs[0].cpu_seconds - costs[1].cpu_seconds
                small += [(sent[0] / first, seconds, cpu)] if first and lines <= SMALL_LINES else []
                first = first or sent[0]
                cells = f"{sent[0] / 1000:,.0f} kB | {sent[0] / first:.1%} | {sent[1] / 1000:,.0f} kB"
                row = f"{len(rows.splitlines())} | {lines} | {cells} | {seconds:.1f} s | {cpu:.1f} s"
                print(f"| {commit[:8]} | {row} |", flush=True)
    (share, seconds, cpu), most = map(statistics.median, zip(*small, strict=True)), max(small)[0]
    print(
        f"\n{len(small)} later reviewed commits of up to {SMALL_LINES} lines: median {share:.1%}, at most {most:.1%}."
    )
    print(f"Their median adds {seconds:.1f} s, and {cpu:.1f} s of the client's CPU.\n")
    return most <= _MOST_UPLOADED


def memory(bench):
    """A first upload, and a search that has no match and so reads every pack. Each invocation is a process."""
    print("| Copies of the repository | Webhook | Audit | The search |\n|---:|---:|---:|---:|")
    variables = bench.model.env | {"GANDALF_CHECKS_ONLY": "false", "GANDALF_MEMORY_MB": "512"}
    peaks = []
    for count in (1, bench.options.copies):
        with (
            mock.patch.object(processes, "TIMEOUT", 1800),
            counted_stack(bench) as (stack, _),
            in_processes(stack, _FUNCTIONS, variables) as uses,
        ):
            seconds = bench.search(_SEARCHES["No match"], bench.with_copies(count), stack.env)
            until(lambda uses=uses: uses["AuditFunction"])
        peaks.append([max(uses[name]).megabytes for name in _FUNCTIONS])
        print(f"| {count} | {peaks[-1][0]:.0f} MB | {peaks[-1][1]:.0f} MB | {seconds:.1f} s |", flush=True)
    print()
    return all(large <= _MOST_GROWTH * small for small, large in zip(*peaks, strict=True))


def standalone(bench):
    runs, commits = range(bench.options.runs), small_commits(bench.repo, 5)
    print("| The first search of an audit | Median |\n|---|---:|")
    searches, ratios = [], []
    for name, text in _SEARCHES.items():
        searches.append(statistics.median(bench.search(text, commits[0], bench.model.env) for _ in runs))
        print(f"| {name} | {searches[-1]:.2f} s |", flush=True)
    print("\n| An audit that reads nothing | Now | Before | CPU now | CPU before |\n|---|---:|---:|---:|---:|")
    for commit in commits:
        pairs = [[bench.audit(each, commit, bench.model.env) for each in (_SOURCE, bench.options.before)] for _ in runs]
        now, before = map(Cost.median, zip(*pairs, strict=True))
        ratios.append(now.seconds / before.seconds)
        seconds = (now.seconds, before.seconds, now.cpu_seconds, before.cpu_seconds)
        print(f"| {commit[:8]} | {' | '.join(f'{each:.2f} s' for each in seconds)} |", flush=True)
    print(f"\nThe median takes {statistics.median(ratios):.0%} of the time before.\n")
    return max(searches) < _SLOWEST_SEARCH and statistics.median(ratios) <= _NOISE


def main():
    parts = {part.__name__: part for part in (uploads, memory, standalone)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("documenso", type=Path)
    parser.add_argument("parts", nargs="*", help="by default all three")
    parser.add_argument("--before", type=lambda path: Path(path).absolute(), required=True, metavar="SOURCE")
    parser.add_argument("--commits", type=int, default=25, help="the consecutive commits to upload")
    parser.add_argument("--copies", type=int, default=4, help="how many times larger the large repository is")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_intermixed_args()
    if unknown := set(options.parts) - parts.keys():
        parser.error(f"{min(unknown)} is no part: choose from {', '.join(parts)}")
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        bench = Bench(borrow(options.documenso, Path(folder, "documenso")), model, Path(folder), options)
        missed = [name for name in options.parts or parts if not parts[name](bench)]
    return f"Missed its aim: {', '.join(missed)}" if missed else 0


if __name__ == "__main__":
    sys.exit(main())
