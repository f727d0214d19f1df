"""Calling a host's API: its pages, its rate limits, its bad moments and its refusals."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from ssl import SSLContext
from time import sleep, time
from typing import Any

import httpx2

from gandalf import __version__
from gandalf.errors import InputError, TooLargeError
from gandalf_cli.pull_requests.hosts.host import HostDownError, ReadOnlyError

PAGE_SIZE = 100
# What a GraphQL query needs to be read by `HostApi.nodes`: its connection's arguments, and one of its fields.
PAGE = f"first: {PAGE_SIZE}, after: $after"
MORE = "pageInfo { hasNextPage endCursor }"
# The seconds that one job may spend waiting for rate limits, in all.
MAX_WAIT = 300
_REPLY_SECONDS = 30
_PAUSES = (1, 4, 15)
# What GitHub asks for when a limit gives no time.
_UNTOLD_WAIT = 60
_MAX_LIMITED = 5
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)


class HostRefusedError(InputError):
    """A refusal that has no error of its own."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class HostApi:
    def __init__(
        self,
        name: str,
        url: str,
        token: str,
        remedy: str,
        headers: Mapping[str, str] | None = None,
        trust: SSLContext | None = None,
    ) -> None:
        """`remedy` says how to get a token that may do all that is asked."""
        self._name, self._url, self._token, self._remedy = name, url, token, remedy
        usual = {"Authorization": f"Bearer {token}", "User-Agent": f"gandalf/{__version__}"}
        self._client = httpx2.Client(headers={**usual, **(headers or {})}, timeout=_REPLY_SECONDS, verify=trust or True)
        self._waited = 0.0

    def call(self, method: str, path: str, body: object = None) -> Any:
        """For what is safe to repeat."""
        return self._read(self._send(self._client.build_request(method, self._url + path, json=body)))

    def create(self, path: str, body: object, has_landed: Callable[[], bool]) -> None:
        """For what must not be done twice. A host may fail after the work is done, which `has_landed` finds out."""
        self._send(self._client.build_request("POST", self._url + path, json=body), has_landed)

    def pages(self, path: str, **query: str) -> Iterator[Any]:
        url = httpx2.URL(self._url + path, params={**query, "per_page": PAGE_SIZE})
        asked = set()
        while url not in asked:
            asked.add(url)
            response = self._send(self._client.build_request("GET", url))
            yield self._read(response)
            if "next" not in response.links:
                return
            # Only the query is taken: behind a proxy the link names another origin, which must not get the token.
            url = url.copy_with(query=httpx2.URL(response.links["next"]["url"]).query)
        raise HostDownError(f"{self._name}'s pages lead in a circle: run the job again")

    def graphql(self, url: str, query: str, **variables: object) -> Any:
        """For a query, or a mutation that is safe to repeat."""
        request = self._client.build_request("POST", url, json={"query": query, "variables": variables})
        response = self._send(request)
        reply = self._read(response)
        if errors := reply.get("errors"):
            is_forbidden = errors[0].get("type") in ("FORBIDDEN", "INSUFFICIENT_SCOPES")
            raise self._refusal(response, HTTPStatus.FORBIDDEN if is_forbidden else response.status_code)
        return reply["data"]

    def nodes(self, url: str, query: str, owner: str, first_page: Any = None) -> Iterator[Any]:
        """All of a connection. The query calls it `page`, and calls what `$id` names `owner`."""

        def fetch(after: str | None) -> Any:
            if not (found := self.graphql(url, query, id=owner, after=after)["owner"]):
                raise HostRefusedError(f"{self._name} does not show {owner}: {self._remedy}", HTTPStatus.NOT_FOUND)
            return found["page"]

        page = first_page or fetch(None)
        yield from filter(None, page["nodes"])
        while page["pageInfo"]["hasNextPage"]:
            page = fetch(page["pageInfo"]["endCursor"])
            yield from filter(None, page["nodes"])

    def _send(self, request: httpx2.Request, has_landed: Callable[[], bool] | None = None) -> httpx2.Response:
        may_still_land = False
        for pause in (*_PAUSES, 0):
            if not may_still_land:
                try:
                    response = self._send_within_limits(request)
                except httpx2.RequestError as error:
                    cause = self._quote(str(error) or type(error).__name__)
                    is_unknown = not isinstance(error, _NEVER_SENT)
                else:
                    if response.is_success:
                        return response
                    if not response.is_server_error:
                        raise self._refusal(response, response.status_code)
                    cause = f"{response.status_code} {response.reason_phrase}"
                    is_unknown = response.status_code == HTTPStatus.GATEWAY_TIMEOUT
                # The host may still be working on it, so it is looked for, and never sent again.
                may_still_land = is_unknown and has_landed is not None
            sleep(pause)
            if has_landed and has_landed():
                return httpx2.Response(HTTPStatus.CREATED)
        raise HostDownError(f"{self._name} did not answer ({cause}): run the job again")

    def _send_within_limits(self, request: httpx2.Request) -> httpx2.Response:
        for attempt in range(_MAX_LIMITED):
            response = self._client.send(request)
            if not _is_rate_limited(response):
                return response
            seconds = _told_wait(response) or _UNTOLD_WAIT * 2**attempt
            if self._waited + seconds > MAX_WAIT:
                break
            self._waited += seconds
            sleep(seconds)
        raise HostDownError(f"{self._name}'s rate limit is used up: run the job again in {seconds // 60 + 1:.0f} min")

    def _read(self, response: httpx2.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise HostDownError(f"what answered at {response.url.host} is not {self._name}'s API") from None

    def _refusal(self, response: httpx2.Response, status: int) -> InputError:
        words = self._quote(_words(response))
        refused = f"{self._name} refused {response.request.method} {response.url.path} ({words})"
        if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE or "is too long" in words:
            return TooLargeError(refused)
        if status == HTTPStatus.FORBIDDEN:
            return ReadOnlyError(f"{refused}: {self._remedy}")
        # What a token may not see is said not to exist.
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.NOT_FOUND):
            return HostRefusedError(f"{refused}: {self._remedy}", status)
        if response.is_redirect:
            return HostRefusedError(f"{refused}: the token follows no redirect, so check the API's address", status)
        return HostRefusedError(refused, status)

    def _quote(self, text: str) -> str:
        """One line, without the token, which a proxy may echo."""
        printable = "".join(char if char.isprintable() else " " for char in text.replace(self._token, "…"))
        return " ".join(printable.split())[:400]


