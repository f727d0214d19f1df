"""Starting and stopping the local stack."""

import json
import logging
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from mailbox import Maildir
from pathlib import Path

from filelock import FileLock, Timeout

from gandalf.errors import InputError
from gandalf.service.aws.service import Service, connect
from gandalf.service.queue import lane
from gandalf.service.telemetry import logger
from gandalf_cli.local import resources
from gandalf_cli.local.cloud import Cloud
from gandalf_cli.local.disk import Disk, open_database
from gandalf_cli.local.functions import Functions, repeating, scheduled_jobs
from gandalf_cli.local.gateway import Gateway
from gandalf_cli.local.http_server import PRESIGNED_PREFIX, AwsEndpoint, HttpServer, Presigned
from gandalf_cli.local.template import Template
from gandalf_cli.storage import write_whole

_MINUTE, _HOUR = 60, 3600
_LARGEST_LAMBDA = "10240"
# The template's secrets, and the variable that may give each.
_TOKENS = {"DeployToken": "GANDALF_TOKEN", "AdminToken": "GANDALF_ADMIN_TOKEN"}


@dataclass(frozen=True)
class DataFolder:
    path: Path

    @property
    def database(self) -> Path:
        return self.path / "gandalf.sqlite"

    @property
    def maildir(self) -> Path:
        return self.path / "mail"

    @property
    def log(self) -> Path:
        return self.path / "service.log"

    @property
    def env_file(self) -> Path:
        return self.path / "private" / "sam-env.json"

    @contextmanager
    def held(self) -> Iterator[None]:
        """It is this process's alone, and gets the functions' log."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.env_file.parent.mkdir(mode=0o700, exist_ok=True)
        try:
            lock = FileLock(self.path / "lock", thread_local=False).acquire(blocking=False)
        except Timeout:
            raise InputError(f"another `gandalf serve` uses {self.path}: stop it, or choose another --data") from None
        with lock, self._logging():
            yield

    def open_maildir(self) -> Maildir:
        return Maildir(self.maildir)

    def tokens(self) -> dict[str, str]:
        """A token that the environment does not give is made once, and kept."""
        path = self.env_file.with_name("tokens.json")
        if not path.exists():
            write_whole(path, json.dumps({name: secrets.token_hex(24) for name in _TOKENS}).encode())
        kept = json.loads(path.read_bytes())
        tokens = {name: os.environ.get(variable, "").strip() or kept[name] for name, variable in _TOKENS.items()}
        if len(set(tokens.values())) < len(tokens):
            raise InputError("GANDALF_TOKEN and GANDALF_ADMIN_TOKEN are the same: give each its own value")
        return tokens

    @contextmanager
    def _logging(self) -> Iterator[None]:
        handler = logger().registered_handler
        assert isinstance(handler, logging.StreamHandler)
        with self.log.open("a", encoding="utf-8") as file:
            handler.stream, before = file, handler.stream
            try:
                yield
            finally:
                handler.stream = before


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
    folder = DataFolder(data)
    with ExitStack() as opened:
        opened.enter_context(folder.held())
        tokens = folder.tokens()
        door = opened.enter_context(closing(HttpServer(port)))
        database = opened.enter_context(open_database(folder.database))

        cloud, template = Cloud(), _template(checks_only)
        functions = _create(cloud, template, tokens)
        variables = resources.function_variables(template) | {"GANDALF_SITE": door.url}
        opened.enter_context(resources.exported(variables | {"POWERTOOLS_METRICS_DISABLED": "true"}))
        opened.enter_context(closing(cloud))

        service = connect()
        disk = Disk(database, cloud, service, template.get("Bucket", "LifecycleConfiguration")["Rules"])
        disk.restore()
        cloud.observers += [disk.copy, partial(resources.deliver_email, cloud, folder.open_maildir().add)]
        lane.free_all(service)

        endpoint = _route(door, cloud, service, Gateway(template, functions))
        endpoint.write_env_file(folder.env_file, door.url, variables)
        opened.enter_context(repeating([(_MINUTE, cloud.tidy), (_HOUR, disk.expire)]))
        opened.enter_context(repeating(scheduled_jobs(template, functions)))
        opened.enter_context(door.opened())
        paths = (folder.maildir, folder.log, folder.env_file)
        yield Stack(door.url, tokens["DeployToken"], tokens["AdminToken"], *paths, cloud, functions, disk)


def _template(checks_only: bool) -> Template:
    served_by = "bedrock" if os.environ.get("GANDALF_PROVIDER", "").lower() == "bedrock" else "anthropic"
    memory = os.environ.get("GANDALF_MEMORY_MB") or _LARGEST_LAMBDA
    if not re.fullmatch(r"[0-9]{3,6}", memory) or int(memory) < 512:
        raise InputError("GANDALF_MEMORY_MB must be a whole number of megabytes, from 512")
    return Template(
        {
            "AlertEmail": "admin@localhost",
            "Provider": "checks-only" if checks_only else served_by,
            "AnthropicWorkspaceId": os.environ.get("ANTHROPIC_WORKSPACE_ID", ""),
            "MemorySize": memory,
        }
    )


def _create(cloud: Cloud, template: Template, tokens: dict[str, str]) -> Functions:
    resources.create_storage(cloud, template, tokens)
    functions = Functions(cloud, template)
    cloud.layers.insert(0, functions.answer)
    for name in template.names("AWS::Serverless::StateMachine"):
        resources.create_workflow(cloud, template, name)
    return functions


def _route(door: HttpServer, cloud: Cloud, service: Service, gateway: Gateway) -> AwsEndpoint:
    forms, endpoint = Presigned(service.bucket, door.url), AwsEndpoint(cloud)
    cloud.before_signing = forms.redirect
    door.answers = {PRESIGNED_PREFIX: forms.answer, endpoint.prefix: endpoint.answer, "": gateway.answer}
    return endpoint
