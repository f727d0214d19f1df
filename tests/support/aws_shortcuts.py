"""Work that botocore and moto repeat at every call, and that a test of the service can do without.

Parameters are still validated, replies parsed and failures retried. `served` runs a stack without these shortcuts.
"""

from functools import cache, lru_cache

from antlr4 import RuleContext
from botocore.awsrequest import AWSPreparedRequest
from botocore.client import BaseClient
from botocore.endpoint import Endpoint
from moto.dynamodb.parsing.ast_nodes import DepthFirstTraverser
from moto.dynamodb.parsing.expressions import UpdateExpressionParser
from moto.s3.models import S3Backend
from moto.stepfunctions.parser.asl.utils import json_path


@cache
def install():
    _send_table_calls_directly()
    DepthFirstTraverser.traverse = _traverse
    # Each gives the same answer every time, and moto changes none of the answers.
    UpdateExpressionParser.make = staticmethod(lru_cache(UpdateExpressionParser.make))
    S3Backend.urls = property(lru_cache(S3Backend.urls.fget))
    json_path.parse = lru_cache(json_path.parse)
    RuleContext.getText = lru_cache(1024)(RuleContext.getText)


def _send_table_calls_directly():
    """The local cloud reads neither the address nor the signature of a call to DynamoDB."""
    resolve_endpoint, create_request = BaseClient._resolve_endpoint_ruleset, Endpoint.create_request

    def default_endpoint(client, *arguments, **options):
        if client.meta.service_model.service_name != "dynamodb":
            return resolve_endpoint(client, *arguments, **options)
        return client.meta.endpoint_url, {}, {}

    def unsigned_request(endpoint, params, operation_model):
        if operation_model.service_model.service_name != "dynamodb":
            return create_request(endpoint, params, operation_model)
        return AWSPreparedRequest(params["method"], params["url"], params["headers"], params["body"], False)

    BaseClient._resolve_endpoint_ruleset, Endpoint.create_request = default_endpoint, unsigned_request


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
