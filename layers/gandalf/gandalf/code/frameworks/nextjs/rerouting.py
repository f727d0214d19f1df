"""What answers a URL before an app's files do: rewrites, redirects and middleware."""

import re
from collections.abc import Iterator
from functools import cached_property

from gandalf.change.regex import lazy_regex
from gandalf.code.frameworks.nextjs.routes import NEXT_CONFIGS, Pattern, Wildcard
from gandalf.code.imports.graph import Graph
from gandalf.code.languages.javascript.resolver import is_relative
from gandalf.code.revision import join

MIDDLEWARE = [
    f"{folder}{name}.{ext}" for folder in ("", "src/") for name in ("middleware", "proxy") for ext in ("ts", "js")
]
_HOST_FILES = ("vercel.json", "netlify.toml", "public/_redirects", "_redirects")
_OWN_SERVERS = ("server.js", "server.ts", "server.mjs", "vercel.ts", "microfrontends.json")
_HOST_RULE = lazy_regex(r"""(?:"(?:source|src)"\s*:\s*"\^?|\bfrom\s*=\s*["']|^)(/[^\s"']*)""", re.MULTILINE)
_HOST_HEADERS = lazy_regex(r'"source"\s*:\s*"[^"]*"\s*,\s*"headers"')
# Other packages' middleware may serve URLs of its own, as Auth0's does.
_SERVES_NOTHING = lazy_regex(
    r"(?:next|next-auth|next-intl|jose|jsonwebtoken|zod|negotiator|server-only|crypto|react)(?:/.*)?|node:.*"
    r"|@(?:supabase|clerk|upstash|formatjs|sentry|t3-oss)/.*"
)
# Asking whether a path is *not* the login page is no sign of serving it.
_ASKS_FOR = r"(?:(?<![!=])===?|(?<![!\w.])[\w.]{1,80}\.startsWith\(|\bcase)"
_REWRITES = lazy_regex(r"\brewrite\s*\(|x-middleware-rewrite|\bpathnames\b")


class Rerouting:
    def __init__(self, graph: Graph, root: str) -> None:
        def present(names: tuple[str, ...] | list[str]) -> list[str]:
            return [path for name in names if (path := join(root, name)) in graph.revision.paths]

        self._graph = graph
        self.configs, self.middleware = present(NEXT_CONFIGS), present(MIDDLEWARE)
        self._host_files, self._servers = present(_HOST_FILES), present(_OWN_SERVERS)

    @cached_property
    def files(self) -> list[str]:
        return [*self.configs, *self._host_files, *self._middleware_files]

    @cached_property
    def config_text(self) -> str:
        return "\n".join(self._graph.revision.load(self.configs).values())

    @cached_property
    def patterns(self) -> list[Pattern]:
        hosted = (_HOST_HEADERS.sub("", text) for text in self._graph.revision.load(self._host_files).values())
        written = [source.strip("\"'`") for source in self._sources if source.startswith(("'/", '"/', "`/"))]
        return [
            pattern_of(each) for each in [*written, *(rule for text in hosted for rule in _HOST_RULE.findall(text))]
        ]

    def may_answer(self, prefix: str) -> bool:
        """Whether a URL that starts like this may be served by something that cannot be read for sure."""
        top = "/".join(prefix.split("/")[:2])
        compared = re.compile(rf"""{_ASKS_FOR}\s*["'`]{re.escape(top)}|["']{re.escape(prefix)}["']\s*:""")
        texts = self._graph.revision.load(self._middleware_files).values()
        return self._is_opaque or any(compared.search(text) for text in texts)

    @cached_property
    def _is_opaque(self) -> bool:
        texts = self._graph.revision.load(self.files)
        if self._servers or len(texts) < len(set(self.files)) or any(_REWRITES.search(text) for text in texts.values()):
            return True
        declares_rules = re.search(r"\b(?:rewrites|redirects)\b", self.config_text)
        if (declares_rules and not self._sources) or any(source[1:2] != "/" for source in self._sources):
            return True
        links = [link for path in self.middleware for link in self._graph.links(path)]
        return any(
            not (each.target or is_relative(each.specifier) or _SERVES_NOTHING.fullmatch(each.specifier))
            for each in links
        )

    @cached_property
    def _middleware_files(self) -> list[str]:
        return [each for path in self.middleware for each in (path, *self._graph.imports(path))]

    @cached_property
    def _sources(self) -> list[str]:
        """The `source` of each rule that has a `destination`, as it is written."""
        return [source for path in self.configs for source in self._read_sources(path)]

    def _read_sources(self, path: str) -> Iterator[str]:
        config = self._graph.file(path)
        for node in config.root.find("object") if config else ():
            rule = {(part["key"].text or part.text).strip("\"'"): part for part in node.children}
            if "source" in rule and "destination" in rule:
                yield rule["source"]["value"].text


def pattern_of(source: str) -> Pattern:
    """Whatever follows a pattern that is more than a plain parameter is taken to fit."""
    pattern: list[str | Wildcard] = []
    for segment in filter(None, source.split("/")):
        if re.fullmatch(r":\w+", segment):
            pattern.append(Wildcard.ONE)
        elif re.search(r"[:*({$]", segment):
            return (*pattern, Wildcard.ANY)
        else:
            pattern.append(segment)
    return tuple(pattern)
