from gandalf.report.formats import text
from tests.support.changes import run_checks


def test_a_command_that_ends_a_note_is_not_wrapped():
    report = run_checks({"a.ts": "go();\n"})
    for length in range(60, 100):
        noted = report.model_copy(update={"notes": [f"{'x' * length} Record one: gandalf deployed REV"]})
        assert "gandalf deployed REV\n" in text.write(noted)
