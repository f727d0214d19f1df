import socket
import subprocess
import sys
from dataclasses import replace

import anthropic
import pytest

from gandalf.llm.api.transport import ClaudeApi
from gandalf.llm.provider import Provider
from tests.review.samples import BASE, HEAD, causes, wrong_sign
from tests.support import model as scripted
from tests.support.model import API_KEY, findings
from tests.support.model_wire import sse


def test_the_claude_api_gets_the_request_that_the_sdk_would_send(model):
    model.audit(HEAD, BASE, run={"provider": replace(model.provider, workspace_id="wrkspc_01")})
    [ours] = model.requests
    with anthropic.Anthropic(api_key=API_KEY, base_url=model.url, open_telemetry=False) as client:
        list(client.messages.create(**ours.body))
    theirs = model.requests[1]
    assert ours.raw == theirs.raw
    for name, value in theirs.headers.items():
        assert name.startswith(("user-agent", "x-stainless-")) or ours.headers[name] == value
    assert ours.headers["anthropic-workspace-id"] == "wrkspc_01"


@pytest.mark.slow
def test_checks_import_no_http_client_and_the_claude_api_needs_no_sdk(model):
    code = f"""
import sys
from gandalf.audit import audit
from gandalf.llm.provider import Provider
from tests.support.changes import make_change, make_run

run = make_run(provider=Provider({API_KEY!r}, {model.url!r}))
audit(make_change({HEAD!r}, {BASE!r}, checks_only=True), run)
assert "httpx2" not in sys.modules
assert audit(make_change({HEAD!r}, {BASE!r}), run).verdict == "APPROVED"
assert "anthropic" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    "encode",
    [
        lambda event: sse(event).replace(b"\n", b"\r\n"),
        lambda event: b": keep-alive\n\n" + sse(event),
        lambda event: sse(event) + b"data: [DONE]\n\n",
        lambda event: sse(event).replace(rb"\\u2028", "\u2028".encode()),
    ],
    ids=["CRLF", "comments", "nameless events", "a line separator that is not escaped"],
)
def test_a_gateways_way_of_writing_events_is_read(model, monkeypatch, encode):
    monkeypatch.setattr(scripted, "sse", encode)
    model.script(findings(wrong_sign(explanation="Avant\u2028après.")))
    [finding] = model.audit(HEAD, BASE).findings
    assert finding.explanation.startswith("Avant\u2028après.")


@pytest.mark.parametrize("key", ["first-half\nsecond-half", "first-halfé"])
def test_a_key_that_cannot_be_sent_is_not_quoted(model, key):
    report = model.audit(HEAD, BASE, run={"provider": Provider(key, model.url)})
    assert report.verdict == "INCOMPLETE" and causes(report)
    assert "first-half" not in report.model_dump_json()
    assert not model.requests


def test_the_stream_is_kept_alive(model):
    model.audit(HEAD, BASE)
    model.script(scripted.broken(findings(), "silent"))
    with ClaudeApi(model.provider).stream(model.requests[0].body, 5) as (response, _):
        connection = response.extensions["network_stream"].get_extra_info("socket")
        assert connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)


def test_an_event_over_a_mebibyte_is_read(model, monkeypatch):
    padding = {"message_start": {"padding": "x" * 2**21}}
    monkeypatch.setattr(scripted, "sse", lambda event: sse(event | padding.get(event["type"], {})))
    assert model.audit(HEAD, BASE).verdict == "APPROVED"


def test_an_error_body_that_is_not_utf_8_keeps_its_message(model, monkeypatch):
    def fail(handler, reply):
        handler._start(reply.status, {})
        handler.wfile.write('{"error": {"message": "refusé par la passerelle"}}'.encode("latin-1"))

    monkeypatch.setattr(scripted._Handler, "_fail", fail)
    model.default = scripted.error(400)
    report = model.audit(HEAD, BASE)
    assert report.verdict == "INCOMPLETE"
    assert "par la passerelle" in str(causes(report))
