import gzip
import json

import pytest

from tests.support.changes import stripe_key
from tests.support.shop import REVIEWS, SHOP, open_table, secured_table

CHECKS = ("audit", "--checks-only", "--format", "json")


@pytest.fixture
def shop(repo):
    repo.commit(SHOP)
    return repo


@pytest.fixture
def blocked(shop):
    shop.commit({REVIEWS: open_table()})
    return shop


def places(result):
    return [(finding["file"], finding["line"]) for finding in result.json["findings"]]


def paths(result):
    return [file["path"] for file in result.json["files"]]


def test_a_blocked_change_exits_1_saves_its_report_and_says_what_to_do(blocked):
    result = blocked.gandalf(*CHECKS)
    assert (result.code, result.json["verdict"], places(result)) == (1, "BLOCKING", [(REVIEWS, 1)])
    assert all(f"gandalf {words}" in result.err for words in ("fix", "findings dismiss", "resolve"))
    assert "HEAD~1" in " ".join(result.json["notes"])
    assert len(list(blocked.path.glob(".git/gandalf/reports/*_BLOCKING.md"))) == 1
    assert blocked.git("status", "--porcelain") == ""


def test_the_json_report_has_the_fields_of_the_contract(blocked, gandalf):
    report = gandalf(*CHECKS).json
    assert report["schema"] == 1
    assert {"id", "project", "environment", "base", "head", "priority", "complete", "passed", "usage"} <= set(report)
    assert {"path", "status", "review", "reason"} <= set(report["files"][0])
    named = "id severity scope category owasp title file line end_line evidence explanation fix impacted source"
    assert {*named.split(), "fingerprint"} <= set(report["findings"][0])


def test_exit_codes(blocked, gandalf):
    assert gandalf(*CHECKS, "--advisory").code == 0
    blocked.commit({REVIEWS: secured_table()})
    assert gandalf(*CHECKS).code == 0
    unreviewed = gandalf("audit")
    assert (unreviewed.code, "--checks-only" in unreviewed.out) == (3, True)
    blocked.commit({"README.md": "More\n"})
    assert gandalf("audit").code == 0


def test_a_first_commit_is_compared_with_the_empty_tree(shop, gandalf):
    assert paths(gandalf(*CHECKS)) == sorted(SHOP)


def test_staged_changes_leave_out_the_work_tree(shop, gandalf):
    shop.write({REVIEWS: open_table()})
    shop.git("add", "--all")
    shop.write({REVIEWS: secured_table()})
    assert places(gandalf(*CHECKS, "--staged")) == [(REVIEWS, 1)]


def test_a_diff_is_audited_outside_a_repository(blocked, gandalf, tmp_path):
    result = gandalf(*CHECKS, "--diff", "-", stdin=blocked.git_bytes("show"), cwd=tmp_path)
    assert (result.code, "bare diff" in " ".join(result.json["notes"])) == (1, True)


def test_no_git_setting_or_attribute_hides_the_text(shop, gandalf):
    for setting in ("diff.noprefix true", "diff.external true", "color.ui always", "diff.hide.textconv true"):
        shop.git("config", *setting.split())
    hidden = {".gitattributes": "*.sql -diff\n*.ts diff=hide\n", "é.ts": f'\0pay("{stripe_key()}");\n'}
    shop.commit(hidden | {REVIEWS: open_table()})
    assert places(gandalf(*CHECKS)) == [(REVIEWS, 1), ("é.ts", 1)]


def test_a_change_cannot_relax_its_own_audit(shop, gandalf):
    shop.commit({REVIEWS: open_table(), ".gandalf.toml": "enabled = false\n"})
    result = gandalf(*CHECKS)
    assert (result.code, "not yet in force" in " ".join(result.json["notes"])) == (1, True)
    assert gandalf(*CHECKS, "--diff", "-", stdin=shop.git_bytes("show")).code == 1
    assert gandalf(*CHECKS, "--config", ".gandalf.toml").json["verdict"] == "SKIP"


def test_broken_settings_in_the_base_do_not_block_their_repair(shop, gandalf):
    shop.commit({".gandalf.toml": "languag = 'fr'\n"})
    assert gandalf(*CHECKS).code == 2
    shop.commit({".gandalf.toml": "language = 'fr'\n"})
    repaired = gandalf(*CHECKS)
    assert (repaired.code, "languag" in " ".join(repaired.json["notes"])) == (0, True)


def test_a_project_of_a_monorepo_is_its_paths_what_they_import_and_the_lock_file(repo, gandalf):
    repo.commit(
        {
            "package.json": '{"workspaces": ["apps/*", "packages/*"]}',
            "apps/web/.gandalf.toml": 'project = "web"\npaths = ["apps/web/"]\n',
            "apps/web/package.json": '{"name": "web", "dependencies": {"ui": "*"}}',
            "packages/ui/package.json": '{"name": "ui"}',
        }
    )
    own = ["apps/web/a.ts", "package-lock.json", "packages/ui/b.ts"]
    repo.commit(dict.fromkeys([*own, "apps/admin/c.ts"], "{}\n"))
    result = gandalf(*CHECKS, cwd=repo.path / "apps/web")
    assert (result.json["project"], paths(result)) == ("web", own)


