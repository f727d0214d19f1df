"""The failures that are mapped once to exit codes and once to HTTP statuses."""

from pydantic import ValidationError


class InputError(Exception):
    """Bad usage, settings or input. The message is one line with the cause and the remedy."""


class TooLargeError(InputError):
    """Input past a stated limit."""


class ConflictError(InputError):
    """The request contradicts what is on record."""


class UnavailableError(Exception):
    """Something that the audit needs did not answer."""


def describe(error: ValidationError) -> str:
    """Name the first invalid field, without its value, which may be a secret."""
    first = error.errors()[0]
    field = ".".join(str(part) for part in first["loc"])
    problem = first["msg"].removeprefix("Value error, ")
    return f"{field}: {problem}" if field else problem
