"""The example in each check's docstring is true."""

import re

import pytest

from gandalf.change.rehearsal import FactKind
from gandalf.checks.catalogue import all_checks
from tests.support import changes
from tests.support.changes import random_text, unset_in_production
from tests.support.projects import Commit

SYNTAX = (
    "the docstring must end with an example: the line 'In `path`:', then code with a margin of four columns, "
    "in which - marks a line of the faulty code only and + one of the corrected code only"
)
each_check = pytest.mark.parametrize(
    "check",
    [
        pytest.param(each, marks=[pytest.mark.slow] * (each.name in set(FactKind)), id=each.name)
        for each in all_checks()
    ],
)


def found(name, head, base):
    if settings := base.get(".gandalf.toml"):
        return [each for each in unset_in_production(head, base, settings) if each.source == f"check:{name}"]
    if name not in set(FactKind):
        return changes.found(name, head, base)
    from tests.support.postgres import Rehearsed

    rehearsed = Rehearsed(Commit(base, head))
    return [each for each in rehearsed.report.findings if each.source == f"check:{name}"]


def with_keys(files):
    """An example writes a key as `sk_live_<32 characters>`, so that no file holds one whole."""
    return {path: re.sub(r"<(\d+) characters>", lambda n: random_text(int(n[1])), text) for path, text in files.items()}


@each_check
def test_the_faulty_code_is_reported(check):
    example = check.explanation.example
    assert example.faulty, SYNTAX
    assert check.severity in [each.severity for each in found(check.name, with_keys(example.faulty), example.base)]


@each_check
def test_the_corrected_code_is_not(check):
    example = check.explanation.example
    assert example.corrected, SYNTAX
    assert found(check.name, example.corrected, example.base) == []


@each_check
def test_it_says_what_goes_wrong_and_what_it_leaves_alone(check):
    assert check.summary.endswith(".")
    assert len(check.explanation.paragraphs) >= 2
