"""GitHub's expressions, as far as Gandalf's workflows and its action use them."""

import json
import re

_TOKEN = re.compile(r"'(?:[^']|'')*'|&&|\|\||[=!]=|[!(),]|[\w.-]+")
_FUNCTIONS = {
    "always": lambda: True,
    "contains": lambda whole, part: as_text(part).lower() in as_text(whole).lower(),
    "format": lambda template, *values: template.format(*map(as_text, values)),
    "toJSON": json.dumps,
}
_OPERATORS = [
    {"||": lambda left, right: left or right},
    {"&&": lambda left, right: left and right},
    # Null and the empty string are equal, since both count as 0.
    {"==": lambda left, right: (left or "") == (right or ""), "!=": lambda left, right: (left or "") != (right or "")},
]


def evaluate(expression, contexts):
    tokens = _TOKEN.findall(expression)
    value = _operation(tokens, contexts)
    assert not tokens, expression
    return value


def _operation(tokens, contexts, level=0):
    if level == len(_OPERATORS):
        return _operand(tokens, contexts)
    value = _operation(tokens, contexts, level + 1)
    while tokens and tokens[0] in _OPERATORS[level]:
        value = _OPERATORS[level][tokens.pop(0)](value, _operation(tokens, contexts, level + 1))
    return value


def _operand(tokens, contexts):
    token = tokens.pop(0)
    if token == "!":
        return not _operand(tokens, contexts)
    if token == "(":
        return _arguments(tokens, contexts)[0]
    if token.startswith("'"):
        return token[1:-1].replace("''", "'")
    if tokens[:1] == ["("]:
        tokens.pop(0)
        return _FUNCTIONS[token](*_arguments(tokens, contexts))
    return _look_up(token, contexts)


def _arguments(tokens, contexts):
    values = []
    while tokens[0] != ")":
        values.append(_operation(tokens, contexts))
        if tokens[0] == ",":
            tokens.pop(0)
    tokens.pop(0)
    return values


def _look_up(name, contexts):
    context, *keys = name.split(".")
    value = contexts[context]
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def as_text(value):
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def expand(value, contexts):
    """A value of a workflow, or each value of a mapping, with its `${{ … }}` worked out."""
    if isinstance(value, dict):
        return {name: expand(each, contexts) for name, each in value.items()}
    return re.sub(r"\$\{\{(.*?)\}\}", lambda found: as_text(evaluate(found[1], contexts)), as_text(value))
