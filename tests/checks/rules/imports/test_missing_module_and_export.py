import json

import pytest

from tests.support.changes import found
from tests.support.projects import Commit

CHECKS = ("missing_module", "missing_export")
MONEY = "export const cents = 100;\n\nexport function total(a: number) {\n  return a * 2;\n}\n"
SHOP = {
    "tsconfig.json": json.dumps({"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}),
    "src/lib/money.ts": MONEY,
    "src/cart.ts": 'import { cents, total } from "@/lib/money";\n\ntotal(cents);\n',
}
PYTHON = {
    "shop/__init__.py": "",
    "shop/money.py": "CENTS = 100\n\n\ndef total(a):\n    return a * 2\n",
    "shop/cart.py": "from shop.money import CENTS, total\n\ntotal(CENTS)\n",
}
WITHOUT_TOTAL = {"src/lib/money.ts": "export const cents = 100;\n"}


def test_an_export_that_vanishes_is_reported_where_it_stood_with_its_importers():
    (finding,) = Commit(SHOP, WITHOUT_TOTAL).found(*CHECKS)
    assert (finding.file, finding.line, finding.severity) == ("src/lib/money.ts", 2, "error")
    assert finding.impacted == ["src/cart.ts"]
    assert [each.location for each in finding.other_places] == ["src/cart.ts:1"]


@pytest.mark.parametrize(
    "barrel",
    [
        'export * from "./money";\n',
        'export { total } from "./money";\n',
        'import { total } from "./money";\nexport { total };\n',
    ],
)
def test_an_export_that_vanishes_behind_a_barrel_is_one_finding(barrel):
    base = SHOP | {"src/lib/index.ts": barrel, "src/cart.ts": 'import { total } from "./lib";\ntotal(1);\n'}
    assert Commit(base, WITHOUT_TOTAL).stops(*CHECKS) == ["src/lib/money.ts:2"]


@pytest.mark.parametrize("after", ["", 'export * from "./other";\n'])
def test_a_barrel_that_stops_passing_a_module_on_breaks_its_users(after):
    base = SHOP | {
        "src/lib/other.ts": "export const other = 1;\n",
        "src/lib/index.ts": f'export const own = 1;\nexport * from "./money";\n{after}',
        "src/cart.ts": 'import { total } from "./lib";\ntotal(1);\n',
    }
    assert Commit(base, {"src/lib/index.ts": f"export const own = 1;\n{after}"}).stops(*CHECKS) == ["src/cart.ts:1"]


@pytest.mark.parametrize(
    "user",
    [
        'import * as money from "./lib/money";\nmoney.total(1);\n',
        'const { total } = require("./lib/money");\n',
        'const { total } = await import("./lib/money");\n',
        'export { total as sum } from "./lib/money.js";\n',
    ],
)
def test_every_way_of_taking_a_name_counts(user):
    assert Commit(SHOP | {"src/cart.ts": user}, WITHOUT_TOTAL).stops(*CHECKS) == ["src/lib/money.ts:2"]


@pytest.mark.parametrize(
    "user",
    [
        'import { cents } from "@/lib/money";\nconst total = 1;\n',
        '// import { total } from "@/lib/money";\n',
        'import { total } from "money";\n',
    ],
)
def test_a_removed_export_that_nobody_imports_is_fine(user):
    assert not Commit(SHOP | {"src/cart.ts": user}, WITHOUT_TOTAL).found(*CHECKS)


def test_an_export_that_moves_and_is_passed_on_is_fine():
    writes = {"src/lib/sums.ts": MONEY, "src/lib/money.ts": 'export * from "./sums";\n'}
    assert not Commit(SHOP, writes).found(*CHECKS)


def test_a_deleted_module_is_one_finding_for_all_its_importers():
    base = SHOP | {"src/till.ts": 'import "./lib/money";\n'}
    (finding,) = Commit(base, {"src/lib/money.ts": None}).found(*CHECKS)
    assert (finding.file, finding.impacted, finding.severity) == ("src/cart.ts", ["src/till.ts"], "error")


@pytest.mark.parametrize(
    ("line", "check"),
    [('import { tax } from "@/lib/tax";', CHECKS[0]), ('import { tax } from "./lib/money";', CHECKS[1])],
)
@pytest.mark.parametrize("path", ["src/new.ts", "src/cart.ts"])
def test_a_newly_written_import_of_nothing_stops(line, check, path):
    assert Commit(SHOP, {path: f"{line}\n{SHOP.get(path, '')}"}).stops(check) == [f"{path}:1"]


def test_changing_only_the_last_line_of_an_import_checks_its_names():
    user = 'import {\n  cents,\n  total,\n} from "./lib/money";\n'
    base = SHOP | {"src/cart.ts": user, "src/lib/coins.ts": "export const cents = 1;\n"}
    assert Commit(base, {"src/cart.ts": user.replace("money", "coins")}).stops(*CHECKS) == ["src/cart.ts:3"]


@pytest.mark.parametrize("line", ['import { tax } from "./tax";', 'import { tax } from "./lib/money";'])
def test_an_import_that_was_already_broken_is_not_this_changes(line):
    assert not Commit(SHOP | {"src/cart.ts": f"{line}\n"}, {"src/cart.ts": f"{line}\ntax();\n"}).found(*CHECKS)


@pytest.mark.parametrize(
    ("line", "extra"),
    [
        ('import { db } from "./prisma/client";', {".gitignore": "src/prisma/\n"}),
        ('import Chart from "./Chart";', {"src/Chart.vue": "<template/>\n"}),
        ('import type { Route } from "./+types/new";', {}),
        ('import "./a";', {"src/tsconfig.json": '{"compilerOptions": {"rootDirs": [".", "b"]}}', ".gitignore": "b/"}),
        ('import raw from "./notes.txt?raw";', {}),
        ('try { require("./local"); } catch {}', {}),
        ('import { any } from "./legacy";', {"src/legacy.js": "Object.assign(module.exports, make());\n"}),
        ('import { any } from "./all";', {"src/all.ts": 'export * from "some-package";\n'}),
        ('import { any } from "./data.json";', {"src/data.json": "{}\n"}),
    ],
)
def test_what_cannot_be_known_to_be_missing_is_left_alone(line, extra):
    assert not Commit(SHOP | extra, {"src/new.ts": f"{line}\n"}).found(*CHECKS)


@pytest.mark.parametrize(
    "writes",
    [
        {"src/cart.test.ts": 'import { tax } from "./tax";\n'},
        {"src/new.ts": '// @ts-expect-error made by the build\nimport { tax } from "./tax";\n'},
        {"src/new.ts": 'import { db } from "./generated/client";\n'},
    ],
)
def test_what_breaks_no_deploy_is_only_pointed_out(writes):
    assert Commit(SHOP, writes).only_remarks(*CHECKS)


def test_a_build_that_passed_has_found_the_module():
    assert Commit(SHOP, {"src/new.ts": 'import "./tax";\n'}, build_passed=True).only_remarks(*CHECKS)


def test_a_bare_diff_does_not_say_which_files_exist():
    assert not found("missing_module", {"src/new.ts": 'import "./tax";\n'}, bare=True)


def test_a_python_name_that_vanishes_stops():
    assert Commit(PYTHON, {"shop/money.py": "CENTS = 100\n"}).stops(*CHECKS) == ["shop/money.py:2"]


@pytest.mark.parametrize("line", ["from .tax import rate", "import shop.tax", "from shop import tax"])
def test_a_python_import_of_nothing_stops(line):
    assert Commit(PYTHON, {"shop/new.py": f"{line}\n"}).stops(*CHECKS) == ["shop/new.py:1"]


@pytest.mark.parametrize(
    "code",
    [
        "try:\n    from .local import DEBUG\nexcept ImportError:\n    DEBUG = False\n",
        "from shop import money\nfrom . import cart\nimport json, requests\n",
        "from shop import money\n\nprint(money.__file__, money.__name__)\n",
    ],
)
def test_sound_python_imports_are_fine(code):
    assert not Commit(PYTHON, {"shop/new.py": code}).found(*CHECKS)


def test_a_python_module_that_makes_its_names_up_offers_any():
    assert not Commit(PYTHON, {"shop/money.py": "def __getattr__(name):\n    return 1\n"}).found(*CHECKS)
