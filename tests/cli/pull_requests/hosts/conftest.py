import pytest

from gandalf_cli.pull_requests.hosts.environment import find_host
from tests.support.repo import Repo


def numbered(count, **changed):
    return "".join(changed.get(f"line{number}", f"line {number}") + "\n" for number in range(1, count + 1))


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """`feature` adds lines 10, 11 and 42 to cart.ts, so its hunks show lines 7 to 14 and 39 to 45."""
    repo = Repo.create(tmp_path_factory.mktemp("hosts") / "shop")
    others = {"same.ts": "same\n", "gone.ts": "gone\n", "query.sql": "-- a/other\r\nlast\r\n"}
    repo.commit({"cart.ts": numbered(60), "old name.ts": numbered(20, line1="old")} | others)
    repo.git("checkout", "--quiet", "-b", "feature")
    repo.commit(
        {
            "cart.ts": numbered(60, line9="line 9\nadded\nadded too", line40="changed"),
            "old name.ts": None,
            "app/[é] new.ts": numbered(20, line1="old", line5="changed"),
            "gone.ts": None,
            "long.ts": "long\n" * 150 + "no end of line",
            "logo.png": b"\x89PNG\0",
            "query.sql": "++ b/other\r\n@@ -9 +9 @@\r\nform\ffeed\r\nlast\r\n",
        }
    )
    repo.git("checkout", "--quiet", "main")
    repo.commit({"later.ts": "later\n"})
    return repo


@pytest.fixture
def pull(host_server, shop):
    return host_server.open(shop, "feature")


@pytest.fixture
def host(pull):
    return find_host(pull.job())
