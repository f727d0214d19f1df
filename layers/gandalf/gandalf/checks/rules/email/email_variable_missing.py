"""An email's template prints a variable that the code which renders it never supplies.

Template engines do not fail on a missing variable: the reader gets a gap or the placeholder. It reads variables that
are written `{{ name }}`. Templates that are kept at the provider cannot be seen.

It leaves alone a variable that is tested or has a default, and values that are spread in.

Already in `templates/email/reset.html`:
    <p>Hello {{ name }}, your code is {{ code }}.</p>
In `shop/mail.py`:
    def reset_email(user, code):
  -     return render_to_string("email/reset.html", {"name": user.name})
  +     return render_to_string("email/reset.html", {"name": user.name, "code": code})
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gandalf.change.bundle import Tree
from gandalf.change.diff import FileDiff
from gandalf.change.paths import ships
from gandalf.checks.rules import (
    Category,
    File,
    Location,
    Message,
    Node,
    Project,
    Scope,
    Severity,
    Violation,
    fact,
    project_check,
)
from gandalf.checks.violation import is_changed
from gandalf.code.frameworks.email_templates import NAMED_FOR_MAIL, is_email_template, required_variables
from gandalf.code.imports.definitions import define
from gandalf.code.imports.graph import Graph
from gandalf.code.languages import SOURCE_SUFFIXES, language_of
from gandalf.code.scope import binding_of, value_of

_CONTEXT_KEYS = ("context", "environment", "params", "data", "variables", "locals", "template_body")
# Django gives these to a template that is rendered for a request.
_AMBIENT = ("request", "user", "csrf_token", "config")
_FILE_STEM = re.compile(r"""["'`/]([\w-]++)(?=[."'`])""")
_MAX_NEEDED = 20


class _Missing(NamedTuple):
    sender: str
    template: str
    variable: str


def _templates_and_senders(files: list[FileDiff], head: Tree, graph: Graph) -> list[str]:
    """The templates that changed code names, and the code that names a changed template."""
    code = graph.revision.load(file.path for file in files if language_of(file.path)).values()
    named = {stem for text in code if "mail" in text.lower() for stem in _FILE_STEM.findall(text)}
    templates = [path for path in head.paths if _stem(path) in named and NAMED_FOR_MAIL.search(path)] if named else []
    words = sorted({_stem(file.path) + end for file in files if NAMED_FOR_MAIL.search(file.path) for end in ".\"'"})
    senders = graph.revision.load(head.containing(words, SOURCE_SUFFIXES)) if words else {}
    return [*templates, *(path for path, text in senders.items() if "mail" in text.lower())][:_MAX_NEEDED]


@project_check(Scope.EMAIL, Category.QUALITY, Severity.WARNING, needs=_templates_and_senders)
def find(project: Project) -> Iterator[Violation]:
    found = _missing_variables(project, project.head)
    old = {missing[1:] for missing in _missing_variables(project, project.base)} if found else set()
    for missing, place in found.items():
        if missing[1:] in old:
            continue
        old.add(missing[1:])
        template, sender = project.head(missing.template), project.head(missing.sender)
        line = _required(template).get(missing.variable, 0) if template is not sender else 0
        in_template = template.diff is not None and line in template.diff.added_numbers
        file, other = (template, sender) if in_template else (sender, template)
        if not file.diff:
            continue
        yield Violation(
            Location.of_lines(template, line, line, missing.variable) if in_template else place,
            Message("The email's {variable} is never supplied", variable=missing.variable),
            Message(
                "{template} prints it and {sender} does not pass it, so the reader sees a gap or the placeholder.",
                template=missing.template,
                sender=missing.sender,
            ),
            Message(
                "Pass {variable} where the template is rendered, or use the name that is passed.",
                variable=missing.variable,
            ),
            impacted=[other.path] if other is not file else [],
        )


@fact
def _changed_part(file: File, text: Node) -> Location:
    parts = (text, text.inside("call"), text.function)
    return Location.of(file, next((each for each in parts if each and is_changed(file, each)), text))


def _missing_variables(project: Project, side: Callable[[str], File]) -> dict[_Missing, Location]:
    change = project.change
    templates = defaultdict(list)
    for path in filter(is_email_template, change.texts):
        templates[_stem(path)].append(side(path))
    found: dict[_Missing, Location] = {}
    mailing = (side(path) for path in change.texts if ships(path) and "mail" in side(path).text.lower())
    for file in (each for each in mailing if each.is_code and each.is_whole):
        may_render = ("{{" in file.text and file.diff) or not templates.keys().isdisjoint(
            re.findall(r"[\w-]+", file.text)
        )
        if may_render and not file.root.broken:
            found |= {
                missing: place
                for text in file.root.find("string")
                for missing, place in _missing_at(file, text, templates)
            }
    return found


def _missing_at(file: File, text: Node, templates: dict[str, list[File]]) -> Iterator[tuple[_Missing, Location]]:
    """`text` names a template's file, or is itself a template."""
    variables = {each.path: _required(each) for each in _templates_named(text, templates)}
    is_given = bool(variables) and _is_given_values(text.inside("call"))
    if (
        "{{" in text.text
        and re.search(r"<\w", text.text)
        and not (file.language.has_f_strings and text.find("interpolation"))
    ):
        variables = {file.path: required_variables(text.text)}
    supplied = _supplied(file, text.function) if variables else None
    for path, printed in variables.items():
        names = {variable.removeprefix("params.") for variable in printed}
        # With no sign that they are supplied here, they are filled in somewhere else, or by the provider.
        if supplied is not None and (is_given or names & supplied):
            absent = (name for name in sorted(names - supplied) if name not in _AMBIENT and not name.isupper())
            yield from ((_Missing(file.path, path, name), _changed_part(file, text)) for name in absent)


def _templates_named(text: Node, templates: dict[str, list[File]]) -> list[File]:
    """By its file's name, by that of the HTML that its MJML becomes, or with no extension as a `template`."""
    name = (text.constant or "").lstrip("./")
    alike = templates.get(_stem(name), [])
    if "." not in name:
        return alike if len(alike) == 1 and text.parent.key.startswith("template") else []
    named = [each for each in alike if f"/{each.path}".endswith(f"/{name}")]
    sources = [each for each in alike if each.path.endswith(".mjml") and name.endswith(".html")]
    return [each for found in (sources, named) if len(found) == 1 for each in found]


def _stem(path: str) -> str:
    """`reset.mjml` is rendered as `reset.html`, or as plain `reset`."""
    return path.rpartition("/")[2].partition(".")[0]


def _is_given_values(call: Node) -> bool:
    return any(each.type == "object" and each.children for each in (call.entry("context"), *call.arguments[1:2]))


@fact
def _required(template: File) -> dict[str, int]:
    return required_variables(template.text)


@fact
def _supplied(file: File, function: Node) -> set[str] | None:
    """Every name that the function may pass. Nothing, if it passes on values that cannot be listed."""
    scope = function or file.root
    contexts = (each.entry(*_CONTEXT_KEYS) for each in scope.find("object", "call"))
    filled = (each["left"].first for each in scope.find("assignment") if each["left"].type == "subscript")
    is_opaque = any(each and value_of(each).type != "object" for each in (*contexts, *filled))
    if is_opaque or scope.find("spread_element", "dictionary_splat") or _passes_parameter(scope):
        return None
    callees = (define(file, call.callee) for call in scope.find("call"))
    return _keys(scope).union(*(_keys(each.node) for each in callees if each.node.type == "function"))


def _keys(code: Node) -> set[str]:
    replaced = " ".join(call.argument(0).text for call in code.find("call") if call.name.startswith("replace"))
    keys = {each.key for each in code.find("pair", "shorthand", "keyword_argument")}
    return keys | {each.last.constant or "" for each in code.find("subscript")} | set(re.findall(r"\w+", replaced))


def _passes_parameter(scope: Node) -> bool:
    renders = (call for call in scope.find("call") if re.search(r"(?i)render|template", call.name))
    names = (each for call in renders for each in call.arguments if each.type == "identifier")
    return any(binding_of(name).name and not binding_of(name).value and name.text != "request" for name in names)