def _is_rate_limited(response: httpx2.Response) -> bool:
    """GitHub also says so with a 403, with a 422 for a comment on the diff, and in GraphQL with a 200."""
    match response.status_code:
        case HTTPStatus.TOO_MANY_REQUESTS:
            return True
        case HTTPStatus.FORBIDDEN:
            return _told_wait(response) is not None or "rate limit" in _words(response).lower()
        case HTTPStatus.UNPROCESSABLE_ENTITY:
            return any(sign in _words(response) for sign in ('"code": "abuse"', "submitted too quickly"))
    return "errors" in _fields(response) and "rate limit" in _words(response).lower()


def _told_wait(response: httpx2.Response) -> float | None:
    """Times are compared with the host's own clock."""
    headers, now = response.headers, time()
    with suppress(KeyError, ValueError):
        now = parsedate_to_datetime(headers["date"]).timestamp()
    with suppress(KeyError, ValueError):
        after = headers["retry-after"]
        return max(int(after) if after.isdecimal() else parsedate_to_datetime(after).timestamp() - now, 1)
    for prefix in ("x-ratelimit", "ratelimit"):
        with suppress(KeyError, ValueError):
            if headers[f"{prefix}-remaining"] == "0":
                return max(int(headers[f"{prefix}-reset"]) - now, 0) + 1
    return None


def _fields(response: httpx2.Response) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(reply := response.json(), dict):
            return reply
    return {}


def _words(response: httpx2.Response) -> str:
    fields = _fields(response)
    said = [fields[name] for name in ("message", "error", "error_description", "errors") if fields.get(name)]
    words = "; ".join(each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in said)
    return words or f"{response.status_code} {response.reason_phrase}"
