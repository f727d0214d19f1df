"""A small shop's changes, and a history of them that gives every page something to show."""

import hashlib
import uuid
from types import SimpleNamespace

from tests.support.changes import make_bundle, make_diff
from tests.support.model import finding, findings

ROUTE = "app/api/orders/route.ts"
QUERY = "const rows = await db.run(`select * from orders where note = '${note}'`)"
LEAK = "return Response.json({ rows, session })"
ORDERS = f"""\
import {{ db, session }} from "shop-kit"

export async function search(note: string) {{
  {QUERY}
  {LEAK}
}}
"""
BOUND = ORDERS.replace("`select * from orders where note = '${note}'`", '"select * from orders where note = $1", note')
OPEN_TABLE = {
    "supabase/migrations/0002_coupons.sql": "create table public.coupons (id uuid primary key, code text not null);\n"
}
SILENCED = {"lib/cart/total.ts": "// @ts-nocheck\nexport const total: number = window.cart.sum\n"}


def change(files, subject, **fields):
    head = hashlib.sha1(subject.encode()).hexdigest()
    bundle = make_bundle(files, **{"project": "shop", "subject": subject, "commits": [head]} | fields)
    return bundle.model_copy(update={"head": head})


def harmless(name, **fields):
    return change({f"lib/pricing/{name}.ts": f"export const {name} = 1\n"}, f"Add the {name} rate", **fields)


def faulty_search():
    """What the model says of `ORDERS`: one finding that is pushed by itself, one that is not, and a remark."""
    return findings(
        finding(
            ROUTE,
            QUERY,
            title="`note` is pasted into a query",
            fix="Bind it: `db.run(sql, note)`.",
            edits=[{"path": ROUTE, "search": "'${note}'`", "replace": "$1`, note"}],
        ),
        finding(ROUTE, LEAK, severity="warning", category="DataExposure", title="The session is sent to the caller"),
        finding(ROUTE, "search(note: string)", severity="info", category="Quality", title="No return type"),
        cascade=[{"subject": "search", "scenario": "Search for a note with an apostrophe: the page answers 500."}],
        positives=["The handler is small, and has one job."],
    )


def scan(path=ROUTE, line=4, message="A query is built from a string."):
    place = {"physicalLocation": {"artifactLocation": {"uri": path}, "region": {"startLine": line}}}
    driver = {"name": "Scanner", "rules": [{"id": "sql-injection", "properties": {"tags": ["CWE-89"]}}]}
    result = {"ruleId": "sql-injection", "level": "error", "message": {"text": message}, "locations": [place]}
    return {"version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": [result]}]}


def propose(stack, **fields):
    patch = make_diff({ROUTE: BOUND}, {ROUTE: ORDERS})
    proposal = {
        "id": str(uuid.uuid4()),
        "project": "shop",
        "title": "Bind the note in the search query",
        "summary": "The note is now passed as a parameter of `db.run`.",
        "patch": patch,
        "patch_hash": hashlib.sha256(patch.encode()).hexdigest(),
        "verdict": "APPROVED",
        "tests": {"passed": True, "commands": ["npm test"], "output": "12 passed"},
    }
    reply = stack.call("POST", "/api/admin/audit/proposals", proposal | fields)
    assert reply.status == 200, reply.data
    return reply.json()["id"]


def fill(stack, model):
    """Seven audits: one 60 days ago, three 20 days ago (a stop, and its correction an hour later), three today."""
    clock = stack.service.clock
    stack.use_model(model)
    model.default = findings(positives=["Rates are constants with clear names."])
    clock.advance(days=-60)
    stack.audit(harmless("standard"))
    clock.advance(days=40)
    stack.audit(change({"README.md": "# Shop\n"}, "Describe the shop"))
    warned = stack.audit(change(SILENCED, "Show the cart's total"))
    clock.advance(hours=1)
    typed = {"lib/cart/total.ts": "export const total = 0\n", "locales/fr.json": '{"total": "Total"}\n'}
    correction = stack.audit(change(typed, "Type the cart's total"))
    clock.advance(days=20, hours=-1)
    approved = stack.audit(harmless("reduced"))
    stack.call("POST", "/api/deploys/shop/production", {"id": str(uuid.uuid4()), "commit": approved["head"]})
    stack.audit(change(OPEN_TABLE, "Add coupons"))
    model.script(faulty_search())
    blocked = stack.audit(change({ROUTE: ORDERS}, "Search orders by note"))
    stack.call("POST", "/api/admin/audit/scans", scan(), project="shop")
    proposal = propose(stack, report_id=blocked["id"], flags=["It edits an existing test: tests/orders.test.ts"])
    return SimpleNamespace(warned=warned, correction=correction, approved=approved, blocked=blocked, proposal=proposal)
