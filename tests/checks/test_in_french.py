import json
import re
from pathlib import Path

import pytest

from gandalf import audit as engine
from gandalf.change.unified_diff.reader import read_diff
from gandalf.errors import InputError
from gandalf.report.formats import ReportFormat, render
from gandalf.settings import parse_settings
from gandalf.translations import Language, Translator
from gandalf_cli.bundling.reading import read_change
from gandalf_cli.git.repository import Repository
from tests.review import samples
from tests.support.changes import dismissing, make_change, make_run, run_checks, stripe_key
from tests.support.model import findings, refutes
from tests.test_translations import ENGLISH

FRENCH, say = 'language = "fr"\n', Translator(Language.FR)
SETTINGS = '[checks]\ninconnu = "off"\n'
BASE = {
    "supabase/config.toml": "",
    "supabase/migrations/1_notes.sql": "create table notes (id int, corps text);\n",
    "lib/mail.ts": "export function send(a: A) {}\nexport const ancien = 1;\n",
    "lib/route.ts": 'import { send, ancien } from "./mail";\n\nsend(ancien);\n',
}
HEAD = {
    "supabase/migrations/2_tags.sql": "create table tags (id int,);\nalter table notes drop column corps;\n",
    "lib/mail.ts": "export function send(a: A, b: B) {}\n",
    "lib/cle.ts": f'const cle = "{stripe_key()}";\nconst k = process.env.NEXT_PUBLIC_STRIPE_SECRET_KEY;\n',
    "lib/casse.ts": "const = ;\n",
    "lib/cle.test.ts": "export {};\n",
    "main.go": "package main\n",
    "README.md": "Boutique\n",
    "yarn.lock": "# v1\n",
}


@pytest.fixture(scope="module")
def report():
    return run_checks(HEAD, BASE, settings=FRENCH + SETTINGS)


def strings(value):
    if isinstance(value, dict):
        return [text for key, each in value.items() if key != "priority_rule" for text in strings(each)]
    return [text for each in value for text in strings(each)] if isinstance(value, list) else [str(value)]


@pytest.mark.parametrize("format", ReportFormat)
def test_a_french_report_holds_no_english(report, format):
    assert len({each.source for each in report.findings}) >= 7
    assert report.cascade
    assert report.notes
    text = render(report, format)
    prose = text if format in (ReportFormat.TEXT, ReportFormat.MARKDOWN) else "\n".join(strings(json.loads(text)))
    assert "Un secret figure dans le code (clé stripe)" in prose
    assert ENGLISH.findall(re.sub(r"https?://\S+", "", prose)) == []


def test_what_a_program_reads_is_the_same_in_both_languages(report):
    english = run_checks(HEAD, BASE, settings=SETTINGS)
    assert (english.priority_rule, english.verdict) == (report.priority_rule, report.verdict)
    assert say.retell(report.priority_rule) != report.priority_rule
    for ours, theirs in zip(report.counted, english.counted, strict=True):
        assert {name for name, value in ours if value != getattr(theirs, name)} == {"title", "explanation", "fix"}


def test_a_switch_keeps_dismissals_and_reuses_no_assessment():
    run, changes = make_run(), [make_change(HEAD, BASE, checks_only=True, settings=each) for each in ("", FRENCH)]
    english = engine.audit(changes[0], run)
    first, again = (engine.audit(changes[1], run, dismissing(*english.counted)) for _ in range(2))
    assert (first.reused, first.findings, len(first.dismissed)) == (False, [], len(english.findings))
    assert (again.reused, again.dismissed, again.files) == (True, first.dismissed, first.files)


def test_a_changed_translation_audits_afresh(monkeypatch):
    before, read = engine._engine_digest(), Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read(path) + b"# new" * (path.name == "checks.toml"))
    assert engine._engine_digest.__wrapped__() != before


def test_the_reasons_for_dropping_a_finding_are_french(model):
    model.script(findings(samples.wrong_sign(), samples.wrong_sign("x = 1", "ailleurs.py", severity="info")))
    model.second_pass = refutes(samples.PATH, "check_quantities(order)", reason="Vérifié avant.")
    assert [each.reason for each in model.audit(samples.HEAD, samples.BASE, settings=FRENCH).dropped] == [
        "son fichier ne fait partie ni du changement ni du code qui l’entoure",
        f"réfuté par {samples.PATH}:8\xa0: Vérifié avant.",
    ]


def test_the_clients_notes_take_the_language_of_whoever_audits(repo):
    base = repo.commit({".gandalf.toml": 'fail_on = "x"\ncolour = 1\npaths = ["nulle/"]\n'})
    head = repo.commit({".gandalf.toml": "", "a.py": "a = 1\n"})
    sent = json.loads(read_change(Repository.find(repo.path), base, head).bundle.model_dump_json())["notes"]
    notes = run_checks({"a.py": "a = 1\n"}, settings=FRENCH, notes=sent).notes
    assert len(notes) == len(sent) == 4
    assert all(map(ENGLISH.search, sent))
    assert ENGLISH.findall(" ".join(notes)) == []


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (read_diff, "bonjour"),
        (read_diff, "--- a/a\n+++ b/a\n@@ -1,3 +1,3 @@\n-a\n"),
        (read_diff, "diff --cc a\n"),
        (parse_settings, 'max_tokens = 1\nfail_on = "x"\nlangage = 1\ntemperature = 1\nenabled = 7\nproject = "a b"'),
        (parse_settings, 'paths = ["!"]\n[[dismissed]]\nfingerprint = "x"\n'),
    ],
)
def test_a_refused_diff_or_setting_is_explained_in_french(read, text):
    with pytest.raises(InputError) as refusal:
        read(text)
    assert ENGLISH.search(str(refusal.value))
    assert ENGLISH.findall(say.tell(refusal.value)) == []
