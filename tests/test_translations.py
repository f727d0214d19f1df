import ast
import copy
import json
import re
import tomllib
from collections import Counter
from pathlib import Path
from string import Formatter

import pytest

import gandalf
from gandalf.checks.catalogue import all_checks
from gandalf.errors import InputError
from gandalf.translations import Language, Message, Translator, look_up, recognise

ENGINE = Path(gandalf.__file__).parent
SOURCES = [*ENGINE.rglob("*.py"), *(ENGINE.parents[2] / "cli").rglob("*.py")]
ENTRIES = [
    entry for file in ENGINE.glob("translations/catalogue/*.toml") for entry in tomllib.loads(file.read_text()).items()
]
# Words that French lacks, where they are no part of a name.
ENGLISH = re.compile(
    r"(?<![\w./:-])(?:the|and|is|are|was|has|not|no|it|its|of|to|that|this|with|for|be|only|key|use|give)(?![\w/-])",
    re.IGNORECASE,
)


def messages():
    for file in SOURCES:
        if "Message(" in (text := file.read_text()):
            calls = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call))
            yield from (call.args[0] for call in calls if getattr(call.func, "id", "") == "Message" and call.args)


def test_each_key_stands_once():
    assert [key for key, count in Counter(key for key, _ in ENTRIES).items() if count > 1] == []


def test_both_languages_take_the_same_values():
    def names(phrase):
        return {name for _, name, _, _ in Formatter().parse(phrase) if name}

    assert [key for key, _ in ENTRIES if names(look_up(key)[0]) != names(look_up(key)[1])] == []


def test_the_sentences_of_the_code_are_those_of_the_catalogue():
    written = {template.value for template in messages() if isinstance(template, ast.Constant)}
    written |= {each.summary.template for each in all_checks()}
    paragraphs = {text.template for each in all_checks() for text in each.explanation.paragraphs}
    listed = {key for key, entry in ENTRIES if isinstance(entry, str)}
    faults = {
        "Add the French to the area's file in translations/catalogue/ (checks.toml for a check)": written - listed,
        "Add the French to translations/catalogue/explanations.toml": paragraphs - listed,
        "No code says these, so take them out of translations/catalogue/": listed - written - paragraphs,
    }
    rows = [
        f"{advice}:\n" + "\n".join(f'{json.dumps(key, ensure_ascii=False)} = "…"' for key in sorted(keys))
        for advice, keys in faults.items()
        if keys
    ]
    if rows:
        pytest.fail("\n".join(rows), pytrace=False)


def test_a_sentence_is_written_out_where_it_is_made():
    """But for a check's docstring, and the sentence that `recognise` finds."""
    assert len([template for template in messages() if not isinstance(template, ast.Constant)]) == 2


def test_no_french_entry_holds_english_outside_its_code():
    def prose(key):
        return re.sub(r"`[^`]*`|\{\w+\}|for…of", "", look_up(key)[1])

    assert [key for key, _ in ENTRIES if ENGLISH.search(prose(key))] == []


def test_zero_is_plural_in_english_and_singular_in_french():
    assert Translator(Language.EN)("files", n=0) == "0 files"
    assert Translator(Language.FR)("files", n=0) == "0 fichier"


def test_a_message_is_english_until_it_is_told():
    message = Message("your session has expired: log in again")
    assert str(InputError(message)) == "your session has expired: log in again"
    assert Translator(Language.FR).tell(InputError(copy.deepcopy(message))).startswith("votre session a expiré")
    assert Translator(Language.FR).tell("A person's {own} words") == "A person's {own} words"


def test_a_message_outlives_an_error_a_list_and_storage():
    message, say = Message("your session has expired: log in again"), Translator(Language.FR)
    french = say.tell(message)
    assert say.tell(str(InputError(message))) == french
    assert say.tell(Message.joined([InputError(message), "{a|b}"], " / ")) == french + " / {a|b}"
    assert say.retell("your session has expired: log in again") == french
    assert not isinstance(recognise("this and that"), Message)


def test_a_stored_sentence_is_recognised_with_its_values_and_its_number():
    retell = Translator(Language.FR).retell
    assert retell("loaded by docs") == "chargé par docs"
    assert retell("passes 1 too many arguments") == "passe 1 argument de trop"
    assert retell("passes far too many arguments") == "passes far too many arguments"
    assert retell("loaded by " * 10_000).startswith("chargé par chargé par")
