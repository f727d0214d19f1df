"""Keeping an audit that did not finish from passing."""

from gandalf.change.diff import FileStatus
from gandalf.change.priority.classifier import Review
from gandalf.change.priority.ranking import Priority
from gandalf.records.state import State
from gandalf.report.assessment import Assessment
from gandalf.report.report import FileCoverage


def leave_incomplete(assessment: Assessment, reason: str) -> Assessment:
    """If no file is unreviewed yet, all are. A change with no file that can be named is unreviewed as a whole."""
    if not assessment.complete:
        return assessment
    unreviewed = {"review": Review.UNREVIEWED, "reason": reason}
    whole = FileCoverage.model_validate(
        {"path": "*", "status": FileStatus.MODIFIED, "priority": Priority.CRITICAL} | unreviewed
    )
    files = [file.model_copy(update=unreviewed) for file in assessment.files] or [whole]
    return assessment.model_copy(update={"files": files})


def without_waivers(state: State) -> State:
    """A cancelled audit never passes, even where a person has let its files through unreviewed."""
    return state.model_copy(update={"waivers": []})
