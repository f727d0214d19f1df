import base64
import json
import random
import string
import time

import pytest

from gandalf.change.secrets import redact
from tests.support.changes import found, make_change, random_text, run_checks, stripe_key

HEX, CAPITALS = "0123456789abcdef", string.ascii_uppercase + string.digits


def token(**claims):
    parts = (json.dumps(part).encode() for part in ({"alg": "HS256", "typ": "JWT"}, claims))
    return ".".join([*(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts), random_text(43)])


def private_key():
    body = base64.encodebytes(random.Random(1).randbytes(600)).decode()
    return "-----BEGIN RSA " + f"PRIVATE KEY-----\n{body}-----END RSA PRIVATE KEY-----\n", body.split()


SECRETS = {
    "stripe": stripe_key(),
    "webhook": "whsec" + "_" + random_text(32),
    "anthropic": "sk-" + "ant-api03-" + random_text(90),
    "openai": "sk-" + "proj-" + random_text(80),
    "aws": "AK" + "IA" + random_text(16, alphabet=CAPITALS),
    "github": "gh" + "p_" + random_text(36),
    "slack": "xox" + "b-1" + random_text(40),
    "sendgrid": "S" + f"G.{random_text(22)}.{random_text(43)}",
    "brevo": "xkey" + f"sib-{random_text(64, alphabet=HEX)}-{random_text(16)}",
    "supabase": token(iss="supabase", role="service_role"),
    "database": f"postgres://app:{random_text(20)}@db.shop.io:5432/app",
}


def stops(path, text):
    return [finding for finding in found("hardcoded_secret", {path: text}) if finding.severity != "info"]


@pytest.mark.parametrize("secret", SECRETS.values(), ids=SECRETS)
def test_a_secret_blocks_at_its_line_and_stays_out_of_the_report(secret):
    report = run_checks({"lib/a.ts": f'log();\nconnect("{secret}");\n'})
    assert (report.verdict, [finding.line for finding in report.findings]) == ("BLOCKING", [2])
    assert secret not in report.model_dump_json()


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.ts", 'const clientSecret =\n  "VALUE";'),
        ("a.ts", 'const DB_PASS = "VALUE";'),
        ("a.ts", 'const aws = { secretAccessKey: "/VALUE" };'),
        ("a.ts", 'fetch("https://api.io/v1?api_key=VALUE&page=1");'),
        ("a.ts", 'open("https://api.io/?auth=Bearer%20sk_' + 'live_VALUE");'),
        ("a.py", 'SECRET_KEY: Final[bytes] = b"VALUE"'),
        ("a.yml", "db: Server=db;Password=VALUE;"),
        (".env", 'CERTIFICATE="first\nVALUE=="'),
    ],
)
def test_a_secret_is_masked_however_it_is_laid_out(path, text):
    value = random_text(39)
    masked = redact(text.replace("VALUE", value), path)
    assert (value in masked, masked.count("\n"), redact(masked, path)) == (False, text.count("\n"), masked)


def test_the_key_that_django_generates_is_masked():
    value = random_text(48, alphabet=string.ascii_lowercase + string.digits) + "()"
    assert value not in redact(f'SECRET_KEY = "django-insecure-{value}"', "settings.py")


@pytest.mark.parametrize(
    "row",
    [
        'const TOKEN = "session-token";',
        'const key = "sk_' + 'test_xxxxxxxxxxxxxxxxxxxxxxxx";',
        'const password = "your-password-here";',
        f'const stripeKey = "pk_live_{random_text(40)}";',
        f'const price = "price_{random_text(24)}";',
        f'const key = "{token(iss="supabase", role="anon")}";',
        f'const key = "{token(iss="supabase-demo", role="service_role")}";',
        'const url = "postgres://postgres:postgres@localhost:5432/app";',
        "const url = `postgres://app:${password}@db.shop.io/app`;",
        f"az storage ls AccountName=devstoreaccount1;AccountKey=Eby8vdM02xNOcqFl{random_text(70)}==;",
        "const secret = process.env.STRIPE_SECRET_KEY;",
        'const header = "-----BEGIN ' + 'PRIVATE KEY-----";',
    ],
    ids=lambda row: row[:28],
)
def test_placeholders_and_publishable_keys_are_left_alone(row):
    assert redact(row, "lib/a.ts") == row


@pytest.mark.parametrize("write", [str, json.dumps], ids=["file", "string"])
def test_a_private_key_is_one_finding_and_none_of_it_is_left(write):
    key, rows = private_key()
    assert len(stops("deploy/key.json", write(key))) == 1
    assert not any(row in redact(write(key)) for row in rows)


def test_the_middle_of_a_private_key_is_masked_in_a_hunk():
    key, rows = private_key()
    change = make_change({"key.txt": key.replace(rows[5], rows[5][::-1])}, {"key.txt": key}, bare=True)
    assert not any(row in change.bundle.diff for row in rows)


def test_a_key_in_a_readme_blocks_whatever_the_scopes():
    assert run_checks({"README.md": f"Use {stripe_key()}\n"}, settings='scopes = ["react"]').verdict == "BLOCKING"


def test_a_secret_that_is_moved_or_removed_is_masked_and_not_reported():
    row = f'const key = "{stripe_key()}";\n'
    for head in ("a();\nb();\n" + row, "a();\n"):
        assert not found("hardcoded_secret", {"a.ts": head}, {"a.ts": row + "a();\nb();\n"})
        assert stripe_key() not in make_change({"a.ts": head}, {"a.ts": row + "a();\nb();\n"}).bundle.diff


def test_every_part_of_a_bundle_is_redacted():
    key = stripe_key()
    texts = {"subject": key, "context": key, "notes": [key], "specs": {"a.md": key}, "settings": f'rules = "{key}"'}
    change = make_change({"a.ts": "a\n"}, {"b.ts": key}, **texts)
    assert key not in change.bundle.model_dump_json() + change.settings.model_dump_json()


def test_an_env_file_blocks_only_for_a_secret_that_ships():
    text = f"PORT=3000\nSESSION_SECRET={random_text(32)}\n"
    assert [finding.line for finding in stops(".env.production", text)] == [2]
    assert not stops(".env.example", text)


@pytest.mark.parametrize(
    "unit",
    ["a", "eyJ", "://a:", "secret=", "sk-", "token: '", "-----BEGIN PRIVATE " + "KEY-----", "curl -u a", "1Q~", "s."],
)
@pytest.mark.parametrize("path", ["a.yml", ".env"])
def test_a_megabyte_on_one_line_stalls_no_pattern(unit, path):
    line, started = unit * (1_000_000 // len(unit)), time.process_time()
    redact(line, path)
    assert time.process_time() - started < 10
