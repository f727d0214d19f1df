import pytest

from gandalf.change.diff import to_text
from gandalf.errors import InputError
from gandalf.settings import Scope, Settings, Severity, load_settings, parse_settings


def test_an_empty_file_gives_the_defaults():
    settings = parse_settings("")
    assert (settings.model, settings.max_tokens, settings.fail_on) == ("claude-sonnet-5-6", 16384, Severity.WARNING)
    assert all(map(settings.covers, Scope))


def test_general_cannot_be_switched_off():
    settings = parse_settings('scopes = ["rls"]')
    assert [scope for scope in Scope if settings.covers(scope)] == [Scope.RLS, Scope.GENERAL]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('fail_onn = "error"', "`fail_on`?"),
        ('fail_on = "fatal"', "`fail_on`"),
        ("max_tokens = 100", "4096"),
        ("max_tokens = 64001", "64000"),
        ("max_cost_usd = nan", "`max_cost_usd`"),
        ("temperature = 0.2", "no longer takes a temperature"),
        ('project = "../other"', "`project`"),
        ('url = "https://elsewhere.example"', "unknown key `url`"),
        ('[fix]\nlanguage = "fr"', "top-level `language`"),
        ("rehearse = true", "`rehearse` under `[database]`?"),
        ('[modules.a]\npaths = "a/"\nrehearse = true', "`rehearse` under `[database]`?"),
        ("[database]\nRehearsal = true", "`rehearse` under `[database]`?"),
        ("[database]\ntime_out = 60", "`timeout` under `[database]`?"),
        ("[fix]\ntime_out = 60", "`timeout` under `[fix]`?"),
        ("[databases]\nrehearse = true", "top-level `database`?"),
        ('[database]\npublic = ["buckets:avatars"]', "`bucket:NAME`"),
        ('[database]\nshared = "notes, tags"', "`schema.name`"),
        ('[[dismissed]]\nfingerprint = "v1:abcdef0123456789"', "dismissed.0.reason"),
        ('[[dismissed]]\nfingerprint = "abc"\nreason = "Fine"', "dismissed.0.fingerprint"),
        ("language = “fr”", "line 1"),
    ],
)
def test_a_mistake_is_named_in_one_line(text, named):
    with pytest.raises(InputError) as refused:
        parse_settings(text)
    assert named in str(refused.value)
    assert "\n" not in str(refused.value)


def test_a_bad_key_takes_its_default_and_leaves_the_others():
    settings, problems = load_settings('fail_on = "fatal"\nlanguage = "fr"')
    assert (settings.fail_on, settings.language, len(problems)) == (Severity.WARNING, "fr", 1)


def test_a_name_that_can_match_nothing_is_left_out_alone():
    names = ["plans", "Order Lines", "shop.prices", "bucket:img.v2"]
    settings, problems = load_settings(f"[database]\nrehearse = true\npublic = {['*', *names, 'search(text)', '']}")
    assert (settings.database.rehearse, settings.database.public, len(problems)) == (True, names, 3)


STRICT = """# Don't use ''' here
system_prompt = '''
auto_push = false
[fix]
'''
{0}
require_review = true
fail_on = "info"
paths = [
  "apps/web/",
]
{0}
[checks]
{0}
query_in_loop = "critical"
[priority]
critical = ["lib/"]
{0}
[[dismissed]]
fingerprint = "abcdef0123456789"
reason = "Public"
"""


@pytest.mark.parametrize(
    "slip",
    ['model = "open', "<<<<<<< HEAD", "rules = [", 'rules = """open', "effort = high", "skip = 3", "a.b = 1", "= 1"],
)
def test_a_slip_loses_nothing_else(slip):
    settings, problems = load_settings(STRICT.format(slip))
    assert problems
    assert settings == parse_settings(STRICT.format(""))


@pytest.mark.parametrize("header", ["[checks", "checks]", "[checks] x", "[checks]\n[checks]"])
def test_a_broken_header_keeps_its_table(header):
    sound = STRICT.format("")
    assert load_settings(sound.replace("[checks]", header))[0] == parse_settings(sound)


def test_a_bad_entry_is_left_out_alone_unless_the_rest_would_audit_less():
    settings, _ = load_settings('rules = [1, "Kept", 2]\nscopes = ["rls", "atuh"]\n[[dismissed]]\nreason = "None"')
    assert settings == Settings(rules=["Kept"])


@pytest.mark.parametrize("value", ["True", '"always"', "false\nrequire_review = true"])
def test_a_safeguard_that_cannot_be_read_is_on(value):
    assert load_settings(f"require_review = {value}")[0].require_review


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("require-review = true", (True, False)),
        ("requireReview = True", (True, False)),
        ("admin_resolve_only = true", (False, True)),
        ("review = true\nrequirements = 1", (False, False)),
    ],
)
def test_a_misspelt_safeguard_is_on(text, expected):
    settings, _ = load_settings(text)
    assert (settings.require_review, settings.admin_resolves_only) == expected


def test_bytes_that_are_not_utf8_are_read_as_windows_writes_them():
    text = 'rules = ["Vérifier l\u2019accès", \'déjà\', "a\\\\xe9"]'
    assert parse_settings(to_text(text.encode("cp1252"))) == parse_settings(text)


def test_a_file_that_does_not_parse_cannot_switch_the_auditor_off():
    settings, problems = load_settings("enabled = false\n[")
    assert settings == Settings()
    assert "TOML" in problems[0]


def test_overrides_come_last():
    assert load_settings('language = "fr"', {"language": "en"})[0].language == "en"


def test_windows_line_ends_and_a_byte_order_mark_change_nothing():
    text = 'language = "fr"\nrules = """\nOne\nTwo"""\n'
    assert parse_settings("\ufeff" + text.replace("\n", "\r\n")) == parse_settings(text)
