"""The model explores with read-only tools, then gives its result through one more tool."""

from dataclasses import dataclass, field
from typing import Generic, NamedTuple

from pydantic import ValidationError

from gandalf.errors import describe
from gandalf.llm.answer import FINISHED, INVALID_JSON, REFUSED, TOO_LONG, Answer, Json
from gandalf.llm.client import Model
from gandalf.llm.errors import BudgetError, ErrorTypes, ModelError, RefusalError, TooLongError
from gandalf.llm.file_tools import FileTools
from gandalf.llm.tools import Input, Tool
from gandalf.settings import Effort
from gandalf.translations import Message

# Characters of tool output. With the steps, this bounds what exploring can cost.
MAX_READING = 160_000
_MAX_CORRECTIONS = 2
# Every current model can write this much.
_MAX_TOKENS = 64_000
_CACHED = {"cache_control": {"type": "ephemeral"}}


class _Limits(NamedTuple):
    max_tokens: int
    effort: Effort


@dataclass
class Conversation(Generic[Input]):
    """It is only ever appended to. The API refuses to force a tool, so a missing result is asked for in words."""

    model: Model
    system: str
    opening: str
    tools: FileTools
    result: Tool[Input]
    effort: Effort
    max_steps: int = 8
    max_reading: int = MAX_READING
    # The errors on which the caller splits its work. Only then is the stored answer that caused one worth replaying.
    splits_on: ErrorTypes = ()
    # The one in use, and those to try if an answer does not fit.
    _limits: list[_Limits] = field(init=False)
    _messages: list[Json] = field(default_factory=list, init=False)
    _unanswered: list[Json] = field(default_factory=list, init=False)
    # Thinking is signed together with the tools, so a conversation that began plain stays so.
    _plain: bool = field(default=False, init=False)
    _steps: int = field(default=0, init=False)
    _read: int = field(default=0, init=False)
    _corrections: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        # More tokens come first, since less effort finds less.
        steps = [(1, self.effort), (2, self.effort), (4, Effort.LOW)]
        limits = (_Limits(min(self.model.max_tokens * times, _MAX_TOKENS), effort) for times, effort in steps)
        self._limits = list(dict.fromkeys(limits))

    @property
    def lowered_effort(self) -> bool:
        return self._limits[0].effort is not self.effort

    def conclude(self) -> Input:
        while True:
            answer = self._ask()
            if problem := self._find_problem(answer):
                for call in () if self._may_explore() else answer.calls:
                    self._decline(call)
                self._correct(problem)
            elif results := self._results(answer):
                return self.result.input.model_validate(results[0]["input"])
            else:
                self._explore()

    def object_to_result(self, objection: str) -> Input:
        """Answer the last result with what is wrong with it, and get another. The steps start afresh."""
        self._steps = self._read = self._corrections = 0
        self._reject(objection)
        return self.conclude()

    def _ask(self) -> Answer:
        answer = self._ask_within_budget()
        while self._tries_again(answer):
            del self._limits[0]
            answer = self._ask_within_budget()
        if error := _failure(answer):
            raise error
        self._messages += [{"role": "assistant", "content": answer.turn}] if answer.turn else []
        self._unanswered, self._plain = answer.calls, answer.plain
        return answer

    def _ask_within_budget(self) -> Answer:
        """If the budget does not allow more tokens, try the usual number with less effort."""
        try:
            return self.model.ask(self.prompt(), self._is_worth_reusing, self._plain)
        except BudgetError:
            if self._limits[0].max_tokens == self.model.max_tokens or self.effort is Effort.LOW:
                raise
        self._limits = [_Limits(self.model.max_tokens, Effort.LOW)]
        return self.model.ask(self.prompt(), self._is_worth_reusing, self._plain)

    def prompt(self) -> Json:
        """The request that it would send now."""
        tools = [*self.tools.definitions, self.result.definition]
        return write_prompt(*self._limits[0], tools, self.system, self.opening, self._messages)

    def _tries_again(self, answer: Answer) -> bool:
        return answer.stop_reason == "max_tokens" and len(self._limits) > 1 and not self._caller_splits(answer)

    def _caller_splits(self, answer: Answer) -> bool:
        return isinstance(_failure(answer), self.splits_on)

    def _is_worth_reusing(self, answer: Answer) -> bool:
        """A stored answer that would end in failure is asked for again."""
        if answer.stop_reason not in FINISHED:
            return self._tries_again(answer) or self._caller_splits(answer)
        return self._corrections < _MAX_CORRECTIONS or not self._find_problem(answer)

    def _results(self, answer: Answer) -> list[Json]:
        return [call for call in answer.calls if call["name"] == self.result.name]

    def _find_problem(self, answer: Answer) -> str | None:
        results = self._results(answer)
        if len(results) > 1:
            return Message("{tool} was called more than once", tool=self.result.name)
        if results and INVALID_JSON in results[0]["input"]:
            return Message("the input of {tool} is invalid JSON", tool=self.result.name)
        if results:
            try:
                self.result.input.model_validate(results[0]["input"])
            except ValidationError as error:
                return Message("the input of {tool} is invalid: {why}", tool=self.result.name, why=describe(error))
            return None
        known = {definition["name"] for definition in self.tools.definitions}
        explores = any(call["name"] in known for call in answer.calls) and self._may_explore()
        return None if explores else Message("{tool} was not called", tool=self.result.name)

    def _may_explore(self) -> bool:
        return self._steps < self.max_steps and self._read < self.max_reading

    def _explore(self) -> None:
        replies = []
        for call in self._unanswered:
            output = self._run(call)
            self._read += len(output)
            replies.append(_reply(call, output))
        self._steps += 1
        if not self._may_explore():
            replies.append(_text(f"That was the last step of exploring. Call {self.result.name} now."))
        self._messages.append({"role": "user", "content": replies})

    def _run(self, call: Json) -> str:
        if not self._may_explore():
            self._decline(call)
            return "No reading is left."
        return "Invalid JSON." if INVALID_JSON in call["input"] else self.tools.run(call["name"], call["input"])

    def _decline(self, call: Json) -> None:
        if any(call["name"] == definition["name"] for definition in self.tools.definitions):
            self.tools.decline(call["name"], call["input"])

    def _correct(self, problem: str) -> None:
        if self._corrections == _MAX_CORRECTIONS:
            raise ModelError(Message("the model gave no valid answer: {fault}", fault=problem))
        self._corrections += 1
        self._reject(f"Nothing was recorded: {problem}. Call {self.result.name} now, once, with your whole answer.")

    def _reject(self, reason: str) -> None:
        """Every call must get a result. The reason follows as text, where the model takes it for an instruction."""
        replies = [_reply(call, "See the message below.") for call in self._unanswered]
        self._messages.append({"role": "user", "content": [*replies, _text(reason)]})


def write_prompt(
    max_tokens: int, effort: Effort, tools: list[Json], system: str, opening: str, rest: list[Json]
) -> Json:
    return {
        "max_tokens": max_tokens,
        "output_config": {"effort": effort.value},
        "tools": tools,
        "system": [_text(system) | _CACHED],
        "messages": [{"role": "user", "content": [_text(opening) | _CACHED]}, *rest],
    }


def _failure(answer: Answer) -> ModelError | None:
    if answer.cut_by_thinking:
        return ModelError(Message("the model's thinking left no room for its answer: raise max_tokens"))
    if answer.stop_reason == "max_tokens":
        return TooLongError(Message("the model's answer did not fit (max_tokens): raise max_tokens"))
    if answer.stop_reason in TOO_LONG:
        return TooLongError(Message("the model's answer did not fit in its context window"))
    return RefusalError() if answer.stop_reason == REFUSED else None


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _reply(call: Json, output: str) -> Json:
    return {"type": "tool_result", "tool_use_id": call["id"], "content": output}
