"""What the loopback GitHub and GitLab share: people, pull requests over a real git repository, and faults on demand.

A test takes the `github` or `gitlab` fixture, or `host_server` to run on both, and drives either in the same words:

    pull = host_server.open(repo, "feature")
    pull.say("alice", "/gandalf dismiss …")
    gandalf("pull-request", env=pull.job())
"""

import itertools
import json
import re
import subprocess
import threading
import traceback
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import pytest

WRITE_TOKEN, READ_TOKEN = "loopback-write-token", "loopback-read-token"
# Anyone else who comments is a stranger.
ROLES = {"alice": "admin", "bob": "write", "maya": "maintain", "tom": "triage", "rita": "read"}


@dataclass
class Note:
    id: int
    author: str
    body: str
    created_at: datetime
    updated_at: datetime
    edited_by: str | None = None
    system: bool = False


@dataclass
class Discussion:
    id: int
    notes: list[Note]
    # For a thread on the diff: its file, and its lines at `commit`.
    path: str | None = None
    first: int | None = None
    last: int | None = None
    commit: str | None = None
    resolved_at: datetime | None = None

    @property
    def body(self):
        return self.notes[0].body

    @property
    def resolved(self):
        return self.resolved_at is not None


class ChangedFile(NamedTuple):
    status: str
    old_path: str
    path: str
    patch: str
    # For each hunk, from a line's number at the head to its number at the base, or to None if it was added.
    hunks: list[dict[int, int | None]]


@dataclass
class Pull:
    """Its head follows its branch, so a commit there is a push."""

    server: "HostServer"
    number: int
    folder: Path
    branch: str
    base: str
    title: str
    description: str | None
    fork: bool
    is_open: bool = True
    threads: list[Discussion] = field(default_factory=list)
    reviews: list[Note] = field(default_factory=list)

    def job(self, event="pull_request", read_only=None):
        """The variables of a CI job. Unless told otherwise, a fork's own job gets what the host gives it."""
        return self.server.job(self, event, read_only)

    def say(self, author, body, thread=None):
        """Comments on the conversation, or replies in `thread`."""
        now = self.server.tick()
        note = Note(next(self.server.ids), author, body, now, now)
        if thread:
            thread.notes.append(note)
        else:
            self.threads.append(Discussion(next(self.server.ids), [note]))
        return note

    def say_inline(self, author, body, path, first, last=None):
        self.say(author, body)
        thread = self.threads[-1]
        thread.path, thread.first, thread.last, thread.commit = path, first, last or first, self.head
        return thread

    def review(self, author, body):
        """Submits a review on GitHub, whose numbers are not those of the comments."""
        now = self.server.tick()
        self.reviews.append(Note(len(self.reviews) + 1, author, body, now, now))
        return self.reviews[-1]

    def edit(self, note, body, by=None):
        note.body, note.edited_by, note.updated_at = body, by or note.author, self.server.tick()

    def react(self, note):
        """An emoji, which updates a note and does not edit it."""
        note.updated_at = self.server.tick()

    def resolve(self, thread, resolved=True):
        thread.resolved_at = self.server.tick() if resolved else None

    @property
    def comments(self):
        """Those on the conversation."""
        return [note for thread in self.threads if not thread.path for note in thread.notes if not note.system]

    @property
    def inline(self):
        return [thread for thread in self.threads if thread.path]

    @property
    def head(self):
        return self.git("rev-parse", self.branch).strip()

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.folder, check=True, capture_output=True)
        return done.stdout.decode(errors="replace")

    def changed_files(self, head):
        """From the merge base, with three lines of context, as both hosts show it."""
        diff = ("diff", "--find-renames", "--unified=3", f"{self.base}...{head}")
        names = iter(self.git(*diff, "--name-status", "-z").split("\0"))
        files = []
        for section in re.split(r"^diff --git ", self.git(*diff), flags=re.MULTILINE)[1:]:
            status, old_path = next(names)[0], next(names)
            patch = "".join(re.split(r"^(?=@@ )", section, flags=re.MULTILINE)[1:])
            files.append(
                ChangedFile(status, old_path, next(names) if status == "R" else old_path, patch, _hunks(patch))
            )
        return files


def _hunks(patch):
    hunks = []
    for row in patch.split("\n"):
        if header := re.match(r"@@ -(\d+)\S* \+(\d+)", row):
            old, new = itertools.count(int(header[1])), itertools.count(int(header[2]))
            hunks.append({})
        elif row.startswith("-"):
            next(old)
        elif row.startswith(("+", " ")):
            hunks[-1][next(new)] = next(old) if row[0] == " " else None
    return hunks


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: object

    @property
    def token(self):
        return self.headers.get("authorization", "").removeprefix("Bearer ")

    def __str__(self):
        """With the name of a GraphQL operation, such as `POST /api/graphql Resolve`."""
        operation = re.findall(r"^\w+ (\w+)", self.body["query"]) if self.path.endswith("/graphql") else []
        return " ".join([self.method, self.path, *operation])


@dataclass
class Reply(Exception):
    """A handler raises it to refuse. With no status, the connection is dropped."""

    status: int | None
    body: object = None
    headers: dict = field(default_factory=dict)


@dataclass
class Fault:
    on: str
    times: int
    reply: object
    after_work: bool = False


def route(method, template):
    """`template` is the path as the host's description spells it."""

    def mark(handler):
        handler.route = method, template, re.compile(re.sub(r"\{\w+\}", "([^/]+)", template))
        return handler

    return mark


