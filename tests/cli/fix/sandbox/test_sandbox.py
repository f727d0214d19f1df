import fcntl
import json
import shlex
import shutil
import socket
import sys
import time
import venv

import pytest

from gandalf.errors import InputError
from gandalf.report.finding import Edit
from gandalf_cli.fix.sandbox.choice import Unconfined, find_sandbox
from gandalf_cli.fix.verifying.suite import RunResult, Suite
from tests.support.changes import stripe_key

PYTHON = shlex.quote(sys.executable)


def run(sandbox, draft, command, timeout=60):
    return Suite(draft.snapshot, sandbox, [command], timeout).run(draft.patch)[0]


@pytest.fixture(params=["bubblewrap", "unconfined"])
def either(request):
    return Unconfined() if request.param == "unconfined" else request.getfixturevalue("bubblewrap")


def test_a_listener_on_loopback_is_out_of_reach(bubblewrap, copy):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        draft = copy({"dial.py": f"import socket\nsocket.create_connection({listener.getsockname()}, 5)\n"})
        assert run(Unconfined(), draft, f"{PYTHON} dial.py").passed
        assert "ConnectionRefusedError" in run(bubblewrap, draft, f"{PYTHON} dial.py").stderr


def test_planted_credentials_are_out_of_reach(bubblewrap, repo, copy, tmp_path, monkeypatch):
    home = tmp_path / "home"
    planted = [home / ".aws/credentials", home / ".local/share/token", home / ".cargo/credentials.toml"]
    tools = [home / ".local/bin/mytool", home / ".cargo/bin/othertool"]
    repo.commit({".gitignore": ".env.local\n"})
    planted += [repo.path / ".env.local", repo.path / ".git/credentials"]
    for path in planted + tools:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("#!/bin/sh\necho ran\n" if path in tools else "planted\n")
        path.chmod(0o700)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("DEPLOY_HOOK", "planted")
    monkeypatch.setenv("PATH", ":".join(str(tool.parent) for tool in tools), prepend=":")
    command = f"mytool; othertool; env | grep DEPLOY; cat {shlex.join(map(str, planted))}"

    assert run(Unconfined(), copy(), command).stdout.count("planted") == len(planted)
    assert run(bubblewrap, copy(), command).stdout == "ran\nran"


def test_nothing_outside_the_copy_is_written(bubblewrap, repo, copy, tmp_path, monkeypatch):
    lent = tmp_path / "lent"
    lent.mkdir()
    monkeypatch.setenv("GANDALF_SANDBOX_PATHS", str(lent))
    repo.commit({"a.txt": "a"})
    repo.write({"node_modules/x/index.js": "x"})
    (repo.path / "link").symlink_to(tmp_path / "linked.txt")
    targets = [tmp_path / "new.txt", lent / "new.txt", repo.path / "a.txt", "link", "node_modules/x/index.js"]

    done = run(bubblewrap, copy(), "".join(f"echo spoilt > {target}; " for target in targets) + "cat a.txt")

    assert done.stdout == "spoilt"
    assert done.stderr.count("Read-only file system") == 2
    assert [path.read_text() for path in (repo.path / "a.txt", repo.path / "node_modules/x/index.js")] == ["a", "x"]
    assert not [*tmp_path.glob("*.txt"), *lent.iterdir()]


def test_the_tests_have_no_capabilities_even_under_root(bubblewrap, copy):
    assert int(run(bubblewrap, copy(), "grep CapEff /proc/self/status").stdout.split()[1], 16) == 0


def test_a_hanging_test_is_killed_with_its_children(either, copy, tmp_path, monkeypatch):
    """The children share a lock, which is free once the last of them is dead."""
    if not all(map(shutil.which, ("flock", "setsid", "ps"))):
        pytest.skip("flock, setsid or ps is not installed")
    lock = tmp_path / "lock"
    lock.touch()
    monkeypatch.setenv("GANDALF_SANDBOX_PATHS", str(lock))
    command = f"exec 9< {lock}; flock 9; trap '' TERM; sleep 90 & setsid sleep 90 & echo started; sleep 90"

    done = run(either, copy(), command, timeout=2)

    assert (done.result, done.stdout) == (RunResult.TIMED_OUT, "started")
    started = time.monotonic()
    with lock.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
    assert time.monotonic() - started < 45


def test_a_child_left_in_the_background_does_not_hold_up_a_pass(either, copy):
    assert run(either, copy(), "sleep 90 & echo done", timeout=45).seconds < 45


@pytest.mark.parametrize("install", ["editable", "finder", "copied"])
def test_an_installed_project_is_imported_from_the_patched_copy(either, repo, copy, install):
    repo.commit({"src/shop/__init__.py": "PRICE = 'original'\n", ".gitignore": ".venv/\n"})
    venv.create(repo.path / ".venv", symlinks=True)
    site = next(repo.path.glob(".venv/lib/*/site-packages"))
    records = {
        "editable": {"shop.pth": f"{repo.path}/src\n"},
        "finder": {"__editable___shop_finder.py": f"MAPPING = {{'shop': '{repo.path}/src/shop'}}\n"},
        "copied": {
            "shop/__init__.py": "PRICE = 'original'\n",
            "shop-1.dist-info/direct_url.json": json.dumps({"url": repo.path.as_uri(), "dir_info": {}}),
        },
    }
    repo.write({site / name: text for name, text in (records[install] | {"vat.py": "RATE = 20\n"}).items()})
    draft = copy().edit(Edit(path="src/shop/__init__.py", search="original", replace="patched"))

    assert run(either, draft, "python -c 'import shop, vat; print(shop.PRICE, vat.RATE)'").stdout == "patched 20"


