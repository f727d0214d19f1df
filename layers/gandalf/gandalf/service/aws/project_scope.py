"""DynamoDB and S3 clients that reach only one project's data, for a token that is limited to it.

Every route and page goes through them, so none has to check the project itself. They are allow-lists: a new call,
or a new kind of key, is refused until it is added here.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json

from gandalf.service.aws.items import Attributes, Key, encode_key
from gandalf.service.errors import OtherProjectError

# Partitions that all projects share, where `sk` is `<project>[#…]`. The others are `<kind>#<project>[#…]`, or these:
_SHARED_PARTITIONS = ("projects", "lanes")
# `audit#<id>`, whose first item names its project,
_AUDIT = "audit"
# and `<kind>#<id>`, which holds only the key of another item. That key is checked when it is followed.
_POINTERS = ("entry", "proposal")
# Folders whose objects are named for their project,
_BY_PROJECT = ("state", "settings")
# one that has a folder for each project,
_SNAPSHOTS = "snapshots"
# those whose objects are JSON that names it,
_REPORTS = ("reports", "unrecorded")
# and those whose objects' names are known only from an item of the table.
_REFERENCED = ("bundles", "proposals")


@dataclass
class ScopedDynamoDB:
    _client: Any
    _project: str
    _own_audits: set[str] = field(default_factory=set)

    def get_item(self, **request: Any) -> Any:
        return self._client.get_item(**self._checked(request))

    def put_item(self, **request: Any) -> Any:
        return self._client.put_item(**self._checked(request))

    def update_item(self, **request: Any) -> Any:
        return self._client.update_item(**self._checked(request))

    def delete_item(self, **request: Any) -> Any:
        return self._client.delete_item(**self._checked(request))

    def transact_write_items(self, **request: Any) -> Any:
        for write in request["TransactItems"]:
            for each in write.values():
                self._checked(each)
        return self._client.transact_write_items(**request)

    def batch_write_item(self, **request: Any) -> Any:
        for each in _batch_requests(request["RequestItems"]):
            self._checked(each)
        return self._client.batch_write_item(**request)

    def query(self, **request: Any) -> Any:
        partition = _queried_partition(request)
        self._check(request["TableName"], Key(partition, self._project))
        page = self._client.query(**request)
        if partition not in _SHARED_PARTITIONS:
            return page
        own = [item for item in page["Items"] if self._is_own(item["sk"]["S"])]
        return page | {"Items": own, "Count": len(own)}

    def _checked(self, request: Attributes) -> Attributes:
        item = request.get("Key") or request["Item"]
        self._check(request["TableName"], Key(item["pk"]["S"], item["sk"]["S"]))
        return request

    def _check(self, table: str, key: Key) -> None:
        kind, _, name = key.pk.partition("#")
        if kind in _SHARED_PARTITIONS:
            allowed = self._is_own(key.sk)
        elif kind == _AUDIT:
            allowed = self._may_reach_audit(table, key.pk)
        else:
            allowed = kind in _POINTERS or self._is_own(name)
        if not allowed:
            raise OtherProjectError(self._project)

    def _is_own(self, name: str) -> bool:
        return name.partition("#")[0] == self._project

    def _may_reach_audit(self, table: str, partition: str) -> bool:
        """An audit that does not exist yet belongs to no project."""
        if partition not in self._own_audits:
            found = self._client.get_item(TableName=table, Key=encode_key(Key(partition)), ConsistentRead=True)
            if "Item" not in found:
                return True
            if found["Item"].get("project") == {"S": self._project}:
                self._own_audits.add(partition)
        return partition in self._own_audits


@dataclass
class ScopedS3:
    _client: Any
    _project: str

    @property
    def exceptions(self) -> Any:
        return self._client.exceptions

    def get_object(self, **request: Any) -> Any:
        found = self._client.get_object(**request | {"Key": self._own_key(request["Key"])})
        if not _is_report(request["Key"]):
            return found
        return found | {"Body": io.BytesIO(self._own_report(found["Body"].read()))}

    def put_object(self, **request: Any) -> Any:
        if _is_report(request["Key"]):
            self._own_report(request["Body"])
        return self._client.put_object(**request | {"Key": self._own_key(request["Key"])})

    def delete_object(self, **request: Any) -> Any:
        return self._client.delete_object(**self._checked(request))

    def generate_presigned_url(self, operation: str, **options: Any) -> Any:
        return self._client.generate_presigned_url(operation, **options | {"Params": self._checked(options["Params"])})

    def generate_presigned_post(self, bucket: str, key: str, **options: Any) -> Any:
        return self._client.generate_presigned_post(bucket, self._own_key(key), **options)

    def _checked(self, request: Attributes) -> Attributes:
        if _is_report(request["Key"]):
            self.get_object(Bucket=request["Bucket"], Key=request["Key"])
        return request | {"Key": self._own_key(request["Key"])}

    def _own_key(self, key: str) -> str:
        """An upload does not name its project, so each project's uploads get a folder of their own."""
        folder, _, name = key.partition("/")
        if folder == "uploads":
            return f"uploads/{self._project}/{name}"
        if folder in _REPORTS + _REFERENCED or (folder in _BY_PROJECT and name.rpartition(".")[0] == self._project):
            return key
        if folder == _SNAPSHOTS and name.partition("/")[0] == self._project:
            return key
        raise OtherProjectError(self._project)

    def _own_report(self, body: bytes) -> bytes:
        if from_json(body, cache_strings=False)["project"] != self._project:
            raise OtherProjectError(self._project)
        return body


def _batch_requests(tables: Attributes) -> Iterator[Attributes]:
    for table, writes in tables.items():
        yield from (each | {"TableName": table} for write in writes for each in write.values())


def _queried_partition(request: Attributes) -> str:
    """The partition that a query reads."""
    equal = re.findall(r"(#\w+) = (:\w+)", request["KeyConditionExpression"])
    (value,) = (value for name, value in equal if request["ExpressionAttributeNames"][name] == "pk")
    return str(request["ExpressionAttributeValues"][value]["S"])


def _is_report(key: str) -> bool:
    return key.partition("/")[0] in _REPORTS
