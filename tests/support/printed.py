"""Following the steps that Gandalf prints, as their reader would."""

import re
import shlex
import subprocess


def step(text, label):
    """What follows the label on its line."""
    found = re.search(rf"{re.escape(label)}[^:\n]*: +(.+)", text)
    assert found, f"no step “{label}” in:\n{text}"
    return found[1]


def follow(gandalf, text, label, cwd, reason="We have looked at it", env=None):
    """Runs that step with nothing filled in but the reason. Gives the result of its last `gandalf` command."""
    result = None
    for command in step(text, label).split(" && "):
        assert result is None or result.code == 0, result.err
        program, *words = shlex.split(command)
        if program == "gandalf":
            result = gandalf(*(reason if word == "<why>" else word for word in words), cwd=cwd, env=env)
        else:
            done = subprocess.run(command, shell=True, cwd=cwd, capture_output=True, text=True)
            assert done.returncode == 0, f"{command}\n{done.stderr}"
    return result
