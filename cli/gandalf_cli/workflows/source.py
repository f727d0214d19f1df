"""Where a CI job gets Gandalf, which is in no registry: the team's own copy, at one commit."""

import json
import re
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from gandalf.errors import InputError
from gandalf_cli.git.repository import Repository
from gandalf_cli.workflows.origin import Platform, RemoteAddress, origin_url

_REVISION = re.compile(r"\w[\w./-]*", re.ASCII)
_SHORT_PATH = re.compile(r"\w[\w.-]*(?:/[\w.-]+)+", re.ASCII)


class GandalfSource(NamedTuple):
    address: RemoteAddress
    revision: str

    @property
    def action(self) -> str:
        return f"{self.address.path}@{self.revision}"


def parse_source(text: str, platform: Platform, origin: RemoteAddress | None) -> GandalfSource:
    """`OWNER/NAME@REV` is a repository on the origin's server. Any other is named by its address."""
    where, _, revision = text.strip().removeprefix("git+").rpartition("@")
    server = origin.server if origin else platform.server
    address = RemoteAddress(server, where) if _SHORT_PATH.fullmatch(where) else RemoteAddress.parse(where)
    if not (address and _REVISION.fullmatch(revision)):
        raise InputError("name your copy of Gandalf as OWNER/NAME@COMMIT, or as URL@COMMIT")
    return _reachable(GandalfSource(address, revision), platform, origin)


def installed_source(platform: Platform, origin: RemoteAddress | None) -> GandalfSource:
    """The copy that this command was installed from. The error says why a job could not get it there."""
    record = read_install_record()
    if commit := record.get("vcs_info", {}).get("commit_id"):
        url = record["url"]
    elif clone := _find_clone(record):
        url, commit = origin_url(clone), clone.resolve("HEAD")
        if url and not clone.git("for-each-ref", "--count=1", "--contains", commit, "refs/remotes/origin", "refs/tags"):
            raise InputError(f"Gandalf's commit {commit[:12]}, in {clone.root}, is not on its origin")
    else:
        raise InputError("Gandalf was not installed from a git repository")
    if not (address := RemoteAddress.parse(url)):
        raise InputError("Gandalf was installed from a repository that is on no server")
    return _reachable(GandalfSource(address, commit), platform, origin)


def read_install_record() -> dict[str, Any]:
    """What pip and uv note of a package that came from a folder or an address (PEP 610)."""
    try:
        return dict(json.loads(distribution("gandalf-audit").read_text("direct_url.json") or "{}"))
    except PackageNotFoundError:
        return {}


def _find_clone(record: dict[str, Any]) -> Repository | None:
    folder = Path(unquote(urlsplit(record.get("url", "")).path))
    clone = Repository.find(folder) if "dir_info" in record and folder.is_dir() else None
    # In a folder of some other repository, that one's commit would hold no action.yml at its root.
    return clone if clone and not clone.prefix and clone.lookup("HEAD") else None


def _reachable(source: GandalfSource, platform: Platform, origin: RemoteAddress | None) -> GandalfSource:
    if platform is Platform.GITHUB and source.address.server not in (platform.server, origin and origin.server):
        raise InputError(f"GitHub takes an action only from GitHub, and this copy is on {source.address.server}")
    return source
