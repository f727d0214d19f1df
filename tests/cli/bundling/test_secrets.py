"""Secrets through the command, alone and with the service."""

import base64
import hashlib
import random

import pytest

from gandalf.report.fingerprint import make_fingerprint
from gandalf.report.legacy_fingerprints import map_legacy_fingerprints
from gandalf_cli.bundling.masking import mask_typed
from gandalf_cli.bundling.reading import read_change
from gandalf_cli.git.repository import Repository
from tests.support.changes import random_text, stripe_key
from tests.support.stack import stored

SECRET, WEAK = random_text(32, 3), "Summer2024!"
PAY = f'pay("{stripe_key()}");\n'
CONNECT = f'connect("postgres://app:{WEAK}@db.shop.io/app");\n'


@pytest.fixture
def base(repo):
    return repo.commit({"README.md": "A shop\n", "pay.ts": "pay();\n"})


@pytest.fixture
def audit(gandalf, base):
    def run(since=base, **options):
        return gandalf("audit", "--checks-only", "--format", "json", "--base", since, **options)

    return run


@pytest.fixture(params=["alone", "served"])
def kept(request, repo, monkeypatch):
    """Gives all that the gate has stored."""
    if request.param == "alone":
        return lambda: "".join(file.read_text() for file in (repo.path / ".git/gandalf").rglob("*") if file.is_file())
    stack = request.getfixturevalue("stack")
    for name, value in stack.admin_env.items():
        monkeypatch.setenv(name, value)
    return lambda: "".join(stored(stack.service))


def test_no_copy_of_a_secret_and_no_digest_of_a_weak_one_is_reported_or_stored(repo, audit, kept):
    repo.commit({"a.ts": f'clientSecret = "{SECRET}";\nsign(body, "{SECRET}");\n' + CONNECT}, f"Use {SECRET} {WEAK}")
    result = audit()
    assert (result.code, len(result.json["findings"])) == (1, 2)
    for text in (SECRET, WEAK, hashlib.sha256(WEAK.encode()).hexdigest()[:8]):
        assert text not in result.out + result.err + kept()


def test_a_secret_of_an_earlier_deploy_is_masked_where_a_change_repeats_it(repo, gandalf, model, kept):
    since = repo.commit({"a.ts": f'clientSecret = "{SECRET}";\n'})
    repo.commit({"b.ts": f'sign(body, "{SECRET}");\n'}, f"Reuse {SECRET}")
    result = gandalf("audit", "--base", since, env=model.env)
    assert result.code == 0
    assert SECRET not in result.out + kept() + "".join(request.system + request.last for request in model.requests)


def test_other_files_are_searched_only_for_tokens_and_mask_only_secrets(repo, monkeypatch):
    since = repo.commit({"a.ts": f'build = "{SECRET}";\n'})
    repeats, plain = repo.commit({"b.ts": f'show("{SECRET}");\n'}), repo.commit({"c.ts": "decodeBase64Url(a);\n"})
    assert SECRET in read_change(Repository.open(repo.path), since, repeats).bundle.diff
    monkeypatch.delattr("gandalf_cli.git.search.run_git")
    assert list(read_change(Repository.open(repo.path), repeats, plain).files) == ["c.ts"]


def test_a_removed_key_store_stops_unless_it_was_the_bases_or_holds_no_live_key(repo, audit):
    def store(seed):
        return b"0\x82\0" + random.Random(seed).randbytes(900)

    since = repo.commit({"old.p12": store(0)})
    added = {"new.p12": store(1), "moved.p12": store(0), "tests/a.p12": store(2), "debug.keystore": store(3)}
    commit = repo.commit(added | {"old.p12": None})
    repo.commit(dict.fromkeys(added))
    result = audit(since)
    [past] = result.json["findings"]
    assert (result.code, past["file"], commit[:12] in past["title"]) == (1, "new.p12", True)


def test_the_model_sees_flags_and_no_secret(repo, gandalf, base, model):
    repo.commit({"a.ts": f'clientSecret = "{SECRET}";\n'})
    repo.commit({"a.ts": f'sign(body, "{SECRET}");\n', ".env.production": f"SKIP_AUTH=true\nDB_PW={WEAK}\n"})
    assert gandalf("audit", "--base", base, env=model.env).code == 1
    asked = "".join(request.system + request.last for request in model.requests)
    assert ("SKIP_AUTH=true" in asked, SECRET in asked, WEAK in asked) == (True, False, False)


