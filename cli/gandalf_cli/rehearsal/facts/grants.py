"""Whether an opening holds only through Supabase's default grants, where a project does not tell if it has them."""

import re
from collections.abc import Callable
from functools import cached_property

from gandalf.database.supabase import has_default_grants
from gandalf.settings import Settings
from gandalf_cli.rehearsal.data.catalog import Catalog
from gandalf_cli.rehearsal.migrations.history import FolderHistory, SqlStatement
from gandalf_cli.rehearsal.probes.trials import COMMANDS, SqlProbe


class AssumedGrants:
    """The rehearsal assumes them. `run_without` runs the deploy the other way, which is needed only for a finding."""

    def __init__(self, history: FolderHistory, settings: Settings, run_without: Callable[[], Catalog]) -> None:
        self._history, self._run_without = history, run_without
        known = (has_default_grants(each.path, True, history.api_config, settings) for each in history.pending)
        self.are_unknown = history.is_supabase and None in known

    def decide(self, probe: SqlProbe, catalog: Catalog) -> bool:
        """For a new object. What no migration grants at all can only be meant to work by default grants."""
        if not self.are_unknown:
            return False
        if probe.target in catalog.functions:
            served = [each for each in catalog.tables if each.policies] or catalog.tables
            if not served or not all(self._is_granted_by_name(each.name) for each in served):
                return False
            function = self._without.functions.get(probe.target)
            return function is not None and probe.role not in function.callers
        if not self._is_granted_by_name(catalog.relations[probe.target].name):
            return False
        relation = self._without.relations.get(probe.target)
        return relation is not None and not relation.granted(probe.role, COMMANDS[probe.action])

    def _is_granted_by_name(self, name: str) -> bool:
        return any(each.names(name) or " all tables " in each.code for each in self._grants)

    @cached_property
    def _grants(self) -> list[SqlStatement]:
        grants = (each for migration in self._history.head for each in migration.statements if each.starts("grant"))
        return [each for each in grants if re.search(r" to .*\b(?:anon|authenticated|service_role)\b", each.code)]

    @cached_property
    def _without(self) -> Catalog:
        return self._run_without()
