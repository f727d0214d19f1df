"""What following a request's values costs, and whether ten times the code takes ten times as long.

    git worktree add ../before COMMIT && make -C ../before install
    .venv/bin/python -m benchmarks.flows --before ../before/.venv/bin/gandalf CLONE...

It audits each clone's latest small commits with both programs in turn, and then times the nine checks alone on made-up
projects. Times are CPU time. It exits 1 if a limit is passed.
"""

import argparse
import json
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import changes
from gandalf.checks.catalogue import all_checks
from gandalf.code.project import Project, forget_trees
from tests.support.changes import make_change

COMMITS, RUNS, SIZE = 10, 3, 100
MAX_GROWTH, MAX_AT_TEN_TIMES = 1.2, 13

ROUTE = """
import {{ load{n} }} from "../../../lib/load{n}";
export async function POST(request) {{
  const {{ url, name }} = await request.json();
  if (!NAMES.includes(name)) return new Response(null, {{ status: 400 }});
  await db.query(`select * from ${{name}}`);
  return load{n}(decodeURIComponent(url));
}}
"""
LOADER = "export function load{n}(address) {{\n  const url = new URL(address.trim());\n  return fetch(url);\n}}\n"


def many_files(size):
    routes = {f"app/api/r{n}/route.ts": ROUTE.format(n=n) for n in range(size)}
    return routes | {f"lib/load{n}.ts": LOADER.format(n=n) for n in range(size)}


def one_file(size):
    routes = (f'app.get("/{n}", (req) => load{n}(req.query.url));\n' + LOADER.format(n=n) for n in range(size))
    return {"routes.js": "".join(routes)}


def one_function(size):
    steps = (f"const v{n + 1} = v{n} + v{n};\nif (v{n}.endsWith('a')) fetch(v{n});\n" for n in range(size))
    return {"routes.js": "function run(req) {\nconst v0 = req.query.url;\n" + "".join(steps) + "}\n"}


def time_checks(files):
    forget_trees()
    project, checks = Project(make_change(files)), [each for each in all_checks() if ".injection." in each.module]
    started = time.process_time()
    found = [each for path in files for check in checks for each in check.rule(project.head(path))]
    assert found
    return time.process_time() - started


def at_ten_times(write):
    small, large = (min(time_checks(write(size)) for _ in range(RUNS)) for size in (SIZE, 10 * SIZE))
    return {"seconds": [round(small, 2), round(large, 2)], "ratio": round(large / small, 1)}


def time_audit(program, repo, head):
    shutil.rmtree(repo.path / ".git/gandalf", ignore_errors=True)
    started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [program, "audit", "--head", head, "--checks-only", "--format", "json"]
    report = json.loads(subprocess.run(command, cwd=repo.path, capture_output=True).stdout)
    assert report["complete"], head
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - started


def growth(repo, before):
    """The median commit's time with each program, and the median and the largest of the commits' ratios."""
    programs, pairs = (before, Path(sys.executable).with_name("gandalf")), []
    for head in changes.small_commits(repo, COMMITS):
        rounds = [[time_audit(program, repo, head) for program in programs] for _ in range(RUNS)]
        pairs.append([min(each) for each in zip(*rounds, strict=True)])
    ratios = [now / then for then, now in pairs]
    seconds = [round(statistics.median(each), 2) for each in zip(*pairs, strict=True)]
    return {"seconds": seconds, "ratio": round(statistics.median(ratios), 2), "worst": round(max(ratios), 2)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--before", type=lambda path: Path(path).absolute(), required=True)
    parser.add_argument("clones", type=Path, nargs="*")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        repos = {each.name: changes.borrow(each, Path(tempfile.mkdtemp(dir=scratch))) for each in options.clones}
        audits = {name: growth(repo, options.before) for name, repo in repos.items()}
    scaling = {write.__name__: at_ten_times(write) for write in (many_files, one_file, one_function)}
    print(json.dumps({"audits": audits, "at_ten_times": scaling}, indent=2))
    limits = [(audits, MAX_GROWTH), (scaling, MAX_AT_TEN_TIMES)]
    sys.exit(any(each["ratio"] > limit for figures, limit in limits for each in figures.values()))
