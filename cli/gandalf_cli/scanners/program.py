"""Running a declared scanner on a clean copy of a revision's files, with the rules and settings of the base."""

import io
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from gandalf.change.diff import EXECUTABLE_MODE, to_text
from gandalf.change.paths import is_binary
from gandalf.change.secrets import ENV_VALUE, Marker, redact
from gandalf.change.secrets.known import SHORTEST
from gandalf.change.secrets.marker import UNNUMBERED
from gandalf.errors import InputError, UnavailableError
from gandalf.records.findings import MAX_LINE
from gandalf.scans.sarif import SarifRun, clean_path, parse_sarif
from gandalf.settings.model import compile_patterns
from gandalf.settings.presets import FILE, OUTPUT
from gandalf.settings.scanners import Scanner
from gandalf.translations import Message
from gandalf_cli.git.repository import GitTree
from gandalf_cli.process import Output, run_declared
from gandalf_cli.scanners.coverage import default_config, known_read, without_foreign
from gandalf_cli.scanners.sarif_files import read_scan
from gandalf_cli.scanners.suppressions import Suppressions

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# Any other variable may hold a credential, such as those of AWS with which Bedrock is called.
_INHERITED = re.compile(
    r"PATH|HOME|LANG|LC_\w+|TMPDIR|XDG_\w+|(?i:https?_proxy|no_proxy)|SSL_CERT_\w+|REQUESTS_CA_BUNDLE"
)
# Python would otherwise import the change's files in place of a scanner's own.
_ALWAYS = {"NO_COLOR": "1", "PYTHONSAFEPATH": "1"}
# The folders that ast-grep's settings name, as a YAML list in either style.
_RULE_FOLDERS = re.compile(r"^(?:ruleDirs|utilDirs)\s*:(.*(?:\n(?:[ \t#\]-].*)?)*)", re.MULTILINE)


