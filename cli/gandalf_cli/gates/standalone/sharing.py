"""Starting and ending the sharing of a repository's state. Either way, what both sides know is kept."""

from contextlib import suppress

from gandalf.errors import InputError, UnavailableError
from gandalf.records.findings import SYSTEM
from gandalf.records.reports import ReportStatus
from gandalf_cli.gates.gate import DeployTarget
from gandalf_cli.gates.standalone.deploy_record import DeployRecord
from gandalf_cli.gates.standalone.ledger import DamagedError, Ledger, ProjectRecord, list_projects
from gandalf_cli.gates.standalone.merging import merge
from gandalf_cli.gates.standalone.origin import STATE, GitOrigin
from gandalf_cli.gates.standalone.refs import DeployRefs, list_targets
from gandalf_cli.gates.standalone.team_ledger import TeamLedger, list_shared_projects
from gandalf_cli.git.fetching import fetch_commit
from gandalf_cli.git.repository import Repository
from gandalf_cli.terminal import say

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
        for project in (projects := list_shared_projects(origin.list_files(origin.state))):
            _copy_home(TeamLedger(project, origin))
        if STATE not in origin.refs or origin.swap(STATE, origin.refs[STATE], None):
            break
    origin.keep(None)
    for project in projects:
        DeployRecord(DeployTarget(project, ""), Ledger(project, repository)).keep_unsent_here()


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


def _put_back(origin: GitOrigin) -> None:
    """Adds this clone's copy to a state that has lost records, or to none."""
    for _ in range(_MAX_TRIES):
        if not origin.has_lost_records:
            return origin.require()
        copy = next((each for each in origin.list_copies() if _is_readable(origin, each)), None)
        if not copy:
            say("Warning: this clone's copy of the state cannot be read. Run `gandalf share` in the other clones too.")
        own, theirs = (origin.list_files(each) if each else {} for each in (copy, origin.refs.get(STATE)))
        files = own | theirs
        for project in list_shared_projects(own):
            ledger = TeamLedger(project, origin)
            records = [ledger.parse(each.get(ledger.file)) for each in (theirs, own)]
            records.sort(key=lambda each: each.entries[-1].created_at.timestamp() if each.entries else 0, reverse=True)
            files[ledger.file] = ledger.write(merge(*records))
        origin.write_state(files, merged=copy)
    return origin.require()


def _is_readable(origin: GitOrigin, state: str) -> bool:
    files = origin.list_files(state)
    with suppress(DamagedError):
        for ledger in (TeamLedger(each, origin) for each in list_shared_projects(files)):
            ledger.parse(files[ledger.file])
        return True
    return False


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
