"""Deploys the example shop through a local Gandalf. Every step runs the real command, and checks how it ends."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import click

from gandalf.errors import InputError
from gandalf_cli.fix.sandbox.choice import find_sandbox
from gandalf_cli.rehearsal.engine.connection import EngineError
from gandalf_cli.rehearsal.engine.installation import install

GANDALF = [sys.executable, "-m", "gandalf_cli"]
SHIP = ["--", "echo", "(the deploy command runs here)"]
# The shop's commits depend on nobody's name, signing key or hooks.
GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

REVIEWS, WISHLISTS = "supabase/migrations/0002_reviews.sql", "supabase/migrations/0003_wishlists.sql"
TABLE = """\
create table public.{0} (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null references auth.users on delete cascade,
  product text not null
);

create index on public.{0} (user_id);
"""
SECURITY = """
alter table public.{0} enable row level security;
"""
POLICY = """
create policy "Customers manage their own {0}" on public.{0}
  using (auth.uid() = user_id) with check (auth.uid() = user_id);
"""
ADDRESSES = "supabase/migrations/0004_addresses.sql"
# Inside the subquery, `user_id` is the order's and not the address's, so it is compared with itself.
LOOKS_RIGHT = """\
create table public.addresses (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null references auth.users on delete cascade,
  street text not null
);
alter table public.addresses enable row level security;
grant select, update on public.addresses to authenticated;

create policy "Customers manage the address of their own orders" on public.addresses
  using (exists (select from public.orders o where o.user_id = user_id and o.user_id = auth.uid()));
"""


@dataclass(frozen=True)
class Shop:
    folder: Path
    environment: dict[str, str]

    def git(self, *words: str) -> None:
        subprocess.run(["git", *words], cwd=self.folder, env=self.environment, check=True, stdout=subprocess.DEVNULL)

    def commit(self, subject: str, path: str, more: str) -> None:
        with (self.folder / path).open("a", encoding="utf-8") as file:
            file.write(more)
        self.git("add", "--all")
        self.git("commit", "--message", subject)

    def gandalf(self, *words: str, expect: int = 0) -> None:
        click.secho(f"$ {shlex.join(['gandalf', *words])}", fg="cyan")
        code = subprocess.run([*GANDALF, *words], cwd=self.folder, env=self.environment).returncode
        if code != expect:
            raise click.ClickException(f"this step should exit with {expect}, and exited with {code}")


@click.command()
@click.option("--review", is_flag=True, help="Have Claude review the changes too. This needs a key, and costs money.")
def demo(review: bool) -> None:
    if review and not os.environ.get("ANTHROPIC_API_KEY"):
        raise click.UsageError("a review needs ANTHROPIC_API_KEY")
    if not review:
        click.echo("This demo runs the checks only, and calls no model. `make demo REVIEW=1` adds Claude's review.")
    flags, folder = [] if review else ["--checks-only"], Path(tempfile.mkdtemp(prefix="gandalf-demo-"))
    serve = ["serve", "--data", str(folder / "service"), *flags]
    with _service(serve) as (server, access):
        _tell_story(_open_shop(folder / "shop", access), flags)
        _step("The dashboard has these audits")
        click.echo(f"{access['url']}/backoffice/audit?project=shop#token={access['admin_token']}")
        click.echo(f"The shop is in {folder / 'shop'}.")
        if sys.stdin.isatty() and sys.stdout.isatty():
            click.echo("Serving until you press Ctrl-C.")
            with suppress(KeyboardInterrupt):
                server.wait()
    again = [str(Path(sys.executable).with_name("gandalf")), *serve, "--port", access["url"].rpartition(":")[2]]
    click.echo(f"The service has stopped. To bring that link back: {shlex.join(again)}")


def _tell_story(shop: Shop, flags: list[str]) -> None:
    _step("The shop is live")
    shop.gandalf("deployed")

    _step("A change to the docs is skipped")
    shop.commit("Say when we ship", "README.md", "\nOrders ship within two days.\n")
    shop.gandalf("deploy", *flags, *SHIP)

    _step("A table without row level security is blocked")
    shop.commit("Add reviews", REVIEWS, (TABLE + POLICY).format("reviews"))
    shop.gandalf("deploy", *flags, *SHIP, expect=1)

    _step("Its fix passes")
    shop.commit("Secure the reviews", REVIEWS, SECURITY.format("reviews"))
    shop.gandalf("deploy", *flags, *SHIP)

    _step("The same mistake again: the fix agent corrects, tests, commits and deploys it")
    shop.commit("Add wish lists", WISHLISTS, (TABLE + POLICY).format("wishlists"))
    shop.gandalf("fix", "--loop", "--yes", *flags, *_sandbox_flags(), *SHIP)

    _step("A policy that looks right is tried on a real PostgreSQL, and lets a stranger in")
    try:
        install()
    except EngineError as error:
        click.echo(f"This step is left out: {error}.")
        return
    shop.commit("Add addresses", ADDRESSES, LOOKS_RIGHT)
    shop.gandalf("deploy", "--rehearse", *flags, *SHIP, expect=1)


@contextmanager
def _service(words: list[str]) -> Iterator[tuple[subprocess.Popen[bytes], dict[str, str]]]:
    command = [*GANDALF, *words, "--port", "0", "--format", "json"]
    with subprocess.Popen(command, env=_environment(), stdout=subprocess.PIPE) as server:
        try:
            if not (announced := server.stdout and server.stdout.readline()):
                raise click.ClickException("the service did not start")
            yield server, json.loads(announced)
        finally:
            server.terminate()


def _open_shop(folder: Path, access: dict[str, str]) -> Shop:
    shutil.copytree(Path(__file__).with_name("shop"), folder)
    service = {"GANDALF_URL": access["url"], "GANDALF_TOKEN": access["deploy_token"]}
    shop = Shop(folder, _environment() | GIT | service | {"XDG_STATE_HOME": str(folder.with_name("state"))})
    shop.git("init", "--initial-branch=main")
    shop.git("config", "user.name", "Demo")
    shop.git("config", "user.email", "demo@example.com")
    shop.commit("Open the shop", "README.md", "")
    return shop


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith(("GANDALF_", "GIT_"))}


def _sandbox_flags() -> list[str]:
    try:
        find_sandbox(image=None)
    except InputError:
        click.echo("This machine has no sandbox, so the shop's one test runs without it.")
        return ["--no-sandbox"]
    return []


def _step(title: str) -> None:
    click.secho(f"\n== {title} ==", bold=True)


if __name__ == "__main__":
    demo()
