"""Why no decision could be kept, so that a comment gives the step that mends that and no command."""

from contextlib import suppress

from gandalf.change.change import Change
from gandalf.report.report import Report
from gandalf.translations import Translator
from gandalf_cli.gates.gate import Gate
from gandalf_cli.git.run import GitError, run_git

_ANSWER_SECONDS = 20


def find_obstacle(report: Report, change: Change, gate: Gate, say: Translator) -> str:
    """In Markdown. Empty if there is none."""
    if gate.shares(report.id):
        return ""
    if not gate.is_shared() and origin_answers(gate):
        return say("pull.not_shared")
    return say("pull.tried" if change.bundle.experiment else "pull.not_pushed")


def origin_answers(gate: Gate) -> bool:
    """To a fresh clone, an origin that is down looks like one that holds no state."""
    if gate.repository:
        with suppress(GitError):
            run_git(gate.repository.root, "ls-remote", "origin", "HEAD", timeout=_ANSWER_SECONDS)
            return True
    return False
