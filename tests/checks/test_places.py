"""Which violations are the places of one finding, and what holds for decisions that knew of only one."""

from datetime import UTC, datetime

import pytest

from gandalf.audit import audit
from gandalf.records.rules.decisions import make_waiver
from gandalf.records.state import Stop
from gandalf.report.report import Resolution
from tests.support.changes import dismissing, found, make_change, make_run, random_text, recorded, run_checks

MONEY = {"lib/money.ts": "export function total(a: number) {\n  return a;\n}\n"}
WITH_TAX = {"lib/money.ts": "export function total(a: number, tax: number) {\n  return a + tax;\n}\n"}
PAGE = {"package.json": '{"dependencies": {"next": "15"}}', "app/page.tsx": "export default function Home() {}\n"}
NOTES = {"supabase/migrations/1_notes.sql": "create table notes (id int, title text, body text);\n"}
DROP = "supabase/migrations/2_drop.sql"


def each_of(names, text):
    return {f"lib/{name}.ts": f"{text}\n" for name in names}


def callers(names):
    return each_of(names, 'import { total } from "./money";\ntotal(1);')


def queries(names, columns):
    return each_of(names, f'export const all = () => supabase.from("notes").select("{columns}");')


def private_key(seed):
    rows = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASC" * 2, *(random_text(64, seed + row) for row in range(5))]
    return "\n".join(["-----BEGIN " + "PRIVATE KEY-----", *rows, "-----END " + "PRIVATE KEY-----", ""])


def files(findings):
    return [[place.file for place in each.places] for each in findings]


@pytest.mark.parametrize(
    ("check", "head", "base", "first"),
    [
        ("stale_caller", WITH_TAX, MONEY | callers("ab"), ["lib/money.ts"]),
        ("missing_export", {"lib/money.ts": "export const other = 1;\n"}, MONEY | callers("ab"), ["lib/money.ts"]),
        ("missing_module", {"lib/money.ts": None}, MONEY | callers("ab"), []),
        ("dead_route", each_of("ab", 'import { redirect } from "next/navigation";\nredirect("/gone");'), PAGE, []),
        ("dropped_but_still_used", {DROP: "alter table notes drop title;\n"}, NOTES | queries("ab", "title"), []),
        (
            "dropped_but_still_used",
            {DROP: "alter table notes rename column title to name;\n"},
            NOTES | queries("ab", "title"),
            [DROP],
        ),
        ("misspelt_variable", each_of("ab", "connect(process.env.DATABSE_URL);"), {}, []),
        ("public_secret", each_of("ab", "pay(process.env.NEXT_PUBLIC_STRIPE_SECRET_KEY);"), {}, []),
    ],
)
def test_one_cause_is_one_finding(check, head, base, first):
    assert files(found(check, head, base)) == [[*first, "lib/a.ts", "lib/b.ts"]]


def test_the_same_mistake_made_twice_is_two_findings():
    tables = {"supabase/migrations/1_a.sql": "create table a (id int);\ncreate table b (id int);\n"}
    assert [len(each.places) for each in found("table_without_rls", tables)] == [1, 1]


def test_two_dropped_columns_in_one_query_are_two_findings_with_fingerprints_of_their_own():
    head = {DROP: "alter table notes drop title, drop body;\n"}
    findings = found("dropped_but_still_used", head, NOTES | queries("ab", "title, body"))
    assert (len(findings), len({place.fingerprint for each in findings for place in each.places})) == (2, 4)


def test_private_keys_that_start_alike_are_told_apart():
    keys = {"a.pem": private_key(0), "b.pem": private_key(10), "c.pem": private_key(0)}
    assert files(found("hardcoded_secret", keys)) == [["a.pem", "c.pem"], ["b.pem"]]


def test_a_caller_in_a_test_is_a_place_that_stops_nothing():
    (finding,) = found("stale_caller", WITH_TAX, MONEY | callers(["a.test", "b"]))
    assert [(each.file, each.severity) for each in finding.other_places] == [
        ("lib/b.ts", "error"),
        ("lib/a.test.ts", "info"),
    ]


@pytest.mark.parametrize("decision", ["dismissal", "waiver", "settings"])
def test_a_decision_that_could_name_only_the_first_place_covers_the_files_that_it_listed(decision):
    base = MONEY | callers("ab")
    report = run_checks(WITH_TAX, base)
    alone = report.findings[0].copy_with(cause="", other_places=[])
    report, settings = report.copy_with(findings=[alone]), ""
    state = recorded(report, make_change(WITH_TAX, base))
    if decision == "dismissal":
        state = state.copy_with(decided=dismissing(alone).decided)
    elif decision == "waiver":
        given = Resolution(report_id=report.id, resolved_at=datetime.now(UTC), resolved_by="Ada", reason="Known")
        state = state.copy_with(waivers=[make_waiver(report, Stop.of(report), given)])
    else:
        settings = f'[[dismissed]]\nfingerprint = "{alone.fingerprint}"\nreason = "Known"'

    def stopping(base):
        again = audit(make_change(WITH_TAX, base, checks_only=True, settings=settings), make_run(), state)
        return [each.file for each in again.stopping]

    assert (stopping(base), stopping(base | callers("c"))) == ([], ["lib/c.ts"])
