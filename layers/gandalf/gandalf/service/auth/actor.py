"""The roles, and the actor: who makes a request, and the name that goes on record for them."""

import re
import unicodedata
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field, StringConstraints

from gandalf.change.secrets import redact
from gandalf.records.rules.decisions import is_placeholder
from gandalf.report.finding import Record
from gandalf.report.formats.escaping import one_line
from gandalf.service.errors import ForbiddenError, OtherProjectError
from gandalf.settings import Settings
from gandalf.translations import Message

MAX_REASON = 1000
MAX_NAME = 100
# Follows a name that its token proves. It is removed from a claimed name, as is any symbol that could resemble it.
_VERIFIED_MARK = "✓"
_SYMBOLS = ("So", "Sm", "Co")


class Role(StrEnum):
    """Each does all that those before it do."""

    DEPLOY = "deploy"
    MEMBER = "member"
    ADMIN = "admin"

    def reaches(self, needed: "Role") -> bool:
        return list(Role).index(self) >= list(Role).index(needed)


_ROLE_LABEL = re.compile(rf"\(+ *({'|'.join(Role)}) *\)+", re.IGNORECASE)


def plain_name(text: str) -> str:
    """Puts a name on one line, and removes anything that looks like the check mark or role that the service adds."""
    kept = "".join(each for each in text if each.isascii() or unicodedata.category(each) not in _SYMBOLS)
    return _ROLE_LABEL.sub(r"[\1]", one_line(kept))


def _clean(text: str) -> str:
    return redact(text.strip())


def _clean_reason(text: str) -> str:
    if is_placeholder(text):
        raise ValueError(Message("that is the placeholder: say why in your own words"))
    return _clean(text)


Reason = Annotated[str, StringConstraints(max_length=MAX_REASON), AfterValidator(_clean_reason)]
PersonName = Annotated[str, StringConstraints(max_length=MAX_NAME), AfterValidator(_clean)]


class Act(Record):
    """What a request says of who is behind it. A misspelt field is refused, not ignored."""

    model_config = ConfigDict(extra="forbid")

    by: PersonName = Field("", description="A person's name, recorded with the token's role. A named token's own wins.")
    reason: Reason = ""


@dataclass(frozen=True)
class Actor:
    """The token always proves the role. Only a named token proves the name: with a shared one, it is a claim."""

    role: Role
    name: str = ""
    proven: bool = False
    # The one project that it reaches. Without one, it reaches them all.
    project: str | None = None

    def named(self, name: str) -> "Actor":
        return self if self.proven else replace(self, name=name or self.name)

    def sign(self, claim: str) -> str:
        """The name to record for a deploy or a lease. With a shared token it is the claimed name, with no role."""
        return str(self) if self.proven else plain_name(claim)

    def sign_for(self, claim: str) -> str:
        """Like `sign`, for a record that is sent late, perhaps by someone other than its author."""
        maker = plain_name(claim)[:MAX_NAME]
        return f"{maker} via {self}" if self.proven and maker not in ("", self.name) else self.sign(claim)

    def reaches(self, project: str | None) -> bool:
        """`None` stands for every project."""
        return self.project in (None, project)

    def require_project(self, project: str | None) -> None:
        if self.project and not self.reaches(project):
            raise OtherProjectError(self.project)

    def require_role(self, needed: Role) -> None:
        if self.role.reaches(needed):
            return
        if needed is Role.MEMBER:
            raise ForbiddenError(Message("this needs a member's or an admin's token, such as GANDALF_ADMIN_TOKEN"))
        raise ForbiddenError(Message("only an admin may do this: ask one, or use GANDALF_ADMIN_TOKEN"))

    def may_decide(self, settings: Settings) -> bool:
        """Whether the project lets it resolve or close a report, and set a finding's status."""
        return self.role is Role.ADMIN or not settings.admin_resolves_only

    def require_may_decide(self, settings: Settings) -> None:
        if not self.may_decide(settings):
            raise ForbiddenError(
                Message("this project sets admin_resolves_only: ask an admin, or use GANDALF_ADMIN_TOKEN")
            )

    def __str__(self) -> str:
        name = f"{self.name} {_VERIFIED_MARK}" if self.proven else plain_name(self.name)
        return f"{name} ({self.role})" if name else str(self.role)
