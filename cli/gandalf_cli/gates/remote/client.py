"""Calling the service, and submitting a change to it."""

import gzip
import hashlib
import json
import os
import time
import urllib.error
import urllib.parse
import urllib.request
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPException
from typing import Any

from pydantic_core import to_json

from gandalf.change.bundle import Bundle
from gandalf.change.limits import MAX_BUNDLE_BYTES, MEGABYTE, check_size
from gandalf.errors import InputError, UnavailableError
from gandalf.report.progress import OnProgress, Progress, Stage
from gandalf.report.report import Report
from gandalf_cli.gates.gate import OUTAGE_REMEDY

ADMIN = "/api/admin/audit"
# The gateway answers within 30 s. The last attempt starts within `_RETRY_SECONDS`, so an outage shows within 90 s.
_REPLY_SECONDS = 35
_RETRY_SECONDS = 20
AUDIT_ROUTE = "/api/cron/code-audit"
# A Lambda's event holds about 4 MB of body. Anything larger goes to the bucket.
_MAX_INLINE_BYTES = 3 * MEGABYTE
_POLL_SECONDS = 20
_GRACE_SECONDS = 10


class RefusedError(InputError):
    """The service answered with a 4xx."""

    def __init__(self, status: int, body: dict[str, Any]) -> None:
        remedy = ": check GANDALF_TOKEN" if status == HTTPStatus.UNAUTHORIZED else ""
        cause = body.get("error") or body.get("message") or "check GANDALF_URL"
        super().__init__(f"the service answered {status}: {cause}{remedy}")
        self.status, self.body = status, body


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would take the token along to wherever it is sent."""

    def redirect_request(self, *_args: Any, **_options: Any) -> None:
        return None


@dataclass(frozen=True)
class ServiceClient:
    url: str
    token: str = field(repr=False)
    retry_seconds: float = field(default_factory=lambda: _RETRY_SECONDS)
    max_timeout: float = _REPLY_SECONDS

    @classmethod
    def from_environment(cls, admin: bool = False) -> "ServiceClient":
        """Takes whichever token is set, and with both the admin's only if `admin` asks for it."""
        url = os.environ.get("GANDALF_URL", "").strip().rstrip("/")
        tokens = [os.environ.get(name, "").strip() for name in ("GANDALF_TOKEN", "GANDALF_ADMIN_TOKEN")]
        token = next(filter(None, reversed(tokens) if admin else tokens), "")
        if not url.startswith(("https://", "http://")) or not url.isascii() or len(url.split()) > 1:
            raise InputError("GANDALF_URL must be the service's address, starting with https://")
        if not (token and token.isascii() and token.isprintable()):
            raise InputError("GANDALF_URL is set and GANDALF_TOKEN holds no token: set both, or neither")
        return cls(url, token)

    def call(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: Mapping[str, object] | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = _REPLY_SECONDS,
    ) -> Any:
        """Sends bytes as they are and anything else as JSON. It retries, so the route must be safe to repeat."""
        given = {name: value for name, value in (query or {}).items() if value is not None}
        url = self.url + urllib.parse.quote(path) + (f"?{urllib.parse.urlencode(given)}" if given else "")
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        sent = {"Authorization": f"Bearer {self.token}", "Content-Type": _content_type(body), **(headers or {})}
        reply = self.send(urllib.request.Request(url, data, sent, method=method), timeout)
        try:
            return json.loads(reply or "null")
        except ValueError:
            raise UnavailableError("what answered at GANDALF_URL is not Gandalf: check the address") from None

    def pages(self, path: str, name: str, query: Mapping[str, object]) -> Iterator[dict[str, Any]]:
        """The rows under `name`, page after page, for as long as they are asked for."""
        cursor = None
        while True:
            page = self.call("GET", path, query={**query, "cursor": cursor})
            yield from page[name]
            if not (cursor := page["cursor"]):
                return

    def send(self, request: urllib.request.Request, timeout: float = _REPLY_SECONDS) -> bytes:
        timeout = min(timeout, self.max_timeout)
        give_up, pause = time.monotonic() + min(self.retry_seconds, timeout), 0.25
        while True:
            try:
                with urllib.request.build_opener(_NoRedirects).open(request, timeout=timeout) as reply:
                    return bytes(reply.read())
            except urllib.error.HTTPError as error:
                if error.code < HTTPStatus.INTERNAL_SERVER_ERROR and error.code != HTTPStatus.TOO_MANY_REQUESTS:
                    raise RefusedError(error.code, _error_body(error)) from None
                cause = f"{error.code} {_error_body(error).get('error', error.reason)}"
            except (OSError, HTTPException) as error:
                cause = str(getattr(error, "reason", error))
            if time.monotonic() + pause > give_up:
                raise UnavailableError(f"the service did not answer ({cause}): {OUTAGE_REMEDY}")
            time.sleep(pause)
            pause = min(pause * 2, 4)


