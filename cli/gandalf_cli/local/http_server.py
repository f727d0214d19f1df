"""The one port that the local stack listens on, and the two parts of AWS that are reached through it."""

import json
import logging
import re
import secrets
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from botocore.awsrequest import AWSRequest
from itsdangerous import BadData, URLSafeTimedSerializer
from werkzeug.exceptions import BadRequest, Forbidden, HTTPException, NotFound
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response

from gandalf.errors import InputError
from gandalf.service.aws.bucket import PRESIGNED_SECONDS, Bucket
from gandalf_cli.local.cloud import AwsCall, Cloud
from gandalf_cli.local.template import REGION

_HOST = "127.0.0.1"
_FORM_FIELDS_BYTES = 64 * 1024
_SIGNED_FOR = re.compile(r"/(dynamodb|s3|secretsmanager|sns|states)/aws4_request")


class HttpServer:
    def __init__(self, port: int) -> None:
        """The port is taken at once, since the stack's variables hold its address."""
        try:
            self._socket = socket.create_server((_HOST, port), backlog=128)
        except OSError as error:
            raise InputError(f"port {port} cannot be used ({error.strerror}): choose another with --port") from None
        self._port = self._socket.getsockname()[1]
        self.url = f"http://{_HOST}:{self._port}"
        # By the start of the path. The first that matches answers.
        self.answers: dict[str, Callable[[Request], Response]] = {}

    def close(self) -> None:
        self._socket.close()

    @contextmanager
    def serving(self) -> Iterator[None]:
        # Its line for each request would hold the query, and so a lease's token.
        logging.getLogger("werkzeug").setLevel(logging.WARNING)
        server = make_server(_HOST, self._port, self._application, threaded=True, fd=self._socket.fileno())
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()

    def _application(self, environ: Any, start_response: Any) -> Iterable[bytes]:
        with Request(environ) as request:
            answer = next(each for prefix, each in self.answers.items() if request.path.startswith(prefix))
            try:
                response = answer(request)
            except HTTPException as error:
                response = Response(json.dumps({"error": error.description}), error.code, mimetype="application/json")
            return response(environ, start_response)


class Presigned:
    """What S3 does for a presigned form or link. Each is pointed at this server, with a grant that is signed here."""

    prefix = "/_s3/"

    def __init__(self, bucket: Bucket, url: str) -> None:
        self._bucket, self._url = bucket, url
        self._signer = URLSafeTimedSerializer(secrets.token_bytes(32))

    def redirect(self, request: AWSRequest) -> None:
        if policy := request.context.get("s3-presign-post-policy"):
            size = next(each[2] for each in policy["conditions"] if "content-length-range" in each)
            self._point(request, "POST", key=request.context["s3-presign-post-fields"]["key"], size=size)
        elif request.context.get("is_presign_request"):
            self._point(request, "GET", key=unquote(urlsplit(request.url).path).removeprefix("/"))

    def answer(self, request: Request) -> Response:
        try:
            method, grant = self._signer.loads(request.path.removeprefix(self.prefix), max_age=PRESIGNED_SECONDS)
        except BadData:
            raise Forbidden("that address has expired: ask for a new one") from None
        if method != request.method:
            raise Forbidden(f"that address is for {method}")
        if method == "POST":
            return self._store(request, **grant)
        if (data := self._bucket.get(grant["key"])) is None:
            raise NotFound("that object is no longer stored")
        return Response(data, mimetype="application/octet-stream")

    def _point(self, request: AWSRequest, method: str, **grant: Any) -> None:
        request.url = self._url + self.prefix + self._signer.dumps([method, grant])

    def _store(self, request: Request, key: str, size: int) -> Response:
        request.max_content_length = size + _FORM_FIELDS_BYTES
        data = request.files["file"].read() if "file" in request.files else b""
        if len(data) != size:
            raise BadRequest(f"the form's `file` must have the {size} bytes that were announced")
        self._bucket.put(key, data)
        return Response(status=HTTPStatus.NO_CONTENT)


class AwsEndpoint:
    """The local cloud's own API, for a function outside this process, as under `sam local invoke`.

    It gives the tokens to whoever asks, so its address cannot be guessed, and only the env file holds it.
    """

    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self.prefix = f"/_aws/{secrets.token_hex(16)}"

    def answer(self, request: Request) -> Response:
        signed = _SIGNED_FOR.search(request.headers.get("Authorization", ""))
        if not signed:
            raise BadRequest("the request is signed for no service that the local stack has")
        service, path = signed[1], request.path.removeprefix(self.prefix).removeprefix("/")
        host = f"{service}.{REGION}.amazonaws.com"
        if service == "s3":
            bucket, _, path = path.partition("/")
            host = f"{bucket}.{host}"
        url = f"https://{host}/{quote(path)}?{request.query_string.decode()}"
        headers = {name: value for name, value in request.headers.items() if name != "Host"}
        prepared = AWSRequest(request.method, url, headers, request.get_data()).prepare()
        status, reply_headers, body = self._cloud.answer(AwsCall(service, prepared))
        return Response(body, status, dict(reply_headers))
