"""A project behind a gate of either kind, driven through the command."""

import shlex
import shutil
from dataclasses import dataclass

import pytest

from tests.support.model import finding, findings

SEARCH = "lib/search.ts"
FLAW = 'const rows = await db.query("select * from items where name = " + name);'
GUARD = "assertPlainWord(name);"
SHIP = ("--", "echo", "shipped")


def search(*rows):
    """The file with these statements in its function."""
    body = "".join(f"  {row}\n" for row in ("const name = readName(request);", *rows, "return respond(name);"))
    return {SEARCH: f"export async function search(request) {{\n{body}}}\n"}


@dataclass
class Team:
    repo: object
    gandalf: object
    model: object
    stack: object = None

    def ask(self, *words, **options):
        result = self.gandalf(*words, "--format", "json", **options)
        assert result.out, result.err
        return result.json

    def audit(self, *flags, finds=()):
        """`finds` is what the model says this time. Otherwise it sees nothing wrong."""
        self.model.default = findings(*finds)
        return self.ask("audit", *flags)

    def deploy(self, *flags, finds=()):
        self.model.default = findings(*finds)
        return self.gandalf("deploy", *flags, *SHIP)

    def block(self, *flags, files=None, **fields):
        """Commits the flaw, and has the model find it."""
        self.repo.commit(files or search(FLAW), "Add the search")
        report = self.audit(*flags, finds=[flaw(**fields)])
        assert not report["passed"]
        return report

    def do(self, *words):
        result = self.gandalf(*words, "--reason", "We have looked at it")
        assert result.code == 0, result.err
        return result

    @property
    def status(self):
        return self.ask("status")

    @property
    def findings(self):
        return self.ask("findings")["findings"]

    def entry(self, report):
        listed = self.ask("reports", "--environment", report["environment"])["reports"]
        return next(each for each in listed if each["id"] == report["id"])


def shared_by(gandalf, repo):
    """Each command starts as in a fresh clone, with nothing but what the origin holds."""
    origin = repo.path.parent / "remote" / f"{repo.path.name}.git"
    repo.git("init", "--quiet", "--bare", str(origin))
    repo.git("remote", "add", "origin", str(origin))
    assert gandalf("share").code == 0

    def run(*words, **options):
        for folder in ("gandalf/projects", "gandalf/descriptions", "refs/gandalf", "refs/gandalf-team-copy"):
            shutil.rmtree(repo.path / ".git" / folder, ignore_errors=True)
        return gandalf(*words, **options)

    return run


def flaw(evidence=FLAW, file=SEARCH, **fields):
    return finding(file, evidence, **{"line": 3} | fields)


def shipped(result):
    assert (result.code == 0) == ("shipped\n" in result.out + result.err), result.err
    return result.code == 0


def printed(text, label):
    """The words of the command that follows the label, without `gandalf`."""
    row = next(row for row in text.splitlines() if label in row)
    return shlex.split(row[row.index("gandalf ", row.index(label)) :])[1:]


standalone = pytest.mark.parametrize("team", ["standalone"], indirect=True)
served = pytest.mark.parametrize("team", ["service"], indirect=True)
