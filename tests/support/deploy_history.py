"""A week of deploys, made with the real client: retries, reruns, a fix loop, a waiver, an advisory deploy and more.

The comments keep the count: audits, of which approved, blocking and skipped; findings; reviews by the model.
"""

import json

from tests.cli.fix.shop import COUPONS, OPEN_TABLE, SHOP
from tests.support.command import run_command
from tests.support.model import finding, findings
from tests.support.repo import Repo

ADMIN = "/api/admin/audit"
SHIP = ("--", "true")


def play(stack, model, folder):
    repo, faults, clock = Repo.create(folder), {}, stack.service.clock
    clock.advance(days=-6, hours=-2)
    repo.git("config", "user.name", "Ada")
    stack.use_model(model)
    model.default = lambda request: findings(*(each for code, each in faults.items() if code in request.opening))

    def gandalf(*words, code=0):
        assert run_command(words, repo.path, stack.env) == code, words

    def commit(subject, name, severity=None, title=""):
        clock.advance(hours=18)
        path, code = f"{name}/index.ts", f"export const {name} = run(input.{name});"
        if severity:
            faults[code] = finding(path, code, severity=severity, title=title)
        return repo.commit({path: f"{code}\n"}, subject)

    def latest():
        return stack.call("GET", f"{ADMIN}/reports", project="shop").json()["reports"][0]["id"]

    def rerun():
        stack.wait(stack.call("POST", f"{ADMIN}/rerun", {"project": "shop", "fresh": True}).json()["id"])

    first = repo.commit(SHOP, "Open the shop")
    gandalf("deployed")
    gandalf("deployed", "--environment=staging")

    commit("Add the VAT rate", "vat", "info", "The rate could be a setting")
    gandalf("deploy", *SHIP)  # audit 1, approved 1, finding 1, review 1
    rerun()

    repo.commit({COUPONS: OPEN_TABLE}, "Add coupons")
    gandalf("deploy", *SHIP, code=1)  # audit 2, blocking 1, finding 2, review 2
    gandalf("deploy", *SHIP, code=1)
    clock.advance(hours=2)
    gandalf("fix", "--loop", "--yes", *SHIP)  # audit 3, approved 2, review 3, and the only fix, after 2 hours

    commit("Search the orders", "search", "critical", "`note` is pasted into a query")
    gandalf("deploy", *SHIP, code=1)  # audit 4, blocking 2, finding 3, review 4
    waived = latest()
    rerun()
    gandalf("resolve", waived, "--reason", "Only staff can search.\nThe fix is planned for Monday.")
    repo.commit({"README.md": "# Search\n"}, "Describe the search")
    gandalf("deploy", *SHIP)

    commit("Log the cart", "cart", "warning", "The cart's address is logged")
    gandalf("deploy", "--advisory", *SHIP)  # audit 5, finding 4, review 5

    commit("Export the orders", "exports", "critical", "Anyone can export all orders")
    gandalf("deploy", *SHIP, code=1)  # audit 6, blocking 3, finding 5, review 6
    repo.git("revert", "--no-edit", "HEAD")
    gandalf("deploy", *SHIP)  # audit 7, skipped 1

    live = commit("Pay by link", "payments", "critical", "The amount comes from the link")
    gandalf("deploy", *SHIP, code=1)  # audit 8, blocking 4, finding 6, review 7
    overridden = latest()
    gandalf("deploy", "--override", "The shop is down without it", *SHIP)

    commit("Round the prices", "prices")
    gandalf("deploy", "--checks-only", *SHIP)  # audit 9, approved 3
    repo.git("reset", "--hard", "--quiet", live)
    gandalf("deploy", "--rollback", *SHIP)

    commit("Try a wish list", "wishes", "warning", "A failed save is ignored")
    gandalf("audit", code=1)  # audit 10, finding 7, review 8
    repo.git("reset", "--soft", live)
    gandalf("audit", "--staged", code=1)
    repo.git("reset", "--hard", "--quiet")

    commit("Refund orders", "refunds", "critical", "Refunds need no login")
    gandalf("deploy", *SHIP, code=1)  # audit 11, blocking 5, finding 8, review 9

    repo.git("checkout", "--quiet", first)
    repo.commit({"README.md": "# Shop\n"}, "Describe the shop")
    gandalf("deploy", "--environment=staging", *SHIP)  # audit 12, skipped 2
    return {"live": live, "waived": waived, "overridden": overridden, "cost": _paid(stack.service.bucket)}


def _paid(bucket):
    """By every audit, whether it is on record or not."""
    keys = [each["Key"] for each in bucket.client.list_objects_v2(Bucket=bucket.name)["Contents"]]
    reports = (json.loads(bucket.get(key)) for key in keys if key.startswith(("reports/", "unrecorded/")))
    return sum(each["usage"]["cost_usd"] for each in reports)
