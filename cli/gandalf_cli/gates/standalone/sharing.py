"""Starting and ending the sharing of a repository's state. Either way, what both sides know is kept."""

from contextlib import suppress
from operator import attrgetter

from gandalf.errors import InputError, UnavailableError
from gandalf.records.findings import SYSTEM, Tracked
from gandalf.records.reports import ReportStatus
from gandalf_cli.gates.standalone.ledger import DamagedError, ProjectRecord, list_projects
from gandalf_cli.gates.standalone.origin import STATE, GitOrigin
from gandalf_cli.gates.standalone.refs import DeployRefs, list_targets
from gandalf_cli.gates.standalone.team_ledger import TeamLedger, list_shared_projects
from gandalf_cli.git.repository import Repository


def start_sharing(repository: Repository, project: str) -> dict[str, ProjectRecord]:
    """Adds this clone's records to the team's, for every project of the repository, and returns the result."""
    origin = _reach(repository)
    if origin.is_gone and not origin.swap(STATE, None, origin.state):
        origin.require()
    origin.problem = None
    targets = list_targets(repository)
    ledgers = [
        TeamLedger(name, origin)
        for name in sorted({project, *list_projects(repository), *(each.project for each in targets)})
    ]
    for ledger in ledgers:
        own = ledger.own.read()
        # An experiment stays here, unless a person has let it through.
        own.entries = [e for e in own.entries if not e.source.is_experiment or e.status is ReportStatus.RESOLVED]
        for target in (each for each in targets if each.project == ledger.project):
            (refs := DeployRefs(repository, target)).fetch()
            own.live[target.environment] = refs.timeline()
        ledger.keep_descriptions(merge(own, ledger.read()))
        for _ in origin.tries():
            if ledger.publish(merge(ledger.shared(), own)):
                break
    return {each.project: each.shared() for each in ledgers}


def stop_sharing(repository: Repository) -> None:
    """Copies the team's records into this clone's own, and then takes them off the origin."""
    origin = _reach(repository)
    if not origin.state:
        raise InputError("origin holds no state of Gandalf's, so there is nothing to stop")
    origin.problem = None
    for _ in origin.tries():
        for project in list_shared_projects(origin):
            with suppress(DamagedError):  # this is the way out of a state that cannot be read
                _copy_home(TeamLedger(project, origin))
        if STATE not in origin.refs or origin.swap(STATE, origin.refs[STATE], None):
            break
    origin.forget()


def count_unshared(own: ProjectRecord, team: ProjectRecord) -> int:
    """The decisions that people made in this clone before it knew that the team shares."""
    latest = ((key, each.history[0]) for key, each in own.decided.items() if each.history[0].by != SYSTEM)
    statuses = sum(key not in team.decided or team.decided[key].history[0].at < each.at for key, each in latest)
    return statuses + sum(each not in team.gate.waivers for each in own.gate.waivers)


def merge(first: ProjectRecord, second: ProjectRecord) -> ProjectRecord:
    """Where both know a finding or a report, `first` is right. Decisions and deploys go by their time."""
    one, other, listed = first.gate, second.gate, {each.id for each in first.entries}
    waivers = [*one.waivers, *(each for each in other.waivers if each not in one.waivers)]
    state = one.copy_with(
        findings=other.findings | one.findings,
        stops={key: each for key, each in other.stops.items() if key not in listed} | one.stops,
        waivers=sorted(waivers, key=attrgetter("resolution.resolved_at")),
        lines=other.lines | one.lines,
        counted=list(dict.fromkeys(other.counted + one.counted)),
        environments=list(dict.fromkeys(one.environments + other.environments)),
    )
    entries = [*first.entries, *(each for each in second.entries if each.id not in listed)]
    both = first.decided.keys() & second.decided.keys()
    return ProjectRecord(
        settings=first.settings or second.settings,
        entries=sorted(entries, key=attrgetter("created_at")),
        retries=second.retries | first.retries,
        gate=state,
        decided=second.decided
        | first.decided
        | {k: _merge_histories(first.decided[k], second.decided[k]) for k in both},
        deploys={
            name: list({each.id: each for each in second.deploys.get(name, []) + first.deploys.get(name, [])}.values())
            for name in {*first.deploys, *second.deploys}
        },
        reviews=second.reviews | first.reviews,
        reviewed=list(dict.fromkeys(first.reviewed + second.reviewed)),
        live={
            name: sorted({each[:2]: each for each in second.live.get(name, []) + first.live.get(name, [])}.values())
            for name in {*first.live, *second.live}
        },
    )


def _merge_histories(one: Tracked, other: Tracked) -> Tracked:
    """No audit changes a dismissal, so neither does one that ran in a clone which did not know of it."""
    history = sorted(dict.fromkeys(one.history + other.history), key=attrgetter("at"), reverse=True)
    by_hand = next((each for each in history if each.by != SYSTEM), None)
    if by_hand and by_hand.status.dismisses:
        history = history[history.index(by_hand) :]
    maker = one if history[0] in one.history else other
    return maker.copy_with(status=history[0].status, history=history)


def _copy_home(ledger: TeamLedger) -> None:
    team, own = ledger.read(), ledger.own
    team.entries = ledger.shared().entries
    for entry in team.entries:
        if not own.find_report(entry.id) and (report := ledger.find_report(entry.id)):
            own.save_report(report)
    for environment, timeline in team.live.items():
        own.refs(environment).add(timeline)
    own.update(lambda record: vars(record).update(merge(team, record), live={}))


def _reach(repository: Repository) -> GitOrigin:
    if not (origin := GitOrigin.find(repository)):
        raise InputError(
            "the state is shared through the remote `origin`, and there is none: run `git remote add origin URL`"
        )
    origin.refresh()
    if origin.problem and not origin.is_gone:
        raise UnavailableError(f"{origin.problem}: check that `git fetch` works, and try again")
    return origin
