"""How large a change may be."""

from gandalf.errors import TooLargeError
from gandalf.translations import Message

MEGABYTE = 1024 * 1024
MAX_DIFF_BYTES = 32 * MEGABYTE
MAX_BUNDLE_BYTES = 128 * MEGABYTE
# Their facts stay in the project's state, which every request reads. A real one takes some kilobytes.
MAX_REHEARSAL_BYTES = 4 * MEGABYTE
MAX_SCANNER_BYTES = 4 * MEGABYTE
MAX_FILES = 20_000
# Each line takes some 300 bytes, however short it is.
MAX_DIFF_LINES = 1_000_000
# The lines between hunks are padded with blank ones: so many for a file, beyond which it is renumbered, and in all.
MAX_FILE_GAPS, MAX_GAPS = 20_000, 5_000_000
# The highest line that a scanner's result may name.
MAX_LINES = 50_000_000

_SIZED = {
    "diff": Message("the diff"),
    "bundle": Message("the bundle"),
    "rehearsals": Message("the record of the rehearsal"),
    "scanners": Message("what the scanners found"),
    "upload": Message("the upload"),
    "unpacked body": Message("the unpacked body"),
    "JSON structure": Message("the bundle's JSON outside its texts"),
}


def check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        values = {"what": _SIZED.get(what, f"the {what}"), "limit": limit // MEGABYTE}
        raise TooLargeError(Message("{what} is over the limit of {limit} MB: deploy it in smaller steps", **values))
