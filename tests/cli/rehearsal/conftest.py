import re
from functools import cache
from pathlib import Path

import pytest

from tests.support.postgres import Rehearsed, reused_pglite
from tests.support.projects import Commit

SCENARIOS = Path(__file__).with_name("scenarios")


class Scenario(Rehearsed):
    """A migration on top of `shipped.sql`, whose comments say what is to be found in the statement under them."""

    def __init__(self, name, start=reused_pglite):
        self.text, shipped = ((SCENARIOS / f"{each}.sql").read_text() for each in (name, "shipped"))
        files = (
            {"supabase/migrations/20250101_shipped.sql": shipped},
            {"supabase/migrations/20250201_new.sql": self.text},
        )
        super().__init__(Commit(*files), start=start)

    @property
    def expected(self):
        rows = self.text.split("\n")
        statements = [number for number, row in enumerate(rows, 1) if not row.startswith("--")]
        marks = ((number, re.fullmatch(r"-- (stops|remarks): (\w+)", row)) for number, row in enumerate(rows, 1))
        return sorted((m[2], min(n for n in statements if n > number), m[1] == "stops") for number, m in marks if m)


@pytest.fixture(scope="session")
def scenario():
    return cache(Scenario)
