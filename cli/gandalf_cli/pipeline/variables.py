"""Adding to a change whether its environment has the variables that it newly requires."""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path

from gandalf.change.bundle import Purpose
from gandalf.change.change import Change
from gandalf.change.variables import VariableAnswer, VariableLookup
from gandalf.errors import UnavailableError
from gandalf.records.rules.verdict import needs_audit
from gandalf_cli.bundling.snapshot import GitSnapshot
from gandalf_cli.git.repository import Repository


def look_up_variables(change: Change, repository: Repository | None) -> Change:
    """Nothing is run unless the change newly reads a variable that it may not do without."""
    environment = change.bundle.environment
    if not (listings := change.settings.variables.get(environment)) or not needs_audit(change) or _is_unmerged(change):
        return change
    from gandalf.checks.variables import list_questions  # other projects do not wait for the parsers to load
    from gandalf.code.project import Project
    from gandalf_cli.variables.listing import Lister

    root, snapshot = repository.root if repository else Path.cwd(), change.snapshot
    head = snapshot.repository.tree(snapshot.head) if isinstance(snapshot, GitSnapshot) else None
    lister = Lister(environment, root, Path.cwd(), head, change.files)

    @cache
    def listed(index: int) -> tuple[set[str], str]:
        try:
            return lister.names(listings[index]), ""
        except UnavailableError as error:
            return set(), str(error)

    answers = []
    for name, path, *_, ignores_case in list_questions(Project(change)):
        results = [listed(index) for index, each in enumerate(listings) if each.covers(path)]
        is_set = any(name in (map(str.upper, names) if ignores_case else names) for names, _ in results)
        problem = "" if is_set else next((problem for _, problem in results if problem), "")
        answers.append(VariableAnswer(path=path, name=name, is_set=is_set, problem=problem))
    lookup = VariableLookup(environment=environment, answers=answers) if answers else None
    return replace(change, bundle=change.bundle.model_copy(update={"variables": lookup}))


def _is_unmerged(change: Change) -> bool:
    """Such a job has no access to production, and its checkout could choose what the command does."""
    event = os.environ.get("GITHUB_EVENT_NAME", "")
    is_for_pull = event.startswith(("pull_request", "merge_group")) or "CI_MERGE_REQUEST_IID" in os.environ
    return is_for_pull and change.bundle.purpose is Purpose.AUDIT
