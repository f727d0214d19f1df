"""The history's items in the table."""

from gandalf.records import reports
from gandalf.service.items import Item, Key, sortable


class Entry(reports.Entry, Item):
    @property
    def position(self) -> str:
        return f"{sortable(self.created_at)}_{self.id}"

    @property
    def key(self) -> Key:
        return Key(f"{'history' if self.saved else 'unsaved'}#{self.project}", self.position)


class Pointer(Item):
    """From a report's id to its line."""

    id: str
    entry: tuple[str, str]

    @property
    def key(self) -> Key:
        return Key(f"entry#{self.id}")


class Open(Item):
    """Stands for as long as a report is open, so that nothing has to search the history for those."""

    entry: Entry
    overdue: bool = False

    @property
    def key(self) -> Key:
        return Key(f"open#{self.entry.project}", self.entry.position)
