"""`--sarif`: the results that an earlier step wrote."""

import codecs
import gzip
import json
from pathlib import Path

import pytest

from gandalf.change.unified_diff.reader import read_diff
from gandalf_cli.scanners.sarif_files import read_sarif_files
from tests.support.scanners import places, result, sarif

PATH = "apps/my shop/é.ts"
ENCODED = "apps/my%20shop/%C3%A9.ts"
OLD, NEW = 1, 2
REAL = Path(__file__).parents[2] / "service/findings/scans"


def diff(*rows, path=PATH):
    old, new = (sum(row[0] != sign for row in rows) for sign in "+-")
    return f"--- a/{path}\t\n+++ b/{path}\t\n@@ -1,{old} +1,{new} @@\n" + "".join(f"{row}\n" for row in rows)


@pytest.fixture
def read(tmp_path):
    def run(log, change=None):
        (tmp_path / "scan").write_bytes(log if isinstance(log, bytes) else log.encode())
        files = read_diff(change or diff(" danger(1);", "+danger(2);"))
        texts = {file.path: file.head_fragments() for file in files}
        return next(read_sarif_files([tmp_path / "scan"], files, tmp_path, ["lib/old.ts", "apps/api/index.ts"], texts))

    return run


def found(run):
    return [(each.line, each.severity) for each in run.results]


@pytest.mark.parametrize(
    ("uri", "base"),
    [
        (ENCODED, None),
        (f"./{PATH}", "%SRCROOT%"),
        (f"file:///home/runner/work/shop/shop/{ENCODED}", None),
        (f"/src/{PATH}", None),
        ("file:///C:/work/" + ENCODED, None),
        (PATH.replace("/", "\\"), None),
        ("%C3%A9.ts", "APP"),
        ("é.ts", None),
    ],
)
def test_a_result_counts_on_an_added_line_however_its_path_is_written(read, uri, base):
    bases = {"APP": {"uri": "apps/my%20shop/", "uriBaseId": "ROOT"}, "ROOT": {"uri": "file:///build/"}}
    run = read(sarif(result(uri, OLD, base=base), result(uri, NEW, base=base), originalUriBaseIds=bases))
    assert ([(each.path, each.line) for each in run.results], run.remarks) == ([(PATH, NEW)], [])


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_a_file_is_read_as_it_is_really_saved(read, saved):
    assert found(read(saved(sarif(result(ENCODED, NEW))))) == [(NEW, "warning")]


@pytest.mark.parametrize(
    ("rule", "own", "severity"),
    [
        ({"defaultConfiguration": {"level": "error"}}, {}, "error"),
        ({"defaultConfiguration": {"level": "error"}}, {"level": "note"}, "info"),
        ({"properties": {"security-severity": "9.1"}}, {"level": "warning"}, "critical"),
    ],
)
def test_the_severity_is_the_scanners(read, rule, own, severity):
    assert found(read(sarif(result(ENCODED, NEW, **own), rules=[{"id": "danger"} | rule]))) == [(NEW, severity)]


def test_what_cannot_be_placed_is_said_and_stops_nothing(read):
    nowhere = result("", locations=[])
    run = read(sarif(nowhere, result("dist/out.js", 3), result("lib/old.ts", NEW), result(ENCODED)))
    assert (found(run), run.remarks) == ([(0, "info")], ["2 results name no tracked file, and do not count."])


def test_a_line_past_the_end_shows_that_the_file_is_stale(read):
    assert f"past the end of {PATH}" in read(sarif(result(ENCODED, 99))).remarks[0]


@pytest.mark.parametrize("unit", ["charOffset", "byteOffset"])
def test_a_place_may_be_an_offset(read, unit):
    at = (result(ENCODED, 1, {"startLine": 0, unit: offset}) for offset in (0, 11))
    assert found(read(sarif(*at))) == [(NEW, "warning")]


def test_a_result_counts_once_if_any_of_its_places_is_added(read):
    places = [each for line in (OLD, NEW, NEW) for each in result(ENCODED, line)["locations"]]
    assert found(read(sarif(result("", locations=places)))) == [(NEW, "warning")]


def test_an_added_line_inside_a_statement_counts_and_inside_a_whole_job_is_unsure(read):
    spans = (result(ENCODED, OLD, {"endLine": end, "endColumn": column}) for end, column in ((2, 1), (3, 5), (40, 5)))
    assert found(read(sarif(*spans))) == [(OLD, "warning"), (OLD, "info")]


def test_a_suppression_hides_a_result_only_if_the_base_had_it(read):
    silenced = sarif(result(ENCODED, NEW, suppressions=[{"kind": "inSource"}]), tool="Semgrep OSS")
    assert read(silenced, diff(" // nosemgrep", "+danger(2);")).results == []
    run = read(silenced, diff(" fine();", "+danger(2); // nosemgrep"))
    assert (run.name, [each.rule for each in run.results]) == ("semgrep", ["danger", "suppression-added"])
    assert read(sarif(result(ENCODED, NEW, suppressions=[{"kind": "external"}]))).results == []


