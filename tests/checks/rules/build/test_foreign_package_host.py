import pytest

from tests.support.changes import found
from tests.support.projects import Commit

LOCKS = {
    "package-lock.json": ('"resolved": "https://{}/a/-/a-1.tgz",', "registry.npmjs.org"),
    "pnpm-lock.yaml": ("resolution: {{tarball: https://{}/a-1.tgz}}", "registry.npmjs.org"),
    "yarn.lock": ('  resolved "https://{}/a-1.tgz#ab"', "registry.yarnpkg.com"),
    "web/yarn.lock": ('  resolution: "a@npm:1::__archiveUrl=https%3A%2F%2F{}%2Fa.tgz"', "registry.npmjs.org"),
    "bun.lock": ('"a": ["a@1", "https://{}/a-1.tgz", {{}}, "sha512-a"],', "registry.npmjs.org"),
    "poetry.lock": ('url = "https://{}/simple"', "pypi.org"),
    "uv.lock": ('sdist = {{ url = "https://{}/a-1.tar.gz" }}', "files.pythonhosted.org"),
    "Cargo.lock": ('source = "sparse+https://{}/"', "index.crates.io"),
    "composer.lock": ('"dist": {{\n"type": "zip",\n"url": "https://{}/repos/a/a/zipball/1",', "api.github.com"),
    "Gemfile.lock": ("  remote: https://{}/", "rubygems.org"),
}


def resolved(address):
    return f'"resolved": "{address}",\n'


def stops(base, writes):
    return Commit(base, writes).stops("foreign_package_host")


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize("path", LOCKS)
def test_a_foreign_host_stops_and_the_public_registry_passes(path, bare):
    row, registry = LOCKS[path]
    usual, foreign = ({path: row.format(host) + "\n"} for host in (registry, "packages.example.test"))
    assert not found("foreign_package_host", usual, bare=bare)
    [finding] = found("foreign_package_host", foreign, usual, bare=bare)
    assert "packages.example.test" in finding.title


@pytest.mark.parametrize(
    "address",
    [
        "https://registry.npmjs.org.example.test/a.tgz",
        "https://registry.npmjs.org@example.test/a.tgz",
        r"https:\/\/example.test\/a.tgz",
        "git+ssh://git@github.com/stranger/a.git#1",
    ],
)
def test_a_disguised_host_stops(address):
    manifest = '{"repository": {"url": "https://github.com/shop/shop"}, "homepage": "https://example.test"}'
    assert stops({"package.json": manifest}, {"package-lock.json": resolved(address)})


def test_a_host_that_the_lock_file_uses_far_from_the_edit_is_routine():
    base = resolved("https://npm.example.test/a.tgz") + "{},\n" * 20
    assert not stops({"package-lock.json": base}, {"package-lock.json": base + resolved("https://npm.example.test/b")})


@pytest.mark.parametrize(
    ("path", "text", "address"),
    [
        (".npmrc", "@shop:registry=https://npm.example.test/\n", "https://npm.example.test/a.tgz"),
        ("apps/web/package.json", '{"dependencies": {"a": "https://a.example.test/a"}}', "https://a.example.test/a"),
        ("package.json", '{"dependencies": {"a": "github:shop/a"}}', "git+ssh://git@github.com/shop/a.git#1"),
        ("package.json", '{"dependencies": {"a": "shop/a#v1"}}', "https://codeload.github.com/shop/a/tar.gz/1"),
    ],
)
def test_a_host_that_the_project_declares_is_routine(path, text, address):
    assert not stops({path: text}, {"package-lock.json": resolved(address)})
    assert not found("foreign_package_host", {path: text, "package-lock.json": resolved(address)}, bare=True)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("package-lock.json", '"funding": {\n"url": "https://sponsor.example.test"\n'),
        ("pnpm-lock.yaml", "    deprecated: See https://news.example.test\n"),
        ("composer.lock", '"funding": [\n{\n"url": "https://sponsor.example.test",\n"type": "custom"\n'),
        ("Cargo.lock", 'source = "registry+https://github.com/rust-lang/crates.io-index"\n'),
    ],
)
def test_an_address_that_is_no_new_source_passes(path, text):
    assert not stops({}, {path: text})


@pytest.mark.parametrize(
    ("path", "entry", "installed", "is_swapped"),
    [
        ("package-lock.json", '"node_modules/a": {\n"version": "1",\n"resolved":', "b", True),
        ("package-lock.json", '"node_modules/a": {\n"version": "1",\n"resolved":', "@b/a", True),
        ("package-lock.json", '"node_modules/b/node_modules/@c/a": {\n"version": "1",\n"resolved":', "@c%2fa", False),
        ("package-lock.json", '"node_modules/a": {\n"name": "b",\n"version": "1",\n"resolved":', "b", False),
        ("package-lock.json", '"a": {\n"version": "npm:b@1",\n"resolved":', "b", False),
        ("yarn.lock", 'a@^1, a@^1.1:\n  version "1"\n  resolved', "b", True),
        ("yarn.lock", '"a@npm:b@^1", b@^1:\n  version "1"\n  resolved', "b", False),
    ],
)
def test_another_packages_tarball_stops_unless_it_is_an_alias(path, entry, installed, is_swapped):
    head, base = ({path: f'{entry} "https://registry.npmjs.org/{name}/-/a-1.tgz"\n'} for name in (installed, "a"))
    assert len(found("foreign_package_host", head, base, bare=True)) == is_swapped
