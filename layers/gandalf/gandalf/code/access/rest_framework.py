"""Django's REST framework: its default permissions, and the views that inherit all their handlers from it."""

import re

from gandalf.change.regex import lazy_regex
from gandalf.code.access.guards import Strength, sets_own_access
from gandalf.code.access.middleware import django_settings, guards_of_application
from gandalf.code.imports.definitions import graph_of
from gandalf.code.node import NOTHING, Node
from gandalf.code.project import File

_DEFAULT = "DEFAULT_PERMISSION_CLASSES"
_STRENGTHS = {
    "AllowAny": Strength.NONE,
    "IsAuthenticatedOrReadOnly": Strength.LOGIN,
    "IsAuthenticated": Strength.LOGIN,
    "IsAdminUser": Strength.PRIVILEGE,
}
_WRITING_VIEW = lazy_regex(r"ModelViewSet|\w*(?:Update|Destroy)APIView")


def default_permission(settings: File) -> tuple[Node, Strength]:
    """The list of classes, and what the strongest demands."""
    pairs = settings.root.find("pair") if settings.has_word(_DEFAULT) else []
    listed = next((each["value"] for each in pairs if each.key == _DEFAULT), NOTHING)
    found = {_STRENGTHS.get((each.constant or "").rpartition(".")[2], Strength.UNKNOWN) for each in listed.children}
    is_known = Strength.UNKNOWN not in found and listed.text[:1] in "[("
    return listed, max(found, default=Strength.NONE) if is_known else Strength.UNKNOWN


def model_views(file: File) -> list[Node]:
    """The classes that change a model's rows, and have no base or decorator that might guard them."""
    classes = (each for each in file.root.children if each.type == "class_definition")
    return [each for each in classes if _WRITING_VIEW.fullmatch(_only_base(each))]


def _only_base(view: Node) -> str:
    bases = view["superclasses"].children
    return bases[0].name if len(bases) == 1 else ""


def ignores_caller(view: Node) -> bool:
    return not sets_own_access([view]) and not re.search(r"request|permission|http_method_names", view.plain)


def is_open_by_default(file: File) -> bool:
    """The settings that configure the framework are in sight, and demand nothing."""
    found = map(file.neighbour, django_settings(graph_of(file).revision, file.path))
    demands = {default_permission(each)[1] for each in found if "REST_FRAMEWORK" in each.text}
    return demands == {Strength.NONE} and not guards_of_application(file)
