"""A script that parses its input, and is killed if that takes too much. It loads nothing else, to start at once."""

import resource
import sys
from contextlib import suppress
from importlib import import_module

from tree_sitter import Language, Parser

# Less than the process that asks will have.
_STACK = 4 * 1024 * 1024


def main(module: str, function: str, seconds: str, memory: str) -> None:
    parser, data = Parser(Language(getattr(import_module(module), function)())), sys.stdin.buffer.read()
    limits = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_CPU: int(seconds),
        resource.RLIMIT_STACK: _STACK,
        resource.RLIMIT_AS: int(memory),
    }
    for kind, limit in limits.items():
        with suppress(ValueError, OSError):  # a lower limit stands already, or the system has none of this kind
            resource.setrlimit(kind, (limit, limit))
    parser.parse(data)


if __name__ == "__main__":
    main(*sys.argv[1:])
