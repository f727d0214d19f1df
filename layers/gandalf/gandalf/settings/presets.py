"""The scanners that a project can turn on by name. No preset runs anything of the code that it reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field

# In a command, the word that is repeated for each file, and the file that takes the SARIF in place of standard output.
FILE, OUTPUT = "{file}", "{output}"
# By a well-known scanner's name, a regular expression, in any case, for the comment that silences it.
MARKERS = {
    "ast-grep": "ast-grep-ignore",
    "bandit": r"\bnosec",
    "biome": "biome-ignore",
    "checkov": "checkov:skip",
    "codeql": r"(?:lgtm|codeql)\s*\[",
    "eslint": "eslint-disable",
    "gitleaks": "gitleaks:allow",
    "golangci-lint": r"\bnolint",
    "gosec": r"\bnosec",
    "hadolint": "hadolint (?:global )?ignore=",
    "osv-scanner": "(?!)",  # it obeys no comment
    "ruff": r"\bnoqa",
    "semgrep": r"\bnosem",
    "trivy": "(?:trivy|tfsec):ignore",
    "zizmor": r"zizmor:\s*ignore",
}
# The words with which a comment tells a tool to look away.
SILENCING = "ignore|disable|skip|suppress|allow|exclude|expect"
_SOURCE = (
    "bash c cc cjs clj cpp cs css cts cxx dart ex exs go h hcl hpp hs html java js json jsx kt kts lua mjs mts nix php "
    "py pyi rb rs scala sh sol svelte swift tf ts tsx vue xml yaml yml"
)
_SOURCE_FILES = (*(f"*.{each}" for each in _SOURCE.split()), "Dockerfile", "!package-lock.json", "!pnpm-lock.yaml")
_LOCK_FILES = (
    "package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock *requirements*.txt poetry.lock uv.lock "
    "pdm.lock Pipfile.lock go.mod Cargo.lock Gemfile.lock gems.locked composer.lock gradle.lockfile "
    "buildscript-gradle.lockfile **/gradle/verification-metadata.xml pom.xml packages.lock.json packages.config "
    "pubspec.lock mix.lock conan.lock renv.lock cabal.project.freeze stack.yaml.lock"
)


@dataclass(frozen=True)
class Preset:
    # The project's `args` go between these two.
    command: str = ""
    targets: str = ""
    # Gitignore-style patterns: the files that it reads, and the settings that it finds by itself.
    paths: tuple[str, ...] = ("*",)
    config: tuple[str, ...] = ()
    # Where its rules usually are, if it has none of its own.
    rules: tuple[str, ...] = ()
    # Those with which it has done its work, whether or not it found something.
    exit_codes: tuple[int, ...] = (0, 1)
    env: tuple[str, ...] = ()
    severities: Mapping[str, str] = field(default_factory=dict)
    purpose: str = ""
    # The release that is tested, and that CI jobs install. One with no package on PyPI has an address.
    version: str = ""
    package: str = ""
    download: str = ""


PRESETS = {
    "zizmor": Preset(
        command="zizmor --offline --strict-collection --quiet --format=sarif",
        targets=FILE,
        paths=("/.github/workflows/*.yml", "/.github/workflows/*.yaml", "action.yml", "action.yaml"),
        config=("zizmor.yml", "zizmor.yaml", "!/.github/workflows/*"),
        exit_codes=(0,),
        # Sound workflows break these rules too: none shows a hole by itself.
        severities=dict.fromkeys(
            ["unpinned-uses", "unpinned-images", "artipacked", "excessive-permissions", "dangerous-triggers"], "info"
        ),
        purpose="holes in GitHub workflows",
        version="1.33.1",
        package="zizmor",
    ),
    "osv-scanner": Preset(
        command="osv-scanner scan source --format=sarif --verbosity=error --no-resolve --no-call-analysis=all "
        "--allow-no-lockfiles",
        # A lock file that it finds by itself and cannot parse would be passed over.
        targets=f"--lockfile=:{FILE}",
        paths=tuple(_LOCK_FILES.split()),
        config=("osv-scanner.toml",),
        env=("OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY",),
        purpose="vulnerable packages, which it looks up on osv.dev",
        version="2.2.2",
        download="https://github.com/google/osv-scanner/releases/download/v{version}/osv-scanner_linux_amd64",
    ),
    "ast-grep": Preset(
        command="ast-grep scan --format=sarif --no-ignore=hidden --no-ignore=dot --no-ignore=vcs --no-ignore=parent",
        targets=".",
        paths=_SOURCE_FILES,
        rules=("sgconfig.yml",),
        purpose="your own rules",
        version="0.51.3",
        package="ast-grep-cli",
    ),
    "semgrep": Preset(
        # With limits of its own, it would pass over a large or a slow file and still succeed.
        command="semgrep scan --sarif --quiet --metrics=off --disable-version-check --no-git-ignore --timeout=0 "
        "--max-target-bytes=0",
        targets=".",
        paths=_SOURCE_FILES,
        config=(".semgrepignore",),
        rules=(".semgrep.yml", ".semgrep.yaml", ".semgrep", "semgrep.yml", "semgrep.yaml"),
        purpose="your own rules",
        version="1.190.0",
        package="semgrep",
    ),
}
