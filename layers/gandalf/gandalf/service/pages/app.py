"""The back office's routes, gathered from its views."""

from gandalf.service.api.http import Api
from gandalf.service.pages import rendering
from gandalf.service.pages.site import BackOffice
from gandalf.service.pages.views import (
    audits,
    configuration,
    dashboard,
    login,
    notifications,
    proposals,
    report,
    security,
    tokens,
)


def create_api() -> Api:
    site = BackOffice()
    site.for_anyone("GET", "/backoffice/static/<name>", rendering.serve_asset)
    # The first route that matches answers, so `audit/new` comes before `audit/<id>`.
    for views in (login, dashboard, audits, report, security, configuration, notifications, proposals, tokens):
        views.add(site)
    return site
