"""The rule that zizmor's preset adds."""

import pytest

from gandalf_cli.scanners.untrusted_checkout import find_untrusted_checkouts

REF = "ref: ${{ github.event.pull_request.head.sha }}"
WORKFLOW = f"""\
on:
  pull_request_target:
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          {REF}
      - run: npm ci && npm test
"""


@pytest.mark.parametrize(
    ("old", "new", "severities"),
    [
        ("", "", ["critical"]),
        ("run: npm ci && npm test", "uses: ./.github/actions/build", ["critical"]),
        ("npm ci && npm test", "|\n          cd app\n          make test", ["critical"]),
        (
            REF,
            "ref: ${{ github.head_ref }}\n          repository: ${{ github.event.pull_request.head.repo.full_name }}",
            ["critical"],
        ),
        ("    steps", "    environment: reviewed\n    steps", ["info"]),
        (
            "    steps",
            "    if: github.event.pull_request.head.repo.full_name == github.repository\n    steps",
            ["info"],
        ),
        (REF, f"{REF}\n          path: theirs", ["info"]),
        (REF, "ref: ${{ github.head_ref }}", []),
        (REF, f"# {REF}", []),
        ("pull_request_target:", "pull_request: # not pull_request_target", []),
        ("npm ci && npm test", "git diff --stat", []),
        ("      - run", "  other:\n    steps:\n      - run", []),
    ],
)
def test_it_stops_only_a_job_that_runs_a_strangers_code(old, new, severities):
    assert [each.severity for each in find_untrusted_checkouts({"a.yml": WORKFLOW.replace(old, new)})] == severities
