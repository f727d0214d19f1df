"""The routes that `gandalf doctor` calls."""

from pydantic import Field

from gandalf.change.bundle import Bundle
from gandalf.report.finding import Record
from gandalf.service.api.http import Api
from gandalf.service.api.routes import Routes
from gandalf.service.auth.actor import Role
from gandalf.service.aws.service import Service, connect
from gandalf.service.notifications.email import publish
from gandalf.service.project_settings import current_settings, settings_for
from gandalf.service.projects import InProject
from gandalf.service.queue import probes


class Question(InProject):
    model: str = Field(pattern=r"^[\w.:/@-]{1,200}$", description="The project's. An admin's override wins over it.")


class Email(Record):
    confirmed: int
    pending: int = Field(description="Addresses that have not yet followed the link which SNS sent them.")


class Diagnosis(Record):
    enabled: bool
    email: Email
    model: probes.ModelState | None = Field(description="Null when the stack runs the checks only.")


class QueueProbeRequest(Record):
    hand_offs: int = Field(ge=0, le=30)
    turn: str | None = Field(None, pattern=r"^[0-9a-f]{14}$", description="An earlier drill's first turn.")


def add(api: Api) -> None:
    routes = Routes(api, "Diagnosis")

    @routes.admin("POST", "/diagnosis", Role.DEPLOY, 429)
    def diagnose(request: Question) -> Diagnosis:
        """See whether email and the model work."""
        service = connect()
        bundle = Bundle(project=request.project, diff="", settings=f'model = "{request.model}"')
        settings = settings_for(service, bundle)
        max_tokens = current_settings(service, request.project).max_tokens
        model = None if service.config.checks_only else probes.probe_model(service.unscoped, settings.model, max_tokens)
        return Diagnosis(enabled=settings.enabled, email=_subscribers(service), model=model)

    @routes.admin("POST", "/diagnosis/email", Role.ADMIN)
    def send_test_email() -> Email:
        """Send the admins a test message."""
        api.caller.require_project(None)
        service = connect()
        publish(service, "Gandalf: a test message", "`gandalf doctor --smoke` sent this. There is nothing to do.")
        return _subscribers(service)

    @routes.admin("POST", "/diagnosis/drill", Role.ADMIN)
    def begin_drill(request: QueueProbeRequest) -> probes.StartedQueueProbe:
        """Fill a lane with empty errands, enough for this many hand-offs in a row."""
        return probes.start_queue_probe(connect(), request.hand_offs, request.turn)

    @routes.admin("GET", "/diagnosis/drill", Role.ADMIN)
    def follow_drill() -> probes.QueueProbe:
        """See how far the drill is."""
        return probes.read_queue_probe(connect())


def _subscribers(service: Service) -> Email:
    """Until an address is confirmed, SNS gives a word in place of its subscription's ARN."""
    listed = service.sns.list_subscriptions_by_topic(TopicArn=service.config.topic)["Subscriptions"]
    states = [each["SubscriptionArn"] for each in listed]
    return Email(confirmed=sum(each.startswith("arn:") for each in states), pending=states.count("PendingConfirmation"))
