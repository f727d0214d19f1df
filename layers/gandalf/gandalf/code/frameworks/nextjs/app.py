"""One app, and whether it has anything at a URL."""

import re
from collections import defaultdict
from functools import cached_property

from gandalf.code.frameworks.nextjs.rerouting import Rerouting
from gandalf.code.frameworks.nextjs.routes import LOCALE, Pattern, RouteFile, Wildcard, app_root, matches, route_at
from gandalf.code.imports.graph import Graph

_SURELY_NEXT = re.compile(r"(?:src/)?(?:app/(?:.*/)?(?:page|route)|pages/_app)\.[jt]sx?")
_BASE_PATH = re.compile(r"""\bbasePath\s*[:=][^,;\n]{0,200}?["'`]/([\w/-]+)""")


class NextApp:
    def __init__(self, graph: Graph, root: str) -> None:
        self.root = root
        self.rerouting = Rerouting(graph, root)
        self._revision = graph.revision

    @cached_property
    def routes(self) -> list[RouteFile]:
        """None, unless this is a Next.js app: other frameworks and plain libraries have `pages` folders too."""
        found = [route for path in sorted(self._revision.paths) if (route := route_at(self.root, path))]
        own = [route for route in found if app_root(self._revision, route.path) == self.root]
        is_next = any(_SURELY_NEXT.fullmatch(route.path.removeprefix(f"{self.root}/")) for route in own)
        return own if is_next or self.rerouting.configs else []

    @cached_property
    def patterns(self) -> set[Pattern]:
        return {route.pattern for route in self.routes}

    @cached_property
    def urls(self) -> list[str]:
        return sorted({route.url for route in self.routes if route.url})

    def route_for(self, link: Pattern) -> RouteFile | None:
        for form in self._forms(link):
            first = form[0] if form else ""
            named = self.routes if isinstance(first, Wildcard) else self._by_first_segment.get(first, [])
            for route in (*named, *self._by_first_segment.get(None, [])):
                if matches(form, route.pattern):
                    return route
        return None

    def serves(self, link: Pattern) -> bool:
        rerouted = (matches(each, rule) for each in self._forms(link) for rule in self.rerouting.patterns)
        return self.route_for(link) is not None or any(rerouted)

    def _forms(self, link: Pattern) -> list[Pattern]:
        """A link may carry the app's base path or a locale, which no folder stands for."""
        forms = [link, *(link[len(base) :] for base in self._base_paths if link[: len(base)] == base)]
        if "i18n" in self.rerouting.config_text:
            forms += [form[1:] for form in forms if form and LOCALE.fullmatch(str(form[0]))]
        return forms

    @cached_property
    def _base_paths(self) -> list[Pattern]:
        return [tuple(base.strip("/").split("/")) for base in _BASE_PATH.findall(self.rerouting.config_text)]

    @cached_property
    def _by_first_segment(self) -> dict[str | None, list[RouteFile]]:
        """The routes that start with a parameter stand under `None`."""
        routes = defaultdict(list)
        for route in self.routes:
            first = route.pattern[0] if route.pattern else ""
            routes[None if isinstance(first, Wildcard) else first].append(route)
        return routes
