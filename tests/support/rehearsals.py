"""Rehearsals and their findings, written out with no database."""

from gandalf import audit
from gandalf.change.rehearsal import Rehearsal
from gandalf.report.finding import Proof
from tests.support.reports import make_finding

FOLDER = "supabase/migrations"
MIGRATION = f"{FOLDER}/002_share.sql"
POLICY = "create policy edit on notes for update using (auth.uid() is not null);"
PROOF = Proof(answer="UPDATE 1", sql="set role authenticated; -- as B\nupdate public.notes set body = body;")
UNKNOWN = "No row could be made for public.invoices."
# Any sentence of the catalogue, to see it retold.
KNOWN_SENTENCE, IN_FRENCH = "your session has expired: log in again", "votre session a expiré"


def opened(subject, actor, *actions, path=MIGRATION):
    return {"subject": subject, "actor": actor, "actions": actions, "path": path}


def locked(table, mode="ACCESS EXCLUSIVE", path=MIGRATION, **fields):
    return {"table": table, "mode": mode, "path": path, **fields}


def make_rehearsal(**fields):
    ran = {"tool": "Supabase", "engine": "PostgreSQL 19.0", "shipped": 12, "applied": [MIGRATION]}
    return Rehearsal(**{"folder": FOLDER, "outcome": "rehearsed"} | ran | fields)


def full_rehearsal(**fields):
    access = [
        opened("public.notes", "stranger", "update", "read"),
        opened("public.notes", "anon", "insert"),
        opened("public.wipe()", "anon", "call"),
    ]
    locks = [locked("public.orders", rewrites=True, scans=True), locked("public.users", "SHARE", has_timeout=True)]
    return make_rehearsal(**{"access": access, "locks": locks, "unknown": [UNKNOWN]} | fields)


def not_rehearsed(reason="001_init.sql needs postgis", **fields):
    return Rehearsal(**{"folder": FOLDER, "tool": "Supabase", "outcome": "not_rehearsed", "reason": reason} | fields)


def hostile_rehearsals(text):
    """With `text` wherever a text can stand."""
    access, locks = [opened(text, "anon", "read")], [locked(text, text, text)]
    return [
        make_rehearsal(folder=text, tool=text, engine=text, access=access, locks=locks, unknown=[text]),
        not_rehearsed(text, folder=text),
    ]


def proved_finding(**fields):
    words = {
        "title": "A stranger can change another user's notes",
        "explanation": "The policy only asks whether someone is signed in.",
        "fix": "Compare `auth.uid()` with `user_id`.",
    }
    place = {"scope": "rls", "category": "RLS", "file": MIGRATION, "evidence": POLICY}
    return make_finding(**words | place | {"source": "check:stranger_writes", "proof": PROOF} | fields)


def let_checks_find(monkeypatch, *findings):
    """The checks of every audit in this process then report these too."""
    run_checks = audit.run_checks

    def with_more(project):
        checked = run_checks(project)
        checked.findings.extend(findings)
        return checked

    monkeypatch.setattr(audit, "run_checks", with_more)
