"""What the recording and the tests must agree on: the shop's faults, and the commits that no fixture holds."""

import hashlib
import json
import os
import subprocess
from pathlib import Path

from tests.support.model import finding

FORMAT_1 = Path(__file__).with_name("format1")
ADMIN = "/api/admin/audit"
SHIP = ["--", "true"]
RULE = "Amounts are whole cents."
PRAISE = "The cart adds whole cents"

TABLE = """\
create table public.{0} (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null references auth.users on delete cascade
);

create index on public.{0} (user_id);

create policy "Customers manage their own {0}" on public.{0}
  using (auth.uid() = user_id) with check (auth.uid() = user_id);
"""
SECURITY = "\nalter table public.{0} enable row level security;\n"

# What the model reports, by the name of the change.
REPORTED = {
    "pricing": [
        finding(
            "lib/pricing.ts",
            "return user.claims.discount;",
            line=2,
            category="Auth",
            title="The customer chooses the discount",
        ),
        finding(
            "lib/pricing.ts",
            "return Math.floor(cents * 1.2);",
            line=6,
            severity="warning",
            category="Quality",
            title="The tax is rounded down",
        ),
    ],
    "export": [
        finding(
            "lib/export.ts",
            "return orders.map((order) => order.email);",
            line=2,
            category="DataExposure",
            title="The export gives away every address",
        )
    ],
    "search": [finding("lib/search.ts", 'return "name.eq." + term;', line=2)],
}

_KEY = "_".join(["sk", "live", hashlib.sha256(b"no account has this key").hexdigest()[:24]])
_PASSWORD = "".join(["winter", "2019"])
# By branch. Each is one commit on top of what is live.
SECRETS = {
    "provider-key": {"lib/billing.ts": f'export const billing = "{_KEY}";\n'},
    "weak-password": {
        "lib/warehouse.ts": f'export const warehouse = "postgres://shop:{_PASSWORD}@db.shop.invalid/stock";\n'
    },
}


def commit(repo, files, subject):
    """The same parent, files and subject give the same commit on any machine and any day."""
    fixed = {"NAME": "Ada", "EMAIL": "ada@example.com", "DATE": "2026-01-05T09:00:00Z"}
    identity = {f"GIT_{role}_{name}": value for role in ("AUTHOR", "COMMITTER") for name, value in fixed.items()}
    repo.write(files)
    repo.git("add", "--all")
    subprocess.run(["git", "commit", "--quiet", "-m", subject], cwd=repo.path, env=os.environ | identity, check=True)
    return repo.git("rev-parse", "HEAD")


def branch(repo, name, start, files):
    repo.git("checkout", "--quiet", "-b", name, start)
    return commit(repo, files, f"Add {name}")


def in_json(words):
    """The words of a command, asking for JSON unless they name a format."""
    split = words.index("--") if "--" in words else len(words)
    return list(words) if "--format=text" in words else [*words[:split], "--format=json", *words[split:]]


def proposals_folder(state_home, repo):
    """Where the release keeps a work tree's proposals."""
    return state_home / "gandalf" / hashlib.sha256(os.fsencode(repo.path.resolve())).hexdigest()[:16]


def raised(report):
    """Its findings, dismissed or not."""
    return report["findings"] + [each["finding"] for each in report["dismissed"]]


def load(name):
    return json.loads((FORMAT_1 / name).read_bytes())
