"""A pull request on GitHub.

Comments are read by GraphQL. Only it says whether a thread is resolved, whether a comment's text was edited, and which
comments are the token's own: a job's token may not ask the REST API who it is.
"""

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from gandalf_cli.pull_requests.hosts.api import MORE, PAGE, PAGE_SIZE, HostApi, HostRefusedError
from gandalf_cli.pull_requests.hosts.github_runs import run_again
from gandalf_cli.pull_requests.hosts.host import (
    Comment,
    Lines,
    OutsideDiffError,
    PullRequest,
    ReadOnlyError,
    Thread,
    has_posted,
)

TOKEN_REMEDY = (
    "set GITHUB_TOKEN to the job's token, and give the job the permissions "
    "`contents: write` and `pull-requests: write`, and `actions: write` if it answers comments"
)
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}

_COMMENTS = f"""{MORE} nodes {{
  fullDatabaseId body createdAt lastEditedAt viewerDidAuthor
  author {{ __typename login ... on User {{ databaseId }} ... on Bot {{ databaseId }} }}
}}"""
_CONVERSATION = f"""query Conversation($id: ID!, $after: String) {{
  owner: node(id: $id) {{ ... on PullRequest {{ page: comments({PAGE}) {{ {_COMMENTS} }} }} }}
}}"""
_REVIEWS = f"""query Reviews($id: ID!, $after: String) {{
  owner: node(id: $id) {{ ... on PullRequest {{ page: reviews({PAGE}) {{ {_COMMENTS} }} }} }}
}}"""
_THREADS = f"""query Threads($id: ID!, $after: String) {{
  owner: node(id: $id) {{ ... on PullRequest {{ page: reviewThreads({PAGE}) {{
    {MORE} nodes {{ id isResolved comments(first: {PAGE_SIZE}) {{ {_COMMENTS} }} }}
  }} }} }}
}}"""
_REPLIES = f"""query Replies($id: ID!, $after: String) {{
  owner: node(id: $id) {{ ... on PullRequestReviewThread {{ page: comments({PAGE}) {{ {_COMMENTS} }} }} }}
}}"""
_VIEWER = "query Viewer { viewer { login } }"
_RESOLVE = "mutation Resolve($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }"
_UNRESOLVE = "mutation Unresolve($id: ID!) { unresolveReviewThread(input: {threadId: $id}) { thread { id } } }"


class GitHub:
    max_comment = 65_536

    def __init__(self, repository_url: str, graphql_url: str, token: str, number: int, workflow: str) -> None:
        """`workflow` is the name of the file that holds the check."""
        self._api = HostApi("GitHub", repository_url, token, TOKEN_REMEDY, _HEADERS)
        self._graphql_url, self._number, self._workflow = graphql_url, number, workflow

    @cached_property
    def _pull(self) -> Any:
        return self._api.call("GET", f"/pulls/{self._number}")

    @cached_property
    def _login(self) -> str:
        try:
            return str(self._api.graphql(self._graphql_url, _VIEWER)["viewer"]["login"])
        except (HostRefusedError, ReadOnlyError):
            return ""

    def pull_request(self) -> PullRequest:
        pull = self._pull
        return PullRequest(self._number, pull["head"]["sha"], pull["base"]["ref"], is_open=pull["state"] == "open")

    def current_head(self) -> str:
        return str(self._api.call("GET", f"/pulls/{self._number}")["head"]["sha"])

    def threads(self) -> list[Thread]:
        conversation = [self._comment(each) for each in self._nodes(_CONVERSATION, self._pull["node_id"])]
        # The text of a review stands on the conversation too. Reviews are numbered apart.
        reviews = (self._comment(each) for each in self._nodes(_REVIEWS, self._pull["node_id"]) if each["body"])
        conversation += [each._replace(id=f"review-{each.id}") for each in reviews]
        threads = [Thread(each.id, [each], is_inline=False, resolved=False) for each in conversation]
        for thread in self._nodes(_THREADS, self._pull["node_id"]):
            if comments := [self._comment(each) for each in self._nodes(_REPLIES, thread["id"], thread["comments"])]:
                threads.append(Thread(thread["id"], comments, is_inline=True, resolved=thread["isResolved"]))
        return sorted(threads, key=lambda thread: thread.comments[0].created_at)

    def _nodes(self, query: str, owner: str, first_page: Any = None) -> Iterator[Any]:
        return self._api.nodes(self._graphql_url, query, owner, first_page)

    def may_write(self, comment: Comment) -> bool:
        """A comment's `author_association` would not do: a member or a collaborator may have only the right to read."""
        if not comment.author_id:
            return False
        try:
            access = self._api.call("GET", f"/collaborators/{quote(comment.author, safe='')}/permission")
        except HostRefusedError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return False
            raise
        # A login can pass to someone else. The maintain role reads as `write` here, and triage as `read`.
        is_author = bool(access["user"]) and str(access["user"]["id"]) == comment.author_id
        return is_author and access["permission"] in ("admin", "write")

    def post(self, body: str) -> None:
        self._api.create(f"/issues/{self._number}/comments", {"body": body}, lambda: has_posted(self, body))

    def post_inline(self, lines: Lines, body: str) -> None:
        place = {"commit_id": self._pull["head"]["sha"], "path": lines.path, "side": "RIGHT", "line": lines.last}
        if lines.first < lines.last:
            place |= {"start_side": "RIGHT", "start_line": lines.first}
        try:
            self._api.create(f"/pulls/{self._number}/comments", {"body": body, **place}, lambda: has_posted(self, body))
        except HostRefusedError as error:
            # It has many words for a line, a file or a commit that the diff does not show.
            if error.status == HTTPStatus.UNPROCESSABLE_ENTITY:
                raise OutsideDiffError(str(error)) from None
            raise

    def suggestion_fence(self, lines: Lines) -> str:
        return "suggestion"

    def edit(self, thread: Thread, comment: Comment, body: str) -> None:
        self._api.call("PATCH", f"/{'pulls' if thread.is_inline else 'issues'}/comments/{comment.id}", {"body": body})

    def reply(self, thread: Thread, body: str) -> None:
        if thread.is_inline:
            path = f"/pulls/{self._number}/comments/{thread.comments[0].id}/replies"
            self._api.create(path, {"body": body}, lambda: has_posted(self, body, thread))
        else:
            self.post(body)

    def set_resolved(self, thread: Thread, resolved: bool) -> None:
        self._api.graphql(self._graphql_url, _RESOLVE if resolved else _UNRESOLVE, id=thread.id)

    def run_check_again(self) -> bool:
        return run_again(self._api, self._workflow, self._number)

    def _comment(self, node: Any) -> Comment:
        author = node["author"] or {"__typename": "User", "login": "ghost"}
        # GraphQL leaves out the ending that tells an app from a person of the same name.
        login = author["login"].removesuffix("[bot]") + ("[bot]" if author["__typename"] == "Bot" else "")
        return Comment(
            id=node["fullDatabaseId"],
            author=login,
            author_id=str(author.get("databaseId") or ""),
            body=node["body"],
            created_at=datetime.fromisoformat(node["createdAt"]),
            edited=node["lastEditedAt"] is not None,
            # GitHub documents neither for an app's token, so either will do.
            is_own=node["viewerDidAuthor"] or login == self._login,
        )