@pytest.mark.parametrize(
    ("path", "rows", "lines"),
    [
        ("package-lock.json", [' "node_modules/left-pad": {', '-  "version": "1.0.0"', '+  "version": "1.2.3"'], [1]),
        ("pnpm-lock.yaml", [" packages:", "+  left-pad@1.2.3:"], [2]),
        ("requirements.txt", [" django==5.0", "+Left_Pad==1.2.3"], [2]),
        (
            "yarn.lock",
            [" left-pad@^1:", '   version "1.2.3"', "+other@^1:", '+  version "1.2.3"', '+  left-pad "^1.2.3"'],
            [],
        ),
    ],
)
def test_a_vulnerable_package_counts_where_the_change_locks_it(read, path, rows, lines):
    log = sarif(result(path, text="Package 'left-pad@1.2.3' is vulnerable to 'TEST-1'."), tool="osv-scanner")
    assert [each.line for each in read(log, diff(*rows, path=path)).results] == lines


def test_a_scanners_own_error_matters_unless_it_is_about_another_file(read):
    def failure(uri):
        error = {
            "level": "error",
            "message": {"text": "No parse"},
            "locations": result(uri)["locations"] if uri else [],
        }
        return read(sarif(invocations=[{"executionSuccessful": True, "toolExecutionNotifications": [error]}])).failure

    assert [bool(failure(uri)) for uri in ("", ENCODED, "lib/old.ts")] == [True, True, False]


@pytest.mark.parametrize(("tool", "paths"), [("bandit", ["export.py"] * 2), ("semgrep", ["route.ts", "export.py"])])
def test_of_a_real_log_only_the_results_in_the_change_count(read, tool, paths):
    log = (REAL / f"{tool}.sarif").read_text()
    run = read(log, (REAL / "flaws.diff").read_text())
    assert (run.name, [Path(each.path).name for each in run.results], run.failure) == (tool, paths, "")


@pytest.mark.parametrize("comment", ["noqa: S102", "ruff: ignore[S102]", "ruff:file-ignore[S102]"])
def test_a_comment_is_reported_even_if_its_scanner_leaves_out_what_it_silences(read, comment):
    change = diff(" fine()", f"+run(text)  # {comment}")
    assert [[each.rule for each in read(sarif(tool=tool), change).results] for tool in ("ruff", "Bandit")] == [
        ["suppression-added"],
        [],
    ]


@pytest.mark.parametrize("text", [None, "", sarif()[:50], "{}", '{"version": "2.1.0", "runs": []}'])
def test_a_missing_cut_or_invalid_file_never_passes(gandalf, repo, tmp_path, text):
    repo.commit({"README.md": "Hello\n"})
    if text is not None:
        (tmp_path / "scan").write_text(text)
    done = gandalf("audit", "--checks-only", "--sarif", tmp_path / "scan")
    assert (done.code, f"--sarif {tmp_path / 'scan'}: " in done.err) == (2, True)


@pytest.mark.parametrize("run", [{"invocations": [{"executionSuccessful": False}]}, {"results": None}])
def test_a_failed_run_is_incomplete_even_for_a_document(repo, audit, tmp_path, run):
    repo.commit({})
    (tmp_path / "scan").write_text(sarif(**run))
    assert audit({"README.md": "Hello\n"}, "--sarif", tmp_path / "scan")["code"] == 3


def test_what_a_scanner_calls_a_secret_is_in_no_finding(repo, audit, tmp_path):
    repo.commit({})
    leak = result("a.ts", 1, {"startColumn": 7}, text="Found open sesame")
    (tmp_path / "scan").write_text(sarif(leak, tool="gitleaks"))
    report = audit({"a.ts": 'enter("open sesame");\n'}, "--sarif", tmp_path / "scan")
    assert ("sesame" in json.dumps(report), report["findings"][0]["evidence"][:8]) == (False, "enter(**")


def test_nor_is_it_in_the_bundle(gandalf, repo, tmp_path):
    repo.commit({})
    repo.commit({"a.py": 'login("robert", pwd="hunter2")\n'})
    (tmp_path / "scan").write_text(sarif(result("a.py", 1, {"startColumn": 17}, ruleId="S106"), tool="ruff"))
    bundle = gandalf("bundle", "--base", "HEAD~1", "--sarif", tmp_path / "scan").out
    assert ("hunter2" in bundle, "robert" in bundle) == (False, True)


def test_a_deploy_takes_files_that_stand_in_the_checkout_or_that_its_build_writes(gandalf, repo, tmp_path):
    base = repo.commit({})
    repo.commit({"a.ts": "danger();\n"})
    repo.write({"reports/one.sarif": sarif(tool="One")})
    (tmp_path / "scan").write_text(sarif(result("a.ts", 1)))
    flags = ("--sarif", "reports/one.sarif", "--sarif", "two.sarif", "--build", f"cp {tmp_path}/scan two.sarif")
    done = gandalf("deploy", "--base", base, "--checks-only", "--format", "json", *flags, "--", "true")
    assert (done.code, places(done.json)) == (1, [("danger", "a.ts", 1)])
    assert "Scanners: one (from its SARIF), toy (from its SARIF)." in done.json["notes"]
