"""Plays one history against a released `gandalf`, standalone and with its service, and keeps what it wrote.

    python -m tests.released.record PATH/TO/gandalf NEW_FOLDER

`format1/` is what commit feba232 wrote. It stands for data that people have, so it is never recorded again
to make a test pass: a later format gets a folder of its own.

    shop.bundle              the repository with refs/gandalf/*, less the branches that hold secrets
    MODE/git-gandalf.tar.xz  .git/gandalf: ledger, reports and store, or with the service the outbox
    MODE/fix.tar.xz          the fix agent's folder for that work tree
    MODE/printed.json        what the commands and the routes answered
    service/gandalf.sql.xz   the database of `gandalf serve`
    openapi.json, bundle.schema.json
"""

import argparse
import io
import json
import lzma
import os
import platform
import sqlite3
import subprocess
import tarfile
import tempfile
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from tests.released import shop
from tests.released.shop import ADMIN, REPORTED, SECRETS, SECURITY, SHIP, TABLE
from tests.support.model import ScriptedModel, findings
from tests.support.repo import Repo
from tests.support.stack import ADMIN_TOKEN, DEPLOY_TOKEN, Client

SETTINGS = """\
project = "shop"

[[dismissed]]
fingerprint = "320943cae06a"
reason = "Only the back end reads the coupons."
"""
CART = "export function total(cents: number[]) {\n  return cents.reduce((sum, each) => sum + each, 0);\n}\n"
PRICING = """\
export function discount(user: { claims: { discount: number } }) {
  return user.claims.discount;
}

export function taxed(cents: number) {
  return Math.floor(cents * 1.2);
}
"""
EXPORT = "export function rows(orders: { email: string }[]) {\n  return orders.map((order) => order.email);\n}\n"
SEARCH = 'export function filter(term: string) {\n  return "name.eq." + term;\n}\n'
PLACE = {"artifactLocation": {"uri": "lib/search.ts"}, "region": {"startLine": 2}}
RESULT = {"ruleId": "sql-injection", "level": "error", "message": {"text": "A filter is built from input."}}
SCAN = {
    "version": "2.1.0",
    "runs": [
        {"tool": {"driver": {"name": "Scanner"}}, "results": [RESULT | {"locations": [{"physicalLocation": PLACE}]}]}
    ],
}
STAGING = ["--environment", "staging"]


def migration(number, table, more=""):
    return {f"supabase/migrations/{number:04}_{table}.sql": (TABLE + more).format(table)}


