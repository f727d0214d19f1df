import subprocess
from itertools import combinations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gandalf.change.diff import split_lines
from gandalf.change.secrets import KnownSecrets
from gandalf.report.finding import Edit
from gandalf_cli.fix.editing.draft import DraftFiles, restore, view
from gandalf_cli.fix.editing.unified_diff import apply_diff
from gandalf_cli.fix.workspace.patch import EditError
from tests.support.changes import stripe_key

BOM = b"\xef\xbb\xbf"


def edit(draft, path, search, replace):
    return draft.edit(Edit(path=path, search=search, replace=replace))


@pytest.mark.parametrize(
    ("before", "search", "replace", "after"),
    [
        (b"a = 1\r\nb = 2\r\n", "a = 1\nb = 2\n", "a = 1\nc = 0\nb = 3\n", b"a = 1\r\nc = 0\r\nb = 3\r\n"),
        (b"x = f(a, b)  # sum\r\ny\r\n", "a, b", "b, a", b"x = f(b, a)  # sum\r\ny\r\n"),
        (b"a\nb\n", "a\r\nb", "a\r\nc", b"a\nc\n"),
        (BOM + b"a\r\nb\r\n", "a", "z\na", BOM + b"z\r\na\r\nb\r\n"),
        (b"a\r\nb\nc\nd\r\ne\n", "c", "C", b"a\r\nb\nC\nd\r\ne\n"),
        (b"a\nb", "b", "c", b"a\nc"),
        (b"name = 'caf\xe9'  # old\n", "old", "new", b"name = 'caf\xe9'  # new\n"),
        (b"a\r\nb", "", "c\n", b"a\r\nb\r\nc\r\n"),
        (b"a\x0cb\nc\n", "c", "d", b"a\x0cb\nd\n"),
    ],
    ids=["lf-for-crlf", "part-of-line", "crlf-for-lf", "bom", "mixed", "no-end", "latin-1", "append", "form-feed"],
)
def test_an_edit_keeps_the_way_the_file_was_saved(copy, before, search, replace, after):
    assert edit(copy({"a.py": before}), "a.py", search, replace).read("a.py") == after


@settings(max_examples=60, deadline=None)
@given(st.lists(st.sampled_from([b"a", b"\n", b"\r\n", b"\r", b"\xe9", BOM, b"b\n"])).map(b"".join))
def test_a_view_that_is_not_edited_gives_the_same_bytes(data):
    seen = view(data, "a.txt", KnownSecrets())
    assert restore(data, seen, slice(None), split_lines(seen)) == data


def test_any_run_of_text_can_be_replaced(copy):
    text = "a\nb\nc"
    draft = copy({"a.txt": text})
    for (start, end), new in product(combinations(range(len(text) + 1), 2), ["", "x", "x\n", "\nx"]):
        if text[start:end] != "\n":
            assert edit(draft, "a.txt", text[start:end], new).text("a.txt") == text[:start] + new + text[end:]


@pytest.mark.parametrize(
    ("path", "search", "reason"),
    [
        ("a.py", "missing", "matches nowhere in a.py"),
        ("a.py", "x = 1", r"more than once in a.py \(lines 1 and 3\)"),
        ("a.py", "y  =  2", "white space only"),
        ("b.py", "x", "does not exist"),
        ("logo.png", "PNG", "binary"),
    ],
)
def test_an_edit_that_does_not_fit_says_why(copy, path, search, reason):
    draft = copy({"a.py": "x = 1\ny = 2\nx = 1\n", "logo.png": b"PNG\0"})
    with pytest.raises(EditError, match=reason):
        edit(draft, path, search, "z")


def test_a_whole_file_cannot_replace_one_that_exists(copy):
    with pytest.raises(EditError, match="exists already"):
        copy({"a.py": "x\n"}).create("a.py", "y\n")


def test_a_path_cannot_be_both_a_file_and_a_folder(copy):
    with pytest.raises(EditError, match="cannot both be files"):
        copy({"a.py": "x\n"}).create("lib", "x").create("lib/b.py", "y")


def test_an_edit_that_is_undone_leaves_no_patch(copy):
    assert not edit(edit(copy({"a.py": "x\n"}), "a.py", "x", "y"), "a.py", "y", "x").patch


