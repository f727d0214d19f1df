"""The files that `hide_from_model` keeps from the model."""

from collections.abc import Callable
from functools import cache

from gandalf.change.paths import is_settings_file
from gandalf.settings import Settings
from gandalf.settings.model import compile_patterns


def hidden_by(settings: Settings) -> Callable[[str], bool]:
    """The test of a path. The settings file is never hidden, so that a change to what is hidden is reviewed."""
    if not settings.hide_from_model:
        return lambda _: False
    patterns = compile_patterns(settings.hide_from_model)
    return cache(lambda path: patterns.match_file(path) and not is_settings_file(path))
