"""Checks each exchange with a loopback host against the API description that the real one publishes.

API_DESCRIPTIONS names a folder that holds them. `.ci/run` brings GitHub's two files. No package carries GitLab's, so
without it an exchange may use only the fields in `gitlab_fields.json`: those that passed when it was last there.
"""

import json
import os
import re
from datetime import datetime
from functools import cache
from pathlib import Path

import jsonschema

GITHUB_REST, GITHUB_GRAPHQL, GITLAB_REST = "api.github.com.json", "schema.json", "openapi_v3.yaml"
GITLAB_FIELDS = Path(__file__).with_name("gitlab_fields.json")

_FORMATS = jsonschema.FormatChecker(())
_FORMATS.checks("date-time", ValueError)(lambda text: not isinstance(text, str) or datetime.fromisoformat(text).tzinfo)


def published(name):
    """The description's file, or None. A folder that lacks GitHub's is a mistake."""
    folder = os.environ.get("API_DESCRIPTIONS")
    return Path(folder, name) if folder and (name != GITLAB_REST or Path(folder, name).exists()) else None


@cache
def github_description():
    rest, graphql = published(GITHUB_REST), published(GITHUB_GRAPHQL)
    return rest and GitHubDescription(json.loads(rest.read_bytes()), json.loads(graphql.read_bytes()))


