"""Two records of one project, such as a clone's and its team's, as one."""

from operator import attrgetter

from gandalf.records.findings import SYSTEM, Tracked
from gandalf.records.state import KnownFinding
from gandalf_cli.gates.standalone.ledger import ProjectRecord


def merge(first: ProjectRecord, second: ProjectRecord) -> ProjectRecord:
    """Findings, decisions and deploys go by their time. Where that does not tell, `first` is right."""
    one, other, listed = first.gate, second.gate, {each.id for each in first.entries}
    entries = sorted([*first.entries, *(e for e in second.entries if e.id not in listed)], key=attrgetter("created_at"))
    order = {each.id: index for index, each in enumerate(entries)}

    def last_counted(known: KnownFinding) -> int:
        return order.get(known.report_id, -1)

    latest = {key: max(each, other.findings.get(key, each), key=last_counted) for key, each in one.findings.items()}
    waivers = [*one.waivers, *(each for each in other.waivers if each not in one.waivers)]
    state = one.copy_with(
        findings=other.findings | latest,
        stops={key: each for key, each in other.stops.items() if key not in listed} | one.stops,
        waivers=sorted(waivers, key=attrgetter("resolution.resolved_at")),
        lines=other.lines | one.lines,
        counted=list(dict.fromkeys(other.counted + one.counted)),
        environments=list(dict.fromkeys(one.environments + other.environments)),
    )
    both = first.decided.keys() & second.decided.keys()
    return ProjectRecord(
        settings=first.settings or second.settings,
        entries=entries,
        retries=second.retries | first.retries,
        gate=state,
        decided=second.decided
        | first.decided
        | {k: _merge_histories(first.decided[k], second.decided[k]) for k in both},
        deploys={
            name: list({each.id: each for each in second.deploys.get(name, []) + first.deploys.get(name, [])}.values())
            for name in {*first.deploys, *second.deploys}
        },
        # A review of either side may have missed what the other side found since, so each is made again.
        reviews={} if len(entries) > len(listed) else first.reviews,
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
