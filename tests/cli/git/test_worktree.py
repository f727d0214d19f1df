"""The work tree is captured as `git add --all` would stage it, and the repository stays as it was."""

import gc
import os
import subprocess

import pytest

from gandalf.errors import InputError
from gandalf_cli.git import worktree
from gandalf_cli.git.repository import Repository
from tests.support.repo import Repo

FILES = {"a.ts": "a\n", "b.ts": "b\n", "web/c.ts": "c\n", "api/d.ts": "d\n", ".gitignore": "*.log\n"}


@pytest.fixture
def shop(repo):
    repo.commit(FILES)
    return repo


def capture(repo):
    """Fails if a byte of any repository or work tree beside it changes."""

    def everything():
        return {path: path.read_bytes() for path in repo.path.parent.rglob("*") if path.is_file()}

    before = everything()
    captured = worktree.capture_worktree(Repository.open(repo.path))
    assert everything() == before
    return captured


def changed(repo):
    """By path, the new text, or None for a file that is gone."""
    captured = capture(repo)
    repository = captured.scratch.repository
    paths = [file.path for file in repository.changed_files(repository.resolve("HEAD"), captured.tree, renames=False)]
    return dict.fromkeys(paths) | repository.tree(captured.tree).read(paths)


def test_it_is_the_tree_that_adding_everything_would_make(shop):
    shop.write({"a.ts": "staged\n", "gone.ts": "x\n", "intended.ts": "later\n", "forced.log": "kept\n"})
    shop.git("add", "--force", "a.ts", "gone.ts", "forced.log")
    shop.git("add", "--intent-to-add", "intended.ts")
    shop.git("update-index", "--split-index")
    shop.write({"a.ts": "edited again\n", "gone.ts": None, "b.ts": None, "api/d.ts": None, "debug.log": "ignored\n"})
    (shop.path / "api").rmdir()
    shop.write({"b.ts/inner.ts": "a folder now\n", "api": "a file now\n", ":(odd) *\nname é.ts": "odd\n"})
    (shop.path / "web/c.ts").chmod(0o755)
    (shop.path / "link").symlink_to("/nowhere")
    os.mkfifo(shop.path / "pipe")
    tree = capture(shop).tree
    shop.git("add", "--all")
    assert tree == shop.git("write-tree")


def test_an_edit_that_git_is_told_to_overlook_is_seen(shop):
    shop.git("update-index", "--assume-unchanged", "a.ts", "api/d.ts")
    shop.git("update-index", "--skip-worktree", "b.ts")
    shop.write({"a.ts": "one\n", "b.ts": "two\n", "api/d.ts": None})
    assert changed(shop) == {"a.ts": "one\n", "b.ts": "two\n", "api/d.ts": None}


def test_an_edit_in_the_very_moment_of_the_last_staging_is_seen(shop):
    shop.git("config", "core.trustctime", "false")
    os.utime(shop.path / "a.ts", (1e9, 1e9))
    shop.git("add", "a.ts")
    shop.write({"a.ts": "A\n"})
    for path in ("a.ts", ".git/index"):
        os.utime(shop.path / path, (1e9, 1e9))
    assert changed(shop) == {"a.ts": "A\n"}


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_what_a_sparse_checkout_leaves_out_is_not_deleted(shop, index):
    shop.git("sparse-checkout", "set", "--cone", index, "web")
    shop.write({"web/c.ts": "inside\n", "api/new.ts": "outside\n"})
    assert changed(shop) == {"web/c.ts": "inside\n", "api/new.ts": "outside\n"}


def test_a_linked_work_tree_has_its_own_files(shop, tmp_path):
    shop.git("worktree", "add", "--quiet", str(tmp_path / "linked"))
    shop.write({"a.ts": "in the first\n"})
    (linked := Repo(tmp_path / "linked")).write({"b.ts": "in the second\n"})
    assert changed(linked) == {"b.ts": "in the second\n"}


