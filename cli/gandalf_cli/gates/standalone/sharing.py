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
from gandalf_cli.git.fetching import fetch_commit
from gandalf_cli.git.repository import Repository

_MAX_TRIES = 10
# Of the commits that have been live, those that a rollback is likely to want.
_MAX_FETCHED = 20


def start_sharing(repository: Repository, project: str) -> dict[str, ProjectRecord]:
    """Adds this clone's records to the team's, for every project of the repository, and returns the result."""
    origin = _reach(repository)
    _put_back(origin)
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
            own.live |= {target.environment: timeline} if (timeline := refs.timeline()) else {}
        ledger.keep_descriptions(merge(own, ledger.read()))
        for _ in origin.tries():
            # Where the team has a record of deploys, this clone's may be of trials that shipped nothing.
            own.live = {name: timeline for name, timeline in own.live.items() if not ledger.history(name)}
            if ledger.publish(merge(ledger.shared(), own)):
                break
    return {each.project: each.shared() for each in ledgers}


def stop_sharing(repository: Repository) -> None:
    """Copies the team's records into this clone's own, and then takes them off the origin."""
    origin = _reach(repository)
    if not origin.state:
        raise InputError("origin holds no state of Gandalf's, so there is nothing to stop")
    if STATE in origin.refs:
        _put_back(origin)
    origin.problem = None
    for _ in origin.tries():
        for project in list_shared_projects(origin.list_files(origin.state)):
            _copy_home(TeamLedger(project, origin))
        if STATE not in origin.refs or origin.swap(STATE, origin.refs[STATE], None):
            break
    origin.keep(None)


def find_unshared_deploy(ledger: TeamLedger, environment: str) -> str | None:
    """The commit that this clone's own record has as live, if that may be later than the team's."""
    own, team = ledger.refs(environment).timeline(), ledger.shared().live.get(environment, [])
    if not own or any(each.commit == own[-1].commit for each in team):
        return None
    at, commit, _ = own[-1]
    # Release 0.1.0 did not date its deploys.
    is_behind = bool(team) and (
        at < team[-1].at if at.year > 1970 else ledger.origin.repository.contains(team[-1].commit, commit)
    )
    return None if is_behind else commit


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


def _put_back(origin: GitOrigin) -> None:
    """Adds this clone's copy to a state that has lost records, or to none."""
    for _ in range(_MAX_TRIES):
        if not (origin.has_lost_records and (copy := origin.state)):
            return origin.require()
        theirs = origin.list_files(origin.refs[STATE]) if STATE in origin.refs else {}
        files = origin.list_files(copy) | theirs
        for project in list_shared_projects(own := origin.list_files(copy)):
            ledger = TeamLedger(project, origin)
            record = ledger.parse(theirs.get(ledger.file))
            with suppress(DamagedError):  # deleting a damaged state is the way to be rid of it
                record = merge(record, ledger.parse(own[ledger.file]))
            files[ledger.file] = ledger.write(record)
        origin.write_state(files, merged=copy)
    return origin.require()


def _copy_home(ledger: TeamLedger) -> None:
    team, own = ledger.read(), ledger.own
    team.entries = ledger.shared().entries
    for entry in team.entries:
        if not own.find_report(entry.id) and (report := ledger.find_report(entry.id)):
            own.save_report(report)
    for environment, timeline in team.live.items():
        repository = ledger.origin.repository
        missing = [each.commit for each in timeline if not repository.lookup(each.commit)]
        if timeline[-1].commit in [each for each in missing[-_MAX_FETCHED:] if not fetch_commit(repository, each)]:
            live = f"{timeline[-1].commit[:12]} is live in {ledger.project}/{environment}"
            raise InputError(
                f"{live}, and neither this clone nor origin has it: have whoever deployed it push it first"
            )
        own.refs(environment).add(timeline)
    own.update(lambda record: vars(record).update(merge(team, record), live={}))


def _reach(repository: Repository) -> GitOrigin:
    if not (origin := GitOrigin.find(repository)):
        raise InputError(
            "the state is shared through the remote `origin`, and there is none: run `git remote add origin URL`"
        )
    origin.refresh()
    if origin.problem and not origin.has_lost_records:
        raise UnavailableError(f"{origin.problem}: check that `git fetch` works, and try again")
    return origin
