import importlib
import pkgutil

import gandalf.change
from gandalf.change.regex import lazy_regex


def test_every_named_lazy_pattern_compiles():
    """A typing error would otherwise wait for the first change that needs the pattern."""
    names = (module.name for module in pkgutil.walk_packages(gandalf.change.__path__, "gandalf.change."))
    values = [value for name in names for value in vars(importlib.import_module(name)).values()]
    patterns = [value for value in values if type(value) is type(lazy_regex(""))]
    assert len(patterns) > 100
    assert all(each.groups >= 0 for each in patterns)