def test_line_ends_and_filters_apply_as_in_a_commit_and_no_hook_runs(shop):
    shop.commit({".gitattributes": "*.ts text\n*.up filter=upper\n"})
    shop.git("config", "core.safecrlf", "true")
    shop.git("config", "filter.upper.clean", "tr a-z A-Z")
    shop.write({"a.ts": "a\r\n", "b.ts": "new\r\n", "x.up": "loud\n"})
    shop.write({".git/hooks/post-index-change": "#!/bin/sh\necho ran > ran\n"})
    (shop.path / ".git/hooks/post-index-change").chmod(0o755)
    assert changed(shop) == {"b.ts": "new\n", "x.up": "LOUD\n"}


def test_a_file_that_git_cannot_take_is_an_error(shop):
    shop.git("config", "filter.broken.clean", "false")
    shop.git("config", "filter.broken.required", "true")
    shop.write({".gitattributes": "new.ts filter=broken\n", "new.ts": "x\n"})
    with pytest.raises(InputError, match="the work tree cannot be read"):
        capture(shop)


def test_work_in_other_repositories_is_named_and_a_moved_submodule_is_taken(shop, tmp_path):
    (library := Repo.create(tmp_path / "library")).commit({"lib.ts": "one\n"})
    shop.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", str(library.path), "lib")
    shop.commit({})
    assert capture(shop).notes == []
    Repo(shop.path / "lib").commit({"lib.ts": "two\n"})
    shop.write({"lib/draft.ts": "draft\n"})
    Repo.create(shop.path / "nested").write({"x.ts": "x\n"})
    assert list(changed(shop)) == ["lib"]
    assert "another repository: nested/, lib." in capture(shop).notes[0]


def test_a_conflict_must_be_resolved_whether_it_is_staged_or_committed_or_neither(shop, gandalf):
    shop.git("checkout", "--quiet", "-b", "other")
    shop.commit({"a.ts": "theirs\n"})
    shop.git("checkout", "--quiet", "main")
    shop.commit({"a.ts": "ours\n"})
    with pytest.raises(subprocess.CalledProcessError):
        shop.git("merge", shop.git("rev-parse", "other"))  # as in a pull, the markers are the automatic merge's
    marked = (shop.path / "a.ts").read_text()
    shop.write({"a.ts": "both\n"})
    assert changed(shop) == {"a.ts": "both\n"}

    def is_refused(*flags):
        done = gandalf("audit", "--worktree", "--checks-only", *flags)
        return done.code == 2 and "conflict markers are left in a.ts" in done.err

    shop.write({"a.ts": marked})
    assert is_refused()
    shop.git("add", "--all")
    assert is_refused()
    shop.git("commit", "--quiet", "--no-edit")
    assert is_refused("--base=HEAD~1") and not is_refused()
    shop.write({".gitattributes": "a.ts conflict-marker-size=32\n"})
    assert not is_refused("--base=HEAD~1")


@pytest.mark.parametrize(("folder", "file"), [("web/node_modules", "left/index.js"), ("env", "pyvenv.cfg")])
def test_dependencies_are_refused_until_they_are_ignored_or_the_projects_own(shop, folder, file):
    shop.write({f"{folder}/{file}": "x\n"})
    with pytest.raises(InputError, match=f"^{folder} holds dependencies.*add it to .gitignore"):
        capture(shop)
    shop.write({".gitignore": f"{folder}\n"})
    assert list(changed(shop)) == [".gitignore"]
    shop.commit({".gitignore": ""})
    shop.write({f"{folder}/more.js": "y\n"})
    assert changed(shop) == {f"{folder}/more.js": "y\n"}


def test_too_much_is_refused_before_it_is_read(shop, monkeypatch):
    with (shop.path / "dump.sql").open("wb") as file:
        file.truncate(2**33)
    with pytest.raises(InputError, match=r"dump\.sql is the largest file"):
        worktree.capture_worktree(Repository.open(shop.path))
    monkeypatch.setattr(worktree, "MAX_FILES", 2)
    shop.write({"dump.sql": None, "a.ts": "", "out/1.js": "", "out/2.js": ""})
    with pytest.raises(InputError, match="most of them in out"):
        capture(shop)


def test_the_copies_of_untracked_files_do_not_outlive_their_use(shop):
    shop.write({"private.txt": "mine\n"})
    folder = (captured := capture(shop)).scratch.index.parent
    assert folder.stat().st_mode & 0o077 == 0
    del captured
    gc.collect()
    assert not folder.exists()
