"""Work that botocore and moto repeat at every call, and that a test of the service can do without.

Parameters are still validated, replies parsed and failures retried. `served` runs a stack without these shortcuts.
"""

import copy
import pickle
from functools import cache, lru_cache, partial
from urllib.parse import urlsplit

from antlr4 import RuleContext
from botocore.awsrequest import AWSPreparedRequest, create_request_object
from botocore.client import BaseClient
from botocore.endpoint import Endpoint
from botocore.hooks import EventAliaser
from botocore.httpchecksum import AwsChunkedWrapper
from moto.dynamodb.models import utilities
from moto.dynamodb.models.dynamo_type import DynamoType
from moto.dynamodb.models.table import Table
from moto.dynamodb.parsing import validators
from moto.dynamodb.parsing.ast_nodes import DepthFirstTraverser, UpdateExpression
from moto.dynamodb.parsing.expressions import UpdateExpressionParser
from moto.s3.models import S3Backend, s3_backends
from moto.stepfunctions.parser.asl.utils import json_path

from gandalf_cli.local import cloud
from gandalf_cli.local.template import ACCOUNT

_NO_SUCH_KEY = cloud.AwsReply(404, {}, "<Error><Code>NoSuchKey</Code></Error>")


@cache
def install():
    _send_table_calls_directly()
    _reach_objects_directly()
    DepthFirstTraverser.traverse = _traverse
    Table.__deepcopy__, validators.deepcopy = _copy_table, _copy_expression
    DynamoType.cast_value = property(partial(_cast_value, DynamoType.cast_value.fget))
    utilities.dynamo_to_dict = partial(_as_reply, utilities.dynamo_to_dict)
    # Each gives the same answer every time, and moto changes none of the answers.
    UpdateExpressionParser.make = staticmethod(lru_cache(UpdateExpressionParser.make))
    S3Backend.urls = property(lru_cache(S3Backend.urls.fget))
    EventAliaser._alias_event_name = staticmethod(cache(EventAliaser(None)._alias_event_name))
    json_path.parse = lru_cache(json_path.parse)
    RuleContext.getText = lru_cache(1024)(RuleContext.getText)


def _send_table_calls_directly():
    """The local cloud reads neither the address nor the signature of a call to DynamoDB, nor an object's signature."""
    resolve_endpoint, create_request = BaseClient._resolve_endpoint_ruleset, Endpoint.create_request

    def default_endpoint(client, *arguments, **options):
        if client.meta.service_model.service_name != "dynamodb":
            return resolve_endpoint(client, *arguments, **options)
        return client.meta.endpoint_url, {}, {}

    def unsigned_request(endpoint, params, operation_model):
        if operation_model.name in ("GetObject", "PutObject") and not _has_condition(params["headers"]):
            return create_request_object(params).prepare()
        if operation_model.service_model.service_name != "dynamodb":
            return create_request(endpoint, params, operation_model)
        return AWSPreparedRequest(params["method"], params["url"], params["headers"], params["body"], False)

    BaseClient._resolve_endpoint_ruleset, Endpoint.create_request = default_endpoint, unsigned_request


def _reach_objects_directly():
    """A plain read or write of an object goes straight to moto's store. One with a condition still takes its route."""
    process = cloud._process

    def answer(call):
        request, store = call.request, s3_backends[ACCOUNT]["aws"]
        url = urlsplit(request.url)
        bucket = url.hostname.partition(".")[0]
        is_plain = not (url.query or _has_condition(request.headers))
        if not (call.service == "s3" and is_plain and call.path and bucket in store.buckets):
            return process(call)
        if call.operation == "GET":
            if (found := store.get_object(bucket, call.path)) is None:
                return _NO_SUCH_KEY
            return cloud.AwsReply(200, {"ETag": found.etag, "content-length": str(found.size)}, found.value)
        if call.operation == "PUT" and isinstance(request.body, AwsChunkedWrapper):
            return cloud.AwsReply(
                200, {"ETag": store.put_object(bucket, call.path, request.body._raw.read()).etag}, b""
            )
        return process(call)

    cloud._process = answer


def _has_condition(headers):
    return any(name.lower().startswith(("if-", "range")) for name in headers)


def _cast_value(cast, value):
    """A query compares every key of its partition, and a key is a string."""
    return value.value if value.type == "S" else cast(value)


def _as_reply(convert, value):
    """moto runs an import statement for each string of a reply."""
    return value if type(value) is str else convert(value)


def _copy_table(table, memo):
    """For each write of a transaction, which changes nothing but items."""
    backup = copy.copy(table)
    backup.items = copy.deepcopy(table.items, memo)
    return backup


_pickled = lru_cache(pickle.dumps)


def _copy_expression(value):
    return pickle.loads(_pickled(value)) if isinstance(value, UpdateExpression) else copy.deepcopy(value)


def _traverse(traverser, root):
    """moto's walk over an update's expression, but it asks once, and not at each node, which kinds to process."""
    kinds = set(traverser.nodes_to_be_processed())

    def visit(node, index):
        if not hasattr(node, "children"):
            return node
        parent = node.parent
        for child_index, child in enumerate(node.children or ()):
            traverser.pre_processing_of_child(node, child_index)
            visit(child, child_index)
        if not kinds.isdisjoint(type(node).__mro__):
            node = traverser.process(node)
            node.parent = parent
            if parent:
                parent.children[index] = node
        return node

    return visit(root, -1)
