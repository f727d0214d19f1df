"""What the server refuses, and what it does with odd or large input. None of this needs a browser."""

import re
import uuid
from html import unescape
from urllib.parse import urlencode

import pytest

from tests.support.shop_history import OPEN_TABLE, change, harmless
from tests.support.stack import running_stack

UNKNOWN = str(uuid.UUID(int=1))
FORMS = ["tokens", "preferences", "memory/clear", "audit/new", "audit/rerun", f"audit/{UNKNOWN}/push"]
FORMS += [f"audit/{UNKNOWN}/resolve", "security/status", "ai-config", "settings", "notifications/read"]
FORMS += [f"proposals/{UNKNOWN}"]
PAGES = ["audit", "audit/new", f"audit/{UNKNOWN}", f"audit/{UNKNOWN}/markdown", "security", "ai-config", "settings"]
PAGES += ["notifications", "proposals", f"proposals/{UNKNOWN}"]


class Admin:
    def __init__(self, stack):
        self.stack, self.headers = stack, {}
        self.headers = {"Cookie": self.post("login", token=stack.admin_token).headers["Set-Cookie"].partition(";")[0]}
        self.csrf = re.search('name="csrf" value="(.+?)"', self.read("settings"))[1]

    def get(self, address):
        return self.stack.call("GET", f"/backoffice/{address}", token=None, headers=self.headers)

    def read(self, address):
        reply = self.get(address)
        assert reply.status == 200, reply.data
        return reply.data.decode()

    def post(self, address, headers=None, **fields):
        sent = {"Content-Type": "application/x-www-form-urlencoded"} | self.headers | (headers or {})
        return self.stack.call("POST", f"/backoffice/{address}", urlencode(fields), token=None, headers=sent)


@pytest.fixture(scope="module")
def admin(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("stack")) as stack:
        stack.audit(change(OPEN_TABLE, "Add coupons"))
        yield Admin(stack)


def test_nothing_is_shown_or_done_without_a_session(admin):
    for method, addresses in (("GET", PAGES), ("POST", FORMS)):
        for address in addresses:
            reply = admin.stack.call(method, f"/backoffice/{address}", token=admin.stack.deploy_token)
            assert (reply.status, reply.headers["Location"].partition("?")[0]) == (303, "/backoffice/login"), address


@pytest.mark.parametrize("address", FORMS)
def test_a_form_needs_its_sessions_token_and_this_site(admin, address):
    assert admin.post(address).status == 403
    assert admin.post(address, csrf=Admin(admin.stack).csrf).status == 403
    assert admin.post(address, {"Sec-Fetch-Site": "cross-site"}, csrf=admin.csrf).status == 403


@pytest.mark.parametrize("back", ["//elsewhere.invalid/backoffice/", "javascript:alert(1)", "/backoffice/a\r\nX: y"])
def test_a_login_returns_to_no_other_site(admin, back):
    reply = admin.post("login", {"Cookie": ""}, token=admin.stack.admin_token, back=back)
    assert reply.headers["Location"] == "/backoffice/audit"


def test_the_policy_allows_nothing_inline_or_remote(admin):
    for address in ("audit", "login", "nowhere"):
        policy = admin.get(address).headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert {source for rule in policy.split(";") for source in rule.split()[1:]} == {"'self'", "'none'"}


@pytest.mark.parametrize(
    ("address", "status", "cause"),
    [
        ("audit?days=12", 400, "7, 30 or 90"),
        ("audit?cursor=last", 400, "ursor"),
        ("audit?project=my%20shop", 400, "roject"),
        ("security?severity=dire", 400, "everity"),
        (f"audit/{UNKNOWN}", 404, "no report"),
        ("audit/latest/markdown", 404, "no report"),
        ("audit/new?audit=1", 404, "No audit has that id"),
        (f"proposals/{UNKNOWN}", 404, "no proposal"),
        ("static/base.css", 404, "no such file"),
        ("nowhere", 404, "No page has that address"),
    ],
)
def test_a_bad_address_gets_a_page_that_names_the_cause(admin, address, status, cause):
    reply = admin.get(address)
    assert (reply.status, reply.headers["Content-Type"]) == (status, "text/html; charset=utf-8")
    assert cause in reply.data.decode()


@pytest.mark.parametrize("name", ["page", "self", "values", "limit"])
def test_a_parameter_that_no_page_knows_is_harmless(admin, name):
    assert "Add coupons" in admin.read(f"audit?project=shop&{name}=1")


def test_the_history_goes_on_page_by_page(admin):
    for number in range(21):
        admin.stack.audit(change({"README.md": f"{number}\n"}, f"Edition {number}", project="manual"))
    first = admin.read("audit?project=manual")
    following = unescape(re.search(r'href="/backoffice/([^"#]*cursor=[^"#]*)', first)[1])
    assert (first.count('<tr id="row-'), "Edition 0<" in first) == (20, False)
    assert (admin.read(following).count('<tr id="row-'), "Edition 0<" in admin.read(following)) == (1, True)


def test_a_large_report_says_what_its_page_leaves_out(admin):
    tables = "".join(f"create table public.t{number} (id int);\n" for number in range(101))
    files = {"supabase/migrations/1.sql": tables, "notes.md": "note\n" * 2100}
    report = admin.stack.audit(change(files | {f"docs/{n}.md": "a\n" for n in range(500)}, "Many", project="large"))
    first = admin.read(f"audit/{report['id']}")
    assert first.count('class="line finding') == first.count('type="checkbox" name="fingerprint"') == 100
    assert "2 more in the download" in first
    assert 'id="C-101"' in admin.read(f"audit/{report['id']}?start=100")
    assert "100 more lines" in admin.read(f"audit/{report['id']}?tab=code&file=notes.md")


def test_a_report_outlives_its_code(admin):
    from gandalf.service.aws.items import Delete
    from gandalf.service.queue.audits import Audit

    report = admin.stack.audit(harmless("reduced", project="old"))
    admin.stack.service.table.write(Delete(Audit.key_of(id=report["id"])))
    assert "no longer stored" in admin.read(f"audit/{report['id']}?tab=code")


def test_a_checks_finding_names_the_command_that_explains_it(admin):
    report = admin.stack.audit(change(OPEN_TABLE, "Add coupons"))
    assert "About this check: <code>gandalf checks table_without_rls</code>" in admin.read(f"audit/{report['id']}")
