import uuid

import pytest

from gandalf_cli.gates.standalone.ledger import Ledger
from gandalf_cli.git.repository import Repository
from tests.cli.fix.shop import COUPONS, OPEN_TABLE, SHOP


@pytest.fixture
def stop(repo, gandalf):
    repo.commit(SHOP)
    repo.commit({COUPONS: OPEN_TABLE})

    def run(environment, env=None):
        flags = ["--checks-only", "--base=HEAD~1", "--format=json", f"--environment={environment}"]
        return gandalf("deploy", *flags, "--", "true", env=env).json["id"]

    return run


@pytest.mark.parametrize("served", [False, True])
def test_the_start_of_an_id_names_a_report_of_any_environment(request, gandalf, stop, served):
    env = request.getfixturevalue("stack").env if served else None
    staging, production = stop("staging", env), stop("production", env)

    def run(*words):
        return gandalf(*words, "--format=json", env=env)

    assert run("reports", staging[:6].upper()).json["id"] == staging
    assert run("resolve", staging[:8], "--reason=Known").json["status"] == "resolved"
    assert run("close", production[:10], "--reason=Dropped").json["id"] == production
    assert "has no report 0123456789" in run("reports", "0123456789").err
    assert "first 6 characters or more" in run("reports", staging[:5]).err


def test_a_start_that_two_reports_share_decides_nothing(repo, gandalf, stop):
    first = stop("production")
    twin = first[:8] + str(uuid.uuid4())[8:]
    ledger = Ledger("shop", Repository.open(repo.path))
    ledger.update(lambda record: record.entries.append(record.entries[0].copy_with(id=twin)))

    refused = gandalf("resolve", first[:8], "--reason=Known")
    assert (refused.code, first in refused.err, twin in refused.err) == (2, True, True)
    assert "resolved" not in gandalf("reports").out
