import json
import re
from datetime import UTC, datetime

import pytest

from gandalf.change.hiding import Hiding
from gandalf.code.project import Project
from gandalf.records.findings import Sighting, Tracked
from gandalf.review.passes.mends import group_by_file
from gandalf.review.review import review
from gandalf.review.run import AuditHistory, may_quote_hidden
from tests.support.changes import make_change, make_run, stripe_key
from tests.support.model import finding, findings, refutes, verdict, verdicts
from tests.support.rehearsals import (
    FOLDER,
    MIGRATION,
    POLICY,
    PROOF,
    UNKNOWN,
    full_rehearsal,
    locked,
    not_rehearsed,
    proved_finding,
)

FIRST, GUARD = f"{FOLDER}/001_init.sql", "revoke update on notes from authenticated;"
BASE = {FIRST: "create table notes (id int);\n", "db/guard.sql": f"{GUARD}\n"}
HEAD = {MIGRATION: f"{POLICY}\n"}
SUSPECTED = proved_finding(severity="info")


def reviewed(model, known=(), head=HEAD, history=None, **options):
    change = make_change(head, BASE, **{"rehearsals": [full_rehearsal()]} | options)
    return review(Project(change), list(known), make_run(provider=model.provider, history=history or AuditHistory()))


def fenced(request, kind):
    return "\n".join(text for _, text in re.findall(rf'<(data-\w+) kind="{kind}">(.*?)</\1>', request.opening, re.S))


@pytest.mark.parametrize("severity", ["critical", "info"])
def test_a_batch_with_a_migration_is_shown_its_proofs_and_its_rehearsal_as_data(model, severity):
    reviewed(model, [proved_finding(severity=severity)])
    (request,) = model.requests
    assert f"{PROOF.sql}\nIt answered: UPDATE 1" in fenced(request, "findings")
    assert "Take it as fact" in request.opening
    for row in ("public.notes | insert | read, update", "002_share.sql locks public.users: SHARE", UNKNOWN):
        assert row in fenced(request, "rehearsal")


def test_it_is_told_why_there_was_no_rehearsal(model):
    reviewed(model, rehearsals=[not_rehearsed()])
    assert "Not rehearsed: 001_init.sql needs postgis" in fenced(model.requests[0], "rehearsal")


def test_what_bears_on_other_files_changes_no_request(model):
    code = {"app/cart.ts": "pay();\n"}
    reviewed(model, head=code)
    reviewed(model, head=code, rehearsals=[])
    reviewed(model, rehearsals=[full_rehearsal(locks=[])])
    reviewed(model, rehearsals=[full_rehearsal(locks=[locked("t", path=f"{FOLDER}/003_later.sql")], applied=[])])
    one, other, before, after = (each.opening for each in model.requests)
    assert (one, before) == (other, after)
    assert not re.search("ehears|PostgreSQL", one)


def judged(model, ruling, known=SUSPECTED, title=SUSPECTED.title):
    model.script(findings(finding(MIGRATION, POLICY, title=title, category="RLS", severity="warning", line=1)))
    model.second_pass = ruling
    return [each.severity for each in reviewed(model, [known]).findings]


def test_the_second_pass_is_shown_a_proof_and_cannot_refute_it(model):
    assert judged(model, refutes("db/guard.sql", GUARD)) == ["warning"]
    assert PROOF.sql in fenced(model.requests[-1], "rehearsal")
    assert judged(model, verdicts(verdict("lower", "db/guard.sql", GUARD, reason="It is meant."))) == ["info"]


def test_it_can_refute_another_claim_on_those_lines_and_a_failure_on_invented_rows(model):
    refuted = refutes("db/guard.sql", GUARD)
    assert judged(model, refuted, title="Deleted accounts keep editing forever") == []
    assert judged(model, refuted, SUSPECTED.copy_with(source="check:migration_fails")) == []
    assert judged(model, refuted, SUSPECTED.copy_with(proof=None)) == []
    assert "ehears" not in model.requests[-1].opening


@pytest.mark.parametrize(("hidden", "is_shown"), [(FIRST, False), ("db/", True)])
def test_one_hidden_migration_keeps_its_folders_whole_rehearsal_from_the_model(model, hidden, is_shown):
    earlier = proved_finding(title="Open since yesterday", fingerprint="v2:1")
    sighting = Sighting.of(proved_finding(title="Dismissed yesterday"), None, now := datetime.now(UTC))
    dismissed = Tracked(**dict(sighting), history=[{"status": "accepted_risk", "by": "Ada", "at": now}])
    model.script(findings(finding(MIGRATION, POLICY, title="Too wide", line=1)))
    history = AuditHistory(open_findings=[earlier], dismissed=[dismissed])
    reviewed(model, [SUSPECTED], history=history, settings=f'hide_from_model = ["{hidden}"]')
    sent = json.dumps([each.opening for each in model.requests])
    assert [each.is_second_pass for each in model.requests] == [False, True]
    words = ("UPDATE 1", "set role", SUSPECTED.title, SUSPECTED.explanation, "wipe", "orders", UNKNOWN)
    assert {each in sent for each in (*words, earlier.title, dismissed.title)} == {is_shown}


@pytest.mark.parametrize(
    ("head", "options"),
    [
        ({FIRST: None}, {"settings": 'hide_from_model = ["001_*"]'}),
        ({FIRST: None, "private/a.sql": "x"}, {"hiding": Hiding((("private/",),), moved=((FIRST, "private/a.sql"),))}),
        ({}, {"settings": 'hide_from_model = ["001_*"]', "bare": True}),
    ],
    ids=["deleted", "moved into hiding", "a bare diff"],
)
def test_a_hidden_migration_counts_although_the_head_does_not_list_it(head, options):
    change = make_change(HEAD | head, BASE, rehearsals=[full_rehearsal()], **options)
    assert change.for_model().bundle.rehearsals == []
    assert group_by_file([SUSPECTED], change, change.for_model()) == []


@pytest.mark.parametrize("name", ["2_b.sql", "2_b/up.sql", "add_notes/migration.sql"])
def test_an_earlier_audits_finding_is_kept_back_too_with_no_rehearsal_to_name_its_folder(name):
    change = make_change({"app.ts": "go();\n"}, {"db/1_a/up.sql": "x"}, settings='hide_from_model = ["db/1_a/"]')
    assert may_quote_hidden(proved_finding(file=f"db/{name}", proof=None), change)
    assert not may_quote_hidden(proved_finding(file=f"other/{name}"), change)
    assert not may_quote_hidden(proved_finding(file=f"db/{name}", proof=None, source="check:table_without_rls"), change)


def test_a_secret_that_postgresql_repeats_is_masked(model):
    reviewed(model, rehearsals=[full_rehearsal(unknown=[f"bad value {stripe_key()}"]), not_rehearsed(stripe_key())])
    assert fenced(model.requests[0], "rehearsal").count("[REDACTED:") == 2
