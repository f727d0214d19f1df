"""A scripted Messages server on loopback, for the real client to talk to.

Use the `model` fixture, or run `python -m tests.support.model [--port N] [--delay S] [--log FILE]`.
With no script it reports no findings, and its second pass upholds every finding.
"""

import argparse
import json
import threading
import time
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

from gandalf.llm.provider import Provider
from tests.support.model_rules import RETIRED, bedrock_rejections, rejections, unknown_fields
from tests.support.model_wire import aws_frame, empty_message, error_body, events_of, filler, sse

API_KEY = "scripted-model-key"


@dataclass(frozen=True)
class Reply:
    blocks: list = field(default_factory=list)
    stop_reason: str = "tool_use"
    status: int = 200
    message: str = "scripted failure"
    retry_after: float | None = 0
    code: str | None = None
    # How a stream goes wrong half-way: "cut", "overloaded", "silent", or "stalled" (nothing but pings).
    fault: str | None = None
    output_tokens: int = 100
    # The tokens that it thinks before it writes, at each effort. They count toward `max_tokens`.
    thinking: dict = field(default_factory=dict)
    # The seconds that each block takes, and those of a pause in each, when nothing is written.
    seconds: float = 0
    pause: float = 0


def call(name, /, **arguments):
    return Reply([{"type": "tool_use", "name": name, "json": json.dumps(arguments)}])


def say(text, stop_reason="end_turn"):
    return Reply([{"type": "text", "text": text}], stop_reason)


def error(status, retry_after=0, message="scripted failure", code=None):
    """By default it asks to be tried again at once, so that a lasting failure makes a quick test."""
    return Reply(status=status, retry_after=retry_after, message=message, code=code)


def broken(reply, fault="cut"):
    return replace(reply, fault=fault)


