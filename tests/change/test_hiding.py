import pytest

from gandalf.change.hiding import Hiding, hidden_by


def hides(text, path, settings=".gandalf.toml"):
    return hidden_by(Hiding.in_file(text, settings))(path)


@pytest.mark.parametrize(
    "text",
    [
        'hide_from_model = ["./data/notes/"]',
        'hide_from_model = [" data/notes/"]',
        r"hide_from_model = ['data\notes']",
        r"hide_from_model = ['.\data\notes\']",
        r'hide_from_model = ["data\notes"]',
        'hide_from_model = ["!", "data/notes/", 2024]',
        'hide_from_model = [["data/notes/"]]',
        'hide_from_models = ["data/notes/"]',
        'hideFromModel = "data/notes/"',
        'hide_from_llm = "data/notes/"',
        '[checks]\ntable_without_rls = "error"\nhide_from_model = ["data/notes/"]',
        '[[rules]]\ntext = "Cents."\nhide_from_model = ["data/notes/"]',
        '[hide_from_model]\npaths = ["data/notes/"]',
        'fail_on = error\r\nhide_from_model = [\r\n  "data/notes/",\r\n]\r\n[checks',
        'hide_from_model = ["other/"]\nhide_from_model = ["data/notes/"]',
    ],
)
def test_a_slip_hides_what_was_meant_and_no_more(text):
    assert hides(text, "data/notes/a.txt")
    assert not hides(text, "data/a.txt")


@pytest.mark.parametrize(
    "text",
    [
        'hide_from_model = ["data/"',
        "hide_from_model = [data/]",
        'hide_from_model: ["data/"]',
        r'hide_from_model = ["data\private"]',
        'hide_from_model = ["data/"]\n  "more/"]',
        "hide_from_model = true",
        '[hide_from_model]\npaths = ["data/"',
    ],
)
def test_a_list_that_cannot_be_read_hides_all_but_the_settings(text):
    assert Hiding.in_file(text).unclear == (".gandalf.toml",)
    assert hides(text, "src/a.ts")
    assert not hides(text, ".gandalf.toml")


@pytest.mark.parametrize(
    "text", ["fail_on = error", '# hide_from_model = ["a"\nmodel = ', "hide_from_model = []\nmodel = "]
)
def test_a_mistake_in_another_setting_hides_nothing(text):
    assert not Hiding.in_file(text)


@pytest.mark.parametrize(
    ("pattern", "path", "is_hidden"),
    [
        ("src/private/", "apps/[web]/src/private/a", True),
        ("src/private/", "src/private/a", True),
        ("src/private/", "apps/admin/src/private/a", False),
        ("/keys", "apps/[web]/keys", True),
        ("./keys", "lib/keys", False),
        ("../shared/", "apps/shared/a", True),
        ("app/[id]/", "app/[id]/page.tsx", True),
        ("*.pricing.json", "x\ny/z.pricing.json", True),
    ],
)
def test_a_pattern_holds_from_the_root_and_from_its_folder(pattern, path, is_hidden):
    assert hides(f'hide_from_model = ["{pattern}"]', path, "apps/[web]/.gandalf.toml") is is_hidden


def test_an_exception_holds_only_in_its_own_list():
    own = Hiding.of(["*.json", "!package.json"])
    assert not hidden_by(own)("package.json")
    assert hidden_by(Hiding.of(["package.json"]) | own)("package.json")
