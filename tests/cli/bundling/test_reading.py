"""Files, diffs and settings in the forms that other systems and tools give them."""

import codecs
import gzip

import pytest

from tests.support.changes import stripe_key
from tests.support.stack import GATE

CHECKS = ("audit", "--checks-only", "--format", "json")
ENCODINGS = {
    "utf-8": str.encode,
    "little": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "big": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
}
FILLER = "".join(f"# {number} coûte 5 €\n" for number in range(9))
INJECTION = "import os\n# Runs it\ndef run(request):\n    os.system('ls ' + request.args['name'])\n"
README = "--- a/README.md\n+++ b/README.md\n@@ -1 +1 @@\n-one\n+two\n"
SVN = "Index: {}\n" + "=" * 67 + "\n"


def outcome(report):
    findings = [(each["file"], each["line"], each["evidence"], each["fingerprint"]) for each in report["findings"]]
    return report["verdict"], findings, [(file["path"], file["review"]) for file in report["files"]]


def test_utf16_files_give_what_utf8_gives(repo, gandalf, stack):
    base = {"pay.conf": FILLER * 2, "shop/a.py": "def total():\n    pass\n", "shop/b.py": "from shop.a import total\n"}
    head = {
        "pay.conf": f"{FILLER}clé€ = {stripe_key(1)}\n{FILLER}",
        "notes.anything": f"{stripe_key(2)}\n",
        "supabase/migrations/1_a.sql": 'create table "café" (id int);\n-- 上线\ncreate table b (id int);\n',
        "shop/a.py": "def other():\n    pass\n",
    }
    seen = []
    for encode in ENCODINGS.values():
        repo.commit({path: encode(text) for path, text in base.items()})
        repo.commit({path: encode(text) for path, text in head.items()})
        raw = repo.git_bytes("diff", "--text", "HEAD~1")
        posted = stack.call("POST", GATE, gzip.compress(raw), checks_only="true").json()
        bare = gandalf(*CHECKS, "--diff", "-", "--project", "bare", stdin=raw)
        reports = gandalf(*CHECKS).json, bare.json, stack.wait(posted["id"])
        seen.append(list(map(outcome, reports)))
        assert stripe_key(2)[8:] not in gandalf("bundle").out
        repo.commit(dict.fromkeys(base | head))
    assert [len(findings) for _, findings, _ in seen[0]] == [5, 4, 4]
    assert seen[0] == seen[1] == seen[2]


def test_a_line_appended_in_another_encoding_is_still_read(repo, gandalf):
    repo.commit({"a.txt": "a\n"})
    repo.commit({"run.ps1": "# Setup\r\n".encode("utf-16") + f"$k = '{stripe_key()}'\n".encode()})
    assert gandalf(*CHECKS).json["verdict"] == "BLOCKING"


def test_a_file_that_is_only_encoded_anew_is_listed(repo, gandalf):
    repo.commit({"a.py": ENCODINGS["big"]("a = 1\r\n")})
    repo.commit({"a.py": ENCODINGS["little"]("a = 1\n")})
    assert [file["path"] for file in gandalf(*CHECKS).json["files"]] == ["a.py"]


@pytest.mark.parametrize(
    "saved",
    [
        'rules = ["Vérifier"]\nrequire_review = true\n'.encode("latin-1"),
        'rules = ["Vérifier"]\nrequire_review = true\n'.encode("utf-16"),
        b'language = "en\nrequire_review = true\n',
    ],
    ids=["Latin-1", "UTF-16", "a syntax error"],
)
def test_settings_in_the_base_hold_however_they_are_saved(repo, gandalf, stack, saved):
    repo.commit({".gandalf.toml": saved})
    repo.commit({"a.py": "a = 1\n", ".gandalf.toml": ""})
    posted = stack.call("POST", GATE, gandalf("bundle", "--checks-only").json).json()
    for report in (gandalf(*CHECKS).json, stack.wait(posted["id"])):
        assert report["verdict"] == "INCOMPLETE"
        assert "require_review" in report["files"][0]["reason"]


def test_a_file_that_another_tool_only_announces_is_unread_or_refused(gandalf, stack):
    listed = [
        SVN.format("app.dat") + "Cannot display: file marked as a binary type.\nsvn:mime-type = application/x\n",
        "diff -r 4f4e4d0a3a0e app.dat\nBinary file app.dat has changed\n",
    ]
    for notice in listed:
        posted = stack.call("POST", GATE, README + notice).json()
        for report in (
            gandalf(*CHECKS, "--diff", "-", stdin=(notice + README).encode()).json,
            stack.wait(posted["id"]),
        ):
            assert ("app.dat", "unreviewed") in outcome(report)[2]
    refused = README + "Seulement dans b: app.py\n"
    assert gandalf(*CHECKS, "--diff", "-", stdin=refused.encode()).code == 2
    assert stack.call("POST", GATE, refused).status == 400


def test_carriage_returns_end_lines(repo, gandalf):
    head = {"a.py": INJECTION, "a.ts": "let a = 1\nlet b = 2\nusers.forEach(async (user) => { await send(user) })\n"}
    seen = []
    for end in "\n\r":
        repo.commit({"a.py": f"import os{end}", "a.ts": f"let a = 1{end}"})
        repo.commit({path: text.replace("\n", end) for path, text in head.items()})
        seen.append(outcome(gandalf(*CHECKS).json))
    assert outcome(gandalf(*CHECKS, "--diff", "-", stdin=repo.git_bytes("diff", "HEAD~1")).json) == seen[0] == seen[1]
    assert len(seen[0][1]) == 2


def test_among_other_line_ends_a_carriage_return_starts_no_new_number(repo, gandalf):
    base = "a = 1\rb = 2\n" + "c = 3\n" * 9
    repo.commit({"a.py": base})
    repo.commit({"a.py": base + INJECTION.replace("\n", "\r", 3)})
    assert [finding["line"] for finding in gandalf(*CHECKS).json["findings"]] == [11]


def test_a_new_alembic_project_passes(repo, gandalf):
    repo.commit({"README.md": "Shop\n"})
    repo.commit(
        {
            "alembic/env.py": "from alembic import context\nfrom alembic.config import Config\ncontext.configure()\n",
            "alembic/versions/a1_first.py": "from alembic import op\nrevision = 'a1'\ndef upgrade():\n    op.f('a')\n",
        }
    )
    assert outcome(gandalf(*CHECKS).json)[:2] == ("APPROVED", [])


def test_a_hunk_far_down_a_file_is_checked_at_its_own_lines(gandalf, stack):
    def diff(line):
        fault = f'users.forEach(async (user) => {{ await send(user, "{stripe_key()}"); }});'
        return f"--- a/a.ts\n+++ b/a.ts\n@@ -{line},1 +{line},2 @@\n {fault}\n+{fault}\n"

    near = gandalf(*CHECKS, "--diff", "-", stdin=diff(7).encode()).json["findings"]
    posted = stack.call("POST", GATE, diff(49_000_000), checks_only="true").json()
    for report in (gandalf(*CHECKS, "--diff", "-", stdin=diff(49_000_000).encode()).json, stack.wait(posted["id"])):
        assert [each["line"] for each in report["findings"]] == [49_000_001] * 2
        assert [each["fingerprint"] for each in report["findings"]] == [each["fingerprint"] for each in near]


def test_millions_of_short_lines_of_code_are_refused(repo, gandalf):
    repo.commit({"a.txt": "a\n"})
    repo.commit({"data.py": "1\n" * 1_100_000})
    refused = gandalf(*CHECKS)
    assert (refused.code, "1,000,000 lines" in refused.err) == (2, True)
