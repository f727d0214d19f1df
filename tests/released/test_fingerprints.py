"""A fingerprint is what people commit to their settings, so the same fault keeps the one that the release gave it."""

import pytest

from tests.released import shop
from tests.released.shop import REPORTED
from tests.support.model import findings


def fingerprints(report):
    return sorted(each["fingerprint"] for each in shop.raised(report))


# A weak password's may change, since it tells of the password. Its dismissal must hold all the same.
@pytest.mark.parametrize("name", ["reviews", "coupons", "pricing", "search", "provider-key"])
def test_a_clone_with_no_record_gives_the_released_fingerprints(commits, command, model, name):
    released = shop.load("standalone/printed.json")["changes"][name]
    model.default = findings(*REPORTED.get(name, []))
    today = command(["audit", "--base", released["base"], "--head", released["head"]]).json
    assert fingerprints(today) == fingerprints(released) != []


def test_a_weak_passwords_released_fingerprint_still_dismisses_it_from_the_settings(commits, command, tmp_path):
    released = shop.load("standalone/printed.json")["changes"]["weak-password"]
    settings = tmp_path / "settings.toml"
    settings.write_text(f'[[dismissed]]\nfingerprint = "{fingerprints(released)[0]}"\nreason = "Revoked."\n')
    result = command(["audit", "--base", released["base"], "--head", released["head"], "--config", str(settings)])
    assert (result.code, len(result.json["dismissed"])) == (0, 1)
