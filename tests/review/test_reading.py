"""What the model's tools give of a real repository, standalone."""

import pytest

from gandalf.audit import audit
from gandalf.change.bundle import Bundle
from gandalf.change.change import Change
from gandalf.change.snapshot import MAX_FILE_BYTES
from gandalf.report.formats import ReportFormat, render
from gandalf.settings import Settings
from gandalf_cli.bundling.reading import read_change
from gandalf_cli.git.repository import Repository
from tests.support.changes import MemoryStore, make_run, random_text, stripe_key
from tests.support.model import Reply, call, finding, findings
from tests.support.repo import Repo

pytestmark = pytest.mark.slow

HANDLER = "package api\n\nfunc Refund(id string) error {\n\treturn pay.Refund(id)\n}\n"
GUARD = "package api\n\nfunc Guard(next Handler) Handler {\n\treturn requireAdmin(next)\n}\n"
BASE = {"api/refund.go": HANDLER, "api/guard.go": GUARD}
HEAD = {"api/refund.go": HANDLER.replace("Refund(id)", "RefundAll(id)")}
HIDING = {".gandalf.toml": 'hide_from_model = ["private/"]\n'}
PRIVATE = "the margin is 42 percent"


def read(path, **arguments):
    return call("read_file", path=path, **arguments)


def search(text, prefix=""):
    return call("search", text=text, prefix=prefix)


def review(model, repo, *calls, store=None, answer=None):
    """The report of the last commit, and what the calls gave."""
    repository = Repository.open(repo.path)
    change = read_change(repository, repository.resolve("HEAD~1"), repository.resolve("HEAD"))
    asking = Reply([block for each in calls for block in each.blocks])
    model.default = lambda request: asking if calls and request.step == 0 else answer or findings()
    report = audit(change, make_run(provider=model.provider, store=MemoryStore() if store is None else store))
    return report, model.requests[-1].last if model.requests else ""


def commit(repo, more=None, head=HEAD):
    repo.commit(BASE | (more or {}))
    repo.commit(head)


def sent(model):
    return str([request.body for request in model.requests])


def refused(report):
    return {each.asked: each.reason for each in report.refused_reads}


