import pytest

from gandalf_cli.pull_requests.hosts.environment import find_host
from gandalf_cli.pull_requests.hosts.host import Lines, OutsideDiffError
from tests.support import gitlab_server


@pytest.fixture
def host_server(gitlab):
    return gitlab


def test_system_notes_are_nobodys_comments(host, pull):
    pull.say("alice", "added 1 commit\n\n/gandalf dismiss").system = True
    thread = pull.say_inline("bob", "Why?", "cart.ts", 10)
    pull.say("alice", "changed this line in version 2", thread).system = True
    pull.resolve(thread)
    (found,) = host.threads()
    assert ([each.body for each in found.comments], found.resolved) == (["Why?"], True)


def test_a_thread_on_the_conversation_is_answered_in_that_thread(host, pull):
    pull.say("bob", "Why?")
    pull.say("maya", "/gandalf", pull.threads[0])
    host.reply(host.threads()[0], "Done")
    assert [[note.body for note in thread.notes] for thread in pull.threads] == [["Why?", "/gandalf", "Done"]]


def test_a_developer_who_is_blocked_or_awaits_a_seat_may_not_write(host, pull, gitlab):
    pull.say("bob", "/gandalf")
    pull.say("maya", "/gandalf")
    gitlab.blocked.add("bob")
    gitlab.awaiting.add("maya")
    assert [host.may_write(thread.comments[0]) for thread in host.threads()] == [False, False]


def test_the_ghost_is_no_editor_and_with_no_graphql_any_update_counts_as_an_edit(host, pull, gitlab, monkeypatch):
    pull.edit(pull.say("bob", "/gandalf"), "/gandalf", by="ghost")
    assert not host.threads()[0].comments[0].edited
    gitlab.fail(404, on="graphql")
    assert host.threads()[0].comments[0].edited


def test_a_position_has_the_old_number_of_an_unchanged_line_and_the_old_name_of_its_file(host, gitlab):
    for path, line in (("cart.ts", 11), ("cart.ts", 12), ("app/[é] new.ts", 5)):
        host.post_inline(Lines(path, line, line), "A finding")
    positions = [request.body["position"] for request in gitlab.writes]
    assert [(each["old_path"], each.get("old_line"), each["new_line"]) for each in positions] == [
        ("cart.ts", None, 11),
        ("cart.ts", 10, 12),
        ("old name.ts", None, 5),
    ]


def test_a_range_that_gitlab_would_cut_short_takes_no_comment(host, pull):
    lines = Lines("long.ts", 1, 101)
    host.post_inline(lines, f"```{host.suggestion_fence(lines)}\n```")
    with pytest.raises(OutsideDiffError):
        host.post_inline(Lines("long.ts", 1, 102), "A finding")
    assert [(thread.first, thread.last) for thread in pull.inline] == [(1, 101)]


@pytest.mark.parametrize("refs", [None, {"head_sha": "0" * 40}])
def test_no_comment_goes_on_a_diff_that_lags_behind_the_push(host, gitlab, monkeypatch, refs):
    monkeypatch.setattr(gitlab_server, "_diff_refs", lambda pull: refs)
    with pytest.raises(OutsideDiffError, match="not yet"):
        host.post_inline(Lines("cart.ts", 10, 10), "A finding")
    assert gitlab.writes == []


def test_a_forks_pipeline_with_a_token_comments_in_the_target_project(gitlab, shop):
    pull = gitlab.open(shop, "feature", fork=True)
    find_host(pull.job(read_only=False)).post("Summary")
    assert len(pull.comments) == 1


def test_a_forks_pipeline_on_the_result_of_the_merge_knows_the_branchs_head(gitlab, shop):
    pull = gitlab.open(shop, "feature", fork=True)
    host = find_host(pull.job() | {"CI_COMMIT_SHA": "0" * 40, "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": pull.head})
    assert (host.current_head(), gitlab.requests) == (pull.head, [])
