"""Folders with no `__init__.py`, which an installed package of the same name wins over."""

import pytest

from tests.support.projects import Commit

CHECKS = ("missing_module", "missing_export")
APP = {"app/db.py": "def connect():\n    pass\n", "app/core/__init__.py": "a = 1\n", "supabase/seed.py": "rows = []\n"}


@pytest.mark.parametrize(
    "code",
    [
        "from supabase import create_client",
        "import supabase\nsupabase.create_client()",
        "from supabase.lib.client_options import ClientOptions",
    ],
)
def test_an_installed_package_may_offer_what_the_folder_lacks(code):
    assert Commit(APP, {"main.py": code + "\n", "supabase/load.py": f"import seed\n{code}\n"}).found(*CHECKS) == []


@pytest.mark.parametrize(
    "manifest", [{"requirements.txt": "Supabase>=2\n"}, {"pyproject.toml": '[project]\ndependencies = ["supabase"]\n'}]
)
def test_a_required_package_wins_over_a_module_of_the_folder(manifest):
    base = APP | manifest | {"supabase/client.py": "a = 1\n"}
    assert Commit(base, {"main.py": "from supabase.client import Client\n"}).found(*CHECKS) == []


def test_a_namespace_may_be_shared_with_a_requirement():
    base = APP | {"requirements.txt": "app-auth\n"}
    assert Commit(base, {"main.py": "from app.db import connect\nimport app.auth\n"}).found(*CHECKS) == []


@pytest.mark.parametrize(
    "code",
    [
        "from app.db import konnect",
        "from app.core.gone import a",
        "from app.gone import a\nfrom app.db import connect",
        "from app import db, gone",
        "from .gone import a",
    ],
)
def test_an_import_that_surely_means_the_folder_is_checked(code):
    assert Commit(APP, {"app/main.py": code + "\n"}).stops(*CHECKS) == ["app/main.py:1"]


@pytest.mark.parametrize("code", ["from app.db import connect\n", "from app import db\n"])
def test_a_module_that_the_change_takes_away_is_missed(code):
    assert Commit(APP | {"main.py": code}, {"app/db.py": None}).stops(*CHECKS) == ["main.py:1"]


@pytest.mark.parametrize(
    ("base", "path", "text"),
    [
        ({}, "app/services/stripe.py", "from stripe import StripeClient\n"),
        ({"app/stripe.py": "import stripe\n"}, "app/pay.py", "from stripe import StripeClient\n"),
        ({"app/stripe.py": "A = 1\n", "requirements.txt": "stripe\n"}, "app/pay.py", "from stripe import Charge\n"),
        (
            {"app/alembic/__init__.py": "", "app/pyproject.toml": '[project]\ndependencies = ["alembic"]\n'},
            "app/alembic/env.py",
            "from alembic import context\nfrom alembic.config import Config\n",
        ),
    ],
)
def test_a_namesake_of_an_installed_package_is_not_taken_for_it(base, path, text):
    commit = Commit(base, {path: text})
    assert not commit.stops("missing_export")
    assert not commit.stops("missing_module")


def test_a_required_project_of_the_workspace_is_still_followed():
    base = {"api/requirements.txt": "shared\n", "lib/pyproject.toml": "", "lib/src/shared/__init__.py": "A = 1\n"}
    assert Commit(base, {"api/main.py": "from shared import B\n"}).stops("missing_export")
