"""A tool that the model may call, and its strict schema."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from gandalf.llm.answer import Json

Input = TypeVar("Input", bound=BaseModel)

# Strict schemas take no bounds and no defaults. Validation still applies them to what comes back.
_KEPT = ("type", "description", "enum", "items", "anyOf")


@dataclass(frozen=True)
class Tool(Generic[Input]):
    name: str
    description: str
    input: type[Input]

    @cached_property
    def definition(self) -> Json:
        schema = self.input.model_json_schema()
        strict = _strict(schema, schema.get("$defs", {}))
        return {"name": self.name, "description": self.description, "strict": True, "input_schema": strict}


def _strict(schema: Any, definitions: Json) -> Any:
    if isinstance(schema, list):
        return [_strict(each, definitions) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        # A class's docstring is written for those who read the code: only a field's description goes to the model.
        target = definitions[schema["$ref"].rpartition("/")[2]]
        schema = {name: value for name, value in target.items() if name != "description"} | schema
    strict = {name: _strict(schema[name], definitions) for name in _KEPT if name in schema}
    if "properties" in schema:
        properties = {name: _strict(each, definitions) for name, each in schema["properties"].items()}
        strict |= {"properties": properties, "required": list(properties), "additionalProperties": False}
    return strict
