"""Which commands test a patch: those given, those of the settings, or those detected from the project's files."""

import json
import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from gandalf.change.paths import may_be_test
from gandalf.errors import InputError
from gandalf_cli.bundling.configuration import find_settings
from gandalf_cli.fix.workspace.snapshot import Snapshot
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.worktree import NODE_MODULES
from gandalf_cli.storage import read_text

_MAX_NAMED_TESTS = 10
_SCRIPT_NAME = re.compile(r"\w[\w:.*-]*")
_TYPE_CHECKS = ("typecheck", "type-check", "check-types", "types:check", "tsc")
_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun run", "bun.lockb": "bun run"}
_PYTHON_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt")
_PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py")
_PYTHON_TESTS = ("test*.py", "*/test*.py", "tests/*/test*.py", "*/tests/test*.py", "*_test.py", "*/*_test.py")
_OTHER_STACKS = {"go.mod": "go test ./...", "Cargo.toml": "cargo test --offline"}
_NEEDS_BROWSER = re.compile(r"playwright|cypress")
_DELEGATES = re.compile(r"--filter|workspace|--recursive| -r\b|\bturbo\b")
# Vite's templates are such: `tsc --noEmit` checks no file of theirs, and passes.
_ONLY_REFERENCES = re.compile(r'(?s)\A(?=.*"files"\s*:\s*\[\s*\])(?=.*"references")')
_PACKAGES = ("*/package.json", "apps/*/package.json", "packages/*/package.json")


def project_commands(given: Sequence[str], configured: Sequence[str], repository: Repository) -> list[str]:
    """`--test` runs where it was typed, the settings' commands beside their file, and detected ones where found."""
    root = repository.root
    if given:
        return _run_in(root / repository.prefix, root, given)
    if configured:
        settings = find_settings(repository)
        return _run_in(settings.parent if settings else root, root, configured)
    for folder in (root / parent for parent in PurePosixPath(repository.prefix, "file").parents):
        if detected := detect_commands(folder):
            return _run_in(folder, root, detected)
    raise InputError(
        "no test command was found, and an untested patch is never green: "
        "pass --test CMD, or set `commands` under [fix] in .gandalf.toml"
    )


def named_commands(tests: Sequence[str], commands: list[str], snapshot: Snapshot) -> list[str]:
    """A model named these tests, so only a real test file of the copy is run."""
    files = set(snapshot.regular_files())
    real = [path for path in dict.fromkeys(tests) if path in files and may_be_test(path)][:_MAX_NAMED_TESTS]
    named = (command_for(snapshot.folder, path, commands) for path in real)
    return [command for command in named if command and command not in commands]


def with_scripts(commands: list[str], snapshot: Snapshot) -> list[str]:
    """The commands, and the package scripts that they lead to: `npm test` may call `lint:*`, but not `start`."""
    packages = [snapshot.folder / path for path in snapshot.regular_files() if Path(path).name == "package.json"]
    scripts = [script for package in packages for script in package_section(package.parent, "scripts").items()]
    reached = list(commands)
    for command in reached:
        called = [hook + word for word in _SCRIPT_NAME.findall(command) for hook in ("pre", "", "post")]
        reached += {text for name, text in scripts if any(fnmatchcase(name, each) for each in called)} - set(reached)
    return reached


def detect_commands(root: Path) -> list[str]:
    others = [command for name, command in _OTHER_STACKS.items() if (root / name).is_file()]
    return [*_node_commands(root), *(_python_commands(root) or _nested_python_commands(root)), *others]


def command_for(root: Path, test: str, commands: list[str]) -> str | None:
    """What runs one test file alone. Nothing for a kind that is unknown, or that needs a browser and a server."""
    path = PurePosixPath(test)
    if _NEEDS_BROWSER.search(read_text(root / test)):
        return None
    if path.suffix == ".py":
        return _python_command_for(root, path, commands)
    if not re.fullmatch(r"\.[cm]?[jt]sx?", path.suffix):
        return None
    for package in path.parents:
        if runner := _node_runner(root / package):
            return _within(package, f"{runner} {shlex.quote(f'./{path.relative_to(package)}')}")
    return f"node --test {shlex.quote(f'./{test}')}" if "node:test" in read_text(root / test) else None


