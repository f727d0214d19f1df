"""What stops a deploy as a secret, and what only looks like one."""

import base64
import random
import re
import string
from re import _parser

import pytest

from gandalf.change.secrets import markers, redact
from gandalf.change.secrets.detector import CERTAIN_KINDS
from gandalf.change.secrets.providers import SHAPES, _compile
from tests.support.changes import found, random_text

VALUE = random_text(24, 7)
NOTION = "nt" + "n_" + random_text(11, alphabet=string.digits) + random_text(35)


def stops(text, path="lib/a.ts"):
    return any(marker.kind in CERTAIN_KINDS for marker in markers(redact(text, path)))


def sample(parsed, chance):
    """A text that a parsed pattern matches."""
    text = ""
    for operation, argument in parsed:
        match str(operation):
            case "LITERAL":
                text += chr(argument)
            case "IN":
                one = re._compiler.compile(_parser.SubPattern(parsed.state, [(operation, argument)]))
                text += chance.choice(list(filter(one.match, string.printable)))
            case "MAX_REPEAT":
                text += "".join(sample(argument[2], chance) for _ in range(min(argument[1], argument[0] + 12)))
            case "SUBPATTERN":
                text += sample(argument[3], chance)
            case "BRANCH":
                text += sample(chance.choice(argument[1]), chance)
    return text


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.kind)
def test_each_providers_key_stops_as_a_bare_argument(shape):
    key = sample(_parser.parse(_compile(shape).pattern), random.Random(shape.kind))
    masked = redact(f'connect("{key}");', "lib/a.ts")
    assert ([marker.kind for marker in markers(masked)], redact(masked, "lib/a.ts")) == ([shape.kind], masked)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("lib/a.ts", f'new Client({{ auth: "{NOTION}" }});'),
        ("lib/a.ts", f'const token = "{NOTION}";'),
        ("lib/a.ts", f'headers.set("Authorization", "Bearer {NOTION}");'),
        ("lib/a.ts", f'log("first\\n{NOTION}");'),
        (".env.example", f"WIKI={NOTION}"),
        ("lib/a.ts", f'connect(\n  "{"AK" + "Cp" + random_text(69)}",\n);'),
        ("app.properties", f"client_secret=abc8{'Q'}~{random_text(20)}.{random_text(13, 1)}"),
        ("app.properties", f"db.password={VALUE[:9]}~.!{VALUE[9:]}"),
        ("compose.yml", f"  JWT_SECRET: {VALUE[:9]}#*{VALUE[9:]}"),
        ("settings.xml", f"<password>{VALUE}</password>"),
        ("nuget.config", f'<add key="ClearTextPassword" value="{VALUE}" />'),
        ("run.sh", f"curl -u deploy:{VALUE} https://search.shop.io/_refresh"),
        ("run.sh", "curl -sS \\\n  --user 'deploy:Summer2024!' \\\n  \"$SEARCH_URL\""),
        ("run.sh", f'curl -H "Authorization: Bearer {VALUE}" https://api.shop.io'),
        ("run.sh", f"wget --user=deploy --password={VALUE} https://files.shop.io/a"),
        ("run.sh", f"mysqldump -h db.shop.io -u app -p{VALUE} shop"),
        ("run.sh", f"sshpass -p '{VALUE}' ssh deploy@web.shop.io"),
        *(
            ("lib/a.ts", f'connect("postgres://app:{password}@db.shop.io/app");')
            for password in (f"%40{VALUE}", f"${VALUE}", f"({VALUE}", "%24ummer24", "$ummer2024", "$uperS3cret")
        ),
    ],
)
def test_a_secret_stops_however_it_is_passed(path, text):
    assert [finding.severity for finding in found("hardcoded_secret", {path: text})] == ["critical"]
    assert VALUE[9:] not in redact(text, path)


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"postgres://app:{slot}@db.shop.io/app"
            for slot in ("$DB_PASS", "$dbPassword", "$S3_KEY_V2", "$(pass)", "%(pw)s", "%DB_PASS%", "<pw>", "[PW-1]")
        ),
        "curl -u user:password https://api.shop.io",
        'curl -u "$USER:$API_KEY" https://api.shop.io',
        "curl -u me@shop.io:api_token https://api.shop.io",
        f"curl -u elastic:{VALUE} http://localhost:9200",
        "curl https://shop.io/a.sh | docker run -u 1000:1001 app",
        "mysql -h db.shop.io -u app -p shop",
        "password: $2b$10$" + random_text(53),
        "secret: secrets.S3_ACCESS_KEY_V2",
        "xox" + "e.xoxp-1-PasteTheWorkspaceConfigTokenHere",
        "xox" + "b-1-put-the-bot-value-from-slack",
        "xox" + "b-283719204817-2837192048172-" + "#" * 24,
        "xox" + "p-1-ASK-THE-ADMIN-FOR-THIS-VALUE",
        "glp" + "at-AskYourAdminForThisValue",
        'SUPABASE_SECRET="sb_' + 'secret_N7UND0UgjKTVK-Uodkm0Hg_xSvEMPvz"',
        "digest: 4b1d" + random_text(38, alphabet="0123456789abcdef"),
        "s.createEd25519PrivateKey1(a)",
        "data:image/png;base64," + base64.b64encode(random.Random(0).randbytes(300_000)).decode(),
    ],
    ids=lambda text: text[:48],
)
@pytest.mark.parametrize("path", ["run.sh", ".env"])
def test_a_look_alike_passes(text, path):
    assert not stops(text, path)


