import pytest

from gandalf_cli.pull_requests.slash_commands import SlashCommand, misplaces_command, read_commands

ID = "0123456789ab"
DISMISS = f"/gandalf dismiss {ID} only a test"


@pytest.mark.parametrize(
    "body",
    [
        DISMISS,
        f"Thanks!\r\n{DISMISS}\r\n\r\nBye\r\n",
        f"  /Gandalf  DISMISS {ID.upper()}\tonly a test ",
        f"/gandalf dismiss `{ID}`: only a test",
        f"/gandalf: dismiss **v1:{ID}** - only a test",
        f'/gandalf dismiss {ID} --reason "only a test"',
        f"/gandalf dismiss {ID}\nonly a test",
        f"/gandalf dismiss {ID} only\r\na test",
        f"/gandalf dismiss {ID}\n\nonly a\ntest\n\nThanks",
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


def test_one_in_code_or_within_a_line_may_have_been_meant_and_a_quoted_one_was_not():
    assert all(map(misplaces_command, [f"LGTM. {DISMISS}", f"`{DISMISS}`", f"```\n{DISMISS}\n```"]))
    assert not any(map(misplaces_command, [DISMISS, f"> {DISMISS}", f">>>\r\n{DISMISS}\r\n>>>", "See cli/gandalf"]))


@pytest.mark.parametrize(("word", "is_id"), [("20241231", False), ("20241231-0456", True), ("202412310456", True)])
def test_a_number_that_is_shorter_than_an_id_starts_the_reason(word, is_id):
    (command,) = read_commands(f"/gandalf accept {word} is the launch")
    assert (command.name, command.reason) == ((word, "is the launch") if is_id else ("", f"{word} is the launch"))


def test_each_line_is_a_command_and_its_reason_keeps_its_markup():
    body = f"/gandalf dismiss E-01\n/gandalf accept {ID}@{'f' * 12} `__init__` is *ours*\n"
    body += "/gandalf dismiss a decade old\n/gandalf"
    assert read_commands(body) == [
        SlashCommand("dismiss", "e-01", "", ""),
        SlashCommand("accept", ID, "f" * 12, "`__init__` is *ours*"),
        SlashCommand("dismiss", "", "", "a decade old"),
        SlashCommand("", "", "", ""),
    ]
