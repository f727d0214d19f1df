"""The admin of one project, on every route and page. They are listed by the service, so a new one is walked too."""

import hashlib
import re
import uuid
from dataclasses import replace

import pytest
import urllib3

from gandalf.service.aws.items import Delete, Key
from gandalf.service.errors import ForbiddenError
from gandalf.service.pages.app import BackOffice
from tests.support.access import Tab, issue
from tests.support.changes import make_diff
from tests.support.office import ADMIN
from tests.support.shop_history import OPEN_TABLE, change, scan
from tests.support.stack import GATE, stored

DIFF = make_diff({"README.md": "Hello\n"})
# They name no project, and answer with nothing of another.
UNNAMED = {"/health", f"{ADMIN}/projects", f"{ADMIN}/tokens", f"{GATE}/uploads"}
WHOLE_STACK = {f"{ADMIN}/diagnosis/email", f"{ADMIN}/diagnosis/drill"}
OPEN_PAGES = re.compile(r"/(backoffice(/(login|logout|preferences|static/.*)?)?)?")


class Project:
    """One with a record of each kind. `fields` are what a request about it can hold."""

    def __init__(self, stack, name):
        self.stack, self.name, self.token = stack, name, issue(stack, f"Admin of {name}", "admin", project=name)
        self.report = stack.audit(change(OPEN_TABLE, f"Coupons of {name}", project=name))
        fingerprint = self.report["findings"][0]["fingerprint"]
        self.fields = {"project": name, "report_id": self.report["id"], "id": str(uuid.uuid4()), "reason": "Known"}
        self.fields |= {"fingerprint": fingerprint, "fingerprints": [fingerprint], "status": "accepted_risk"}
        self.fields |= {"title": "Fix", "patch": DIFF, "patch_hash": "a" * 64, "tests": {"passed": True}}
        self.fields |= {"diff": DIFF, "text": DIFF, "settings": {"rules": ["No floats"]}, "model": "claude"}
        self.fields |= {"commit": "abc", "token": "t" * 16, "holder": "CI", "size": 1, "sha256": "a" * 64}
        self.fields |= {"name": "CI", "kind": "pipeline", "role": "deploy", "days": 1, "hand_offs": 0}
        self.fields |= {"parts": [{"path": "README.md", "text": "Hello"}], "packs": []}
        assert stack.call("POST", f"{ADMIN}/proposals", self.fields).status == 200
        self.spare = issue(stack, f"Spare of {name}", project=name)

    def address(self, path):
        record = self.fields if "/proposals/" in path else self.spare if "/tokens/" in path else self.report
        parts = {"id": record["id"], "project": self.name, "environment": "production"}
        return re.sub(r"[{<](\w+)[}>]", lambda part: parts[part[1]], path)

    def values(self, path):
        return self.fields | ({"status": "approved"} if "/proposals/" in path else {})

    def call(self, document, method, path, token):
        operation = document["paths"][path][method]
        taken = {each["name"] for each in operation.get("parameters", []) if each["in"] == "query"}
        query = {name: self.fields[name] for name in ("project", "token") if name in taken}
        body = {GATE: DIFF, f"{ADMIN}/scans": scan()}.get(path)
        if body is None and "requestBody" in operation:
            model = operation["requestBody"]["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
            fields = document["components"]["schemas"][model]["properties"].keys() - (
                {"kind"} if "/deploys/" in path else set()
            )
            body = {name: value for name, value in self.values(path).items() if name in fields}
        address = self.address(path) + "?" + "&".join(map("=".join, query.items()))
        return self.stack.call(method.upper(), address, body, token=token)

    def open(self, tab, method, path, project):
        address = f"{self.address(path).removeprefix('/backoffice/')}?project={project}"
        return tab.get(address) if method == "GET" else tab.post(address, **self.values(path))


@pytest.fixture(scope="module")
def mine(shared_stack):
    return Project(shared_stack, "shop")


@pytest.fixture(scope="module")
def theirs(shared_stack):
    return Project(shared_stack, "shop.bank")


@pytest.fixture(scope="module")
def document(shared_stack):
    return shared_stack.call("GET", "/openapi.json").json()


@pytest.fixture(scope="module")
def routes(document):
    return [(method, path) for path, methods in document["paths"].items() for method in methods]


@pytest.fixture(scope="module")
def views():
    site = BackOffice()
    found = [(each.method, each.path) for each in (*site._static_routes, *site._dynamic_routes)]
    return [(method, path) for method, path in found if not OPEN_PAGES.fullmatch(path)]


@pytest.fixture(autouse=True)
def _theirs_stays_as_it_is(shared_stack, theirs):
    def records():
        return [each for each in stored(shared_stack.service) if theirs.name in each or theirs.report["id"] in each]

    before = records()
    yield
    assert records() == before


def test_no_route_reaches_another_project(mine, theirs, document, routes):
    assert len(routes) > 35
    for method, path in routes:
        reply = theirs.call(document, method, path, mine.token["token"])
        assert reply.status in (403, 404) or path in UNNAMED, (method, path, reply.data)
        assert theirs.name not in reply.data.decode(), (method, path)


def test_no_page_reaches_another_project(shared_stack, mine, theirs, views):
    tab = Tab(shared_stack, mine.token["token"])
    assert len(views) > 20
    for method, path in views:
        # An id is tried under the visitor's own project, where only the id can give it away.
        reply = theirs.open(tab, method, path, mine.name if "<id>" in path else theirs.name)
        # A form with nothing to change is sent back.
        assert reply.status in (403, 404) or (reply.status, "<id>" in path, method) == (303, False, "POST"), path
        assert theirs.name not in reply.data.decode(), (method, path)
    for address in (f"audit/new?audit={theirs.report['id']}", f"audit/{theirs.report['id'][:8]}"):
        assert tab.get(address).status in (403, 404)
    tab.cookie += f"; gandalf_project={theirs.name}"
    assert theirs.name not in tab.get("audit").data.decode() + tab.get("tokens").data.decode()


def test_an_id_or_a_bundle_of_another_project_is_refused_beside_one_s_own_name(shared_stack, mine, theirs):
    foreign = {"report_id": theirs.report["id"]}
    for method, path, body in (
        ("POST", GATE, {"project": theirs.name, "diff": DIFF}),
        ("POST", GATE, DIFF),
        ("POST", f"{ADMIN}/rerun", {"project": mine.name} | foreign),
        ("POST", f"{ADMIN}/proposals", mine.fields | {"id": theirs.fields["id"]}),
        ("PATCH", f"{ADMIN}/findings", {"project": mine.name, "fingerprint": "C-01", "status": "open"} | foreign),
        ("POST", f"/api/deploys/{mine.name}/staging", {"id": str(uuid.uuid4()), "commit": "abc"} | foreign),
        ("POST", f"{ADMIN}/tokens", {"name": "Everywhere", "kind": "person", "role": "deploy"}),
    ):
        reply = shared_stack.call(method, path, body, token=mine.token["token"])
        assert (reply.status, f"only the project {mine.name}:" in reply.json()["error"]) == (403, True), path


def test_uploads_and_idempotency_keys_are_each_project_s_own(shared_stack, mine):
    def submit(token, project, body=None, **query):
        keyed = {"headers": {"Idempotency-Key": "build-1"}} if body else {}
        return shared_stack.call("POST", GATE, body, token=token, project=project, **keyed, **query)

    def upload(token):
        announced = {"size": len(DIFF), "sha256": hashlib.sha256(DIFF.encode()).hexdigest()}
        form = shared_stack.call("POST", f"{GATE}/uploads", announced, token=token).json()
        assert urllib3.request("POST", form["url"], fields=form["fields"] | {"file": ("diff", DIFF)}).status == 204
        return form["id"]

    own, shared = mine.token["token"], shared_stack.deploy_token
    ids = [submit(*each, DIFF).json()["id"] for each in ((shared, "third"), (own, mine.name), (own, mine.name))]
    assert ids[0] != ids[1] == ids[2]

    foreign, misdirected = upload(shared), upload(own)
    assert submit(own, mine.name, upload=foreign).status == 400
    assert submit(own, "third", upload=misdirected).status == 403
    assert submit(own, mine.name, upload=misdirected).status == 400, "a refused upload is deleted"
    assert submit(shared, "third", upload=foreign).status == submit(own, mine.name, upload=upload(own)).status == 200


def test_what_is_new_to_the_stores_is_refused(shared_stack, mine, theirs):
    service = replace(shared_stack.service, project=mine.name)
    for reach in (
        lambda: service.table.write(Delete(Key("novelty"))),
        lambda: service.table.write(Delete(Key(f"day#{mine.name}")), Delete(Key(f"audit#{theirs.report['id']}"))),
        lambda: service.bucket.get("novelty/shop.json"),
        lambda: service.bucket.link(f"reports/{theirs.report['id']}.json"),
    ):
        with pytest.raises(ForbiddenError):
            reach()


def test_every_route_and_page_serves_its_own_project(shared_stack, mine, document, routes, views):
    tab = Tab(shared_stack, mine.token["token"])
    for method, path in views:
        reply = mine.open(tab, method, path, mine.name)
        assert reply.status in (200, 303, 400, 409), (method, path)
    for method, path in routes:
        reply = mine.call(document, method, path, mine.token["token"])
        assert reply.status in ((403,) if path in WHOLE_STACK else (200, 201, 202, 204, 409)), (path, reply.data)
