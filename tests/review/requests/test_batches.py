import threading

import pytest

from gandalf.review.requests.batches import BATCH_SIZE
from tests.review.samples import added_rows, causes, many_files, paths_in, wrong_sign
from tests.support.changes import MemoryStore
from tests.support.model import error, findings, overflowing


def test_batches_are_reviewed_side_by_side_up_to_the_concurrency(model):
    together = threading.Barrier(3, timeout=20)
    model.script(findings(), *[lambda _: (together.wait(), findings())[1]] * 3)
    assert model.audit(many_files(80), settings="concurrency = 3").verdict == "APPROVED"
    assert model.most_at_once == 3 < len(model.requests)


def test_a_huge_file_is_split_and_a_finding_in_its_last_part_is_placed(model):
    ((path, text),) = many_files(1, rows=4000).items()
    model.default = lambda request: findings(*[wrong_sign("row 03990", path)] * ("row 03990" in request.opening))
    report = model.audit({path: text})
    first_pass = [request for request in model.requests if not request.is_second_pass]
    assert sorted(added_rows(first_pass)) == text.splitlines()
    assert len(first_pass) > 2
    assert all("a part" in request.opening and len(request.opening) < BATCH_SIZE * 1.1 for request in first_pass)
    assert [each.line for each in report.findings] == [3991]


@pytest.mark.slow
def test_a_huge_file_is_split_between_its_hunks(model):
    ((path, text),) = many_files(1, rows=6000).items()
    model.audit({path: text.replace("0 of file", "0 of the file")}, {path: text})
    assert len(added_rows(model.requests)) == 600
    assert all(request.opening.count("0 of file") == len(added_rows([request])) for request in model.requests)


def test_all_of_one_huge_line_reaches_the_model(model):
    calls = [f"step{number}();" for number in range(20_000)]
    assert model.audit({"app.rb": " ".join(calls) + "\n"}).verdict == "APPROVED"
    assert set(calls) <= {word for row in added_rows(model.requests) for word in row.split()}
    assert len(model.requests) > 1


@pytest.mark.slow
@pytest.mark.parametrize(("edit", "share"), [("one line", 0.2), ("many lines", 0.2), ("a new file", 0.4)])
def test_editing_one_file_pays_for_little_more_than_its_batch(model, edit, share):
    files, run = many_files(250, rows=50), {"store": MemoryStore()}
    model.audit(files, run=run)
    first = sum(len(request.raw) for request in model.requests)
    model.requests.clear()

    path = "lib/part12/file120.rb"
    text = files[path]
    files |= {
        "one line": {path: "# Reviewed.\n" + text},
        "many lines": {path: text * 6},
        "a new file": {"lib/part3/extra.rb": text},
    }[edit]
    assert model.audit(files, run=run).complete
    assert 0 < sum(len(request.raw) for request in model.requests) <= first * share


@pytest.mark.parametrize("too_long", [overflowing(findings()), error(413), error(400, message="prompt is too long")])
def test_a_single_file_that_does_not_fit_is_halved_until_it_does(model, too_long):
    files = many_files(1)
    model.default = lambda request: too_long if len(added_rows([request])) > 40 else findings()
    assert model.audit(files).verdict == "APPROVED"
    answered = [request for request in model.requests if len(added_rows([request])) <= 40]
    assert added_rows(answered) == next(iter(files.values())).splitlines()


def test_a_split_is_remembered(model):
    files, store = many_files(2), MemoryStore()
    model.default = lambda request: overflowing(findings()) if len(paths_in(request)) > 1 else findings()
    model.audit(files, run={"store": store})
    again = model.audit(files, {"unchanged.rb": "puts 1\n"}, run={"store": store})
    assert (again.reused, again.usage.requests, again.usage.stored_answers) == (False, 0, 3)


def test_a_model_that_always_overflows_is_not_asked_about_every_line(model):
    model.default = overflowing(findings())
    report = model.audit(many_files(10))
    assert {file.review for file in report.files} == {"unreviewed"}
    assert "raise max_tokens" in causes(report)
    assert len(model.requests) < 15


def test_progress_counts_batches_and_carries_what_they_found(model):
    events, files = [], many_files(30)
    path = next(iter(files))
    model.default = lambda request: findings(*[wrong_sign("row 00001", path)] * (path in paths_in(request)))
    model.audit(files, run={"on_progress": events.append})
    total = len(model.requests) - 1
    steps = [(event.stage, event.done, event.total) for event in events[1:]]
    assert steps == [*(("review", done, total) for done in range(total + 1)), ("refute", 0, 1), ("refute", 1, 1)]
    assert [each.file for event in events for each in event.findings] == [path]


def test_setting_a_missing_variable_pays_for_nothing_again(model):
    files, run = {"lib/pay.ts": "export const pay = new Pay(process.env.PAY_KEY!);\n"}, {"store": MemoryStore()}

    def audit(is_set):
        lookup = {"environment": "production", "answers": [{"path": "lib/pay.ts", "name": "PAY_KEY", "is_set": is_set}]}
        return model.audit(files, run=run, settings='variables.production = "list-them"', variables=lookup)

    assert not audit(is_set=False).passed and model.requests
    model.requests.clear()
    assert audit(is_set=True).passed and not model.requests
