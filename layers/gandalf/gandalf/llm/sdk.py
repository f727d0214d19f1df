"""The SDK's client for a provider, and its errors in our terms. Importing this imports the SDK."""

import re

import anthropic

from gandalf.change.secrets import redact
from gandalf.llm.errors import AccessError, ModelError, RejectedError, SilenceError, TooLongError, TransientError
from gandalf.llm.provider import Provider
from gandalf.translations import Message

Client = anthropic.Anthropic | anthropic.AnthropicBedrock

_ANTHROPIC_URL = "https://api.anthropic.com"
_MAX_DETAIL = 200
_WORKSPACE_HEADER = "anthropic-workspace-id"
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
_BAD_WORKSPACE = re.compile(rf"{_WORKSPACE_HEADER}|\bworkspace\b(?!.*\blimit)", re.IGNORECASE)
_TOO_LONG = re.compile(r"too long|context (?:window|size|limit)", re.IGNORECASE)


def connect(provider: Provider) -> Client:
    """An explicit key and address keep the SDK from reading its variables and profiles. The retries are ours."""
    client: Client
    if provider.bedrock:
        client = anthropic.AnthropicBedrock(base_url=provider.base_url, max_retries=0, open_telemetry=False)
    else:
        address = provider.base_url or _ANTHROPIC_URL
        client = anthropic.Anthropic(
            api_key=provider.api_key or "", base_url=address, max_retries=0, open_telemetry=False
        )
    # ANTHROPIC_CUSTOM_HEADERS can replace the key, and no argument turns it off.
    client._custom_headers = {_WORKSPACE_HEADER: provider.workspace_id} if provider.workspace_id else {}
    return client


def explain(error: Exception, provider: Provider) -> ModelError:
    if isinstance(error, anthropic.APIStatusError):
        bedrock_message = error.body.get("message") if isinstance(error.body, dict) else None
        detail = _detail(error.api_message or bedrock_message or "", provider)
        if remedy := _access_remedy(error, detail, provider):
            return AccessError(_with(remedy, detail))
        return _explain_status(error, detail)
    if isinstance(error, anthropic.APITimeoutError):
        return SilenceError()
    if isinstance(error, anthropic.APIConnectionError):
        if type(error.__cause__).__name__ in ("UnsupportedProtocol", "LocalProtocolError"):
            return AccessError(Message("the model's address or key is malformed: check ANTHROPIC_BASE_URL and the key"))
        return TransientError(Message("the model's API could not be reached, or the connection broke"))
    cause = Message("the model could not be called ({kind})", kind=type(error).__name__)
    return AccessError(_with(cause, _detail(str(error), provider)))


def _access_remedy(error: anthropic.APIStatusError, detail: str, provider: Provider) -> Message | None:
    status = error.status_code
    if (error.error_code or "").endswith("spend_limit_reached"):
        return Message("the account has reached its spend limit ({status})", status=status)
    if provider.bedrock and (status == 403 or "use case" in detail):
        return _NOT_SUBSCRIBED
    if status in (400, 403, 404) and _BAD_WORKSPACE.search(detail):
        return _NO_WORKSPACE
    return _REMEDIES.get(status)


def _explain_status(error: anthropic.APIStatusError, detail: str) -> ModelError:
    """An error in mid-stream comes with the status 200, so its type counts too."""
    status = error.status_code
    if status == 429 or error.type in ("rate_limit_error", "throttlingException"):
        cause = Message("the model is rate-limited (429)")
    elif status in (503, 529) or error.type == "overloaded_error":
        cause = Message("the model is overloaded ({status})", status=503 if status == 503 else 529)
    elif status in (200, 408, 409) or status >= 500:
        cause = Message("the model's API failed ({status})", status=status)
    elif status == 413 or (status == 400 and _TOO_LONG.search(detail)):
        return TooLongError(_with(Message("the request is too long for the model"), detail))
    else:
        kind = RejectedError if status in (400, 422) else ModelError
        return kind(_with(Message("the model's API rejected the request ({status})", status=status), detail))
    return TransientError(_with(cause, detail), _retry_after(error))


def _with(cause: Message, detail: str) -> Message:
    return Message.joined([cause, f"[{detail}]"], " ") if detail else cause


def _retry_after(error: anthropic.APIStatusError) -> float | None:
    seconds = error.response.headers.get("retry-after", "")
    return float(seconds) if re.fullmatch(r"\d{1,9}(?:\.\d+)?", seconds) else None


def _detail(message: object, provider: Provider) -> str:
    """A gateway may echo the key that it refuses."""
    text = str(message).replace(provider.api_key, "…") if provider.api_key else str(message)
    return " ".join(redact(text).split())[:_MAX_DETAIL]
