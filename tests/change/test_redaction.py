"""A value is masked wherever it stands, and its marker says nothing of a guessable one."""

import hashlib
import time

import pytest

from gandalf.change.change import Change
from gandalf.change.secrets import redact
from tests.support.changes import found, make_change, random_text, run_checks, stripe_key

SECRET = random_text(32, 3)
WEAK = ["Summer2024!", "482913", "Sup3rS3cr3tP4ssw0rd!", "%40Summer2024%21x", "1qaz2wsx3edc4rfv"]


def connect(password):
    return f'connect("postgres://app:{password}@db.shop.io/app");\n'


def everything(change):
    return change.bundle.model_dump_json() + change.settings.model_dump_json() + repr(change)


def fingerprints(head, base=None, **options):
    return [finding.fingerprint for finding in found("hardcoded_secret", head, base, **options)]


@pytest.mark.parametrize(("value", "source"), [(SECRET, f'clientSecret = "{SECRET}";\n'), (WEAK[0], connect(WEAK[0]))])
@pytest.mark.parametrize("place", ["added", "removed", "unchanged", "spec", "context"])
def test_a_value_found_in_one_place_is_masked_in_all(value, source, place):
    head = {"b.ts": f'sign(body, "{value}"); // was {value}\n', "a.ts": source if place == "added" else "a();\n"}
    base = {"a.ts": source if place == "removed" else "", "c.ts": source if place == "unchanged" else ""}
    change = make_change(
        head,
        base,
        subject=f"Use {value}.",
        notes=[value],
        context=source if place == "context" else value,
        specs={"a.md": source if place == "spec" else value},
        settings=f'rules = ["Keep {value} out"]',
    )
    assert value not in everything(change)
    assert Change.read(change.bundle, change.settings).bundle == change.bundle


def test_a_copy_is_no_second_finding():
    assert len(fingerprints({"a.ts": f'clientSecret = "{SECRET}";\nsign(body, "{SECRET}");\n'})) == 1


def test_a_password_is_masked_in_its_decoded_spelling_too():
    assert "ummer" not in redact(connect("%40Summer24") + 'log("@Summer24");', "a.ts")


@pytest.mark.parametrize(
    ("password", "code"),
    [
        ("shop", 'open("shop");'),
        ("production", 'if (mode === "production") guard();'),
        ("requireAdmin", "requireAdmin(user); routes.use(requireAdmin);"),
        ("s3.deleteBucket", "s3.deleteBucket(name);"),
        ("482913", "const id = 14829130;"),
        ("storefront", 'import "storefront";'),
    ],
)
def test_a_common_password_hides_no_code(password, code):
    assert make_change({"a.ts": connect(password), "storefront/b.ts": code}).texts["storefront/b.ts"] == code


def test_a_password_cannot_break_the_settings():
    settings = 'model = "claude-opus-4-1"'
    assert make_change({"a.ts": connect("claude-opus-4-1")}, settings=settings).bundle.settings == settings


def test_thousands_of_values_are_all_followed_in_little_time():
    keys, started = [random_text(32, seed) for seed in range(3000)], time.process_time()
    sources = "".join(f'use("sk_{"live"}_{key}");\n' for key in keys)
    change = make_change({"a.ts": sources, "b.txt": " ".join(f"Xsk_{'live'}_{key}" for key in keys)})
    assert keys[-1] not in everything(change)
    assert time.process_time() - started < 10


@pytest.mark.parametrize("weak", WEAK)
def test_nothing_depends_on_a_guessable_value(weak):
    def outputs(password):
        head = {
            "a.ts": connect(password) + f'use("{password}");\n',
            ".env": f"DB_PASSWORD={password}\nCACHE=redis://a:{password}@localhost\n",
        }
        report = run_checks({"a.ts": head["a.ts"]})
        return make_change({"a.ts": head["a.ts"]}).bundle, report.findings, report.change, redact(head[".env"], ".env")

    assert outputs(weak)[:3] == outputs("Winter2025!")[:3]
    assert hashlib.sha256(weak.encode()).hexdigest()[:8] not in str(outputs(weak))


def test_a_random_password_keeps_its_digest():
    assert hashlib.sha256(SECRET.encode()).hexdigest()[:8] in redact(connect(SECRET))


@pytest.mark.parametrize("bare", [False, True])
def test_a_guessable_password_that_replaces_another_is_a_new_finding(bare):
    added = fingerprints({"a.ts": connect(WEAK[0])}, bare=bare)
    replaced = fingerprints({"a.ts": connect(WEAK[1])}, {"a.ts": connect(WEAK[0])}, bare=bare)
    assert len({*added, *replaced}) == 2
    assert replaced == fingerprints({"a.ts": connect(WEAK[1])}, {"a.ts": connect(WEAK[0])}, bare=not bare)


def test_a_guessable_password_that_moves_is_not_new_and_hides_none_that_is():
    base = {"a.ts": connect(WEAK[0]) + "a();\nb();\n"}
    head = {"a.ts": "a();\nb();\nawait " + connect(WEAK[0]) + "db = " + connect(WEAK[1])}
    assert [finding.line for finding in found("hardcoded_secret", head, base)] == [4]


def test_an_older_clients_markers_are_read_and_lose_the_digests_of_plain_values():
    key = redact(stripe_key())
    head, base = (
        {".env": f"PIN=[REDACTED:env-value:1a2b3c4d]\nK={key}\n"},
        {".env": "PIN=[REDACTED:env-value:5e6f7a8b]\n"},
    )
    diff = make_change(head, base).bundle.diff
    assert ("1a2b3c4d" in diff, "5e6f7a8b" in diff, key in diff) == (False, False, True)
    assert len(fingerprints(head, base)) == 1


def test_another_text_is_masked_by_what_a_change_found():
    change = make_change({"a.ts": f'clientSecret = "{SECRET}";\n'})
    assert SECRET not in redact(f'sign("{SECRET}")', "b.ts", change.found)
