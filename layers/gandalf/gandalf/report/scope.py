"""Whether a finding falls under a scope that is switched on."""

from gandalf.report.finding import MODEL_SOURCE, Category, Finding
from gandalf.settings import Scope, Settings, Severity

# The other security categories belong to `general`.
_SCOPES = {
    Category.RLS: Scope.RLS,
    Category.AUTH: Scope.AUTH,
    Category.SECRETS: Scope.ENV,
    Category.CONFIGURATION: Scope.ENV,
    Category.TYPE_SAFETY: Scope.TYPES,
}


def in_scope(finding: Finding, settings: Settings) -> bool:
    """A check's scope is a fact. The model's is a label, and that alone drops no critical and no security finding."""
    if settings.covers(finding.scope):
        return True
    if finding.source != MODEL_SOURCE:
        return False
    if finding.severity is Severity.CRITICAL:
        return True
    return finding.category is not Category.QUALITY and settings.covers(_SCOPES.get(finding.category, Scope.GENERAL))
