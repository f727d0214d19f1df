"""The protocol of snapshots, as another client would speak it."""

import gzip
import hashlib
import json
import tracemalloc

import pytest

from gandalf.change.bundle import Bundle
from gandalf.change.limits import MEGABYTE
from gandalf.change.packs import PackedFile
from gandalf.change.snapshot import Match, Skipped, Unreadable
from gandalf.service.snapshots.manifests import read_latest, store_snapshot
from gandalf.service.snapshots.packs import store_pack
from gandalf.service.snapshots.reading import StoredSnapshot
from tests.support.access import issue
from tests.support.changes import make_diff, random_text, stripe_key
from tests.support.model import call
from tests.support.office import ADMIN
from tests.support.stack import GATE, stored

ROUTE = f"{GATE}/snapshots/shop"
DIFF = make_diff({"a.go": "package a\n"})
FILES = [{"path": "a.go", "text": "package a\n"}, {"path": "b.go", "text": "package b\n"}]
UNKNOWN = "0" * 64


def post(stack, path, body, **options):
    reply = stack.call("POST", path, body, **options)
    assert reply.status in (200, 202), reply.data
    return reply.json()["id"]


def upload(stack, parts=FILES, route=ROUTE, **options):
    pack = post(stack, f"{route}/packs", {"parts": parts}, **options)
    return pack, post(stack, route, {"packs": [pack]}, **options)


def snapshot_of(service, *packs, paths=None):
    ids = [store_pack(service, "shop", [PackedFile.of(*each) for each in pack.items()]) for pack in packs]
    bundle = Bundle(project="shop", diff="", paths=paths or [path for pack in packs for path in pack])
    return ids, StoredSnapshot(service, store_snapshot(service, "shop", ids), bundle)


def test_a_client_can_tell_what_the_service_has_and_build_on_it(stack, model):
    stack.use_model(model)
    pack, _ = upload(stack, [*FILES, {"path": "logo.png", "unreadable": "binary"}])
    digests = [hashlib.sha256(each).hexdigest() for each in (b"b.go\0\0package b\n", b"logo.png\0binary\0")]
    [held] = stack.call("GET", ROUTE).json()["packs"]
    assert (held["id"], held["digests"][1:]) == (pack, digests)

    _, snapshot = upload(stack, [{"pack": pack, "start": 0, "stop": 2}, {"path": "c.go", "text": "package c\n"}])
    model.script(call("search", text="package", prefix=""))
    assert stack.audit(DIFF, project="shop", snapshot=snapshot, trial="true")["verdict"] == "APPROVED"
    assert all(f"{name}.go:1: package {name}" in model.requests[-1].last for name in "abc")


def test_what_a_client_left_unmasked_is_never_stored(stack):
    key, password = stripe_key(), random_text(24)
    texts = {"a.go": f"// {password}\n", ".env": f"DB_PASSWORD={password}\n", "pay.go": f'k := "{key}"\n'}
    upload(stack, [{"path": path, "text": text} for path, text in texts.items()])
    kept = "".join(stored(stack.service))
    assert (key in kept, password in kept, kept.count("[REDACTED:")) == (False, False, 3)
    assert PackedFile.of("pay.go", texts["pay.go"]).digest() not in kept


def test_an_edit_is_redacted_as_a_whole_file(stack):
    pack, _ = upload(stack)
    key = stripe_key()
    edited, _ = upload(stack, [{"pack": pack, "file": 1, "pieces": [[0, 1], f"// {key[:12]}", key[12:], "\n", [0, 1]]}])
    assert edited == upload(stack, [{"path": "b.go", "text": f"package b\n// {key}\npackage b\n"}])[0]
    assert key not in "".join(stored(stack.service))


