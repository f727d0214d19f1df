import re
from pathlib import Path

from gandalf.checks.catalogue import all_checks


def test_the_manual_lists_every_check_as_it_is():
    manual = (Path(__file__).parents[2] / "docs/checks.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^(\| `\w+` \| (?:info|warning|error|critical) \| .*?)(?: ✓)? \|$", manual)
    expected = (f"| `{each.name}` | {each.severity} | {each.scope} | {each.summary[:-1]} |" for each in all_checks())
    assert set(rows) == set(expected), "the table in docs/checks.md needs one row for each check"
    assert len(rows) == len(all_checks())


def test_no_two_checks_share_a_name():
    assert len({each.name for each in all_checks()}) == len(all_checks())
