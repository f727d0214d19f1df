import lzma
import sqlite3
import tarfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime

import pytest

from tests.released import shop
from tests.released.shop import FORMAT_1, SECRETS
from tests.support.repo import Repo
from tests.support.stack import Client, running_stack


@dataclass
class Upgraded:
    """The shop as the release left it, with today's code in the release's place."""

    repo: Repo
    printed: dict
    run: Callable
    stack: Client | None

    def gandalf(self, *words):
        return self.run(words, self.stack.admin_env if self.stack else {})

    def check_out(self, name):
        """Gives the release's first report of that change."""
        report = self.printed["changes"][name]
        self.repo.git("checkout", "--quiet", report["head"])
        return report

    def findings(self):
        return {row["fingerprint"]: row for row in self.gandalf("findings").json["findings"]}

    def open_reports(self):
        return [row["id"] for row in self.gandalf("status").json["open_reports"]]


@pytest.fixture
def command(gandalf, model):
    """Today's command, with JSON output."""
    return lambda words, env=None: gandalf(*shop.in_json(words), env=model.env | (env or {}))


@pytest.fixture
def commits(repo):
    """The shop's branches, and nothing that Gandalf wrote."""
    repo.git("config", "user.name", "Ada")
    repo.git("fetch", "--quiet", "--update-head-ok", str(FORMAT_1 / "shop.bundle"), "refs/heads/*:refs/heads/*")
    printed = shop.load("standalone/printed.json")
    repo.git("reset", "--quiet", "--hard")
    for name, files in SECRETS.items():
        assert shop.branch(repo, name, printed["live"], files) == printed["changes"][name]["head"]
    repo.git("checkout", "--quiet", "main")
    return repo


@pytest.fixture
def upgrade(commits, command, model, clock, tmp_path):
    """`expired` is long after the release, when every stored answer, bundle and short-lived record has gone."""

    def restore(mode, *, expired=False, outbox=False):
        printed, stack = shop.load(f"{mode}/printed.json"), None
        unpack(FORMAT_1 / mode / "git-gandalf.tar.xz", commits.path / ".git/gandalf", outbox)
        unpack(FORMAT_1 / mode / "fix.tar.xz", shop.proposals_folder(tmp_path / "state", commits))
        if mode == "standalone":
            commits.git("fetch", "--quiet", str(FORMAT_1 / "shop.bundle"), "refs/gandalf/*:refs/gandalf/*")
        else:
            load_database(tmp_path / "data", expired)
            clock.set(datetime.fromisoformat(printed["at"]))
            clock.advance(days=400 * expired)
            stack = opened.enter_context(running_stack(tmp_path / "data", clock))
            stack.use_model(model)
        return Upgraded(commits, printed, command, stack)

    with ExitStack() as opened:
        yield restore


@pytest.fixture(params=["standalone", "service"])
def upgraded(request, upgrade):
    return upgrade(request.param)


def unpack(archive, folder, outbox=False):
    with tarfile.open(archive) as packed:
        for member in packed:
            if outbox or not member.name.startswith("outbox/"):
                (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                (folder / member.name).write_bytes(packed.extractfile(member).read())


def load_database(folder, expired):
    """The stack drops what is due as it starts, by the real date, so the test and not the day decides what is due."""
    folder.mkdir()
    with closing(sqlite3.connect(folder / "gandalf.sqlite")) as database, database:
        database.executescript(lzma.decompress((FORMAT_1 / "service/gandalf.sql.xz").read_bytes()).decode())
        for table in ("items", "objects"):
            database.execute(f"UPDATE {table} SET expires = ? WHERE expires IS NOT NULL", [0 if expired else None])
