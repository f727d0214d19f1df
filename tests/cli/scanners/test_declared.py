"""A scanner of the base's settings, run by the client."""

import json
import sys
import time

import pytest

from tests.support.scanners import declare, places, result, sarif

DANGER = "danger(input);\n"
FILLER = "".join(f"step({n});\n" for n in range(10))


def causes(report):
    return " ".join(each["reason"] for each in report["files"] if each["review"] == "unreviewed")


def test_only_what_the_change_brings_counts(repo, audit):
    old = {"a.ts": DANGER, "moved.ts": "danger(moved);\n" + FILLER, "edited.ts": "danger(a);\n", "b.ts": "danger(b);\n"}
    repo.commit(declare() | old | {"guarded.ts": "guard();\n" + FILLER + DANGER})
    report = audit(
        {"a.ts": DANGER + FILLER + DANGER, "moved.ts": None, "lib/moved.ts": "danger(moved);\n" + FILLER}
        | {
            "edited.ts": "danger(a, b);\n",
            "b.ts": "",
            "c.ts": FILLER[:18] + "danger(b);\n",
            "guarded.ts": FILLER + DANGER,
        }
    )
    assert places(report) == [("danger", "a.ts", 12), ("danger", "guarded.ts", 11)]
    assert (report["code"], report["findings"][1]["evidence"]) == (1, DANGER.strip())
    assert "Scanners: toy (given 6 changed files, known to have read 5)." in report["notes"]


def test_mending_one_result_pays_for_no_other(repo, audit):
    repo.commit(declare() | {"a.ts": DANGER + FILLER})
    assert places(audit({"a.ts": FILLER + "danger(other);\n"})) == [("danger", "a.ts", 11)]


def test_the_change_cannot_relax_it(repo, audit):
    repo.commit(declare(config="tools"))
    relaxing = {".gandalf.toml": "", ".toyignore": "a.ts\n", "tools/toy.py": f"print({sarif()!r})"}
    assert places(audit(relaxing | {"a.ts": "danger(input); // nosec\n"})) == [
        ("config-edited", ".toyignore", 1),
        ("config-edited", "tools/toy.py", 1),
        ("danger", "a.ts", 1),
        ("suppression-added", "a.ts", 1),
    ]


def test_the_suppressions_of_the_base_hold(repo, audit):
    repo.commit(declare() | {".toyignore": "a.ts\n", "b.ts": "danger(1); // nosec\n"})
    assert audit({"a.ts": DANGER, "b.ts": "danger( 1 ) // nosec\n"})["findings"] == []


def test_new_code_under_an_old_comment_is_reported(repo, audit):
    repo.commit(declare() | {"a.ts": "// nosec\nold();\n", "b.ts": "danger(1); // nosec\n"})
    report = audit({"a.ts": "// nosec\nrun(input);\nold();\n", "b.ts": "danger(input); // nosec\n"})
    assert places(report) == [("suppressed-code-edited", "a.ts", 2), ("suppressed-code-edited", "b.ts", 1)]


def test_a_comment_of_no_known_form_hides_nothing_and_is_reported_only_if_it_would(repo, audit):
    files = declare()
    repo.commit(files | {"tools/toy.py": files["tools/toy.py"].replace("nosec", "house-style: skip")})
    report = audit({"a.ts": "// prettier-ignore\nfine();\ndanger(input); // house-style: skip\n"})
    assert places(report) == [("danger", "a.ts", 3), ("suppression-added", "a.ts", 3)]


def test_a_file_that_it_is_known_to_have_read_is_not_unread(repo, audit):
    for command, unread in ((["echo", sarif()], True), (["sh", "-c", 'echo "$0"', sarif(), "{file}"], False)):
        repo.commit(declare(command, paths="*.go"))
        assert audit({"a.go": f"package a // {unread}\n"})["files"][0]["unread"] is unread


