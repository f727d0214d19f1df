"""Calling Claude. The SDK is imported only once a request has to go out."""

from gandalf.llm.client import Model
from gandalf.llm.conversation import Conversation
from gandalf.llm.errors import BudgetError, CancelledError, ModelError, RefusalError, TooLongError
from gandalf.llm.tool import Tool

__all__ = [
    "BudgetError",
    "CancelledError",
    "Conversation",
    "Model",
    "ModelError",
    "RefusalError",
    "TooLongError",
    "Tool",
]
