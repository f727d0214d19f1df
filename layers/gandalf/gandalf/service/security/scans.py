"""Importing a scanner's results."""

from pydantic import Field

from gandalf.records.findings import Origin
from gandalf.service.projects import InProject, register_project
from gandalf.service.security.sarif import read_sarif
from gandalf.service.security.store import read_sightings
from gandalf.service.security.tracking import Pushed, push, settle
from gandalf.service.service import Service


class ScanQuery(InProject):
    root: str = Field("", description="The folder that was scanned. It is taken off the front of absolute paths.")
    complete: bool = Field(False, description="The whole project was scanned: resolve what the tool no longer finds.")


class Imported(Pushed):
    tools: list[str]
    results: int
    skipped: int = Field(description="Results that passed, are suppressed, or are gone since a baseline.")
    resolved: int


def import_scan(service: Service, query: ScanQuery, sarif: bytes) -> Imported:
    """Nothing is written until all of it has been read. Importing it again adds nothing."""
    now = service.now()
    scan = read_sarif(sarif, query.root, now)
    register_project(service, query.project)
    known = read_sightings(service, query.project, Origin.SCAN)
    pushed = push(service, query.project, scan.sightings, known, now, "found again by a scan")

    # A scanner that failed has not shown that anything is gone.
    trusted = set(scan.tools) - set(scan.unfinished) if query.complete else set()
    gone = (known[mark] for mark in known.keys() - {each.fingerprint for each in scan.sightings})
    fixed = [each for each in gone if each.tool in trusted]
    resolved = settle(service, query.project, Origin.SCAN, fixed, "a complete scan no longer finds it")
    return Imported(
        **dict(pushed), tools=scan.tools, results=len(scan.sightings), skipped=scan.skipped, resolved=resolved
    )
