import pytest

from tests.review.samples import BASE, HEAD, causes, wrong_sign
from tests.support.model import error, findings, say

FRENCH = 'language = "fr"\n'


@pytest.mark.parametrize(
    ("reply", "settings", "cause"),
    [
        (error(529, message="Overloaded"), "", "le modèle est surchargé (529) [Overloaded]"),
        (say("Fine."), "", "aucune réponse valide\u00a0: report_findings n’a pas été appelé"),
        (findings(), 'model = "own"\nmax_cost_usd = 0.5', "(0,5\u00a0$)\u00a0: augmentez ce plafond, ou indiquez"),
    ],
)
def test_why_a_file_is_unreviewed_is_said_in_french(model, reply, settings, cause):
    model.default = reply
    assert cause in causes(model.audit(HEAD, BASE, settings=FRENCH + settings))


def test_a_misquoted_finding_is_accounted_for_in_french(model):
    misquoted = wrong_sign("charge(card, amount)")
    model.script(findings(misquoted), findings(misquoted | {"severity": "info", "explanation": "Erreur."}))
    assert model.audit(HEAD, BASE, settings=FRENCH).dropped[0].reason.startswith("le modèle l’a retiré")
    model.default = findings(misquoted)
    assert "ne figure pas dans shop/orders.py" in model.audit(HEAD, BASE, settings=FRENCH).notes[0]
