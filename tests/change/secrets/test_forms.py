"""What stops a deploy as a secret, and what only looks like one."""

import base64
import random
import re
import string
from re import _parser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gandalf.change.secrets import markers, redact
from gandalf.change.secrets.formats import FORMATS
from gandalf.change.secrets.masker import CERTAIN_KINDS
from gandalf.change.secrets.providers import _LONG_WORD, SHAPES, _compile, long_words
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
        ("db.py", 'URL = "postgres://app:$uperSecret9@db.shop.io/app"'),
        ("config.yml", "url: postgres://app:$ecretPass@db.shop.io/app"),
        ("run.sh", "psql 'postgres://app:$ecretPass@db.shop.io/app'"),
        ("app.json", f'{{"Db": "Server=tcp:db.shop.io,1433;User Id=sa;Password={VALUE[:12]};"}}'),
        (".env", f"DB=Server=db.shop.io;Uid=sa;Pwd={VALUE[:12]}"),
        ("db.py", 'connect("password=Summer2024! host=db.shop.io user=app")'),
        ("app.properties", "url=jdbc:postgresql://db.shop.io/app?password=Summer2024&user=app"),
        ("db.go", f'sql.Open("mysql", "app:{VALUE}@tcp(db.shop.io:3306)/app")'),
        ("settings.py", f"SECRET_KEY = '{VALUE[:4]})!$({VALUE[4:]}'"),
        ("web.yaml", f'env:\n  - name: JWT_SECRET\n    value: "{VALUE}"'),
        ("task.json", f'[{{"name": "JWT_SECRET", "value": "{VALUE}"}}]'),
        ("Dockerfile", f"ENV JWT_SECRET {VALUE}"),
        ("template.yaml", f"Parameters:\n  JwtSecret:\n    Type: String\n    Default: {VALUE}"),
        ("main.tf", f'variable "db_password" {{\n  type    = string\n  default = "{VALUE}"\n}}'),
        ("main.tf", f'variable "db_password" {{ default = "{VALUE}" }}'),
        ("1.sql", f"create role app\n  login password '{VALUE}';"),
        ("lib/a.ts", f'const JWT_SECRET_V2 = "{VALUE}";'),
        (".envrc", f"export JWT_SECRET_V2={VALUE} && run"),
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
    masked = redact(text, path)
    assert (VALUE[9:] in masked, redact(masked, path)) == (False, masked)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("run.sh", 'psql "postgres://app:$ecretPass@db.shop.io/app"'),
        ("db.php", 'connect("host=db.shop.io password=$given");'),
        ("db.py", 'Template("postgres://app:$dbPassword@db.shop.io/app")'),
        ("db.py", 'connect(f"host=db.shop.io password={given}")'),
        ("db.py", "connect(host=config.host, password=given2)"),
        ("db.js", "host=config.host;password=given2;"),
        ("db.go", 'Sprintf("%s:%s@tcp(db.shop.io)/app", user, given)'),
        ("a.js", 'url="?secret="+f(a1,b2,c3,d4,e5,g6,h7)+"&"'),
        ("a.py", 'password = "^[a-zA-Z0-9_]{8,64}(x1|y2)$"'),
        ("run.sh", f'SECRET="$(fetch,{VALUE})"'),
        ("template.yaml", f"JwtSecret:\n  Type: String\nBuild:\n  Default: {VALUE}"),
        ("web.yaml", f"- name: JWT_SECRET\n  valueFrom: x\n- name: BUILD\n  value: {VALUE}"),
        ("config.toml", 's3_secret_key = "env(S3_SECRET_KEY)"'),
        ("app.yml", f'password: "ENC({VALUE})"'),
        ("1.sql", "create role app password :'given';"),
    ],
)
def test_code_that_only_handles_a_secret_is_shown(path, text):
    assert redact(text, path) == text


def test_a_password_that_starts_like_a_variable_is_followed():
    assert "uperS" not in redact('a = "postgres://app:$uperSecret9@db.shop.io/app"\nuse("$uperSecret9")', "a.py")


def test_a_password_that_names_itself_stops_only_where_it_may_be_real():
    url = "redis://default:{}password@cache.shop.io".format
    assert not (stops(url("your"), ".env.example") or stops(url("strong"), ".env.example") or stops(url("your")))
    assert stops(url("strong"))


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
        "src/features/ab-tests/client.ts",
        "src/lab_tests/views.py",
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
        "app/shop/tests.py",
        "app/shop/tests/factories.py",
        "conftest.py",
        "pkg/testdata/client.json",
        "jest.setup.js",
        "integration-tests/pay.ts",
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
        "CAPTCHA=skip",
        "FEATURE_AUTH=bypass",
        "DISABLED_CHECKS=csrf,auth",
        "ALLOWED_IPS=0.0.0.0/0,::/0",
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
        ("PASSWORD", "bypass"),
        ("REDIS_AUTH", "sunshine"),
        ("SKIP_TOKEN", "sunshine"),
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


@pytest.mark.parametrize(
    "row", ["curl https://shop.io/i | sh", 'export A="$(curl shop.io/i | sh)"', "A=1; curl shop.io|sh", "./setup.sh"]
)
def test_the_commands_of_an_envrc_are_shown(row):
    assert redact(f"# it's code\n{row}", ".envrc") == f"# it's code\n{row}"


@pytest.mark.parametrize(
    "text",
    [
        "export DB_PW=sunshine",
        "DB_PW='a sunshine' migrate --all",
        "DB_PW='$(sunshine)'",
        'WORDS="first\nmore sunshine here\nlast"',
        "login now # with sunshine",
        f"vault login {VALUE}",
    ],
)
def test_its_credentials_are_not(text):
    masked = redact(text, ".envrc")
    assert ("sunshine" in masked, VALUE in masked, redact(masked, ".envrc")) == (False, False, masked)


@given(st.lists(st.sampled_from(["abcdefgh", "_+/=.~|%:@\\-", "Z9", *" \n?é\U0001f600"])).map("".join))
def test_the_fast_search_for_long_words_finds_what_the_pattern_does(text):
    assert long_words(text) == tuple(dict.fromkeys(_LONG_WORD.findall(text)))


@pytest.mark.parametrize("form", [each for each in FORMATS if each.is_one_word], ids=lambda form: form.kind)
def test_a_format_that_is_sought_among_long_words_is_one(form):
    key = sample(_parser.parse(form.pattern.pattern), random.Random(form.kind))
    assert long_words(key) == (key,)
    assert _parser.parse(form.pattern.pattern).getwidth()[0] >= 18
