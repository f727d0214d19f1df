"""The service on moto: `service` has the template's storage alone, and `stack` is all of it, over HTTP."""

import gc
import gzip
import json
import mailbox
import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from email import message_from_bytes, policy
from functools import partial
from unittest import mock
from urllib.parse import urlencode

import pytest
import urllib3

DEPLOY_TOKEN = "deploy-token-of-the-tests"
ADMIN_TOKEN = "admin-token-of-the-tests"
GATE = "/api/cron/code-audit"


class Clock:
    """Runs as time does, from wherever it is put."""

    def __init__(self):
        self.offset = timedelta()

    def __call__(self):
        return datetime.now(UTC) + self.offset

    def advance(self, **amount):
        self.offset += timedelta(**amount)

    def set(self, moment):
        self.offset = moment - datetime.now(UTC)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def emails():
    """The messages that reached the subscriber of `service`."""
    return []


def _take_shortcuts():
    """Only under pytest: the benchmarks use these stacks too, and must time them as they ship."""
    if "PYTEST_VERSION" in os.environ:
        from tests.support import aws_shortcuts

        aws_shortcuts.install()


@pytest.fixture
def cloud():
    from gandalf_cli.local.cloud import Cloud

    _take_shortcuts()
    opened = Cloud()
    yield opened
    opened.close()


@pytest.fixture
def service(cloud, clock, emails):
    from gandalf.service.aws.service import connect
    from gandalf_cli.local import resources
    from gandalf_cli.local.template import Template

    template = Template({"AlertEmail": "admin@localhost"})
    resources.create_storage(cloud, template, {"DeployToken": DEPLOY_TOKEN, "AdminToken": ADMIN_TOKEN})
    cloud.observers.append(partial(resources.deliver_email, cloud, emails.append))
    with resources.exported(resources.function_variables(template)):
        connect().clock = clock
        yield connect()


class Client:
    """A running stack, as its users reach it."""

    def __init__(self, url, deploy_token=DEPLOY_TOKEN, admin_token=ADMIN_TOKEN, **_):
        self.url, self.deploy_token, self.admin_token = url, deploy_token, admin_token
        self.env = {"GANDALF_URL": url, "GANDALF_TOKEN": deploy_token}
        self.admin_env = self.env | {"GANDALF_ADMIN_TOKEN": admin_token}

    def call(self, method, path, body=None, *, token=ADMIN_TOKEN, headers=None, **query):
        """Bytes and text go as they are, anything else as JSON. The reply is urllib3's; no redirect is followed."""
        sent = {"Authorization": f"Bearer {token}"} if token else {}
        if isinstance(body, str):
            body = body.encode()
        elif body is not None and not isinstance(body, bytes):
            body, sent["Content-Type"] = json.dumps(body).encode(), "application/json"
        url = self.url + path + (f"?{urlencode(query)}" if query else "")
        with urllib3.PoolManager(retries=False, timeout=60) as pool:
            return pool.request(method, url, body=body, headers=sent | (headers or {}))

    def submit(self, change, *, headers=None, **query):
        """`change` is a diff or a `Bundle`. Gives the audit's id."""
        body = change if isinstance(change, str | bytes) else change.model_dump_json()
        reply = self.call("POST", GATE, body, token=self.deploy_token, headers=headers, **query)
        assert reply.status in (200, 202), reply.data
        return reply.json()["id"]

    def wait(self, audit_id, seconds=120):
        give_up = time.monotonic() + seconds
        while time.monotonic() < give_up:
            reply = self.call("GET", f"{GATE}/{audit_id}", token=self.deploy_token, wait=2)
            assert reply.status == 200, reply.data
            if reply.json()["status"] == "done":
                return reply.json()
        raise TimeoutError(reply.json())

    def audit(self, change, **query):
        """The JSON report."""
        return self.wait(self.submit(change, **query))


class RunningStack(Client):
    """One that runs in this process, and can be reached behind its door too."""

    def __init__(self, stack):
        from gandalf.service.aws.service import connect

        super().__init__(stack.url, stack.deploy_token, stack.admin_token)
        self.maildir, self.log, self.env_file = stack.maildir, stack.log, stack.env_file
        self.cloud, self.invoke, self.service = stack.cloud, stack.functions.invoke, connect()
        self.expire = stack.disk.expire

    def use_model(self, model):
        """From now on, audits are reviewed by this scripted model. With `None` they need one, and have none."""
        self.service.config = self.service.config.model_copy(update={"checks_only": False})
        os.environ.update(model.env if model else {})

    @property
    def emails(self):
        box = mailbox.Maildir(self.maildir)
        oldest_first = sorted(box.keys(), key=lambda key: int(key.partition("Q")[2].partition(".")[0]))
        return [message_from_bytes(box.get_bytes(key), policy=policy.default) for key in oldest_first]


@contextmanager
def running_stack(data, clock=None):
    """For a fixture of a wider scope, or a restart. It runs the checks only, until `use_model`."""
    from gandalf_cli.local.stack import open_stack

    _take_shortcuts()
    with ExitStack() as opened:
        opened.enter_context(mock.patch.dict(os.environ))
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GANDALF_TOKEN", DEPLOY_TOKEN)
            patch.setenv("GANDALF_ADMIN_TOKEN", ADMIN_TOKEN)
            running = RunningStack(opened.enter_context(open_stack(data, checks_only=True)))
        running.service.clock = clock or Clock()
        gc.freeze()  # as `gandalf serve` does, since each audit collects garbage
        yield running


@pytest.fixture
def stack(tmp_path, clock):
    with running_stack(tmp_path / "stack", clock) as running:
        yield running


@pytest.fixture
def faults(stack):
    from tests.support.faults import injecting

    with injecting(stack) as injected:
        yield injected
    assert not injected.armed, "a fault was never reached"


@pytest.fixture
def held(stack, model):
    """The stack reviews with the model, whose first answer waits until this is set."""
    released = threading.Event()
    stack.use_model(model)
    model.script(lambda _: released.wait(60) and model.default)
    yield released
    released.set()


def stored(service):
    """Every item of the table and every object of the bucket, as text."""
    table, bucket = service.table, service.bucket
    items = table.client.scan(TableName=table.name)["Items"]
    bodies = [bucket.get(each["Key"]) for each in bucket.client.list_objects_v2(Bucket=bucket.name).get("Contents", [])]
    unpacked = [gzip.decompress(body) if body.startswith(b"\x1f\x8b") else body for body in bodies]
    return [json.dumps(item, sort_keys=True) for item in items] + [body.decode() for body in unpacked]


@contextmanager
def served(data, *flags, env=None, port=0, **options):
    """`gandalf serve` in a process of its own, which is the client's `process`."""
    import moto  # noqa: F401  (that process loads it, so `--fast` must refuse)

    command = [
        sys.executable,
        "-m",
        "gandalf_cli",
        "serve",
        f"--port={port}",
        f"--data={data}",
        "--format=json",
        *flags,
    ]
    variables = os.environ | {"GANDALF_TOKEN": DEPLOY_TOKEN, "GANDALF_ADMIN_TOKEN": ADMIN_TOKEN} | (env or {})
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, **options) as process:
        try:
            client = Client(**json.loads(process.stdout.readline()))
            client.process = process
            yield client
        finally:
            process.kill()
