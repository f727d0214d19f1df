"""The checks, one a file: `<area>/<check_name>.py`. A file whose name begins with `_` is shared by its neighbours.

These are the names that nearly every check is written with.
"""

from gandalf.checks.check import file_check, project_check
from gandalf.checks.violation import Location, Violation
from gandalf.code.facts import fact
from gandalf.code.node import Node
from gandalf.code.project import File, Project
from gandalf.report.finding import Category
from gandalf.settings import Scope, Severity
from gandalf.translations import Message

__all__ = ["Category", "File", "Location", "Message", "Node", "Project", "Scope", "Severity", "Violation"]
__all__ += ["fact", "file_check", "project_check"]
