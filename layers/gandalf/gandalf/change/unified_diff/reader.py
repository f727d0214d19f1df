"""Reading unified diffs.

A gate has to refuse what a patch library forgives: a diff that ends after a header, or has changed
lines outside any hunk, would otherwise pass with those lines unread.
"""

from dataclasses import dataclass, field, replace

from gandalf.change.diff import UTF16_MARKS, FileDiff, FileStatus, to_text
from gandalf.change.limits import MAX_DIFF_BYTES, MAX_DIFF_LINES, MAX_FILES, MAX_GAPS, check_size
from gandalf.change.paths import is_bulk_or_lock
from gandalf.change.regex import lazy_regex
from gandalf.change.unified_diff import headers
from gandalf.change.unified_diff.abridging import abridge
from gandalf.change.unified_diff.rows import KINDS, Block, PagedRows
from gandalf.change.unified_diff.series import squash
from gandalf.change.unified_diff.utf16 import RAW, decode_hunk
from gandalf.change.unified_diff.writer import write_diff
from gandalf.errors import InputError, TooLargeError
from gandalf.translations import Message

# So many lines of data and lock files are held for a change. A file that does not fit is abridged, unless it is short.
MAX_DATA_LINES, SHORT_FILE_LINES = 100_000, 1_000

_HUNK = lazy_regex(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_GIT_FIELD = lazy_regex(
    r"(old mode|new mode|new file mode|deleted file mode|(?:rename|copy) (?:from|to)"
    r"|(?:dis)?similarity index|index|abridged) (.+)"
)
_BINARY = lazy_regex(r"Binary files (.{1,4096}?) and (.{1,4096}) differ *$")
_BINARY_PATCH = lazy_regex(r"(?:literal|delta) \d+ *$")
_HG_HEADER = lazy_regex(r"diff(?: -r [0-9a-f]{12,40}){1,2} (.+)")
_BLOCK_ROWS = 256
_MISCOUNTED = Message("a hunk does not have the lines that its header counts")


def decode_diff(data: bytes) -> str:
    check_size("diff", len(data), MAX_DIFF_BYTES)
    if b"\0" in data and data[:2] not in UTF16_MARKS:
        patches = _read_patches(data.decode(errors=RAW))
        decoded = (replace(patch, hunks=list(map(decode_hunk, patch.hunks))) for patch in patches)
        data = write_diff(decoded).encode(errors=RAW)
    return to_text(data)


def read_diff(text: str) -> list[FileDiff]:
    """One entry for each changed file. Blank text is an empty change."""
    check_size("diff", len(text), MAX_DIFF_BYTES)
    files = squash(_read_patches(text.replace("\0", "")))
    if sum(file.gaps for file in files if not file.is_far) > MAX_GAPS:
        raise _too_large(Message("{limit:,} unchanged lines around its hunks", limit=MAX_GAPS))
    return files


def _too_large(amount: Message) -> TooLargeError:
    return TooLargeError(Message("the change has more than {amount}: deploy it in smaller steps", amount=amount))


def _read_patches(text: str) -> list[FileDiff]:
    reader = _Reader(PagedRows(text.removeprefix("\ufeff").removesuffix("\n")))
    files = reader.files()
    if not files and text.strip():
        raise InputError(
            Message("the text holds no diff: send the output of `git diff`, `git show` or `diff -u`, as it is")
        )
    if doubtful := [at for at in reader.strays if headers.may_stand_for_file(reader.rows.row(at), reader.by_git)]:
        raise InputError(
            Message(
                "line {line} of the diff is outside any hunk, and may stand for a file that it does not show: "
                "send only the output of `git diff`, `LC_ALL=C diff -ruN` or `svn diff --patch-compatible`",
                line=doubtful[0] + 1,
            )
        )
    return files


@dataclass
class _Reader:
    rows: PagedRows
    at: int = 0
    strays: list[int] = field(default_factory=list)  # the rows outside any file
    by_git: bool = True
    data_held: int = 0  # the lines of data and lock files that were kept
    left_out: int = 0  # and those that were not

    def files(self) -> list[FileDiff]:
        files: list[FileDiff] = []
        in_message = False  # a commit's message, where any text may stand
        while self.at < len(self.rows):
            self._check_length()
            if file := self._git_file() or self._foreign_file():
                files.append(file)
                if len(files) > MAX_FILES:
                    raise _too_large(Message("{limit:,} files", limit=MAX_FILES))
                in_message = False
                continue
            in_message = in_message or headers.opens_message(self._row())
            self._note_stray(in_message, after_file=bool(files))
            self.at += 1
        return files

    def _row(self, ahead: int = 0) -> str:
        return self.rows.row(self.at + ahead)

    def _check_length(self) -> None:
        if self.at - self.left_out > MAX_DIFF_LINES:
            raise _too_large(Message("{limit:,} lines in its diff", limit=MAX_DIFF_LINES))

    def _note_stray(self, in_message: bool, after_file: bool) -> None:
        row = self._row()
        if (not in_message or row.startswith(("diff", "Submodule"))) and (problem := headers.known_problem(row)):
            raise InputError(problem)
        if in_message or row.rstrip() == "--":  # which stands above a mail's signature
            return
        cut_header = after_file and self.at == len(self.rows) - 1 and row and "diff --git ".startswith(row[:5])
        if cut_header or _HUNK.match(row) or (after_file and row.startswith(("+", "-", "@@"))):
            raise self._damaged(Message("a line stands outside any hunk"))
        self.strays.append(self.at)

    def _damaged(self, problem: Message) -> InputError:
        problem = Message("it has colour codes") if self._row().startswith("\x1b[") else problem
        values = {"line": min(self.at + 1, len(self.rows)), "problem": problem}
        return InputError(
            Message("the diff is cut short or damaged at line {line} ({problem}): make it again, whole", **values)
        )

    def _git_file(self) -> FileDiff | None:
        if not self._is_git_header():
            return None
        names = headers.git_names(self._row().removeprefix("diff --git "))
        self.at += 1
        fields, labels = self._fields(), self._labels()
        file = headers.describe_file(labels if labels and headers.NO_FILE not in labels else names, fields)
        if labels:
            file = self._with_hunks(file, self._hunks())
        elif self._row().startswith(("Binary files ", "GIT binary patch")):
            file.binary = True
            self.at += 1
            self._skip_binary_patch()
        elif not headers.is_whole_without_hunks(file, fields):
            raise self._damaged(Message("a file's header has no hunk"))
        return file

    def _skip_binary_patch(self) -> None:
        while _BINARY_PATCH.match(self._row()):
            self.at += 1
            while self._row().strip() and " " not in self._row().strip():
                self.at += 1
            self.at += not self._row().strip()

    def _foreign_file(self) -> FileDiff | None:
        """Subversion and Mercurial name each file in a header. One with no hunk under it has content out of sight."""
        start, name = self.at, self._foreign_header()
        if file := self._git_file():
            return file
        # An English notice of `diff -r` under such a header is another file's.
        file = None if name and _BINARY.match(self._row()) else self._plain_file()
        if name and not file:
            if self._row(1).startswith("svn:mime-type = "):
                self.at += 2
            elif self._row() == f"Binary file {name} has changed":
                self.at += 1
            file = FileDiff(headers.check_path(name), name, binary=True)
        self.at, self.by_git = self.at if file else start, self.by_git and not file
        return file

    def _foreign_header(self) -> str | None:
        if self._row().startswith("Index: ") and self._row(1).startswith("====="):
            self.at += 2
            name = self._row(-2).removeprefix("Index: ")
            while (
                self._row().startswith(("RCS file: ", "retrieving revision ", "diff -")) and not self._is_git_header()
            ):
                self.at += 1
            return name
        header = _HG_HEADER.fullmatch(self._row())
        self.at += bool(header) or (self._row().startswith("diff -") and self._row(1).startswith("--- "))
        return header[1] if header else None

    def _is_git_header(self) -> bool:
        return self._row().startswith("diff --git ")

    def _plain_file(self) -> FileDiff | None:
        if binary := _BINARY.match(self._row()):
            self.at += 1
            path = headers.strip_prefixes(binary[1], binary[2])[1]
            return FileDiff(headers.check_path(path), path, binary=True)
        if not (labels := self._labels()):
            return None
        old_path, path = headers.strip_prefixes(*labels)
        header, hunks = self.at, self._hunks()
        # `diff -N` shows a missing file as an empty one.
        from_nothing = len(hunks) == 1 and self.rows.row(header).startswith("@@ -0,0 ") and hunks[0][0].new == 1
        status = FileStatus.MODIFIED
        if labels[0] == headers.NO_FILE or from_nothing:
            status = FileStatus.ADDED
        elif labels[1] == headers.NO_FILE:
            status = FileStatus.DELETED
        file = FileDiff(headers.check_path(path), old_path if status is FileStatus.DELETED else path, status)
        return self._with_hunks(file, hunks)

    def _fields(self) -> dict[str, str]:
        fields = {}
        while found := _GIT_FIELD.fullmatch(self._row()):
            fields[found[1]] = found[2]
            self.at += 1
        # A terminal pads what is copied from it. A name may end in a space, but a mode or an id never does.
        padded = any(value.endswith(" ") for name, value in fields.items() if not name.endswith((" from", " to")))
        return {name: value.rstrip(" ") for name, value in fields.items()} if padded else fields

    def _labels(self) -> tuple[str, str] | None:
        old, new = self._row(), self._row(1)
        if not (old.startswith("--- ") and new.startswith("+++ ")):
            return None
        self.at += 2
        return headers.header_name(old[4:]), headers.header_name(new[4:])

    def _with_hunks(self, file: FileDiff, hunks: list[list[Block]]) -> FileDiff:
        """A data or lock file that does not fit is abridged."""
        blocks = [block for hunk in hunks for block in hunk]
        size = sum(block.text.count("\n") + 1 for block in blocks)
        if size > SHORT_FILE_LINES and is_bulk_or_lock(file.path) and is_bulk_or_lock(file.old_path):
            if self.data_held + size > MAX_DATA_LINES:
                file = abridge(file, blocks)
                self.left_out += size + len(hunks) - sum(map(len, file.hunks))
                return file
            self.data_held += 0 if file.abridged else size
        self._check_length()
        return replace(file, hunks=[[line for block in hunk for line in block.lines()] for hunk in hunks])

    def _hunks(self) -> list[list[Block]]:
        hunks: list[list[Block]] = []
        old_last = new_last = 0
        while header := _HUNK.match(self._row()):
            self.at += 1
            old, old_count, new, new_count = map(int, header.groups("1"))
            old, new = old + (not old_count), new + (not new_count)  # an empty side names the line before it
            hunk = self._hunk(old, old + old_count, new, new + new_count)
            if not hunk or old < old_last or new < new_last:
                raise self._damaged(Message("a hunk is empty or out of order"))
            sign = hunk[-1].text.rpartition("\n")[2][:1]
            old_last, new_last = old + old_count - (sign != "+"), new + new_count - (sign != "-")
            hunks.append(hunk)
        if not hunks:
            raise self._damaged(Message("a file's header has no hunk"))
        return hunks

    def _hunk(self, old: int, old_end: int, new: int, new_end: int) -> list[Block]:
        blocks = []
        while (due := max(old_end - old, new_end - new)) > 0:
            taken = self.rows.take(self.at, min(due, _BLOCK_ROWS))
            rows = [row for row in taken if not row.startswith("\\")]
            signs = [row[:1] for row in rows]
            if not taken or not KINDS.keys() >= set(signs):
                self.at += next((at for at, row in enumerate(taken) if row[:1] not in (*KINDS, "\\")), 0)
                raise self._damaged(_MISCOUNTED)
            blocks += [Block(old, new, "\n".join(rows))] if rows else []
            old, new = old + len(rows) - signs.count("+"), new + len(rows) - signs.count("-")
            self.at += len(taken)
        while self._row().startswith("\\"):
            self.at += 1
        if (old, new) != (old_end, new_end):
            raise self._damaged(_MISCOUNTED)
        return blocks
