import pytest

from tests.support.migrations import NEW, NOTES, migrating

CHECKS = ("invalid_sql", "destructive_migration")


@pytest.mark.parametrize(
    "sql",
    [
        "create rule r as on update to a do also (\nnotify changed;\ndelete from notes;\n);",
        "create rule r as on update to a do instead\ndelete from notes;",
        "create procedure p() begin atomic\nselect 1;\ndelete from notes;\nend;",
        "create trigger t after insert on a begin\nselect 1;\ndelete from notes;\nend;",
        "create function f() returns void begin atomic end;",
        "create table a (id int);\ncreate table b (id int);\ntruncate only a, only b;",
    ],
)
def test_a_body_is_not_run_and_what_follows_it_is(sql):
    line = sql.count("\n") + 2
    assert migrating(f"{sql}\ndelete from only notes;", after=NOTES).stops(*CHECKS) == [f"{NEW}:{line}"]


def test_a_body_that_never_ends_hides_no_statement():
    sql = "create rule r as on update to a do also (notify changed;\ndrop table notes;"
    assert migrating(sql, after=NOTES).stops(*CHECKS) == [f"{NEW}:1", f"{NEW}:2"]