def test_paths_that_match_no_file_skip_nothing(shop, gandalf):
    shop.commit({".gandalf.toml": 'paths = ["./supabase"]\n'})
    shop.commit({REVIEWS: open_table()})
    result = gandalf(*CHECKS)
    assert (result.code, "`paths` matches no file" in result.out) == (1, True)


def test_a_document_that_is_renamed_into_code_reaches_the_model_whole(shop, gandalf, model):
    shop.commit({"plan.md": "refund_everyone(orders)\n"})
    shop.commit({"plan.md": None, "plan.rb": "refund_everyone(orders)\n"})
    result = gandalf("audit", "--format", "json", env=model.env)
    assert (result.code, paths(result)) == (0, ["plan.md", "plan.rb"])
    assert "1+ refund_everyone(orders)" in model.requests[0].opening


@pytest.mark.parametrize(
    ("flags", "stdin", "cause"),
    [
        ("--diff -", b"Hello\n", "holds no diff"),
        ("--diff -", b"--- a/a\n+++ b/a\n@@ -1,3 +1,3 @@\n a\n", "cut short"),
        ("--diff missing.diff", b"", "missing.diff"),
        ("--base nowhere", b"", "unknown revision nowhere"),
        ("--base HEAD..HEAD --head HEAD", b"", "names the head already"),
        ("--diff=", b"", "empty"),
        ("--head=", b"", "empty"),
        ("--base=--output=x", b"", "unknown revision"),
        ("--config README.md --format pdf", b"", "--format"),
        ("--config lib/price.ts", b"", "TOML"),
        ("--project ../x", b"", "--project"),
        ("--staged --head HEAD", b"", "--staged"),
        ("--output no/where.json", b"", "does not exist"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(shop, gandalf, flags, stdin, cause):
    result = gandalf("audit", *flags.split(), stdin=stdin)
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err


def test_a_folder_that_is_no_repository(gandalf, tmp_path):
    result = gandalf("audit", cwd=tmp_path)
    assert (result.code, "not in a git repository" in result.err) == (2, True)


def test_a_shallow_clone_is_told_the_fetch_that_mends_it(blocked, gandalf, tmp_path):
    clone = blocked.clone(tmp_path / "shallow", "--depth=1")
    refused = gandalf(*CHECKS, cwd=clone.path)
    assert refused.code == 2
    clone.git(*refused.err.split("`")[1].split()[1:])
    assert gandalf(*CHECKS, cwd=clone.path).code == 1


def test_a_damaged_clone_is_told_the_file_that_it_lacks(shop, gandalf):
    shop.commit({".gandalf.toml": 'language = "en"\n'})
    blob = shop.git("rev-parse", "HEAD:.gandalf.toml")
    (shop.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    result = gandalf(*CHECKS)
    assert (result.code, "lacks the content of .gandalf.toml" in result.err) == (2, True)


def test_a_bundle_holds_the_context_and_no_secret(shop, gandalf, tmp_path):
    shop.commit({"app/cart.ts": 'import { price } from "../lib/price";\nshow(price);\n'})
    shop.commit({"lib/price.ts": f'export const price = get("{stripe_key()}");\n', REVIEWS: open_table()})
    assert gandalf("bundle", "--output", tmp_path / "b.json.gz").code == 0
    text = gzip.decompress((tmp_path / "b.json.gz").read_bytes()).decode()
    assert set(json.loads(text)["files"]) >= {"app/cart.ts", REVIEWS, *SHOP} - {"README.md"}
    assert stripe_key() not in text
    assert "diff" in gandalf("bundle", "--schema").json["required"]


def test_a_planted_secret_reaches_no_model_store_or_output(shop, gandalf, model):
    shop.commit({"lib/pay.ts": f'pay("{stripe_key()}");\n'}, f"Use {stripe_key()}")
    result = gandalf("audit", env=model.env)
    kept = "".join(path.read_text() for path in shop.path.glob(".git/gandalf/**/*") if path.is_file())
    assert (result.code, len(model.requests)) == (1, 1)
    assert stripe_key() not in result.out + result.err + kept + repr(model.requests)


def test_a_skipped_change_loads_little_and_starts_few_processes(shop, tmp_path):
    shop.commit({"README.md": "# Shop\n"})
    result = shop.gandalf("audit", env={"PYTHONPROFILEIMPORTTIME": "1", "GIT_TRACE": str(tmp_path / "trace")})
    loaded = {row.rpartition("|")[2].strip() for row in result.err.splitlines()}
    assert ("SKIP" in result.out, "pydantic" in loaded) == (True, True)
    assert not loaded & {"importlib.metadata", "tree_sitter", "jinja2", "rich", "urllib.request"}
    assert len((tmp_path / "trace").read_text().splitlines()) <= 16
