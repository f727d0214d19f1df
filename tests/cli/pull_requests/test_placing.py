import pytest

from gandalf.report.finding import Edit
from gandalf_cli.bundling.reading import read_change
from gandalf_cli.git.repository import Repository
from gandalf_cli.pull_requests.hosts.host import Lines
from gandalf_cli.pull_requests.placing import Placer
from tests.support.repo import Repo
from tests.support.reports import make_finding

KEY = "ghp_" + "a1B2c3D4e5F6" * 3
ROWS = "".join(f"row{n}\n" for n in range(1, 31))
FILES = {
    "a.ts": "one\n\ttwo\nthree\nfour\n",
    "unended.ts": "one\ntwo",
    "windows.ts": "one\r\ntwo\r\n",
    "latin.ts": b"one\n// caf\xe9\n",
    "secret.ts": f'one\nconst key = "{KEY}";\n',
    "long.ts": ROWS.replace("row20\n", "new\n"),
    "far.ts": f'first\nconst key = "{KEY}";\n{ROWS}new\n',
}


@pytest.fixture(scope="module")
def placer(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("placing") / "shop")
    base = repo.commit({"long.ts": ROWS, "same.ts": ROWS, "far.ts": FILES["far.ts"].removesuffix("new\n")})
    head, repository = repo.commit(FILES), Repository.open(repo.path)
    return Placer(repository, read_change(repository, base, head, checks_only=True), head)


def correcting(*edits):
    return make_finding(edits=[Edit(path=path, search=search, replace=replace) for path, search, replace in edits])


@pytest.mark.parametrize(
    ("edits", "lines", "rows"),
    [
        ([("a.ts", "one\n\ttwo\nthree", "one\n\t2\nthree")], (2, 2), ["\t2"]),
        ([("a.ts", "one", "1"), ("a.ts", "three", "3")], (1, 3), ["1", "\ttwo", "3"]),
        ([("a.ts", "three\n", "")], (3, 3), []),
        ([("a.ts", "one", "zero\none")], (1, 1), ["zero", "one"]),
        ([("a.ts", "four\n", "four\nfour\n")], (4, 4), ["four", "four"]),
        ([("unended.ts", "two", "2")], (2, 2), ["2"]),
    ],
)
def test_a_suggestion_replaces_as_few_whole_lines_as_give_the_correction(placer, edits, lines, rows):
    assert placer.suggest(correcting(*edits)) == (Lines(edits[0][0], *lines), rows)


@pytest.mark.parametrize(
    "edits",
    [
        [],
        [("a.ts", "one", "1"), ("unended.ts", "one", "1")],
        [("a.ts", "one", "1"), ("a.ts", "five", "5")],
        [("a.ts", "o", "0")],
        [("a.ts", "", "five\n")],
        [("a.ts", "one", "")],
        [("a.ts", "four\n", "four")],
        [("a.ts", "one", "```")],
        [("a.ts", "one", "a\n/merge")],
        [("a.ts", "one", "a\u202eb")],
        [("a.ts", "one", "[REDACTED:token:0123abcd]")],
        [("windows.ts", "one", "1")],
        [("latin.ts", "one", "1")],
        [("secret.ts", "one", "1")],
        [("far.ts", "first", "1"), ("far.ts", "row1\n", "2\n")],
        [("same.ts", "row30", "1")],
    ],
)
def test_nothing_is_suggested_that_is_partial_would_be_altered_or_shows_a_secret(placer, edits):
    assert placer.suggest(correcting(*edits)) is None


def test_a_correction_of_one_place_in_two_is_not_suggested(placer):
    assert placer.suggest(correcting(("a.ts", "one", "1")).copy_with(other_places=[make_finding()])) is None


@pytest.mark.parametrize(
    ("path", "first", "last", "line"),
    [("long.ts", 2, 25, 20), ("long.ts", 22, 22, 22), ("long.ts", 2, 2, None), ("same.ts", 1, 1, None)],
)
def test_a_comment_goes_on_a_line_of_the_diff_and_first_on_an_added_one(placer, path, first, last, line):
    assert placer.locate(make_finding(file=path, line=first, end_line=last)) == (line and Lines(path, line, line))
