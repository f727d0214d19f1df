import json

import pytest

from gandalf.code.imports.workspace import project_paths
from tests.support.projects import MemoryTree


def package(name, **fields):
    return json.dumps({"name": f"@shop/{name}", **fields})


MONOREPO = {
    "package.json": json.dumps({"workspaces": ["apps/*", "packages/*"]}),
    "pnpm-lock.yaml": "",
    "apps/web/package.json": package("web", devDependencies={"@shop/config": "*"}),
    "apps/web/page.ts": 'import "@shop/ui";\nimport "../../shared/dates";\n',
    "apps/admin/package.json": package("admin"),
    "apps/admin/page.ts": 'import "@shop/charts";\n',
    "packages/ui/package.json": package("ui"),
    "packages/ui/index.ts": 'import "@shop/db";\n',
    "packages/db/package.json": package("db"),
    "packages/db/index.ts": "",
    "packages/config/package.json": package("config"),
    "packages/charts/package.json": package("charts"),
    "packages/charts/index.ts": "",
    "shared/dates.ts": "",
}


def belongs(path, patterns=("apps/web/",), head=MONOREPO):
    return project_paths(list(patterns), MemoryTree(head), MemoryTree(MONOREPO))(path)


@pytest.mark.parametrize(
    "path",
    [
        "apps/web/page.ts",
        "packages/ui/index.ts",
        "packages/db/migrations/1.sql",
        "packages/config/base.json",
        "shared/dates.ts",
        "pnpm-lock.yaml",
        ".gandalf.toml",
    ],
)
def test_a_project_holds_its_paths_the_packages_that_they_reach_and_the_root_lock_files(path):
    assert belongs(path)


@pytest.mark.parametrize(
    "path", ["apps/admin/page.ts", "packages/charts/index.ts", "shared/other.ts", "apps/admin/yarn.lock"]
)
def test_the_rest_is_another_projects(path):
    assert not belongs(path)


def test_a_deleted_package_that_is_still_imported_belongs():
    head = {path: text for path, text in MONOREPO.items() if not path.startswith("packages/db/")}
    assert belongs("packages/db/index.ts", head=head)


def test_a_pattern_can_leave_something_out():
    assert not belongs("packages/ui/story.ts", ["apps/web/", "!packages/ui/story.ts"])


def test_a_python_package_is_reached_by_its_import():
    head = {
        "api/pyproject.toml": "",
        "api/main.py": "import core.db\n",
        "libs/core/pyproject.toml": "",
        "libs/core/src/core/db.py": "",
    }
    assert belongs("libs/core/src/core/other.py", ["api/"], head)


def test_the_audit_of_a_project_sees_only_its_own_change(repo, gandalf):
    base = repo.commit(MONOREPO | {".gandalf.toml": 'paths = ["apps/web/"]\n'})
    repo.commit({"packages/db/index.ts": "export {};\n", "apps/admin/page.ts": 'import "./gone";\n'})
    report = gandalf("audit", "--checks-only", "--base", base, "--format", "json").json
    assert (report["verdict"], [file["path"] for file in report["files"]]) == ("APPROVED", ["packages/db/index.ts"])
