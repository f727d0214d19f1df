from dataclasses import replace
from typing import Any

import click

from gandalf.errors import InputError
from gandalf_cli.gates.gate import uses_service
from gandalf_cli.gates.remote.client import ADMIN, ServiceClient
from gandalf_cli.terminal import json_option, say, show, show_json, show_table

_ROUTE = f"{ADMIN}/tokens"


@click.group("tokens")
def command() -> None:
    """Manage the service's named tokens, as an admin."""


@command.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens, and when each was last used."""
    listed = _service().call("GET", _ROUTE)
    return show_json(listed) if as_json else _show(listed["tokens"])


@command.command()
@click.argument("name")
@click.option("--kind", type=click.Choice(["person", "pipeline"]), default="person", show_default=True)
@click.option(
    "--role",
    type=click.Choice(["deploy", "member", "admin"]),
    help="[default: member for a person, deploy for a pipeline]",
)
@click.option("--project", help="The one project that it reaches.  [default: every project]")
@click.option("--days", type=int, help="How long it lasts.  [default: 90]")
@json_option
def create(name: str, kind: str, role: str | None, project: str | None, days: int | None, as_json: bool) -> None:
    """Create a token, and print it this once. What it does is recorded under NAME."""
    role = role or ("member" if kind == "person" else "deploy")
    asked = {"name": name, "kind": kind, "role": role, "project": project} | ({} if days is None else {"days": days})
    # A second try could leave a token that nobody holds.
    created = replace(_service(), retry_seconds=0).call("POST", _ROUTE, asked)
    if created["warning"]:
        say(created["warning"])
    if as_json:
        return show_json(created)
    scope, until = created["project"] or "every project", _format_time(created["expires_at"])
    say(f"Created {created['id']} for {created['name']}: {role}, in {scope}, until {until} UTC.")
    say("Copy the token now. It is not shown again.")
    return show(created["token"])


@command.command()
@click.argument("token_id", metavar="ID")
@json_option
def revoke(token_id: str, as_json: bool) -> None:
    """Revoke a token, and end its sessions, at once."""
    if not (token_id.isascii() and token_id.isalnum()):
        raise click.UsageError("Give the token's ID, as `gandalf tokens list` shows it.")
    revoked = _service().call("DELETE", f"{_ROUTE}/{token_id}")
    return show_json(revoked) if as_json else _show([revoked])


def _service() -> ServiceClient:
    if not uses_service():
        raise InputError("tokens belong to the service: set GANDALF_URL and GANDALF_ADMIN_TOKEN")
    return ServiceClient.from_environment(admin=True)


def _show(tokens: list[dict[str, Any]]) -> None:
    header = ("ID", "NAME", "KIND", "ROLE", "STATUS", "PROJECT", "EXPIRES (UTC)", "LAST USED (UTC)")
    show_table([header, *map(_row, tokens)], "No named tokens.")


def _row(token: dict[str, Any]) -> tuple[str, ...]:
    facts = (token[name] for name in ("id", "name", "kind", "role", "status"))
    return *facts, token["project"] or "(all)", _format_time(token["expires_at"]), _format_time(token["last_used_at"])


def _format_time(time: str | None) -> str:
    return time[:16].replace("T", " ") if time else "never"
