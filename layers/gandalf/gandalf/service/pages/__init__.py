"""The back office: pages rendered on the server, and the forms that they post."""

from gandalf.service.http import Api
from gandalf.service.pages import assets
from gandalf.service.pages.site import Site
from gandalf.service.pages.views import (
    configuration,
    dashboard,
    entrance,
    manual,
    notifications,
    proposals,
    report,
    security,
)


def create_api() -> Api:
    site = Site()
    for home in ("/", "/backoffice", "/backoffice/"):
        site.for_anyone("GET", home, entrance.go_home)
    site.for_anyone("GET", "/backoffice/static/<name>", assets.serve)
    site.for_anyone("GET", "/backoffice/login", entrance.show_login)
    site.for_anyone("POST", "/backoffice/login", entrance.log_in)
    site.for_admins("POST", "/backoffice/logout", entrance.log_out)
    site.for_admins("POST", "/backoffice/preferences", entrance.keep_preferences)

    site.for_admins("GET", "/backoffice/audit", dashboard.show)
    site.for_admins("POST", "/backoffice/memory/clear", dashboard.clear_memory)
    site.for_admins("GET", "/backoffice/audit/new", manual.show)
    site.for_admins("POST", "/backoffice/audit/new", manual.start)
    site.for_admins("POST", "/backoffice/audit/rerun", manual.run_again)
    site.for_admins("GET", "/backoffice/audit/<id>", report.show)
    site.for_admins("GET", "/backoffice/audit/<id>/markdown", report.download)
    site.for_admins("POST", "/backoffice/audit/<id>/push", report.push)
    site.for_admins("POST", "/backoffice/audit/<id>/resolve", report.resolve)
    site.for_admins("POST", "/backoffice/audit/<id>/close", report.close)

    site.for_admins("GET", "/backoffice/security", security.show)
    site.for_admins("POST", "/backoffice/security/status", security.change_status)
    site.for_admins("GET", "/backoffice/ai-config", configuration.show)
    site.for_admins("POST", "/backoffice/ai-config", configuration.save)
    site.for_admins("GET", "/backoffice/settings", configuration.show_switch)
    site.for_admins("POST", "/backoffice/settings", configuration.switch)
    site.for_admins("GET", "/backoffice/notifications", notifications.show)
    site.for_admins("POST", "/backoffice/notifications/read", notifications.mark_read)
    site.for_admins("GET", "/backoffice/proposals", proposals.show_all)
    site.for_admins("GET", "/backoffice/proposals/<id>", proposals.show)
    site.for_admins("POST", "/backoffice/proposals/<id>", proposals.decide)
    return site
