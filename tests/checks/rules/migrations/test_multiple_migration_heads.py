import pytest

from gandalf.settings import Severity
from tests.support.changes import found
from tests.support.histories import CHECKS, django_migration, revision
from tests.support.projects import Commit

CHECK, NEW = "multiple_migration_heads", "db/versions/c.py"
ALEMBIC = {"db/versions/a.py": revision("a"), "db/versions/b.py": revision("b", "a")}
FORKED = ALEMBIC | {NEW: revision("c", "a")}
DJANGO = {"shop/migrations/0001_a.py": django_migration(), "shop/migrations/0002_b.py": django_migration("0001_a")}


@pytest.mark.parametrize(
    "text",
    [
        "revision = 'c'\ndown_revision = 'a'",
        'revision: str = "c"\ndown_revision: Union[str, Sequence[str], None] = "a"\n',
        'revision = "c"\ndown_revision = "a"  # was "b"\nbranch_labels = None\n',
        'revision = "c"\ndown_revision = None\n',
        'revision = "c"\ndown_revision = "a"\ndepends_on = "b"\n',
    ],
)
def test_a_second_head_stops(text):
    [finding] = Commit(ALEMBIC, {NEW: text}).found(*CHECKS)
    assert (finding.file, finding.line, finding.severity) == (NEW, 2, Severity.ERROR)
    assert "nor b.py, so `alembic upgrade head` refuses" in finding.explanation


@pytest.mark.parametrize("parents", ['("b", "c")', '[\n    "b",  # ours (first)\n    "c",\n]', '"b", "c"'])
def test_a_merge_joins_them(parents):
    merge = {"db/versions/m.py": f'revision = "m"\ndown_revision = {parents}\n'}
    assert Commit(ALEMBIC, FORKED | merge).found(*CHECKS) == Commit(FORKED, merge).found(*CHECKS) == []


@pytest.mark.parametrize(
    "commit",
    [
        Commit(ALEMBIC, {NEW: revision("c", "b")}),
        Commit(ALEMBIC, {NEW: revision("c", "a") + 'branch_labels = ("reports",)\n'}),
        Commit(ALEMBIC, {NEW: 'revision = "c"\ndown_revision = latest()\n'}),
        Commit(FORKED, {"db/versions/d.py": revision("d", "c")}),
        Commit(FORKED, {NEW: revision("c", "b")}),
        Commit(ALEMBIC | {"ext/versions/x.py": revision("x", "b")}, {NEW: revision("c", "x")}),
        Commit(ALEMBIC, {"api/versions/v2.py": "routes = []\n"}),
    ],
    ids=["in line", "labelled", "computed", "forked before", "mended", "two folders", "no migration"],
)
def test_others_pass(commit):
    assert commit.found(*CHECKS) == []


def test_a_labelled_branch_may_not_fork_either():
    base = ALEMBIC | {
        "db/versions/r.py": revision("r") + 'branch_labels = "x"\n',
        "db/versions/s.py": revision("s", "r"),
    }
    assert Commit(base, {NEW: revision("c", "r")}).stops(CHECK) == [f"{NEW}:3"]


def test_a_project_that_runs_every_head_gets_a_remark():
    assert Commit(ALEMBIC | {"start.sh": "alembic upgrade heads\n"}, FORKED).only_remarks(CHECK)
    assert Commit(FORKED, {"db/versions/d.py": revision("d", "a")}).only_remarks(CHECK)


@pytest.mark.parametrize(
    ("commit", "at"),
    [
        (Commit(ALEMBIC, {NEW: revision("c", "lost")}), f"{NEW}:3"),
        (Commit(ALEMBIC, {"db/versions/a.py": None}), "db/versions/b.py:3"),
        (Commit(DJANGO, {"shop/migrations/0004_d.py": django_migration("0003_c")}), "shop/migrations/0004_d.py:2"),
    ],
)
def test_following_a_migration_that_is_not_there_stops(commit, at):
    assert commit.stops(*CHECKS) == [at]
    assert "which is not there" in commit.found(CHECK)[0].title


@pytest.mark.parametrize("app", ["shop", "its_own_label"])
def test_django_stops_on_two_leaves_until_they_are_merged(app):
    base = DJANGO | {"shop/migrations/0002_b.py": django_migration("0001_a", app=app)}
    fork = {"shop/migrations/0002_c.py": django_migration("0001_a", app=app)}
    assert Commit(base, fork).stops(*CHECKS) == ["shop/migrations/0002_c.py:2"]
    merge = {"shop/migrations/0003_merge.py": django_migration("0002_b", "0002_c", app=app)}
    assert Commit(base, fork | merge).found(*CHECKS) == []


@pytest.mark.parametrize("deleted", [{}, dict.fromkeys(DJANGO)])
def test_a_squashed_migration_stands_for_those_that_it_replaces(deleted):
    squashed = django_migration() + '    replaces = [("shop", "0001_a"), ("shop", "0002_b")]\n'
    base = DJANGO | {"shop/migrations/0003_c.py": django_migration("0002_b")}
    assert Commit(base, {"shop/migrations/0001_squashed.py": squashed} | deleted).found(*CHECKS) == []


def test_a_migration_with_no_number_may_join_them():
    writes = {"shop/migrations/0003_d.py": django_migration("by_hand")}
    assert Commit(DJANGO | {"shop/migrations/by_hand.py": django_migration("0002_b")}, writes).found(*CHECKS) == []


def test_a_bare_diff_proves_only_a_fork_among_its_own_files():
    assert found(CHECK, {NEW: revision("c", "a")}, ALEMBIC, bare=True) == []
    twins = {NEW: revision("c", "b"), "db/versions/d.py": revision("d", "b")}
    assert [each.severity for each in found(CHECK, twins, ALEMBIC, bare=True)] == [Severity.ERROR]
