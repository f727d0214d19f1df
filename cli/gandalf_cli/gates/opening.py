"""Choosing the gate. Only the one that is chosen is loaded."""

import os

from gandalf_cli.gates.gate import Gate, Target
from gandalf_cli.git.repository import Repository


def uses_service() -> bool:
    return bool(os.environ.get("GANDALF_URL", "").strip())


def open_gate(target: Target, repository: Repository | None, emergency: bool = False) -> Gate:
    """In an `emergency` the gate does without a service or an origin that is down."""
    if uses_service():
        from gandalf_cli.gates.remote.gate import EmergencyGate, RemoteGate

        return (EmergencyGate if emergency else RemoteGate)(target, repository)
    from gandalf_cli.gates.standalone.gate import StandaloneGate

    return StandaloneGate(target, repository, emergency)
