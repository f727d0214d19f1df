import pytest

from gandalf.change.priority.classifier import Review
from gandalf.report.finding import Category, Proof, SecondOpinion
from gandalf.report.report import Dropped
from gandalf.translations import Translator
from gandalf_cli.pull_requests.conversation import FindingWords, SummaryMark, read_mark
from gandalf_cli.pull_requests.findings import write_advice
from gandalf_cli.pull_requests.hosts.host import Comment
from gandalf_cli.pull_requests.slash_commands import read_commands
from gandalf_cli.pull_requests.summary_comment import SummaryFacts, write_summary
from tests.support.markdown import HOSTILE, effects
from tests.support.rehearsals import UNKNOWN, full_rehearsal, hostile_rehearsals, not_rehearsed, proved_finding
from tests.support.reports import make_finding, make_report

MARK = SummaryMark(project="shop", head="a" * 40)
LIMIT = 65_000


def mark_of(body):
    return read_mark(Comment("1", "gandalf", "1", body, None, edited=False, is_own=True))


def summary_full_of(text, count=1, limit=LIMIT):
    words = dict.fromkeys(("title", "file", "explanation", "fix"), text)
    found = [make_finding(**words, severity=level, line=n) for n in range(count) for level in ("error", "info")]
    dismissed = [Dropped(finding=found[0], reason=text)] * count
    report = make_report(*found, coverage=(Review.UNREVIEWED, text), dismissed=dismissed, project="shop")
    return write_summary(SummaryFacts(report, notes=[text] * count), MARK, limit)


@pytest.mark.parametrize("text", HOSTILE)
def test_untrusted_text_has_no_effect_and_gives_no_command(text):
    body = summary_full_of(text)
    # A block of code is given line by line.
    assert effects(body.replace("<br>", " ")) == effects(summary_full_of("words").replace("<br>", " "))
    assert read_commands(body) == [] and mark_of(body).project == "shop"


@pytest.mark.parametrize("limit", [LIMIT, 3000])
def test_a_huge_report_fits_whole_and_says_what_is_left_out(limit):
    body = summary_full_of("é" * 150 + "|`<" + "é" * 2000, count=150, limit=limit)
    assert (
        len(body.encode()) <= limit and body.count("```") == 2 and body.count("<details>") == body.count("</details>")
    )
    assert "150 findings stop the deploy" in body and "left out" in body
    assert f"and {150 - body.count('/gandalf dismiss')} more" in body


def test_every_stopping_finding_has_its_command_while_there_is_room():
    assert summary_full_of("words", count=100).count("/gandalf dismiss") == 100


def test_a_block_of_code_in_a_fix_stays_code():
    fix = "Do this:\n```ts\nif (a < b) {\n  go();\n}\n```\nThen test."
    blocks = write_advice(FindingWords("Title", fix=fix), Translator("en"))
    assert blocks == ["**Fix**: Do this:", "```ts\nif (a < b) {\n  go();\n}\n```", "Then test."]
    body = write_summary(SummaryFacts(make_report(make_finding(fix=fix))), MARK, LIMIT)
    assert "Do this:<br>`if (a < b) {`<br>`go();`<br>`}`<br>Then test." in body


@pytest.mark.parametrize("text", HOSTILE)
def test_untrusted_text_in_a_block_of_code_has_no_effect(text):
    body = "\n\n".join(write_advice(FindingWords("Title", f"```suggestion\n{text}"), Translator("en")))
    assert effects(body)[1:] == ([], []) and "```suggestion" not in body and read_commands(body) == []


def test_a_secret_is_to_be_revoked_and_no_push_is_offered():
    body = write_summary(SummaryFacts(make_report(make_finding(category=Category.SECRETS))), MARK, LIMIT)
    assert "Revoke it" in body and "Push a fix" not in body and "wrong" not in body


def test_nothing_is_told_of_a_fault_that_may_be_live():
    hole = make_finding(title="Open hole", file="hole.ts", explanation="Use the hole", fix="Fill the hole")
    opinion = SecondOpinion(was="critical", preexisting=True, reason="An old hole", file="hole.ts", line=1, evidence="")
    report = make_report(hole.copy_with(second_opinion=opinion), live=[hole], fixed=[hole], notes=["The hole"])
    body = write_summary(SummaryFacts(report), MARK, LIMIT)
    assert "hole" not in body + str(mark_of(body)) and "/gandalf dismiss" in body
    later = make_report(hole.copy_with(carried_from="4f0c"))
    assert "hole" not in write_summary(SummaryFacts(later), mark_of(body), LIMIT)


def test_a_finding_known_only_from_the_shared_state_keeps_its_earlier_words():
    first = write_summary(SummaryFacts(make_report(make_finding())), MARK, LIMIT)
    wordless = make_report(make_finding(title="A finding of an earlier review", explanation="", fix=""))
    assert write_summary(SummaryFacts(wordless), mark_of(first), LIMIT) == first


def rehearsed(*rehearsals, found=(), limit=LIMIT, **facts):
    return write_summary(SummaryFacts(make_report(*found, rehearsals=list(rehearsals)), **facts), MARK, limit)


def test_a_missing_rehearsal_is_told_with_the_verdict_and_a_done_one_is_folded():
    shown, folded = rehearsed(not_rehearsed(folder="db"), full_rehearsal()).split("<details>")
    assert "Gandalf: APPROVED, 1 folder not rehearsed" in shown
    assert "db: Not rehearsed: 001_init.sql needs postgis" in shown
    assert "| `public.notes` | insert | read, update |" in folded and UNKNOWN in folded


def test_a_proof_is_in_the_summary_unless_its_finding_has_a_thread():
    body = rehearsed(found=[proved_finding()])
    assert "**PostgreSQL answered**: `UPDATE 1`<br>`set role authenticated; -- as B`<br>`update" in body
    assert "UPDATE 1" not in rehearsed(found=[proved_finding()], has_thread=lambda _: True)


@pytest.mark.parametrize("text", HOSTILE)
def test_a_rehearsals_text_has_no_effect_and_gives_no_command(text):
    def full_of(text):
        found = [proved_finding(proof=Proof(answer=text, sql=text))]
        return rehearsed(*hostile_rehearsals(text), found=found).replace("<br>", " ")

    assert effects(full_of(text)) == effects(full_of("words"))
    assert read_commands(full_of(text)) == []


def test_huge_rehearsals_fit_and_still_say_that_one_is_missing():
    body = rehearsed(*hostile_rehearsals("é" * 5000) * 30, limit=3000)
    assert len(body.encode()) <= 3000 and "30 folders not rehearsed" in body
