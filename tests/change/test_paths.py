"""The questions about a path differ on purpose, and widening a role must not blur them."""

import pytest

from gandalf.change import paths

QUESTIONS = {
    "test": paths.is_test,
    "maybe-test": paths.may_be_test,
    "ships": paths.ships,
    "deployed": paths.is_deployed,
    "live-secrets": paths.holds_live_secrets,
    "tooling": paths.is_tooling,
}


@pytest.mark.parametrize(
    ("path", "answers"),
    [
        ("lib/cart.ts", "ships deployed live-secrets"),
        ("lib/latest/contest.ts", "ships deployed live-secrets"),
        ("lib/cart.test.ts", "test maybe-test"),
        ("tests/test_cart.py", "test maybe-test"),
        ("lib/ab-test.ts", "test maybe-test live-secrets"),
        ("spec/cart.ts", "test maybe-test ships deployed"),
        ("lib/testing/cart.ts", "maybe-test ships deployed live-secrets"),
        ("app/tests/route.ts", "test maybe-test ships deployed live-secrets"),
        ("app/examples/page.tsx", "ships live-secrets"),
        ("examples/cart.ts", "ships"),
        ("vendor/cart.js", "live-secrets"),
        ("lib/cart.gen.ts", "live-secrets"),
        ("lib/seed_users.py", "ships deployed live-secrets tooling"),
        ("app/tools/route.ts", "ships deployed live-secrets"),
    ],
)
def test_each_question_has_its_own_answer(path, answers):
    assert {name for name, question in QUESTIONS.items() if question(path)} == set(answers.split())


def test_case_counts_only_where_the_question_says_so():
    assert paths.is_lock_file("Gemfile.lock") and paths.is_env_file(".ENV")
    assert paths.ships("Tests/cart.ts") and not paths.is_settings_file(".Gandalf.toml")
