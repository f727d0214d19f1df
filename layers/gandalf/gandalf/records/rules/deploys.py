"""Putting a deploy on record. Whatever lies between two live commits passed a complete audit, or is unreviewed."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from gandalf.change.bundle import DEFAULT_ENVIRONMENT, Bundle
from gandalf.records.deploys import NO_AUDIT, PAST_A_STOP, Deploy, DeployKind, Route, Shipping, Stage
from gandalf.records.reports import ReportEntry
from gandalf.records.state import KnownFinding, State, StateUpdate, commit_key
from gandalf.report.report import Report, Verdict
from gandalf.translations import Message

_AUDITOR_OFF = Message("the auditor was switched off")
_BYPASSES = (Route.OVERRIDE, Route.ADVISORY, Route.UNAUDITED)


def audits_of(deploy: Deploy, entries: Iterable[ReportEntry], load: Callable[[str], Report | None]) -> Iterator[Report]:
    """The reports that may cover a deploy: the one that it names, then its commit's, the newest first."""
    named = [str(deploy.report_id)] if deploy.report_id else []
    own = (each.id for each in entries if each.head == deploy.commit and not each.source.is_experiment)
    return filter(None, map(load, chain(named, own)))


def classify_deploy(sent: Deploy, live: str | None, was_live: bool, audits: Iterable[Report]) -> tuple[Deploy, bool]:
    """The deploy as it goes on record, and whether that is as unreviewed. `live` is the commit that it replaces."""
    deploy = Deploy.model_validate(dict(sent, base=live or sent.base))
    # With nothing live before it, a commit that was recorded by hand is where the gate begins.
    exempt = was_live or deploy.commit == deploy.base or not (live or sent.report_id)
    returns = not sent.report_id and (was_live or deploy.commit == deploy.base)
    fitting = (each for each in audits if _spans(each, deploy) and (each.passed or sent.report_id or not exempt))
    report = None if returns else next(fitting, None)
    route = _find_route(deploy, report, was_live, exempt)
    waiver = Shipping.waived(report.resolution) if report and report.resolution and route is Route.WAIVED else None
    deploy = deploy.copy_with(route=route, waiver=waiver, report_id=report and uuid.UUID(report.id))
    if route is not Route.OVERRIDE and (exempt or (report and covers(report, deploy))):
        return deploy, False
    explained = deploy.copy_with(reason=deploy.reason or _why_unreviewed(report), by=deploy.by or "unknown")
    return explained, deploy.stage is not Stage.FAILED


def covers(report: Report, deploy: Deploy) -> bool:
    return report.passed and report.complete and report.audited and _spans(report, deploy)


def mark_live(state: State, environment: str, deploy: Deploy, commits: list[str]) -> StateUpdate:
    """Note the findings that go live. An unaudited commit has those of its base and commits, unless they fix them."""
    commit, base, shipped = commit_key(deploy.commit), commit_key(deploy.base), set(map(commit_key, commits))
    inherited = shipped | ({base} if deploy.base and deploy.kind is not DeployKind.ROLLBACK else set())

    def follow(known: KnownFinding) -> KnownFinding:
        holds = commit in known.holding or (not inherited.isdisjoint(known.holding) and known.fixed_in not in shipped)
        if not holds or commit in known.lacking:
            return known
        was_there = base in known.holding or (deploy.route is Route.ROLLBACK and environment in known.shipped)
        if not was_there:
            known = known.shipped_by(environment, _find_dismissal(state, known) or deploy.shipping)
        return known.seen_in(commit, holds=True).copy_with(ahead=False)

    heads = {deploy.commit, *commits}
    bypassed = {
        report_id: stop.copy_with(shipped=True)
        for report_id, stop in state.stops_in(environment).items()
        if not stop.shipped and deploy.route in _BYPASSES
        if report_id == str(deploy.report_id) or (commit_key(stop.head) and stop.head in heads)
    }
    findings = {key: follow(known) for key, known in state.findings.items()}
    updated = state.used_in(environment).copy_with(findings=findings, stops=state.stops | bypassed)
    return StateUpdate(state=updated, shipped=dict.fromkeys(bypassed, deploy.shipping))


def blame_unreviewed(
    findings: dict[str, KnownFinding], report: Report, unreviewed: Iterable[Deploy]
) -> dict[str, KnownFinding]:
    """Attribute findings that were raised after they went live to the range's unreviewed deploy, if only one."""
    suspects = [each for each in unreviewed if each.stage is Stage.DONE and _spans(report, each)]
    if len(suspects) != 1:
        return findings
    environment, shipping = report.environment, suspects[0].shipping
    keys = (each.fingerprint for each in report.counted if environment not in findings[each.fingerprint].shipped)
    return findings | {key: findings[key].shipped_by(environment, shipping) for key in keys}


def brings_settings(bundle: Bundle, live_commit_of: Callable[[str], str | None]) -> bool:
    """Whether its settings become the project's last known ones: not from a branch, an old base or `--config`."""
    if bundle.settings is None or bundle.own_settings or bundle.experiment or bundle.is_scan:
        return False
    commits = set(filter(None, map(live_commit_of, {bundle.environment, DEFAULT_ENVIRONMENT})))
    return not commits or bundle.base in commits


def _find_dismissal(state: State, known: KnownFinding) -> Shipping | None:
    """Who dismissed it, so that the record still says who let it go live after the dismissal is taken back."""
    if not state.status(key := known.finding.fingerprint).dismisses:
        return None
    decision = state.decided[key].history[0]
    return Shipping(route=Route.WAIVED, by=decision.by, reason=decision.reason, at=decision.at)


def _find_route(deploy: Deploy, report: Report | None, was_live: bool, exempt: bool) -> Route:
    if deploy.kind is DeployKind.OVERRIDE:
        return Route.OVERRIDE
    if report is None:
        returns = was_live and deploy.commit != deploy.base
        return Route.ROLLBACK if returns else Route.RECORDED if exempt else Route.UNAUDITED
    if not report.audited:
        return Route.UNAUDITED
    if not report.passed or report.resolution:
        return Route.WAIVED if report.passed else Route.ADVISORY
    if report.verdict is Verdict.SKIP:
        return Route.SKIPPED
    return Route.CHECKS_ONLY if report.checks_only else Route.REVIEWED


def _spans(report: Report, deploy: Deploy) -> bool:
    """Whether an audit starts at or before a deploy's base, and ends at or after its commit. A scan covers none."""
    starts_early = deploy.base in (None, report.base) or deploy.base in report.commits
    return not report.is_scan and starts_early and deploy.commit in (report.head, *report.commits)


def _why_unreviewed(report: Report | None) -> str:
    if report is None:
        return NO_AUDIT
    if not report.audited:
        return _AUDITOR_OFF
    if resolution := report.resolution:
        return f"{resolution.resolved_by} let unreviewed files through: {resolution.reason}"[:2000]
    return PAST_A_STOP + report.verdict
