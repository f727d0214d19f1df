"""The review reads the whole repository through the service, from the real client."""

import gzip
import json

import pytest

from gandalf.change.diff import split_lines
from gandalf_cli.gates.remote import packing, snapshots
from gandalf_cli.gates.remote.client import ServiceClient
from tests.support.changes import random_text, stripe_key
from tests.support.model import Reply, call, finding, findings
from tests.support.office import ADMIN
from tests.support.stack import GATE, stored

GUARD = 'package guard\n\nfunc Allow(role string) bool { return role == "owner" }\n'
QUERY = "export const find = (name) => db.run(name);\n"
OTHERS = {f"pkg/part{n:02}.go": f"package part\n\n// {random_text(30, n, 'abcdef ')}\n" * 40 for n in range(40)}


def read(path, **more):
    return call("read_file", **{"path": path, "start_line": 1, "end_line": 0, "before": False} | more)


def search(text, prefix=""):
    return call("search", text=text, prefix=prefix)


class Shop:
    def __init__(self, repo, gandalf, stack, model):
        self.repo, self.gandalf, self.stack, self.model = repo, gandalf, stack, model
        # The path and the body of each request of the last audit.
        self.sent = []

    def change(self, files=None):
        """Commits these files, and then a change that does not touch them."""
        self.repo.commit(files or {})
        self.repo.commit({"lib/find.ts": f"{QUERY}// {self.repo.git('rev-list', '--count', 'HEAD')}\n"})

    def audit(self, *calls, flags=(), env=None):
        """Gives the result of each call of the model."""
        self.model.requests.clear()
        self.sent.clear()
        self.model.script(*calls)
        command = ["audit", "--base", "HEAD^", "--format", "json", *flags]
        self.done = self.gandalf(*command, env=env or self.stack.env, cwd=self.repo.path)
        assert self.done.code in (0, 1), self.done.err
        self.model.queue.clear()
        return [each.last for each in self.model.requests if each.step and not each.is_second_pass]

    @property
    def uploaded(self):
        packs = [json.loads(body) for path, body in self.sent if path.endswith("/packs")]
        return {part["path"] for pack in packs for part in pack["parts"] if "text" in part}

    def keys(self, prefix="snapshots/"):
        bucket = self.stack.service.bucket
        listed = bucket.client.list_objects_v2(Bucket=bucket.name, Prefix=prefix)
        return [each["Key"] for each in listed.get("Contents", [])]

    def lose(self, prefix):
        for key in self.keys(prefix):
            self.stack.service.bucket.delete(key)

    def holds(self, text):
        return any(text in each for each in [*stored(self.stack.service), *(body for _, body in self.sent)])


@pytest.fixture
def shop(repo, gandalf, stack, model, monkeypatch):
    def recording(client, request, *more, send=ServiceClient.send):
        body = request.data or b""
        made.sent.append((request.selector, (gzip.decompress(body) if body[:1] == b"\x1f" else body).decode()))
        return send(client, request, *more)

    monkeypatch.setattr(ServiceClient, "send", recording)
    monkeypatch.setattr(packing, "_MEAN_PACK_BYTES", 16_384)
    stack.use_model(model)
    repo.git("init", "--quiet", "--bare", origin := str(repo.path.with_name("shop.git")))
    repo.git("remote", "add", "origin", origin)
    made = Shop(repo, gandalf, stack, model)
    made.change({"guard/guard.go": GUARD, "README.md": "Only an owner may.\n", **OTHERS})
    return made


def test_the_review_reads_and_searches_files_that_the_bundle_lacks(shop):
    text, matches, none = shop.audit(read("guard/guard.go"), search("OWNER"), search("tenant"))
    assert "3  func Allow" in text
    assert matches.index("guard/guard.go:3:") < matches.index("README.md:1:")
    assert none == "No match."
    assert len(shop.keys("snapshots/shop/packs/")) > 3
    assert (shop.done.json["verdict"], shop.done.json["notes"]) == ("APPROVED", [])


