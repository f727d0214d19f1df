"""Taking the secrets out of a whole bundle, so that a value found in one part of it stands in none."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from gandalf.change.bundle import Bundle
from gandalf.change.diff import FileDiff, Line, join_lines
from gandalf.change.paths import is_env_file
from gandalf.change.scanners import SECRETS
from gandalf.change.secrets import MARKER, Detector, KnownSecrets
from gandalf.change.secrets.leaks import CommitFile, CommitHistory, find_past_secrets, find_past_stores, number_values
from gandalf.change.unified_diff.writer import write_diff
from gandalf.settings import Settings

# Takes a text and its path, and keeps every line where it was.
Rewrite = Callable[[str, str], str]
_STRING = r"""(["'`])(.{0,500}?)(?<!\\)\1"""


class ChangeText(NamedTuple):
    """All the text of a change. `files` stands for the bundle's diff."""

    bundle: Bundle
    settings: Settings
    files: list[FileDiff]
    history: CommitHistory = CommitHistory()

    def __repr__(self) -> str:
        return "ChangeText()"  # it may not have been redacted

    def rewrite(self, rewrite: Rewrite) -> "ChangeText":
        names = {file.path: _strictest_name(file) for file in self.files}
        commits = [CommitFile(commit, _rewrite_diff(file, file.path, rewrite)) for commit, file in self.history.files]
        return ChangeText(
            _rewrite_bundle(self.bundle, names, rewrite),
            _rewrite_settings(self.settings, lambda text: rewrite(text, "")),
            [_rewrite_diff(file, names[file.path], rewrite) for file in self.files],
            self.history._replace(files=commits),
        )

    def altered_in(self, clean: "ChangeText") -> "ChangeText":
        """Only the files that redaction has altered, and the env files, so that no second copy of the rest is kept."""
        paths = {file.path for file, new in zip(self.files, clean.files, strict=True) if file is not new}
        paths |= {path for path, text in self.bundle.files.items() if text != clean.bundle.files[path]}
        paths |= {file.path for file in self.files if is_env_file(file.path)}
        past = {each.path for each in clean.bundle.past_secrets}
        texts = {path: text for path, text in self.bundle.files.items() if path in paths}
        return ChangeText(
            Bundle(diff="", files=texts),
            self.settings,
            [file for file in self.files if file.path in paths],
            CommitHistory([each for each in self.history.files if each.file.path in past]),
        )


def redact_change(raw: ChangeText, known: KnownSecrets | None = None) -> tuple[ChangeText, KnownSecrets]:
    """The diff is written anew, which also drops its commit messages and the code quoted in its hunk headers."""
    found = known.copy() if known else KnownSecrets()
    detector = Detector(found)
    masked = raw.rewrite(_skipping_repeats(detector.mask))
    for value in set(_called_secret(raw)).difference(found.values.values()):
        found.follow(value, guessable=True, certain=True)
    if found.values:
        found.leave(_unmaskable(raw))
        masked = masked.rewrite(detector.mask_copies)
    past = [*find_past_secrets(masked.history, masked.files, found), *find_past_stores(raw.history, raw.files)]
    serials = {_strictest_name(file): number_values(file.removed, file.added, found) for file in masked.files}
    clean = masked._replace(history=CommitHistory()).rewrite(lambda text, path: found.conceal(text, serials.get(path)))
    written = {"diff": write_diff(clean.files), "past_secrets": [*clean.bundle.past_secrets, *past]}
    return clean._replace(bundle=clean.bundle.model_copy(update=written)), found


def _called_secret(raw: ChangeText) -> Iterator[str]:
    """For each result that a scanner calls a secret, the first string of its line that ends past its column."""
    results = [each for run in raw.bundle.scanners for each in run.results if each.category == SECRETS]
    paths = {each.path for each in results}
    rows = {(file.path, line.new): line.text for file in raw.files if file.path in paths for line in file.added}
    for result in results:
        strings = re.finditer(_STRING, rows.get((result.path, result.line), ""))
        value = next((each[2] for each in strings if each.end() >= result.column), "")
        if value and not MARKER.search(value):
            yield value


def _skipping_repeats(mask: Rewrite) -> Rewrite:
    """A new file stands twice in a change, whole and in the diff. One search tells that both hold no secret."""
    clean: dict[str, str] = {}

    def mask_once(text: str, path: str) -> str:
        masked = text if clean.get(path) in (text, text + "\n") else mask(text, path)
        if masked == text:
            clean.setdefault(path, text)
        return masked

    return mask_once


def _unmaskable(raw: ChangeText) -> str:
    """A password that is also a folder's name, or a setting's value, is no secret: masking it would break the audit."""
    settings = _rewrite_settings(raw.settings, lambda _: "").model_dump_json()
    return "\n".join([raw.bundle.project, settings, *(raw.bundle.paths or ()), *(file.path for file in raw.files)])


def _strictest_name(file: FileDiff) -> str:
    """An env file's values stay masked when it is renamed, unless its new name makes it code to review."""
    was_env = is_env_file(file.old_path)
    return file.old_path if was_env and not file.added else file.path


def _rewrite_bundle(bundle: Bundle, names: dict[str, str], rewrite: Rewrite) -> Bundle:
    past = [each.model_copy(update={"evidence": rewrite(each.evidence, each.path)}) for each in bundle.past_secrets]
    new = {
        "files": {path: rewrite(text, names.get(path, path)) for path, text in bundle.files.items()},
        "specs": {path: rewrite(text, path) for path, text in bundle.specs.items()},
        "settings": bundle.settings and rewrite(bundle.settings, ""),
        "subject": rewrite(bundle.subject, ""),
        "context": rewrite(bundle.context, ""),
        "description": rewrite(bundle.description, ""),
        "messages": [each.model_copy(update={"text": rewrite(each.text, "")}) for each in bundle.messages],
        "instructions": {path: rewrite(text, path) for path, text in bundle.instructions.items()},
        "notes": [rewrite(note, "") for note in bundle.notes],
        "past_secrets": past,
        "rehearsals": [each.rewrite(lambda text: rewrite(text, "")) for each in bundle.rehearsals],
        "scanners": [each.rewrite(lambda text: rewrite(text, "")) for each in bundle.scanners],
    }
    return bundle.model_copy(update=new)


def _rewrite_settings(settings: Settings, rewrite: Callable[[str], str]) -> Settings:
    """The settings that hold prose, which goes to the model."""
    guards = {name: list(map(rewrite, texts)) for name, texts in settings.guards if name != "off"}
    clean = {
        "system_prompt": settings.system_prompt and rewrite(settings.system_prompt),
        "rules": [each.model_copy(update={"text": rewrite(each.text)}) for each in settings.rules],
        "guards": settings.guards.model_copy(update=guards),
        "dismissed": [each.model_copy(update={"reason": rewrite(each.reason)}) for each in settings.dismissed],
    }
    return settings.model_copy(update={name: new for name, new in clean.items() if new != getattr(settings, name)})


def _rewrite_diff(file: FileDiff, path: str, rewrite: Rewrite) -> FileDiff:
    """Each side is rewritten as running text, since a private key spans lines."""
    head = _rewrite_side(file.head_side, path, rewrite)
    base = _rewrite_side(file.base_side, path, rewrite) if file.removed else {}
    if not (new := base | head):
        return file
    return replace(file, hunks=[[new.get(line, line) for line in hunk] for hunk in file.hunks])


def _rewrite_side(lines: list[Line], path: str, rewrite: Rewrite) -> dict[Line, Line]:
    text = join_lines(lines)
    if (new := rewrite(text, path)) == text:
        return {}
    rows = zip(lines, new.split("\n"), strict=False)
    return {line: line._replace(text=row) for line, row in rows if row != line.text}
