"""What the checks share about grants: how sure an opening is, and which step makes it."""

from enum import IntEnum

from gandalf.checks.rules import Message
from gandalf.database.operations import Step
from gandalf.database.schema.model import Grants


class Exposure(IntEnum):
    NONE = 0
    # Only through default grants, which the project may not have.
    POSSIBLE = 1
    LIKELY = 2

    @classmethod
    def of(cls, possible: object, likely: object) -> "Exposure":
        return cls.LIKELY if likely else cls.POSSIBLE if possible else cls.NONE


def opening_step(definition: Step, grants: Grants) -> Step:
    """A new grant is at fault if what it opens has shipped."""
    return grants.widened if not definition.new and grants.widened and grants.widened.new else definition


def if_granted_by_default(explanation: Message) -> Message:
    return Message(
        "{explanation} This holds only if the project still has Supabase's default grants: say so with the setting "
        "`database.default_grants`.",
        explanation=explanation,
    )
