import subprocess

import pytest

from gandalf.change.limits import MAX_DIFF_BYTES, MAX_FILES
from gandalf.change.unified_diff.reader import decode_diff, read_diff
from gandalf.errors import InputError, TooLargeError

BEFORE = {"db/a.sql": "-- a/users note\nselect 1;\n\nselect 2;\n", "Ávila/[id] pay.py": "pay()\n"}
AFTER = {"db/a.sql": "select 1;\n\nselect 2;\n++ b/users\n", "Ávila/[id] pay.py": "pay(2)\n", "new.ts": "one"}
EXPECTED = {
    "db/a.sql": ([(4, "++ b/users")], ["-- a/users note"]),
    "Ávila/[id] pay.py": ([(1, "pay(2)")], ["pay()"]),
    "new.ts": ([(1, "one")], []),
}


def changes(data):
    files = read_diff(decode_diff(data))
    return {f.path: ([(line.new, line.text) for line in f.added], [line.text for line in f.removed]) for f in files}


@pytest.fixture
def changed(repo):
    repo.commit(BEFORE)
    repo.commit(AFTER, "Change\n\n- a list in the message\n+ and more\n@@ odd @@")
    return repo


@pytest.mark.parametrize(
    "command",
    [
        "diff HEAD~1",
        "diff --no-prefix HEAD~1",
        "diff -U0 HEAD~1",
        "-c diff.mnemonicPrefix=true diff HEAD~1",
        "-c core.quotepath=off diff HEAD~1",
        "show",
        "show --oneline",
        "diff --stat --summary --patch HEAD~1",
        "show --stat --patch",
        "format-patch --stdout -1",
    ],
)
def test_every_way_to_make_a_diff_reads_alike(changed, command):
    assert changes(changed.git_bytes(*command.split())) == EXPECTED


def test_every_way_to_save_a_diff_reads_alike(changed):
    diff = changed.git_bytes("diff", "HEAD~1")
    saved = [b"\xef\xbb\xbf" + diff, diff.replace(b"\n", b"\r\n"), diff.rstrip(), diff.replace(b"\n \n", b"\n\n")]
    saved += [diff.decode().encode("utf-16"), b"Here it is:\n```diff\n" + diff + b"```\n"]
    assert [changes(each) for each in saved] == [EXPECTED] * len(saved)


def test_a_terminals_padding_is_no_part_of_a_name_but_a_names_own_space_is(changed):
    padded = changed.git_bytes("diff", "HEAD~1").replace(b"\n", b"   \n")
    assert changes(padded).keys() == EXPECTED.keys()
    changed.commit({"new.ts": None, "new.ts ": "one", "b.ts ": "other"})
    assert changes(changed.git_bytes("diff", "HEAD~1")).keys() == {"new.ts ", "b.ts "}


def test_plain_diff_of_two_folders(repo):
    repo.write({f"old/{path}": text for path, text in BEFORE.items()} | {f"new/{p}": t for p, t in AFTER.items()})
    assert (
        changes(subprocess.run(["diff", "-ruN", "old", "new"], cwd=repo.path, capture_output=True).stdout) == EXPECTED
    )


def test_a_series_of_patches_is_one_change(changed):
    changed.commit({"new.ts": "zero\ntwo\n"})
    series, whole = changed.git_bytes("format-patch", "--stdout", "-2"), changed.git_bytes("diff", "HEAD~2")
    assert changes(series) == changes(whole)


def test_files_without_lines_are_accounted_for(repo):
    repo.commit({"old name.ts": "kept\n", "run.sh": "run\n", "gone": ""})
    (repo.path / "run.sh").chmod(0o755)
    repo.commit({"old name.ts": None, "new name.ts": "kept\n", "gone": None, "a.bin": b"\0\1", "l.py": b"caf\xe9\n"})
    for flags in ([], ["--binary"]):
        files = {f.path: f for f in read_diff(decode_diff(repo.git_bytes("diff", *flags, "HEAD~1")))}
        assert (files["new name.ts"].status, files["new name.ts"].old_path) == ("renamed", "old name.ts")
        assert (files["run.sh"].new_mode, files["gone"].status, files["a.bin"].binary) == ("100755", "deleted", True)
        assert files["l.py"].added[0].text == "caf\\xe9"


def test_a_diff_cut_inside_a_file_is_refused(changed):
    rows = changed.git_bytes("diff", "HEAD~1").splitlines(keepends=True)
    inside = [at for at in range(1, len(rows)) if not rows[at].startswith((b"diff --git", b"\\"))]
    assert len(inside) > 15
    for at in inside:
        with pytest.raises(InputError, match="cut short"):
            changes(b"".join(rows[:at]))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"Please deploy this\n", "holds no diff"),
        (b"diff --cc a.ts\n", "combined diff"),
        (b"\x1b[1mdiff --git a/a b/a\x1b[m\n", "--no-color"),
        (b"Property changes on: run.sh\n", "--patch-compatible"),
        (b"Only in new: a.ts\n", "-ruN"),
        (b"--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+b\n+unseen\n", "outside any hunk"),
    ],
)
def test_what_cannot_be_read_whole_is_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        changes(data)


@pytest.mark.parametrize(
    "notice",
    [
        "Les fichiers binaires a/app.dat et b/app.dat sont différents",
        "Nur in b: Makefile.",
        "b のみに存在: Makefile",
        "File a/lib is a directory while file b/lib is a regular file",
        "Files a/app.py and b/app.py differ",
        "Binary file app has changed",
    ],
)
@pytest.mark.parametrize("header", ["diff -ru a/a.md b/a.md", "diff --git a/a.md b/a.md"])
def test_a_line_that_may_stand_for_a_file_is_refused(header, notice):
    edit = f"{header}\n--- a/a.md\n+++ b/a.md\n@@ -1 +1 @@\n-a\n+b\n"
    for text in (f"{notice}\n{edit}", f"{edit}{notice}\n"):
        with pytest.raises(InputError, match="may stand for a file"):
            changes(text.encode())


def test_a_subversion_header_with_no_hunk_is_a_file_out_of_sight():
    header = "Index: {}\n" + "=" * 67 + "\n"
    edit = header.format("a.md") + "--- a.md\t(revision 1)\n+++ a.md\t(working copy)\n@@ -1 +1 @@\n-a\n+b\n"
    files = read_diff(header.format("moved.py") + edit + header.format("last.py"))
    assert [(file.path, file.binary) for file in files] == [("moved.py", True), ("a.md", False), ("last.py", True)]


def test_blank_text_is_an_empty_change():
    assert changes(b"") == changes(b"\r\n") == {}


def test_the_limits():
    many = "".join(f"--- a/{n}\n+++ b/{n}\n@@ -1 +1 @@\n-a\n+b\n" for n in range(MAX_FILES + 1))
    far = "".join(f"--- a/{n}\n+++ b/{n}\n@@ -20000 +20000 @@\n-a\n+b\n" for n in range(300))
    for data in (b"x" * (MAX_DIFF_BYTES + 1), many.encode(), far.encode()):
        with pytest.raises(TooLargeError):
            changes(data)
