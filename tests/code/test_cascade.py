import pytest

from gandalf.code.imports.affected_uses import MAX_TRACED
from gandalf.code.imports.cascade import cascade
from gandalf.code.project import Project
from tests.support.projects import Commit

MAIL = "export const from = 1;\nexport function send(a: A) { return 1; }\n"
CALLER = 'import { send as post, from } from "./mail";\n// post()\npost(from);\nconst f = (post) => post();\n'


def cascades(base, mail):
    return cascade(Project(Commit({"mail.ts": MAIL} | base, {"mail.ts": mail}).change()))


@pytest.mark.parametrize(
    ("mail", "kind"),
    [
        (MAIL.replace("return 1", "return 2"), "body"),
        (MAIL.replace("a: A", "a: B"), "signature"),
        ("export const from = 1;\n", "removed"),
    ],
)
def test_it_names_the_export_that_changed_and_its_real_callers(mail, kind):
    (found,) = cascades({"route.ts": CALLER}, mail)
    assert (found.subject, found.kind, found.callers) == ("send (mail.ts:2)", kind, ["route.ts:3"])
    assert found.before == "function send(a: A)"


def test_an_export_that_nobody_uses_has_none():
    assert not cascades({"route.ts": 'import { from } from "./mail";\n'}, MAIL.replace("a: A", ""))


def test_past_a_number_the_users_of_a_changed_body_are_only_counted():
    (found,) = cascades({f"r{n}.ts": CALLER for n in range(MAX_TRACED + 3)}, MAIL.replace("return 1", "return 2"))
    assert len(found.callers) == MAX_TRACED
    assert found.scenario.endswith("besides these: 3.")


def test_every_caller_of_a_changed_signature_is_named():
    (found,) = cascades({f"r{n}.ts": CALLER for n in range(MAX_TRACED + 3)}, MAIL.replace("a: A", "a: B"))
    assert len(found.callers) == MAX_TRACED + 3


def test_python_callers_are_found_through_their_module():
    base = {"shop/mail.py": "def send():\n    return 1\n", "a.py": "from shop import mail\n\nmail.send()\n"}
    (found,) = cascade(Project(Commit(base, {"shop/mail.py": "def send():\n    return 2\n"}).change()))
    assert found.callers == ["a.py:3"]
