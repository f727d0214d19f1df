"""Times the client beside its release 0.1.0 and PR-Agent, as whole processes, and prints Markdown.

    uv venv --python 3.12 ../peer && uv pip install --compile-bytecode --python ../peer pr-agent==0.49.0
    git worktree add ../released feba232 && make -C ../released install
    .venv/bin/python -m benchmarks.client --repos DIR --pr-agent ../peer/bin/pr-agent \\
        --released ../released/.venv/bin/gandalf

DIR holds the clones mckaywrigley+chatbot-ui and documenso+documenso. It exits 1 if an aim is missed.
"""

import argparse
import json
import os
import platform
import shutil
import sys
import tempfile
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import changes
from benchmarks.processes import Cost, RunError, measure, pr_agent, shared_model
from gandalf.change.limits import MEGABYTE

GANDALF = Path(sys.executable).with_name("gandalf")


class Costs(NamedTuple):
    """One job's cost, and what the same job costs the release, if that is timed too."""

    own: Cost
    released: Cost | None = None

    @classmethod
    def median(cls, runs):
        return cls(*(Cost.median(costs) for costs in zip(*runs, strict=True) if all(costs)))


@dataclass
class Bench:
    options: argparse.Namespace
    scratch: Path
    model: object
    missed: list = field(default_factory=list)

    def borrow(self, name):
        return changes.borrow(self.options.repos / name, Path(tempfile.mkdtemp(dir=self.scratch)))

    def audit(self, *arguments, **options):
        programs = [GANDALF, *([self.options.released.absolute()] if self.options.released else [])]
        return Costs(*(self._audit(program, *arguments, **options) for program in programs))

    def _audit(self, program, repo, head, *flags, skipped=False, malformed=False):
        """Nothing is stored from an earlier run. A malformed file may be left unreviewed."""
        shutil.rmtree(repo.path / ".git/gandalf", ignore_errors=True)
        command = [program, "audit", "--head", head, "--format", "json", *flags]
        cost, output = measure(command, repo.path, self.model.env, self.scratch)
        report, asked = json.loads(output), bool(self.model.requests)
        self.model.requests.clear()
        if (report["verdict"] == "SKIP") != skipped or not (report["complete"] or malformed) or report["reused"]:
            raise RunError(f"{repo.path.name} {head} was not audited as intended: {report['verdict']}")
        if not (skipped or "--checks-only" in flags or asked):
            raise RunError(f"{repo.path.name} {head} was not reviewed")
        return cost

    def in_turns(self, jobs, runs=None):
        """The median of each job. They take turns, so that a busy moment falls on all alike."""
        rounds = [{name: job() for name, job in jobs.items()} for _ in range(runs or self.options.runs)]
        return {name: Costs.median([each[name] for each in rounds]) for name in jobs}

    def time(self, costs):
        return self._time(costs.own)

    def share_of_release(self, costs):
        return self._time(costs.own) / self._time(costs.released)

    def _time(self, cost):
        return cost.cpu_seconds if self.options.cpu else cost.seconds

    def row(self, name, costs, result="", aim="", met=True):
        self.missed += [] if met else [name]
        own, released = costs
        cells = [name, f"{own.seconds:.2f} s", f"{own.cpu_seconds:.2f} s", f"{own.megabytes:.0f} MB"]
        cells += [f"{self._time(released):.2f} s, {released.megabytes:.0f} MB" if released else "", result]
        print(f"| {' | '.join(cells)} | {aim}{'' if met else ' (**missed**)'} |", flush=True)


