import pytest

from gandalf_cli.pull_requests.slash_commands import SlashCommand, read_commands

ID = "0123456789ab"
DISMISS = f"/gandalf dismiss {ID} only a test"


@pytest.mark.parametrize(
    "body",
    [
        DISMISS,
        f"Thanks!\r\n{DISMISS}\r\nBye\r\n",
        f"  /Gandalf  DISMISS {ID.upper()}\tonly a test ",
        f"/gandalf dismiss `{ID}`: only a test",
        f"/gandalf: dismiss **v1:{ID}** - only a test",
        f'/gandalf dismiss {ID} --reason "only a test"',
        f"/gandalf dismiss {ID}\nonly a test",
        f"> It stops the deploy\n\n- {DISMISS}",
        f"```\ncode\n```\n{DISMISS}\n{DISMISS}",
        f"Not in a `<pre>` or `<code>` here.\n\n{DISMISS}",
    ],
)
def test_a_command_is_read_as_people_type_it(body):
    assert read_commands(body) == [SlashCommand("dismiss", ID, "", "only a test")]


@pytest.mark.parametrize(
    "body",
    [
        f"> {DISMISS}",
        f"> They wrote\n{DISMISS}",
        f"> - {DISMISS}",
        f">>>\n\n{DISMISS}\n\n>>>",
        f"<blockquote>\n\n{DISMISS}\n\n</blockquote>",
        f"```\n{DISMISS}\n```",
        f"~~~\n{DISMISS}",
        f"````\n```\n{DISMISS}\n````",
        f"    {DISMISS}",
        f"`{DISMISS}`",
        f"Type `\n{DISMISS}\n` here",
        f"<!--\n{DISMISS}\n-->",
        f"Hi <!--\n{DISMISS}\n-->",
        f"You could type {DISMISS}",
        f"/gandalfs dismiss {ID} no",
    ],
)
def test_a_command_that_is_quoted_or_only_spoken_of_is_none(body):
    assert read_commands(body) == []


def test_each_line_is_a_command_and_its_reason_keeps_its_markup():
    body = f"/gandalf dismiss E-01\n/gandalf accept {ID}@{'f' * 12} `__init__` is *ours*\n"
    body += "/gandalf dismiss a decade old\n/gandalf"
    assert read_commands(body) == [
        SlashCommand("dismiss", "e-01", "", ""),
        SlashCommand("accept", ID, "f" * 12, "`__init__` is *ours*"),
        SlashCommand("dismiss", "", "", "a decade old"),
        SlashCommand("", "", "", ""),
    ]
