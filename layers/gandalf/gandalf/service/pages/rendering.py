"""The templates. All that they print is escaped, unless `markup.py` made it."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from gandalf.records.findings import SYSTEM, FindingStatus
from gandalf.report.formats import summary
from gandalf.report.formats.escaping import printable
from gandalf.report.report import Verdict
from gandalf.service.pages import assets, markup
from gandalf.settings import Severity


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "printable": printable,
        "inline": markup.inline,
        "prose": markup.prose,
        "lines": markup.with_breaks,
    }
    environment.globals |= {
        "asset": assets.address,
        "markup": markup,
        "summary": summary,
        "SYSTEM": SYSTEM,
        "VERDICTS": list(Verdict),
        "SEVERITIES": list(reversed(Severity)),
        "FINDING_STATUSES": list(FindingStatus),
    }
    return environment
