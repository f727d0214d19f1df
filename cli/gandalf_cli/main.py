"""The `gandalf` command. It loads only the subcommand that is asked for, and maps failures to exit codes."""

import atexit
import gc
import pkgutil
import sys
from importlib import import_module
from types import ModuleType
from typing import NoReturn

import click

from gandalf import __version__
from gandalf_cli import commands
from gandalf_cli.terminal import EXIT_CODES_HELP, Exit, describe_crash, say


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = self._modules().get(cmd_name)
        return import_module(f"{commands.__name__}.{module}").command if module else None

    def _modules(self) -> dict[str, str]:
        return {name.rstrip("_").replace("_", "-"): name for _, name, _ in pkgutil.iter_modules(commands.__path__)}


@click.group(cls=_Commands, epilog=EXIT_CODES_HELP, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def gandalf() -> None:
    """A deploy gate: audits what is about to go live, and stops a bad deploy."""


def main() -> NoReturn:
    """Start-up is most of a small audit's time, so this leaves out two costs that bring it nothing."""
    # Little of what an audit makes becomes garbage.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    # Even with its plugins disabled, pydantic would import all that it takes to search for them.
    loader = sys.modules["pydantic.plugin._loader"] = ModuleType("no_plugins")
    vars(loader)["get_plugins"] = tuple
    run()


def run() -> NoReturn:
    from gandalf.errors import InputError, UnavailableError  # this loads pydantic, so it waits for `main`

    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        sys.exit(gandalf.main(prog_name="gandalf", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(Exit.BAD_INPUT)
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else "gandalf"
        _fail(Exit.BAD_INPUT, f"{error.format_message()} See `{path} --help`.")
    except (InputError, OSError, click.ClickException) as error:
        _fail(Exit.BAD_INPUT, str(error))
    except UnavailableError as error:
        _fail(Exit.UNREVIEWED, str(error))
    except click.Abort:
        _fail(Exit.INTERRUPTED, "interrupted")
    except Exception as error:  # noqa: BLE001 (Python's own exit code, 1, would claim a finding)
        _fail(Exit.UNREVIEWED, describe_crash(error))


def _fail(code: Exit, message: str) -> NoReturn:
    say(f"gandalf: {message}")
    sys.exit(code)
