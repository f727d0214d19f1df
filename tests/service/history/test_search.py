import pytest

from gandalf.service.history.search import HistoryQuery


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("DEPLOIE", True),
        ("coeur  déploie", True),
        ("de\u0301ploie l'e", True),
        ("strasse 100%", True),
        ("C0FFEE1", True),
        ("c0f", False),
        ("ffee12", False),
        ("déploie panier", False),
        (".*", False),
    ],
)
def test_each_word_is_in_the_subject_or_starts_an_id(typed, found):
    stored = {"subject": "Déploie l’été au Cœur de la Straße, à 100%", "head": "c0ffee1234"}
    assert HistoryQuery(search=typed).may_match(stored) is found