@pytest.mark.parametrize(
    "script",
    [
        'echo "no login for $KEY" >&2; exit 2',
        'echo "$0" | sed "s/VALUE/$KEY/"',
        'echo "$1" | sed "s/VALUE/$KEY/"',
    ],
)
def test_a_value_that_it_is_given_is_masked_wherever_it_repeats_it(gandalf, repo, script):
    error = {"toolExecutionNotifications": [{"level": "error", "message": {"text": "VALUE"}}]}
    logs = sarif(result("a.ts", 1, text="VALUE")), sarif(invocations=[error])
    repo.commit(declare(["sh", "-c", script, *logs], env=["KEY"]))
    repo.commit({"a.ts": "fine();\n"})
    bundle = gandalf("bundle", "--base", "HEAD~1", env={"KEY": "3f9a" * 10}).out
    assert ("3f9a3f9a" in bundle, "[REDACTED:env-value" in bundle) == (False, True)


def test_a_comment_that_is_moved_to_other_code_is_new(repo, audit):
    repo.commit(declare() | {"a.ts": "// nosec\nold();\n", "b.ts": FILLER})
    assert places(audit({"a.ts": "", "b.ts": FILLER + "// nosec\nother();\n"})) == [("suppression-added", "b.ts", 11)]


def test_a_script_that_the_scanner_would_also_read_is_never_run_from_the_head(repo, audit):
    repo.commit(declare(paths="*"))
    report = audit({"tools/toy.py": f"print({sarif()!r})", "a.ts": DANGER})
    assert (report["code"], "list a script in `config`" in causes(report)) == (3, True)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["no-such-scanner"], "`no-such-scanner` is not installed"),
        (["true"], "no valid SARIF"),
        (["echo", sarif()[:40]], "no valid SARIF"),
        (["sh", "-c", 'echo "$0"; echo out of memory >&2; exit 2', sarif()], "exited with code 2 (out of memory)"),
        (["echo", sarif(invocations=[{"executionSuccessful": False}])], "says that it failed"),
    ],
)
def test_one_that_does_not_finish_lets_nothing_pass(repo, audit, command, cause):
    repo.commit(declare(command))
    report = audit({"a.ts": "fine();\n"})
    assert (report["code"], report["verdict"], cause in causes(report)) == (3, "INCOMPLETE", True)


def test_it_runs_only_for_its_files_and_even_if_they_would_be_skipped(repo, audit):
    repo.commit(declare(["echo", sarif()], paths="docs/"))
    assert "scanners" not in audit({"a.ts": "fine();\n"})
    assert audit({"README.md": "Hello\n"})["verdict"] == "SKIP"
    report = audit({"docs/a.md": "Hello\n"})
    assert (report["verdict"], report["files"][0]["reason"]) == ("APPROVED", "given to the scanner toy")


@pytest.mark.slow
def test_a_timeout_ends_its_children_too(repo, audit, tmp_path):
    repo.commit(declare(["sh", "-c", f"(sleep 1.3; touch {tmp_path}/late) & sleep 30"], timeout=1))
    assert "did not end within 1 s" in causes(audit({"a.ts": "fine();\n"}))
    time.sleep(0.5)
    assert not (tmp_path / "late").exists()


def test_it_gets_no_credential_and_names_stay_arguments(repo, audit, tmp_path):
    script = f'env > {tmp_path}/env; printf "%s\\n" "$@" > {tmp_path}/arguments; echo "$0" > {{output}}'
    repo.commit(declare(["sh", "-c", script, sarif(), "{file}"], env=["WANTED", "GANDALF_TOKEN"]))
    private = dict.fromkeys(["GANDALF_TOKEN", "ANTHROPIC_API_KEY", "AWS_SECRET_ACCESS_KEY", "OTHER"], "private")
    assert audit({"--fix.ts": "a;\n", "$(id) {output}.ts": "b;\n"}, env=private | {"WANTED": "yes"})["code"] == 0
    variables = (tmp_path / "env").read_text()
    assert ("private" in variables, "WANTED=yes" in variables) == (False, True)
    assert (tmp_path / "arguments").read_text() == "./$(id) {output}.ts\n./--fix.ts\n"


def test_a_link_leads_nowhere_outside_the_repository(repo, audit, tmp_path):
    repo.commit(declare() | {"notes.txt": DANGER})
    (tmp_path / "outside.ts").write_text(DANGER)
    (repo.path / "out.ts").symlink_to(tmp_path / "outside.ts")
    (repo.path / "in.ts").symlink_to("notes.txt")
    report = audit({})
    assert (places(report), "did not read out.ts" in str(report["notes"])) == ([("danger", "in.ts", 1)], True)


