"""Turning a failed request into an error that says what to do, and whether to try again."""

import json
import re
from contextlib import suppress

import httpx2

from gandalf.change.secrets import redact
from gandalf.llm.errors import AccessError, ModelError, RejectedError, SilenceError, TooLongError, TransientError
from gandalf.llm.provider import Provider
from gandalf.translations import Message

_MAX_DETAIL = 200
_REMEDIES = {
    401: Message(
        "the model's API refused the credentials (401): check ANTHROPIC_API_KEY, or the AWS credentials for Bedrock"
    ),
    402: Message("the model's API asks for payment (402): check the account's billing"),
    403: Message("the credentials may not use this model (403): check their permissions"),
    404: Message("the model is unknown or retired (404): check the `model` setting with `gandalf doctor`"),
}
_NO_WORKSPACE = Message(
    "the key needs a workspace that it may use: set ANTHROPIC_WORKSPACE_ID to its id, from the Claude Console"
)
_NOT_SUBSCRIBED = Message(
    "Bedrock refused access: before the first call, an administrator must subscribe the account to the model and "
    "send Anthropic's use case form, in the Bedrock console. If that is done, check the AWS credentials and their "
    "permissions"
)
_BAD_WORKSPACE = re.compile(r"anthropic-workspace-id|\bworkspace\b(?!.*\blimit)", re.IGNORECASE)
_TOO_LONG = re.compile(r"too long|context (?:window|size|limit)", re.IGNORECASE)


def explain(error: Exception, provider: Provider) -> ModelError:
    if isinstance(error, ModelError):
        return error
    if isinstance(error, httpx2.RequestError):
        return explain_connection(error)
    cause = Message("the model could not be called ({kind})", kind=type(error).__name__)
    return AccessError(_with(cause, _detail(error, provider)))


def explain_connection(error: BaseException | None) -> ModelError:
    if isinstance(error, httpx2.TimeoutException):
        return SilenceError()
    if isinstance(error, httpx2.UnsupportedProtocol | httpx2.LocalProtocolError):
        return AccessError(Message("the model's address or key is malformed: check ANTHROPIC_BASE_URL and the key"))
    return TransientError(Message("the model's API could not be reached, or the connection broke"))


def explain_response(response: httpx2.Response, body: object, provider: Provider) -> ModelError:
    """An error in mid-stream comes with the status 200, so the type in its `body` counts too."""
    with suppress(ValueError):
        body = json.loads(body) if isinstance(body, str | bytes) else body
    status, kind = response.status_code, _read(body, "error", "type")
    detail = _detail(_read(body, "error", "message") or _read(body, "message"), provider)
    if remedy := _access_remedy(status, _read(body, "error", "details", "error_code"), detail, provider):
        return AccessError(_with(remedy, detail))
    if status == 429 or kind in ("rate_limit_error", "throttlingException"):
        cause = Message("the model is rate-limited (429)")
    elif status in (503, 529) or kind == "overloaded_error":
        cause = Message("the model is overloaded ({status})", status=503 if status == 503 else 529)
    elif status in (200, 408, 409) or status >= 500:
        cause = Message("the model's API failed ({status})", status=status)
    elif status == 413 or (status == 400 and _TOO_LONG.search(detail)):
        return TooLongError(_with(Message("the request is too long for the model"), detail))
    else:
        error_class = RejectedError if status in (400, 422) else ModelError
        return error_class(_with(Message("the model's API rejected the request ({status})", status=status), detail))
    wait = response.headers.get("retry-after", "")
    return TransientError(_with(cause, detail), float(wait) if re.fullmatch(r"\d{1,9}(?:\.\d+)?", wait) else None)


def _access_remedy(status: int, code: str, detail: str, provider: Provider) -> Message | None:
    if code.endswith("spend_limit_reached"):
        return Message("the account has reached its spend limit ({status})", status=status)
    if provider.bedrock and (status == 403 or "use case" in detail):
        return _NOT_SUBSCRIBED
    if status in (400, 403, 404) and _BAD_WORKSPACE.search(detail):
        return _NO_WORKSPACE
    return _REMEDIES.get(status)


def _read(body: object, *keys: str) -> str:
    for key in keys:
        body = body.get(key) if isinstance(body, dict) else None
    return str(body or "")


def _with(cause: Message, detail: str) -> Message:
    return Message.joined([cause, f"[{detail}]"], " ") if detail else cause


def _detail(message: object, provider: Provider) -> str:
    """A gateway may echo the key that it refuses."""
    text = str(message).replace(provider.api_key, "…") if provider.api_key else str(message)
    return " ".join(redact(text).split())[:_MAX_DETAIL]
