import shutil
from contextlib import ExitStack

import pytest

from gandalf_cli.fix.editing.draft import Draft
from gandalf_cli.fix.sandbox.bubblewrap import Bubblewrap
from gandalf_cli.fix.workspace.snapshot import take_snapshot
from tests.cli.fix.shop import COUPONS, OPEN_TABLE, SHOP


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    return tmp_path / "state"


@pytest.fixture
def copy(repo):
    """Commits some files, and gives a draft of the repository as it then stands."""
    with ExitStack() as stack:

        def take(files=None, include=()):
            if files:
                repo.commit(files)
            return Draft(stack.enter_context(take_snapshot(repo.path, list(include))))

        yield take


@pytest.fixture(scope="session")
def bubblewrap():
    if problem := Bubblewrap().problem():
        pytest.skip(f"bubblewrap is not usable: {problem}")
    return Bubblewrap()


@pytest.fixture
def node():
    if not shutil.which("node"):
        pytest.skip("node is not installed")


@pytest.fixture
def shop(repo):
    """A project whose tests pass, and whose last commit adds a table with no row level security."""
    repo.commit(SHOP)
    repo.commit({COUPONS: OPEN_TABLE})
    return repo


@pytest.fixture
def gandalf(gandalf, bubblewrap):
    """The same command, for tests that are skipped where it has no sandbox."""
    return gandalf
