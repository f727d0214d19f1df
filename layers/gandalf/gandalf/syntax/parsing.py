"""Parsing within limits. Text that is built to be ambiguous costs the parser time, memory and stack without end."""

import resource
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tree_sitter import Language, Parser, Tree

from gandalf.change.limits import MEGABYTE

# A megabyte of code takes under a second. Recovering from thousands of errors in a row can take hours.
_SECONDS_PER_MEGABYTE = 5.0
# A tree of code takes thirty times its text, and one of dense data a hundred times.
_MEMORY, _CODE_PER_BYTE, _DATA_PER_BYTE = 64 * MEGABYTE, 50, 150
# Memory is the whole process's, so a parse that is soon over is not blamed for it.
_UNWATCHED_SECONDS = 0.05
# tree-sitter frees its alternatives by recursion, and a longer text can have more of them than a usual stack holds.
_SHORT_TEXT, _STACK_PER_BYTE, _MAX_STACK = 20_000, 256, 1024 * MEGABYTE
_stack_lock = threading.Lock()
# What each parse that was given up added to the peak. It is free again, so the next gets that much less on top.
_wasted: list[int] = []


def parse(language: Language, data: bytes) -> Tree | None:
    """Nothing for a text that is given up."""
    if len(data) <= _SHORT_TEXT:
        return _parse(language, data)
    with ThreadPoolExecutor(1) as pool:
        with _stack_lock:
            usual = threading.stack_size(min((len(data) * _STACK_PER_BYTE // MEGABYTE + 8) * MEGABYTE, _MAX_STACK))
            try:
                parsing = pool.submit(_parse, language, data)
            finally:
                threading.stack_size(usual)
        return parsing.result()


def _parse(language: Language, data: bytes) -> Tree | None:
    """Only a parse that reads through a function can be stopped. The second reuses it, for fast `Node.text`."""
    parser, view, started = Parser(language), memoryview(data), time.thread_time()
    seconds = _SECONDS_PER_MEGABYTE * max(1, len(data) / MEGABYTE)
    peak = _peak_memory()
    ceiling = peak + max(_MEMORY + _DATA_PER_BYTE * len(data) - sum(_wasted), _CODE_PER_BYTE * len(data))

    def is_spent(*_: object) -> bool:
        spent = time.thread_time() - started
        return spent > seconds or (spent > _UNWATCHED_SECONDS and _peak_memory() > ceiling)

    try:
        tree = parser.parse(lambda at, _: view[at:], progress_callback=is_spent)
    except ValueError:
        _wasted.append(_peak_memory() - peak)
        return None
    return parser.parse(data, tree)


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