class TestSecrets:
    SOURCE = f'key = "{stripe_key()}"\nretries = 1\n'

    def test_a_secret_beside_an_edit_stays_in_the_file_and_out_of_the_diff(self, copy):
        draft = copy({"pay.py": self.SOURCE})
        seen = DraftFiles(draft).read("pay.py")
        draft = edit(draft, "pay.py", seen, seen.replace("retries = 1", "retries = 2"))
        assert draft.read("pay.py").decode() == self.SOURCE.replace("retries = 1", "retries = 2")
        assert stripe_key() not in seen + draft.diff

    def test_a_secret_is_removed_by_quoting_its_marker(self, copy):
        draft = copy({"pay.py": self.SOURCE})
        marked = DraftFiles(draft).read("pay.py").split("\n")[0]
        assert edit(draft, "pay.py", marked, "key = load()").read("pay.py") == b"key = load()\nretries = 1\n"

    @pytest.mark.parametrize(("search", "replace"), [("key = ", "api = "), ("[REDACTED:", "")])
    def test_no_marker_or_piece_of_one_is_written(self, copy, search, replace):
        with pytest.raises(EditError, match="redaction marker"):
            edit(copy({"pay.py": self.SOURCE}), "pay.py", search, replace)

    def test_a_marker_is_not_copied_to_a_new_file(self, copy):
        draft = copy({"pay.py": self.SOURCE})
        with pytest.raises(EditError, match="redaction marker"):
            draft.create("keys.py", DraftFiles(draft).read("pay.py"))

    def test_an_env_file_is_not_uncovered_by_a_rename(self, copy):
        with pytest.raises(EditError, match="uncover"):
            apply_diff(copy({".env": "DB_PW=sunshine\n"}), "rename from .env\nrename to notes.txt\n")


class TestUnifiedDiffs:
    def test_wrong_numbers_and_counts_do_not_matter(self, copy):
        diff = "--- a/a.py\n+++ b/a.py\n@@ -40,9 +40,1 @@\n b\n-c\n+C\n\n@@ @@\n e\n+f\n"
        assert apply_diff(copy({"a.py": "a\r\nb\r\nc\r\nd\r\ne\r\n"}), diff).read("a.py") == (
            b"a\r\nb\r\nC\r\nd\r\ne\r\nf\r\n"
        )

    def test_a_right_number_settles_a_tie_and_a_wrong_one_does_not(self, copy):
        draft, diff = copy({"a.py": "x\ny\nx\n"}), "--- a.py\n+++ a.py\n@@ -{0} +{0} @@\n-x\n+z\n"
        assert apply_diff(draft, diff.format(3)).read("a.py") == b"x\ny\nz\n"
        with pytest.raises(EditError, match="more than once"):
            apply_diff(draft, diff.format(2))

    def test_what_git_writes_gives_the_same_files_and_git_takes_the_result(self, repo, copy):
        long = "".join(f"line {number}\n" for number in range(20))
        draft = copy({"a b.sql": "-- a/users note\nselect 1", "gone.py": "x\n", "old.py": long, "é.py": "1\r\n"})
        head = {"a b.sql": "select 2\n", "gone.py": None, "old.py": None, "new.py": long + "more\n", "é.py": "2\r\n"}
        repo.commit(head | {"lib/[id].ts": "made"})
        diff = repo.git_bytes("show", "--format=").decode()
        repo.commit({"empty.py": ""})
        expected = repo.git("rev-parse", "HEAD^{tree}")
        repo.git("reset", "--quiet", "--hard", "HEAD~2")

        patched = apply_diff(draft, diff).create("empty.py", "")

        subprocess.run(["git", "apply", "--index"], input=patched.diff.encode(), cwd=repo.path, check=True)
        assert repo.git("write-tree") == expected

    @pytest.mark.parametrize(
        ("diff", "reason"),
        [
            ("please fix it", "no unified diff"),
            ("--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-nope\n+y\n", "hunk 1 of a.py matches nowhere"),
            ("--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x\noops\n+y\n", "outside any hunk"),
            ("new file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+..\n", "link"),
            ("diff --git a/a.py b/a.py\nold mode 100644\nnew mode 100755\n", "mode"),
        ],
    )
    def test_a_diff_that_does_not_fit_says_why(self, copy, diff, reason):
        with pytest.raises(EditError, match=reason):
            apply_diff(copy({"a.py": "x\n"}), diff)
