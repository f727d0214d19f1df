"""`pytest --fast`: the engine's tests, which need neither moto nor a browser.

A test is fast unless it is in one of `SLOW_FOLDERS` or is marked `slow`.
"""

import sys

import pytest

SLOW_FOLDERS = ("cli", "functions", "llm", "released", "service", "statemachine")
_SLOW_PACKAGES = ("moto", "playwright")


class _RefuseSlowPackages:
    @staticmethod
    def find_spec(name, *_):
        # Not an ImportError, which the code under test may catch.
        if name in _SLOW_PACKAGES:
            pytest.fail(f"a fast test may not load {name}: move it to one of {SLOW_FOLDERS}, or mark it `slow`")


def pytest_addoption(parser):
    parser.addoption("--fast", action="store_true", help="only the engine's tests, with no moto and no browser")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out by --fast")
    if config.option.fast:
        chosen = config.option.markexpr
        config.option.markexpr = f"not slow and ({chosen})" if chosen else "not slow"
        sys.meta_path.insert(0, _RefuseSlowPackages)


def pytest_ignore_collect(collection_path, config):
    """Whole folders, since collecting a file imports all that it needs."""
    is_slow = collection_path.parent == config.rootpath / "tests" and collection_path.name in SLOW_FOLDERS
    return True if config.option.fast and is_slow else None
