"""Gathering what a project's IQ is computed from."""

from datetime import timedelta

from gandalf.records.findings import FindingStatus, Origin
from gandalf.report.report import Usage
from gandalf.service.history.entry import Entry
from gandalf.service.history.tally import day_of, read_days
from gandalf.service.items import Item, Key
from gandalf.service.knowledge.iq import IQ, Experience, score
from gandalf.service.knowledge.memory import list_modules
from gandalf.service.security.store import read_triage
from gandalf.service.service import Service
from gandalf.service.writes import Put

PRECISION_DAYS = 90
REVIEWS_COMPARED = 5


class InputTokens(Item):
    project: str
    position: str
    tokens: int

    @property
    def key(self) -> Key:
        return Key(f"tokens#{self.project}", self.position)


def note_tokens(entry: Entry, usage: Usage) -> list[Put]:
    """An audit that asked the model nothing says nothing of what memory saves."""
    tokens = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
    return [Put(InputTokens(project=entry.project, position=entry.position, tokens=tokens))] if tokens else []


def measure_iq(service: Service, project: str) -> IQ:
    first_day = day_of(service.now()) - timedelta(days=PRECISION_DAYS - 1)
    decisions = [each.latest for each in read_triage(service, project, Origin.CODE).values()]
    experience = Experience(
        modules=list_modules(service, project),
        findings=sum(day.findings for day in read_days(service, project, first_day).values()),
        false_positives=sum(d.status is FindingStatus.FALSE_POSITIVE and day_of(d.at) >= first_day for d in decisions),
        first_tokens=_tokens(service, project, last=False),
        last_tokens=_tokens(service, project, last=True),
    )
    return score(experience)


def _tokens(service: Service, project: str, *, last: bool) -> list[int]:
    found = service.table.query(InputTokens, f"tokens#{project}", reverse=last, limit=REVIEWS_COMPARED)
    return [each.tokens for each in found]
