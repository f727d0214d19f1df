"""How risky a changed file is, and how much of the audit it gets."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

from gandalf.change import path_rules
from gandalf.change.bundle import Bundle
from gandalf.change.diff import LINK_MODE, SUBMODULE_MODE, FileDiff, Status
from gandalf.settings.model import PriorityPatterns, Settings
from gandalf.settings.patterns import compile_patterns

_CALLS_GANDALF = re.compile(r"gandalf|/api/cron/code-audit", re.IGNORECASE)
_USE_SERVER = re.compile(r"""\s*["']use server["']""")


class Priority(StrEnum):
    SKIP = "SKIP"
    MEDIUM = "MEDIUM"
    HIGH = "HIGH"
    CRITICAL = "CRITICAL"

    @property
    def rank(self) -> int:
        return list(Priority).index(self)


class Review(StrEnum):
    MODEL = "model"
    CHECKS = "checks"
    SKIPPED = "skipped"
    UNREVIEWED = "unreviewed"


@dataclass(frozen=True)
class FileClass:
    """`rule` gave the priority. `review` is what the file is due, and `reason` says why."""

    path: str
    priority: Priority
    rule: str
    review: Review
    reason: str


class Classifier:
    def __init__(self, patterns: PriorityPatterns) -> None:
        self._project = {name: compile_patterns(lines) for name, lines in patterns if lines}

    def classify(self, file: FileDiff) -> FileClass:
        priority, rule = max(self._candidates(file), key=lambda candidate: candidate[0].rank)
        review, reason = (Review.SKIPPED, rule) if priority is Priority.SKIP else self._review(file)
        return FileClass(file.path, priority, rule, review, reason)

    def rank(self, path: str) -> tuple[Priority, str]:
        if path_rules.SETTINGS.search(path):
            return Priority.CRITICAL, "Gandalf's settings"
        for priority in reversed(Priority):
            if self._listed(priority.lower(), path):
                return priority, f"settings: priority.{priority.lower()}"
        # A document about auth is still a document, but a manifest, a workflow or an env file never is one.
        skip = self._built_in("skip", path_rules.SKIP, path)
        if skip and not _is_configuration(path.lower()):
            return Priority.SKIP, skip
        if rule := self._built_in("critical", path_rules.CRITICAL, path):
            return Priority.CRITICAL, rule
        if rule := self._built_in("high", path_rules.HIGH, path):
            return Priority.HIGH, rule
        return Priority.MEDIUM, "other code"

    def becomes_code(self, file: FileDiff) -> bool:
        """Whether it comes from a path that no review reads, so that even its unchanged lines are new to the audit."""
        return file.old_path != file.path and self._is_read(file.path) and not self._is_read(file.old_path)

    def _is_read(self, path: str) -> bool:
        return self.rank(path)[0] is not Priority.SKIP and not self._checks_only(FileDiff(path, path), path)

    def _candidates(self, file: FileDiff) -> Iterator[tuple[Priority, str]]:
        priority, rule = self.rank(file.path)
        yield priority, rule
        if file.old_path != file.path:
            yield self.rank(file.old_path)
        if {LINK_MODE, SUBMODULE_MODE} & {file.old_mode, file.new_mode}:
            yield Priority.MEDIUM, "links and submodules"
        if priority is not Priority.SKIP and any(_USE_SERVER.match(line.text) for line in file.lines):
            yield Priority.HIGH, "server actions"
        if _can_run(file.path) and any(_CALLS_GANDALF.search(line.text) for line in file.added + file.removed):
            yield Priority.CRITICAL, "a line that calls Gandalf"

    def _review(self, file: FileDiff) -> tuple[Review, str]:
        rule = self._checks_only(file, file.path)
        if rule and self._checks_only(file, file.old_path):
            return Review.CHECKS, rule
        if file.binary and file.status is not Status.DELETED:
            return Review.UNREVIEWED, "binary content: if it is no code, name it under priority.checks_only"
        if self.becomes_code(file):
            return Review.UNREVIEWED, "its old name got no review: make the diff with `git diff --no-renames`"
        return Review.MODEL, ""

    def _checks_only(self, file: FileDiff, path: str) -> str | None:
        if self._listed("checks_only", path) and not path_rules.SETTINGS.search(path):
            return "settings: priority.checks_only"
        stood_in_base = file.status is not Status.ADDED and file.old_path == file.path
        rules = path_rules.CHECKS_ONLY | (path_rules.GENERATED if stood_in_base else {})
        return self._built_in("checks_only", rules, path)

    def _listed(self, name: str, path: str) -> bool | None:
        """True where the project adds the path to a class, false where it takes it out."""
        return self._project[name].check_file(path).include if name in self._project else None

    def _built_in(self, name: str, rules: path_rules.Rules, path: str) -> str | None:
        return None if self._listed(name, path) is False else path_rules.first_match(rules, path)


def classify_files(files: Mapping[str, FileDiff], bundle: Bundle, settings: Settings) -> dict[str, FileClass]:
    classifier = Classifier(settings.priority)
    return {path: classifier.classify(file) for path, file in files.items()}


def _is_configuration(path: str) -> bool:
    rules = [path_rules.ENV_FILE, path_rules.HIGH["dependency manifests"], path_rules.HIGH["lock files"]]
    if path.endswith((".json", ".yml", ".yaml")):
        rules.append(path_rules.HIGH["CI and infrastructure"])
    return any(rule.search(path) for rule in rules)


def _can_run(path: str) -> bool:
    return path_rules.first_match(path_rules.SKIP, path) in (None, "deploy and cron scripts")
