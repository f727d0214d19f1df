"""GitHub on loopback, at the paths of an Enterprise Server: what Gandalf calls of its REST and GraphQL APIs."""

import json
import time
from dataclasses import dataclass

from tests.support import github_objects as objects
from tests.support.host_server import READ_TOKEN, WRITE_TOKEN, HostServer, Pull, Reply, route

REPOSITORY = "/repos/{owner}/{repo}"
MAX_COMMENT = 65_536
FORBIDDEN = "Resource not accessible by integration"
_PERMISSIONS = {"admin": "admin", "maintain": "write", "write": "write", "triage": "read", "read": "read"}


@dataclass
class Run:
    id: int
    pull: Pull
    head: str
    workflow: str = "gandalf.yml"
    event: str = "pull_request"
    conclusion: str = "failure"
    attempt: int = 1
    days_old: int = 0
    # How many more times it is seen in progress.
    busy: int = 0


class GitHubServer(HostServer):
    name, bot, prefix = "github", "github-actions[bot]", "/api/v3"

    def __init__(self, *args):
        super().__init__(*args)
        # A pull request's job adds a run, and each request to repeat one is listed.
        self.runs, self.reruns = [], []
        # What the write token may change.
        self.permissions = {"actions", "contents", "pull-requests"}
        # Whether `viewerDidAuthor` is ever true.
        self.tells_authorship = True

    def job(self, pull, event, read_only):
        on_comment, head = event != "pull_request", pull.head
        payload = {"action": "created" if on_comment else "synchronize", "repository": objects.repository(self, "acme")}
        if event == "issue_comment":
            payload["issue"] = {"number": pull.number, "pull_request": {"url": self.url}}
        else:
            payload["pull_request"] = objects.pull_request(pull)
        if not on_comment:
            self.runs.append(Run(next(self.ids), pull, head))
        elif notes := [note for thread in pull.threads for note in thread.notes]:
            payload["comment"] = objects.issue_comment(pull, max(notes, key=lambda note: note.id))
        path = self.folder / f"event-{next(self.ids)}.json"
        path.write_text(json.dumps(payload))
        # Only `issue_comment` runs on the default branch, with a token that may write whoever opened the pull request.
        is_trusted = event == "issue_comment"
        ref = f"refs/heads/{pull.base}" if is_trusted else f"refs/pull/{pull.number}/merge"
        read_only = pull.fork and not is_trusted if read_only is None else read_only
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self.url + self.prefix,
            "GITHUB_GRAPHQL_URL": f"{self.url}/api/graphql",
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_REPOSITORY": "acme/shop",
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(path),
            "GITHUB_REF": ref,
            "GITHUB_WORKFLOW_REF": f"acme/shop/.github/workflows/gandalf.yml@{ref}",
            "GITHUB_TOKEN": READ_TOKEN if read_only else WRITE_TOKEN,
        } | ({} if on_comment else {"GITHUB_BASE_REF": pull.base, "GITHUB_HEAD_REF": pull.branch})

    def authorize(self, request):
        if request.token not in (WRITE_TOKEN, READ_TOKEN):
            raise _refusal(401, "Bad credentials")
        if request.path.startswith(self.prefix) and not request.path.startswith(f"{self.prefix}/repos/acme/shop/"):
            raise _refusal(404, "Not Found")
        if request.path.startswith(self.prefix) and request.method != "GET":
            needed = "actions" if "/actions/" in request.path else "pull-requests"
            if not self._may(request, needed):
                raise _refusal(403, FORBIDDEN)

    def _may(self, request, permission):
        return request.token == WRITE_TOKEN and permission in self.permissions

    def limited(self, request, seconds, kind):
        if kind == "untold" and request.method == "POST" and "/pulls/" in request.path:
            return _refusal(422, "Validation Failed", errors=[{"code": "abuse", "field": "base"}])
        if kind != "primary":
            reply = _refusal(403, "You have exceeded a secondary rate limit. Please wait a few minutes.")
            reply.headers = {"Retry-After": seconds} if kind == "secondary" else {}
            # Every reply tells of the primary limit, which is not the one that was met.
            reply.headers |= {"X-RateLimit-Remaining": 900, "X-RateLimit-Reset": int(time.time()) + 3000}
            return reply
        message = "API rate limit exceeded for installation ID 1."
        is_graphql = request.path.endswith("/graphql")
        reply = _graphql_error("RATE_LIMITED", message) if is_graphql else _refusal(403, message)
        reply.headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + seconds}
        return reply

    def _pull(self, number):
        return _one(pull for pull in self.pulls.values() if str(pull.number) == number)

    def _all_threads(self):
        return [(pull, thread) for pull in self.pulls.values() for thread in pull.threads]

    def _edit(self, request, note_id, inline):
        pull, thread, note = _one(
            (pull, thread, note)
            for pull, thread in self._all_threads()
            for note in thread.notes
            if str(note.id) == note_id and bool(thread.path) == inline
        )
        pull.edit(note, _body(request), by=self.bot)
        return pull, thread, note

    @route("GET", REPOSITORY + "/pulls/{pull_number}")
    def get_pull(self, request, _owner, _repo, number):
        return Reply(200, objects.pull_request(self._pull(number)))

    @route("GET", REPOSITORY + "/collaborators/{username}/permission")
    def get_permission(self, request, _owner, _repo, login):
        if login not in self.user_ids:
            raise _refusal(404, f"{login} is not a user")
        # The repository is public, so a stranger may read it.
        role = self.roles.get(login, "read")
        user = objects.user(self, login) | {"role_name": role}
        return Reply(200, {"permission": _PERMISSIONS[role], "role_name": role, "user": user})

    @route("POST", REPOSITORY + "/issues/{issue_number}/comments")
    def comment(self, request, _owner, _repo, number):
        pull = self._pull(number)
        return Reply(201, objects.issue_comment(pull, pull.say(self.bot, _body(request))))

    @route("PATCH", REPOSITORY + "/issues/comments/{comment_id}")
    def edit_comment(self, request, _owner, _repo, note_id):
        pull, _, note = self._edit(request, note_id, inline=False)
        return Reply(200, objects.issue_comment(pull, note))

    @route("POST", REPOSITORY + "/pulls/{pull_number}/comments")
    def comment_inline(self, request, _owner, _repo, number):
        pull, asked, body = self._pull(number), request.body, _body(request)
        first, last = asked.get("start_line", asked["line"]), asked["line"]
        if asked["commit_id"] not in pull.git("rev-list", f"{pull.base}..{pull.branch}").split():
            raise _invalid("pull_request_review_thread.end_commit_oid", "is not part of the pull request")
        file = next((each for each in pull.changed_files(asked["commit_id"]) if each.path == asked["path"]), None)
        if not file:
            raise _invalid("pull_request_review_thread.path", "could not be resolved")
        if "start_line" in asked and first >= last:
            raise _invalid("pull_request_review_thread.start_line", "must precede the end line")
        if asked.get("side") != "RIGHT" or not any(first in hunk and last in hunk for hunk in file.hunks):
            raise _invalid("pull_request_review_thread.line", "must be part of the diff")
        thread = pull.say_inline(self.bot, body, file.path, first, last)
        thread.commit = asked["commit_id"]
        return Reply(201, objects.review_comment(pull, thread, thread.notes[0]))

    @route("POST", REPOSITORY + "/pulls/{pull_number}/comments/{comment_id}/replies")
    def reply_inline(self, request, _owner, _repo, number, note_id):
        pull = self._pull(number)
        thread = _one(thread for thread in pull.inline if str(thread.notes[0].id) == note_id)
        return Reply(201, objects.review_comment(pull, thread, pull.say(self.bot, _body(request), thread)))

    @route("PATCH", REPOSITORY + "/pulls/comments/{comment_id}")
    def edit_inline(self, request, _owner, _repo, note_id):
        return Reply(200, objects.review_comment(*self._edit(request, note_id, inline=True)))

    @route("GET", REPOSITORY + "/actions/workflows/{workflow_id}/runs")
    def list_runs(self, request, _owner, _repo, workflow):
        if not workflow.startswith("gandalf") and workflow not in {run.workflow for run in self.runs}:
            raise _refusal(404, "Not Found")
        asked = request.query
        runs = [
            run
            for run in reversed(self.runs)
            if (run.workflow, run.event, run.head)
            == (workflow, asked.get("event", run.event), asked.get("head_sha", run.head))
        ]
        page, headers = self.page(request, runs)
        return Reply(200, {"total_count": len(runs), "workflow_runs": [objects.run(run) for run in page]}, headers)

    @route("GET", REPOSITORY + "/actions/runs/{run_id}")
    def get_run(self, request, _owner, _repo, run_id):
        run = _one(run for run in self.runs if str(run.id) == run_id)
        run.busy = max(run.busy - 1, 0)
        return Reply(200, objects.run(run))

    @route("POST", REPOSITORY + "/actions/runs/{run_id}/rerun")
    def rerun(self, request, _owner, _repo, run_id):
        run = _one(run for run in self.runs if str(run.id) == run_id)
        if run.busy:
            raise _refusal(403, "This workflow is already running")
        if run.days_old > 30:
            raise _refusal(403, "Unable to retry this workflow run because it was created over a month ago")
        run.attempt, run.busy = run.attempt + 1, 1
        self.reruns.append(run)
        return Reply(201, {})

    @route("POST", "/api/graphql")
    def graphql(self, request):
        """It knows Gandalf's operations by name. With the schema, their text and these answers are checked to agree."""
        operation, variables = str(request).split()[-1], request.body["variables"]
        if operation == "Viewer":
            return Reply(200, {"data": {"viewer": {"login": self.bot}}})
        if operation in ("Conversation", "Reviews", "Threads"):
            pull = next(pull for pull in self.pulls.values() if f"PR_{pull.number}" == variables["id"])
            if operation != "Threads":
                page = self._comments(pull.reviews if operation == "Reviews" else pull.comments, variables.get("after"))
            else:
                page = self.connection(pull.inline, variables.get("after"), self._thread_node)
            return Reply(200, {"data": {"owner": {"page": page}}})
        pull, thread = next(each for each in self._all_threads() if f"PRRT_{each[1].id}" == variables["id"])
        if operation == "Replies":
            return Reply(200, {"data": {"owner": {"page": self._comments(thread.notes, variables.get("after"))}}})
        mutation = {"Resolve": "resolveReviewThread", "Unresolve": "unresolveReviewThread"}[operation]
        # Resolving takes the right to push.
        if not self._may(request, "contents"):
            raise _graphql_error("FORBIDDEN", FORBIDDEN, data={mutation: None})
        pull.resolve(thread, operation == "Resolve")
        return Reply(200, {"data": {mutation: {"thread": {"id": variables["id"]}}}})

    def _thread_node(self, thread):
        return {
            "id": f"PRRT_{thread.id}",
            "isResolved": thread.resolved,
            "comments": self._comments(thread.notes, None),
        }

    def _comments(self, notes, after):
        return self.connection(notes, after, lambda note: objects.comment_node(self, note))


def _one(found):
    for each in found:
        return each
    raise _refusal(404, "Not Found")


def _body(request):
    if len(request.body["body"]) > MAX_COMMENT:
        raise _invalid("body", f"is too long (maximum is {MAX_COMMENT} characters)")
    if not request.body["body"].strip():
        raise _invalid("body", "cannot be blank")
    return request.body["body"]


def _refusal(status, message, **fields):
    return Reply(status, {"message": message, "documentation_url": "https://docs.github.com/rest"} | fields)


def _invalid(field, problem):
    return _refusal(
        422, "Validation Failed", errors=[{"code": "custom", "field": field, "message": f"{field} {problem}"}]
    )


def _graphql_error(kind, message, **fields):
    return Reply(200, {"errors": [{"type": kind, "message": message}]} | fields)
