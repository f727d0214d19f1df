import pytest


@pytest.fixture
def audit(gandalf, repo):
    """Commits the files, and gives the JSON report of that commit, with the exit code under `code`."""

    def run(files, *flags, **options):
        repo.commit(files)
        done = gandalf("audit", "--base", "HEAD~1", "--checks-only", "--format", "json", *flags, **options)
        assert done.out, done.err
        return done.json | {"code": done.code}

    return run
