"""Invalid input is told in plain words, in both languages."""

from datetime import date
from typing import Literal
from uuid import UUID

import pytest
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gandalf.errors import InputError, describe
from gandalf.service.auth.actor import Reason
from gandalf.settings import Name, Severity
from gandalf.translations import Language, Translator


class Form(BaseModel):
    model_config = ConfigDict(extra="forbid")

    title: str = Field(min_length=1, max_length=5)
    project: Name = "shop"
    code: str = Field("a", pattern="^[a-z]+$")
    severity: Severity = Severity.INFO
    version: Literal[1] = 1
    limit: int = Field(1, ge=1)
    since: date | None = None
    report_id: UUID | None = None
    paths: list[Name] | dict[str, int] = []
    reason: Reason = ""


@pytest.mark.parametrize(
    ("given", "english", "french"),
    [
        ({"title": ""}, "it is empty", "ce champ est vide"),
        ({"title": "too long"}, "use at most 5 characters", "utilisez au plus 5 caractères"),
        ({"project": "my shop"}, "use up to 64 ASCII letters", "utilisez au plus 64 lettres"),
        ({"code": "A"}, "it is not in the expected form", "cette valeur n’a pas la forme"),
        (
            {"severity": "dire"},
            "choose 'info', 'warning', 'error' or 'critical'",
            "choisissez 'info', 'warning', 'error' ou",
        ),
        ({"version": 2}, "it must be 1", "la valeur doit être 1"),
        ({"limit": "many"}, "give a whole number", "indiquez un nombre entier"),
        ({"limit": 0}, "it must be at least 1", "la valeur doit être d’au moins 1"),
        ({"since": "Monday"}, "give a date", "indiquez une date"),
        ({"report_id": "last"}, "that is no id", "ce n’est pas un identifiant"),
        ({"paths": 3}, "give a list", "indiquez une liste"),
        ({"colour": "red"}, "there is no such field", "ce champ n’existe pas"),
        ({"reason": "WHY"}, "that is the placeholder", "c’est le texte d’exemple"),
    ],
)
def test_the_field_and_the_remedy_are_named(given, english, french):
    (field,) = given
    with pytest.raises(ValidationError) as raised:
        Form(**{"title": "Fine"} | given)
    error = InputError(describe(raised.value))
    assert str(error).startswith(f"{field}: {english}")
    assert Translator(Language.FR).tell(error).startswith(f"{field}\u00a0: {french}")
