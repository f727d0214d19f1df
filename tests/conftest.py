import compileall
import gc
import os
import signal
import sys
import traceback
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.support")
pytest_plugins = [
    "tests.support.fast",
    "tests.support.command",
    "tests.support.model",
    "tests.support.stack",
    "tests.support.office",
    "tests.support.host_server",
]

_FOREIGN = ("ANTHROPIC_", "CLAUDE", "AWS_", "GANDALF_", "GIT_", "SSL_CERT_", "GITHUB_", "GITLAB_", "CI_")
_ISOLATED = {
    "ANTHROPIC_CONFIG_DIR": os.devnull,
    "ANTHROPIC_BASE_URL": "offline://unset",
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_DEFAULT_REGION": "eu-west-1",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    # No test speaks TLS, and each client of the model would load every authority's certificate.
    "SSL_CERT_DIR": os.devnull,
    # Commands ask the origin, and some tests name a real host as theirs.
    "GIT_ALLOW_PROTOCOL": "file:http",
    "GIT_CONFIG_GLOBAL": str(Path(__file__).with_name("support") / "gitconfig"),
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Tests",
    "GIT_AUTHOR_EMAIL": "tests@example.com",
    "GIT_COMMITTER_NAME": "Tests",
    "GIT_COMMITTER_EMAIL": "tests@example.com",
}
_MEMORY = "/dev/shm"


def _memory_has_room():
    """The tests make thousands of git repositories, which a disk takes a minute to write and delete.

    Docker's default has no room, and lets no script run.
    """
    if not os.access(_MEMORY, os.W_OK):
        return False
    found = os.statvfs(_MEMORY)
    return found.f_bavail * found.f_frsize > 2**30 and not found.f_flag & os.ST_NOEXEC


def pytest_configure(config):
    """No test, nor any process that it starts, sees the machine's credentials, git settings or CI job."""
    for name in [name for name in os.environ if name.startswith(_FOREIGN) or name == "CI"]:
        del os.environ[name]
    os.environ.update(_ISOLATED)
    if _memory_has_room():
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", _MEMORY)
    # Where Python is told to write no bytecode, each process would compile the product and the tests again.
    sys.dont_write_bytecode = False
    for folder in ("layers", "cli"):
        compileall.compile_dir(config.rootpath / folder, quiet=2)
    gc.set_threshold(100_000)
    # A script's background job ignores SIGINT, and so would each process that a test interrupts. A handler that
    # does nothing has the same effect here, and is not inherited.
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, lambda *_: None)


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart():
    """A check that cannot be imported would fail every test that audits."""
    try:
        from gandalf.checks.catalogue import all_checks

        all_checks()
    except Exception as error:
        raise pytest.UsageError(f"the checks cannot be loaded:\n{traceback.format_exc()}") from error


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """The service collects garbage, which is slow while all that earlier tests have loaded is searched too."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def repo(tmp_path):
    from tests.support.repo import Repo

    return Repo.create(tmp_path / "shop")


def pytest_sessionfinish(session):
    """CI installs every program that a test needs, so there a skip is a failure."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
