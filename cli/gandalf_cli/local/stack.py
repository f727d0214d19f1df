"""Starting and stopping the local stack, and the folder where it keeps everything."""

import json
import logging
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from mailbox import Maildir
from pathlib import Path

from filelock import FileLock, Timeout

from gandalf.errors import InputError
from gandalf.service.aws.service import connect
from gandalf.service.queue import lane
from gandalf.service.telemetry import logger
from gandalf_cli.local import resources
from gandalf_cli.local.cloud import Cloud
from gandalf_cli.local.disk import Disk, open_database
from gandalf_cli.local.functions import Functions, repeating, scheduled_jobs
from gandalf_cli.local.gateway import Gateway
from gandalf_cli.local.http_server import AwsEndpoint, HttpServer, Presigned
from gandalf_cli.local.template import Template
from gandalf_cli.storage import write_whole

_MINUTE, _HOUR = 60, 3600
_LARGEST_LAMBDA = "10240"
# The template's secrets, and the variable that may give each.
_TOKENS = {"DeployToken": "GANDALF_TOKEN", "AdminToken": "GANDALF_ADMIN_TOKEN"}


@dataclass(frozen=True)
class Stack:
    url: str
    deploy_token: str = field(repr=False)
    admin_token: str = field(repr=False)
    maildir: Path
    log: Path
    env_file: Path
    cloud: Cloud
    functions: Functions
    disk: Disk


@contextmanager
def open_stack(data: Path, port: int = 0, checks_only: bool = False) -> Iterator[Stack]:
    """One at a time in a process. The tokens and the model are those of the environment."""
    maildir, log, env_file = data / "mail", data / "service.log", data / "private" / "sam-env.json"
    with ExitStack() as opened:
        opened.enter_context(_lock(data))
        opened.enter_context(_logging_to(log))
        tokens = _tokens(data / "private" / "tokens.json")
        server = opened.enter_context(closing(HttpServer(port)))
        database = opened.enter_context(open_database(data / "gandalf.sqlite"))

        cloud, template = Cloud(), _template(checks_only)
        resources.create_storage(cloud, template, tokens)
        functions = Functions(cloud, template)
        cloud.layers.insert(0, functions.answer)
        resources.create_workflows(cloud, template)
        variables = resources.function_variables(template) | {"GANDALF_SITE": server.url}
        opened.enter_context(resources.exported(variables | {"POWERTOOLS_METRICS_DISABLED": "true"}))
        opened.enter_context(closing(cloud))

        service = connect()
        disk = Disk(database, cloud, service, template.get("Bucket", "LifecycleConfiguration")["Rules"])
        disk.restore()
        cloud.observers += [disk.copy, partial(resources.deliver_email, cloud, Maildir(maildir).add)]
        lane.free_all(service)

        presigned, aws, api = Presigned(service.bucket, server.url), AwsEndpoint(cloud), Gateway(template, functions)
        cloud.before_signing = presigned.redirect
        server.answers = {presigned.prefix: presigned.answer, aws.prefix: aws.answer, "": api.answer}
        pointed = variables | {"GANDALF_AWS_ENDPOINT": server.url + aws.prefix}
        write_whole(env_file, json.dumps({"Parameters": pointed}, indent=2).encode())

        jobs = [(_MINUTE, cloud.free_memory), (_HOUR, disk.expire), *scheduled_jobs(template, functions)]
        opened.enter_context(repeating(jobs))
        opened.enter_context(server.serving())
        deploy_token, admin_token = tokens["DeployToken"], tokens["AdminToken"]
        yield Stack(server.url, deploy_token, admin_token, maildir, log, env_file, cloud, functions, disk)


def _lock(data: Path) -> AbstractContextManager[object]:
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    (data / "private").mkdir(mode=0o700, exist_ok=True)
    try:
        return FileLock(data / "lock", thread_local=False).acquire(blocking=False)
    except Timeout:
        raise InputError(f"another `gandalf serve` uses {data}: stop it, or choose another --data") from None


@contextmanager
def _logging_to(log: Path) -> Iterator[None]:
    handler = logger().registered_handler
    assert isinstance(handler, logging.StreamHandler)
    with log.open("a", encoding="utf-8") as file:
        handler.stream, before = file, handler.stream
        try:
            yield
        finally:
            handler.stream = before


def _tokens(path: Path) -> dict[str, str]:
    """A token that the environment does not give is made once, and kept."""
    if not path.exists():
        write_whole(path, json.dumps({name: secrets.token_hex(24) for name in _TOKENS}).encode())
    kept = json.loads(path.read_bytes())
    tokens = {name: os.environ.get(variable, "").strip() or kept[name] for name, variable in _TOKENS.items()}
    if len(set(tokens.values())) < len(tokens):
        raise InputError("GANDALF_TOKEN and GANDALF_ADMIN_TOKEN are the same: give each its own value")
    return tokens


def _template(checks_only: bool) -> Template:
    served_by = "bedrock" if os.environ.get("GANDALF_PROVIDER", "").lower() == "bedrock" else "anthropic"
    memory = os.environ.get("GANDALF_MEMORY_MB") or _LARGEST_LAMBDA
    if not re.fullmatch(r"[0-9]{3,6}", memory) or int(memory) < 512:
        raise InputError("GANDALF_MEMORY_MB must be a whole number of megabytes, from 512")
    provider, workspace = "checks-only" if checks_only else served_by, os.environ.get("ANTHROPIC_WORKSPACE_ID", "")
    return Template(
        {"AlertEmail": "admin@localhost", "Provider": provider, "AnthropicWorkspaceId": workspace, "MemorySize": memory}
    )
