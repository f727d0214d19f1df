"""A value from the request is loaded by `pickle`, or by another reader that can run code.

These formats name the functions that rebuild them, so the caller can run anything that the server can.

It leaves alone JSON, YAML's safe loader, and data whose signature is tested first.

In `shop/views.py`:
    def restore_cart(request):
  -     return pickle.loads(base64.b64decode(request.COOKIES["cart"]))
  +     return json.loads(base64.b64decode(request.COOKIES["cart"]))
"""

import re
from collections.abc import Iterator

from gandalf.change.regex import lazy_regex
from gandalf.checks.rules import Category, File, Message, Node, Scope, Severity, Violation
from gandalf.checks.rules.injection._flows import Hazard, flow_check, if_sent, report
from gandalf.code.flow.sinks import call_to
from gandalf.code.imports.definitions import imported_names
from gandalf.code.languages import PYTHON

_READERS = lazy_regex(
    r"(?:_?c?[pP]ickle|cloudpickle|dill|marshal|joblib)\.loads?|jsonpickle\.decode|\w+\.read_pickle"
    r"|yaml\.unsafe_load(?:_all)?|(?:serialize\.)?unserialize"
)


def _runs_code(file: File, call: Node) -> bool:
    owner, _, rest = call.dotted.partition(".")
    module, name = imported_names(file).get(owner, (owner, owner))
    dotted = f"{module}.{rest or name}" if file.language is PYTHON else call.dotted
    if file.language is PYTHON and dotted in ("yaml.load", "yaml.load_all"):
        return not re.search("Safe|Base|Full", call["arguments"].last.text)
    return bool(_READERS.fullmatch(dotted))


_HAZARD = Hazard(
    (call_to("load loads load_all decode read_pickle unsafe_load unsafe_load_all unserialize", _runs_code),),
    lambda _, arrival: if_sent(arrival),
    lambda value: Message("{value} is deserialised by a reader that can run code", value=value),
    Message("The caller chooses this text, so can run anything that the server can."),
    Message("Use JSON, or `yaml.safe_load`."),
    weak_tests=lazy_regex(r"(?i)ends_?with"),
)


@flow_check(Scope.GENERAL, Category.INJECTION, Severity.CRITICAL, _HAZARD)
def find(file: File) -> Iterator[Violation]:
    return report(file, _HAZARD)
