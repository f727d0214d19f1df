"""Reading template.yaml, with its parameters and references worked out as CloudFormation would."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import yaml

STACK = "gandalf"
REGION = "eu-west-1"
ACCOUNT = "123456789012"
FUNCTION = "AWS::Serverless::Function"

_PSEUDO_PARAMETERS = {
    "AWS::StackName": STACK,
    "AWS::Region": REGION,
    "AWS::AccountId": ACCOUNT,
    "AWS::Partition": "aws",
    "AWS::URLSuffix": "amazonaws.com",
}

Properties = dict[str, Any]


@dataclass(frozen=True)
class _Call:
    """An intrinsic function, such as `!Ref Table`."""

    name: str
    argument: Any


class _Loader(yaml.SafeLoader):
    """Its own class, so that other YAML in this process is read as usual."""


def _read_call(loader: _Loader, name: str, node: yaml.Node) -> _Call:
    return _Call(name, loader.construct_sequence(node, True) if isinstance(node, yaml.SequenceNode) else node.value)


_Loader.add_multi_constructor("!", _read_call)


def application_root() -> Path:
    """The folder of template.yaml: inside this package in a wheel, the repository's root in a checkout."""
    packaged = Path(__file__).with_name("application")
    return packaged if packaged.is_dir() else Path(__file__).parents[3]


@cache
def _document() -> Properties:
    document: Properties = yaml.load((application_root() / "template.yaml").read_text("utf-8"), _Loader)
    return document


@dataclass
class Template:
    parameters: Mapping[str, str]
    # What `!Ref Table` or `!GetAtt Table.Arn` stands for. Each resource adds its own once it is made.
    references: dict[str, str] = field(default_factory=dict)

    def names(self, kind: str) -> list[str]:
        return [name for name, resource in _document()["Resources"].items() if resource["Type"] == kind]

    def get(self, resource: str, name: str, default: Any = None) -> Any:
        """One property of a resource."""
        return self._resolve(_document()["Resources"][resource]["Properties"].get(name, default))

    def triggers(self, kind: str) -> Iterator[tuple[str, Properties]]:
        """Each function that has an event of that type, with the event's properties."""
        for function in self.names(FUNCTION):
            events = self.get(function, "Events", {}).values()
            yield from ((function, event["Properties"]) for event in events if event["Type"] == kind)

    def shared(self, name: str) -> Any:
        """One property that all functions have."""
        return self._resolve(_document()["Globals"]["Function"][name])

    def _resolve(self, value: Any) -> Any:
        match value:
            case dict():
                return {key: self._resolve(each) for key, each in value.items()}
            case list():
                return [self._resolve(each) for each in value]
            case _Call("Ref" | "GetAtt", name):
                return self._look_up(name)
            case _Call("Sub", text):
                return substitute(text, self._look_up)
            case _Call("Equals", [left, right]):
                return self._resolve(left) == self._resolve(right)
            case _Call("Not", [condition]):
                return not self._resolve(condition)
            case _Call("And", conditions):
                return all(self._resolve(conditions))
            case _Call("If", [condition, then, otherwise]):
                return self._resolve(then if self._resolve(_document()["Conditions"][condition]) else otherwise)
            case _Call(name, _):
                raise ValueError(f"the local stack cannot work out !{name}")
        return value

    def _look_up(self, name: str) -> str:
        known = {**_PSEUDO_PARAMETERS, **self.parameters, **self.references}
        return known[name] if name in known else str(_document()["Parameters"][name]["Default"])


def substitute(text: str, look_up: Callable[[str], str]) -> str:
    return re.sub(r"\$\{([\w:.]+)\}", lambda found: look_up(found[1]), text)
