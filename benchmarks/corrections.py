"""How many labelled defects `gandalf fix` repairs with no model: python benchmarks/corrections.py CASES --repos DIR

The projects' dependencies are not installed, so the test command is `true`. This measures whether an exact
correction fits the real file and satisfies the audit, and not whether the project's tests still pass.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from gandalf_cli.evaluation.cases import Case, CaseKind, Clones, read_cases


def try_case(case: Case, clone: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder, "work")
        subprocess.run(["git", "clone", "--quiet", "--shared", "--no-checkout", clone, work], check=True)
        subprocess.run(["git", "checkout", "--quiet", "--detach", case.head], cwd=work, check=True)
        flags = ["--checks-only", "--no-wait", "--test=true", "--format=json", f"--base={case.base}"]
        environment = os.environ | {"XDG_STATE_HOME": f"{folder}/state", "GANDALF_URL": ""}
        command = [sys.executable, "-m", "gandalf_cli", "fix", *flags]
        done = subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True)
    return describe(json.loads(done.stdout)) if done.stdout else f"failed: {done.stderr.splitlines()[-1]}"


def describe(outcome: dict) -> str:
    if not outcome["proposals"]:
        return "no exact correction" if outcome["outcome"] == "gave_up" else "no finding"
    (proposal,) = outcome["proposals"]
    return "red" if proposal["status"] == "red" else "repaired in part" if proposal["remaining"] else "repaired"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--repos", type=Path, required=True)
    options = parser.parse_args()
    clones, results = Clones(options.repos, source=None), Counter[str]()
    for case in (each for each in read_cases(options.cases) if each.kind is CaseKind.DEFECT):
        result = try_case(case, clones.open(case.repo).root)
        results[result] += 1
        print(f"{case.id}  {case.pattern}  {result}", flush=True)
    print(", ".join(f"{count} {result}" for result, count in results.most_common()))


if __name__ == "__main__":
    main()
