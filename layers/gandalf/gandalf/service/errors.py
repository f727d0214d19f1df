"""The errors that only the service raises. `api/http.py` gives each its HTTP status."""

from gandalf.errors import UnavailableError
from gandalf.translations import Message


class UnauthorizedError(Exception):
    """The credential is missing, wrong or expired."""


class ForbiddenError(Exception):
    """The credential is good, but does not allow this."""


class OtherProjectError(ForbiddenError):
    """The token is limited to one project, and the request reaches for another's data."""

    def __init__(self, own: str) -> None:
        super().__init__(
            Message("this token reaches only the project {project}: name it, or use another token", project=own)
        )


class NotFoundError(Exception):
    """Nothing has that name or id."""


class QueueFullError(Exception):
    """Too many audits of the project are waiting."""


class UnreadableRecordError(UnavailableError):
    """A stored record is not in the format that this release writes."""