def test_an_id_follows_the_content_and_a_key_follows_the_snapshot(stack):
    (_, one), (_, same), (_, other) = upload(stack), upload(stack), upload(stack, FILES[:1])
    assert one == same != other
    keyed = {"headers": {"Idempotency-Key": "build-1"}, "project": "shop"}
    assert stack.submit(DIFF, snapshot=one, **keyed) == stack.submit(DIFF, snapshot=same, **keyed)
    assert stack.call("POST", GATE, DIFF, snapshot=other, **keyed).status == 409


def test_another_project_s_token_can_neither_read_probe_nor_replace(stack):
    pack, snapshot = upload(stack)
    before, theirs = stored(stack.service), f"{GATE}/snapshots/shop.bank"
    token = issue(stack, "CI", "deploy", kind="pipeline", project="shop.bank")["token"]

    def tried(route, project, pack, snapshot):
        replies = [
            stack.call("POST", f"{route}/packs", {"parts": [{"pack": pack, "start": 0, "stop": 1}]}, token=token),
            stack.call("POST", route, {"packs": [pack]}, token=token),
            stack.call("POST", GATE, DIFF, token=token, project=project, snapshot=snapshot),
        ]
        return [(each.status, each.data) for each in replies]

    for route, project, status in ((ROUTE, "shop", 403), (theirs, "shop.bank", 409)):
        assert tried(route, project, pack, snapshot) == tried(route, project, UNKNOWN, UNKNOWN)
        assert {each for each, _ in tried(route, project, pack, snapshot)} == {status}
    assert stack.call("GET", ROUTE, token=token).status == 403
    assert stack.call("POST", f"{ROUTE}/packs", {"parts": FILES}, token=token).status == 403
    upload(stack, FILES[:1], theirs, token=token)
    assert set(before) <= set(stored(stack.service))
    assert read_latest(stack.service, "shop")[1].paths == ["a.go", "b.go"]


def test_bad_input_is_refused_in_one_line(stack):
    pack, snapshot = upload(stack)
    repeating = {"pack": pack, "file": 0, "pieces": [[0, 1]] * 600_000}
    packs, submit = f"{ROUTE}/packs", f"{GATE}?project=shop&snapshot={snapshot}"
    for path, body, status, said in (
        (packs, b"{", 400, "not valid JSON"),
        (packs, {"parts": []}, 400, "empty"),
        (packs, {"parts": [{"text": "a"}]}, 400, "path"),
        (packs, {"parts": [FILES[0] | {"unreadable": "binary"}]}, 400, "either"),
        (packs, {"parts": FILES + FILES}, 400, "twice"),
        (packs, {"parts": [{"pack": pack, "start": 1, "stop": 3}]}, 400, "has 2 files"),
        (packs, {"parts": [{"pack": pack, "file": 2, "pieces": []}]}, 400, "has 2 files"),
        (packs, {"parts": [{"pack": pack, "file": 0, "pieces": [[0, 2]]}]}, 400, "has 1 lines"),
        (packs, gzip.compress(json.dumps({"parts": [repeating]}).encode()), 413, "5 MB"),
        (packs, {"parts": [{"pack": "../latest.json", "start": 0, "stop": 1}]}, 400, "pack"),
        (packs, gzip.compress(b'{"parts": [{"path": "a", "text": "%s"}]}' % (b"a b\\n" * 1_100_000)), 413, "5 MB"),
        (packs, gzip.compress(b" " * 17 * MEGABYTE), 413, "16 MB"),
        (ROUTE, {"packs": [pack, pack]}, 400, "two of the packs"),
        (ROUTE, {"packs": [UNKNOWN]}, 409, "send every file again"),
        (submit, {"diff": DIFF, "from_snapshot": ["c.go"]}, 400, "send it in `files`"),
        (submit, {"diff": DIFF, "from_snapshot": "a.go"}, 400, "give a list"),
        (submit, {"diff": ""}, 400, "allow_empty"),
        (GATE, {"diff": DIFF, "from_snapshot": ["a.go"]}, 400, "from_snapshot"),
    ):
        reply = stack.call("POST", path, body)
        assert (reply.status, said in reply.json()["error"]) == (status, True), reply.data


