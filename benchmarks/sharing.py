"""Replays a history in one clone, and in jobs that know only what a shared state holds, and compares the two.

    python -m benchmarks.sharing CLONE COMMITS

Each commit is audited from the live one, with the checks alone, and every third is then recorded as deployed.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from tests.support.repo import Repo

STATE = "refs/gandalf-team/state"
LISTS = ("findings", "live", "fixed", "unchecked")
# A shorter text, such as a bracket, is found anywhere.
SHORTEST = 12


def places(findings):
    return [place for each in findings for place in (each, *each["other_places"])]


def outcome(report):
    found = {
        name: [(each["fingerprint"], each["file"], each["line"]) for each in places(report[name])] for name in LISTS
    }
    return report["verdict"], report["passed"], found


def texts(report):
    words = (each[name] for each in places(report["findings"]) for name in ("title", "explanation", "fix", "evidence"))
    return {
        row.strip() for text in (report["subject"], *words) for row in text.split("\n") if len(row.strip()) >= SHORTEST
    }


def replay(source, count, folder):
    origin = Repo.create(folder / "origin/shop.git")
    alone, job = (Repo(folder / name / "shop.git") for name in ("alone", "job"))
    for clone in (alone, job):
        origin.git("clone", "--quiet", "--bare", "--shared", source, str(clone.path))
        clone.git("remote", "remove", "origin")
    job.git("remote", "add", "origin", str(origin.path))
    seconds = defaultdict(list)

    def run(clone, *words):
        for forgotten in ("gandalf", "refs/gandalf-team-copy"):
            shutil.rmtree(job.path / forgotten, ignore_errors=True)
        started = time.monotonic()
        answer = clone.gandalf(*words, "--project", "shop", "--format", "json").json
        seconds[clone is job, words[0]].append(time.monotonic() - started)
        return answer

    assert job.gandalf("share").code == 0
    pairs = []
    for number, commit in enumerate(alone.git("rev-list", "--first-parent", f"-{count + 1}", "HEAD").split()[::-1]):
        if number:
            pairs.append([run(clone, "audit", "--checks-only", "--head", commit) for clone in (alone, job)])
        for clone in (alone, job) if number % 3 == 0 else ():
            run(clone, "deployed", commit, "--reason", "Replayed")

    pushed = origin.git_bytes("cat-file", "--batch-all-objects", "--batch").decode(errors="replace")
    private = set().union(*(texts(report) for report, _ in pairs))
    pack = subprocess.check_output(
        ["git", "pack-objects", "--revs", "--stdout"], cwd=origin.path, input=f"{STATE}\n".encode()
    )
    return {
        "audits": len(pairs),
        "stopped": sum(not report["passed"] for report, _ in pairs),
        "differing": sum(outcome(one) != outcome(other) for one, other in pairs),
        "private_texts": len(private),
        "of_those_on_the_origin": sum(json.dumps(each, ensure_ascii=False)[1:-1] in pushed for each in private),
        "kilobytes_to_fetch": len(pack) // 1000,
        "median_seconds_alone_and_shared": [
            round(statistics.median(seconds[each, "audit"]), 2) for each in (False, True)
        ],
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(replay(str(Path(sys.argv[1]).resolve()), int(sys.argv[2]), Path(scratch)), indent=2))
