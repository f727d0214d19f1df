import pytest

from tests.cli.gates.conftest import repo, team  # noqa: F401
from tests.cli.gates.team import search
from tests.support.shop import SHOP


@pytest.fixture
def shop(repo):  # noqa: F811
    repo.commit(SHOP | search(), "Open the shop")
    return repo