def beside_the_peer(bench):
    chatbot, documenso = bench.borrow("mckaywrigley+chatbot-ui"), bench.borrow("documenso+documenso")
    diff = bench.scratch / "change.diff"
    diff.write_bytes(chatbot.git_bytes("diff-tree", "--patch", f"{changes.REVIEWED}~", changes.REVIEWED))

    def peer():
        cost = pr_agent(bench.options.pr_agent, diff, bench.model, bench.scratch)
        bench.model.requests.clear()
        return Costs(cost)

    jobs = {
        "peer": peer,
        "skip": partial(bench.audit, chatbot, changes.SKIPPED, skipped=True),
        "checks": partial(bench.audit, chatbot, changes.REVIEWED, "--checks-only"),
        "reviewed": partial(bench.audit, chatbot, changes.REVIEWED),
    }
    bench.in_turns(jobs, runs=1)  # fills the file cache, and writes any bytecode that is missing
    small = changes.small_commits(documenso, 10, changes.DOCUMENSO_TIP)
    costs = bench.in_turns(jobs | {each: partial(bench.audit, documenso, each, "--checks-only") for each in small})
    small.sort(key=lambda each: bench.time(costs[each]))

    def compare(name, key, share):
        ratio = bench.time(costs["peer"]) / bench.time(costs[key])
        bench.row(name, costs[key], f"1/{ratio:.1f} of its time", f"1/{share}", ratio >= share)

    bench.row(f"PR-Agent, chatbot-ui {changes.REVIEWED[:8]}", costs["peer"])
    compare(f"`SKIP`, chatbot-ui {changes.SKIPPED[:8]}", "skip", 20)
    compare("Checks only, the same change as PR-Agent", "checks", 8)
    compare("Reviewed, the same change", "reviewed", 4)
    ratio = costs["peer"].own.megabytes / costs["reviewed"].own.megabytes
    bench.row("Reviewed, by memory", costs["reviewed"], f"1/{ratio:.1f} of its memory", "1/2", ratio >= 2)
    compare("Checks only, documenso, the middle of ten small commits", small[len(small) // 2], 3)
    compare(f"Checks only, documenso, the slowest ({small[-1][:8]})", small[-1], 3)


def at_scale(bench):
    source, settings = bench.borrow("mckaywrigley+chatbot-ui"), bench.scratch / "unlimited.toml"
    settings.write_text("max_cost_usd = 1000")
    counts = (1,) if bench.options.no_ten_fold else (1, 10)
    repos = [changes.copies(source, count, bench.scratch / f"copies-{count}") for count in counts]
    sizes = [len(repo.git_bytes("diff-tree", "--root", "--patch", "HEAD")) / MEGABYTE for repo in repos]

    def compare(mode, flags, *, megabytes, share=None):
        """The aims are the ten-fold change's memory, and the smaller one's share of the release's time."""
        jobs = {size: partial(bench.audit, repo, "HEAD", *flags) for size, repo in zip(sizes, repos, strict=True)}
        small, *ten_fold = bench.in_turns(jobs, runs=min(bench.options.runs, 3)).values()
        name = f"{mode}, a diff of {sizes[0]:.1f} MB"
        if share and small.released:
            taken = bench.share_of_release(small)
            bench.row(name, small, f"{taken:.2f} of the release's time", f"{share}", taken <= share)
        else:
            bench.row(name, small)
        for large in ten_fold:
            ratio = bench.time(large) / bench.time(small)
            met, aim = ratio <= 12 and large.own.megabytes < megabytes, f"12 times, {megabytes} MB"
            bench.row(f"{mode}, {sizes[1]:.1f} MB", large, f"{ratio:.1f} times the time", aim, met)

    compare("Checks only", ["--checks-only"], megabytes=400, share=0.5)
    compare("Reviewed", ["--config", settings], megabytes=600)


def on_one_line(bench):
    costs = {}
    for name, repo in changes.long_lines(bench.scratch):
        costs[name] = bench.audit(repo, "HEAD", "--checks-only", malformed=True)
        print(f"{name}: {bench.time(costs[name]):.1f} s, {costs[name].own.megabytes:.0f} MB", file=sys.stderr)
    names = sorted(costs, key=lambda name: bench.time(costs[name]))
    bench.row(f"Six files of a megabyte on one line, the middle of {len(names)} kinds", costs[names[len(names) // 2]])
    bench.row(f"The slowest kind ({names[-1]})", costs[names[-1]], "", "30 s", bench.time(costs[names[-1]]) <= 30)


PARTS = {"peer": beside_the_peer, "scale": at_scale, "lines": on_one_line}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repos", type=Path, required=True, metavar="DIR")
    parser.add_argument("--pr-agent", type=Path, metavar="PROGRAM")
    parser.add_argument("--released", type=Path, metavar="PROGRAM", help="the release, which then does each audit too")
    parser.add_argument("--no-ten-fold", action="store_true", help="leave out the largest change, which takes minutes")
    parser.add_argument("--runs", type=int, default=5, help="how many runs each median is of")
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--cpu", action="store_true", help="compare CPU time, on a machine that is busy")
    options = parser.parse_args()
    if "peer" in (options.only or PARTS) and not options.pr_agent:
        parser.error("give --pr-agent, or choose other parts with --only")

    print(f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, Python {platform.python_version()}.\n")
    print("| Run | Time | CPU | Peak memory | The release | Result | Aim, at most |\n|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch, shared_model() as model:
        bench = Bench(options, Path(scratch), model)
        for name in options.only or PARTS:
            try:
                PARTS[name](bench)
            except RunError as error:
                bench.missed.append(name)
                print(f"| The rest of `{name}` | | | | | {' '.join(str(error).split())} | (**missed**) |", flush=True)
    return bool(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
