"""A project's settings."""

from gandalf.settings.load import SETTINGS_FILE, load_settings, parse_settings
from gandalf.settings.model import Effort, Guard, Name, Scope, Settings, Severity

__all__ = [
    "SETTINGS_FILE",
    "Effort",
    "Guard",
    "Name",
    "Scope",
    "Settings",
    "Severity",
    "load_settings",
    "parse_settings",
]
