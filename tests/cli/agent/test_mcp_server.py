"""The server runs as a process, and the SDK's own client drives it over standard input and output."""

import json
import os
import signal
import sys
import tempfile
import threading
import tomllib
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

from gandalf_cli.agent import mcp_server
from gandalf_cli.git import scratch_repo
from gandalf_cli.git.repository import Repository
from gandalf_cli.git.worktree import capture_worktree
from tests.cli.gates.team import FLAW, flaw, search
from tests.support.model import error, findings
from tests.support.repo import GANDALF
from tests.support.shop import REVIEWS, open_table, secured_table

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@asynccontextmanager
async def connect(*flags, cwd, env=None, **options):
    """Fails if anything but the protocol reaches the client."""
    faults = []

    async def note(message):
        faults.extend([message] * isinstance(message, Exception))

    server = StdioServerParameters(
        command=GANDALF[0], args=[*GANDALF[1:], "mcp", *flags], cwd=cwd, env=os.environ | (env or {})
    )
    async with Client(server, message_handler=note, read_timeout_seconds=60, **options) as client:
        yield client
    assert faults == []


async def ask(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content or result.content[0].text


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error and not result.structured_content
    return result.content[0].text


async def test_an_agent_audits_reads_asks_and_corrects(shop, tmp_path):
    (scratch := tmp_path / "tmp").mkdir()
    flags = ("--checks-only", "--directory", str(shop.path))
    async with connect(*flags, cwd=tmp_path, env={"TMPDIR": str(scratch)}, mode="legacy") as client:
        tools = {each.name: set(each.input_schema["properties"]) for each in (await client.list_tools()).tools}
        assert tools == {"audit_worktree": set(), "read_report": {"report_id", "page"}, "explain_check": {"name"}}
        assert "no report yet" in await refusal(client, "read_report")
        assert "Nothing was audited" in (await ask(client, "audit_worktree"))["summary"]

        shop.write({REVIEWS: open_table()})
        stopped = await ask(client, "audit_worktree")
        assert not stopped["passed"] and f"- [ ] C-01 {REVIEWS}:1" in stopped["checklist"]
        assert "gandalf checks table_without_rls" in stopped["checklist"]
        assert shop.git("status", "--short") == f"?? {REVIEWS}"
        assert await ask(client, "read_report", report_id=stopped["report_id"][:6]) == stopped
        assert "enable row level security" in await ask(client, "explain_check", name="check:table_without_rls")
        assert "table_without_rls (critical): " in await ask(client, "explain_check")

        assert "table_without_rls" in await refusal(client, "explain_check", name="table_without_rl")
        assert "report_id" in await refusal(client, "read_report", report_id="../../../config")
        assert "no report" in await refusal(client, "read_report", report_id="0" * 36)
        assert "from 1 to 1" in await refusal(client, "read_report", page=0)
        assert "Unknown tool" in await refusal(client, "dismiss")
        shop.write({"node_modules/left/index.js": ""})
        assert "Nothing was audited: node_modules holds" in await refusal(client, "audit_worktree")

        # Neither a commit nor its settings take the fault out of sight.
        shop.commit({".gandalf.toml": "enabled = false\n", ".gitignore": "node_modules\n"})
        assert not (await ask(client, "audit_worktree", base="HEAD", config=".gandalf.toml"))["passed"]
        shop.write({REVIEWS: secured_table()})
        assert (await ask(client, "audit_worktree"))["passed"]
        assert list(scratch.iterdir()) == []


async def test_reviews_tell_their_progress_are_paid_once_and_pass_only_when_complete(shop, model):
    async with connect(cwd=shop.path, env=model.env) as client:
        shop.write(search(FLAW))
        model.default = error(500)
        failed = await ask(client, "audit_worktree")
        assert (failed["passed"], failed["complete"], failed["verdict"]) == (False, False, "INCOMPLETE")
        assert "lib/search.ts" in failed["for_the_person"][0]

        model.requests.clear()
        model.default, steps, results = findings(flaw()), [], []

        async def note(progress, _total, message):
            steps.append((progress, message))

        async def audit(on_progress):
            results.append((await client.call_tool("audit_worktree", progress_callback=on_progress)).structured_content)

        async with anyio.create_task_group() as group:
            group.start_soon(audit, note)
            await anyio.wait_all_tasks_blocked()
            group.start_soon(audit, None)
        assert [each["verdict"] for each in results] == ["BLOCKING"] * 2
        assert [each.is_second_pass for each in model.requests] == [False, True]
        assert [number for number, _ in steps] == list(range(1, len(steps) + 1))
        assert "Reviewing: 1 of 1 batches done" in [message for _, message in steps]
        assert "dismiss" not in json.dumps(results)

        model.default = findings()
        shop.write(search(FLAW, "count(rows);"))
        assert not (await ask(client, "audit_worktree"))["passed"]  # a silent review proves nothing

        # A call that the client gives up asks the model nothing more, and others are answered meanwhile.
        asked, released = threading.Event(), threading.Event()
        model.requests.clear()
        model.script(lambda _: (asked.set(), released.wait(30), findings(flaw(line=4)))[-1])
        shop.write(search("log(name);", FLAW))
        async with anyio.create_task_group() as group:
            group.start_soon(audit, None)
            await anyio.to_thread.run_sync(asked.wait, 30)
            group.cancel_scope.cancel()
        assert (await ask(client, "read_report"))["verdict"] == "BLOCKING"
        released.set()
        shop.write(search())
        assert (await ask(client, "audit_worktree"))["passed"]
        assert len(model.requests) == 1


def test_a_server_that_is_ended_during_an_audit_leaves_no_folder(shop, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "tmp"))
    monkeypatch.setattr(scratch_repo, "_removals", [])
    monkeypatch.setattr(os, "_exit", sys.exit)
    scratch.mkdir()
    captured = capture_worktree(Repository.open(shop.path))
    with pytest.raises(SystemExit):
        mcp_server._end(signal.SIGTERM, None)
    assert captured.tree and list(scratch.iterdir()) == []


def test_outside_a_repository_it_asks_for_the_folder(gandalf, tmp_path):
    done = gandalf("mcp", cwd=tmp_path)
    assert (done.code, done.out, "--directory" in done.err) == (2, "", True)


def test_without_the_extra_it_says_what_to_install(shop, gandalf, monkeypatch):
    monkeypatch.delitem(sys.modules, "gandalf_cli.agent.mcp_server", raising=False)
    monkeypatch.setitem(sys.modules, "mcp.server.mcpserver", None)
    done = gandalf("mcp")
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    sdk = next(each for each in project["optional-dependencies"]["mcp"] if each.startswith("mcp"))
    assert (done.code, done.out, f"pip install '{sdk}'" in done.err) == (2, "", True)
