"""Comparing two trees where no setting or attribute can alter the result.

Git runs in an empty repository that borrows the real one's objects, so it sees none of the user's
configuration, attributes, filters or replacements.
"""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from gandalf.change.diff import from_utf16
from gandalf.change.limits import MAX_DIFF_BYTES, MAX_FILES, MEGABYTE, check_size
from gandalf_cli.git.run import stream_git

# One NUL byte makes git call a file binary. These are shown as text all the same. Others go unreviewed.
_TEXT = (
    "ts tsx mts cts js jsx mjs cjs vue svelte astro py rb go rs java kt cs php c h cpp swift sql prisma graphql "
    "sh bash ps1 json yml yaml toml ini xml html css scss svg md mdx rst txt tf env env.* pem"
)
_BLOBS = re.compile(rb"\nindex ([0-9a-f]+)\.\.([0-9a-f]+)")


def diff_trees(objects: Path, base: str, head: str, renames: bool) -> bytes:
    with tempfile.TemporaryDirectory(prefix="gandalf-") as name:
        _make_empty_repository(folder := Path(name), sha256=len(head) == 64)
        moves = ["-M", f"-l{MAX_FILES // 10}"] if renames else []
        command = ["diff-tree", "-r", "--patch", "--full-index", *moves, base, head]
        diff = _run(folder, objects, command)
        if texts := _utf16_texts(folder, objects, diff):
            return _run(folder, _replace_blobs(folder, objects, texts), command)
    return diff


def _run(folder: Path, objects: Path, command: list[str], rows: Iterable[str] = ()) -> bytes:
    with stream_git(folder, command, rows, _environment(folder, objects)) as output:
        data = output.read(MAX_DIFF_BYTES + 1)
        check_size("diff", len(data), MAX_DIFF_BYTES)
    return data


def _utf16_texts(folder: Path, objects: Path, diff: bytes) -> dict[str, bytes]:
    """By id, the changed blobs that are UTF-16, converted to UTF-8."""
    if b"\0" not in diff and b"\nBinary files " not in diff:
        return {}
    parts = (part for part in diff.split(b"\ndiff --git ") if b"\0" in part or b"\nBinary files " in part)
    pairs = [(ids[1].decode(), ids[2].decode()) for ids in map(_BLOBS.search, parts) if ids]
    blobs = list(dict.fromkeys(blob for pair in pairs for blob in pair if blob.strip("0")))
    digests, texts = {}, {}
    with stream_git(folder, ["cat-file", "--batch"], blobs, _environment(folder, objects)) as output:
        for blob in blobs:
            data = _read_blob(output)
            if text := from_utf16(data):
                data = texts[blob] = text.encode()
            digests[blob] = hashlib.sha256(data).digest()
    # A file of which only the encoding changes would drop out of the diff.
    alike = {blob for old, new in pairs if digests.get(old) == digests.get(new) for blob in (old, new)}
    return {blob: text for blob, text in texts.items() if blob not in alike}


def _read_blob(batch: IO[bytes]) -> bytes:
    """The next blob of a `cat-file --batch`. One that is too large for any diff is skipped, and comes back empty."""
    size = int(batch.readline().split()[-1])
    if size <= MAX_DIFF_BYTES:
        return batch.read(size + 1)[:-1]
    for left in range(size + 1, 0, -MEGABYTE):
        batch.read(min(left, MEGABYTE))
    return b""


def _replace_blobs(folder: Path, objects: Path, texts: dict[str, bytes]) -> Path:
    """An object folder in which git finds these texts in place of their blobs."""
    own, replacements = folder / "objects", folder / "refs/replace"
    (own / "info").mkdir(parents=True)
    replacements.mkdir()
    for blob, text in texts.items():
        (folder / blob).write_bytes(text)
    written = _run(folder, own, ["hash-object", "-w", "--no-filters", "--stdin-paths"], texts)
    for blob, new in zip(texts, written.split(), strict=True):
        (replacements / blob).write_bytes(new + b"\n")
    (own / "info/alternates").write_bytes(os.fsencode(objects.resolve()) + b"\n")
    return own


def _make_empty_repository(folder: Path, sha256: bool) -> None:
    for name in ("refs", "info"):
        (folder / name).mkdir()
    (folder / "HEAD").write_text("ref: refs/heads/none\n")
    (folder / "info/attributes").write_text("".join(f"*.{ending} diff\n" for ending in _TEXT.split()))
    (folder / "config").write_text(
        f"[core]\nbare = true\nrepositoryformatversion = {int(sha256)}\nattributesFile = {os.devnull}\n"
        + ("[extensions]\nobjectformat = sha256\n" if sha256 else "")
    )


def _environment(folder: Path, objects: Path) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or "_ALTERNATE_" in name}
    return kept | {
        "GIT_DIR": str(folder),
        "GIT_OBJECT_DIRECTORY": str(objects),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
        "LC_ALL": "C",
    }