def submit(service: ServiceClient, bundle: Bundle, timeout: float, on_progress: OnProgress, trial: bool) -> Report:
    return await_report(service, send_bundle(service, bundle, trial, timeout), timeout, on_progress)


def await_report(service: ServiceClient, audit: Any, timeout: float, on_progress: OnProgress) -> Report:
    """`audit` is the service's answer to a submission."""
    deadline = time.monotonic() + timeout
    while audit["status"] != "done":
        if audit["status"] == "queued" and (audit.get("position") or 0) > 1:
            on_progress(Progress(stage=Stage.QUEUED, total=audit["position"]))
        if (left := deadline - time.monotonic()) <= 0:
            raise UnavailableError(
                f"the audit {audit['id']} is still {audit['status']} after {timeout:.0f} s: raise --timeout"
            )
        wait = min(_POLL_SECONDS, max(int(left), 1))
        query = {"wait": wait, "after": audit.get("next", 0)}
        audit = service.call("GET", f"{AUDIT_ROUTE}/{audit['id']}", query=query, timeout=wait + _GRACE_SECONDS)
        for event in audit.get("events", ()):
            on_progress(Progress.model_validate(event))
    return read_report(service, audit)


def read_report(service: ServiceClient, fields: dict[str, Any]) -> Report:
    """A report too large for a reply comes as a link."""
    link = fields.get("report_url")
    return Report.model_validate(json.loads(service.send(urllib.request.Request(link))) if link else fields)


def request_upload(service: ServiceClient, body: bytes) -> Any:
    """The id, the address and the fields of a form that the bucket accepts."""
    announced = {"size": len(body), "sha256": hashlib.sha256(body).hexdigest()}
    return service.call("POST", f"{AUDIT_ROUTE}/uploads", announced)


def upload(service: ServiceClient, ticket: dict[str, Any], body: bytes) -> str:
    from urllib3 import encode_multipart_formdata

    form, content_type = encode_multipart_formdata([*ticket["fields"].items(), ("file", ("bundle", body))])
    service.send(urllib.request.Request(ticket["url"], form, {"Content-Type": content_type}))
    return str(ticket["id"])


def send_bundle(
    service: ServiceClient,
    bundle: Bundle,
    trial: bool,
    timeout: float,
    snapshot: str | None = None,
    from_snapshot: Sequence[str] = (),
) -> Any:
    flags = {"trial": trial, "allow_empty": not bundle.diff}
    query = {name: "true" for name, on in flags.items() if on} | {"snapshot": snapshot}
    text = to_json(bundle.model_dump() | ({"from_snapshot": from_snapshot} if from_snapshot else {}))
    check_size("bundle", len(text), MAX_BUNDLE_BYTES)
    body = gzip.compress(text, compresslevel=3)
    if len(body) > _MAX_INLINE_BYTES:
        query, body = query | {"upload": upload(service, request_upload(service, body), body)}, b""
    headers = {"Idempotency-Key": str(uuid.uuid4())}
    return service.call("POST", AUDIT_ROUTE, body, query=query, headers=headers, timeout=timeout + _GRACE_SECONDS)


def _content_type(body: object) -> str:
    """API Gateway reads a body of a text type as UTF-8, and loses every byte that is not."""
    if not isinstance(body, bytes):
        return "application/json"
    return "application/gzip" if body.startswith(b"\x1f\x8b") else "application/octet-stream"


def _error_body(error: urllib.error.HTTPError) -> dict[str, Any]:
    try:
        return dict(json.load(error))
    except (ValueError, TypeError, OSError, HTTPException):
        return {}