def test_a_file_that_nothing_imports_is_listed_read_and_searched(model, repo):
    commit(repo)
    report, text = review(
        model, repo, call("list_files", containing="GUARD"), read("api/guard.go"), search("requireadmin")
    )
    assert "\napi/guard.go\n" in text
    assert "4  \treturn requireAdmin(next)" in text
    assert "api/guard.go:4: return requireAdmin(next)" in text
    assert (report.verdict, report.refused_reads, report.notes) == ("APPROVED", [], [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_searched_however_it_was_saved(model, repo, encoding):
    commit(repo, {"Ávila/règles.cs": "// un\r\nvar Été = 1;\r\n".encode(encoding)})
    _, text = review(model, repo, search("ÉTÉ ="), read("Ávila/règles.cs"))
    assert "Ávila/règles.cs:2: var Été = 1;\n" in text
    assert "1  // un\n2  var Été = 1;\n" in text


def test_a_nul_does_not_make_text_binary(model, repo):
    commit(repo, {"api/zero.go": b'var zero = "\0"\n'})
    assert "api/zero.go:1:" in review(model, repo, search("var zero"))[1]


def test_a_changed_file_is_read_as_it_was(model, repo):
    lock = "".join(f"example.com/m{n} v1.0.0\n" for n in range(30))
    commit(repo, {"go.sum": lock}, HEAD | {"go.sum": lock.replace("m3 v1", "m3 v2"), "api/new.go": "package api\n"})
    _, text = review(model, repo, *(read(path, before=True) for path in ("api/refund.go", "go.sum", "api/new.go")))
    assert "return pay.Refund(id)" in text
    assert "RefundAll" not in text
    assert "4  example.com/m3 v1.0.0" in text
    assert "30  example.com/m29 v1.0.0" in text
    assert "It did not exist before." in text


def test_deleted_and_renamed_files_are_marked(model, repo):
    commit(
        repo,
        {"api/limit.go": "package limits\nvar perMinute = 5\n"},
        {"api/limit.go": None, "api/guard.go": None, "api/auth.go": GUARD},
    )
    _, text = review(model, repo, search("perMinute"), search("requireAdmin"), read("api/guard.go"))
    assert "api/limit.go:2 (deleted): var perMinute = 5" in text
    assert "api/auth.go:4: return" in text
    assert "api/guard.go:4" not in text
    assert "This file is renamed to api/auth.go in this change." in text


def test_only_what_is_committed_can_be_reached(model, repo, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "notes.txt"
    outside.write_text(PRIVATE)
    (repo.path / "link.txt").symlink_to(outside)
    (repo.path / "folder").symlink_to(outside.parent)
    commit(repo, {".gitignore": "ignored.txt\n", "ignored.txt": PRIVATE})
    repo.write({"untracked.txt": PRIVATE, "api/guard.go": PRIVATE})
    paths = [str(outside), f"../{outside.parent.name}/notes.txt", "api/../ignored.txt", "ignored.txt", "untracked.txt"]
    paths += [".git/config", "HEAD~1:api/refund.go", "api", "", "link.txt", "folder/notes.txt", "api/guard.go"]
    report, text = review(model, repo, *map(read, paths), search("margin"), search("notes.txt"), search("margin", ".."))
    assert PRIVATE not in sent(model)
    assert (text.count("There is no such tracked file"), text.count("No match.")) == (9, 2)
    assert refused(report) == dict.fromkeys(["link.txt", "folder/notes.txt"], "a symbolic link, which is not followed")


def test_secrets_and_their_copies_are_masked_and_cannot_be_probed(model, repo):
    key, token, password = stripe_key(), random_text(24, 7) + "9", "Summer" + "2031!x"
    files = {
        "ops/pay.rb": f'KEY = "{key}"\n',
        "ops/db.yml": f"client_secret: {token}\n",
        ".env": f"DB_PASSWORD={password}\n",
    }
    commit(repo, files | {"ops/run.rb": f'connect("{token}")\nlogin("{password}")\n'})
    _, text = review(model, repo, *map(read, [*files, "ops/run.rb"]), search("connect("), search("login("))
    assert 'ops/run.rb:1: connect("[REDACTED:copy:' in text
    assert not any(secret in sent(model) for secret in (key, token, password))

    _, text = review(model, repo, *(search(secret[:-3]) for secret in (key, token, password)))
    assert text.count("No match.") == 3


def test_a_copy_is_masked_among_more_tokens_than_can_be_looked_up(model, repo):
    token = random_text(24, 7) + "9"
    rows = [f'add("{random_text(20, seed)}7")' for seed in range(100, 350)] + [f'add("{token}")']
    commit(repo, {"ops/db.yml": f"client_secret: {token}\n", "ops/ids.rb": "\n".join(rows)})
    assert '251  add("[REDACTED:copy:' in review(model, repo, read("ops/ids.rb", start_line=251))[1]


def test_a_search_says_what_it_did_not_cover(model, repo):
    commit(repo, {"data/dump.txt": "x" * MAX_FILE_BYTES + "needle", "logo.png": b"\x89PNG\0", "blob": b"\0\xffneedle"})
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor/lib")
    repo.git("commit", "--quiet", "--message", "Add a submodule")
    (repo.path / "vendor/lib").mkdir(parents=True)
    repo.commit({"api/refund.go": HANDLER})
    report, text = review(
        model, repo, search("needle"), *map(read, ["data/dump.txt", "logo.png", "blob", "vendor/lib/a.go"])
    )
    assert "No match.\nNot searched: a submodule's files." in text
    assert all(part in text for part in ("Not searched: over the limit of 4 MB", "\ndata/dump.txt\n", "\nvendor/lib\n"))
    assert list(refused(report)) == ["vendor/lib", "vendor/lib/a.go", "blob", "logo.png", "data/dump.txt"]

    report, text = review(model, repo, search("needle", "vendor/lib/"), call("list_files", prefix="vendor/lib/src"))
    assert text.count("Those paths cannot be read: a submodule's files.") == 2
    assert list(refused(report)) == ['list_files("vendor/lib/src")', 'search("needle")']


def test_a_prefix_that_fits_no_path_is_not_taken_for_no_match(model, repo):
    commit(repo)
    assert review(model, repo, search("requireAdmin", "api/*.go"))[1].startswith("No path matches.")


def test_a_long_line_is_read_alone(model, repo):
    commit(repo, {"a.txt": f"one\n{'a ' * 5000}end\n{'b ' * 9000}\n"})
    report, text = review(model, repo, read("a.txt"), *(read("a.txt", start_line=n, end_line=n) for n in (2, 3)))
    assert (text.count("read it alone"), text.count("a end"), list(refused(report))) == (1, 1, ["a.txt:3"])


def test_another_projects_file_is_not_passed_off_as_its_base(model, repo):
    commit(
        repo,
        {".gandalf.toml": 'paths = ["api/"]', "web/package.json": "{}", "web/a.go": "old"},
        HEAD | {"web/a.go": "new"},
    )
    _, text = review(model, repo, read("web/a.go", before=True))
    assert "1  new" not in text


def test_a_copy_of_an_env_files_password_is_masked_in_the_change_too(model, repo):
    password = "Summer" + "2031!x"
    repo.commit(BASE | {".env.production": f"SMTP_PASSWORD={password}\n"})
    repo.commit({"api/mail.go": f'login("{password}")\n'}, f"Log in with {password}")
    report, _ = review(model, repo)
    assert 'login("[REDACTED:copy:' in model.requests[0].opening
    assert password not in sent(model) + report.model_dump_json()


def test_a_partial_clone_fetches_what_is_read_and_names_what_was_not_searched(model, repo, tmp_path_factory):
    commit(repo)
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = Repo(tmp_path_factory.mktemp("partial"))
    clone.git("clone", "--quiet", "--no-checkout", "--filter=blob:none", repo.path.as_uri(), ".")
    report, text = review(model, clone, search("requireAdmin"), read("api/guard.go"))
    assert "4  \treturn requireAdmin(next)" in text
    assert "api/guard.go:4:" in text or 'search("requireAdmin")' in refused(report)


def test_code_comes_first_among_the_matches_and_a_long_list_is_folded(model, repo):
    docs = {f"a/docs/guide-{n}/a-page-with-a-long-name-{n}.md": "call requireAdmin\n" for n in range(400)}
    commit(repo, docs | {f"a/icons/icon-{n}.png": b"\0" for n in range(50)})
    _, text = review(model, repo, search("requireAdmin"), call("list_files"))
    assert 'kind="matches">\napi/guard.go:4:' in text
    assert "There are more matches" in text
    assert "a/docs/guide-99/…\na/icons/*.png\napi/guard.go\n" in text


class TestHiding:
    def test_no_tool_gives_a_hidden_file_or_its_name(self, model, repo):
        commit(repo, HIDING | {"private/acme.go": PRIVATE})
        report, text = review(model, repo, call("list_files"), search("margin"), read("private/other.go"))
        assert PRIVATE not in sent(model)
        assert "acme" not in sent(model)
        assert "No match.\nNot searched: kept from the model" in text
        assert refused(report) == {"private/other.go": "kept from the model by hide_from_model"}

    def test_a_hidden_file_is_checked_and_counted_and_never_sent(self, model, repo):
        table = "create table public.margins (percent_of_acme int);\n"
        commit(
            repo,
            HIDING,
            HEAD
            | {
                "private/a.go": PRIVATE,
                "private/supabase/migrations/1_a.sql": table,
                "api/q.ts": 'db.from("margins");\n',
            },
        )
        report, _ = review(model, repo, read("private/a.go"), search("percent"))
        assert PRIVATE not in sent(model)
        assert "percent_of_acme" not in sent(model)
        hidden = next(file for file in report.files if file.path == "private/a.go")
        assert (hidden.review, hidden.reason, hidden.unread) == ("checks", "settings: hide_from_model", True)
        assert [each.source for each in report.findings] == ["check:table_without_rls"]

    def test_a_file_that_is_moved_out_is_reviewed_whole_without_its_past(self, model, repo):
        commit(repo, HIDING | {"private/a.go": GUARD * 3 + PRIVATE}, {"private/a.go": None, "api/a.go": GUARD * 3})
        report, _ = review(model, repo, read("api/a.go", before=True), read("private/a.go", before=True))
        assert report.complete
        assert "requireAdmin" in model.requests[0].opening
        assert PRIVATE not in sent(model)

    def test_a_bare_diff_that_moves_one_out_is_unreviewed(self, model):
        header = "diff --git a/private/a.go b/a.go\nsimilarity index 90%\nrename from private/a.go\nrename to a.go\n"
        bundle = Bundle(diff=f"{header}--- a/private/a.go\n+++ b/a.go\n@@ -1 +1 @@\n-{PRIVATE}\n+package api\n")
        report = audit(Change.read(bundle, Settings(hide_from_model=["private/"])), make_run(provider=model.provider))
        assert (report.verdict, model.requests) == ("INCOMPLETE", [])
        assert "--no-renames" in report.files[0].reason

    def test_a_change_cannot_hide_itself(self, model, repo):
        commit(repo, head=HEAD | {".gandalf.toml": 'hide_from_model = ["*"]\n'})
        review(model, repo)
        assert "RefundAll" in model.requests[0].opening


class TestRefusals:
    def test_those_of_a_bare_diff_are_in_the_report(self, model):
        model.script(Reply([*read("api/guard.go").blocks, *search("requireAdmin").blocks]))
        report = model.audit(HEAD, BASE, bare=True)
        assert "Not searched: not sent with this change." in model.requests[-1].last
        assert list(refused(report)) == ["api/guard.go", 'search("requireAdmin")']
        for form in (ReportFormat.TEXT, ReportFormat.MARKDOWN):
            assert "asked in vain for api/guard.go" in render(report, form)

    def test_a_reused_report_keeps_them_in_its_language(self, model):
        model.script(read("api/guard.go"))
        options = {"bare": True, "settings": 'language = "fr"', "run": {"store": MemoryStore()}}
        _, again = model.audit(HEAD, BASE, **options), model.audit(HEAD, BASE, **options)
        assert again.reused
        assert refused(again) == {"api/guard.go": "non envoyé avec cette modification"}
        assert "La revue a demandé en vain api/guard.go" in again.notes[-1]

    def test_a_call_past_the_limit_is_one(self, model, repo):
        commit(repo, {"long.txt": "a row of text\n" * 2000})
        report, _ = review(model, repo, *[read("long.txt")] * 12, read("api/guard.go"))
        assert refused(report)["api/guard.go"] == "past the limit of reading in one conversation"


class TestReuse:
    """The same diff, on a base that differs in a file outside the bundle."""

    def audit_twice(self, model, repo, asked, edit):
        store = MemoryStore()
        commit(repo, {"api/other.go": "package api\n"})
        review(model, repo, asked, store=store)
        commit(repo, edit)
        return review(model, repo, asked, store=store)

    @pytest.mark.parametrize("asked", [read("api/guard.go"), search("(next)")])
    def test_the_model_is_asked_again_when_what_it_read_has_changed(self, model, repo, asked):
        report, text = self.audit_twice(model, repo, asked, {"api/guard.go": GUARD.replace("requireAdmin", "anyone")})
        assert "anyone(next)" in text
        assert (report.reused, report.usage.stored_answers, report.usage.requests) == (False, 1, 1)

    def test_and_when_a_search_that_found_nothing_now_would(self, model, repo):
        report, text = self.audit_twice(model, repo, search("skipAuth"), {"api/other.go": "var skipAuth = true\n"})
        assert not report.reused
        assert "api/other.go:1:" in text

    @pytest.mark.parametrize("asked", [read("api/guard.go"), search("(next)")])
    def test_a_report_is_reused_when_only_other_files_have(self, model, repo, asked):
        report, _ = self.audit_twice(model, repo, asked, {"api/other.go": "package other\n"})
        assert (report.reused, len(model.requests)) == (True, 2)


def test_a_finding_in_a_file_beyond_the_bundle_goes_on_the_line_that_causes_it(model, repo):
    faulty = 'db.Exec("delete from orders where id = " + id)'
    commit(repo, {"pay/all.go": f"package pay\n\nfunc RefundAll(id string) error {{\n\treturn {faulty}\n}}\n"})
    edits = [{"path": "pay/all.go", "search": '= " + id', "replace": '= $1", id'}]
    report, _ = review(
        model, repo, read("pay/all.go"), answer=findings(finding("pay/all.go", faulty, line=4, edits=edits))
    )
    (found,) = report.findings
    assert (found.location, found.impacted, len(found.edits)) == ("api/refund.go:4", ["pay/all.go"], 1)
