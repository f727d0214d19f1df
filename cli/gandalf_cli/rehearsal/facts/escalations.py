"""What users newly gain by rows of their own, and buckets that are made public."""

from collections.abc import Iterator

from gandalf.change.rehearsal import Action, Fact, FactKind
from gandalf.translations import Message
from gandalf_cli.rehearsal.data.catalog import USERS
from gandalf_cli.rehearsal.facts.openings import Openings
from gandalf_cli.rehearsal.facts.writing import Wording
from gandalf_cli.rehearsal.probes.trials import Aim, Reach, SqlProbe

_KINDS = {
    Aim.INTRUDE: FactKind.FORGED_INSERT,
    Aim.AUTHOR: FactKind.FORGED_INSERT,
    Aim.PUBLIC_URL: FactKind.STRANGER_READS,
}


def judge_escalations(openings: Openings) -> Iterator[Fact]:
    """The gravest for each subject, unless a plain write to the owner's row says it all."""
    comparison = openings.comparison
    for probes in comparison.by_subject(openings.undeclared):
        plain = [each for each in probes if not each.aim and each.reach > Reach.PRIVILEGED]
        writes = {each.action for each in plain} - {Action.READ, Action.CALL}
        aimed = [each for each in probes if each.aim and each.action not in writes]
        aimed = [each for each in aimed if each.aim is not Aim.PUBLIC_URL or comparison.before(each)]
        if probe := min(
            aimed, key=lambda each: (not _is_sure(each), list(Aim).index(each.aim or Aim.RANK)), default=None
        ):
            yield openings.fact(
                _KINDS.get(probe.aim or Aim.RANK, FactKind.SELF_PROMOTION), probe, _tell(probe), _is_sure(probe)
            )


def _is_sure(probe: SqlProbe) -> bool:
    return probe.reach is Reach.EVERYONE and probe.aim is not Aim.PAID


def _tell(probe: SqlProbe) -> Wording:
    table, name = probe.subject, next(iter(probe.columns), "")
    match probe.aim:
        case Aim.PUBLIC_URL:
            return Wording(
                Message("{bucket} is made public", bucket=table),
                Message("Whoever has a file's address can then download it, whatever the policies say."),
                Message("Keep it private, and hand out signed URLs. If it is meant, list it under `database.public`."),
            )
        case Aim.JOIN:
            return Wording(
                Message("A stranger can add themselves to any group in {table}", table=table),
                Message("No policy asks who invited them. With that row, they read {table}.", table=name),
                Message("Let only the group's admins add members, or accept invitations through a function."),
            )
        case Aim.INTRUDE:
            return Wording(
                Message("A stranger can add a row to {table} in a group that is not theirs", table=table),
                Message("They cannot see that row of {parent}, and its owner is shown what they add.", parent=name),
                Message("Have the policy's `with check` ask whether the caller belongs to it."),
            )
        case Aim.AUTHOR:
            return Wording(
                Message("A user can name somebody else as {column}", column=name),
                Message("The policy lets the row in for another reason, and does not look at this column."),
                Message("Have the policy's `with check` compare it with `(select auth.uid())`."),
            )
    title = Message("A user can raise their own {column}", column=name)
    if probe.target == USERS or probe.action is Action.CALL:
        return Wording(
            title,
            Message("It is set to what the user sends along, at sign-up or as an argument."),
            Message("Take it from nothing that users can write, or check first that the caller is an admin."),
        )
    return Wording(
        title,
        Message("Policies choose rows and not columns, so whoever may write their own row may write this too."),
        Message("Revoke the write and grant it on the other columns, or keep this where users cannot write."),
    )