def test_the_tools_answer_as_they_do_standalone(shop, model, tmp_path):
    (tmp_path / "outside.txt").write_text("beyond the repository\n")
    (shop.repo.path / "link.go").symlink_to(tmp_path / "outside.txt")
    (shop.repo.path / "up").symlink_to("..")
    odd = {"é ü.go": "été\r\nowner\r\n", "wide.txt": "owner".encode("utf-16"), "blob.dat": b"\0owner", "empty.go": ""}
    shop.change(odd | {".gitignore": "local.txt\n", "local.txt": "beyond the index\n", "pay.go": stripe_key()})
    nowhere = ["../outside.txt", "guard/../../outside.txt", str(tmp_path / "outside.txt"), "link.go", "up/outside.txt"]
    calls = [*map(read, [*nowhere, "local.txt", ".git/config", *odd, "pay.go"]), read("lib/find.ts", before=True)]
    calls += [search("beyond"), search("owner"), search("package", "pkg/"), search("part", "pkg/part07.go")]
    calls += [call("list_files", prefix="", containing="")]
    several = [Reply([block for each in calls[at::3] for block in each.blocks]) for at in range(3)]
    remote, notes = shop.audit(*several), shop.done.json["notes"]
    assert remote == shop.audit(*several, env=model.env)
    assert notes == shop.done.json["notes"]
    assert "1  été\n2  owner" in "".join(remote)
    assert "beyond the" not in "".join(remote)
    assert not shop.holds("beyond the")


def test_a_later_audit_sends_only_the_files_that_changed_and_each_of_them_once(shop):
    shop.audit()
    assert shop.uploaded >= OTHERS.keys()
    shop.change({"pkg/part07.go": "package seven\n", "pkg/part20.go": None, "pkg/part21a.go": "package added\n"})
    seven, gone, kept = shop.audit(read("pkg/part07.go"), read("pkg/part20.go"), search("package", "pkg/part2"))
    assert shop.uploaded == {"pkg/part07.go", "pkg/part21a.go", "lib/find.ts"}
    assert ("package seven" in seven, "no such" in gone, "part21a.go:1" in kept, "part22.go:1" in kept) == (True,) * 4
    [bundle] = [json.loads(body) for path, body in shop.sent if path.startswith(f"{GATE}?")]
    assert (bundle["files"], bundle["paths"], bundle["from_snapshot"]) == ({}, None, ["lib/find.ts"])


@pytest.mark.parametrize("between", ["nothing", "a skipped commit", "a shallow clone"])
def test_a_small_edit_of_a_large_file_sends_its_new_lines_alone(shop, between, tmp_path):
    rows = [f"Entry {n}: {random_text(40, n, 'abcdef ')}\n" for n in range(2000)]
    shop.change({"docs/list.md": "".join([f"{stripe_key()}\n", *rows])})
    shop.audit()
    rows[1200:1203] = ["The new entry\n"]
    edit = {"docs/list.md": "".join([f"{stripe_key()}\n", *rows])}
    if between != "nothing":
        shop.repo.commit(edit if between == "a skipped commit" else {"README.md": "Hello\n"})
    shop.repo.commit(edit | {"lib/find.ts": QUERY})
    if between == "a shallow clone":
        shop.repo = shop.repo.clone(tmp_path / "clone", "--depth=2")
    [text] = shop.audit(read("docs/list.md", start_line=1202, end_line=1203), flags=["--project", "shop"])
    assert f"1202  The new entry\n1203  {rows[1201]}" in text
    assert sum(len(body) for path, body in shop.sent if "/snapshots/" in path) < 3000
    assert not shop.holds(stripe_key())


