"""Small changes for the checks on source code, and what must hold for every one of them."""

import textwrap
from typing import NamedTuple

import pytest

from gandalf.code.project import File
from gandalf.settings import Severity
from tests.support.changes import found

MARK = "»"


class Snippet(NamedTuple):
    path: str
    head: dict[str, str | None]
    base: dict[str, str]
    lines: list[int]


def snippet(path, text, unchanged=None, changed=None):
    """A new file, or an edit if any of its lines begins with + or -. » marks each line that a finding begins on.

    `unchanged` holds the project's other files, and `changed` others that the change writes too.
    """
    rows = textwrap.dedent(text).strip("\n").split("\n")
    is_edit = any(row.startswith(("+", "-")) for row in rows)
    after = [row.removeprefix("+") for row in rows if not row.startswith("-")]
    before = [row.removeprefix("-") for row in rows if not row.startswith("+")]
    base = (unchanged or {}) | ({path: _join(before)} if is_edit else {})
    marked = [number for number, row in enumerate(after, 1) if MARK in row]
    return Snippet(path, {path: _join(after), **(changed or {})}, base, marked)


def each(snippets):
    return pytest.mark.parametrize("code", snippets.values(), ids=snippets.keys())


def stopping(check, head, base, **options):
    return [finding for finding in found(check, head, base, **options) if finding.severity is not Severity.INFO]


def assert_stops(check, code):
    """At the marked lines, only in the change that introduces it, and no longer once it is corrected."""
    findings = stopping(check, code.head, code.base)
    assert code.lines, f"mark the line to be reported with {MARK}"
    reported, marked = sorted((each.file, each.line) for each in findings), [(code.path, line) for line in code.lines]
    assert reported == marked

    standing = {path: text for path, text in (code.base | code.head).items() if text is not None}
    assert found(check, {code.path: "\n" + standing[code.path]}, standing) == []

    assert {each.line for each in stopping(check, code.head, code.base, bare=True)} <= set(code.lines)

    if all(each.edits for each in findings):
        text = corrected(check, code)
        assert not File(code.path, text).root.broken
        assert stopping(check, code.head | {code.path: text}, code.base) == []


def assert_passes(check, code):
    assert stopping(check, code.head, code.base) == []
    assert stopping(check, code.head, code.base, bare=True) == []


def assert_suspects(check, code):
    findings = found(check, code.head, code.base)
    assert [(each.line, each.severity) for each in findings] == [(line, Severity.INFO) for line in code.lines] != []


def corrected(check, code):
    text = code.head[code.path]
    for edit in (edit for finding in found(check, code.head, code.base) for edit in finding.edits):
        assert text.count(edit.search) == 1
        text = text.replace(edit.search, edit.replace)
    return text


def _join(rows):
    return "".join(row.replace(MARK, "") + "\n" for row in rows)
