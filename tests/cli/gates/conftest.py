import os
import uuid

import pytest

from tests.cli.gates.team import Team, search, shared_by
from tests.support.repo import Repo
from tests.support.shop import SHOP


@pytest.fixture
def repo(tmp_path):
    """Its folder names the project, which is so a new one to a stack that several tests share."""
    return Repo.create(tmp_path / f"shop-{uuid.uuid4().hex[:8]}")


@pytest.fixture(params=os.environ.get("GATES", "standalone").split())
def team(request, repo, gandalf, model, monkeypatch):
    """CI runs each test of the rules with the service too, by `GATES="standalone service"`. A test may name its own."""
    stack = request.getfixturevalue("shared_stack") if request.param == "service" else None
    for name, value in (model.env | (stack.admin_env if stack else {})).items():
        monkeypatch.setenv(name, value)
    if stack:
        stack.use_model(None)
    repo.commit(SHOP | search(), "Open the shop")
    assert gandalf("deployed").code == 0
    return Team(repo, shared_by(gandalf, repo) if request.param == "shared" else gandalf, model, stack)