def package_section(folder: Path, name: str) -> dict[str, str]:
    """One table of the folder's package.json. Empty if that is missing or malformed."""
    try:
        package = json.loads(read_text(folder / "package.json"))
    except ValueError:
        return {}
    section = package.get(name) if isinstance(package, dict) else None
    return {key: str(value) for key, value in section.items()} if isinstance(section, dict) else {}


def node_dependencies(folder: Path) -> set[str]:
    return {*package_section(folder, "dependencies"), *package_section(folder, "devDependencies")}


def _node_commands(root: Path) -> list[str]:
    scripts = package_section(root, "scripts")
    manager = next((manager for lock, manager in _MANAGERS.items() if (root / lock).is_file()), "npm")
    run = "npm run" if manager == "npm" else manager
    commands = [f"{run} {name}" for name in _TYPE_CHECKS if name in scripts][:1]
    if not commands and (root / "tsconfig.json").is_file():
        commands.append("tsc -b" if _ONLY_REFERENCES.search(read_text(root / "tsconfig.json")) else "tsc --noEmit")
    test = scripts.get("test", "")
    if test and "no test specified" not in test and not _needs_browser(test, root):
        commands.append(f"{manager} test")
    return commands


def _needs_browser(script: str, root: Path) -> bool:
    """A workspace's script may do nothing but call those of its packages."""
    packages = (
        [path.parent for pattern in _PACKAGES for path in root.glob(pattern)] if _DELEGATES.search(script) else []
    )
    delegated = [test for folder in packages if (test := package_section(folder, "scripts").get("test"))]
    return bool(_NEEDS_BROWSER.search(script)) or (bool(delegated) and all(map(_NEEDS_BROWSER.search, delegated)))


def _nested_python_commands(root: Path) -> list[str]:
    folders = sorted({path.parent for name in _PYTHON_SETTINGS for path in root.glob(f"[!.]*/{name}")})
    return [_within(PurePosixPath(each.name), command) for each in folders for command in _python_commands(each)]


def _python_command_for(root: Path, test: PurePosixPath, commands: list[str]) -> str:
    """It runs in its own project's folder, where its imports and settings are found."""
    folders = (each for each in test.parents if each.name not in ("test", "tests"))
    names = ("manage.py", "pytest.ini", *_PYTHON_SETTINGS)
    project = next((each for each in folders if any((root / each / name).is_file() for name in names)), PurePosixPath())
    path, usual = test.relative_to(project), " ".join([*commands, *_python_commands(root / project)])
    if "pytest" not in usual and (root / project / "manage.py").is_file():
        return _within(project, f"python3 manage.py test -- {shlex.quote('.'.join(path.with_suffix('').parts))}")
    return _within(project, f"{'pytest -q' if 'pytest' in usual else 'python3 -m unittest'} {shlex.quote(f'./{path}')}")


def _run_in(folder: Path, root: Path, commands: Sequence[str]) -> list[str]:
    has_programs = folder != root and (folder / NODE_MODULES).is_dir()
    programs = f'PATH="$PWD/{NODE_MODULES}/.bin:$PATH" && ' if has_programs else ""
    return [_within(PurePosixPath(folder.relative_to(root)), programs + command) for command in commands]


def _within(folder: PurePosixPath, command: str) -> str:
    return f"cd {shlex.quote(f'./{folder}')} && {command}" if folder.parts else command


def _python_commands(root: Path) -> list[str]:
    tests = [path for pattern in _PYTHON_TESTS for path in root.glob(pattern)]
    configured = any("pytest" in read_text(root / name) for name in _PYTHON_SETTINGS)
    if configured or any((root / name).is_file() for name in _PYTEST_FILES):
        return ["pytest -q"]
    if not tests:
        return []
    if (root / "manage.py").is_file():
        return ["python3 manage.py test"]
    if not all("unittest" in read_text(path) for path in tests):
        return ["pytest -q"]
    # unittest looks only into packages.
    folder = tests[0].parent
    found = folder == root or (folder / "__init__.py").is_file()
    return ["python3 -m unittest" + ("" if found else f" discover -s {shlex.quote(str(folder.relative_to(root)))}")]


def _node_runner(package: Path) -> str | None:
    installed = node_dependencies(package)
    runners = {"vitest": "vitest run", "jest": "jest --runTestsByPath", "mocha": "mocha"}
    command = next((command for name, command in runners.items() if name in installed), None)
    return command and f"npx --no -- {command}"
