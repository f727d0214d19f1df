"""Finding the policies that a change makes faulty."""

import re
from collections.abc import Callable, Iterator

from gandalf.checks.rules import Project
from gandalf.checks.rules.row_security._grants import opening_step
from gandalf.database import operations as op
from gandalf.database.data_api import DataApi, data_apis_of
from gandalf.database.schema.model import Schema, Table
from gandalf.database.sql.statements import without_comments

USER_METADATA = re.compile(r"\b(?:user_metadata|raw_user_meta_data)\b")


def newly_faulty(
    project: Project, is_faulty: Callable[[Schema, Table, op.CreatePolicy], int]
) -> Iterator[tuple[DataApi, Table, op.CreatePolicy, op.Step]]:
    """The policies with a fault that they did not have in the base, or had less surely, and the step to blame."""
    for api in project.derive(data_apis_of):
        base, head = api.database.base, api.database.head
        for table in (each for each in head.tables.values() if each.name.schema in {*api.schemas, "storage"}):
            before = base.tables.get(table.original_name)
            for name, (policy, step) in table.policies.items():
                was_faulty = before and name in before.policies and is_faulty(base, before, before.policies[name].value)
                if is_faulty(head, table, policy) > (was_faulty or 0):
                    causes = [step, *metadata_functions(head, policy), opening_step(step, table.grants)]
                    cause = next((each for each in causes if each.new), step)
                    if blamed := api.database.blame(cause, table.name):
                        yield api, table, policy, blamed


def metadata_functions(schema: Schema, policy: op.CreatePolicy) -> list[op.Step]:
    """The functions that the policy calls, and that read `user_metadata` for it."""
    calls = re.findall(r"(?:\b(\w++) \. )?\b(\w++) \(", policy.conditions)
    names = (op.QualifiedName(prefix or op.PUBLIC, name) for prefix, name in calls)
    called = (each for name in names for each in schema.functions.get(name, {}).values())
    return [step for function, step in called if USER_METADATA.search(without_comments(function.body))]
