"""Which files a preset is known to read."""

from types import SimpleNamespace

import pytest

from gandalf.settings.model import ScannerSettings
from gandalf.settings.scanners import Scanner
from gandalf_cli.scanners.coverage import known_read

FILES = dict.fromkeys(["a.go", "a.ts", "build/a.py", "tests/a.py"], "") | {"large.ts": "// some sixteen.\n" * 210_000}


@pytest.mark.parametrize(
    ("name", "config", "read"),
    [
        ("ast-grep", {"a.yml": "language: TypeScript\n", "b.yml": "language: 'Go'\n"}, ["a.go", "a.ts"]),
        ("semgrep", {".semgrep.yml": "- languages: [python, go]\n"}, ["a.go", "build/a.py"]),
        ("semgrep", {"a.yml": "  languages:\n    - python\n  id: go\n", ".semgrepignore": "build/\n"}, ["tests/a.py"]),
        ("semgrep", {}, []),
    ],
)
def test_it_is_those_that_it_has_rules_for_and_does_not_pass_over(name, config, read):
    tree = SimpleNamespace(read=lambda _: FILES)
    assert known_read(Scanner(name, ScannerSettings()), config, tree, list(FILES)) == read
