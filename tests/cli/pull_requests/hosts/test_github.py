import pytest

from gandalf.errors import InputError
from gandalf_cli.pull_requests.hosts.environment import find_host
from gandalf_cli.pull_requests.hosts.host import Lines, OutsideDiffError, ReadOnlyError
from tests.support.github_server import Run


@pytest.fixture
def host_server(github):
    return github


@pytest.fixture
def run(pull, github):
    pull.job()
    return github.runs[0]


def run_again(pull, **variables):
    return find_host(pull.job("issue_comment") | variables).run_check_again()


def during_waits(monkeypatch, happen):
    monkeypatch.setattr("gandalf_cli.pull_requests.hosts.github_runs.sleep", lambda _: happen())


def test_an_app_does_not_have_the_rights_of_the_person_with_its_name(host, pull):
    pull.say("alice", "Hello")
    pull.say("alice[bot]", "/gandalf")
    app = host.threads()[1].comments[0]
    assert (app.author, host.may_write(app)) == ("alice[bot]", False)


def test_a_login_that_was_given_up_or_has_passed_to_someone_else_may_not_write(host, pull, github):
    pull.say("bob", "/gandalf")
    comment = host.threads()[0].comments[0]
    github.user_ids["bob"] = 1
    assert not host.may_write(comment)
    del github.user_ids["bob"]
    assert not host.may_write(comment)


def test_a_range_cannot_span_two_hunks(host):
    with pytest.raises(OutsideDiffError):
        host.post_inline(Lines("cart.ts", 10, 42), "A finding")


@pytest.mark.parametrize("conclusion", ["failure", "success", "cancelled"])
def test_the_pull_requests_run_is_repeated_however_it_ended(pull, run, github, conclusion):
    run.conclusion = conclusion
    assert run_again(pull)
    assert github.reruns == [run]


def test_it_is_the_latest_run_of_the_checks_workflow_for_this_fork_and_head(github, shop):
    github.page_size = 1
    fork, other_fork, own = (github.open(shop, "feature", fork=each) for each in (True, True, False))
    head = fork.head
    wanted = Run(2, fork, head, "gandalf-web.yml")
    github.runs += [
        Run(1, fork, head, "gandalf-web.yml"),
        wanted,
        Run(3, other_fork, head, "gandalf-web.yml"),
        Run(4, own, head, "gandalf-web.yml"),
        Run(5, fork, "0" * 40, "gandalf-web.yml"),
        Run(6, fork, head, "gandalf-web.yml", event="push"),
        Run(7, fork, head, "gandalf.yml"),
    ]
    assert run_again(fork, GANDALF_CHECK_WORKFLOW="gandalf-web.yml")
    assert github.reruns == [wanted]


def test_a_run_in_progress_is_waited_for_and_then_repeated(pull, run, github):
    run.busy = 3
    assert run_again(pull)
    assert (github.reruns, github.waits) == ([run], [10, 10, 10])


@pytest.mark.parametrize("meanwhile", ["push", "rerun"])
def test_a_run_that_starts_during_the_wait_will_do(pull, run, github, monkeypatch, meanwhile):
    run.busy = 3
    change = (pull, "branch", "main") if meanwhile == "push" else (run, "attempt", 2)
    during_waits(monkeypatch, lambda: setattr(*change))
    assert run_again(pull)
    assert github.writes == []


def test_a_run_that_another_comments_job_has_just_restarted_will_do(pull, run, github, monkeypatch):
    authorize = github.authorize

    def restart_first(request):
        if request.method == "POST":
            run.attempt, run.busy = 2, 5
        authorize(request)

    monkeypatch.setattr(github, "authorize", restart_first)
    assert run_again(pull)
    assert (github.reruns, len(github.writes)) == ([], 1)


def test_a_run_is_repeated_once_though_the_reply_is_lost(pull, run, github):
    github.fail(502, on="rerun", after_work=True)
    assert run_again(pull)
    assert len(github.writes) == 1


@pytest.mark.parametrize(
    ("name", "value"), [("days_old", 31), ("conclusion", "action_required"), ("busy", 1000), ("head", "0" * 40)]
)
def test_a_run_that_cannot_or_must_not_be_repeated_is_left(pull, run, github, monkeypatch, name, value):
    monkeypatch.setattr("gandalf_cli.pull_requests.hosts.github_runs._MAX_POLLS", 2)
    setattr(run, name, value)
    assert not run_again(pull)
    assert github.reruns == []


def test_a_missing_permission_or_workflow_is_named(pull, run, github):
    github.permissions.remove("actions")
    with pytest.raises(ReadOnlyError, match="actions: write"):
        run_again(pull)
    with pytest.raises(InputError, match=r"no workflow `check\.yml`.*GANDALF_CHECK_WORKFLOW"):
        run_again(pull, GANDALF_CHECK_WORKFLOW="check.yml")


def test_requests_name_the_version_of_the_api(host, github):
    host.pull_request()
    assert github.requests[-1].headers.get("x-github-api-version") == "2022-11-28"
