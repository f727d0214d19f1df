import gzip
import hashlib

from urllib3 import encode_multipart_formdata

from tests.support.changes import make_diff, stripe_key
from tests.support.stack import GATE, stored


def invite(stack, body):
    reply = stack.call("POST", f"{GATE}/uploads", {"size": len(body), "sha256": hashlib.sha256(body).hexdigest()})
    assert reply.status == 201
    return reply.json()


def post(stack, ticket, body):
    form, kind = encode_multipart_formdata([*ticket["fields"].items(), ("file", ("bundle", body))])
    return stack.call("POST", ticket["url"].removeprefix(stack.url), form, token=None, headers={"Content-Type": kind})


def test_an_upload_is_audited_once_and_its_original_is_deleted(stack):
    body = gzip.compress(make_diff({"README.md": stripe_key()}).encode())
    ticket = invite(stack, body)
    assert post(stack, ticket, body).status == 204
    first, again = (stack.submit(b"", upload=ticket["id"]) for _ in range(2))
    assert (again, stack.wait(first)["verdict"]) == (first, "BLOCKING")
    assert not any(stripe_key() in text for text in stored(stack.service))


def test_an_upload_that_is_not_what_was_announced_is_refused_and_deleted(stack):
    ticket = invite(stack, b"one")
    assert "nothing was uploaded" in stack.call("POST", GATE, upload=ticket["id"]).json()["error"]
    assert post(stack, ticket, b"longer").status == 400
    assert post(stack, ticket, b"two").status == 204
    assert "SHA-256" in stack.call("POST", GATE, upload=ticket["id"]).json()["error"]
    assert stored(stack.service) == []


def test_no_form_is_given_for_more_than_the_limit(stack):
    reply = stack.call("POST", f"{GATE}/uploads", {"size": 129 * 2**20, "sha256": "0" * 64})
    assert (reply.status, "128 MB" in reply.json()["error"]) == (413, True)
