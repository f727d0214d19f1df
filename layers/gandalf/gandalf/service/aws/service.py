"""`Service`, which holds the stack's configuration and AWS clients, and `connect()`, which returns it."""

import os
import threading
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import boto3
from botocore.config import Config
from pydantic import BaseModel, ConfigDict

from gandalf.service.aws.bucket import Bucket
from gandalf.service.aws.project_scope import ScopedDynamoDB, ScopedS3
from gandalf.service.aws.table import DynamoTable

if TYPE_CHECKING:
    from mypy_boto3_secretsmanager import SecretsManagerClient
    from mypy_boto3_sns import SNSClient
    from mypy_boto3_stepfunctions import SFNClient

# A call that hangs must fail in time to be tried again inside the HTTP API's 30 seconds.
_TIMEOUTS = Config(connect_timeout=3, read_timeout=10, retries={"mode": "standard"}, max_pool_connections=32)
# A boto3 session cannot make two clients at once.
_CONNECTING = threading.Lock()
_SECRET_CACHE_TIME = timedelta(seconds=30)


class StackConfig(BaseModel):
    """Each field is a variable of template.yaml: `table` is GANDALF_TABLE."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    table: str
    bucket: str
    topic: str
    workflow: str
    deploy_secret: str
    admin_secret: str
    retention_days: int
    memory_mb: int
    checks_only: bool = False
    # Set by `sam local invoke`, to reach the local stack in place of AWS.
    aws_endpoint: str | None = None
    model_secret: str | None = None
    # The service's address. The HTTP functions cannot be given it: the template would have a cycle.
    site: str | None = None


class SecretVersion(NamedTuple):
    value: str
    created_at: datetime


@dataclass
class Service:
    """Each client is made when it is first needed."""

    config: StackConfig
    clock: Callable[[], datetime] = lambda: datetime.now(UTC)
    # When set, the table and the bucket refuse all that is not this project's.
    project: str | None = None
    _clients: dict[str, Any] = field(default_factory=dict, repr=False)
    _secret_versions: dict[tuple[str, str], tuple[datetime, SecretVersion | None]] = field(
        default_factory=dict, repr=False
    )

    @property
    def unscoped(self) -> "Service":
        """For the few items that belong to no project. The caller must check the actor's right to them itself."""
        return replace(self, project=None) if self.project else self

    def now(self) -> datetime:
        return self.clock()

    @cached_property
    def table(self) -> DynamoTable:
        return DynamoTable(self._scoped(ScopedDynamoDB, self._client("dynamodb")), self.config.table)

    @cached_property
    def bucket(self) -> Bucket:
        # The regional address works at once. The global one redirects for a day after the bucket is made.
        style: Any = "path" if self.config.aws_endpoint else "virtual"
        signing = Config(signature_version="s3v4", s3={"addressing_style": style})
        return Bucket(self._scoped(ScopedS3, self._client("s3", signing)), self.config.bucket)

    @cached_property
    def sns(self) -> "SNSClient":
        return cast("SNSClient", self._client("sns"))

    @cached_property
    def secrets(self) -> "SecretsManagerClient":
        return cast("SecretsManagerClient", self._client("secretsmanager"))

    @cached_property
    def workflows(self) -> "SFNClient":
        return cast("SFNClient", self._client("stepfunctions"))

    def read_secret(self, name: str, stage: str) -> SecretVersion | None:
        """Cached for a short while, since each request checks a token against it."""
        cached = self._secret_versions.get((name, stage))
        if cached is None or self.now() - cached[0] > _SECRET_CACHE_TIME:
            try:
                found = self.secrets.get_secret_value(SecretId=name, VersionStage=stage)
                version = SecretVersion(found["SecretString"].strip(), found["CreatedDate"])
            except self.secrets.exceptions.ResourceNotFoundException:
                version = None
            cached = self._secret_versions[name, stage] = (self.now(), version)
        return cached[1]

    def _scoped(self, wrap: Callable[[Any, str], object], client: object) -> Any:
        return wrap(client, self.project) if self.project else client

    def _client(self, name: Any, config: Config = _TIMEOUTS) -> Any:
        with _CONNECTING:
            if name not in self._clients:
                endpoint = self.config.aws_endpoint
                self._clients[name] = boto3.client(name, endpoint_url=endpoint, config=_TIMEOUTS.merge(config))
            return self._clients[name]


class _Connection:
    """`connect()` returns this process's `Service`, kept between invocations and limited to the caller's project."""

    def __init__(self) -> None:
        self._unscoped: Service | None = None
        self._scoped: ContextVar[Service | None] = ContextVar("scoped", default=None)

    def __call__(self) -> Service:
        if self._unscoped is None:
            values = {name: os.environ.get(f"GANDALF_{name.upper()}") for name in StackConfig.model_fields}
            self._unscoped = Service(StackConfig.model_validate({k: v for k, v in values.items() if v}))
        return self._scoped.get() or self._unscoped

    def scope_to(self, project: str | None) -> None:
        """Applies to the current request only."""
        self._scoped.set(replace(self(), project=project) if project else None)

    def cache_clear(self) -> None:
        self._unscoped = None


connect = _Connection()