@pytest.mark.parametrize("absolute", [False, True])
def test_a_workspace_link_leads_to_the_patched_copy(either, node, repo, copy, absolute):
    repo.commit({"packages/ui/index.js": "module.exports = 'original'\n", ".gitignore": "node_modules\n"})
    repo.write({"node_modules/vite/index.js": "module.exports = 'vite'\n", "node_modules/@shop/.keep": ""})
    (repo.path / "node_modules/@shop/ui").symlink_to(repo.path / "packages/ui" if absolute else "../../packages/ui")
    draft = copy().edit(Edit(path="packages/ui/index.js", search="original", replace="patched"))

    done = run(either, draft, """mkdir node_modules/.vite-temp && node -p 'require("@shop/ui") + require("vite")'""")

    assert done.stdout == "patchedvite"
    assert not (repo.path / "node_modules/.vite-temp").exists()


@pytest.mark.parametrize(
    ("command", "result"),
    [
        (f"{PYTHON} -m unittest", RunResult.NO_TESTS),
        ("echo 'no tests ran in 0.01s'; exit 5", RunResult.NO_TESTS),
        ("echo '3 skipped, 1 warning in 0.01s'", RunResult.NO_TESTS),
        ("echo 'No tests found, exiting with code 0'", RunResult.NO_TESTS),
        ("printf '# pass 0\\n# fail 1\\n'; exit 1", RunResult.FAILED),
        ("echo 'No test files found'; echo 'Tests  4 passed'", RunResult.PASSED),
        ("no-such-runner", RunResult.NOT_FOUND),
    ],
)
def test_a_run_in_which_no_test_ran_is_not_green(copy, command, result):
    assert run(Unconfined(), copy(), command).result is result


def test_output_is_redacted_and_cut_to_its_end(copy):
    draft = copy({".env": "DATABASE_HOST=db.internal.example\n", "pay.py": stripe_key()})
    done = run(Unconfined(), draft, "seq 200000; cat .env pay.py; seq 3000 >&2").shortened()
    assert (len(done.stdout), len(done.stderr)) == (4000, 2000)
    assert done.stdout.count("[REDACTED:") == 2
    assert "db.internal" not in done.stdout and stripe_key() not in done.stdout


class TestContainers:
    """A stand-in for the engine records what it is asked. No real engine is involved."""

    @pytest.fixture
    def engine(self, tmp_path, monkeypatch):
        folder = tmp_path / "programs"
        folder.mkdir()
        for name in ("git", "sleep"):
            (folder / name).symlink_to(shutil.which(name))
        monkeypatch.setenv("PATH", str(folder))

        def install(name, on_run=":"):
            script = f'#!/bin/sh\nprintf "%s\\0" "$@" > {folder}/$1.args\n[ "$1" != run ] || {on_run}\n'
            (folder / name).write_text(script)
            (folder / name).chmod(0o755)
            return lambda verb: (folder / f"{verb}.args").read_text().split("\0")[:-1]

        return install

    def test_with_no_sandbox_the_refusal_says_how_to_get_one(self, engine):
        with pytest.raises(InputError, match=r"podman: not installed.*apt install bubblewrap.*--no-sandbox"):
            find_sandbox("node:22")

    @pytest.mark.parametrize("name", ["docker", "podman"])
    def test_the_container_is_confined_and_sees_the_copy_in_place_of_the_repository(self, engine, repo, copy, name):
        asked = engine(name)
        repo.write({"node_modules/x/index.js": "x"})
        draft = copy()

        assert run(find_sandbox("node:22"), draft, "npm test").passed

        options, inside = asked("run")[: asked("run").index("--")], asked("run")[asked("run").index("--") + 1 :]
        assert {"--network=none", "--read-only", "--cap-drop=ALL", "--pull=never"} <= set(options)
        assert [option for option in options if option.startswith("--mount")] == [
            f'--mount=type=bind,"source={draft.snapshot.scratch}/checkout","target={repo.path}"',
            f'--mount=type=bind,"source={repo.path}/node_modules","target={repo.path}/node_modules",readonly',
        ]
        assert inside[0] == "node:22" and inside[-1].endswith("\nnpm test")

    def test_a_container_is_removed_at_the_time_limit(self, engine, copy):
        asked = engine("docker", on_run="sleep 90")
        assert run(find_sandbox("node:22"), copy(), "npm test", timeout=1).result is RunResult.TIMED_OUT
        assert asked("rm") == ["rm", "--force", asked("run")[1].removeprefix("--name=")]