class Recording:
    def __init__(self, program, folder, model):
        self.program, self.model, self.state = program, model, folder / "state"
        self.repo, self.env = Repo.create(folder / "shop"), model.env | {"XDG_STATE_HOME": str(self.state)}
        self.repo.git("config", "user.name", "Ada")
        # By name: each change's first report; what commands that write printed; then what was only read.
        self.printed = {"changes": {}, "wrote": {}, "commands": [], "routes": []}

    def run(self, *words, expect=0):
        command = [self.program, *shop.in_json(words)]
        done = subprocess.run(command, cwd=self.repo.path, env=os.environ | self.env, capture_output=True, text=True)
        if done.returncode != expect:
            raise SystemExit(f"{words} exited with {done.returncode}, not {expect}:\n{done.stdout}{done.stderr}")
        return json.loads(done.stdout)

    def audit(self, name, expect, *, deploy=False):
        self.model.default = findings(*REPORTED.get(name, []), positives=[shop.PRAISE] if name == "cart" else [])
        report = self.run(*(["deploy", *SHIP] if deploy else ["audit"]), expect=expect)
        self.printed["changes"].setdefault(name, report)
        return report

    def deploy(self, name, files, expect=0):
        shop.commit(self.repo, files, f"Add {name}")
        return self.audit(name, expect, deploy=True)

    def propose(self, name, files, expect):
        shop.branch(self.repo, name, self.printed["live"], files)
        return self.audit(name, expect)

    def dismiss(self, found, reason, *flags):
        return self.run("findings", "dismiss", found["fingerprint"], "--reason", reason, *flags)

    def play(self):
        self.play_deploys()
        self.play_dismissals()
        self.play_stopped_branches()
        self.repo.git("checkout", "--quiet", "main")

    def play_deploys(self):
        start = {".gandalf.toml": SETTINGS, "README.md": "# Shop\n"} | migration(1, "orders", SECURITY)
        shop.commit(self.repo, start, "Open the shop")
        self.printed["wrote"]["deployed"] = self.run("deployed")
        self.run("deployed", *STAGING)
        self.deploy("cart", {"lib/cart.ts": CART})
        self.run("deploy", *STAGING, *SHIP)

        shop.commit(self.repo, {"lib/banner.ts": 'export const banner = "Back soon";\n'}, "Add banner")
        self.printed["wrote"]["override"] = self.run("deploy", *STAGING, "--override", "The checkout is down.", *SHIP)

        self.deploy("reviews", migration(2, "reviews"), expect=1)
        self.deploy("correction", migration(2, "reviews", SECURITY))

        (found,) = self.deploy("catalogue", migration(3, "catalogue"), expect=1)["findings"]
        self.printed["wrote"]["dismiss"] = self.dismiss(found, "The catalogue is public.")
        self.printed["live"] = self.audit("catalogue", 0, deploy=True)["head"]

        self.deploy("shipping", {"lib/shipping.ts": "export const shipping = 490;\n"})
        self.repo.git("checkout", "--quiet", self.printed["live"])
        self.run("deploy", "--rollback", *SHIP)

    def play_dismissals(self):
        critical, warning = self.propose("pricing", {"lib/pricing.ts": PRICING}, 1)["findings"]
        self.run("findings", "set", critical["fingerprint"], "in_progress")
        self.dismiss(critical, "The claims are signed.")
        self.run("findings", "set", critical["fingerprint"], "open", "--reason", "Not all of them are.")
        self.dismiss(critical, "Discounts are capped at the till.", "--accepted-risk")
        self.dismiss(warning, "A cent at most.", "--accepted-risk")
        self.audit("pricing", 0)

        # These two reports stay open: nothing is audited after the dismissal.
        for name, files in SECRETS.items():
            (found,) = self.propose(name, files, 1)["findings"]
            self.dismiss(found, "It has been revoked.")

        self.propose("coupons", migration(4, "coupons"), 0)

    def play_stopped_branches(self):
        report = self.propose("export", {"lib/export.ts": EXPORT}, 1)
        self.printed["wrote"]["resolve"] = self.run("resolve", report["id"], "--reason", "Only admins export.")
        report = self.propose("firmware", {"lib/till.firmware": bytes(range(64))}, 3)
        self.run("resolve", report["id"], "--reason", "It is the maker's own build.")

        self.propose("search", {"lib/search.ts": SEARCH}, 1)

        self.propose("wishlists", migration(4, "wishlists"), 1)
        fixed = self.run("fix", "--checks-only", "--no-sandbox", "--no-wait", "--test", "true", expect=1)
        (self.printed["proposal"],) = fixed["proposals"]

    def read(self):
        listings = [self.run("reports", "--limit=100", *flags)["reports"] for flags in ([], STAGING)]
        # Not staging's status: the release fails to print one as JSON while an override is unreviewed.
        commands = [["status"], ["reports", "--limit=100"], ["reports", *STAGING]]
        commands += [["reports", "--status", status] for status in ("open", "resolved")]
        commands += [["reports", row["id"]] for rows in listings for row in rows]
        commands += [["findings"], ["fix", "list"], ["fix", "show", self.printed["proposal"]["id"]]]
        self.printed["commands"] = [{"words": words, "json": self.run(*words)} for words in commands]
        self.printed["at"] = datetime.now(UTC).isoformat()

    def read_routes(self, client):
        names = "findings correlations memory settings notifications statistics iq projects proposals"
        paths = [f"{ADMIN}/{name}" for name in [*names.split(), f"proposals/{self.printed['proposal']['id']}"]]
        for path in [*paths, "/api/deploys/shop/production", "/api/deploys/shop/staging"]:
            self.printed["routes"].append({"path": path, "json": answer(client, "GET", path, project="shop")})

    def files(self):
        return {
            "git-gandalf.tar.xz": pack(self.repo.path / ".git/gandalf"),
            "fix.tar.xz": pack(shop.proposals_folder(self.state, self.repo)),
            "printed.json": as_json(self.printed),
        }