def overflowing(reply):
    """The reply, stopped by `max_tokens` in the middle of its arguments."""
    blocks = [block | {"json": block["json"][: len(block["json"]) * 3 // 4]} for block in reply.blocks]
    return replace(reply, blocks=blocks, stop_reason="max_tokens")


def within_max_tokens(request, reply):
    room, thought = request.body["max_tokens"], reply.thinking.get(request.effort, 0)
    if not thought or thought + reply.output_tokens <= room:
        return replace(reply, output_tokens=thought + reply.output_tokens)
    cut = overflowing(reply) if thought < room else Reply(stop_reason="max_tokens")
    return replace(cut, output_tokens=room)


def finding(file, evidence, **fields):
    usual = {"severity": "critical", "scope": "general", "category": "Injection", "title": "Input reaches a query"}
    usual |= {"line": 1, "explanation": "It is not escaped.", "scenario": "A visitor sends a quote and reads all rows."}
    return usual | {"file": file, "evidence": evidence, "fix": "Bind it.", "edits": [], "impacted": []} | fields


def findings(*found, **fields):
    return call("report_findings", **{"findings": list(found), "cascade": [], "positives": [], "tests": []} | fields)


def verdict(ruling, file="", evidence="", **fields):
    usual = {"number": 1, "sought": "", "reason": "The code shows it.", "line": 0}
    return usual | {"ruling": ruling, "file": file, "evidence": evidence} | fields


def verdicts(*given):
    return call("report_verdicts", verdicts=list(given))


def refutes(file, evidence, number=1, reason="The code guards against it."):
    return verdicts(verdict("refuted", file, evidence, number=number, reason=reason))


def mends(file, evidence, number=1, reason="The new code guards against it."):
    """The answer about an open finding."""
    return verdicts({"number": number, "reason": reason, "mended": True, "file": file, "evidence": evidence})


@dataclass
class Request:
    body: dict
    raw: bytes
    headers: dict
    bedrock: bool = False
    arrived: float = field(default_factory=time.monotonic)

    @property
    def tools(self):
        return [tool["name"] for tool in self.body.get("tools", [])]

    @property
    def effort(self):
        return self.body.get("output_config", {}).get("effort")

    @property
    def is_second_pass(self):
        return "report_verdicts" in self.tools

    @property
    def system(self):
        return text_of(self.body.get("system", ""))

    @property
    def opening(self):
        return text_of(self.body["messages"][0]["content"])

    @property
    def last(self):
        """The last message's text, with its tool results."""
        return text_of(self.body["messages"][-1]["content"])

    @property
    def step(self):
        return sum(message["role"] == "assistant" for message in self.body["messages"])


class ScriptedModel(ThreadingHTTPServer):
    """Wherever a reply is scripted, a function from the request to a reply will do."""

    request_queue_size = 64

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.provider = Provider(API_KEY, self.url)
        self.env = {"ANTHROPIC_API_KEY": API_KEY, "ANTHROPIC_BASE_URL": self.url}
        self.requests, self.rejected, self.queue = [], [], []
        self.default = findings()
        self.second_pass = verdicts()
        self.catalogue = {"lifecycle": "active", "retires_at": None}
        # The workspaces that the key spans, if it is not bound to one.
        self.workspaces = ()
        # The fields that it does not know, as an older Bedrock model or a gateway, and how often it has said so.
        self.unknown, self.unknown_seen = (), []
        self.delay = self.running = self.most_at_once = 0
        self.lock, self.closing, self.hung_up = threading.Lock(), threading.Event(), threading.Event()

    def script(self, *replies):
        """The next replies, in order. `default` follows them, and `second_pass` gives every verdict."""
        self.queue += replies

    def audit(self, head, base=None, *, run=None, state=None, **options):
        """The report of a reviewed audit, made in memory. `run` holds fields of its `Run`."""
        from gandalf.audit import audit
        from tests.support.changes import make_change, make_run

        return audit(make_change(head, base, **options), make_run(**{"provider": self.provider} | (run or {})), state)

    def reply_to(self, request):
        if problem := next(unknown_fields(request.body, self.unknown), None):
            self.unknown_seen.append(problem)
            return error(400, message=problem)
        if problems := [*rejections(request.body), *(bedrock_rejections(request.body) if request.bedrock else ())]:
            self.rejected += problems
            return error(400, message=problems[0])
        if request.body["model"] == RETIRED:
            return error(404, message=f"model: {RETIRED}")
        with self.lock:
            self.requests.append(request)
            reply = self.second_pass if request.is_second_pass else self.queue.pop(0) if self.queue else self.default
            self.running += 1
            self.most_at_once = max(self.most_at_once, self.running)
        self.closing.wait(self.delay)
        reply = reply(request) if callable(reply) else reply
        with self.lock:
            self.running -= 1
        return within_max_tokens(request, reply)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        name = self.path.rpartition("/")[2]
        if denial := self._denial():
            return self._fail(denial)
        if not self.server.catalogue or not name.startswith("claude-"):
            return self._fail(error(404))
        entry = self.server.catalogue | ({"lifecycle": "retired"} if name == RETIRED else {})
        return self._send(200, {"type": "model", "id": name, "display_name": name} | entry)

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        body, bedrock = json.loads(raw), self.path.startswith("/model/")
        if bedrock and body.pop("anthropic_version"):
            body |= {"model": unquote(self.path.split("/")[2]), "stream": self.path.endswith("stream")}
        request = Request(body, raw, {name.lower(): value for name, value in self.headers.items()}, bedrock)
        reply = self._denial(bedrock) or self.server.reply_to(request)
        try:
            if reply.status != 200:
                self._fail(reply)
            elif body.get("stream"):
                self._stream(request, reply)
            else:
                self._send(200, empty_message(request) | {"stop_reason": "end_turn"})
        except ConnectionError:
            self.server.hung_up.set()

    def _denial(self, bedrock=False):
        authorization, workspace = self.headers.get("authorization", ""), self.headers.get("anthropic-workspace-id")
        if bedrock:
            return None if authorization.startswith("AWS4-HMAC-SHA256") else error(401)
        if authorization != f"Bearer {API_KEY}" and self.headers.get("x-api-key") != API_KEY:
            return error(401)
        if workspace is None and self.server.workspaces:
            return error(400, message="anthropic-workspace-id is required when authenticating with this API key")
        if workspace is not None and not workspace.startswith("wrkspc_"):
            return error(400, message="anthropic-workspace-id header must be a valid workspace ID.")
        if self.server.workspaces and workspace not in self.server.workspaces:
            return error(404, message=f"Workspace `{workspace}` not found.")
        return None

    def _fail(self, reply):
        headers = {} if reply.retry_after is None else {"retry-after": str(reply.retry_after)}
        body = error_body(reply.status, reply.message, reply.code)
        self._send(reply.status, {"message": reply.message} if self.path.startswith("/model/") else body, headers)

    def _send(self, status, body, headers=None):
        self._start(status, {"content-type": "application/json"} | (headers or {}))
        self.wfile.write(json.dumps(body).encode())

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _stream(self, request, reply):
        events, encode = events_of(request, reply), aws_frame if request.bedrock else sse
        ping = b"" if request.bedrock or self.server.unknown else encode({"type": "ping"})
        self._start(200, {"content-type": "text/event-stream"})
        for event in events[:-4] if reply.fault else events:
            self.wfile.write(encode(event))
            if event["type"] == "content_block_start":
                self._repeat(ping, reply.pause)
                self._repeat(encode(each) if (each := filler(request, event)) else ping, reply.seconds)
        if reply.fault == "overloaded":
            self.wfile.write(encode(error_body(529, "Overloaded")))
        if reply.fault in ("stalled", "silent"):
            self._repeat(encode({"type": "ping"}) if reply.fault == "stalled" else b"", float("inf"))

    def _repeat(self, data, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end and not self.server.closing.wait(0.05):
            self.wfile.write(data)


def text_of(content):
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text") or text_of(block.get("content", "")) for block in content)


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server
    assert not server.rejected


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--delay", type=float, default=0, help="seconds before each answer")
    parser.add_argument("--log", type=argparse.FileType("ab", 0), help="append each request's body, one a line")
    options = parser.parse_args()

    def log_and_answer(request):
        options.log.write(request.raw + b"\n")
        return findings()

    server = ScriptedModel(options.port)
    server.delay, server.default = options.delay, log_and_answer if options.log else findings()
    print(*(f"{name}={value}" for name, value in server.env.items()), flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
