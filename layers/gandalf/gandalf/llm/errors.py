"""The ways in which a call to the model fails. Each message is one line, fit for a report."""

from gandalf.errors import UnavailableError
from gandalf.translations import Message


class ModelError(UnavailableError):
    """This request got no usable answer."""


ErrorTypes = tuple[type[ModelError], ...]


class TooLongError(ModelError):
    """The request or its answer does not fit. Half of it may."""


class RejectedError(ModelError):
    """The server finds the request invalid. It may take it without the optional fields."""


class RefusalError(ModelError):
    """The model declines something in the request. It may answer for the rest."""

    def __init__(self) -> None:
        super().__init__(Message("the model declined to answer (refusal): try again, or set another `model`"))


class StoppedError(ModelError):
    def __init__(self) -> None:
        super().__init__(Message("the audit was stopped"))


class CancelledError(ModelError):
    def __init__(self, who: str) -> None:
        super().__init__(Message("the audit was cancelled by {who}", who=who))


class BudgetError(ModelError):
    """The request could cost more than is left."""


class AccessError(ModelError):
    """No request will do better: the key, the model's name or the address is wrong."""


class TransientError(ModelError):
    """The same request may succeed later."""

    def __init__(self, cause: str, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class SilenceError(TransientError):
    def __init__(self) -> None:
        super().__init__(Message("the model's API did not answer in time"))


class PostponedError(Exception):
    """The audit stops unfinished. Run again under the same id, it resumes from the stored answers."""
