"""How a person gets a preset's program. Gandalf itself installs none."""

import shutil

from gandalf.settings.presets import PRESETS


def is_installed(preset: str) -> bool:
    return shutil.which(preset) is not None


def install_command(preset: str) -> str:
    """Empty for one that is not on PyPI."""
    known = PRESETS[preset]
    return f"pipx install {known.package}=={known.version}" if known.package else ""


def describe_install(preset: str) -> str:
    command = install_command(preset)
    return (
        f"run `{command}`"
        if command
        else f"get {PRESETS[preset].version} or later from its releases, Homebrew or conda-forge"
    )
