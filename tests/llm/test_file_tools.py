import pytest

from gandalf.review.requests.reviewer import MAX_STEPS
from tests.review.samples import BASE, FAULT, HEAD, PATH, causes, many_files
from tests.support.model import Reply, call, findings


def output(model, name, head=HEAD, base=BASE, bare=False, **arguments):
    model.script(call(name, **arguments))
    assert model.audit(head, base, bare=bare).complete
    return model.requests[-1].last


def test_a_file_is_read_with_its_line_numbers(model):
    text = output(model, "read_file", path=PATH, start_line=9, end_line=10)
    assert f"\n10      {FAULT}\n</data-" in text
    assert "def total" not in text


def test_the_list_says_what_the_change_does_to_each_file(model):
    text = output(model, "list_files", HEAD | {"shop/new.py": "A = 1\n"}, BASE | {"other/a.py": ""}, prefix="./shop")
    assert "shop/new.py (new in this change)\nshop/orders.py (modified in this change)\nshop/stock.py\n" in text
    assert "other/" not in text


def test_search_takes_plain_text_in_any_case(model):
    assert "shop/stock.py:2: return item.hold()" in output(model, "search", text="ITEM.HOLD(", prefix="")


def test_a_deleted_file_can_still_be_read(model):
    text = output(model, "read_file", {"old.rb": None}, {"old.rb": "require_login\n"}, path="old.rb")
    assert "deleted in this change" in text
    assert "1  require_login" in text


def test_a_bare_diff_does_not_pass_for_the_whole_file(model):
    assert "Only the lines of its diff were sent" in output(model, "read_file", bare=True, path=PATH)


def test_a_file_of_the_machine_is_out_of_reach(model, tmp_path):
    (tmp_path / "private.txt").write_text("not in the bundle")
    assert output(model, "read_file", path=str(tmp_path / "private.txt")).startswith("There is no such tracked file")


@pytest.mark.parametrize(
    ("name", "arguments", "answer"),
    [
        ("search", {"text": ""}, "Invalid input: text"),
        ("search", {"text": "absent"}, "No match"),
        ("read_file", {"start_line": 1}, "Invalid input: path"),
        ("read_file", {"path": PATH, "start_line": 500}, "The file has 17 lines."),
        ("list_files", {"prefix": "absent"}, "No path matches"),
    ],
)
def test_the_models_mistakes_are_answered_in_words(model, name, arguments, answer):
    model.script(call(name, **arguments))
    assert model.audit(HEAD, BASE).complete
    assert answer in model.requests[-1].last


@pytest.mark.parametrize(
    ("name", "arguments", "advice"),
    [
        ("read_file", {"path": "lib/part0/file0.rb"}, "Read on"),
        ("search", {"text": "row"}, "has more: give its path"),
        ("search", {"text": "row", "prefix": "lib/part0/file0.rb"}, "narrow the search"),
    ],
)
def test_long_output_is_cut_and_says_how_to_go_on(model, name, arguments, advice):
    text = output(model, name, HEAD, BASE | many_files(1, rows=2000), **arguments)
    assert advice in text
    assert len(text) < 17_000


def test_after_the_last_step_the_model_is_told_to_report(model):
    model.default = lambda request: findings() if "last step" in request.last else call("list_files", prefix="")
    assert model.audit(HEAD, BASE).verdict == "APPROVED"
    assert len(model.requests) == MAX_STEPS + 1


def test_a_model_that_explores_for_ever_has_reviewed_nothing(model):
    model.default = call("list_files", prefix="")
    assert "report_findings was not called" in causes(model.audit(HEAD, BASE))
    assert len(model.requests) == MAX_STEPS + 3


def test_many_calls_in_one_step_cannot_read_without_bound(model):
    model.script(Reply(call("read_file", path="lib/part0/file0.rb").blocks * 40))
    assert model.audit(HEAD, BASE | many_files(1, rows=2000)).complete
    assert "No reading is left." in model.requests[1].last
    assert len(model.requests[1].last) < 180_000
