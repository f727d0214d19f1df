import json

import pytest

from gandalf_cli.fix.verifying.commands import command_for, detect_commands
from tests.support.repo import Repo


def package(**sections):
    return "\ufeff" + json.dumps(sections)


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"README.md": ""}, []),
        ({"package.json": "[not json"}, []),
        ({"package.json": package(scripts={"test": 'echo "Error: no test specified" && exit 1'})}, []),
        ({"package.json": package(scripts={"test": "playwright test"}), "tsconfig.json": ""}, ["tsc --noEmit"]),
        ({"package.json": package(scripts={"test": "jest", "typecheck": "tsc"})}, ["npm run typecheck", "npm test"]),
        ({"package.json": package(scripts={"test": "vitest"}), "pnpm-lock.yaml": ""}, ["pnpm test"]),
        ({"pyproject.toml": "[tool.pytest.ini_options]"}, ["pytest -q"]),
        ({"tests/test_a.py": "def test_a(): ..."}, ["pytest -q"]),
        ({"test_a.py": "import unittest"}, ["python3 -m unittest"]),
        ({"tests/test_a.py": "import unittest"}, ["python3 -m unittest discover -s tests"]),
        ({"manage.py": "", "shop/tests.py": ""}, ["python3 manage.py test"]),
        (
            {
                "package.json": package(scripts={"test": "bun run --filter web test"}),
                "web/package.json": package(scripts={"test": "playwright test"}),
                "backend/pyproject.toml": "[tool.pytest]",
            },
            ["cd ./backend && pytest -q"],
        ),
        (
            {
                "package.json": package(scripts={"test": "turbo test"}),
                "apps/web/package.json": package(scripts={"test": "vitest"}),
            },
            ["npm test"],
        ),
        ({"tsconfig.json": '{"files": [], "references": [{"path": "./tsconfig.app.json"}]}'}, ["tsc -b"]),
        ({"go.mod": ""}, ["go test ./..."]),
    ],
)
def test_the_test_commands_are_detected(tmp_path, files, commands):
    Repo(tmp_path).write(files)
    assert detect_commands(tmp_path) == commands


@pytest.mark.parametrize(
    ("test", "text", "command"),
    [
        ("tests/test_$(a) b.py", "", "pytest -q './tests/test_$(a) b.py'"),
        ("api/tests/test_a.py", "", "cd ./api && pytest -q ./tests/test_a.py"),
        ("web/src/a.test.ts", "", "cd ./web && npx --no -- vitest run ./src/a.test.ts"),
        ("web/e2e/a.spec.ts", "import '@playwright/test'", None),
        ("a.test.mjs", "import 'node:test'", "node --test ./a.test.mjs"),
        ("tests/rls.sql", "", None),
    ],
)
def test_a_test_file_is_run_by_its_own_package_s_runner(tmp_path, test, text, command):
    Repo(tmp_path).write(
        {test: text, "api/pyproject.toml": "", "web/package.json": package(devDependencies={"vitest": "3"})}
    )
    assert command_for(tmp_path, test, ["pytest -q"]) == command


def test_a_django_test_is_run_by_django(tmp_path):
    Repo(tmp_path).write({"manage.py": "", "shop/tests.py": ""})
    assert command_for(tmp_path, "shop/tests.py", []) == "python3 manage.py test -- shop.tests"
