import pytest

from tests.support.projects import Commit

CHECK = "stale_caller"


def script(before, after, call="send(1, 2);", suffix="ts"):
    caller = f'import {{ send }} from "./mail";\n\n{call}\n'
    return Commit({f"mail.{suffix}": f"{before}\n", f"route.{suffix}": caller}, {f"mail.{suffix}": f"{after}\n"})


def function(parameters, body=""):
    return f"export function send({parameters}) {{ {body} }}"


def python(before, after, call="send(1, 2)"):
    base = {"mail.py": f"def send({before}):\n    pass\n", "route.py": f"from mail import send\n\n{call}\n"}
    return Commit(base, {"mail.py": f"def send({after}):\n    pass\n"})


TWO, THREE = function("a: A, b: B"), function("a: A, b: B, user: User")


def test_a_new_required_argument_is_reported_at_the_signature_and_names_the_caller():
    (finding,) = script(TWO, THREE).found(CHECK)
    assert (finding.file, finding.line, finding.severity, finding.impacted) == ("mail.ts", 1, "error", ["route.ts"])
    assert "route.ts:3 lacks `user`" in finding.explanation


@pytest.mark.parametrize(
    ("before", "after", "call"),
    [
        ("export const send = (a: A) => 1;", "export const send = async (a: A, b: B) => 1;", "await send(1);"),
        (
            "export class send { constructor(a: A) {} }",
            "export class send { constructor(a: A, b: B) {} }",
            "new send(1);",
        ),
        (function("{ to }: { to: A }"), function("{ to, by }: { to: A; by: B }"), "send({ to: 1 });"),
        (
            f"type O = {{ to: A }};{function('o: O')}",
            f"type O = {{ to: A; by: B }};{function('o: O')}",
            "send({ to });",
        ),
        (function("a: A, b?: B"), TWO, "send(1);"),
        (TWO, function("a: A"), "send(1, 2);"),
    ],
)
def test_every_kind_of_signature_counts(before, after, call):
    assert script(before, after, call).stops(CHECK) == ["mail.ts:1"]


@pytest.mark.parametrize(
    ("after", "call"),
    [
        (function("a: A, b: B, c = 1"), "send(1, 2);"),
        (function("a: A, b: B, c?: C"), "send(1, 2);"),
        (function("a: A, b: B, ...rest: C[]"), "send(1, 2);"),
        ("export function send(first: A, second: B): Promise<void> {}", "send(1, 2);"),
        ("export const send = withUser((a: A, b: B, user: User) => 1);", "send(1, 2);"),
        (f"export function send(a: A, b: B): void;\n{THREE}", "send(1, 2);"),
        (THREE, "send(...args);"),
        (THREE, "// send(1, 2);"),
        (THREE, "function other(send) { send(1, 2); }"),
    ],
)
def test_a_call_that_still_fits_or_may_is_fine(after, call):
    assert not script(TWO, after, call).found(CHECK)


def test_a_caller_that_is_updated_in_the_same_change_is_fine():
    commit = script(TWO, THREE)
    commit.writes["route.ts"] = commit.base["route.ts"].replace("1, 2", "1, 2, me")
    assert not commit.found(CHECK)


def test_a_caller_in_the_exports_own_file_counts():
    assert Commit({"mail.ts": f"{TWO}\nsend(1, 2);\n"}, {"mail.ts": f"{THREE}\nsend(1, 2);\n"}).stops(CHECK) == [
        "mail.ts:1"
    ]


def test_a_caller_behind_a_barrel_and_another_name_counts():
    base = {
        "lib/mail.ts": TWO,
        "lib/index.ts": 'export { send as deliver } from "./mail";\n',
        "route.ts": 'import { deliver as post } from "./lib";\npost(1, 2);\n',
    }
    assert Commit(base, {"lib/mail.ts": THREE}).stops(CHECK) == ["lib/mail.ts:1"]


@pytest.mark.parametrize(("element", "stops"), [("<Card title='a' />", True), ("<Card {...props} />", False)])
def test_a_new_required_prop_counts_unless_props_are_spread(element, stops):
    card = "interface Props {{ title: string; {} }}\nexport default function Card(props: Props) {{}}\n"
    base = {"card.tsx": card.format(""), "page.tsx": f'import Card from "./card";\nconst page = {element};\n'}
    assert bool(Commit(base, {"card.tsx": card.format("price: number")}).stops(CHECK)) is stops


def test_a_newly_written_call_that_does_not_fit_is_reported_at_the_call():
    commit = Commit({"mail.ts": THREE}, {"route.ts": 'import { send } from "./mail";\nsend(1, 2);\n'})
    assert commit.stops(CHECK) == ["route.ts:2"]


def test_taking_an_argument_out_of_a_long_call_counts():
    caller = 'import { send } from "./mail";\nsend(\n  1,\n  2,\n  me,\n);\n'
    commit = Commit({"mail.ts": THREE, "route.ts": caller}, {"route.ts": caller.replace("  me,\n", "")})
    assert commit.stops(CHECK) == ["route.ts:2"]


def test_a_call_that_did_not_fit_before_is_not_this_changes():
    caller = 'import { send } from "./mail";\nsend(1, 2);\n'
    assert not Commit({"mail.ts": THREE, "route.ts": caller}, {"route.ts": caller.replace("2", "3")}).found(CHECK)


def test_a_stale_call_in_a_test_is_only_pointed_out():
    commit = script(TWO, THREE)
    commit.base["mail.test.ts"] = commit.base.pop("route.ts")
    assert commit.only_remarks(CHECK)


@pytest.mark.parametrize(("body", "stops"), [("return user.email;", True), ("if (user) return user.email;", False)])
def test_javascript_stops_only_where_the_new_argument_is_surely_read(body, stops):
    commit = script(function("a, b"), function("a, b, user", body), suffix="js")
    assert commit.stops(CHECK) if stops else commit.only_remarks(CHECK)


def test_javascript_ignores_an_argument_that_is_left_over():
    assert not script(function("a, b"), function("a"), suffix="js").found(CHECK)


@pytest.mark.parametrize("after", ["a, b, user", "a, b, *, user", "a", "a, *, b"])
def test_a_python_call_that_raises_stops(after):
    assert python("a, b", after).stops(CHECK) == ["mail.py:1"]


@pytest.mark.parametrize("after", ["a, b, user=None", "a, b, **options", "*args", "x: int, y: int"])
def test_a_python_call_that_still_fits_is_fine(after):
    assert not python("a, b", after).found(CHECK)


def test_a_python_decorator_may_supply_arguments():
    commit = python("a, b", "a, b")
    commit.writes["mail.py"] = "@with_session\ndef send(session, a, b):\n    pass\n"
    assert not commit.found(CHECK)


@pytest.mark.parametrize(
    ("after", "call", "corrected"),
    [
        ("a, to", "send(1, b=2)", "send(1, to=2)"),
        ("a", "send(1, b=2)", "send(1)"),
        ("b", "send(1, 2)", "send(2)"),
    ],
)
def test_a_renamed_or_removed_parameter_has_an_exact_correction(after, call, corrected):
    assert python("a, b", after, call).corrected(CHECK) == {"route.py": f"from mail import send\n\n{corrected}\n"}


def test_an_argument_that_does_something_is_not_taken_out():
    assert not python("a, b", "a", "send(1, charge())").corrected(CHECK)
