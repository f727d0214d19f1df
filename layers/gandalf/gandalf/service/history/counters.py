"""Counters by day, which is all that the statistics read. They move in the transaction that records a report."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, date, datetime
from urllib.parse import quote, unquote

from pydantic import ConfigDict

from gandalf.change.modules import group_by_module
from gandalf.change.priority.classifier import Review
from gandalf.records.reports import ReportEntry, Source
from gandalf.records.rules.counting import CountedFix
from gandalf.report.report import Report
from gandalf.service.aws.items import Item, Key, Update
from gandalf.service.aws.service import Service
from gandalf.settings import Settings

_ALL_TIME = "total"
_MODULE = "module:"
# An update's expression holds 4 KB, and a day's item 400 KB.
_MAX_MODULES, _MAX_MODULE_NAME = 20, 60


class Counters(Item):
    """Under `day#<project>`, by date. Further counters, named `module:<name>`, hold each module's findings.

    The name is percent-encoded, since an update would take a folder like `[slug]` for a position in a list.
    """

    model_config = ConfigDict(extra="allow")

    sk: str = ""
    audits: int = 0
    blocking: int = 0
    needs_fix: int = 0
    incomplete: int = 0
    approved: int = 0
    skip: int = 0
    reviews: int = 0
    findings: int = 0
    cost_usd: float = 0
    unpriced: int = 0
    fixes: int = 0
    fix_seconds: float = 0
    fix_rounds: int = 0

    @property
    def modules(self) -> Counter[str]:
        counters = ((name, count) for name, count in (self.model_extra or {}).items() if name.startswith(_MODULE))
        return Counter({unquote(name.removeprefix(_MODULE)): count for name, count in counters})


def count_audit(entry: ReportEntry, report: Report, settings: Settings) -> dict[str, float]:
    """What an audit adds to the counters. An experiment, a scan or a retry adds only its cost."""
    counts = count_cost(report)
    if not entry.source.is_counted or entry.id != report.id:
        return counts
    modules: Counter[str] = Counter()
    for name, files in group_by_module([each.file for each in report.new_findings], settings).items():
        modules[_MODULE + quote(name[:_MAX_MODULE_NAME])] += len(files)
    by_model = report.complete and any(file.review is Review.MODEL for file in report.files)
    reviewed = by_model and entry.counted and entry.source is Source.AUTO
    counts |= {
        "reviews": int(reviewed),
        "findings": len(report.new_findings),
        **dict(modules.most_common(_MAX_MODULES)),
    }
    return counts | ({"audits": 1, report.verdict.lower(): 1} if entry.counted else {})


def count_cost(report: Report) -> dict[str, float]:
    return {"cost_usd": round(report.usage.cost_usd or 0, 6), "unpriced": int(report.usage.cost_usd is None)}


def count_fix(fix: CountedFix | None, now: datetime) -> dict[str, float]:
    if fix is None:
        return {}
    return {"fixes": 1, "fix_seconds": round((now - fix.stopped_at).total_seconds()), "fix_rounds": fix.rounds}


def counter_updates(project: str, moment: datetime, counts: Mapping[str, float]) -> list[Update]:
    overall = {name: count for name, count in counts.items() if not name.startswith(_MODULE)}
    return [
        Update(Key(f"day#{project}", str(day_of(moment))), add=counts),
        Update(Key(f"day#{project}", _ALL_TIME), add=overall),
    ]


def read_days(service: Service, project: str, first: date) -> dict[date, Counters]:
    """From `first` to today. A day without an audit is left out."""
    span = (str(first), str(day_of(service.now())))
    return {date.fromisoformat(each.sk): each for each in service.table.query(Counters, f"day#{project}", between=span)}


def read_total(service: Service, project: str) -> Counters:
    return service.table.get(Counters, Key(f"day#{project}", _ALL_TIME)) or Counters()


def day_of(moment: datetime) -> date:
    return moment.astimezone(UTC).date()
