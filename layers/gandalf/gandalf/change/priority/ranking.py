"""What a path says of a file, before its content is looked at."""

from enum import StrEnum

from gandalf.change import paths as path_rules
from gandalf.settings.model import PriorityPatterns, compile_patterns
from gandalf.translations import Message

DOCS = "docs"
DEPLOY_SCRIPTS = Message("deploy and cron scripts")


class Priority(StrEnum):
    SKIP = "SKIP"
    MEDIUM = "MEDIUM"
    HIGH = "HIGH"
    CRITICAL = "CRITICAL"

    @property
    def rank(self) -> int:
        return list(Priority).index(self)


class Ranking:
    def __init__(self, patterns: PriorityPatterns) -> None:
        self._project = {name: compile_patterns(lines) for name, lines in patterns if lines}

    def rank(self, path: str) -> tuple[Priority, str]:
        if path_rules.SETTINGS.search(path):
            return Priority.CRITICAL, Message("Gandalf's settings")
        for priority in reversed(Priority):
            if self._listed(priority.lower(), path):
                return priority, Message("settings: priority.{name}", name=priority.lower())
        skip = self._built_in("skip", path_rules.SKIP, path)
        if skip and not _is_configuration(path, skip):
            steers = path_rules.first_match(path_rules.INSTRUCTIONS, path) if skip == DOCS else None
            return (Priority.MEDIUM, steers) if steers else (Priority.SKIP, skip)
        if rule := self._built_in("critical", path_rules.CRITICAL, path):
            return Priority.CRITICAL, rule
        if rule := self._built_in("high", path_rules.HIGH, path):
            return Priority.HIGH, rule
        return Priority.MEDIUM, Message("other code")

    def skipped_as(self, path: str) -> str | None:
        """The built-in rule that skips a path. What the project itself skips is not looked into."""
        priority, rule = self.rank(path)
        return rule if priority is Priority.SKIP and rule in path_rules.SKIP else None

    def _listed(self, name: str, path: str) -> bool | None:
        """True where the project adds the path to a class, false where it takes it out."""
        return self._project[name].check_file(path).include if name in self._project else None

    def checks_only(self, path: str) -> str | None:
        if self._listed("checks_only", path) and not path_rules.SETTINGS.search(path):
            return Message("settings: priority.{name}", name="checks_only")
        return self._built_in("checks_only", {Message("lock file"): path_rules.LOCK_FILE}, path)

    def bulk(self, path: str, stood_in_base: bool = True) -> str | None:
        return self._built_in("checks_only", path_rules.BULK | (path_rules.GENERATED if stood_in_base else {}), path)

    def is_always_reviewed(self, path: str) -> bool:
        return self.rank(path)[0] is not Priority.SKIP and not (self.checks_only(path) or self.bulk(path))

    def _built_in(self, name: str, rules: path_rules.Rules, path: str) -> str | None:
        return None if self._listed(name, path) is False else path_rules.first_match(rules, path)


def _is_configuration(path: str, kind: str) -> bool:
    """A document about auth is still a document, but a manifest, a workflow or an env file never is one."""
    if kind == "navigation data" and path_rules.first_match(path_rules.CRITICAL, path.rpartition("/")[2]):
        return True
    rules = [path_rules.ENV_FILE, path_rules.HIGH["dependency manifests"], path_rules.LOCK_FILE]
    if path.lower().endswith((".json", ".yml", ".yaml")):
        rules.append(path_rules.HIGH["CI and infrastructure"])
    return any(rule.search(path.lower()) for rule in rules)