class HostServer(ThreadingHTTPServer):
    # The account that the tokens belong to, and where the REST API starts.
    bot: str
    prefix: str

    def __init__(self, folder, description=None):
        """`folder` takes the jobs' files. Each exchange is checked against `description`, if there is one."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = self.public_url = f"http://127.0.0.1:{self.server_port}"
        self.folder, self.description = folder, description
        self.roles, self.user_ids, self.pulls = dict(ROLES), {}, {}
        self.page_size = 100
        self.requests, self.faults, self.violations = [], [], []
        # The seconds that the client has asked to sleep, where it runs in this process.
        self.waits = []
        self.ids, self._seconds, self._lock = itertools.count(3_000_000_001), itertools.count(), threading.Lock()
        self._start = datetime.now(UTC).replace(microsecond=0)
        self._routes = [each for each in vars(type(self)).values() if hasattr(each, "route")]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def open(self, repo, branch, base="main", *, title="Change the shop", description=None, fork=False):
        """`repo` is a `Repo` or a path, bare or not, that has both branches."""
        number = len(self.pulls) + 7
        pull = Pull(self, number, getattr(repo, "path", repo), branch, base, title, description, fork)
        self.pulls[number] = pull
        return pull

    def fail(self, status, times=1, on="", after_work=False):
        """Fails the next requests whose `METHOD /path` matches `on`. A status of None drops the connection."""
        self.faults.append(Fault(on, times, lambda _: Reply(status, "<h1>Something went wrong</h1>"), after_work))

    def rate_limit(self, seconds=1, times=1, on="", kind="secondary"):
        """`kind` is "primary", which gives a time to come back at, "secondary", which gives a delay, or "untold"."""
        self.faults.append(Fault(on, times, lambda request: self.limited(request, seconds, kind)))

    @property
    def writes(self):
        """The requests that would change something."""
        queries = [each for each in self.requests if str((each.body or {}).get("query")).startswith("query")]
        return [each for each in self.requests if each.method != "GET" and each not in queries]

    def tick(self):
        return self._start + timedelta(seconds=next(self._seconds))

    def user_id(self, login):
        return self.user_ids.setdefault(login, 100 + len(self.user_ids))

    def page(self, request, rows):
        """The rows that were asked for, and the headers that lead to the rest."""
        size = min(int(request.query.get("per_page", 20)), self.page_size)
        number, last = int(request.query.get("page", 1)), max(-(-len(rows) // size), 1)
        links = {"first": 1, "last": last} | ({"next": number + 1} if number < last else {})
        address = self.public_url + request.path
        link = ", ".join(
            f'<{address}?{urlencode(request.query | {"page": n})}>; rel="{rel}"' for rel, n in links.items()
        )
        return rows[(number - 1) * size : number * size], {"Link": link}

    def connection(self, rows, after, node):
        """A page as GraphQL gives it."""
        start = int(after or 0)
        end = min(start + self.page_size, len(rows))
        more = {"hasNextPage": end < len(rows), "endCursor": str(end) if end > start else None}
        return {"pageInfo": more, "nodes": [node(row) for row in rows[start:end]]}

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            try:
                handler, template, values = self._find_route(request)
                reply = self._work(request, handler, values)
                if self.description:
                    self.violations += self.description.check(template, values, request, reply)
            except Exception:  # noqa: BLE001
                self.violations.append(traceback.format_exc())
                reply = Reply(400, {"message": "the loopback server failed"})
            return reply

    def _find_route(self, request):
        for handler in self._routes:
            method, template, pattern = handler.route
            if method == request.method and (found := pattern.fullmatch(request.path.removeprefix(self.prefix))):
                return handler, template, [unquote(each) for each in found.groups()]
        raise LookupError(f"there is no route for {request}")

    def _work(self, request, handler, values):
        fault = next((each for each in self.faults if each.times and re.search(each.on, str(request))), None)
        if not fault or fault.after_work:
            try:
                self.authorize(request)
                reply = handler(self, request, *values)
            except Reply as refusal:
                reply = refusal
        if not fault:
            return reply
        fault.times -= 1
        return fault.reply(request)


class _Handler(BaseHTTPRequestHandler):
    def _answer(self):
        url, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), headers, json.loads(sent or "null"))
        reply = self.server.answer(request)
        if reply.status is None:
            return
        is_page = isinstance(reply.body, str)
        body = (reply.body if is_page else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        usual = {"Content-Type": "text/html" if is_page else "application/json", "Content-Length": len(body)}
        for name, value in (usual | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = _answer

    def log_message(self, *_):
        pass


def _serve(server, monkeypatch):
    for module in ("api", "github_runs"):
        monkeypatch.setattr(f"gandalf_cli.pull_requests.hosts.{module}.sleep", server.waits.append)
    with server:
        yield server
    assert not server.violations, "\n".join(server.violations)


@pytest.fixture
def github(tmp_path_factory, monkeypatch):
    from tests.support.api_descriptions import github_description
    from tests.support.github_server import GitHubServer

    yield from _serve(GitHubServer(tmp_path_factory.mktemp("github"), github_description()), monkeypatch)


@pytest.fixture
def gitlab(tmp_path_factory, monkeypatch):
    from tests.support.api_descriptions import gitlab_description
    from tests.support.gitlab_server import GitLabServer

    yield from _serve(GitLabServer(tmp_path_factory.mktemp("gitlab"), gitlab_description()), monkeypatch)


@pytest.fixture(params=["github", "gitlab"])
def host_server(request):
    return request.getfixturevalue(request.param)
