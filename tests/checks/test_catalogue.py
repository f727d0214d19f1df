import re
from pathlib import Path

from gandalf.checks.catalogue import all_checks


def test_the_manual_lists_every_check_with_its_severity():
    manual = (Path(__file__).parents[2] / "docs/checks.md").read_text(encoding="utf-8")
    listed = dict(re.findall(r"(?m)^\| `(\w+)` \| (\w+) \|", manual))
    assert listed == {each.name: each.severity.value for each in all_checks()}
