"""Whether the model is served, and until when."""

import os
from datetime import UTC, datetime, timedelta

from gandalf.llm.provider import NO_MODEL, Provider
from gandalf.report.finding import Record
from gandalf.settings import Settings
from gandalf_cli.doctor.result import Health, Outcome

_NOTICE = timedelta(days=90)


class ModelState(Record):
    name: str
    served: bool
    lifecycle: str | None = None
    retires_at: datetime | None = None
    problem: str = ""


def check_own_model(settings: Settings) -> Outcome:
    if not (provider := Provider.from_environment(os.environ)):
        return Health.FAILED, NO_MODEL
    from gandalf.review.model_probe import describe_model

    status = describe_model(provider, settings.model, settings.max_tokens)
    return judge(ModelState(name=settings.model, **vars(status)), settings)


def do_without_model(settings: Settings) -> Outcome:
    if settings.require_review:
        return Health.FAILED, "`require_review` refuses a checks-only pass: configure a model, or unset it"
    return Health.SKIPPED, "checks only"


def judge(model: ModelState, settings: Settings) -> Outcome:
    from gandalf.llm.prices import is_priced

    if not model.served:
        return Health.FAILED, f"{model.name}: {model.problem}"
    retires = model.retires_at and model.retires_at.astimezone(UTC)
    served = f"{model.name} is served " + (f"until {retires:%Y-%m-%d}" if retires else "with no known retirement date")
    if model.lifecycle == "deprecated" or (retires and retires - datetime.now(UTC) < _NOTICE):
        return Health.WARNING, f"{served}, and on its way out: change the `model` setting"
    if not is_priced(settings.model_copy(update={"model": model.name})):
        return Health.WARNING, f"{served}, but its cost is unknown: give its price under [prices]"
    return Health.OK, served
