import pytest

from tests.support.migrations import FIRST, NEW, NOTES, migrating, migrating_alembic, migrating_django
from tests.support.projects import Commit

CHECK = "foreign_key_loses_cascade"
DROP = "alter table notes drop constraint notes_user_id_fkey;\n"
KEY = "alter table notes add foreign key (user_id) references auth.users (id)"


@pytest.mark.parametrize("rule", ["", " on delete restrict"])
def test_a_key_that_comes_back_without_its_cascade_stops_and_gets_it_back(rule):
    commit = migrating(f"{DROP}{KEY}{rule};", after=NOTES)
    assert commit.stops(CHECK) == [f"{NEW}:2"]
    assert commit.corrected(CHECK) == {NEW: f"{DROP}{KEY} on delete cascade;\n"}


def test_a_key_that_is_dropped_for_good_stops():
    assert migrating(DROP, after=NOTES).stops(CHECK) == [f"{NEW}:1"]


def test_a_key_that_is_dropped_and_added_again_is_fine():
    assert not migrating(f"{DROP}{KEY} on delete cascade;", after=NOTES).found(CHECK)


def test_deleting_a_migration_takes_no_cascade_out_of_the_database():
    base = {FIRST: NOTES.replace(" on delete cascade", ""), NEW: f"{DROP}{KEY} on delete cascade;\n"}
    assert not Commit(base, {NEW: None}).found(CHECK)


def test_a_prisma_relation_keeps_its_cascade():
    model = (
        "model Note {\n  userId Int\n  user User @relation(fields: [userId], references: [id], onDelete: Cascade)\n}\n"
    )
    commit = Commit({"schema.prisma": model}, {"schema.prisma": model.replace(", onDelete: Cascade", "")})
    assert commit.stops(CHECK) == ["schema.prisma:3"]
    assert commit.corrected(CHECK) == {"schema.prisma": model}


def test_an_alembic_key_keeps_its_cascade():
    body = 'op.drop_constraint("fk", "notes")\n    op.create_foreign_key("fk", "notes", "users", ["owner"], ["id"])'
    assert '["id"], ondelete="CASCADE")' in migrating_alembic(body).corrected(CHECK)["alembic/versions/new.py"]


def test_a_django_key_keeps_its_cascade():
    commit = migrating_django(
        'AlterField("note", "owner", models.ForeignKey(to="auth.User", on_delete=models.PROTECT))'
    )
    assert "models.CASCADE" in commit.corrected(CHECK)["shop/migrations/0002_new.py"]
