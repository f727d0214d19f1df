"""Each scenario is rehearsed once on each engine, so its tests are one."""

import pytest

from gandalf.report.formats import ReportFormat, render
from gandalf_cli.rehearsal.data.catalog import read_catalog
from gandalf_cli.rehearsal.data.rows import remove_rows
from tests.support.postgres import NativePostgres
from tests.test_translations import ENGLISH


@pytest.fixture(scope="module")
def native():
    server = NativePostgres()
    yield server
    server.stop()


def test_every_hole_is_found_at_its_statement(scenario):
    holes = scenario("holes")
    assert sorted(holes.facts) == holes.expected
    opened = {(each.subject, each.actor): each.actions for each in holes.record.access}
    assert opened["docs", "stranger"] == ["update"]
    assert opened["bucket:files", "stranger"] == ["read", "delete"]
    assert opened["edit_note", "anon"] == ["call"]
    assert not {("docs", "anon"), ("edit_note", "stranger"), ("hall", "anon")} & opened.keys()

    french = scenario("holes", holes.start)
    french.rehearsals, french.settings = holes.rehearsals, 'language = "fr"'
    proved = [each for each in french.report.findings if each.proof and each.source != "check:query_fails"]
    assert len(proved) > 15
    assert [each.title for each in proved if ENGLISH.search(f"{each.title} {each.explanation}")] == []
    assert "set local role authenticated" in render(french.report, ReportFormat.TEXT)


def test_what_only_looks_like_a_hole_stops_nothing(scenario):
    sound = scenario("sound")
    assert sorted(sound.facts) == sound.expected
    assert sound.report.passed, [each.title for each in sound.report.stopping]
    # It would stop, but for the trigger that the rehearsal saw at work.
    assert sound.commit.stops("policy_allows_any_write")


def test_locks_rewrites_and_scans_of_shipped_tables(scenario):
    locks = scenario("locks")
    assert sorted(locks.facts) == locks.expected
    assert {each.table: (each.mode, each.rewrites, each.scans, each.has_timeout) for each in locks.record.locks} == {
        "notes": ("SHARE", False, True, False),
        "docs": ("ACCESS EXCLUSIVE", False, True, False),
        "boards": ("ACCESS EXCLUSIVE", False, False, False),
        "plans": ("ACCESS EXCLUSIVE", False, False, True),
        "drafts": ("ACCESS EXCLUSIVE", True, False, True),
        "diaries": ("ACCESS EXCLUSIVE", True, False, True),
        "visits": ("ACCESS EXCLUSIVE", False, False, True),
        "hall": ("ACCESS EXCLUSIVE", False, False, True),
        "teams": ("ACCESS EXCLUSIVE", False, True, True),
    }
    index, check = (each.fix for each in locks.record.facts[:2])
    assert "`create index concurrently on notes (body)`" in index
    assert "check (title <> '') not valid`" in check
    assert locks.record.facts[-1].fix.startswith("Validate it in a later migration")


@pytest.mark.parametrize("name", ["holes", "sound", "locks"])
def test_a_native_postgresql_gives_the_same_answers(scenario, native, name):
    ours, theirs = scenario(name).record, scenario(name, native.start).record
    assert theirs.engine != ours.engine
    for our, their in zip(ours.facts, theirs.facts, strict=True):
        assert vars(our) == vars(their)
    assert theirs.model_dump(exclude={"engine", "facts"}) == ours.model_dump(exclude={"engine", "facts"})

    # And each finding's SQL gets its answer there, on the database that the migrations have left.
    native.run("rollback; begin")
    remove_rows(native, read_catalog(native, is_supabase=True))
    native.run("commit")
    for fact in (each for each in ours.facts if each.certain and name == "holes"):
        answer = native.run(fact.reproduce.removesuffix("rollback;"))
        native.run("rollback")
        if fact.answer.startswith("ERROR"):
            assert str(answer.error) == fact.answer, fact.reproduce
        else:
            assert not answer.error, fact.reproduce
            is_gone = fact.answer.endswith("1 before, 0 after")
            assert answer.tags[-1].endswith(" 0") == is_gone, fact.reproduce
            assert answer.rows != [["0"]] or fact.kind == "open_function", fact.reproduce