@dataclass(frozen=True)
class ScannerProgram:
    scanner: Scanner
    # The revision whose rules hold.
    rules: GitTree

    def is_config(self, path: str) -> bool:
        """In any case, since some file systems know none."""
        return self._config.match_file(path.lower())

    @property
    def named_files(self) -> set[str]:
        """What its command and arguments may name, such as a script of the project's."""
        words = [*self.scanner.settings.command, *self.scanner.settings.args]
        return {clean_path(part) for word in words for part in (word, word.partition("=")[2])} - {"", "."}

    def targets(self, tree: GitTree, changed: Sequence[str]) -> list[str]:
        paths = filter(self.scanner.reads, tree.paths if self.scanner.settings.whole_tree else changed)
        return without_foreign(self.scanner, tree, list(regular_files(tree, list(filter(self._is_code, paths)))))

    def known_read(self, tree: GitTree, paths: Sequence[str]) -> list[str]:
        return known_read(self.scanner, self.rules.read(filter(self.is_config, self.rules.paths)), tree, paths)

    def mask(self, text: str) -> str:
        """Takes out secrets, and the values that `env` gave it, whatever their shape."""
        lines = {line.strip() for name in self.scanner.settings.env for line in os.environ.get(name, "").split("\n")}
        spellings = {each for line in lines for each in (line, quote(line, safe="", errors="replace"))}
        for value in sorted((each for each in spellings if len(each) >= SHORTEST), key=len, reverse=True):
            text = text.replace(value, str(Marker(ENV_VALUE, UNNUMBERED)))
        return redact(text)

    def run(self, tree: GitTree, targets: Sequence[str], without: Suppressions | None) -> tuple[list[SarifRun], str]:
        """Its runs, and the folder that it ran in. `UnavailableError` says why there are none."""
        with tempfile.TemporaryDirectory(prefix="gandalf-scan-", ignore_cleanup_errors=True) as scratch:
            folder, report = Path(scratch).resolve() / "files", Path(scratch).resolve() / "results.sarif"
            arguments, settings = self._arguments(targets, report), self.scanner.settings
            shown = [path for path in (tree.paths if settings.whole_tree else targets) if self._is_code(path)]
            try:
                folder.mkdir()
                self._copy(tree, shown, folder, without)
                for name, text in default_config(self.scanner).items():
                    (folder / name).write_text(text)
                self._copy(self.rules, list(filter(self.is_config, self.rules.paths)), folder, None)
            except OSError as error:
                raise UnavailableError(
                    Message("its files could not be copied ({cause})", cause=error.strerror)
                ) from None
            names = {*filter(_INHERITED.fullmatch, os.environ), *self.scanner.preset.env, *settings.env}
            environment = {name: os.environ[name] for name in names if name in os.environ} | _ALWAYS
            output = run_declared(arguments, settings.timeout, folder, environment)
            return self._read(output, report, folder), str(folder)

    def _is_code(self, path: str) -> bool:
        """Many scanners obey git's ignore files, and what is tracked ships whatever those say."""
        return not self.is_config(path) and Path(path.lower()).name not in (".gitignore", ".ignore")

    def _arguments(self, targets: Sequence[str], report: Path) -> list[str]:
        """No shell reads them, and with `./` before it no file's name is an option."""
        settings, preset = self.scanner.settings, self.scanner.preset
        if settings.command:
            words = [*settings.command, *settings.args]
        elif preset.rules and not self._rules:
            raise UnavailableError(
                Message("the base has no {usual}: name its rules in `config`", usual=preset.rules[0])
            )
        else:
            words = [*preset.command.split(), *(f"--config={each}" for each in self._rules), *settings.args]
            words.append(preset.targets)
        words = [word.replace(OUTPUT, str(report)) for word in words]
        named = [f"./{path}" for path in targets]
        return [word.replace(FILE, name) for word in words for name in (named if FILE in word else [""])]

    @cached_property
    def _rules(self) -> list[str]:
        """Those of the settings, or else those that stand in a usual place."""
        tops = {path.partition("/")[0] for path in self.rules.paths}
        given = [each.strip("/") for each in self.scanner.settings.config]
        return given or [each for each in self.scanner.preset.rules if each in tops]

    @cached_property
    def _config(self) -> "GitIgnoreSpec":
        named = [each for each in self.named_files if not self.scanner.reads(each)]
        files = set(self.rules.paths).intersection(named)
        own = [*self._rules, *self._rule_folders(), *files]
        patterns = [*self.scanner.preset.config, *(f"/{clean_path(each)}" for each in own)]
        return compile_patterns([each.lower() for each in patterns])

    def _rule_folders(self) -> Iterator[str]:
        for path, text in self.rules.read(self._rules if self.scanner.name == "ast-grep" else ()).items():
            listed = re.sub(r"#.*|(?m:^\s*- )", "\n", "\n".join(_RULE_FOLDERS.findall(text)))
            names = (each.strip(" \t\"'") for each in re.split(r"[\n,\[\]]", listed))
            yield from (f"{Path(path).parent}/{name}" for name in names if name)

    def _copy(self, tree: GitTree, paths: Sequence[str], folder: Path, without: Suppressions | None) -> None:
        """Text is written as the audit reads it: a scanner may pass over a file that is not plain UTF-8."""
        sources = regular_files(tree, paths)
        for path, (source, data) in zip(sources, tree.stream(list(sources.values())), strict=True):
            if not is_binary(path):
                data = (without.take_out(to_text(data), path) if without else to_text(data)).encode()
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)
            (folder / path).chmod(0o755 if tree is self.rules and tree.mode(source) == EXECUTABLE_MODE else 0o644)

    def _read(self, output: Output, report: Path, folder: Path) -> list[SarifRun]:
        try:
            with report.open("rb") if report.is_file() else io.BytesIO(output.stdout) as stream:
                runs = parse_sarif(read_scan(stream)).runs
        except InputError:
            runs = []
        if runs and output.code in self.scanner.preset.exit_codes:
            return runs
        errors = [each.message.text for run in runs for each in run.notifications if each.level == "error"]
        said = (to_text(output.stderr) or "\n".join(errors)).replace(f"{folder}/", "").replace(str(folder)[1:], ".")
        last = " ".join(self.mask(said).split())[-MAX_LINE:] or Message("it said nothing")
        if output.code in self.scanner.preset.exit_codes:
            raise UnavailableError(Message("it wrote no valid SARIF ({words})", words=last))
        raise UnavailableError(Message("it exited with code {code} ({words})", code=output.code, words=last))


def regular_files(tree: GitTree, paths: Sequence[str]) -> dict[str, str]:
    """By each path, the file that holds its content. No link is made in a copy, since one could lead out of it."""
    tracked = set(tree.paths)
    inside = [path for path in paths if path in tracked and not {"", "..", ".git"} & set(path.lower().split("/"))]
    links = tree.links() if any(not tree.mode(path).startswith("100") for path in inside) else {}
    sources = {path: links.get(path, path) for path in inside}
    return {
        path: source for path, source in sources.items() if source in tracked and tree.mode(source).startswith("100")
    }
