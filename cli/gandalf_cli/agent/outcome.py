"""What one round of the hook has to say, to the agent and to the person."""

from dataclasses import dataclass, field

from gandalf.errors import InputError
from gandalf.report.report import Report
from gandalf_cli.agent.feedback import Feedback, describe_failure, limit_rows, mendable
from gandalf_cli.pipeline.next_steps import write_command
from gandalf_cli.pipeline.options import Options
from gandalf_cli.pipeline.selection import write_worktree_audit


@dataclass(frozen=True)
class RoundOutcome:
    heading: str
    summary: str
    # Empty unless the agent can mend something that stops the work.
    checklist: str
    rows: list[str] = field(default_factory=list)
    is_audited: bool = True
    is_empty: bool = False

    @classmethod
    def of_refusal(cls, error: InputError) -> "RoundOutcome":
        task = "- [ ] Mend that, so that the audit can run.\n"
        return cls("Gandalf could not audit this work", describe_failure(error), task, is_audited=False)

    @classmethod
    def of_report(cls, report: Report, options: Options) -> "RoundOutcome":
        feedback, findings = Feedback.of(report), mendable(report, report.listed)
        rows = limit_rows([f"{each.id} {each.location}: {each.title}" for each in findings])
        rows += [*feedback.for_the_person, *feedback.notes]
        # An audit outside the task knows nothing of its earlier rounds.
        for earlier in dict.fromkeys(each.carried_from for each in report.stopping if each.carried_from):
            rows.append(f"Raised earlier, and its code is still there: {write_command(options, 'reports', earlier)}")
        if not report.passed and not (report.complete and all(each.carried_from for each in report.stopping)):
            rows.append(f"To see it all, and what to do: {write_worktree_audit(options)}")
        checklist = feedback.checklist + "More findings follow once these are corrected.\n" * (feedback.pages > 1)
        heading = "Gandalf" if report.passed else "Gandalf did not pass this work"
        is_work = bool(mendable(report, report.stopping))
        return cls(heading, feedback.summary, checklist if is_work else "", rows, is_empty=not report.files)

    def describe(self, remarks: list[str]) -> str:
        """For the person, once the agent stops."""
        rows = [*self.rows, *remarks]
        return "" if self.is_empty and not rows else "\n- ".join([f"{self.heading}: {self.summary}", *rows])
