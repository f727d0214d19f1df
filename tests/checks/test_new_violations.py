"""Only what a change introduces is reported."""

import pytest

from gandalf.audit import audit
from tests.support.changes import found, make_change, make_run

CHECK = "async_callback"
FAULT = "export async function sendAll(users) {\n  users.forEach(async (user) => { await send(user); });\n}\n"
MENDED = "export async function sendAll(users) {\n  for (const user of users) await send(user);\n}\n"


@pytest.mark.parametrize(
    "head",
    [
        pytest.param({"a.ts": "const limit = 1;\n" + FAULT}, id="moved down"),
        pytest.param(
            {"a.ts": FAULT.replace("{ await send(user); }", "{\n    await send(user)\n  }")}, id="reformatted"
        ),
        pytest.param({"a.ts": FAULT.replace("user", "member")}, id="variables renamed"),
        pytest.param({"a.ts": FAULT.replace("send(user)", "send(user, subject)")}, id="edited inside"),
        pytest.param({"a.ts": None, "b.ts": FAULT}, id="file renamed"),
        pytest.param({"a.ts": "export {};\n", "b.ts": FAULT}, id="moved to another file"),
    ],
)
def test_an_old_fault_is_not_reported_again(head):
    assert found(CHECK, head, {"a.ts": FAULT}) == []


def test_a_copy_of_an_old_fault_is_new():
    findings = found(CHECK, {"a.ts": FAULT + FAULT.replace("sendAll", "sendMore")}, {"a.ts": FAULT})
    assert [finding.line for finding in findings] == [5]


def test_a_fault_is_not_excused_by_another_that_is_mended():
    other = "export async function charge(orders) {\n  orders.forEach(async (one) => { await pay(one.id, 1); });\n}\n"
    findings = found(CHECK, {"a.ts": MENDED, "b.ts": other}, {"a.ts": FAULT})
    assert [finding.file for finding in findings] == ["b.ts"]


def test_a_change_can_break_a_line_that_it_does_not_touch():
    code = "function allowed(id) { return ask(id); }\n\n\n\n\nexport const wipe = (id) => { if (allowed(id)) go(); };\n"
    findings = found("missing_await", {"a.ts": "async " + code}, {"a.ts": code})
    assert [finding.line for finding in findings] == [6]


@pytest.mark.parametrize("text", [f"/* {FAULT} */", f"const sample = `{FAULT}`;"])
def test_a_comment_or_a_string_is_no_code(text):
    assert found(CHECK, {"a.ts": text}) == []


@pytest.mark.parametrize("path", ["tests/a.ts", "a.spec.ts", "vendor/a.js", "public/a.min.js"])
def test_code_that_is_not_the_products_is_left_alone(path):
    assert found(CHECK, {path: FAULT}) == []


def test_a_route_is_checked_whatever_its_folder_is_called():
    assert len(found(CHECK, {"app/api/test/route.ts": FAULT})) == 1


def test_a_bare_diff_gives_the_finding_without_a_correction():
    padding = "const a = 1;\n" * 10
    [finding] = found(CHECK, {"a.ts": padding + FAULT}, {"a.ts": padding + MENDED}, bare=True)
    assert (finding.line, finding.edits) == (12, [])


def test_a_correction_finds_its_place_after_text_that_is_not_ascii():
    text = f"// Déjà envoyé 🙂\n{FAULT}"
    [finding] = found(CHECK, {"a.ts": text})
    [edit] = finding.edits
    assert "  await Promise.all([...users].map(async (user) => {" in text.replace(edit.search, edit.replace)


def test_a_syntax_error_elsewhere_hides_nothing():
    assert len(found(CHECK, {"a.ts": FAULT + "const = ;\n"})) == 1


@pytest.mark.parametrize("debug", ["", "1"])
def test_a_file_check_that_crashes_spares_the_others_and_cannot_pass(monkeypatch, capsys, debug):
    monkeypatch.setenv("GANDALF_DEBUG", debug)
    monkeypatch.setattr("gandalf.checks.rules.control_flow.missing_await.is_awaited", lambda _call: 1 / 0)
    report = audit(make_change({"a.ts": FAULT}, checks_only=True), make_run())
    assert [finding.source for finding in report.findings] == [f"check:{CHECK}"]
    assert not report.complete
    assert "missing_await failed (ZeroDivisionError)" in report.files[0].reason
    assert "division by zero" not in report.model_dump_json()
    assert ("division by zero" in capsys.readouterr().err) == bool(debug)
