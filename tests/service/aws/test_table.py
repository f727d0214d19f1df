from datetime import UTC, datetime

import pytest
from boto3.dynamodb.conditions import Attr

from gandalf.errors import UnavailableError
from gandalf.service.aws.items import ABSENT, Delete, Item, Key, Put, Update
from gandalf_cli.local.cloud import AwsReply


class Note(Item):
    name: str
    size: float = 0
    tags: list[str] = []
    at: datetime | None = None

    @property
    def key(self):
        return Key("notes", self.name)


def names(notes):
    return [note.name for note in notes]


def test_a_record_comes_back_as_it_was_written(service):
    note = Note(name="a", size=0.1234, tags=["é"], at=datetime.now(UTC))
    service.table.write(Put(note))
    assert service.table.get(Note, note.key) == note


def test_a_record_of_another_format_is_never_misread(service):
    note = Note(name="a").model_copy(update={"format": 2})
    service.table.write(Put(note))
    with pytest.raises(UnavailableError, match=r"format.*deploy the release that wrote it"):
        service.table.get(Note, note.key)


def test_an_update_creates_its_item_with_a_format(service):
    key = Key("notes", "a")
    for _ in range(2):
        service.table.write(Update(key, set={"name": "a"}, add={"size": 0.5}, append={"tags": ["x", "y"]}))
    service.table.write(Update(key, remove=["tags[0]"], when=Attr("tags[0]").eq("x")))
    assert service.table.get(Note, key) == Note(name="a", size=1, tags=["y", "x", "y"])


def test_a_transaction_is_made_whole_or_not_at_all(service):
    first, second = Note(name="a"), Note(name="b")
    assert service.table.write(Put(first, when=ABSENT))
    assert not service.table.write(Put(second), Put(first, when=ABSENT))
    assert names(service.table.query(Note, "notes")) == ["a"]
    assert service.table.write(Put(second), Delete(first.key))
    assert names(service.table.query(Note, "notes")) == ["b"]


def test_a_query_follows_pages_and_bounds(service):
    for name in "abcde":
        service.table.write(Put(Note(name=name, tags=["x" * 300_000])))
    query = service.table.query
    assert names(query(Note, "notes")) == list("abcde")
    assert names(query(Note, "notes", limit=4)) == list("abcd")
    assert names(query(Note, "notes", after="c", reverse=True)) == list("ba")
    assert names(query(Note, "notes", between=("b", "c"))) == list("bc")


def test_endless_conflicts_are_an_outage(service, cloud, monkeypatch):
    monkeypatch.setattr("random.uniform", lambda *_: 0)
    cloud.layers.insert(0, lambda *_: AwsReply.error(400, "TransactionConflictException"))
    with pytest.raises(UnavailableError):
        service.table.write(Put(Note(name="a")))
