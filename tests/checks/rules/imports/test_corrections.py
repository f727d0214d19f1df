import json

import pytest

from tests.support.projects import Commit

CHECKS = ("missing_module", "missing_export")
CENTS, TOTAL = "export const cents = 100;\n", "export function total(a: number) {\n  return a * 2;\n}\n"
SHOP = {
    "tsconfig.json": json.dumps({"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}),
    "src/lib/money.ts": CENTS + TOTAL,
    "src/cart.ts": 'import { cents, total } from "@/lib/money";\n',
}
PYTHON = {
    "shop/__init__.py": "",
    "shop/money.py": "CENTS = 100\ndef total(a):\n    return a * 2\n",
    "shop/cart.py": "from shop.money import CENTS, total\n",
}


def test_the_importers_of_a_moved_module_follow_it_each_in_its_own_style():
    commit = Commit(SHOP | {"src/till.ts": "import './lib/money.js';\n"}, moves={"src/lib/money.ts": "src/pay/sums.ts"})
    assert commit.corrected(*CHECKS) == {
        "src/cart.ts": 'import { cents, total } from "@/pay/sums";\n',
        "src/till.ts": "import './pay/sums.js';\n",
    }


def test_a_moved_file_keeps_its_relative_imports():
    commit = Commit(SHOP | {"src/till.ts": 'import "./lib/money";\n'}, moves={"src/till.ts": "src/shop/till.ts"})
    assert commit.corrected(*CHECKS) == {"src/shop/till.ts": 'import "../lib/money";\n'}


def test_a_path_in_the_wrong_case_is_put_right():
    commit = Commit(SHOP, {"src/new.ts": 'import "@/lib/Money";\n'})
    assert commit.corrected(*CHECKS) == {"src/new.ts": 'import "@/lib/money";\n'}


def test_a_renamed_export_is_imported_under_its_old_name():
    commit = Commit(SHOP, {"src/lib/money.ts": CENTS + TOTAL.replace("total", "sum")})
    assert commit.corrected(*CHECKS) == {"src/cart.ts": 'import { cents, sum as total } from "@/lib/money";\n'}


def test_an_export_that_is_replaced_by_another_has_no_exact_correction():
    commit = Commit(SHOP, {"src/lib/money.ts": CENTS + "export function sum() {\n  return 0;\n}\n"})
    assert commit.stops(*CHECKS)
    assert not commit.corrected(*CHECKS)


def test_a_moved_export_gets_an_import_of_its_own():
    commit = Commit(SHOP, {"src/lib/money.ts": CENTS, "src/lib/sums.ts": TOTAL})
    expected = 'import { cents } from "@/lib/money";\nimport { total } from "@/lib/sums";\n'
    assert commit.corrected(*CHECKS) == {"src/cart.ts": expected}


def test_a_declaration_that_lost_its_export_gets_it_back():
    commit = Commit(SHOP, {"src/lib/money.ts": CENTS + TOTAL.removeprefix("export ")})
    assert commit.corrected(*CHECKS) == {"src/lib/money.ts": CENTS + TOTAL}


@pytest.mark.parametrize(
    ("module", "wrong", "right"),
    [("export default function Cart() {}\n", "{ Cart }", "Cart"), ("export function Cart() {}\n", "Cart", "{ Cart }")],
)
def test_default_and_named_imports_are_told_apart(module, wrong, right):
    commit = Commit({"cart.tsx": module}, {"page.tsx": f'import {wrong} from "./cart";\n'})
    assert commit.corrected(*CHECKS) == {"page.tsx": f'import {right} from "./cart";\n'}


def test_python_importers_follow_a_moved_module():
    base = PYTHON | {"shop/till.py": "from .money import total\n"}
    assert Commit(base, moves={"shop/money.py": "shop/pay/sums.py"}).corrected(*CHECKS) == {
        "shop/cart.py": "from shop.pay.sums import CENTS, total\n",
        "shop/till.py": "from .pay.sums import total\n",
    }


def test_a_moved_python_name_gets_an_import_of_its_own():
    commit = Commit(PYTHON, {"shop/money.py": "CENTS = 100\n", "shop/sums.py": "def total(a):\n    return a * 2\n"})
    assert commit.corrected(*CHECKS) == {"shop/cart.py": "from shop.money import CENTS\nfrom shop.sums import total\n"}
