"""Each listing is laid out as its tool's source writes it."""

import json

import pytest

from gandalf.change.diff import to_text
from gandalf.errors import UnavailableError
from gandalf_cli.variables.names import read_names


def vercel_table(*rows):
    rows = [("name", "value", "type", "environments (git branch)", "created"), *rows]
    return "\n" + "".join(" " + "".join(cell.ljust(36) for cell in row) + "\n" for row in rows)


VERCEL = [
    ("A_KEY", "Hidden", "Secret", "Production, Preview", "3d ago"),
    ("B_URL", "a  Preview  b…", "Config", "Production", ""),
    ("ONLY_PREVIEW", "Production", "Config", "Preview", "1h ago"),
    ("ONE_BRANCH", "Hidden", "Secret", "Preview (try)", "1h ago"),
]
ENVS = [{"key": "A_KEY", "target": ["production"]}, {"key": "B_URL", "value": "v", "target": "production"}]
LISTINGS = {
    "vercel": vercel_table(*VERCEL),
    "vercel, JSON": json.dumps({"envs": [*ENVS, {"key": "ONLY_PREVIEW", "target": ["preview"]}]}),
    "supabase": "\n  \n   NAME  | DIGEST \n  -------|--------\n   A_KEY | 0a1b2c \n   B_URL | 3d4e5f \n\n",
    "supabase, JSON": json.dumps({"data": {"secrets": [{"name": "A_KEY", "value": "0a"}, {"name": "B_URL"}]}}),
    "fly": "NAME \tDIGEST\tCREATED AT\nA_KEY\t0a1b2c\t1h ago\nB_URL\t3d4e5f\t1h ago\n",
    "fly, staged": " NAME    │ DIGEST │ STATUS\n * A_KEY │ 0a1b2c │ Staged\n B_URL   │ 3d4e5f │ Deployed\n\nGo\n",
    "fly, JSON": json.dumps([{"Name": "A_KEY", "Digest": "0a"}, {"Name": "B_URL"}]),
    "heroku": "=== shop Config Vars\n\n\x1b[32mA_KEY\x1b[39m: one\ntwo\nB_URL: \n",
    "heroku and netlify, JSON": json.dumps({"A_KEY": "one\nC_KEY=two", "B_URL": ""}, indent=2),
    "netlify": "2 variables\n.-----.\n| Key   | Value |\n|-------|\n| A_KEY | one   |\n| B_URL | two   |\n",
    "wrangler": ' wrangler 4.0.0\n------\n[\n  {"name": "A_KEY", "type": "secret_text"},\n  {"name": "B_URL"}\n]\n',
    "wrangler, pretty": "Secret Name: A_KEY\n\nSecret Name: B_URL\n",
    "wrangler pages": "It has these secrets:\n  - A_KEY: Value Encrypted\n  - B_URL: Value Encrypted\n",
    "gh": "A_KEY\t2026-01-02T03:04:05Z\nB_URL\t2026-01-02T03:04:05Z\n",
    "env file": '# C_KEY=old\nexport A_KEY="one\nD_KEY=\\"two\nE_KEY"\n\nB_URL = \'\n{"F_KEY": 1}\n\'',
    "names": "A_KEY # for payments\nB_URL",
    "as Windows saves it": to_text("A_KEY=1\r\nB_URL\r\n".encode("utf-16")),
}


@pytest.mark.parametrize("listing", LISTINGS.values(), ids=LISTINGS)
def test_only_the_names_are_read(listing):
    assert read_names(listing, "production") == {"A_KEY", "B_URL"}


@pytest.mark.parametrize(
    "listing",
    [
        "",
        "[]",
        "NAME | DIGEST\n",
        "No project id found, run `netlify link`\n",
        '{"error": "no"}',
        "ERROR: log in",
        "[" * 9999,
    ],
    ids=lambda listing: listing[:20],
)
def test_a_message_names_no_variable(listing):
    assert read_names(listing, "production") == set()


def test_vercels_other_environments_and_branches_count_only_where_they_are_meant():
    previews = vercel_table(VERCEL[0], *VERCEL[2:])
    assert read_names(vercel_table(*VERCEL), "preview") == read_names(previews, "qa") == {"A_KEY", "ONLY_PREVIEW"}
    assert "ONE_BRANCH" in read_names(previews, "qa", ["vercel", "env", "ls", "preview", "try"])
    assert read_names(vercel_table(*VERCEL[2:]), "production") == set()
    with pytest.raises(UnavailableError, match="several environments"):
        read_names(vercel_table(*VERCEL), "qa")
