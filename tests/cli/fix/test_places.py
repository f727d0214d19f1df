"""Exact corrections of a finding with several places."""

import pytest

from tests.cli.fix.shop import SHOP


def importers(*names):
    return {f"lib/{name}.ts": f'import {{ rate }} from "./Rates";\nexport const {name} = rate;\n' for name in names}


@pytest.fixture
def places(repo, gandalf):
    repo.commit(SHOP | {"lib/rates.ts": "export const rate = 1;\n"})
    gandalf("deployed")
    repo.commit(importers("a", "b", "c"))
    (found,) = gandalf("audit", "--checks-only", "--format=json").json["findings"]
    return [each["fingerprint"] for each in (found, *found["other_places"])]


def corrected(repo, gandalf):
    done = gandalf("fix", "--checks-only", "--yes")
    assert done.code == 0, done.err
    return repo.git("diff", "--name-only").split()


def test_the_finding_is_named_once(places, gandalf):
    done = gandalf("fix", "--checks-only", "--yes", "--format=json")
    assert done.json["proposals"][0]["summary"] == "The exact correction of E-01."
    assert "E-01 lib/a.ts:1 The import of ./Rates leads to no file (also at lib/b.ts:1, lib/c.ts:1)" in done.err


@pytest.mark.parametrize("audited_since", [True, False])
def test_a_dismissed_place_is_left_alone(places, repo, gandalf, audited_since):
    gandalf("findings", "dismiss", places[1], "--reason", "It is generated")
    if audited_since:
        gandalf("audit", "--checks-only")
    assert corrected(repo, gandalf) == ["lib/a.ts", "lib/c.ts"]


def test_a_place_that_is_found_after_a_dismissal_is_corrected(places, repo, gandalf):
    gandalf("findings", "dismiss", places[0], "--reason", "They are generated")
    repo.commit(importers("d"))
    assert corrected(repo, gandalf) == ["lib/d.ts"]
