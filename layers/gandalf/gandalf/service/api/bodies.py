"""Reading a request's body, inline or from an upload: decoded, unpacked, and within the size limits."""

import base64
import codecs
import gzip
import hashlib
import io
import re
import secrets
import zlib
from typing import Annotated

from aws_lambda_powertools.utilities.data_classes.common import BaseProxyEvent
from pydantic import BaseModel, Field, StringConstraints
from pydantic_core import from_json, to_json

from gandalf.change.limits import MAX_BUNDLE_BYTES, MAX_REHEARSAL_BYTES, MAX_SCANNER_BYTES, MEGABYTE, check_size
from gandalf.change.packs import Sha256
from gandalf.change.unified_diff.reader import decode_diff
from gandalf.errors import InputError, TooLargeError
from gandalf.service.api.capacity import check_body, check_change, largest_body
from gandalf.service.aws.bucket import UploadForm
from gandalf.service.aws.service import Service, connect
from gandalf.translations import Message

_GZIP = b"\x1f\x8b"
# What API Gateway leaves of a byte that is not UTF-8, in a body whose type is JSON or text.
_REPLACEMENT = "\ufffd"
_GZIP_AS_TEXT = Message(
    "the body is gzip under a text type, which API Gateway damages: send it as application/gzip, or upgrade the client"
)
_BYTES_AS_TEXT = Message(
    "the body is not UTF-8, which API Gateway damages under a text type: send it as application/octet-stream"
)
_JSON_OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?\s*+\{")
# Once parsed, `[],` takes twenty times its three bytes. A real bundle is nearly all text.
_MAX_JSON_STRUCTURE = 8 * MEGABYTE
_MAX_JSON_TEXTS = 1_000_000
# The SHA-256 that was announced and a random part, so that the service keeps nothing between the two requests.
UploadId = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}-[0-9a-f]{32}$")]


class UploadRequest(BaseModel):
    size: int = Field(ge=1, description="The bytes that will be sent, gzipped or not.")
    sha256: Sha256 = Field(description="Of those same bytes.")


class Upload(UploadForm):
    id: str = Field(description="Once the form is posted, submit it as `upload`.")


def read_body(event: BaseProxyEvent, limit: int) -> bytes:
    body = event.body or ""
    if event.is_base64_encoded:
        return unpack(base64.b64decode(body), limit)
    data = body.encode(errors="replace")
    # A replacement character that the sender wrote leaves the length as it was.
    if _REPLACEMENT in body and event.headers.get("content-length") != str(len(data)):
        raise InputError(_GZIP_AS_TEXT if body.startswith(_GZIP.decode(errors="replace")) else _BYTES_AS_TEXT)
    return unpack(data, limit)


def unpack(data: bytes, limit: int) -> bytes:
    """Gzip is known by its first bytes, and is never inflated past the limit."""
    memory_mb = connect().config.memory_mb
    if data.startswith(_GZIP):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(min(limit, largest_body(memory_mb)) + 1)
        except (OSError, EOFError, zlib.error):
            raise InputError(Message("the body is cut short or is not valid gzip: send it again")) from None
    check_size("unpacked body", len(data), limit)
    check_body(len(data), memory_mb)
    return data


def read_fields(data: bytes) -> dict[str, object]:
    """A bundle's fields, from JSON or from a bare diff. curl's content type is unreliable, so the text decides."""
    return check_fields(_read_json(data) if _JSON_OBJECT.match(data) else {"diff": decode_diff(data)})


def check_fields(fields: dict[str, object]) -> dict[str, object]:
    """Refuses a bundle whose audit may not fit the memory."""
    check_size("rehearsals", len(to_json(fields.get("rehearsals"))), MAX_REHEARSAL_BYTES)
    check_size("scanners", len(to_json(fields.get("scanners"))), MAX_SCANNER_BYTES)
    diff, files = fields.get("diff"), fields.get("files", {})
    # Fields of another shape are refused as a bundle.
    if isinstance(diff, str) and isinstance(files, dict) and all(isinstance(each, str) for each in files.values()):
        check_change(diff, files, connect().config.memory_mb)
    return fields


def presign_upload(service: Service, request: UploadRequest) -> Upload:
    check_size("upload", request.size, MAX_BUNDLE_BYTES)
    check_body(request.size, service.config.memory_mb)
    upload_id = f"{request.sha256}-{secrets.token_hex(16)}"
    return Upload(id=upload_id, **service.bucket.presign_upload(_key(upload_id), request.size).model_dump())


def read_upload(service: Service, upload_id: str) -> bytes:
    data = service.bucket.get(_key(upload_id), limit=MAX_BUNDLE_BYTES)
    if data is None:
        raise InputError(Message("nothing was uploaded under that id: post the form first"))
    if not upload_id.startswith(hashlib.sha256(data).hexdigest()):
        raise InputError(Message("the upload does not have the SHA-256 that was announced: send it again"))
    return unpack(data, MAX_BUNDLE_BYTES)


def discard_upload(service: Service, upload_id: str) -> None:
    service.bucket.delete(_key(upload_id))


def _read_json(data: bytes) -> dict[str, object]:
    if len(data) > _MAX_JSON_STRUCTURE:
        _check_structure(data)
    try:
        return dict(from_json(data.removeprefix(codecs.BOM_UTF8), cache_strings=False))
    except ValueError as error:
        raise InputError(Message("the bundle is not valid JSON: {cause}", cause=str(error))) from None


def _check_structure(data: bytes) -> None:
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    if unescaped.count(b'"') > 2 * _MAX_JSON_TEXTS:
        raise TooLargeError(Message("the bundle has too many texts: the limit is a million, paths included"))
    check_size("JSON structure", sum(map(len, unescaped.split(b'"')[::2])), _MAX_JSON_STRUCTURE)


def _key(upload_id: str) -> str:
    return f"uploads/{upload_id}"
