"""The changes that the client is timed on: real commits, and large or awkward ones made from them."""

import base64
import random
import re

from gandalf.change.limits import MEGABYTE
from tests.support.repo import Repo

REVIEWED = "583e33b75c2ec6bba07a0798408962431a417dd3"
SKIPPED = "09aca581c3"
DOCUMENSO_TIP = "75330166cc00b29c14399bc2e391e4b4d8080c00"
SMALL_LINES = 100
_COPY_BYTES = 1.15 * MEGABYTE
_NAMES = ("app/api/a/route.ts", "jobs/a.py", "supabase/migrations/1_a.sql", "emails/a.html", "README.md", ".env")
IDENTITY = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "commit.gpgsign=false")

# Each starts something that a pattern or a parser looks for, over and over.
_REPEATED = {
    "one letter": "a",
    "spaces": " ",
    "quotes": "'\"",
    "open brackets": "({[",
    "minified code": "var a=b(c,{d:1});",
    "a chain of calls": "a.b().",
    "key prefixes": "sk_live_eyJ.AKIA",
    "passwords": "password=a:",
    "addresses": "postgres://a:",
    "key headers": "-----BEGIN PRIVATE KEY",
    "open tags": "<a href={{ ",
    "open comments": "/*$$--",
}


def borrow(source, target):
    """A clone of our own, so that what an audit stores can be thrown away."""
    Repo(source).git("clone", "--quiet", "--shared", "--no-checkout", ".", str(target))
    return Repo(target)


def small_commits(repo, count, tip="HEAD"):
    """The latest that change TypeScript or Python, and no more than a hundred lines in all."""
    log = repo.git("log", "--first-parent", "--max-count=100", "--numstat", "--format=%x00%H", tip)
    entries = [entry.partition("\n")[::2] for entry in log.split("\0")[1:]]
    return [
        commit
        for commit, rows in entries
        if re.search(r"\.(?:tsx?|py)$", rows, re.MULTILINE)
        and sum(int(a) + int(b) for a, b in re.findall(r"^(\d+)\t(\d+)", rows, re.MULTILINE)) <= SMALL_LINES
    ][:count]


def copies(source, count, target):
    """A first commit that holds this many copies of a real application's code."""
    files, size = {}, 0
    for path in source.git("ls-tree", "-r", "--name-only", REVIEWED).split("\n"):
        if path.endswith((".ts", ".tsx", ".sql", "tsconfig.json", "package.json")):
            files[path] = source.git_bytes("show", f"{REVIEWED}:{path}")
    chosen = {}
    for index in range(1000):
        for path, text in files.items():
            if (size := size + len(text)) > _COPY_BYTES * count:
                return _first_commit(target, chosen)
            chosen[f"apps/{index}/{path}"] = text + b"\n" * index
    raise SystemExit("the source has too little code")


def long_lines(target):
    """For each kind of line, a first commit with a megabyte of it in each of six kinds of file."""
    lines = {name: (unit * MEGABYTE)[:MEGABYTE] for name, unit in _REPEATED.items()}
    lines["base64"] = base64.b64encode(random.Random(0).randbytes(MEGABYTE * 3 // 4)).decode()
    for name, line in lines.items():
        yield name, _first_commit(target / name.replace(" ", "-"), dict.fromkeys(_NAMES, f"x = {line}x\n"))


def _first_commit(path, files):
    repo = Repo.create(path)
    repo.write(files)
    repo.git("add", "--all", "--force")
    repo.git(*IDENTITY, "commit", "--quiet", "--no-verify", "--message", "All of it")
    return repo
