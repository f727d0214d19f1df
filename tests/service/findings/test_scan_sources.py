"""Scans by the real ruff, which quotes no code and names no CWE, and where their results are in a checkout."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from gandalf.records.findings import Origin
from gandalf.scans.categories import categorise
from gandalf.scans.sarif import parse_sarif
from gandalf.service.history.finding_log import StoredFinding, read_sightings
from gandalf_cli.commands.import_ import add_sources
from gandalf_cli.main import gandalf
from gandalf_cli.scanners.checkout import Checkout
from tests.service.findings.test_scans import log_of, pairs, result, scan, scanned
from tests.support.changes import random_text, stripe_key

PATH = "apps/api/orders.py"
HARMLESS = 'def count(db):\n    return db.execute(f"select count(*) from {TABLE}")\n'
REAL = (
    "def search(db, request):\n    return db.execute(f\"select * from orders where name = {request.args['name']}\")\n"
)
TWIN = HARMLESS.replace("count(db)", "count_any(db, TABLE)")


def ruff(folder):
    command = ["check", "--isolated", "--no-cache", "--exit-zero", "--select=S,F841", "--output-format=sarif"]
    return subprocess.run([sys.executable, "-m", "ruff", *command], cwd=folder, check=True, capture_output=True).stdout


def sent(root, sarif, folders=(".",), tracked=()):
    """As the command sends it."""
    log = add_sources(parse_sarif(sarif), Checkout(root, folders, tracked))
    return log.model_dump_json(by_alias=True, exclude_unset=True).encode()


@pytest.fixture
def rescan(office, repo):
    def importing(text, with_code=True):
        repo.write({PATH: text})
        sarif = ruff(repo.path)
        return scan(office, sent(repo.path, sarif) if with_code else sarif, root=repo.path, complete="true")

    return importing


def dismiss(office, line):
    (finding,) = office.get("/findings", origin="scan", file=f":{line}")["findings"]
    office.decide(finding, "false_positive")


def standing(office):
    return sorted(each for each in scanned(office, "line", "status") if each[1] != "resolved")


@pytest.mark.parametrize("above", [REAL, TWIN], ids=["other code", "the same line in another function"])
def test_a_dismissal_stays_with_its_code_when_a_result_comes_above_it(office, rescan, above):
    rescan(HARMLESS)
    dismiss(office, 2)
    assert rescan(above + HARMLESS)["new"] == 1
    assert standing(office) == [(2, "open"), (4, "false_positive")]


def test_a_dismissal_lapses_when_its_line_is_repeated_in_its_function(office, rescan):
    rescan(HARMLESS)
    dismiss(office, 2)
    header, query = HARMLESS.splitlines(keepends=True)
    assert rescan(header + query + query)["lapsed"] == 1
    assert standing(office) == [(2, "open"), (3, "open")]


@pytest.mark.parametrize("later", [REAL + HARMLESS, REAL], ids=["above", "in its place"])
def test_with_no_code_a_dismissal_holds_only_until_the_results_change(office, rescan, later):
    rescan(HARMLESS, with_code=False)
    dismiss(office, 2)
    assert (rescan(HARMLESS, with_code=False)["lapsed"], standing(office)) == (0, [(2, "false_positive")])
    assert rescan(later, with_code=False)["lapsed"] == 1
    assert set(scanned(office, "status")) == {("open",)}


def test_a_quoted_line_s_dismissal_survives_a_move_and_does_not_pass_to_its_twin(office):
    def at(*lines):
        results = [result(snippet="run(query)") for _ in lines]
        for each, line in zip(results, lines, strict=True):
            each["locations"][0]["physicalLocation"]["region"]["startLine"] = line
        return scan(office, log_of(*results))

    at(3, 9)
    dismiss(office, 3)
    at(4, 12)
    assert standing(office) == [(4, "false_positive"), (12, "open")]
    at(12)
    assert set(scanned(office, "status")) == {("open",)}


@pytest.mark.parametrize(
    ("first", "expected"),
    [(HARMLESS, [(2, "open"), (4, "false_positive")]), (REAL + HARMLESS, [(2, "open"), (4, "open")])],
    ids=["unchanged", "changed"],
)
def test_a_dismissal_of_format_1_holds_where_its_result_has_not_moved(office, repo, rescan, first, expected):
    repo.write({PATH: HARMLESS})
    scan(office, ruff(repo.path), root=repo.path)
    service, project = office.stack.service, office.project
    stored = read_sightings(service, project, Origin.SCAN).values()
    service.table.put_all([StoredFinding(project=project, sighting=each) for each in stored])
    dismiss(office, 2)

    rescan(first)
    rescan(REAL + HARMLESS)
    assert sorted(scanned(office, "line", "status")) == expected


@pytest.mark.parametrize("relative", [False, True])
def test_a_scan_of_a_subfolder_pairs_with_the_audit_s_finding(office, repo, relative, gandalf):
    repo.commit({PATH: REAL, "orders.py": "LIMIT = 1\n"})
    office.audit({PATH: REAL}, checks_only=True)
    folder = repo.path / "apps/api"
    sarif = ruff(folder).replace(f"{folder.as_uri()}/".encode() * relative or b"\0", b"")

    assert gandalf("import", "-", "--project", office.project, cwd=folder, env=office.stack.env, stdin=sarif).code == 0
    assert scanned(office, "file", "category", "evidence") == [(PATH, "Injection", REAL.splitlines()[1])]
    assert pairs(office) == [(PATH, "check:sql_injection", "S608")]


@pytest.mark.parametrize(
    ("uri", "bases", "folders", "expected"),
    [
        ("orders.py", {}, ["apps/api", "."], PATH),
        (PATH, {}, ["apps/api", "."], PATH),
        ("orders.py", {}, ["."], PATH),
        ("../api/orders.py", {}, ["apps/web", "."], PATH),
        ("file:///builds/shop/apps/api/orders.py", {}, ["."], PATH),
        ("/src/orders.py", {}, ["apps/api", "."], PATH),
        ("file:///C:/work/shop/apps/api/orders.py", {}, ["."], PATH),
        ("main.py", {"SRC": {"uri": "{root}/apps/web/"}}, ["."], "apps/web/main.py"),
        ("main.py", {"SRC": {"uri": "apps/web/", "uriBaseId": "TOP"}, "TOP": {}}, ["."], "apps/web/main.py"),
        ("main.py", {"SRC": {"uri": "file:///builds/shop/apps/web/"}}, ["."], "apps/web/main.py"),
        ("main.py", {}, ["."], "main.py"),
    ],
)
def test_a_path_is_told_from_the_root(repo, uri, bases, folders, expected):
    files = {PATH: REAL, "apps/api/main.py": "", "apps/web/main.py": ""}
    repo.write(files)
    log = log_of(result(uri=uri))
    log["runs"][0]["originalUriBaseIds"] = bases
    log["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uriBaseId"] = "SRC"
    sarif = json.dumps(log).replace("{root}", repo.path.as_uri()).encode()
    assert parse_sarif(sent(repo.path, sarif, folders, list(files))).runs[0].results[0].source.path == expected


@pytest.mark.parametrize(
    ("scanned_paths", "tracked", "expected"),
    [
        ("/src/app/db.py", "api/app/db.py db.py", "api/app/db.py"),
        ("/app/app/db.py /app/main.py", "x/app/app/db.py x/app/main.py", "x/app/app/db.py x/app/main.py"),
        ("/src/db.py /src/a.py /src/gone.py", "api/db.py api/a.py web/db.py", "api/db.py api/a.py api/gone.py"),
        ("db.py a.py gone.py", "api/db.py api/a.py web/db.py", "api/db.py api/a.py api/gone.py"),
        ("C:/src/db.py", "api/db.py", "api/db.py"),
        ("/src/app/db.py", "api/app/db.py web/app/db.py db.py", "/src/app/db.py"),
        ("/src/a.py /src/b.py", "api/a.py web/b.py", "/src/a.py /src/b.py"),
        ("old/db.py", "new/db.py", "old/db.py"),
    ],
)
def test_a_run_s_paths_take_the_one_folder_that_fits_best(tmp_path, scanned_paths, tracked, expected):
    for path in map(tmp_path.joinpath, tracked.split()):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    sarif = json.dumps(log_of(*(result(uri=each) for each in scanned_paths.split()))).encode()
    (run,) = parse_sarif(sent(tmp_path, sarif, tracked=tracked.split())).runs
    assert [each.source.path for each in run.results] == expected.split()


def test_a_container_s_scan_of_a_subfolder_pairs_from_the_root(office, repo, monkeypatch):
    repo.commit({PATH: REAL, "apps/api/stock.py": HARMLESS})
    office.audit({PATH: REAL}, checks_only=True)
    repo.write({"apps/api/untracked.py": HARMLESS})
    folder = repo.path / "apps/api"
    sarif = ruff(folder).replace(folder.as_uri().encode(), b"file:///src")
    monkeypatch.chdir(repo.path)

    done = CliRunner().invoke(gandalf, ["import", "-", "--project", office.project], sarif, office.stack.env)
    assert "1 correlated.\n1 of them matched no tracked file" in done.stdout
    assert pairs(office) == [(PATH, "check:sql_injection", "S608")]


def test_no_secret_and_nothing_outside_the_checkout_is_sent(repo, tmp_path):
    unknown = random_text(5)
    repo.write({PATH: f'def pay():\n    token = "{unknown}"\n    eval("{stripe_key()}")\n'})
    body = sent(repo.path, ruff(repo.path)).decode()
    assert ("token = " in body, "eval(" in body, unknown in body, stripe_key() in body) == (True, True, False, False)

    (outside := tmp_path / "notes.txt").write_text("private\n" * 3)
    (repo.path / "link.py").symlink_to(outside)
    log = log_of(result(uri="link.py"), result(uri=outside.as_uri()), result(uri="../notes.txt"))
    assert b"private" not in sent(repo.path, json.dumps(log).encode())


@pytest.mark.parametrize(
    ("tool", "rules", "category"),
    [
        ("ruff", "S102 S301 S506 S602 S608 S611 S701", "Injection"),
        ("ruff", "S105 S107", "Secrets"),
        ("ruff", "S311 S324 S501", "Cryptography"),
        ("ruff", "S104 S201", "Configuration"),
        ("ruff", "S101 B006 B904 F401 SIM105", "Quality"),
        ("Bandit", "B605 B609", "Injection"),
        ("SonarQube", "S105", "Quality"),
        (
            "ESLint",
            "security/detect-child-process security/detect-non-literal-fs-filename react/no-danger",
            "Injection",
        ),
        ("ESLint", "security/detect-pseudoRandomBytes security/detect-possible-timing-attacks", "Cryptography"),
        ("ESLint", "no-unused-vars no-debugger", "Quality"),
    ],
)
def test_a_rule_with_no_cwe_has_its_category(tool, rules, category):
    log = json.dumps(log_of(*map(result, rules.split()))).replace('"Scan"', json.dumps(tool))
    (run,) = parse_sarif(log.encode()).runs
    assert {categorise(run, each) for each in run.results} == {category}


def test_a_message_s_links_are_shown_as_their_text(office):
    text = r"It depends on a [user \[given\] value](1), as [the guide](https://example.com/a) says of run[0](1)."
    scan(office, log_of(result(message={"text": text})))
    plain = "It depends on a user [given] value, as the guide says of run[0](1)."
    assert scanned(office, "title", "explanation") == [(plain, plain)]


def test_the_path_filter_ignores_case_and_takes_a_line(office):
    scan(office, log_of(result(uri="app/Cart.tsx"), result(uri="app/tax.ts")))
    typed = ["cart.TSX", " ./app/cart.tsx:3 ", r"app\Cart.tsx:3:14", "cart.tsx:1-5", "cart.tsx:4", "APP/"]
    assert [len(scanned(office, "file", file=each)) for each in typed] == [1, 1, 1, 1, 0, 2]
