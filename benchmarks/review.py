"""What the review sends, how many calls it waits for, and how soon it reports an outage.

    python -m benchmarks.review CLONE

CLONE is a clone of mckaywrigley/chatbot-ui, and is left as it is. The real command runs against the tests' scripted
model, which uses no tools and reports nothing. It takes about six minutes, most of them spent waiting.
"""

import argparse
import json
import re
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

from gandalf.change.secrets import MARKER
from tests.support.model import ScriptedModel, broken, error, findings
from tests.support.repo import Repo

FIRST_COMMIT, MIDDLING_COMMIT = "f4ec4df7", "bcb6612a"
SECONDS_A_CALL = 5
EDITS = 8
OUTAGES = {
    "overloaded (529)": (0, error(529, retry_after=None)),
    "no answer": (600, findings()),
    "silent in mid-stream": (0, broken(findings(), "silent")),
}


def audit(repo, model, base, head, forget=False):
    """The report, and the requests that it took."""
    if forget:
        shutil.rmtree(repo.path / ".git/gandalf", ignore_errors=True)
    model.requests.clear()
    flags = ["--base", base, "--head", head, "--format", "json"]
    done = repo.gandalf("audit", *flags, env=model.env | {"GANDALF_URL": "", "GANDALF_PROVIDER": ""})
    return done.json, list(model.requests)


def size(requests):
    return sum(len(request.raw) for request in requests)


def calls_in_a_row(requests):
    """The longest chain of calls in which each was sent after the one before it had been answered."""
    chain, answered = 0, float("-inf")
    for arrived in sorted(request.arrived for request in requests):
        if arrived >= answered:
            chain, answered = chain + 1, arrived + SECONDS_A_CALL
    return chain


def count_lines(repo, paths, requests):
    """The files' lines as git has them, those that reached the model at their number, and those masked among them."""
    sent = {}
    for request in requests:
        path, number = "", 0
        for row in request.opening.partition('kind="diff">')[2].split("\n"):
            if heading := re.match(r"File: (.+?) \(", row):
                path = heading[1]
            elif line := re.match(r"(\d*)([+ ]) (.*)", row):
                number = int(line[1] or number + 1)
                sent |= {(path, number): line[3]} if line[2] == "+" else {}
    counts = Counter()
    for path in paths:
        for number, row in enumerate(repo.git_bytes("show", f"{FIRST_COMMIT}:{path}").splitlines(), 1):
            seen = sent.get((path, number))
            masked = bool(seen and MARKER.search(seen))
            counts.update(all=1, sent=masked or seen == row.decode(), masked=masked)
    return counts


def measure_large_change(repo, model, empty):
    model.delay = SECONDS_A_CALL
    report, requests = audit(repo, model, empty, FIRST_COMMIT)
    model.delay = 0
    if not report["complete"]:
        raise SystemExit({file["reason"] for file in report["files"] if file["review"] == "unreviewed"})
    reviewed = [file["path"] for file in report["files"] if file["review"] == "model"]
    lines = count_lines(repo, reviewed, requests)
    print(f"{FIRST_COMMIT}: files by review: {dict(Counter(file['review'] for file in report['files']))}")
    print(f"  added lines sent: {lines['sent']:,} of {lines['all']:,}, {lines['masked']} of them with a value masked")
    print(f"  {len(requests)} requests, {size(requests):,} bytes, {calls_in_a_row(requests)} calls in a row")
    print(f"  the same again: {size(audit(repo, model, empty, FIRST_COMMIT)[1])} bytes")

    code = [path for path in reviewed if path.endswith((".ts", ".tsx", ".sql"))]
    shares = []
    for path in code[:: len(code) // EDITS][:EDITS]:
        repo.git("checkout", "--quiet", "--detach", FIRST_COMMIT)
        edited = repo.commit({path: b"/* Edited. */\n" + (repo.path / path).read_bytes()})
        shares.append(size(audit(repo, model, empty, edited)[1]) / size(requests))
    print(f"  after editing one file, for each of {EDITS}: {min(shares):.1%} to {max(shares):.1%} of those bytes")


def measure_overhead(repo, model):
    base = f"{MIDDLING_COMMIT}~1"
    diff = len(repo.git_bytes("diff", base, MIDDLING_COMMIT))
    _, requests = audit(repo, model, base, MIDDLING_COMMIT, forget=True)
    prefix = {name: requests[0].body[name] for name in ("tools", "system")}
    cached = len(json.dumps(prefix, separators=(",", ":"), ensure_ascii=False).encode())
    rest = size(requests) - cached * len(requests)
    print(f"{MIDDLING_COMMIT}: a diff of {diff:,} bytes")
    print(f"  {len(requests)} requests, {rest:,} bytes beside a cached prefix of {cached:,}: {rest / diff:.2f} times")


def measure_outages(repo, empty):
    print(f"Outages, on {FIRST_COMMIT}:")
    for name, (delay, reply) in OUTAGES.items():
        with ScriptedModel() as model:
            model.delay, model.default, started = delay, reply, time.monotonic()
            report, requests = audit(repo, model, empty, FIRST_COMMIT, forget=True)
            ended = time.monotonic()
        timing = f"{ended - requests[0].arrived:.0f} s after the first request, {ended - started:.0f} s in all"
        print(f"  {name}: {'complete' if report['complete'] else 'incomplete'}, {timing}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone", type=Path)
    clone = parser.parse_args().clone.resolve()
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        repo = Repo(Path(folder))
        repo.git("clone", "--quiet", "--shared", "--no-checkout", str(clone), ".")
        repo.git("config", "user.name", "Benchmark")
        repo.git("config", "user.email", "benchmark@example.com")
        empty = repo.git("hash-object", "-t", "tree", "/dev/null")
        measure_large_change(repo, model, empty)
        measure_overhead(repo, model)
        measure_outages(repo, empty)


if __name__ == "__main__":
    main()