def test_the_service_gives_a_raw_diff_the_clients_fingerprints(repo, audit, stack):
    since = repo.commit({"a.ts": CONNECT.replace(WEAK, "482913")})
    repo.commit({"a.ts": CONNECT + PAY})
    served = stack.audit(repo.git("diff", since, "HEAD") + "\n")["findings"]
    assert [each["fingerprint"] for each in served] == [each["fingerprint"] for each in audit(since).json["findings"]]
    assert WEAK not in "".join(stored(stack.service))


@pytest.mark.parametrize("row", [PAY, CONNECT], ids=["key", "password"])
def test_a_removed_secret_stops_until_it_is_dismissed(repo, gandalf, audit, kept, row):
    commit = repo.commit({"pay.ts": row})
    [standing] = audit().json["findings"]
    repo.commit({"pay.ts": "pay();\n"})
    result = audit()
    [past] = result.json["findings"]
    assert (result.code, past["fingerprint"], result.json["fixed"]) == (1, standing["fingerprint"], [])
    assert commit[:12] in past["title"] and "Revoke" in past["fix"]
    assert stripe_key() not in kept() and WEAK not in kept()
    assert gandalf("findings", "dismiss", past["fingerprint"], "--reason", "Revoked today").code == 0
    assert audit().code == 0


def test_a_removed_secret_stops_a_deploy_of_docs(repo, gandalf, base):
    assert gandalf("deployed").code == 0
    repo.commit({"é x.ts": PAY, ".gitattributes": "*.ts -diff\n"})
    repo.commit({"é x.ts": None, ".gitattributes": None, "README.md": "The shop\n"})
    result = gandalf("deploy", "--checks-only", "--", "echo", "shipped")
    assert (result.code, "shipped" in result.out, "é x.ts" in result.out) == (1, False, True)


def test_no_git_setting_or_encoding_hides_a_removed_secret(repo, audit):
    for name in ("diff.suppressBlankEmpty", "diff.noprefix"):
        repo.git("config", name, "true")
    since = repo.commit({"pay.ts": "pay();\n\n"})
    repo.commit({"pay.ts": "pay();\n\n" + CONNECT, "key.txt": stripe_key().encode("utf-16")})
    repo.commit({"pay.ts": "pay();\n\n", "key.txt": None})
    assert [each["file"] for each in audit(since).json["findings"]] == ["key.txt", "pay.ts"]


def test_a_removed_secret_keeps_the_fingerprint_of_its_last_line(repo, audit):
    since = repo.commit({"db.ts": CONNECT.replace(WEAK, "482913")})
    first = repo.commit({"db.ts": CONNECT, "pay.ts": PAY})
    repo.commit({"pay.ts": None, "billing.ts": "await " + PAY})
    standing = audit(since).json["findings"]
    repo.commit({"db.ts": CONNECT.replace(WEAK, "482913"), "billing.ts": None})
    past = audit(since).json["findings"]
    assert [each["fingerprint"] for each in past] == [each["fingerprint"] for each in standing]
    assert [first[:12] in each["title"] for each in past] == [True, True]


def test_a_removed_password_leads_to_its_stored_dismissal(repo, audit, base):
    repo.commit({"pay.ts": CONNECT})
    head = repo.commit({"pay.ts": "pay();\n"})
    row = CONNECT.replace(WEAK, f"[REDACTED:connection-string:{hashlib.sha256(WEAK.encode()).hexdigest()[:8]}]")
    former = map_legacy_fingerprints(read_change(Repository.open(repo.path), base, head))
    assert former[audit().json["findings"][0]["fingerprint"]] == make_fingerprint(
        "pay.ts", "check:hardcoded_secret", row
    )


def test_a_secret_that_the_base_had_is_not_the_ranges(repo, audit):
    since = repo.commit({"pay.ts": PAY + CONNECT})
    repo.commit({"pay.ts": None, "moved.ts": PAY + CONNECT})
    repo.commit({"moved.ts": None})
    assert audit(since).code == 0


