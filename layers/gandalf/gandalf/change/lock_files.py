"""What a lock file installs that its project did not choose: from another host, or under another name."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import unquote

from gandalf.change.diff import FileDiff, FileStatus, Line, LineKind, unescape_latin1, versions_of
from gandalf.change.paths import MANIFESTS, any_of, is_lock_file
from gandalf.change.regex import lazy_regex

_REGISTRIES = {
    *("registry.npmjs.org", "registry.npmjs.com", "registry.yarnpkg.com", "npm.jsr.io", "jsr.io", "deno.land"),
    *("pypi.org", "pypi.python.org", "files.pythonhosted.org", "index.crates.io", "static.crates.io", "rubygems.org"),
    *("packagist.org", "repo.packagist.org", "pub.dev", "pub.dartlang.org", "cdn.cocoapods.org", "repo.hex.pm"),
    *("api.nuget.org", "channels.nixos.org", "releases.nixos.org"),
}
# Packagist keeps no code, and points at these.
_FORGES = {"github.com", "gitlab.com", "bitbucket.org"}
_SAME_HOST = {
    **dict.fromkeys(("codeload.github.com", "api.github.com"), "github.com"),
    "download-r2.pytorch.org": "download.pytorch.org",
}
_CRATES_INDEX = "registry+https://github.com/rust-lang/crates.io-index"

_ADDRESS = lazy_regex(
    r"""(?i)(?:\b(?:https?|git|ssh|ftp|svn|hg)://(?:[^\s/\\"'?#]{0,300}@)?|\bgit@(?=[\w.-]+:[\w~/-]+/))"""
    r"""(?P<host>\[[0-9a-f:]+\]|[^\s/\\"'?#:,)}\]]+)|(?<![\w-])(?P<forge>github|gitlab|bitbucket):(?=[\w.-]+/)"""
)
_NPM_SOURCE = lazy_regex(r'"(?:resolved|version)"\s*:\s*"[^"]*')
_COMPOSER_SOURCE = lazy_regex(r'"url"\s*:\s*"[^"]*')
_NO_SOURCE = lazy_regex(
    r"""\s*(?:#|//(?!\S+:_)|["']?(?:deprecated|description|homepage|documentation|bugs|funding|author|changelog"""
    r"""|issues|source code|\$schema)["']?\s*[:=])""",
    re.IGNORECASE,
)
_ABOUT_A_PACKAGE = lazy_regex(
    r'"(?:repository|bugs|funding|author|homepage|support|scripts)"\s*:\s*(?:"[^"]*"|\{[^{}]*\})'
    r"|^\[(?:project|tool\.poetry)\.urls\][^\[]*|^repository\s*=.*",
    re.MULTILINE,
)
_GITHUB_SHORTHAND = lazy_regex(r""":\s*"\w[\w-]*/[\w.-]+(?<!\.[jt]s)(?:#[^"]*)?"|\bgithub(?::|\s*=>)\s*["']""")
_CHOOSES_SOURCES = lazy_regex(
    r"(?:^|/)(?:\.npmrc|bunfig\.toml|(?:uv|pdm|poetry)\.toml|pip\.conf|\.cargo/config(?:\.toml)?|\.bundle/config"
    r"|pubspec\.yaml|mix\.exs|podfile|flake\.nix|nuget\.config|[^/]*\.gemspec)\Z"
)

_LOCKS = ("package-lock.json", "npm-shrinkwrap.json", "yarn.lock")
_NAME = r"(?:@[\w.~-]++/)?[\w.~-]++"
_ENTRY = lazy_regex(rf"""\s*+"(?:[^"]*node_modules/)?({_NAME})": \{{$|"?({_NAME})@(?!.*npm:).*:$""")
_VERSION = lazy_regex(r'\s*+"?version"?:? "\d')
_TARBALL = lazy_regex(r'\s*+"?resolved"?:? "https?://registry\.(?:npmjs\.(?:org|com)|yarnpkg\.com)/([^"]+?)/-/')
_is_manifest = any_of(MANIFESTS)