def test_files_by_reference_count_toward_the_size_of_the_body(stack):
    text = "a b\n" * 750_000
    packs = [post(stack, f"{ROUTE}/packs", {"parts": [{"path": f"{n}.txt", "text": text}]}) for n in range(3)]
    snapshot = post(stack, ROUTE, {"packs": packs})
    stack.service.config = stack.service.config.model_copy(update={"memory_mb": 200})
    body = {"diff": "", "from_snapshot": ["0.txt", "1.txt", "2.txt"]}
    reply = stack.call("POST", GATE, body, project="shop", snapshot=snapshot)
    assert (reply.status, "the body is over" in reply.json()["error"]) == (413, True)


def test_packs_in_use_are_written_again_daily_and_by_a_rerun(stack, clock):
    def writes_pack(action):
        written.clear()
        action()
        return any(pack in path for path in written)

    (pack, snapshot), written = upload(stack), []
    report = stack.audit(DIFF, project="shop", snapshot=snapshot)
    stack.cloud.observers.append(lambda each: each.operation == "PUT" and written.append(each.path))
    used = []
    for hours in (13, 13, 13):
        clock.advance(hours=hours)
        used.append(writes_pack(lambda: post(stack, ROUTE, {"packs": [pack]})))
    assert used == [False, True, False]
    assert writes_pack(lambda: stack.wait(post(stack, f"{ADMIN}/rerun", {"report_id": report["id"]})))


def test_what_another_release_redacted_is_not_offered(service, monkeypatch):
    snapshot_of(service, {"a.go": "a"})
    assert read_latest(service, "shop")[1].paths == ["a.go"]
    monkeypatch.setattr("gandalf.service.snapshots.manifests.__version__", "99.0")
    assert read_latest(service, "shop")[1].packs == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: b"no gzip",
        lambda data: gzip.compress(gzip.decompress(data).replace(b"one", b"two")),
        lambda data: gzip.compress(gzip.decompress(data).replace(b"a.go", b"c.go")),
        lambda data: gzip.compress(gzip.decompress(data).replace(b"one", b"one" * 4 * MEGABYTE)),
    ],
    ids=["cut", "not gzip", "another text", "another index", "too large"],
)
def test_a_damaged_pack_is_missing_and_the_others_are_searched(service, damage):
    ids, snapshot = snapshot_of(service, {"a.go": "one"}, {"b.go": "one"})
    key = f"snapshots/shop/packs/{ids[0]}.jsonl.gz"
    service.bucket.put(key, damage(service.bucket.get(key)))
    assert snapshot.read(["a.go"]) == {"a.go": Unreadable.MISSING}
    assert list(snapshot.search("o", "")) == [Skipped("a.go", Unreadable.MISSING), Match("b.go", 1, "one")]


def test_the_bundle_s_paths_decide_what_exists(service):
    _, snapshot = snapshot_of(service, {"a.go": "one", "b.go": "one"}, paths=["b.go", "c.go"])
    assert list(snapshot.search("one", "")) == [Match("b.go", 1, "one"), Skipped("c.go", Unreadable.NOT_SENT)]
    assert snapshot.read(["a.go", "c.go"]) == dict.fromkeys(["a.go", "c.go"], Unreadable.NOT_SENT)


def test_a_search_fetches_only_the_packs_that_it_needs_and_holds_few(service, cloud):
    _, snapshot = snapshot_of(service, *({f"{n:02}/a.go": f"// line {n}\n" * 50_000} for n in range(30)))
    fetched = []
    cloud.observers.append(lambda each: "/packs/" in each.path and fetched.append(each.path))
    assert (next(snapshot.search("line", "17/")).path, len(fetched)) == ("17/a.go", 1)
    next(snapshot.search("line", ""))
    assert len(fetched) < 10
    tracemalloc.start()
    assert list(snapshot.search("absent", "")) == []
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * MEGABYTE, "the packs hold 16 MB"
