"""A merge request on GitLab."""

from datetime import datetime
from functools import cached_property
from http import HTTPStatus
from ssl import SSLContext
from typing import Any

from gandalf.change.diff import Line, LineKind
from gandalf.change.unified_diff.reader import read_diff
from gandalf_cli.pull_requests.hosts.api import MORE, PAGE, HostApi, HostRefusedError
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
    "set the CI/CD variable GITLAB_TOKEN, masked but not protected, "
    "to an access token with the Developer role and the `api` scope"
)
_DEVELOPER = 30
# GitLab would cut a suggestion's range to this many lines above its own, and so replace the wrong ones.
_MAX_LINES_ABOVE = 100
_EDITORS = f"""query Editors($id: MergeRequestID!, $after: String) {{
  owner: mergeRequest(id: $id) {{ page: notes({PAGE}) {{ {MORE} nodes {{ id lastEditedBy {{ username }} }} }} }}
}}"""


class GitLab:
    max_comment = 1_000_000

    def __init__(self, api_url: str, token: str, project: int, number: int, trust: SSLContext | None = None) -> None:
        self._api = HostApi("GitLab", api_url, token, TOKEN_REMEDY, trust=trust)
        self._graphql_url = f"{api_url.removesuffix('/v4')}/graphql"
        self._project, self._number = project, number
        self._path = f"/projects/{project}/merge_requests/{number}"

    @cached_property
    def _merge_request(self) -> Any:
        return self._api.call("GET", self._path)

    @cached_property
    def _own_id(self) -> int:
        return int(self._api.call("GET", "/user")["id"])

    @cached_property
    def _diffs(self) -> dict[str, Any]:
        return {file["new_path"]: file for page in self._api.pages(f"{self._path}/diffs") for file in page}

    def pull_request(self) -> PullRequest:
        found = self._merge_request
        return PullRequest(self._number, found["sha"], found["target_branch"], is_open=found["state"] == "opened")

    def current_head(self) -> str:
        return str(self._api.call("GET", self._path)["sha"])

    def threads(self) -> list[Thread]:
        # GitLab writes system notes in people's names, and quotes commits and titles in them.
        discussions = {
            each["id"]: [note for note in each["notes"] if not note["system"]]
            for page in self._api.pages(f"{self._path}/discussions")
            for each in page
        }
        edited = self._edited([note for notes in discussions.values() for note in notes])
        threads = [
            Thread(
                id=name,
                comments=[self._comment(note, str(note["id"]) in edited) for note in notes],
                is_inline=notes[0]["type"] in ("DiffNote", "LegacyDiffNote"),
                resolved=all(note.get("resolved") for note in notes),
            )
            for name, notes in discussions.items()
            if notes
        ]
        return sorted(threads, key=lambda thread: thread.comments[0].created_at)

    def _edited(self, notes: list[Any]) -> set[str]:
        """An emoji, a reply or resolving its thread updates a note too. Only GraphQL tells those from an edit."""
        updated = {str(note["id"]) for note in notes if note["updated_at"] != note["created_at"]}
        if not updated:
            return updated
        nodes = self._api.nodes(self._graphql_url, _EDITORS, f"gid://gitlab/MergeRequest/{self._merge_request['id']}")
        try:
            editors = {node["id"].rpartition("/")[2]: node["lastEditedBy"] for node in nodes}
        except (HostRefusedError, ReadOnlyError):
            return updated
        # Some releases name the ghost user where there is no editor.
        return updated - {note for note, editor in editors.items() if editor in (None, {"username": "ghost"})}

    def _comment(self, note: Any, edited: bool) -> Comment:
        return Comment(
            id=str(note["id"]),
            author=note["author"]["username"],
            author_id=str(note["author"]["id"]),
            body=note["body"],
            created_at=datetime.fromisoformat(note["created_at"]),
            edited=edited,
            is_own=note["author"]["id"] == self._own_id,
        )

    def may_write(self, comment: Comment) -> bool:
        try:
            # With `all`, a role that comes from a group counts too.
            member = self._api.call("GET", f"/projects/{self._project}/members/all/{comment.author_id}")
        except HostRefusedError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return False
            raise
        is_active = member["state"] == member.get("membership_state", "active") == "active"
        return bool(is_active and member["access_level"] >= _DEVELOPER)

    def post(self, body: str) -> None:
        """A note, and no thread, which a project can require to be resolved before a merge."""
        self._api.create(f"{self._path}/notes", {"body": body}, lambda: has_posted(self, body))

    def post_inline(self, lines: Lines, body: str) -> None:
        fields = {"body": body, "position": self._position(lines)}
        try:
            self._api.create(f"{self._path}/discussions", fields, lambda: has_posted(self, body))
        except HostRefusedError as error:
            if error.status == HTTPStatus.BAD_REQUEST:
                raise OutsideDiffError(str(error)) from None
            raise

    def _position(self, lines: Lines) -> dict[str, object]:
        """That of the last line. An added line has only its new number, and an unchanged one needs both."""
        refs, file = self._merge_request["diff_refs"], self._diffs.get(lines.path)
        if not refs or refs["head_sha"] != self._merge_request["sha"]:
            raise OutsideDiffError("GitLab has not yet worked out the diff of the last push")
        line = _find_line(file["diff"], lines.last) if file else None
        if not (file and line) or lines.last - lines.first > _MAX_LINES_ABOVE:
            raise OutsideDiffError(f"GitLab's diff has no place for lines {lines.first} to {lines.last} of that file")
        return {
            "position_type": "text",
            **{name: refs[name] for name in ("base_sha", "start_sha", "head_sha")},
            "old_path": file["old_path"],
            "new_path": file["new_path"],
            "new_line": line.new,
            **({"old_line": line.old} if line.kind is LineKind.CONTEXT else {}),
        }

    def suggestion_fence(self, lines: Lines) -> str:
        return f"suggestion:-{lines.last - lines.first}+0"

    def edit(self, thread: Thread, comment: Comment, body: str) -> None:
        self._api.call("PUT", f"{self._path}/notes/{comment.id}", {"body": body})

    def reply(self, thread: Thread, body: str) -> None:
        if thread.is_inline or len(thread.comments) > 1:
            path = f"{self._path}/discussions/{thread.id}/notes"
            self._api.create(path, {"body": body}, lambda: has_posted(self, body, thread))
        else:
            # A reply would turn the note into a thread that is not resolved.
            self.post(body)

    def set_resolved(self, thread: Thread, resolved: bool) -> None:
        self._api.call("PUT", f"{self._path}/discussions/{thread.id}", {"resolved": resolved})

    def run_check_again(self) -> bool:
        """A comment starts no job here: the job that reads one is the check."""
        return False


def _find_line(hunks: str, number: int) -> Line | None:
    """A file that is binary, too large or only renamed has no hunks."""
    files = read_diff(f"--- a/file\n+++ b/file\n{hunks}") if hunks.startswith("@@") else []
    return next((line for file in files for line in file.head_side if line.new == number), None)


class GitLabFork:
    """A fork's pipeline gets none of the project's variables, so it has no token and knows only what the job says."""

    max_comment = GitLab.max_comment

    def __init__(self, pull_request: PullRequest) -> None:
        self._pull_request = pull_request

    def pull_request(self) -> PullRequest:
        return self._pull_request

    def current_head(self) -> str:
        return self._pull_request.head

    def threads(self) -> list[Thread]:
        return []

    def may_write(self, comment: Comment) -> bool:
        return False

    def suggestion_fence(self, lines: Lines) -> str:
        return "suggestion"

    def run_check_again(self) -> bool:
        return False

    def _refuse(self, *_args: object, **_options: object) -> None:
        raise ReadOnlyError("a fork's pipeline has no GITLAB_TOKEN, so it cannot comment")

    post = post_inline = edit = reply = set_resolved = _refuse
