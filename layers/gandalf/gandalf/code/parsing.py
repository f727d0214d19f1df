"""The use of tree-sitter. A parse has limits, since ambiguous text can cost time, memory and stack without end."""

import math
import os
import subprocess
import sys
import time
from collections import defaultdict
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Language, Node, Parser, Tree

from gandalf.change.limits import MEGABYTE

# The grammars' node types, by the one name that they share here.
_SYNONYMS = {
    "function": "function_declaration function_expression arrow_function method_definition function_definition lambda "
    "generator_function generator_function_declaration",
    "call": "call_expression",
    "member": "member_expression attribute",
    "subscript": "subscript_expression",
    "await": "await_expression",
    "assignment": "assignment_expression",
    "binary": "binary_expression boolean_operator binary_operator comparison_operator",
    "unary": "unary_expression not_operator",
    "ternary": "ternary_expression conditional_expression",
    "block": "statement_block",
    "catch": "catch_clause except_clause",
    "throw": "throw_statement raise_statement",
    "object": "dictionary",
    "array": "list tuple",
    "string": "template_string",
    "interpolation": "template_substitution",
    "number": "integer",
    "shorthand": "shorthand_property_identifier",
    "shorthand_pattern": "shorthand_property_identifier_pattern",
}
# A megabyte of code takes under a second. Recovering from thousands of errors in a row can take hours.
# These are seconds of CPU, so they hold for a Lambda that has a fraction of one.
_SECONDS_PER_MEGABYTE = 5.0
# A tree of code takes thirty times its text, and one of dense data over a hundred times.
_MEMORY, _MEMORY_PER_BYTE = 128 * MEGABYTE, 200
# Memory can grow with the square of these marks, in one step that nothing interrupts. Few files have this many.
_MARKS, _SAFE_MARKS, _SAFE_SIZE = b"([{<,*?:", 4000, 200_000
_TRIAL = Path(__file__).with_name("trial_parse.py")


class Grammar(NamedTuple):
    """Where a grammar comes from, by name, so that another process can load it too."""

    module: str
    function: str = "language"


_stalled: set[int] = set()


def parse(grammar: Grammar, code: bytes) -> Node:
    """The root. Code that stalls the parser reads as one syntax error."""
    tree = None if has_stalled(code) else _parse_within_limits(grammar, code)
    if not tree:
        _stalled.add(hash(code))
    return (tree or Parser(load_grammar(grammar)).parse(b")")).root_node


def has_stalled(code: bytes) -> bool:
    """Whether a parse of it was given up. Asking parses nothing."""
    return bool(_stalled) and hash(code) in _stalled


@cache
def load_grammar(grammar: Grammar) -> Language:
    return Language(getattr(import_module(grammar.module), grammar.function)())


def group_by_type(top: Node, types: dict[int, str]) -> dict[str, list[Node]]:
    """The named nodes from here down, in the order of the text."""
    groups, cursor = defaultdict(list), top.walk()
    while raw := cursor.node:
        if raw.is_named:
            groups[types[raw.kind_id]].append(raw)
        if not cursor.goto_first_child():
            while not cursor.goto_next_sibling():
                if not cursor.goto_parent():
                    return groups
    return groups


@cache
def node_types(grammar: Grammar) -> dict[int, str]:
    """By the grammar's number for a type, its name here."""
    shared = {word: common for common, words in _SYNONYMS.items() for word in words.split()}
    language = load_grammar(grammar)
    names = {number: language.node_kind_for_id(number) or "" for number in range(language.node_kind_count)}
    return defaultdict(lambda: "ERROR", {number: shared.get(name, name) for number, name in names.items()})


def _parse_within_limits(grammar: Grammar, data: bytes) -> Tree | None:
    seconds = _SECONDS_PER_MEGABYTE * max(1, len(data) / MEGABYTE)
    is_safe = len(data) <= _SAFE_SIZE and sum(map(data.count, _MARKS)) <= _SAFE_MARKS
    if not is_safe and _kills_its_process(grammar, data, seconds):
        return None
    parser, view = Parser(load_grammar(grammar)), memoryview(data)
    earliest, deadline = time.monotonic() + seconds, time.thread_time() + seconds

    def is_late(*_: object) -> bool:
        return time.monotonic() > earliest and time.thread_time() > deadline  # the second clock is slow to read

    try:  # only a parse that reads through a function can be stopped
        return parser.parse(lambda at, _: view[at:], progress_callback=is_late)
    except ValueError:
        return None


def _memory_for(data: bytes) -> int:
    """On Lambda the trial shares the function's memory, and running out of that ends the whole audit."""
    wanted, shared = _MEMORY + _MEMORY_PER_BYTE * len(data), os.environ.get("AWS_LAMBDA_FUNCTION_MEMORY_SIZE")
    return min(wanted, int(shared) * MEGABYTE // 2) if shared else wanted


def _kills_its_process(grammar: Grammar, data: bytes, seconds: float) -> bool:
    limits = math.ceil(seconds), _memory_for(data)
    command = [sys.executable, "-P", str(_TRIAL), *grammar, *map(str, limits)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run(command, input=data, env=environment, capture_output=True).returncode < 0
