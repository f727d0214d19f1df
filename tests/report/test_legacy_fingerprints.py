"""Dismissals hash a line whose markers all held digests, and still hold."""

import hashlib
import string

import pytest

from gandalf.report.fingerprint import add_fingerprints, make_fingerprint
from gandalf.report.legacy_fingerprints import map_legacy_fingerprints
from tests.support.changes import found, make_change, random_text, stripe_key

CHECK = "check:hardcoded_secret"
URL = 'connect("postgres://app:VALUE@db.shop.io/app");'
NOTION = "nt" + "n_" + random_text(11, alphabet=string.digits) + random_text(35)


def as_stored(row, kind, value):
    return row.replace("VALUE", f"[REDACTED:{kind}:{hashlib.sha256(value.encode()).hexdigest()[:8]}]")


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize(
    ("path", "row", "kind", "value", "stays"),
    [
        ("a.ts", 'pay("VALUE");', "stripe-key", stripe_key(), True),
        ("a.ts", URL, "connection-string", random_text(24), True),
        ("a.ts", 'clientSecret = "VALUE";', "assigned-secret", NOTION, True),
        (".env", "WIKI_TOKEN=VALUE", "env-secret", NOTION, True),
        ("a.ts", URL, "connection-string", "Summer2024!", False),
        ("a.ts", 'password = "VALUE";', "possible-secret", "Summer2024!", False),
        ("a.ts", 'token = "VALUE";', "possible-secret", NOTION, False),
        ("app/shop/tests.py", 'password = "VALUE"', "possible-secret", random_text(24), True),
        ("template.yaml", "Secret: VALUE", "possible-secret", random_text(24), False),
    ],
)
def test_a_secrets_fingerprint_stays_or_leads_to_the_stored_one(path, row, kind, value, stays, bare):
    head, stored = (
        {path: row.replace("VALUE", value) + "\n"},
        make_fingerprint(path, CHECK, as_stored(row, kind, value)),
    )
    [finding] = found("hardcoded_secret", head, bare=bare)
    assert (finding.fingerprint == stored) is stays
    assert map_legacy_fingerprints(make_change(head, bare=bare)).get(finding.fingerprint, finding.fingerprint) == stored


def test_two_passwords_on_like_lines_each_lead_to_their_own():
    values = ["Summer2024!", "Winter2025!"]
    head = {"a.ts": "".join(URL.replace("VALUE", value) + "\n" for value in values)}
    former = map_legacy_fingerprints(make_change(head))
    assert [former[finding.fingerprint] for finding in found("hardcoded_secret", head)] == [
        make_fingerprint("a.ts", CHECK, as_stored(URL, "connection-string", value)) for value in values
    ]


def test_a_secret_that_is_found_only_now_takes_over_no_dismissal():
    head = {"a.ts": f'use("{NOTION}", "{stripe_key()}");\n'}
    former = map_legacy_fingerprints(make_change(head))
    assert [finding.fingerprint in former for finding in found("hardcoded_secret", head)] == [False, True]


@pytest.mark.parametrize("other", [f'{{ secretV2: "{random_text(24)}" }}', '"host=db.shop.io password=Summer2024"'])
def test_a_key_beside_such_a_secret_leads_to_its_stored_dismissal(other):
    row = f'use("VALUE", {other});'
    head = {"a.ts": row.replace("VALUE", stripe_key()) + "\n"}
    former = map_legacy_fingerprints(make_change(head))
    stored = make_fingerprint("a.ts", CHECK, as_stored(row, "stripe-key", stripe_key()))
    assert [former.get(finding.fingerprint) for finding in found("hardcoded_secret", head)] == [stored, None]


def test_the_models_finding_on_a_value_that_is_now_shown_leads_to_the_stored_one():
    former = map_legacy_fingerprints(make_change({".env": "SKIP_AUTH=true\n"}))
    stored = make_fingerprint(".env", "Auth", as_stored("SKIP_AUTH=VALUE", "env-value", "true"))
    assert former[make_fingerprint(".env", "Auth", "SKIP_AUTH=true")] == stored


def test_any_finding_that_quotes_part_of_a_line_does_when_it_is_given():
    head = {"a.ts": "await " + URL.replace("VALUE", "Summer2024!") + "\n"}
    change, [secret] = make_change(head), found("hardcoded_secret", head)
    other = secret.model_copy(update={"source": "check:other", "evidence": secret.evidence.removeprefix("await ")})
    [other] = add_fingerprints([other], change)
    stored = make_fingerprint("a.ts", "check:other", as_stored(URL, "connection-string", "Summer2024!"))
    assert map_legacy_fingerprints(change, [other])[other.fingerprint] == stored
