"""Seeded properties of the diff reader against real git, of redaction and of fingerprints."""

import string
import tempfile
from pathlib import Path

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from gandalf.change.secrets import redact
from gandalf.change.unified_diff.reader import decode_diff, read_diff
from gandalf.change.unified_diff.writer import write_diff
from gandalf.errors import InputError
from gandalf.report.fingerprint import make_fingerprint
from tests.support.changes import found, random_text, stripe_key
from tests.support.repo import Repo

seeded = settings(derandomize=True, deadline=None, database=None)

AWKWARD = ["", " ", "-- a/x", "++ b/x", "@@ -1 +1 @@", "diff --git a/x b/x", "\\ No newline", "- ", "\x0c", "a\u2028b"]
rows = st.lists(st.sampled_from(AWKWARD) | st.text("abc é", max_size=4), max_size=14)
texts = st.builds(lambda lines, end: "\n".join(lines) + end, rows, st.sampled_from(["", "\n"]))
names = st.sampled_from(["a/x.ts", "b/x.ts", "x y.ts", "a b/c.ts", "é.py", 'q"\\.ts', "[id]/p.tsx", "t\tab", "n\nl"])
trees = st.dictionaries(names, texts, max_size=4)


def lines(text):
    return text.removesuffix("\n").split("\n") if text else []


def apply(files, tree):
    result = {path: lines(text) for path, text in tree.items()}
    for file in files:
        result.pop(file.old_path, None)
    for file in (file for file in files if file.status != "deleted"):
        kept = lines(tree.get(file.old_path, ""))
        for line in reversed(file.removed):
            assert kept.pop(line.old - 1) == line.text
        for line in file.added:
            kept.insert(line.new - 1, line.text)
        result[file.path] = kept
    return result


@settings(seeded, max_examples=60)
@given(trees, trees, st.sampled_from(["-U0", "-U1", "-U3"]))
def test_what_is_read_from_git_turns_the_base_into_the_head(base, head, context):
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo.create(Path(folder) / "repo")
        repo.commit(base)
        repo.commit(dict.fromkeys(base) | head)
        files = read_diff(decode_diff(repo.git_bytes("diff", context, "HEAD~1", "HEAD")))
    assert apply(files, base) == {path: lines(text) for path, text in head.items()}
    assert write_diff(read_diff(write_diff(files))) == write_diff(files)
    assert apply(read_diff(write_diff(files)), base) == apply(files, base)


@settings(seeded, max_examples=300)
@given(st.lists(st.sampled_from([*AWKWARD, "--- a/x", "+++ b/x", "+a", "-a", "@@ -0,0 +1 @@", "new file mode 100644"])))
def test_any_text_is_read_or_refused(parts):
    try:
        files = read_diff("\n".join(parts))
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert files or not "".join(parts).strip()


around = st.text(string.printable, max_size=60)


@settings(seeded, max_examples=300)
@given(around, st.sampled_from(" \n\"'=:("), st.integers(0, 10**6), around, st.sampled_from(["a.ts", ".env", "a.md"]))
def test_redaction_removes_the_key_keeps_the_lines_and_is_stable(before, gap, seed, after, path):
    key = stripe_key(seed)
    text = f"{before}{gap}{key} {after}"
    clean = redact(text, path)
    assert key[8:] not in clean
    assert clean.count("\n") == text.count("\n")
    assert redact(clean, path) == clean


@settings(seeded, max_examples=25)
@given(st.integers(0, 30), st.integers(0, 8), st.integers(1, 1000))
def test_a_fingerprint_follows_its_code_and_differs_with_the_secret(above, indent, seed):
    def mark(key, above=0, indent=0):
        text = "log();\n" * above + " " * indent + f'const key = "{key}";\n'
        return found("hardcoded_secret", {"pay.ts": text})[0].fingerprint

    assert mark(stripe_key(), above, indent) == mark(stripe_key()) != mark(stripe_key(seed))


parts = st.tuples(st.text("ab/", max_size=3), st.text("ab", max_size=2), st.text("ab1", max_size=3), st.integers(0, 11))


@seeded
@given(parts, parts)
def test_different_findings_have_different_fingerprints(one, other):
    assume(one != other)
    assert make_fingerprint(*one) != make_fingerprint(*other)


@seeded
@given(st.integers(0, 10**6))
def test_an_env_file_keeps_no_value(seed):
    value = random_text(12, seed)
    assert value not in redact(f"A={value}\nexport B='{value}' # note\n# C={value}\nD=\"x\n{value}\"\n", ".env.local")
