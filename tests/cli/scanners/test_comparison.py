"""Which of a scanner's results are new."""

import difflib
from types import SimpleNamespace

import pytest

from gandalf.change.scanners import ScannerResult
from gandalf.change.unified_diff.reader import read_diff
from gandalf_cli.scanners.comparison import new_results

ONE = "function one(x) {\n  const y = x.trim();\n  danger(y, 'a');\n  return y;\n}\n"
MENDED = ONE.replace("  danger(y, 'a');\n", "")
OTHER = "function other(req) {\n  const y = req.body;\n  danger(y, 'a');\n}\n"
REST = "function rest() {\n  one(1);\n  two(2);\n  three(3);\n  four(4);\n  return 5;\n}\n"


def scan(files):
    """Its message quotes the code, and a row such as `padder 1.0` is a vulnerable package."""
    rows = ((path, n, row) for path, text in files.items() for n, row in enumerate(text.split("\n"), 1))
    return [
        ScannerResult(
            rule="r", severity="error", path=path, line=n, end_line=n, title=row, package=row * ("padder" in row)
        )
        for path, n, row in rows
        if "danger(" in row or "padder 1" in row
    ]


def new_in(base, head):
    diff = ""
    for path in base | head:
        names = (f"{side}/{path}" if path in files else "/dev/null" for side, files in (("a", base), ("b", head)))
        diff += "".join(difflib.unified_diff(*(each.get(path, "").splitlines(True) for each in (base, head)), *names))
    trees = (SimpleNamespace(read=lambda _, files=files: files) for files in (base, head))
    return [each.path for each in new_results(scan(head), scan(base), read_diff(diff), *trees)]


@pytest.mark.parametrize(
    "head",
    [
        {"a.ts": ONE.replace("'", '"') + REST},
        {"a.ts": ONE.replace("y", "trimmed") + REST},
        {"a.ts": ONE.replace("y", "z").replace("one", "first") + REST},
        {"a.ts": ONE.replace("(x)", "(x, more)").replace("'a'", "more.text") + REST},
        {"a.ts": REST + ONE},
        {"a.ts": REST, "b.ts": "export " + ONE.replace(";", "")},
    ],
)
def test_a_result_stays_old_through_formatting_renaming_and_moving(head):
    assert new_in({"a.ts": ONE + REST}, head) == []


@pytest.mark.parametrize(
    ("head", "new"),
    [
        ({"a.ts": MENDED + REST, "b.ts": OTHER}, "b.ts"),
        ({"a.ts": REST, "b.ts": OTHER}, "b.ts"),
        ({"a.ts": MENDED + REST + OTHER}, "a.ts"),
        ({"a.ts": MENDED + REST, "b.ts": ONE}, "b.ts"),
    ],
)
def test_the_same_line_in_another_function_is_new(head, new):
    assert new_in({"a.ts": ONE + REST}, head) == [new]


@pytest.mark.parametrize(
    ("head", "new"),
    [
        ({"lock": "padder 1.0\n", "demo/lock": "padder 2.0\n"}, ["lock"]),
        ({"lock": "padder 1.0\n"}, ["lock"]),
        ({"lock": "padder 2.0\n", "demo/other-lock": "padder 1.0\n"}, []),
    ],
)
def test_a_package_is_old_only_in_its_own_lock_file_or_one_that_replaces_it(head, new):
    assert new_in({"lock": "padder 2.0\n", "demo/lock": "padder 1.0\n"}, head) == new
