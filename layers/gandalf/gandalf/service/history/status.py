"""Where a project stands: what is open, what is wrong in what is live, and what this month has cost."""

from gandalf.records.reports import STATUS_ROWS, ProjectStatus
from gandalf.records.views.findings import list_live
from gandalf.service.history.deploy_log import live_commit
from gandalf.service.history.reports import open_entries
from gandalf.service.history.state import read_state
from gandalf.service.history.statistics import add_up
from gandalf.service.history.tally import day_of, read_days
from gandalf.service.project_settings import current_settings
from gandalf.service.service import Service


def read_status(service: Service, project: str, environment: str) -> ProjectStatus:
    newest_first = open_entries(service, project, environment, STATUS_ROWS + 1)[::-1]
    live = live_commit(service, project, environment)
    return ProjectStatus(
        project=project,
        environment=environment,
        enabled=current_settings(service, project).enabled,
        open_reports=list(newest_first[:STATUS_ROWS]),
        more_open=len(newest_first) > STATUS_ROWS,
        live_findings=list_live(read_state(service, project), environment, live)[:STATUS_ROWS] if live else [],
        month=add_up(read_days(service, project, day_of(service.now()).replace(day=1)).values()),
    )
