import pytest

from gandalf.errors import InputError
from gandalf.report.finding import Edit
from gandalf_cli.fix.editing.draft import DraftFiles
from gandalf_cli.fix.editing.unified_diff import apply_diff
from gandalf_cli.fix.workspace.patch import EditError, TreePatch
from tests.support.repo import Repo


def checked_out(draft):
    with draft.snapshot.checkout(draft.patch) as folder:
        return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_the_copy_holds_uncommitted_work_and_no_local_credentials(repo, copy):
    repo.commit({".gitignore": "*.key\n_version.py\n", "a.py": "old", "gone.py": "x"})
    repo.write({"staged.py": "staged"})
    repo.git("add", "staged.py")
    repo.write({"a.py": "new", "gone.py": None, "extra.py": "extra", "_version.py": "1", "a.key": "k", ".env": "A=1"})
    assert checked_out(copy()) == {
        ".gitignore": "*.key\n_version.py\n",
        "a.py": "new",
        "staged.py": "staged",
        "extra.py": "extra",
        "_version.py": "1",
    }


def test_ignored_files_that_the_settings_name_reach_the_tests_but_not_the_model(repo, copy):
    repo.commit({".gitignore": "build/\n"})
    repo.write({"build/types/a.ts": "a", "build/other": "b"})
    draft = copy(include=["build/types/"])
    assert set(checked_out(draft)) == {".gitignore", "build/types/a.ts"}
    assert set(DraftFiles(draft).paths) == {".gitignore"}


def test_dependencies_are_not_copied_even_where_git_does_not_ignore_them(repo, copy):
    repo.commit({"web/a.js": "a"})
    repo.write({"web/node_modules/x/index.js": "x", "env/pyvenv.cfg": "", "env/lib/x.py": "x"})
    draft = copy()
    assert set(checked_out(draft)) == {"web/a.js"}
    assert sorted(draft.snapshot.original.dependencies) == ["env", "web/node_modules"]


def test_a_submodule_is_copied_and_cannot_be_patched(repo, copy):
    Repo.create(repo.path / "vendor").commit({"lib.py": "x"})
    draft = copy({"a.py": "a"})
    assert set(checked_out(draft)) == {"a.py", "vendor/lib.py"}
    with pytest.raises(EditError, match="submodule"):
        draft.delete("vendor/lib.py")


def test_what_a_test_run_writes_is_gone_by_the_next(copy):
    draft = copy({"a.py": "a"})
    with draft.snapshot.checkout(TreePatch()) as folder:
        (folder / "a.py").write_text("spoilt")
    assert checked_out(draft) == {"a.py": "a"}


def test_a_state_folder_inside_the_repository_is_refused(repo, copy, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(repo.path / "state"))
    with pytest.raises(InputError, match="inside the repository"):
        copy()


def test_no_path_or_link_leads_out_of_the_copy_or_into_git(repo, copy, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "private.txt").write_text("private\n")
    repo.commit({".gitignore": "local.txt\ndist/\n", "moved/private.txt": "tracked\n"})
    repo.write({"local.txt": "private\n", "moved/private.txt": None})
    (repo.path / "moved").rmdir()
    for name, target in {"moved": outside, "file": outside / "private.txt", "up": "..", "hooks": ".git/hooks"}.items():
        (repo.path / name).symlink_to(target)
    draft = copy()
    paths = [
        *("../outside/private.txt", "a/../../outside/new.txt", str(outside / "private.txt"), "..\\outside\\new.txt"),
        *("file", "moved/private.txt", "moved/new.txt", "up/outside/private.txt", "hooks/pre-commit"),
        *(".git/config", ".git/hooks/pre-commit", ".GIT/config", "a/.git/config", ".git", "git~1/config"),
        *(".g\u200cit/config", "local.txt", "dist/new.js", "", "a\0b", "x" * 300),
    ]

    for path in paths:
        assert path not in DraftFiles(draft).paths
        with pytest.raises(EditError):
            draft.create(path, "x\n")
        with pytest.raises(EditError):
            draft.edit(Edit(path=path, search="", replace="x\n"))
        with pytest.raises(EditError):
            draft.delete(path)
        with pytest.raises(EditError):
            apply_diff(draft, f"--- /dev/null\n+++ {path}\n@@ -0,0 +1 @@\n+x\n")

    assert list(DraftFiles(draft).paths) == [".gitignore"]
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"private.txt": "private\n"}
