import pytest


@pytest.fixture
def origin(repo, tmp_path):
    repo.commit({})
    bare = repo.clone(tmp_path / "shop.git", "--bare")
    repo.git("remote", "add", "origin", str(bare.path))
    return bare


@pytest.fixture
def sharing(doctor):
    return lambda **options: doctor("--checks-only", **options)["sharing"]


def test_a_state_that_is_not_shared_is_a_fault_in_a_job_alone(origin, sharing):
    assert sharing().startswith("skipped: the state is this clone's alone: `gandalf share`")
    assert sharing(env={"CI": "true"}).startswith("warning: the state is not shared, so it ends with this job")


def test_a_write_is_tried_and_leaves_the_origin_as_it_was(origin, gandalf, sharing):
    gandalf("share")
    before = origin.git("for-each-ref")
    assert sharing().startswith("ok: this clone reads and writes")
    assert origin.git("for-each-ref") == before
    origin.write({"hooks/pre-receive": "#!/bin/sh\nexit 1\n"})
    (origin.path / "hooks/pre-receive").chmod(0o755)
    assert sharing().startswith("failed: this clone reads the shared state, and can record no decision")


def test_an_origin_that_is_down_fails_only_where_the_state_is_known_to_be_there(repo, origin, gandalf, sharing):
    away = origin.path.rename(origin.path.with_name("away"))
    assert sharing().startswith("warning: origin could not be reached")
    away.rename(origin.path)
    gandalf("share")
    origin.path.rename(away)
    assert sharing().startswith("failed: the state is shared, but origin could not be reached")
