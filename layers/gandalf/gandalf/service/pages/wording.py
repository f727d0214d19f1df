"""The back office's dates and figures, in English and in French."""

from datetime import UTC, date, datetime, timedelta

from babel.dates import format_skeleton, format_timedelta
from babel.numbers import format_percent

from gandalf.records.deploys import Shipping
from gandalf.records.reports import Entry
from gandalf.records.views.outcomes import describe_outcome, describe_shipping
from gandalf.translations import Translator

NO_VALUE = "–"


class Wording(Translator):
    def sequel(self, entry: Entry) -> str:
        return describe_outcome(entry, self)

    def shipping(self, shipping: Shipping) -> str:
        return describe_shipping(shipping, self)

    def day(self, day: date) -> str:
        return format_skeleton("MMMd", datetime(day.year, day.month, day.day), locale=self.language.value)

    def moment(self, moment: datetime) -> str:
        """The page's script writes it again in the reader's own time zone."""
        return f"{self.day(moment.astimezone(UTC))}, {moment.astimezone(UTC):%H:%M} UTC"

    def duration(self, seconds: float | None) -> str:
        if seconds is None:
            return NO_VALUE
        return format_timedelta(timedelta(seconds=seconds), threshold=2, format="short", locale=self.language.value)

    def work(self, minutes: int) -> str:
        """In hours however many, since a day of work is not 24 of them."""
        return f"{self.number(minutes / 60, 1)} h" if minutes >= 60 else f"{minutes} min"

    def share(self, share: float | None) -> str:
        return NO_VALUE if share is None else format_percent(share, locale=self.language.value)

    def mean(self, value: float | None) -> str:
        return NO_VALUE if value is None else self.number(value, 1)
