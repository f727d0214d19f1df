"""A history of 10,000 reports."""

import copy
import json
import uuid
from collections import Counter
from contextlib import contextmanager
from datetime import timedelta

import pytest
from moto.dynamodb.models import dynamodb_backends
from moto.dynamodb.models.dynamo_type import DynamoType

from gandalf.records.reports import ReportStatus
from gandalf.report.report import Verdict
from gandalf.service.history.counters import counter_updates
from gandalf.service.history.reports import OpenReport, load_entry
from gandalf_cli.local.template import ACCOUNT, REGION
from tests.support.office import Office
from tests.support.stack import Clock

REPORTS = 10_000


@pytest.fixture(scope="module")
def history(shared_stack):
    """A real entry, copied: two to each instant, over 200 days. One in 600 is open. Newest first."""
    office, service = Office(shared_stack, None, Clock(), "long-history"), shared_stack.service
    real = load_entry(service, office.audit({"README.md": "# Shop\n"})["id"])
    blocked = {"verdict": Verdict.BLOCKING, "status": ReportStatus.OPEN}
    entries = [
        real.model_copy(
            update={"id": str(uuid.uuid4()), "created_at": real.created_at - timedelta(days=(n + 1) // 2 / 25)}
            | (blocked if n % 600 == 0 else {})
        )
        for n in range(1, REPORTS)
    ]
    stopped = [each for each in entries if each.status is ReportStatus.OPEN]
    copy_into_moto(service, real, entries)
    service.table.put_all([*stopped, *(OpenReport(entry=each) for each in stopped)])
    for day, audits in Counter(each.created_at.replace(hour=0, minute=0, second=0) for each in entries).items():
        service.table.write(counter_updates(real.project, day, {"audits": audits})[0])
    return office, sorted([real, *entries], key=lambda each: each.position, reverse=True)


def copy_into_moto(service, real, entries):
    """Through its API this takes a minute."""
    partition = dynamodb_backends[ACCOUNT][REGION].tables[service.table.name].items[DynamoType({"S": real.key.pk})]
    (original,) = partition.values()
    for entry in entries:
        own = {"sk": entry.position, "id": entry.id, "created_at": entry.created_at.isoformat()}
        item = copy.copy(original)
        item.attrs = original.attrs | {name: DynamoType({"S": value}) for name, value in own.items()}
        item.range_key = item.attrs["sk"]
        partition[item.range_key] = item


@contextmanager
def counting(stack, page_size=None):
    """Counts the calls and the items read. DynamoDB ends a page at 1 MB, which `page_size` brings forward."""
    seen = Counter()

    def count(call, proceed):
        seen[f"{call.service} {call.operation}"] += 1
        if call.operation == "Query" and page_size:
            call.request.body = json.dumps(call.parameters | {"Limit": min(call.parameters["Limit"], page_size)})
        reply = proceed()
        if call.operation in ("Query", "GetItem"):
            seen["items"] += json.loads(reply.body).get("Count", 1)
        return reply

    stack.cloud.layers.insert(0, count)
    try:
        yield seen
    finally:
        stack.cloud.layers.remove(count)


def pages(office, **query):
    page = office.get("/reports", **query)
    yield page["reports"]
    while page["cursor"]:
        page = office.get("/reports", **query, cursor=page["cursor"])
        yield page["reports"]


@pytest.mark.parametrize(
    ("route", "query", "most"),
    [
        ("/reports", {}, 26),
        ("/reports", {"status": "open"}, 26),
        ("/statistics", {"days": 90}, 185),
        ("/status", {}, 50),
    ],
)
def test_a_request_reads_a_bounded_number_of_items_and_scans_nothing(history, route, query, most):
    office, _ = history
    with counting(office.stack) as seen:
        office.get(route, **query)
    assert 0 < seen["items"] <= most
    assert "dynamodb Scan" not in seen


def test_no_report_is_lost_or_repeated_between_pages(history):
    office, entries = history
    since = entries[250].created_at.date()
    with counting(office.stack, page_size=70):
        listed = [each["id"] for page in pages(office, limit=99, since=since) for each in page]
    assert listed == [each.id for each in entries if each.created_at.date() >= since]


def test_an_old_report_is_on_the_first_page_of_a_search_or_a_filter(history):
    office, entries = history
    rare = next(each for each in entries if each.verdict is Verdict.BLOCKING)
    for query in ({"verdict": "BLOCKING"}, {"search": rare.id[:8].upper()}):
        found = pages(office, **query, since=rare.created_at.date())
        assert [[each["id"] for each in page] for page in found] == [[rare.id]]


def test_a_search_that_reaches_its_bound_goes_on_from_there(history, monkeypatch):
    office, entries = history
    monkeypatch.setattr("gandalf.service.history.search.MAX_SKIMMED", 40)
    with counting(office.stack) as seen:
        first = office.get("/reports", search=entries[40].id, limit=5)
    assert (first["reports"], seen["items"] <= 80) == ([], True)
    (found,) = office.get("/reports", search=entries[40].id, cursor=first["cursor"])["reports"]
    assert found["id"] == entries[40].id
