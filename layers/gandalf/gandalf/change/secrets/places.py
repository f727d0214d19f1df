"""Whether a file ships, or is a test, an example or a document. A word in its name does not say so: its role does."""

import re

from gandalf.change.paths import KEY_STORE, TEST

_NOT_LIVE = "tests?|spec|e2e|fixtures?|mocks?|examples?|sample|seeds?"
_ROUTE_FILE = re.compile(r"(?:^|/)(?:app/(?:.*/)?(?:route|page|layout)|routes/(?:.*/)?\+[\w.]+)\.\w+\Z")
_BY_NAME = re.compile(
    r"\.(?:tests?|spec|e2e|e2e-spec|fixtures?|mocks?|example|sample)(?:\.[^/]*)?\Z|\.mdx?\Z"
    r"|(?:^|/)test_[^/]*\.(?:py|rb|sh)\Z|_(?:tests?|spec)\.(?:py|go|rb|exs|dart|rs|sql)\Z"
    r"|(?:^|/)(?:\.env[^/]*[.-](?:template|example|sample|test|e2e)|(?:template|example|sample|test)\.env|env\.template)\Z"
    r"|(?:^|/)(?:tests|conftest|tests/.*)\.py\Z|(?:^|/)testdata/|\.tests/"
    r"|(?:^|/)(?:(?:jest|vitest|playwright|cypress|karma)[.-](?:setup|config|conf)|setup-?tests)\.[^/]*\Z"
    r"|(?:^|/)__(?:tests?|mocks?|fixtures?)__/|^\.github/workflows/(?:[^/]*[_-])?(?:tests?|e2e)[._-]"
)
# Below one of these, a folder or a file is named for its URL.
# Only JavaScript's frameworks give `app` that meaning.
_ROUTES = re.compile(
    r"(?:^|/)(?:app(?=/.*\.(?:[cm]?[jt]sx?|vue|svelte)\Z)|pages|routes|functions"
    r"|(?<!apps/)(?<!packages/)(?<!services/)api)/(?!tests/)"
)
# Other tests, such as a laboratory's, are a product's own subject.
_SUITE = (
    "unit|integration|e2e|functional|acceptance|smoke|regression|load|performance|contract|system|browser|ui|api|app"
)
_BY_PLACE = re.compile(
    rf"^docs?/|(?:^|/)cypress/|(?:^|/)(?:{_NOT_LIVE}|(?:{_SUITE})[_-]tests|test[_-](?:utils|helpers|data))(?:/|\.\w+\Z)"
)
_SETTINGS = re.compile(
    r"\.(?:properties|ini|cfg|conf|cnf|config|ya?ml|toml|tfvars|txt|sh|bash|service)\Z"
    r"|(?:^|/)(?:dockerfile[^/]*|credentials|\.\w+rc)\Z"
)
# Android's debug key is the same for everyone, and a trust store holds only certificates.
_HOLDS_NO_SECRET = re.compile(r"(?:^|/)(?:debug\.keystore|[^/]*(?:trust|cacerts|public|pubkey)[^/]*)\Z")


def ships(path: str) -> bool:
    path = path.lower()
    if _ROUTE_FILE.search(path):
        return True
    routes = _ROUTES.search(path)
    return not (_BY_NAME.search(path) or _BY_PLACE.search(path[: routes.end()] if routes else path))


def holds_settings(path: str) -> bool:
    """In such a file a value needs no quotes, whatever its punctuation."""
    return bool(_SETTINGS.search(path.lower()))


def holds_live_keys(path: str) -> bool:
    path = path.lower()
    return bool(KEY_STORE.search(path)) and not (TEST.search(path) or _HOLDS_NO_SECRET.search(path))


def is_prose(path: str) -> bool:
    return not path or path.lower().endswith((".md", ".rst", ".txt"))
