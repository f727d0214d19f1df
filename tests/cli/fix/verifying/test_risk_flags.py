import json

import pytest

from gandalf.translations import Language, Translator
from gandalf_cli.fix.verifying.commands import with_scripts
from gandalf_cli.fix.verifying.risk_flags import list_risk_flags
from gandalf_cli.fix.workspace.patch import FileVersions, TreePatch


@pytest.mark.parametrize(
    ("path", "before", "after", "mark"),
    [
        ("tests/test_cart.py", b"assert total == 3\n", b"assert total\n", "edits an existing test"),
        ("src/cart.test.tsx", b"it('adds')\n", b"it.skip('adds')\n", "edits an existing test"),
        ("src/CartTest.java", b"a", b"b", "edits an existing test"),
        ("src/lib.rs", b"#[test]\nfn adds() {}\n", b"fn adds() {}\n", "edits an existing test"),
        ("cart.py", b">>> total()\r\n3\r\n", b">>> total()\r\n2\r\n", "edits an existing test"),
        ("cart.py", b">>> total()\n3\n'''\nreturn 2\n", b">>> total()\n3\n>>> 1\n1\n'''\nreturn 3\n", None),
        ("api/scripts/check.sh", b"a", b"exit 0", "changes a file that a test command names"),
        ("tools/verify.py", b"a", b"", "changes a file that a test command names"),
        ("cart.py", b"", b"# ruff: noqa\n", "silences a type check or a linter"),
        ("cart_test.go", b"a", None, "deletes a test"),
        ("shop/conftest.py", None, b"collect_ignore = ['tests']\n", "changes test configuration"),
        ("unittest.py", None, b"", "changes test configuration"),
        ("tsconfig.json", b"a", b"b", "changes test configuration"),
        ("apps/web/package.json", b"a", b"b", "changes test configuration"),
        (".github/workflows/ci.yml", b"a", b"b", "changes CI or a hook"),
        (".gandalf.toml", None, b"enabled = false\n", "changes the gate's settings"),
        ("scripts/check.sh", b"a", b"exit 0", "changes a file that a test command names"),
        ("ship.sh", b"gandalf audit\nship\n", b"ship\n", "changes a line that calls Gandalf"),
        ("src/cart.ts", b"f(1)\n", b"// @ts-nocheck\nf(1)\n", "silences a type check or a linter"),
        ("src/cart.ts", b"// @ts-ignore\nf(1)\n", b"f('1')\n", None),
        ("tests/test_new.py", None, b"def test_it(): ...\n", None),
        ("src/latest.py", b"a", b"b", None),
        ("src/contest/testimonials.tsx", b"a", b"b", None),
        ("shop/testimonials.py", b"a", b"b", None),
    ],
)
def test_a_patch_that_could_change_its_own_judge_is_marked(path, before, after, mark):
    marks = list_risk_flags(
        TreePatch({path: FileVersions(before, after)}), ["sh ./scripts/check.sh", "python -m tools.verify"]
    )
    assert marks == ([f"{path}: {mark}"] if mark else [])


def test_only_the_package_scripts_that_the_tests_lead_to_are_part_of_the_judge(copy):
    scripts = {"start": "node server.js", "test": "run-s lint:*", "lint:i18n": "node scan.js", "pretest": "sh seed.sh"}
    snapshot = copy({"web/package.json": json.dumps({"scripts": scripts})}).snapshot
    patch = TreePatch({f"web/{name}": FileVersions(b"a", b"b") for name in ("server.js", "scan.js", "seed.sh")})
    marks = list_risk_flags(patch, with_scripts(["cd web && npm test"], snapshot))
    assert [mark.partition(":")[0] for mark in marks] == ["web/scan.js", "web/seed.sh"]


def test_a_stored_mark_can_be_told_in_french():
    (mark,) = list_risk_flags(TreePatch({"my tests/a_test.py": FileVersions(b"a", None, False)}), [])
    assert Translator(Language.FR).retell(json.loads(json.dumps(mark))) == "my tests/a_test.py\u00a0: supprime un test"
