"""Sending a request to the Claude API or to Bedrock, and reading the events that come back. Nothing here retries.

The Claude API is called over plain HTTP, since Anthropic's SDK takes longer to import than a small audit takes to run.
Bedrock is called through the SDK, which signs the request and decodes the stream.
"""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote

import httpx2

from gandalf import __version__
from gandalf.llm.answer import Json
from gandalf.llm.api.failures import explain_connection, explain_response
from gandalf.llm.provider import Provider

EventStream = tuple[httpx2.Response, Iterator[Any]]

_IDLE_SECONDS = 60


class ClaudeApi:
    def __init__(self, provider: Provider) -> None:
        self.provider = provider
        headers = {"authorization": f"Bearer {provider.api_key}", "anthropic-version": "2026-10-21"}
        headers |= {"accept": "application/json", "user-agent": f"gandalf/{__version__}"}
        if provider.workspace_id:
            headers["anthropic-workspace-id"] = provider.workspace_id
        address = provider.base_url or "https://api.anthropic.com"
        self.client = httpx2.Client(base_url=address, headers=headers, follow_redirects=True)

    @contextmanager
    def stream(self, request: Json, timeout: float) -> Iterator[EventStream]:
        fields = request | {"stream": True}
        # In the SDK's order, so that a gateway gets the same body from both.
        body = {name: fields[name] for name in ("max_tokens", "messages", "model", *sorted(fields))}
        with self.client.stream("POST", "/v1/messages", json=body, timeout=timeout) as response:
            self._check_status(response)
            _keep_alive(response)
            yield response, self._read_events(response)

    def look_up_model(self, model: str, timeout: float) -> Any:
        """Its entry in the API's catalogue. Empty if it has none, as behind most gateways."""
        response = self.client.get(f"/v1/models/{quote(model, safe='')}", timeout=timeout)
        return {} if response.status_code == 404 else self._check_status(response).json()

    def _check_status(self, response: httpx2.Response) -> httpx2.Response:
        if not response.is_success:
            raise explain_response(response, response.read().decode(errors="replace"), self.provider)
        return response

    def _read_events(self, response: httpx2.Response) -> Iterator[Any]:
        response.headers["content-type"] = "text/event-stream"  # a gateway may mislabel it
        for event in httpx2.EventSource(response, max_event_size=None):
            if event.event == "error":
                raise explain_response(response, event.data, self.provider)
            # An event without a name, such as a gateway's `[DONE]`, is called `message`.
            if event.data and event.event not in ("ping", "message"):
                yield event.json()


class Bedrock:
    def __init__(self, provider: Provider) -> None:
        import anthropic

        self.provider = provider
        self.client = anthropic.AnthropicBedrock(base_url=provider.base_url, max_retries=0, open_telemetry=False)
        self.client._custom_headers = {}  # ANTHROPIC_CUSTOM_HEADERS can replace credentials, and no argument stops it

    @contextmanager
    def stream(self, request: Json, timeout: float) -> Iterator[EventStream]:
        import anthropic

        try:
            with self.client.messages.create(**request, stream=True, timeout=timeout) as events:
                yield events.response, (event.to_dict(warnings=False) for event in events)
        except anthropic.APIStatusError as error:
            raise explain_response(error.response, error.body, self.provider) from error
        except anthropic.APIConnectionError as error:
            raise explain_connection(error.__cause__) from error


Transport = ClaudeApi | Bedrock


def connect(provider: Provider) -> Transport:
    return Bedrock(provider) if provider.bedrock else ClaudeApi(provider)


def _keep_alive(response: httpx2.Response) -> None:
    """A NAT may drop a connection that is silent while the model thinks. Set on the client, this would undo proxies."""
    connection = response.extensions["network_stream"].get_extra_info("socket")
    with suppress(OSError, AttributeError):  # the connection has closed, or the system lacks an option
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _IDLE_SECONDS)
