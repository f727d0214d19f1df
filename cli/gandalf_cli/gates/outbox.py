"""Records of deploys that went ahead while the service or the ledger could not take them."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from gandalf.records.deploys import NewDeploy, Stage
from gandalf.report.finding import Record
from gandalf_cli.gates.gate import DeployTarget
from gandalf_cli.storage import write_whole
from gandalf_cli.terminal import say


class _Unsent(Record):
    format: Literal[1] = 1
    target: DeployTarget
    deploy: NewDeploy


class Outbox:
    def __init__(self, folder: Path, target: DeployTarget) -> None:
        self._folder, self._target = folder, target

    def keep(self, deploy: NewDeploy) -> None:
        unsent = _Unsent(target=self._target, deploy=deploy).model_dump_json()
        write_whole(self._folder / f"{deploy.at:%Y%m%dT%H%M%S%f}.json", unsent.encode())

    def send(self, record: Callable[[DeployTarget, NewDeploy], None]) -> None:
        """The project's records, the oldest first. One that cannot be read is set aside, and holds up no other."""
        for path in sorted(self._folder.glob("*.json")):
            try:
                unsent = _Unsent.model_validate_json(path.read_bytes())
            except ValidationError:
                aside = path.replace(path.with_suffix(".damaged"))
                say(f"Warning: {aside} was a deploy's record, and cannot be read. Check `gandalf status`.")
                continue
            if unsent.target.project != self._target.project:  # the token may be valid for no other
                continue
            record(unsent.target, deploy := unsent.deploy)
            path.unlink(missing_ok=True)
            if deploy.stage is Stage.DONE:
                say(f"The {deploy.kind} of {deploy.commit[:12]}, which was kept here, is now on record.")

    def clear(self) -> None:
        for path in self._folder.glob("*.json"):
            path.unlink(missing_ok=True)
