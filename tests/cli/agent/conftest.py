import pytest

from tests.cli.gates.team import search
from tests.support.shop import SHOP


@pytest.fixture
def shop(repo):
    repo.commit(SHOP | search(), "Open the shop")
    return repo
