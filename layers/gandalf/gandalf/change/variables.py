"""What the client found out about the variables that a change requires. Every name here comes from the code."""

from pydantic import BaseModel, ConfigDict, Field

MISSING_VARIABLE = "missing_variable"


class VariableAnswer(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    path: str = Field(description="The file that requires it.")
    name: str
    is_set: bool = False
    problem: str = Field("", description="Why the environment's variables could not be listed.")


class VariableLookup(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    # A stored assessment goes by the bundle's content, which the bundle's own `environment` is no part of.
    environment: str
    answers: list[VariableAnswer]