def foreign_sources(lock: FileDiff, files: Iterable[FileDiff], texts: Mapping[str, str]) -> list[tuple[str, Line]]:
    """Each host that no lock file had in the base and that no manifest names, with its first added line."""
    name = lock.path.rpartition("/")[2].lower()
    if not is_lock_file(name) or lock.status is FileStatus.DELETED:
        return []
    usual = _REGISTRIES | (_FORGES if name == "composer.lock" else set())
    shown = lock.head_side
    gained: dict[str, Line] = {}
    for index, host in _sources(name, [line.text for line in shown]):
        if host not in usual and shown[index].kind is LineKind.ADDED:
            gained.setdefault(host, shown[index])
    known = _known_hosts(lock, list(files), texts) if gained else set()
    return [(host, line) for host, line in gained.items() if host not in known]


def chooses_sources(path: str, lock: str) -> bool:
    """Whether a file is a manifest of the lock file's workspace, or its package manager's configuration."""
    lowered, home = path.lower(), lock[: lock.rfind("/") + 1]
    folder = re.sub(r"(?:\.cargo/|\.bundle/)?[^/]*\Z", "", path, count=1)
    is_near = folder.startswith(home) or home.startswith(folder)
    is_manifest = _CHOOSES_SOURCES.search(lowered) or _is_manifest(path)
    return is_near and bool(is_manifest) and not re.search(r"node_modules/|\.gitmodules\Z", lowered)


def _known_hosts(lock: FileDiff, files: list[FileDiff], texts: Mapping[str, str]) -> set[str]:
    known = set()
    manifests = {path: text for path, text in texts.items() if chooses_sources(path, lock.path)}
    for file in files:
        if is_lock_file(name := file.old_path.rpartition("/")[2].lower()):
            known |= {host for _, host in _sources(name, versions_of(file, texts).base.split("\n"))}
        elif chooses_sources(file.path, lock.path):
            manifests.setdefault(file.path, versions_of(file, texts).head)
    for text in (_ABOUT_A_PACKAGE.sub("", text) for text in manifests.values()):
        known |= {host for row in text.split("\n") if not _NO_SOURCE.match(row) for host in _hosts(row)}
        known |= {"github.com"} if _GITHUB_SHORTHAND.search(text) else set()
    return known


def _sources(name: str, rows: list[str]) -> Iterator[tuple[int, str]]:
    """Lock files also hold the addresses of home pages, sponsors and notices, from which nothing is installed."""
    for index, row in enumerate(rows):
        if name in ("package-lock.json", "npm-shrinkwrap.json"):
            row = " ".join(_NPM_SOURCE.findall(_unescape(row)))
        elif name == "composer.lock":
            above, below = "".join(rows[max(index - 2, 0) : index]), "".join(rows[index : index + 2])
            is_source = re.search(r'"(?:dist|source|reference|shasum)"\s*:', above + below) and '"funding"' not in above
            row = " ".join(_COMPOSER_SOURCE.findall(row)) if is_source else ""
        if row and not _NO_SOURCE.match(row):
            yield from ((index, host) for host in _hosts(row.replace(_CRATES_INDEX + '"', "")))


def _hosts(row: str) -> Iterator[str]:
    for address in _ADDRESS.finditer(_unescape(row)):
        forge = (address["forge"] or "").lower()
        host = (address["host"] or forge + (".org" if forge == "bitbucket" else ".com")).lower()
        yield _SAME_HOST.get(host, host)


def _unescape(row: str) -> str:
    """Yarn writes an archive's address with percent signs."""
    return re.sub(r"(?i)%3A%2F%2F([\w.-]+)", r"://\1/", unescape_latin1(row).replace("\\/", "/"))


class SwappedTarball(NamedTuple):
    named: str
    installed: str
    line: Line


def swapped_tarballs(lock: FileDiff) -> Iterator[SwappedTarball]:
    """An alias is written otherwise: with a `name` above its version, or with `npm:` in its version or its heading."""
    for hunk in lock.hunks if lock.path.rpartition("/")[2] in _LOCKS else ():
        shown = [line for line in hunk if line.kind is not LineKind.REMOVED]
        for heading, version, line in zip(shown, shown[1:], shown[2:], strict=False):
            tarball = _TARBALL.match(line.text) if line.kind is LineKind.ADDED else None
            if tarball and _VERSION.match(version.text) and (entry := _ENTRY.match(heading.text)):
                named, installed = entry[1] or entry[2], unquote(tarball[1])
                if named != installed:
                    yield SwappedTarball(named, installed, line)
