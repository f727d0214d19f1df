"""What is kept between the audits of one task of the hook, or of one server."""

from pydantic import BaseModel, Field

from gandalf_cli.agent.own_work import WorkStart
from gandalf_cli.gates.task_findings import TaskFindings


class AgentTask(BaseModel):
    start: WorkStart
    findings: TaskFindings = Field(default_factory=TaskFindings)
    # Set once the commits before the start turn out to hold an open finding that is not live.
    undeployed_base: str | None = None
