import pytest

from gandalf.change.change import Change
from gandalf.change.unified_diff import reader
from gandalf.change.unified_diff.reader import decode_diff, read_diff
from gandalf.change.unified_diff.rows import PagedRows
from gandalf.errors import TooLargeError
from tests.support.changes import found, make_change, make_diff, random_text, run_checks, stripe_key

ROWS = "1,\n" * 20_000


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(reader, "MAX_DATA_LINES", 5_000)
    monkeypatch.setattr(reader, "MAX_DIFF_LINES", 10_000)


@pytest.mark.parametrize("path", ["data/a.csv", "yarn.lock", "public/locales/en.json"])
def test_a_huge_data_file_passes_and_counts_as_unread(path):
    report = run_checks({path: ROWS}, bare=True)
    [file] = report.files
    assert (report.verdict, file.unread, "too many lines" in file.reason) == ("APPROVED", True, True)


def test_as_many_lines_of_code_are_refused():
    with pytest.raises(TooLargeError):
        make_change({"a.py": ROWS})


def test_the_data_files_of_a_change_share_their_room():
    change = make_change({f"{name}.csv": "1,\n" * 4_000 for name in "abc"} | {"d.csv": "1,\n"}, bare=True)
    assert [bool(file.abridged) for file in change.files.values()] == [False, True, True, False]


def test_data_that_the_project_wants_reviewed_does_not_pass_unread():
    change = make_change({"a.csv": ROWS}, bare=True, settings='priority.checks_only = ["!a.csv"]')
    assert change.classes["a.csv"].review == "unreviewed"


def test_a_secret_is_found_at_its_line_and_only_its_marker_is_sent():
    head = {"a.csv": f"{ROWS}2,{stripe_key()}\n{ROWS}"}
    [finding] = found("hardcoded_secret", head, bare=True)
    change = make_change(head, bare=True)
    assert (finding.line, stripe_key() in change.bundle.diff) == (20_001, False)
    assert len(change.bundle.diff) < 1_000
    assert Change.read(change.bundle, change.settings).bundle == change.bundle


def test_a_private_key_is_found_across_two_batches():
    key = "-----BEGIN " + f"PRIVATE KEY-----\n{random_text(64)}\n{random_text(64, 1)}\n"
    [finding] = found("hardcoded_secret", {"a.csv": "1,\n" * 16_383 + key + ROWS}, bare=True)
    assert (finding.severity, finding.line) == ("critical", 16_385)


@pytest.mark.parametrize("bare", [False, True])
def test_a_foreign_host_is_found(bare):
    lock = ROWS + '  resolved "https://example.test/a.tgz"\n' * 300 + ROWS
    assert len(found("foreign_package_host", {"yarn.lock": lock}, bare=bare)) == 1


def test_lines_that_are_left_out_still_tell_two_changes_apart():
    changes = (make_change({"a.csv": ROWS + row + ROWS}, bare=True) for row in ("2,\n", "3,\n", "3,\n"))
    one, other, again = (change.bundle.change_digest() for change in changes)
    assert one != other == again


def test_a_file_stays_abridged_through_decoding_and_later_patches():
    series = make_diff({"a.csv": ROWS, "b.txt": "\0"}) + make_diff({"a.csv": "2,\n"}, {"a.csv": "1,\n"})
    assert {file.path for file in read_diff(decode_diff(series.encode())) if file.abridged} == {"a.csv"}


@pytest.mark.parametrize("text", ["", "\n", "a" * 65_535 + "\n", "ab\n\n" * 40_000], ids=len)
def test_rows_are_those_of_a_split(text):
    rows = PagedRows(text)
    assert rows.take(0, len(rows) + 1) == [rows.row(at) for at in range(len(rows))] == text.split("\n")
