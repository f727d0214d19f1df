"""The IQ: a score out of 200 on five axes, and gathering what it is computed from."""

from collections.abc import Sequence
from datetime import timedelta
from enum import StrEnum

from gandalf.records.findings import FindingStatus, Origin
from gandalf.report.finding import Record
from gandalf.report.report import Usage
from gandalf.service.aws.items import Item, Put
from gandalf.service.aws.service import Service
from gandalf.service.history.counters import day_of, read_days
from gandalf.service.history.finding_log import read_sightings, read_triage
from gandalf.service.history.reports import Entry
from gandalf.service.memory.modules import ModuleMemory, list_modules

FULL_CONFIDENCE_APPROVALS = 10
PRECISION_DAYS = 90
REVIEWS_COMPARED = 5


class Level(StrEnum):
    BEGINNER = "beginner"
    APPRENTICE = "apprentice"
    INTERMEDIATE = "intermediate"
    ADVANCED = "advanced"
    BRILLIANT = "brilliant"
    GENIUS = "genius"


LEVEL_STARTS = dict(zip(Level, (0, 40, 70, 100, 130, 160), strict=True))


class AxisName(StrEnum):
    COVERAGE = "coverage"
    FRESHNESS = "freshness"
    CONFIDENCE = "confidence"
    PRECISION = "precision"
    EFFICIENCY = "efficiency"


_MAXIMUM = dict(zip(AxisName, (40, 30, 40, 50, 40), strict=True))


class Axis(Record):
    name: AxisName
    points: int
    maximum: int


class IQ(Record):
    score: int
    level: Level
    axes: list[Axis]


class IQInputs(Record):
    """What the IQ is computed from. The token lists hold the input of the first and of the last reviews."""

    modules: list[ModuleMemory]
    findings: int
    false_positives: int
    first_tokens: list[int]
    last_tokens: list[int]


class InputTokens(Item):
    KEY = "tokens#{project}", "{position}"
    project: str
    position: str
    tokens: int


def score(inputs: IQInputs) -> IQ:
    axes = [
        Axis(name=name, points=int(_MAXIMUM[name] * max(0, share) + 0.5), maximum=_MAXIMUM[name])
        for name, share in _shares(inputs).items()
    ]
    total = sum(axis.points for axis in axes)
    return IQ(score=total, level=[level for level, start in LEVEL_STARTS.items() if total >= start][-1], axes=axes)


def token_count_writes(entry: Entry, usage: Usage) -> list[Put]:
    """An audit that sent the model nothing is left out: it does not show what memory saves."""
    tokens = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
    return [Put(InputTokens(project=entry.project, position=entry.position, tokens=tokens))] if tokens else []


def measure_iq(service: Service, project: str) -> IQ:
    first_day = day_of(service.now()) - timedelta(days=PRECISION_DAYS - 1)
    decisions = {key: each.latest for key, each in read_triage(service, project, Origin.CODE).items()}
    places = [k for k, d in decisions.items() if d.status is FindingStatus.FALSE_POSITIVE and day_of(d.at) >= first_day]
    causes = {key: each.cause for key, each in read_sightings(service, project, Origin.CODE).items()} if places else {}
    inputs = IQInputs(
        modules=list_modules(service, project),
        findings=sum(day.findings for day in read_days(service, project, first_day).values()),
        false_positives=len({causes.get(key) or key for key in places}),
        first_tokens=_tokens(service, project, last=False),
        last_tokens=_tokens(service, project, last=True),
    )
    return score(inputs)


def _shares(inputs: IQInputs) -> dict[AxisName, float]:
    known = [module for module in inputs.modules if module.text]
    first, last = _mean(inputs.first_tokens), _mean(inputs.last_tokens)
    return {
        AxisName.COVERAGE: _mean([bool(module.text) for module in inputs.modules]),
        AxisName.FRESHNESS: _mean([module.fresh for module in known]),
        AxisName.CONFIDENCE: _mean([min(1, module.approvals / FULL_CONFIDENCE_APPROVALS) for module in known]),
        AxisName.PRECISION: 1 - inputs.false_positives / inputs.findings if inputs.findings else 0,
        AxisName.EFFICIENCY: 1 - last / first if first else 0,
    }


def _mean(values: Sequence[float]) -> float:
    return sum(values) / len(values) if values else 0


def _tokens(service: Service, project: str, *, last: bool) -> list[int]:
    found = service.table.query(InputTokens, f"tokens#{project}", reverse=last, limit=REVIEWS_COMPARED)
    return [each.tokens for each in found]