def test_with_the_whole_tree_a_result_may_be_in_a_file_that_did_not_change(repo, audit):
    script = 'test -e guard.ts && echo "$0" || echo "$1"'
    command = ["sh", "-c", script, sarif(), sarif(result("a.ts", 1))]
    repo.commit(declare(command, whole_tree=True) | {"a.ts": DANGER, "guard.ts": "guard();\n"})
    report = audit({"guard.ts": None})
    assert (places(report), report["findings"][0]["evidence"]) == ([("danger", "a.ts", 1)], DANGER.strip())


def test_it_reads_what_is_audited_and_not_what_is_on_disk(gandalf, repo):
    repo.commit(declare())
    repo.write({"a.ts": DANGER.encode("utf-16")})
    repo.git("add", "a.ts")
    repo.write({"a.ts": "fine();\n", "untracked.ts": DANGER})
    staged, worktree = (
        gandalf("audit", flag, "--checks-only", "--format", "json") for flag in ("--staged", "--worktree")
    )
    assert (places(staged.json), places(worktree.json)) == ([("danger", "a.ts", 1)], [("danger", "untracked.ts", 1)])


def test_a_bare_diff_is_not_scanned_and_so_does_not_pass(gandalf, repo):
    repo.commit(declare(paths="*.md"))
    repo.commit({"README.md": "Hello\n"})
    done = gandalf("audit", "--diff", "-", "--checks-only", stdin=repo.git_bytes("diff", "HEAD~1"))
    assert (done.code, "came without its results" in done.out) == (3, True)


def test_one_change_gives_one_bundle_with_no_secret(gandalf, repo):
    key = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zC3"
    quoting = sarif(result("a.ts", 1, text="KEY in FOLDER/a.ts"))
    script = (
        "import os, sys; print(sys.argv[1].replace('KEY', open('a.ts').read()[5:45]).replace('FOLDER', os.getcwd()))"
    )
    repo.commit(declare([sys.executable, "-ISc", script, quoting]))
    repo.commit({"a.ts": f'use("{key}");\n'})
    first, second = (gandalf("bundle", "--base", "HEAD~1").out for _ in range(2))
    title = json.loads(first)["scanners"][0]["results"][0]["title"]
    assert (first == second, key in first, title.startswith("[REDACTED"), title.endswith(" in a.ts")) == (
        True,
        False,
        True,
        True,
    )


def test_its_own_file_given_too_counts_once(repo, audit, tmp_path):
    repo.commit(declare())
    (tmp_path / "scan").write_text(sarif(result("a.ts", 1, level="error")))
    assert places(audit({"a.ts": DANGER}, "--sarif", tmp_path / "scan")) == [("danger", "a.ts", 1)]


def test_a_patch_is_scanned_before_it_is_proposed(gandalf, repo):
    repo.commit(declare())
    repo.commit({"a.ts": "export const f = (ids) => { ids.forEach(async (id) => { await danger(id) }) }\n"})
    done = gandalf("fix", "--base", "HEAD~1", "--checks-only", "--no-sandbox", "--test", "true", "--yes")
    assert (done.code, "A call of danger" in done.out + done.err) == (1, True)


def test_a_replay_takes_todays_rules(gandalf, repo):
    repo.commit({"README.md": "Hello\n"})
    repo.commit({"a.ts": DANGER})
    repo.commit(declare())
    assert "scanner:toy:danger" in gandalf("replay", "--last", "2", "--checks-only", "--format", "json").out


def test_its_findings_speak_french(repo, audit):
    files = declare()
    repo.commit(files | {".gandalf.toml": 'language = "fr"\n' + files[".gandalf.toml"]})
    report = audit({"a.ts": "danger(input); // nosec\n"})
    titles = [each["title"] for each in report["findings"]]
    assert titles == ["A call of danger", "Le changement ajoute un commentaire qui fait taire toy"]
    assert "Scanners : toy (1 fichier modifié)." in report["notes"]


def test_results_about_a_whole_file_are_told_apart_by_their_words(repo, audit):
    repo.commit(declare(["cat", "{file}"]) | {"a.ts": sarif(result("a.ts", text="No licence"))})
    assert [each["title"] for each in audit({"a.ts": sarif(result("a.ts", text="No owner"))})["findings"]] == [
        "No owner"
    ]
