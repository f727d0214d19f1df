import json

import pytest

from gandalf.code.imports.graph import Graph
from gandalf.code.revision import Revision
from tests.support.projects import MemoryTree

WORKSPACE = {
    "package.json": json.dumps({"workspaces": ["apps/*", "packages/*"]}),
    "tsconfig.base.json": '\ufeff{ // all\n"compilerOptions": {"baseUrl":".", "paths": {"~db": ["db/client.ts"],}}}',
    "db/client.ts": "",
    "apps/web/package.json": "{}",
    "apps/web/tsconfig.json": json.dumps({"compilerOptions": {"paths": {"@/*": ["./gone/*", "./src/*"]}}}),
    "apps/web/src/lib/index.ts": "",
    "apps/web/src/lib/money.tsx": "",
    "apps/job/tsconfig.json": json.dumps({"extends": "../../tsconfig.base"}),
    "packages/ui/package.json": json.dumps({"name": "@shop/ui", "exports": {"./*": {"import": "./src/*.tsx"}}}),
    "packages/ui/src/button.tsx": "",
    "packages/mail/package.json": json.dumps(
        {"name": "mail", "main": "dist/index.js", "imports": {"#x": "./src/x.ts"}}
    ),
    "packages/mail/src/index.ts": "",
    "packages/mail/src/x.ts": "",
    "examples/stripe/package.json": json.dumps({"name": "stripe"}),
    "examples/stripe/index.js": "",
}
PYTHON = dict.fromkeys(
    ["api/pyproject.toml", "api/src/shop/__init__.py", "api/src/shop/pay/card.py", "api/src/shop/json.py"], ""
)


def graph_of(files):
    return Graph(Revision(files, MemoryTree(files).read))


@pytest.mark.parametrize(
    ("importer", "specifier", "target"),
    [
        ("apps/web/src/a.ts", "./lib", "apps/web/src/lib/index.ts"),
        ("apps/web/src/lib/deep/a.ts", "..", "apps/web/src/lib/index.ts"),
        ("apps/web/src/a.ts", "./lib/money.js", "apps/web/src/lib/money.tsx"),
        ("apps/web/src/a.ts", "@/lib/money", "apps/web/src/lib/money.tsx"),
        ("apps/job/a.ts", "@/lib/money", None),
        ("apps/job/a.ts", "~db", "db/client.ts"),
        ("apps/job/a.ts", "db/client", "db/client.ts"),
        ("apps/web/src/a.ts", "@shop/ui/button", "packages/ui/src/button.tsx"),
        ("apps/web/src/a.ts", "mail", "packages/mail/src/index.ts"),
        ("packages/mail/src/a.ts", "#x", "packages/mail/src/x.ts"),
        ("apps/web/src/a.ts", "stripe", None),
    ],
)
def test_a_script_specifier_leads_where_the_compiler_would_take_it(importer, specifier, target):
    assert graph_of(WORKSPACE).resolve(importer, specifier).path == target


def test_pnpm_lists_its_workspace_in_a_file_of_its_own():
    files = WORKSPACE | {"package.json": "{}", "pnpm-workspace.yaml": "packages:\n  - 'packages/*'\n"}
    assert graph_of(files).resolve("apps/web/a.ts", "mail").path == "packages/mail/src/index.ts"


@pytest.mark.parametrize("config", ["{", "[]", '{"extends": "./tsconfig.json", "compilerOptions": {"paths": 1}}'])
def test_a_broken_configuration_resolves_no_alias(config):
    assert graph_of({"tsconfig.json": config, "a.ts": ""}).resolve("b.ts", "@/a").path is None


@pytest.mark.parametrize(
    ("importer", "specifier", "target"),
    [
        ("api/src/shop/a.py", "shop.pay.card", "api/src/shop/pay/card.py"),
        ("api/tests/test_a.py", "shop", "api/src/shop/__init__.py"),
        ("api/src/shop/pay/a.py", "..json", "api/src/shop/json.py"),
        ("api/src/shop/a.py", "json", None),
    ],
)
def test_a_python_module_is_found_from_its_packages_root(importer, specifier, target):
    assert graph_of(PYTHON).resolve(importer, specifier).path == target


def test_a_name_is_followed_through_barrels_to_its_declaration():
    files = {
        "a.ts": "export * from './b';",
        "b.ts": "export { default as pay } from './c';",
        "c.ts": "export default 1;",
    }
    found = graph_of(files).lookup("a.ts", "pay")
    assert (found.origin.path, found.trail) == ("c.ts", ("a.ts", "b.ts", "c.ts"))


def test_barrels_that_lead_in_a_circle_end():
    assert graph_of({"a.ts": "export * from './b';", "b.ts": "export * from './a';"}).lookup("a.ts", "pay").missing


def test_only_real_imports_count_and_only_the_projects_can_be_unresolved():
    code = "// import './c';\nimport 'react';\nimport './gone';\nconst b = () => import('./b');\n"
    graph = graph_of({"a.ts": code, "b.ts": "", "c.ts": ""})
    assert graph.imports("a.ts") == ["b.ts"]
    assert [(link.line, link.specifier) for link in graph.unresolved("a.ts")] == [(3, "./gone")]


def test_a_bundlers_own_require_leads_to_no_file():
    assert not graph_of({"a.js": "run([function(require,module){ require('./inner'); }]);"}).unresolved("a.js")


def test_minified_code_imports_nothing_and_may_export_anything():
    graph = graph_of({"a.js": "import './gone';" + "f(" * 10_000 + ")" * 10_000})
    assert not graph.unresolved("a.js")
    assert not graph.lookup("a.js", "pay").missing