@cache
def gitlab_description():
    if not (file := published(GITLAB_REST)):
        return RecordedFields(json.loads(GITLAB_FIELDS.read_bytes()))
    import yaml

    return GitLabDescription(yaml.load(file.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


class OpenApi:
    """Stricter than the description in one way: a field or a parameter that it does not name is a violation."""

    def __init__(self, document):
        self._document, self._schemas = document, {}

    def check(self, template, values, request, reply):
        """What is wrong with the exchange. `values` are those of the template's parameters."""
        # Neither host describes what its proxies say, or a connection that drops.
        is_described = reply.status is not None and not isinstance(reply.body, str)
        if template == "/api/graphql":
            problems = self.check_graphql(request.body, reply if is_described else None)
        elif found := self._find(request.method, template):
            names, operation = found
            problems = self._check_request(operation, dict(zip(names, values, strict=True)), request)
            problems += self._check_reply(operation, reply) if is_described else []
        else:
            problems = ["no such operation is described"]
        return [f"{request}: {problem}" for problem in problems]

    @cache  # noqa: B019 (there is one of each class, for the whole run)
    def _find(self, method, template):
        """A parameter's name is no part of a path."""
        wanted = re.sub(r"\{\w+\}", "{}", self.prefix + template)
        for path, operations in self._document["paths"].items():
            if re.sub(r"\{\w+\}", "{}", path) == wanted and method.lower() in operations:
                return re.findall(r"\{(\w+)\}", path), operations[method.lower()]
        return None

    def _check_request(self, operation, in_path, request):
        given = {("path", name): value for name, value in in_path.items()}
        given |= {("query", name): value for name, value in request.query.items()}
        known = {(each["in"], each["name"]): each for each in map(self.follow, operation.get("parameters", []))}
        problems = [f"{key[1]} is required" for key, each in known.items() if each.get("required") and key not in given]
        for key, text in given.items():
            if key not in known:
                problems.append(f"no parameter {key[1]} is described")
            elif wrong := self.validate(known[key]["schema"], text):
                # In an address a number is text too.
                problems += self.validate(known[key]["schema"], int(text)) if text.isdecimal() else wrong
        body = self.follow(operation.get("requestBody", {}))
        if request.body is None:
            return problems + (["a body is required"] if body.get("required") else [])
        if not (content := body.get("content", {}).get(request.headers.get("content-type"))):
            return [*problems, "no such body is described"]
        return problems + self.validate(content["schema"], request.body)

    def _check_reply(self, operation, reply):
        described = self.follow(operation["responses"].get(str(reply.status), {}))
        if schema := described.get("content", {}).get("application/json", {}).get("schema"):
            return self.check_body(operation, schema, reply.body)
        return self.check_refusal(reply) if reply.status >= 400 else [f"no {reply.status} with a body is described"]

    def check_body(self, operation, schema, body):
        return self.validate(schema, body)

    def validate(self, schema, value):
        if id(schema) not in self._schemas:
            self._schemas[id(schema)] = (
                schema,
                jsonschema.Draft4Validator(self._convert(schema), format_checker=_FORMATS),
            )
        errors = self._schemas[id(schema)][1].iter_errors(value)
        return [f"{error.json_path}: {error.message[:300]}" for error in errors]

    def follow(self, node):
        while "$ref" in node:
            steps, node = node["$ref"].split("/")[1:], self._document
            for step in steps:
                node = node[step]
        return node

    def _convert(self, node, depth=0):
        """From OpenAPI 3.0 to plain JSON Schema, with its references written out. Some of them are circular."""
        schema = dict(self.follow(node)) if depth < 8 else {}
        if "properties" in schema:
            schema["properties"] = {name: self._convert(each, depth + 1) for name, each in schema["properties"].items()}
            schema.setdefault("additionalProperties", False)
        for key in ("items", "additionalProperties"):
            if isinstance(schema.get(key), dict):
                schema[key] = self._convert(schema[key], depth + 1)
        for key in {"allOf", "anyOf", "oneOf"} & schema.keys():
            schema[key] = [self._convert(each, depth + 1) for each in schema[key]]
        if schema.get("nullable") and "type" in schema:
            schema["type"] = [schema["type"], "null"]
        return schema


class GitHubDescription(OpenApi):
    prefix = ""

    def __init__(self, rest, introspection):
        import graphql

        super().__init__(rest)
        self._graphql = graphql.build_client_schema(introspection, assume_valid=True)

    def check_refusal(self, reply):
        """Exception: an operation lists only some of its refusals. The manual gives every one these, in this form."""
        if reply.status not in (401, 403, 404, 429):
            return [f"no {reply.status} is described"]
        return self.validate(self._document["components"]["schemas"]["basic-error"], reply.body)

    @cache  # noqa: B019
    def _parse(self, query):
        import graphql

        parsed = graphql.parse(query)
        rules = [*graphql.specified_rules, graphql.NoDeprecatedCustomRule]
        return parsed, [error.message for error in graphql.validate(self._graphql, parsed, rules)]

    def check_graphql(self, sent, reply):
        """The query is run on the reply's own data, which comes out unchanged if it has the right fields and types."""
        import graphql

        def read(source, info, **arguments):
            # The schema does not say so, but the manual does.
            assert 1 <= arguments.get("first", 1) <= 100, "a page holds 1 to 100 nodes"
            return source.get(info.path.key)

        def type_of(value, info, _):
            return value.get("__typename") or info.field_nodes[0].selection_set.selections[0].type_condition.name.value

        parsed, problems = self._parse(sent["query"])
        if problems or not reply:
            return problems
        if reply.status != 200:
            return self.check_refusal(reply)
        # Exception: a schema says nothing of `errors`.
        if (data := reply.body.get("data")) is None:
            return [] if reply.body.get("errors") else ["there is neither data nor an error"]
        result = graphql.execute_sync(
            self._graphql, parsed, data, variable_values=sent["variables"], field_resolver=read, type_resolver=type_of
        )
        if result.errors:
            return [error.message for error in result.errors]
        # As text, in which 1 is not true.
        asked, given = (json.dumps(each, sort_keys=True) for each in (result.data, data))
        return [] if asked == given else [f"{asked} was asked for, not {given}"]


class GitLabDescription(OpenApi):
    """It is generated from GitLab's code, which leaves much untyped. Each exception follows the manual's examples."""

    prefix = "/api/v4"

    def __init__(self, document):
        super().__init__(document)
        entities = document["components"]["schemas"]
        # Exception: a field that has no type in the code is called a string.
        entities["APIEntitiesMember"]["properties"]["access_level"] = {"type": "integer"}
        # Exception: a discussion's `notes` are described as one note.
        entities["APIEntitiesDiscussion"]["properties"]["notes"] = {
            "type": "array",
            "items": {"$ref": "#/components/schemas/APIEntitiesNote"},
        }

    def check_body(self, operation, schema, body):
        # Exception: nothing in a reply is marked as nullable, not even the `type` that every plain note has as null.
        body = _without_nulls(body)
        # Exception: a list in pages is described as one of its rows.
        is_paged = any(each.get("name") == "per_page" for each in operation.get("parameters", []))
        if is_paged and self.follow(schema).get("type") != "array":
            if not isinstance(body, list):
                return ["a page is a list"]
            return [problem for row in body for problem in self.validate(schema, row)]
        return self.validate(schema, body)

    def check_refusal(self, reply):
        return check_gitlab_refusal(reply)

    def check_graphql(self, sent, reply):
        """Exception: GitLab publishes its GraphQL schema only from a running instance or a CI job."""
        return []


def check_gitlab_refusal(reply):
    """Exception: no refusal has a described body, and most are not listed. The manual gives these."""
    is_usual = reply.status in (400, 401, 403, 404) and {"message", "error"} & reply.body.keys()
    return [] if is_usual else [f"no such {reply.status} is in the manual"]


def _without_nulls(value):
    if isinstance(value, dict):
        return {name: _without_nulls(each) for name, each in value.items() if each is not None}
    return [_without_nulls(each) for each in value] if isinstance(value, list) else value


class RecordedFields:
    """Stands in for GitLab's description. It lists, for each operation, what these tests have sent and answered."""

    def __init__(self, operations):
        self.operations = operations

    def check(self, template, values, request, reply):
        if template == "/api/graphql":
            return []
        known = self.operations.get(f"{request.method} {template}", [])
        problems = [f"{each} was never checked against {GITLAB_REST}" for each in fields_of(request, reply) - {*known}]
        if isinstance(reply.body, dict) and reply.status >= 400:
            problems += check_gitlab_refusal(reply)
        return [f"{request}: {problem}" for problem in problems]


def fields_of(request, reply):
    """Such as `request.position.new_line: int`."""
    fields = {f"?{name}" for name in request.query.keys() - {"page"}} | _fields("request", request.body)
    return fields | (_fields(str(reply.status), reply.body) if reply.status in (200, 201) else set())


def _fields(path, value):
    if isinstance(value, dict):
        return set().union(*(_fields(f"{path}.{name}", each) for name, each in value.items()))
    if isinstance(value, list):
        return set().union(*(_fields(f"{path}[]", each) for each in value))
    return set() if value is None else {f"{path}: {type(value).__name__}"}
