"""The inputs that action.yml declares."""

import json
import os
from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from gandalf.errors import InputError, describe
from gandalf.settings.model import NAME_PATTERN

_NameOrEmpty = Annotated[str, StringConstraints(pattern=f"^$|{NAME_PATTERN}")]


class Inputs(BaseModel):
    model_config = ConfigDict(frozen=True, alias_generator=lambda name: name.replace("_", "-"))

    github_token: str = ""
    url: str = ""
    token: str = ""
    anthropic_api_key: str = ""
    anthropic_workspace_id: str = ""
    deploy: str = ""
    override: str = ""
    rollback: bool = False
    force: bool = False
    config: str = ""
    check_workflow: str = ""
    base: str = ""
    project: _NameOrEmpty = ""
    environment: _NameOrEmpty = ""
    checks_only: bool = False
    build_passed: bool = False
    rehearse: bool = False
    sarif: str = ""
    advisory: bool = False

    @classmethod
    def read(cls) -> "Inputs":
        """An expression that finds nothing gives an empty input, which stands for the default."""
        given = json.loads(os.environ.pop("ACTION_INPUTS"))
        try:
            inputs = cls.model_validate({name: value.strip() for name, value in given.items() if value.strip()})
        except ValidationError as error:
            raise InputError(f"the input {describe(error)}") from None
        if inputs.skips_audit and not inputs.deploy:
            raise InputError("`override` and `rollback` ship without an audit: give the command to run as `deploy`")
        return inputs

    @property
    def skips_audit(self) -> bool:
        return bool(self.override or self.rollback)

    @property
    def variables(self) -> dict[str, str]:
        """An input that is not given leaves the job's own variable as it is."""
        named = {
            "GANDALF_URL": self.url,
            "GANDALF_TOKEN": self.token,
            "GANDALF_CHECK_WORKFLOW": self.check_workflow,
            "ANTHROPIC_API_KEY": self.anthropic_api_key,
            "ANTHROPIC_WORKSPACE_ID": self.anthropic_workspace_id,
        }
        return {name: value for name, value in named.items() if value}