def record_standalone(recording):
    recording.play()
    recording.read()
    recording.repo.git("branch", "--delete", "--force", *SECRETS)
    return {f"standalone/{name}": data for name, data in recording.files().items()} | {
        "shop.bundle": recording.repo.git_bytes("bundle", "create", "-", "--all"),
        "bundle.schema.json": as_json(recording.run("bundle", "--schema")),
    }


def record_service(recording, data):
    with serving(recording, data) as client:
        recording.env |= client.admin_env
        answer(client, "PATCH", f"{ADMIN}/settings", {"project": "shop", "settings": {"rules": [shop.RULE]}})
        recording.play()
        answer(client, "POST", f"{ADMIN}/scans", SCAN, project="shop")
        recording.read()
        recording.read_routes(client)
        openapi = answer(client, "GET", "/openapi.json")
    outage = recording.run("deploy", *STAGING, "--override", "The service is down.", *SHIP)
    recording.printed["wrote"]["outage"] = outage
    with closing(sqlite3.connect(data / "gandalf.sqlite")) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        dump = "\n".join([*database.iterdump(), f"PRAGMA user_version = {version};\n"])
    files = recording.files() | {"gandalf.sql.xz": dump.encode()}
    return {f"service/{name}": data for name, data in files.items()} | {"openapi.json": as_json(openapi)}


@contextmanager
def serving(recording, data):
    command = [recording.program, "serve", "--port=0", f"--data={data}", "--format=json"]
    env = os.environ | recording.env | {"GANDALF_TOKEN": DEPLOY_TOKEN, "GANDALF_ADMIN_TOKEN": ADMIN_TOKEN}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
        try:
            yield Client(**json.loads(process.stdout.readline()))
        finally:
            process.terminate()


def answer(client, method, path, body=None, **query):
    reply = client.call(method, path, body, **query)
    if reply.status != 200:
        raise SystemExit(f"{method} {path} answered {reply.status}: {reply.data}")
    return reply.json()


def as_json(value):
    return (json.dumps(value, indent=1) + "\n").encode()


def pack(folder):
    """With no owner and no times, and without the last holder of a lock, which names the machine."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path in sorted(each for each in folder.rglob("*") if each.is_file() and each.suffix != ".holder"):
            member = tarfile.TarInfo(path.relative_to(folder).as_posix())
            member.size = path.stat().st_size
            archive.addfile(member, io.BytesIO(path.read_bytes()))
    return packed.getvalue()


def isolate(home):
    """The release sees no credential, no git setting and none of this tree's code."""
    kept = {"PATH": os.environ["PATH"], "HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1"}
    os.environ.clear()
    os.environ.update(kept, AWS_EC2_METADATA_DISABLED="true")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gandalf", type=Path, help="the released command")
    parser.add_argument("folder", type=Path, help="where the fixtures go")
    options = parser.parse_args()
    if options.folder.exists():
        parser.error(f"{options.folder} exists: choose a new folder")
    program = options.gandalf.absolute()
    with tempfile.TemporaryDirectory() as name, ScriptedModel() as model:
        scratch = Path(name).resolve()
        isolate(scratch)
        files = record_standalone(Recording(program, scratch / "standalone", model))
        files |= record_service(Recording(program, scratch / "service", model), scratch / "data")
    for local in (str(scratch), str(program.parents[1]), f" on {platform.node()}"):
        forms = (local.encode(), local.encode().hex().upper().encode())  # a dump has the bucket's objects in hex
        if telling := [name for name, data in files.items() if any(form in data for form in forms)]:
            raise SystemExit(f"{telling} would name this machine: {local}")
    for name, data in files.items():
        (options.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (options.folder / name).write_bytes(lzma.compress(data) if name.endswith(".xz") else data)


if __name__ == "__main__":
    main()