def test_a_private_key_is_not_taken_for_the_bases_by_its_first_row(repo, audit):
    def key(seed):
        body = base64.encodebytes(random.Random(0).randbytes(57) + random.Random(seed).randbytes(228)).decode()
        return "-----BEGIN OPENSSH " + f"PRIVATE KEY-----\n{body}-----END OPENSSH PRIVATE KEY-----\n"

    since = repo.commit({"old.pem": key(1)})
    repo.commit({"new.pem": key(2)})
    repo.commit({"new.pem": None})
    assert [each["file"] for each in audit(since).json["findings"]] == ["new.pem"]


def test_a_merged_branch_and_the_merge_itself_are_searched(repo, audit):
    repo.git("switch", "--quiet", "--create", "side")
    repo.commit({"side.ts": PAY})
    repo.commit({"side.ts": "side();\n"})
    repo.git("switch", "--quiet", "main")
    repo.commit({"main.ts": "main();\n"})
    repo.git("merge", "--quiet", "--no-commit", "side")
    repo.commit({"main.ts": CONNECT})
    repo.commit({"main.ts": "main();\n"})
    assert [each["file"] for each in audit().json["findings"]] == ["main.ts", "side.ts"]


def test_another_projects_commits_do_not_stop_this_one(repo, audit):
    since = repo.commit({".gandalf.toml": 'paths = ["web/"]\n', "web/a.ts": "a();\n", "admin/package.json": "{}"})
    repo.commit({"admin/a.ts": PAY, "web/b.ts": CONNECT})
    repo.commit({"admin/a.ts": None, "web/b.ts": None})
    assert [each["file"] for each in audit(since).json["findings"]] == ["web/b.ts"]


def test_the_same_diff_is_audited_afresh_when_its_commits_hold_a_secret(repo, audit):
    repo.commit({"pay.ts": "pay(1);\n"})
    clean = audit()
    repo.commit({"pay.ts": PAY})
    repo.commit({"pay.ts": "pay(1);\n"})
    leaking = audit()
    assert (clean.code, leaking.code, clean.json["change"] == leaking.json["change"]) == (0, 1, False)


@pytest.mark.parametrize(("depth", "code", "noted"), [(1, 0, True), (2, 1, True), (3, 1, False)])
def test_a_shallow_clone_searches_what_it_has_and_says_what_it_lacks(repo, audit, base, tmp_path, depth, code, noted):
    for text in ("pay(1);\n", PAY, "pay(2);\n"):
        repo.commit({"pay.ts": text})
    clone = repo.clone(tmp_path / "clone", f"--depth={depth}")
    clone.git("fetch", "--quiet", "--depth=1", "origin", base)
    result = audit(cwd=clone.path)
    assert (result.code, "shallow" in str(result.json["notes"])) == (code, noted)


@pytest.mark.parametrize(("limit", "value"), [("MAX_COMMITS", 2), ("MAX_BYTES", 1000)])
def test_a_limit_is_noted_and_leaves_out_the_oldest(repo, audit, monkeypatch, limit, value):
    monkeypatch.setattr(f"gandalf_cli.git.search.{limit}", value)
    for files in ({"long.ts": "long();\n" * 500}, {"pay.ts": PAY}, {"pay.ts": "pay();\n"}):
        repo.commit(files)
    result = audit()
    assert (result.code, "not searched for secrets" in str(result.json["notes"])) == (1, True)


class TestTypedText:
    def test_a_secret_of_the_repository_is_masked_and_other_words_stay(self, repo):
        head = repo.commit({"a.ts": f'const clientSecret =\n  "{SECRET}"; // because\n', "db.ts": CONNECT})
        masked = mask_typed(f"because of {head}: key={SECRET}, '{WEAK}' and {stripe_key()}", Repository.open(repo.path))
        assert (masked.startswith(f"because of {head}: key=["), masked.count("[REDACTED:")) == (True, 3)

    def test_so_is_one_that_a_recent_commit_took_out(self, repo):
        repo.commit({"a.ts": f'clientSecret = "{SECRET}";\n'})
        repo.commit({"a.ts": None})
        assert SECRET not in mask_typed(f"Revoked {SECRET}.", Repository.open(repo.path))

    def test_the_detector_alone_decides_where_there_is_nothing_to_search(self, repo, tmp_path):
        for repository in (None, Repository.open(repo.path), Repository(tmp_path / "gone", tmp_path / "gone")):
            assert stripe_key() not in mask_typed(f"\0 \udcff\udcffabcdef {stripe_key()}", repository)
