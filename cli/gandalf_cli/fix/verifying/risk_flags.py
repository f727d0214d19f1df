"""What makes a green patch suspect: it may have changed the tests or their tools, and not the code."""

import re
from collections import Counter
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from gandalf.change.paths import may_be_test
from gandalf.settings import SETTINGS_FILE
from gandalf.translations import Message
from gandalf_cli.fix.workspace.patch import FileVersions, TreePatch, decode, plain

# These count when they are new, too: a runner finds them by name, or Python imports them in place of the runner.
_TEST_CONFIGURATION = """
    conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini noxfile.py setup.cfg setup.py pyproject.toml
    .coveragerc mypy.ini .mypy.ini pyrightconfig.json ruff.toml .ruff.toml .flake8 sitecustomize.py usercustomize.py
    *.pth pytest.py unittest.py /pytest/ /_pytest/ /unittest/ /mypy.py /mypy/ **/test/__init__.py **/tests/__init__.py
    package.json pnpm-workspace.yaml .npmrc .yarnrc* turbo.json nx.json deno.json* bunfig.toml tsconfig*.json
    jsconfig*.json jest.* vitest.* vite.config.* playwright.config.* cypress.config.* karma.conf.* .mocharc* .babelrc*
    babel.config.* .swcrc eslint.config.* .eslintrc* .eslintignore biome.json* setuptests.* __mocks__/ node_modules/
    makefile gnumakefile justfile taskfile.y*ml rakefile .rspec phpunit.xml* cargo.toml go.mod pom.xml build.gradle*
"""
_CI = """
    .github/workflows/ .github/actions/ .gitlab-ci.yml .gitlab/ .circleci/ .ci/ /ci/ .buildkite/ .travis.yml .drone.yml
    jenkinsfile* azure-pipelines*.yml bitbucket-pipelines.yml buildspec*.y*ml cloudbuild*.y*ml .woodpecker*
    .husky/ .githooks/ .pre-commit-config.yaml lefthook.y*ml .lintstagedrc* lint-staged.config.* deploy.sh
    .gitattributes .gitignore
"""
_SILENCER = re.compile(
    r"@ts-(?:ignore|nocheck|expect-error)|(?:es|ox)lint-disable|(?:biome|deno-lint)-ignore"
    r"|# *(?:type: *ignore|noqa|(?:mypy|pyright|pylint|ruff|flake8):)"
)
_INLINE_TEST = re.compile(r"#\[(?:\w+::)?test\]|#\[cfg\(test\)\]|\bassert(?:_eq|_ne)?!|import\.meta\.vitest")
# An example with the output that it expects, which runs to a blank line, the next example or the docstring's end.
_DOCTEST = re.compile(r"""^[ \t]*>>> .*(?:\n(?![ \t]*(?:>>> |"{3}|'{3}))[ \t]*\S.*)*""", re.MULTILINE)
_GATE = re.compile(r"\bgandalf\b|/api/cron/code-audit", re.IGNORECASE)


def list_risk_flags(patch: TreePatch, commands: list[str]) -> list[str]:
    """`commands` is the text of everything that runs the tests. A change to a file that it names is flagged."""
    words = {re.sub(r"^(?:\.+/)+", "", word) for command in commands for word in re.findall(r"[\w./@\[\]-]+", command)}
    named = words | {f"{module.replace('.', '/')}.py" for module in re.findall(r"-m +([\w.]+)", " ".join(commands))}
    return [flag for path, versions in patch.files.items() if (flag := _flag(path, versions, named))]


def _flag(path: str, versions: FileVersions, named: set[str]) -> str | None:
    old, new = (plain(decode(data or b"")) for data in (versions.before, versions.after))
    before, after = Counter(old.splitlines()), Counter(new.splitlines())
    removed, added = before - after, after - before
    edits_test = (
        (may_be_test(path) and versions.before is not None)
        or any(_INLINE_TEST.search(row) for row in removed)
        or not set(_DOCTEST.findall(old)) <= set(_DOCTEST.findall(new))
    )
    # A command may run in any folder.
    is_named = any(f"/{path}".endswith(f"/{word}") for word in named)
    silences = _count_silencers(added) > _count_silencers(removed)
    rules = {
        Message("{path}: changes the gate's settings", path=path): PurePosixPath(path.lower()).name == SETTINGS_FILE,
        Message("{path}: changes CI or a hook", path=path): _matches(_CI, path),
        Message("{path}: changes test configuration", path=path): _matches(_TEST_CONFIGURATION, path),
        Message("{path}: deletes a test", path=path): may_be_test(path) and versions.after is None,
        Message("{path}: edits an existing test", path=path): edits_test,
        Message("{path}: changes a file that a test command names", path=path): is_named,
        Message("{path}: changes a line that calls Gandalf", path=path): any(_GATE.search(row) for row in removed),
        Message("{path}: silences a type check or a linter", path=path): silences,
    }
    return next((flag for flag, applies in rules.items() if applies), None)


def _count_silencers(rows: Counter[str]) -> int:
    return sum(count for row, count in rows.items() if _SILENCER.search(row))


def _matches(patterns: str, path: str) -> bool:
    return GitIgnoreSpec.from_lines(patterns.split()).match_file(path.lower())
