"""SARIF for tests, a small scanner that a project can declare, and an advisory database for osv-scanner."""

import json
import sys
import zipfile

# It reports `danger(` in the .ts files of its folder, unless the file calls `guard(`, or is in `.toyignore`.
_TOY = """\
import json, pathlib
ignore, results = pathlib.Path(".toyignore"), []
for file in sorted(pathlib.Path().rglob("*.ts")):
    text = file.read_text()
    if "guard(" not in text and not (ignore.exists() and str(file) in ignore.read_text().split()):
        for line, row in enumerate(text.split("\\n"), 1):
            if "danger(" in row and "nosec" not in row:
                place = {"artifactLocation": {"uri": file.resolve().as_uri()}, "region": {"startLine": line}}
                said = {"ruleId": "danger", "level": "error", "message": {"text": "A call of danger"}}
                results.append(said | {"locations": [{"physicalLocation": place}]})
print(json.dumps({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "Toy"}}, "results": results}]}))
"""


def declare(command=(sys.executable, "-IS", "tools/toy.py"), **settings):
    """The files of a project that declares the scanner `toy`."""
    rows = (
        f"{key} = {json.dumps(value)}\n" for key, value in ({"command": command, "paths": "*.ts"} | settings).items()
    )
    return {".gandalf.toml": "[scanners.toy]\n" + "".join(rows), "tools/toy.py": _TOY}


def result(uri, line=0, region=None, base=None, text="A call of danger", **fields):
    file = {"uri": uri} | ({"uriBaseId": base} if base else {})
    place = {"artifactLocation": file} | ({"region": {"startLine": line} | (region or {})} if line else {})
    return {"ruleId": "danger", "message": {"text": text}, "locations": [{"physicalLocation": place}]} | fields


def sarif(*results, tool="Toy", rules=(), **run):
    run = {"tool": {"driver": {"name": tool, "rules": list(rules)}}, "results": list(results)} | run
    return json.dumps({"version": "2.1.0", "runs": [run]})


def places(report):
    """Of a JSON report: the rule, the file and the line of each."""
    found = (place for finding in report["findings"] for place in (finding, *finding["other_places"]))
    return sorted((each["source"].rpartition(":")[2], each["file"], each["line"]) for each in found)


def write_advisory(folder, package, fixed):
    """One made-up advisory for an npm package. Gives the variable that leads osv-scanner to it."""
    versions = {"type": "SEMVER", "events": [{"introduced": "0"}, {"fixed": fixed}]}
    advisory = {
        "id": "TEST-2026-1",
        "modified": "2026-01-01T00:00:00Z",
        "summary": f"Prototype pollution in {package}",
        "severity": [{"type": "CVSS_V3", "score": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"}],
        "affected": [{"package": {"ecosystem": "npm", "name": package}, "ranges": [versions]}],
    }
    (folder / "osv-scanner/npm").mkdir(parents=True)
    with zipfile.ZipFile(folder / "osv-scanner/npm/all.zip", "w") as archive:
        archive.writestr("TEST-2026-1.json", json.dumps(advisory))
    return {"OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY": str(folder)}
