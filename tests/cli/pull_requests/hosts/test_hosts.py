"""What both hosts do alike."""

import pytest

from gandalf.errors import TooLargeError
from gandalf_cli.pull_requests.hosts.environment import find_host
from gandalf_cli.pull_requests.hosts.host import Lines, OutsideDiffError, PullRequest, ReadOnlyError


def bodies(host):
    return [[comment.body for comment in thread.comments] for thread in host.threads()]


def test_it_reads_the_pull_request(host, pull, shop):
    head = shop.git("rev-parse", "feature")
    assert host.pull_request() == PullRequest(pull.number, head, "main", is_open=True)


def test_it_keeps_the_head_that_it_first_saw_and_can_ask_for_the_present_one(host, pull):
    first = host.pull_request()
    pull.branch, pull.is_open = "main", False
    assert host.pull_request() == first
    assert host.current_head() == pull.head != first.head
    assert not find_host(pull.job()).pull_request().is_open


def test_a_comment_is_posted_known_as_its_own_and_edited_in_place(host, pull):
    pull.say("bob", "Summary")
    host.post("Summary")
    theirs, ours = host.threads()
    assert [(each.comments[0].is_own, each.is_inline) for each in (theirs, ours)] == [(False, False), (True, False)]
    host.edit(ours, ours.comments[0], "Résumé")
    assert [(note.author, note.body) for note in pull.comments] == [("bob", "Summary"), (pull.server.bot, "Résumé")]


def test_an_inline_thread_is_edited_answered_resolved_and_opened_again(host, pull):
    host.post_inline(Lines("cart.ts", 10, 10), "A finding")
    pull.say("bob", "Why?", pull.inline[0])
    (thread,) = host.threads()
    host.edit(thread, thread.comments[0], "Mended")
    host.reply(thread, "Because")
    host.set_resolved(thread, True)
    assert bodies(host) == [["Mended", "Why?", "Because"]]
    assert [(each.is_inline, each.resolved) for each in (thread, *host.threads())] == [(True, False), (True, True)]
    host.set_resolved(thread, False)
    assert not pull.inline[0].resolved


def test_the_reply_to_a_lone_comment_opens_no_thread_that_could_hold_up_the_merge(host, pull):
    pull.say("bob", "/gandalf")
    host.reply(host.threads()[0], "Done")
    assert bodies(host) == [["/gandalf"], ["Done"]]


def test_every_page_of_comments_threads_and_replies_is_read_in_order(host, pull):
    pull.server.page_size = 2
    for number in range(5):
        pull.say("bob", f"comment {number}")
        pull.say_inline("bob", f"thread {number}", "cart.ts", 10)
    replies = [pull.say("rita", f"reply {number}", pull.inline[-1]).body for number in range(5)]
    expected = [[f"{kind} {number}"] for number in range(5) for kind in ("comment", "thread")]
    assert bodies(host) == [*expected[:-1], ["thread 4", *replies]]


def test_an_edited_comment_is_told_from_one_that_was_only_resolved_or_liked(host, pull):
    pull.server.page_size = 2
    pull.edit(pull.say("bob", "Looks good"), "/gandalf dismiss", by="maya")
    pull.say_inline("bob", "/gandalf dismiss", "cart.ts", 10)
    pull.react(pull.say("bob", "/gandalf accept"))
    host.set_resolved(host.threads()[1], True)
    assert [thread.comments[0].edited for thread in host.threads()] == [True, False, False]


def test_only_those_who_may_push_may_write(host, pull):
    for login in ("alice", "maya", "bob", "tom", "rita", "stranger", "ghost"):
        pull.say(login, "/gandalf")
    comments = [thread.comments[0] for thread in host.threads()]
    assert [each.author for each in comments if host.may_write(each)] == ["alice", "maya", "bob"]
    del pull.server.roles["bob"]
    assert not host.may_write(comments[2])


def test_added_unchanged_and_several_lines_take_a_suggestion_also_in_a_renamed_file(host, pull):
    pull.server.page_size = 2
    places = [
        Lines("cart.ts", 10, 10),
        Lines("cart.ts", 7, 7),
        Lines("cart.ts", 45, 45),
        Lines("cart.ts", 9, 13),
        Lines("app/[é] new.ts", 5, 6),
        Lines("long.ts", 151, 151),
        Lines("query.sql", 4, 4),
    ]
    for lines in places:
        host.post_inline(lines, f"```{host.suggestion_fence(lines)}\nmended\n```")
    assert [(thread.path, thread.first, thread.last) for thread in pull.inline] == places


def test_a_line_outside_the_diff_takes_no_comment(host, pull):
    for path, line in (("cart.ts", 15), ("cart.ts", 999), ("same.ts", 1), ("gone.ts", 1), ("logo.png", 1)):
        with pytest.raises(OutsideDiffError):
            host.post_inline(Lines(path, line, line), "A finding")
    assert pull.threads == []


def test_a_read_only_token_reads_and_is_refused_each_write_with_a_remedy(pull):
    pull.say_inline(pull.server.bot, "A finding", "cart.ts", 10)
    host = find_host(pull.job(read_only=True))
    (thread,) = host.threads()
    for write in (
        lambda: host.post("Summary"),
        lambda: host.post_inline(Lines("cart.ts", 10, 10), "Another"),
        lambda: host.edit(thread, thread.comments[0], "Mended"),
        lambda: host.reply(thread, "Mended"),
        lambda: host.set_resolved(thread, True),
    ):
        with pytest.raises(ReadOnlyError, match=r"pull-requests: write|`api` scope"):
            write()
    assert host.threads() == [thread]
    assert pull.server.waits == []


def test_a_forks_job_knows_its_pull_request_and_cannot_comment(host_server, shop):
    pull = host_server.open(shop, "feature", fork=True)
    host = find_host(pull.job())
    assert host.pull_request() == PullRequest(pull.number, pull.head, "main", is_open=True)
    assert host.threads() == []
    with pytest.raises(ReadOnlyError):
        host.post("Summary")


def test_a_comment_may_reach_the_size_limit_and_not_pass_it(host, pull):
    host.post("é" * host.max_comment)
    (thread,), long = host.threads(), "x" * (host.max_comment + 1)
    for write in (
        lambda: host.post(long),
        lambda: host.post_inline(Lines("cart.ts", 10, 10), long),
        lambda: host.edit(thread, thread.comments[0], long),
    ):
        with pytest.raises(TooLargeError):
            write()
    assert host.threads() == [thread]
