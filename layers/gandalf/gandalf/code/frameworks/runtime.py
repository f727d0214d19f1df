"""Where code runs: in a browser, on a server, from a terminal, or nowhere that matters."""

import re

from gandalf.change.paths import is_page, is_route, ships
from gandalf.code.facts import fact
from gandalf.code.imports.definitions import imported_modules, imported_names
from gandalf.code.node import Node
from gandalf.code.project import File, Project
from gandalf.code.scope import function_name

_SERVER_PATH = re.compile(
    r"(?:^|/)(?:middleware|\+?server)\.[cm]?[jt]s$|(?:^|src/)proxy\.[jt]s$|[.-]server\.[jt]sx?$"
    r"|(?:^|/)(?:server|server-only|supabase/functions|netlify/functions)/"
)
_SERVER_MODULE = re.compile(
    r"server-only|next/(?:headers|server|cache)|express|fastify|hono|koa|@nestjs/.*|@trpc/server|@remix-run/node|node:.*"
)
_SERVER_FUNCTIONS = ("getServerSideProps", "getStaticProps", "generateMetadata", "loader", "action")
BROWSER_CALLS = ("useState", "useEffect", "useLayoutEffect", "useReducer", "useRef", "useCallback", "onMount")

# Nuxt renders these on the server alone.
_SERVER_COMPONENT = re.compile(r"\.server\.vue$|(?:^|/)components/islands/")


def has_directive(body: Node, directive: str) -> bool:
    return any(each.type == "expression_statement" and each.first.constant == directive for each in body.children[:3])


def in_browser(file: File, node: Node) -> bool:
    if file.language.is_embedded:
        return not is_server_file(file)
    return has_directive(file.root, "use client") or not _components(file).isdisjoint(node.enclosing_functions())


def on_server(file: File, node: Node) -> bool:
    """False where nothing shows it, as in a library that both sides may import."""
    is_shown = is_server_file(file) or any(_is_server_function(file, each) for each in node.enclosing_functions())
    return is_shown and not in_browser(file, node)


@fact
def _components(file: File) -> set[Node]:
    return {call.function for call in file.calls(*BROWSER_CALLS)}


@fact
def is_server_file(file: File) -> bool:
    """A bare diff may hide a page's "use client"."""
    if file.language.is_embedded:
        return bool(_SERVER_COMPONENT.search(file.path))
    by_path = is_route(file.path) or _SERVER_PATH.search(file.path) or (file.is_whole and is_page(file.path))
    by_import = any(_SERVER_MODULE.fullmatch(module) for module in imported_modules(file))
    by_import = by_import or "NextApiRequest" in imported_names(file)
    is_shown = (
        not file.language.runs_in_browsers or bool(by_path) or by_import or has_directive(file.root, "use server")
    )
    return is_shown and not has_directive(file.root, "use client")


@fact
def _is_server_function(file: File, function: Node) -> bool:
    name = function_name(function)
    is_component = name[:1].isupper() and function.own("jsx_element", "jsx_self_closing_element")
    redirects = imported_names(file).get("redirect", ("",))[0] == "next/navigation" and not _components(file)
    if function.is_async and (is_component or (redirects and file.is_whole)):
        return True
    return name in _SERVER_FUNCTIONS or has_directive(function["body"], "use server")


def changed_files(project: Project) -> list[File]:
    return [project.head(path) for path in project.change.files if ships(path)]