@pytest.mark.parametrize("seed", range(5))
def test_pieces_make_up_the_new_text_whatever_the_two_are(seed):
    for length in range(0, 400, 7):
        old = random_text(length, seed, "aab\n\n\n\r\x0c")
        new = old[length // 2 :] + random_text(length % 5, seed + 1, "ab\n") + old[: length // 3]
        lines, pieces = split_lines(old), packing.find_pieces(old, new)
        assert "".join(each if isinstance(each, str) else "".join(lines[slice(*each)]) for each in pieces) == new


def test_the_service_stores_the_bundle_that_would_have_been_sent_whole(shop):
    shop.repo.commit({"lib/sum.ts": "export const sum = 1;\n", "app.ts": 'import { sum } from "./lib/sum";\nsum;\n'})
    shop.repo.commit({"lib/sum.ts": f'export const total = "{stripe_key()}";\n'})
    shop.audit()
    whole = shop.gandalf("bundle", "--base", "HEAD^", env=shop.stack.env).json | {"purpose": "audit"}
    [key] = shop.keys("bundles/")
    assert json.loads(gzip.decompress(shop.stack.service.bucket.get(key))) == whole
    assert "app.ts" in json.dumps(shop.done.json["findings"])


def test_a_secret_and_its_copy_in_another_file_are_masked_before_they_leave(shop):
    key, password = stripe_key(), random_text(24, 7)
    shop.change({"pay.go": f'var key = "{key}"\n', "a.go": f"// use {password}\n", ".env": f"DB_PASSWORD={password}\n"})
    results = shop.audit(read("pay.go"), read("a.go"), search(password[:12]))
    assert ["[REDACTED:" in results[0], "use [REDACTED:" in results[1], results[2]] == [True, True, "No match."]
    assert not shop.holds(key)
    assert not shop.holds(password)
    assert not shop.holds(shop.repo.git("rev-parse", "HEAD:.env"))


def test_a_file_that_the_service_has_is_masked_anew_once_another_shows_its_secret(shop):
    password = random_text(24, 7)
    shop.change({"a.go": f"// use {password}\n"})
    shop.audit()
    shop.change({".env": f"DB_PASSWORD={password}\n"})
    assert "use [REDACTED:" in shop.audit(read("a.go"))[0]


@pytest.mark.parametrize("by", ["file", "override"])
def test_a_hidden_file_is_neither_uploaded_nor_read(shop, by):
    if by == "override":
        shop.stack.call("PATCH", f"{ADMIN}/settings", {"project": "shop", "settings": {"hide_from_model": ["guard/"]}})
    shop.change({".gandalf.toml": 'hide_from_model = ["guard/"]\n'} if by == "file" else {})
    text, matches = shop.audit(read("guard/guard.go"), search("func Allow"))
    assert "hide_from_model" in text
    assert matches.startswith("No match.\nNot searched: kept from the model")
    assert not shop.holds("role ==")


def test_a_file_that_is_hidden_after_its_upload_is_not_read_by_a_rerun(shop):
    shop.audit()
    shop.stack.call("PATCH", f"{ADMIN}/settings", {"project": "shop", "settings": {"hide_from_model": ["guard/"]}})
    shop.model.script(read("guard/guard.go"), search("owner"))
    rerun = shop.stack.call("POST", f"{ADMIN}/rerun", {"report_id": shop.done.json["id"], "fresh": True})
    shop.stack.wait(rerun.json()["id"])
    assert "README.md:1" in shop.model.requests[-1].last
    assert b"func Allow" not in shop.model.requests[-1].raw


def test_a_report_is_reused_until_a_file_that_was_read_changes(shop):
    def judge(request):
        return findings() if "owner" in request.last else findings(finding("lib/find.ts", QUERY.strip()))

    def again(files):
        shop.repo.git("reset", "--hard", "HEAD^")
        shop.repo.commit(files)
        shop.repo.commit({"lib/find.ts": changed})
        shop.model.default = lambda request: judge(request) if request.step else read("guard/guard.go")
        shop.audit()
        return shop.done.json["verdict"], shop.done.json["reused"]

    changed = (shop.repo.path / "lib/find.ts").read_text()
    assert again({}) == ("APPROVED", False)
    assert again({"pkg/part07.go": "package seven\n"}) == ("APPROVED", True)
    assert again({"guard/guard.go": "package guard\n"}) == ("BLOCKING", False)


def test_nothing_is_uploaded_where_no_model_will_read(shop):
    shop.audit(flags=["--checks-only"])
    assert not any("snapshot" in path for path, _ in shop.sent)
    shop.repo.commit({"README.md": "Hello\n"})
    shop.audit()
    assert (shop.done.json["verdict"], any("snapshot" in path for path, _ in shop.sent)) == ("SKIP", False)
    shop.change()
    shop.stack.service.config = shop.stack.service.config.model_copy(update={"checks_only": True})
    shop.audit()
    assert (shop.done.json["verdict"], shop.uploaded, shop.keys()) == ("APPROVED", set(), [])


def test_snapshots_expire_with_bundles_and_are_then_sent_again(shop, clock):
    shop.audit()
    clock.advance(days=29)
    shop.stack.expire()
    assert shop.keys()
    clock.advance(days=2)
    shop.stack.expire()
    assert shop.keys() == shop.keys("bundles/") == []
    shop.change()
    assert "func Allow" in shop.audit(read("guard/guard.go"))[0]


@pytest.mark.parametrize("hours", [0, 25])
def test_packs_that_are_gone_while_the_service_lists_them_are_sent_again(shop, clock, hours):
    shop.audit()
    shop.lose("snapshots/shop/packs/")
    clock.advance(hours=hours)
    shop.change()
    assert "func Allow" in shop.audit(read("guard/guard.go"))[0]
    assert shop.uploaded >= OTHERS.keys()


@pytest.mark.parametrize("lost", ["snapshots/shop/packs/", "snapshots/"])
def test_what_is_lost_during_an_audit_is_missing_and_the_next_audit_reads_it(shop, lost):
    text, matches = shop.audit(lambda _: shop.lose(lost) or read("guard/guard.go"), search("owner"))
    assert "missing from" in text
    assert "Not searched: missing from" in matches
    assert "guard/guard.go" in json.dumps(shop.done.json["notes"])
    assert "func Allow" in shop.audit(read("guard/guard.go"))[0]
    assert (shop.done.json["reused"], shop.done.json["notes"]) == (False, [])


def test_a_repository_past_the_limits_is_audited_from_its_bundle(shop, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_SNAPSHOT_BYTES", 1000)
    assert "not sent" in shop.audit(read("guard/guard.go"))[0]
    assert "over the limit of 50,000 files and 256 MB" in shop.done.err
    assert "guard/guard.go" in json.dumps(shop.done.json["notes"])
    assert (shop.done.json["verdict"], shop.keys()) == ("APPROVED", [])


def test_a_snapshot_that_the_service_finds_too_large_does_not_stop_the_audit(shop, monkeypatch):
    monkeypatch.setattr("gandalf.service.snapshots.manifests.MAX_SNAPSHOT_FILES", 10)
    assert "not sent" in shop.audit(read("guard/guard.go"))[0]
    assert "only the files around the change" in shop.done.err


def test_a_file_whose_json_fits_no_pack_is_too_large_and_the_others_are_read(shop):
    shop.change({"pkg/signs.go": "\x01" * 1_000_000})
    large, other = shop.audit(read("pkg/signs.go"), read("guard/guard.go"))
    assert ("over the limit" in large, "func Allow" in other) == (True, True)


def test_a_bundle_that_a_hook_posts_itself_needs_no_snapshot(shop):
    bundle = shop.gandalf("bundle", "--base", "HEAD^", env=shop.stack.env).out
    shop.model.script(read("guard/guard.go"))
    report = shop.stack.audit(bundle)
    assert (report["verdict"], shop.keys()) == ("APPROVED", [])
    assert "guard/guard.go" in json.dumps(report["notes"])
