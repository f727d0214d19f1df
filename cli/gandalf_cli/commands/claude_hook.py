import json
import sys

import click
from pydantic import ValidationError

from gandalf.errors import describe
from gandalf_cli.pipeline.options import Options, agent_options
from gandalf_cli.terminal import say

# Claude Code shows this one to the person and goes on. At 2 it would drop their prompt, or never let the agent stop.
_MISUSED = 1


class _NeverBlocking(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            say(f"gandalf: {error.format_message()} See `gandalf claude-hook --help`.")
            ctx.exit(_MISUSED)


@click.command("claude-hook", cls=_NeverBlocking)
@agent_options
@click.option(
    "--max-rounds",
    type=click.IntRange(0, 20),
    default=3,
    show_default=True,
    help="How often the agent is sent back in one task.",
)
def command(options: Options, max_rounds: int) -> int:
    """Audit a Claude Code agent's work before it stops, and hand it the checklist.

    Run it as a hook on UserPromptSubmit and on Stop. It reads the event from standard input.
    """
    from gandalf_cli.agent.claude_hook import HookEvent, answer_event

    try:
        event = HookEvent.model_validate_json(sys.stdin.buffer.read() if not sys.stdin.isatty() else b"")
    except ValidationError as error:
        say(f"gandalf: standard input is no UserPromptSubmit or Stop event of Claude Code ({describe(error)})")
        return _MISUSED
    try:
        reply = answer_event(event, options, max_rounds)
    except Exception as error:  # noqa: BLE001 (the agent cannot mend it, so the person is told)
        from gandalf_cli.agent.feedback import describe_failure

        reply = {"systemMessage": f"Gandalf could not audit this work: {describe_failure(error)}"}
    if reply:
        click.echo(json.dumps(reply))
    return 0
