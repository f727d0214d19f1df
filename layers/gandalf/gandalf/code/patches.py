"""Changes to source code, by its bytes, of which exact corrections are made."""

from typing import NamedTuple

from gandalf.code.node import Node
from gandalf.code.project import File


class Patch(NamedTuple):
    start: int
    end: int
    text: str
    # Only where it is not to the file that the violation is in.
    path: str = ""


def swap(node: Node, text: str, path: str = "") -> Patch:
    return Patch(node.start, node.end, text, path)


def insert(offset: int, text: str) -> Patch:
    return Patch(offset, offset, text)


def drop(file: File, node: Node) -> Patch:
    """With the space before it and the comma after it."""
    start = node.start
    while file.data[start - 1 : start].isspace():
        start -= 1
    return Patch(start, node.end + (file.data[node.end : node.end + 1] == b","), "")
