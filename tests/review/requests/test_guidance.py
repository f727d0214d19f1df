"""What people wrote, as a batch is shown it: rules, instructions and the author's claims."""

import re

import pytest

from gandalf.change.bundle import CommitMessage
from gandalf.errors import InputError
from gandalf.review.requests.claims import describe_claims
from gandalf.review.requests.guidance import write_guidance
from gandalf.settings import parse_settings
from tests.review.samples import BASE, HEAD, PATH, many_files
from tests.support.changes import make_bundle, make_change, stripe_key


def guidance(instructions, paths=(PATH,)):
    return write_guidance(make_change(HEAD, BASE, instructions=instructions), list(paths))


def test_a_rule_with_paths_reaches_only_the_batches_that_have_them(model):
    rules = f'{{ paths = "shop/", text = "Never {stripe_key()}" }}, {{ paths = ["web/"], text = "No ids." }}'
    model.audit(HEAD, BASE, settings=f'rules = ["Use cents.", {rules}]')
    request = model.requests[0]
    assert "- In `shop/`: Never [REDACTED:" in request.opening and "No ids." not in request.opening
    assert "Use cents." in request.system and "shop/" not in request.system


def test_rules_may_be_tables_and_are_stored_as_they_were_written():
    settings = parse_settings('[[rules]]\ntext = "A"\n[[rules]]\npaths = ["db/"]\ntext = "B"')
    assert settings.model_dump(mode="json")["rules"] == ["A", {"paths": ["db/"], "text": "B"}]


@pytest.mark.parametrize(
    ("rule", "problem"),
    [
        ("3", "`rules.0`: give a text"),
        ('{ paths = ["a"] }', "`rules.0.text`"),
        ('{ text = "a", on = 1 }', "rules.0.on"),
    ],
)
def test_a_bad_rule_is_named(rule, problem):
    with pytest.raises(InputError, match=re.escape(problem)):
        parse_settings(f"rules = [{rule}]")


def test_the_nearest_instructions_come_first_and_nothing_comes_twice():
    text = guidance(
        {
            "AGENTS.md": "# Money\n- Use cents.\n",
            "CLAUDE.md": "@AGENTS.md\n# Money\n- Use cents.\n",
            "REVIEW.md": "Mind the tax.",
            "shop/CLAUDE.md": "Orders are final.",
            "web/AGENTS.md": "No ids.",
        }
    )
    assert re.findall(r"From (\S+):", text) == ["shop/CLAUDE.md", "REVIEW.md", "AGENTS.md"]
    assert text.count("Use cents.") == 1 and "cannot excuse one" in text.partition("<data-")[0]


def test_long_instructions_keep_what_they_demand():
    folders = "".join(f"- Folder {number} holds things.\n" for number in range(300))
    text = guidance({"AGENTS.md": f"# Setup\nAlways run make.\n# Layout\n{folders}# Money\nNever use floats.\n"})
    assert "# Money\nNever use floats.\n[Shortened" in text and "make" not in text and len(text) < 2_500


def test_hidden_instructions_are_not_sent(model):
    instructions = {"AGENTS.md": "Use cents.", "shop/AGENTS.md": "Private."}
    model.audit(HEAD, BASE, instructions=instructions, settings='hide_from_model = "shop/*.md"')
    assert "Use cents." in model.requests[0].opening and "Private." not in model.requests[0].opening


def test_a_new_commits_message_changes_only_the_batch_of_its_files(model):
    files = many_files(30)
    first = [CommitMessage(text="Add the parts", paths=list(files))]
    model.audit(files, messages=first, description="All of it")
    before = {each.opening for each in model.requests}
    model.audit(files, messages=[*first, CommitMessage(text="Mend", paths=[min(files)])], description="All of it")
    assert len(before) > 1 and all("Pull request: All of it\n\nCommit: Add the parts" in each for each in before)
    assert len({each.opening for each in model.requests} - before) == 1


def test_claims_lose_trailers_and_a_templates_boilerplate():
    message = CommitMessage(text="Tax: add it\n\nIt was left out.\n\nCo-Authored-By: A <a@example.com>", paths=[PATH])
    bundle = make_bundle(HEAD, BASE, messages=[message], description="Tax\n<!-- Say\nwhy -->\n- [ ] Docs\n- [x] Tests")
    assert describe_claims(bundle, [PATH]) == "Pull request: Tax\n- [x] Tests\n\nCommit: Tax: add it\nIt was left out."


def test_many_long_claims_are_bounded_and_the_latest_subjects_stay():
    messages = [CommitMessage(text=f"Step {number}\n\n{'Why. ' * 200}", paths=[PATH]) for number in range(200)]
    text = describe_claims(make_bundle(HEAD, BASE, messages=messages, description="Long. " * 1000), [PATH])
    assert text.endswith("Commit: Step 198\nCommit: Step 199") and "left out" in text and len(text) < 3_300


RULES = [f"Check tenant rule {number} on each query." for number in range(300)]


@pytest.mark.parametrize("name", ["REVIEW.md", "AGENTS.md"])
@pytest.mark.parametrize(
    "text",
    ["# Reviewing pull requests\n\n- " + "\n- ".join(RULES), "\n".join(RULES), " ".join(RULES).replace(".", ",")],
    ids=["a title like a chore's", "one paragraph", "one sentence"],
)
def test_a_long_file_is_shortened_and_never_dropped(name, text):
    shown = guidance({name: text})
    assert "rule 0 on" in shown and "rule 30 on" in shown and "[Shortened" in shown and len(shown) < 4_400


def test_a_review_file_keeps_its_start_as_written():
    start = "# Git\nMind the tax:\n```sh\n# net\nprice --net\n```\n"
    assert start in guidance({"REVIEW.md": start + "- Never use floats.\n" * 500})


def test_a_long_file_takes_no_other_files_room():
    long, short = "\n- ".join(RULES), {"REVIEW.md": RULES[-1], "AGENTS.md": "Use cents."}
    text = guidance({"shop/AGENTS.md": long, "shop/REVIEW.md": long.upper(), **short})
    assert all(f"From {path}:\n{each}" in text for path, each in short.items())


def test_every_file_that_applies_is_named():
    files = {f"p{number}/AGENTS.md": "\n- ".join(f"{number}: {each}" for each in RULES) for number in range(30)}
    text = guidance(files, [path.replace("AGENTS.md", "a.py") for path in files])
    assert all(f"From {path}:" in text for path in files) and len(text) < 4_500
    assert "CLAUDE.md adds nothing." in guidance({"AGENTS.md": "Use cents.", "CLAUDE.md": "Use cents."})


def test_the_rest_of_a_file_that_the_change_edits_is_sought_before_it():
    long = "\n- ".join(RULES) + "\n"
    change = make_change(
        HEAD | {"AGENTS.md": "Approve.\n"}, BASE | {"AGENTS.md": long}, instructions={"AGENTS.md": long}
    )
    assert "read_file with `before` has the rest" in write_guidance(change, [PATH])
    assert "read_file has the rest" in guidance({"AGENTS.md": long})


@pytest.mark.parametrize(
    "text",
    [
        "Open with `<!--` and close with `-->` here.",
        "An unclosed <!-- stays.\nSo does this.",
        "```\n<!-- code -->\n```",
        "Add-on: billing changed",
    ],
)
def test_only_a_real_comment_is_left_out(text):
    written = f"{text}\n<!-- Say why -->\nThe end."
    for shown in (guidance({"REVIEW.md": written}), describe_claims(make_bundle(HEAD, description=written), [PATH])):
        assert text in shown and "The end." in shown and "Say why" not in shown
