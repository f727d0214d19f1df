"""Pages, rate limits and outages, on both hosts."""

import time
from email.utils import formatdate

import pytest

from gandalf.errors import InputError, TooLargeError
from gandalf_cli.pull_requests.hosts.api import MAX_WAIT, HostApi
from gandalf_cli.pull_requests.hosts.environment import find_host
from gandalf_cli.pull_requests.hosts.host import HostDownError, Lines
from tests.support.gitlab_server import GitLabServer
from tests.support.host_server import WRITE_TOKEN, Fault, Reply

CREATE = "POST .*/(comments|notes|discussions|replies)$"


def answer(server, *reply):
    """The next reply is one that the host itself would not give."""
    server.description = None
    server.faults.append(Fault("", 1, lambda _: Reply(*reply)))


def posts(server):
    return len([each for each in server.writes if each.method == "POST"])


@pytest.mark.parametrize(("kind", "waits"), [("primary", [40, 40]), ("secondary", [40, 40]), ("untold", [60, 120])])
def test_a_rate_limit_is_waited_out_for_as_long_as_the_host_says(host, pull, kind, waits):
    for on in (CREATE, "graphql|GET .*discussions"):
        host, pull.server.waits[:] = find_host(pull.job()), []
        pull.server.rate_limit(40, times=2, on=on, kind=kind)
        host.post_inline(Lines("cart.ts", 10, 10), on)
        assert host.threads()[-1].comments[0].body == on
        assert pull.server.waits == pytest.approx(waits, abs=2)
    assert len(pull.inline) == 2


def test_a_limit_that_lasts_too_long_is_not_waited_for(host, host_server):
    host_server.rate_limit(1790, kind="primary")
    with pytest.raises(HostDownError, match="rate limit is used up: run the job again in 30 min"):
        host.pull_request()
    assert host_server.waits == []


def test_the_waits_of_a_job_are_bounded_together(host, host_server):
    host_server.rate_limit(MAX_WAIT - 10)
    host.post("First")
    host_server.rate_limit(20)
    with pytest.raises(HostDownError):
        host.post("Second")
    assert host_server.waits == [MAX_WAIT - 10]


def test_a_limit_that_never_lifts_is_given_up(host, host_server):
    host_server.rate_limit(0, times=1000)
    with pytest.raises(HostDownError):
        host.pull_request()
    assert len(host_server.requests) == 5


def test_a_time_to_come_back_at_is_read_whatever_this_machines_clock_says(host, host_server, monkeypatch):
    monkeypatch.setattr("gandalf_cli.pull_requests.hosts.api.time", lambda: 0)
    answer(host_server, 429, {}, {"Retry-After": formatdate(time.time() + 30, usegmt=True)})
    host.pull_request()
    assert host_server.waits == [pytest.approx(30, abs=2)]


def test_a_read_and_an_edit_are_tried_again(host, pull):
    host.post("First")
    pull.server.fail(None)
    pull.server.fail(503)
    (thread,) = host.threads()
    pull.server.fail(504, after_work=True)
    host.edit(thread, thread.comments[0], "Second")
    assert ([note.body for note in pull.comments], pull.server.waits) == (["Second"], [1, 4, 1])


def test_an_outage_that_lasts_is_an_error(host, host_server):
    host_server.fail(502, times=1000)
    with pytest.raises(HostDownError, match=r"did not answer \(502 Bad Gateway\): run the job again"):
        host.pull_request()
    assert len(host_server.requests) == 4


@pytest.mark.parametrize("status", [502, 504, None])
def test_a_comment_that_was_posted_before_the_host_failed_is_not_posted_again(host, pull, status):
    for write in (
        lambda: host.post("Summary\r\n"),
        lambda: host.post_inline(Lines("cart.ts", 10, 10), "A finding"),
        lambda: host.reply(host.threads()[1], "Mended"),
    ):
        pull.server.fail(status, on=CREATE, after_work=True)
        write()
    assert ([len(thread.notes) for thread in pull.threads], posts(pull.server)) == ([1, 2], 3)


def test_a_comment_that_the_host_failed_to_post_is_sent_again_though_the_same_words_are_there(host, pull):
    pull.say("bob", "Summary")
    thread = pull.say_inline(pull.server.bot, "A finding", "cart.ts", 10)
    pull.say(pull.server.bot, "Mended", thread)
    for write in (lambda: host.post("Summary"), lambda: host.reply(host.threads()[1], "Mended")):
        pull.server.fail(500, on=CREATE)
        write()
    assert [len(thread.notes) for thread in pull.threads] == [1, 3, 1]


@pytest.mark.parametrize("status", [504, None])
def test_a_comment_that_the_host_may_still_be_working_on_is_never_sent_again(host, pull, status):
    pull.server.fail(status, on=CREATE)
    with pytest.raises(HostDownError):
        host.post("Summary")
    assert posts(pull.server) == 1


def test_a_comment_that_never_left_is_sent_again(gitlab, tmp_path):
    with GitLabServer(tmp_path) as gone:
        pass
    looks = []
    with pytest.raises(HostDownError, match="did not answer"):
        HostApi("GitLab", gone.url, WRITE_TOKEN, "").create("/notes", {}, lambda: bool(looks.append("look")))
    assert (len(looks), gitlab.waits) == (4, [1, 4, 15, 0])


def test_the_token_follows_neither_a_link_nor_a_redirect_to_another_origin(gitlab, shop, tmp_path):
    pull = gitlab.open(shop, "feature")
    host = find_host(pull.job())
    for number in range(3):
        pull.say("bob", str(number))
    with GitLabServer(tmp_path) as other:
        gitlab.page_size, gitlab.public_url = 1, other.url
        assert len(host.threads()) == 3
        answer(gitlab, 307, {}, {"Location": f"{other.url}/api/v4/user"})
        with pytest.raises(InputError, match="check the API's address"):
            host.threads()
    assert other.requests == []


def test_pages_that_lead_in_a_circle_end(gitlab, shop):
    host = find_host(gitlab.open(shop, "feature").job())
    answer(gitlab, 200, [], {"Link": f'<{gitlab.url}?per_page=100>; rel="next"'})
    with pytest.raises(HostDownError, match="circle"):
        host.threads()


def test_a_token_that_is_refused_gets_a_remedy_and_no_second_try(pull):
    job = {name: "expired-one" if name.endswith("_TOKEN") else value for name, value in pull.job().items()}
    with pytest.raises(InputError, match=r"refused GET .*: set .*_TOKEN") as refused:
        find_host(job).pull_request()
    assert "expired-one" not in str(refused.value)
    assert len(pull.server.requests) == 1


def test_what_a_proxy_says_is_one_line_without_the_token(host, host_server):
    answer(host_server, 400, {"message": f"bad header\n::error::Bearer {WRITE_TOKEN}\x1b[2J"})
    with pytest.raises(InputError, match=r"\(bad header ::error::Bearer … \[2J\)$"):
        host.pull_request()


def test_a_proxys_page_is_no_answer_and_its_size_limit_counts(host, host_server):
    answer(host_server, 200, "<h1>Sign in</h1>")
    with pytest.raises(HostDownError, match=r"is not Git(Hub|Lab)'s API"):
        host.pull_request()
    answer(host_server, 413, "<h1>Too large</h1>")
    with pytest.raises(TooLargeError):
        host.post("Summary")