@pytest.mark.parametrize(
    "path",
    [
        "template.yaml",
        "lib/email-template.ts",
        "app/api/docs/route.ts",
        "app/api/test/route.ts",
        "pages/api/seed.ts",
        "app/examples/actions.ts",
        "apps/docs/lib/search.ts",
        "lib/sample-rate.ts",
        "src/spec-parser.py",
        "supabase/functions/test/index.ts",
    ],
)
def test_a_word_in_a_path_excuses_no_secret(path):
    assert stops(f'clientSecret = "{VALUE}"', path)


@pytest.mark.parametrize(
    "path",
    [
        "tests/pay.py",
        "backend/app/tests/users.py",
        "apps/api/test/pay.ts",
        "app/api/pay/route.test.ts",
        "pay_test.go",
        "lib/__mocks__/pay.ts",
        "examples/basic/pay.ts",
        "docs/pay.ts",
        "guide.md",
        "prisma/seed.ts",
        ".env.template",
    ],
)
def test_a_random_value_in_a_test_or_an_example_is_only_masked(path):
    text = f'clientSecret = "{VALUE}"'
    assert (stops(text, path), VALUE in redact(text, path)) == (False, False)


@pytest.mark.parametrize(
    "row",
    [
        "SKIP_AUTH=true",
        "export REQUIRE_PASSWORD='0'",
        "PORT=3000",
        "TOKEN_EXPIRES_IN=86400",
        "NODE_ENV=development",
        "AUTH_PROVIDER=mock",
        "DB_HOST=db.internal",
        "AWS_REGION=eu-west-1",
        "CORS_ORIGINS=https://shop.io,http://localhost:3000",
        "ALLOWED=*",
        "NEXT_PUBLIC_API=https://api.shop.io/v1/orders",
        "REDIS_URL=redis://cache:6379/0",
    ],
)
def test_an_env_files_plain_values_are_shown(row):
    assert redact(row, ".env.production") == row


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DB_PW", "sunshine"),
        ("PASSWORD", "production"),
        ("WIFI", "correct-horse-battery"),
        ("DOOR", "482913"),
        ("ADMIN_PIN", "482"),
        ("MAIL", "john.smith"),
        ("API_KEY", "a.shop.io"),
        ("DB_NAME", VALUE),
        ("API_URL", "https://api.shop.io/?k=sunshine"),
        ("API_URL", f"https://api.shop.io/{VALUE}"),
        ("SENTRY_URL", "https://sunshine@sentry.io/1"),
        ("WEBHOOK_URL", "https://ntfy.sh/sunshine"),
        ("PORT", "3000 # the password is sunshine"),
    ],
)
def test_whatever_may_be_a_credential_there_is_not(name, value):
    masked = redact(f"{name}={value}", ".env.production")
    assert (value[-8:] in masked.partition("=")[2], redact(masked, ".env.production")) == (False, masked)
