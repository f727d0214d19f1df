"""Every `gandalf …` in a message, a page, an example or the manual names a command and flags that exist."""

import re
from pathlib import Path

import click
import pytest

from gandalf_cli.main import gandalf

ROOT = Path(__file__).parents[1]
PLACES = ("*.md", "*.yml", "docs/*.md", "examples/hooks/**/*", "cli/**/*", "layers/gandalf/gandalf/**/*")
# In quotes, after a colon or `&&`, or first on its line, and up to the next part of the text or the script.
COMMAND = re.compile(r"""(?m)(?:[`"'(]|: |&& |\$ |^ *(?:- )?)gandalf ((?:[a-z]|--)[^`"\n|&;#)]*)""")
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")


def mentions():
    for path in sorted(path for pattern in PLACES for path in ROOT.glob(pattern)):
        if path.is_file() and path.suffix != ".pyc":
            for found in COMMAND.findall(path.read_text("utf-8", "replace")):
                yield path.relative_to(ROOT), found.partition(" -- ")[0]


def find_fault(text):
    command, context = gandalf, click.Context(gandalf)
    for word in re.match(r"(?:[a-z][a-z-]*(?: |$|(?=<)))*", text)[0].split():
        if inner := getattr(command, "get_command", lambda *_: None)(context, word):
            command = inner
        elif isinstance(command, click.Group):
            return f"no command {word}"
        else:  # `fix` has subcommands without being a group
            command = command.make_context("", [word], resilient_parsing=True).command
            break
    known = {"--help", *(name for each in command.params for name in (*each.opts, *each.secondary_opts))}
    return next((f"no flag {flag}" for flag in FLAG.findall(text) if flag not in known), None)


@pytest.mark.slow
def test_every_command_that_is_written_anywhere_exists_with_its_flags():
    found = list(mentions())
    assert len(found) > 200
    assert [(str(path), text, fault) for path, text in found if (fault := find_fault(text))] == []


@pytest.mark.slow
@pytest.mark.parametrize("text", ["resolv ID", "findings dismis ID", "close ID --all-environments", "fix list --yes"])
def test_a_wrong_one_is_noticed(text):
    assert find_fault(text)
