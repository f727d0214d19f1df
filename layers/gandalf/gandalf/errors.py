"""The failures that are mapped once to exit codes and once to HTTP statuses, and plain words for invalid input."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from gandalf.translations import Message

# What pydantic adds to a location to name a key, or the branch of a union that it tried.
_NO_FIELD = re.compile(r"[a-z-]*\[.*\]|constrained-\w+")


class InputError(Exception):
    """Bad usage, settings or input. The message is one line with the cause and the remedy."""


class UnfitChangeError(InputError):
    """The change cannot be audited as it is, and an edit of its files mends that."""


class TooLargeError(InputError):
    """Input past a stated limit."""


class ConflictError(InputError):
    """The request contradicts what is on record."""


class UnavailableError(Exception):
    """Something that the audit needs did not answer."""


def describe(error: ValidationError) -> str:
    return describe_detail(error.errors()[0])


def describe_detail(detail: Mapping[str, Any]) -> str:
    """Name the invalid field and its problem, without its value, which may be a secret."""
    field = ".".join(str(part) for part in detail["loc"] if not _NO_FIELD.fullmatch(str(part)))
    return Message("{field}: {problem}", field=field, problem=explain(detail)) if field else explain(detail)


def explain(detail: Mapping[str, Any]) -> str:
    """What to do about one of pydantic's errors."""
    kind, context = detail["type"], detail.get("ctx", {})
    match kind:
        case "value_error" | "assertion_error":
            cause = context["error"]
            return next((each for each in getattr(cause, "args", ()) if isinstance(each, Message)), str(cause))
        case "missing":
            return Message("it is missing")
        case "extra_forbidden":
            return Message("there is no such field: remove it")
        case "json_invalid":
            return Message("it is not valid JSON")
        case "enum" | "literal_error":
            others, _, last = context["expected"].rpartition(" or ")
            if not others:
                return Message("it must be {value}", value=last)
            return Message("choose {others} or {last}", others=others, last=last)
        case "string_pattern_mismatch":
            return _explain_form(next((part for part in reversed(detail["loc"]) if isinstance(part, str)), ""))
    return _explain_bound(kind, context) or _explain_type(kind)


def _explain_form(field: str) -> str:
    match field:
        case "project" | "environment":
            return Message("use up to 64 ASCII letters, digits, dashes, underscores and inner dots")
        case "base" | "head" | "commit" | "commits":
            return Message("give a commit, with no spaces")
        case "fingerprint":
            return Message("that is no finding's fingerprint: copy it from the report")
        case "cursor":
            return Message("no page gave that position: start again from the first page")
        case "sha256" | "patch_hash":
            return Message("give a SHA-256, as 64 lowercase hexadecimal digits")
        case "id" | "ids" | "report_id" | "upload":
            return _explain_type("uuid")
    return Message("it is not in the expected form")


def _explain_bound(kind: str, context: Mapping[str, Any]) -> str | None:
    match kind:
        case "string_too_short" | "too_short" if context["min_length"] == 1:
            return Message("it is empty")
        case "string_too_short":
            return Message("use at least {limit} characters", limit=context["min_length"])
        case "string_too_long":
            return Message("use at most {limit} characters", limit=context["max_length"])
        case "too_short":
            return Message("give at least {limit} items", limit=context["min_length"])
        case "too_long":
            return Message("give at most {limit} items", limit=context["max_length"])
        case "greater_than":
            return Message("it must be more than {limit}", limit=context["gt"])
        case "greater_than_equal":
            return Message("it must be at least {limit}", limit=context["ge"])
        case "less_than":
            return Message("it must be less than {limit}", limit=context["lt"])
        case "less_than_equal":
            return Message("it must be at most {limit}", limit=context["le"])
    return None


def _explain_type(kind: str) -> str:
    match kind.partition("_")[0]:
        case "int":
            return Message("give a whole number")
        case "float" | "decimal" | "finite":
            return Message("give a number")
        case "bool":
            return Message("give true or false")
        case "string":
            return Message("give valid text")
        case "list" | "tuple" | "set" | "frozen":
            return Message("give a list")
        case "dict" | "mapping" | "model" | "dataclass":
            return Message("give an object with named fields")
        case "date":
            return Message("give a date, such as 2026-01-31")
        case "datetime" | "timezone":
            return Message("give a time with its zone, such as 2026-01-31T09:00:00Z")
        case "uuid":
            return Message("that is no id: copy it whole")
    return Message("it is not valid")
