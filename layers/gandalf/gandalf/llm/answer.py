"""What the model answered, and what that cost."""

from typing import Any

from gandalf.report.finding import Record

Json = dict[str, Any]

FINISHED = ("tool_use", "end_turn")
TOO_LONG = ("max_tokens", "model_context_window_exceeded")
REFUSED = "refusal"
# A tool call whose input is no JSON object gets the input `{INVALID_JSON: text}`.
INVALID_JSON = "INVALID_JSON"


class TokenCounts(Record):
    input_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0
    output_tokens: int = 0


class Answer(Record):
    """`content` holds the API's blocks as they came, thinking included: a conversation must send them back."""

    content: list[Json]
    stop_reason: str
    # Whether it was thinking that used up `max_tokens`, rather than the answer.
    cut_by_thinking: bool = False
    # Every try that was billed on the way to this answer.
    bills: list[TokenCounts] = []
    # The id of the audit that paid for it.
    paid_by: str = ""
    # Whether it was asked for without the optional fields. See `without_options`.
    plain: bool = False

    @property
    def calls(self) -> list[Json]:
        return [block for block in self.content if block["type"] == "tool_use"]

    @property
    def turn(self) -> list[Json]:
        """What goes back in the conversation. The API refuses a turn that ends in thinking."""
        blocks = list(self.content)
        while blocks and blocks[-1]["type"] in ("thinking", "redacted_thinking"):
            blocks.pop()
        return blocks
