"""Where a module or a name has gone, and how to import it from there."""

import re
from collections import defaultdict
from typing import NamedTuple

from gandalf.change.diff import FileStatus
from gandalf.code.imports.affected_uses import AffectedUse, old_path
from gandalf.code.imports.graph import Graph, Link, base_graph, import_graph
from gandalf.code.imports.imported_names import ImportedName
from gandalf.code.languages import language_of
from gandalf.code.languages.javascript.resolver import without_extension
from gandalf.code.patches import Patch, swap
from gandalf.code.project import Project
from gandalf.code.symbols import DEFAULT, WHOLE, Export, ImportKind
from gandalf.translations import Message


class Correction(NamedTuple):
    advice: Message
    patches: list[Patch]


def correct_module(project: Project, link: Link) -> Correction | None:
    target = _renamed_module(project, link) or _module_in_other_case(project, link) or _home_of_all(project, link)
    specifier = _specifier(project.derive(import_graph), link, target)
    return (
        Correction(Message("Import it from `{specifier}`.", specifier=specifier), [_redirect(link, specifier)])
        if specifier
        else None
    )


def correct_name(project: Project, usage: AffectedUse) -> Correction | None:
    graph, use = project.derive(import_graph), usage.use
    return _unexported(graph, use) or _other_form(graph, use) or _renamed(project, usage) or _moved(project, use)


def combine(corrections: list[Correction | None]) -> tuple[Message | None, list[Patch]]:
    """The first one's advice, and the patches of all if each has some."""
    exact = [each.patches for each in corrections if each and each.patches]
    patches = [patch for each in exact for patch in each] if len(exact) == len(corrections) else []
    return corrections[0].advice if corrections[0] else None, patches


def former_target(project: Project, link: Link) -> str | None:
    """The file that the same import led to in the base."""
    return project.derive(base_graph).resolve(old_path(project.change, link.importer), link.specifier).path


def _renamed_module(project: Project, link: Link) -> str | None:
    was = former_target(project, link)
    return project.derive(_new_paths).get(was or "", was)


def _new_paths(project: Project) -> dict[str, str | None]:
    gone = (file for file in project.change.files.values() if file.status in (FileStatus.RENAMED, FileStatus.DELETED))
    return {file.old_path: file.path if file.status is FileStatus.RENAMED else None for file in gone}


def _module_in_other_case(project: Project, link: Link) -> str | None:
    """Such an import works on macOS and Windows, and fails where the project is built."""
    return project.derive(_by_lower_case).get((link.resolution.sought or "").lower())


def _by_lower_case(project: Project) -> dict[str, str]:
    paths = sorted(project.derive(import_graph).revision.paths)
    return {without_extension(path).removesuffix(".py").removesuffix("/index").lower(): path for path in paths}


def _home_of_all(project: Project, link: Link) -> str | None:
    homes = {_new_home(project, binding.name) for binding in link.statement.bindings}
    return homes.pop() if len(homes) == 1 else None


def _new_home(project: Project, name: str) -> str | None:
    homes = project.derive(_new_exports).get(name, []) if name != DEFAULT else []
    return homes[0] if len(homes) == 1 else None


def _new_exports(project: Project) -> dict[str, list[str]]:
    """Each name with the files that declare and export it since this change."""
    head, base, homes = project.derive(import_graph), project.derive(base_graph), defaultdict(list)
    # What a Svelte component marks `export` is mostly a prop, which cannot be imported.
    for path in (path for path in project.change.files if not language_of(path).is_embedded):
        for name, export in head.exports(path).named.items():
            if not export.forward and name not in base.exports(path).named:
                homes[name].append(path)
    return homes


def _specifier(graph: Graph, link: Link, target: str | None) -> str | None:
    """Python's `import a.b` is left alone, since every use of it spells the name out."""
    if not target or target == link.importer or not link.statement.written:
        return None
    options = graph.resolver_for(link.importer).specifiers_for(link.importer, target, link.specifier)
    return next((each for each in options if graph.resolve(link.importer, each).path == target), None)


def _redirect(link: Link, specifier: str) -> Patch:
    written = link.statement.written or link.statement.node
    return swap(written, written.text.replace(link.specifier, specifier), link.importer)


def _unexported(graph: Graph, use: ImportedName) -> Correction | None:
    source, wanted = graph.file(use.found.trail[0]), use.name
    if not source or not source.language.marks_exports or "module.exports" in source.text:
        return None
    nodes = [node for name, node in source.declarations if name == wanted]
    statement = [nodes[0], *nodes[0].ancestors()][-2] if len(nodes) == 1 else None
    if not statement or statement.type == "export_statement":
        return None
    return Correction(
        Message("Export it from {path}.", path=source.path),
        [Patch(statement.start, statement.start, "export ", source.path)],
    )


def _other_form(graph: Graph, use: ImportedName) -> Correction | None:
    """A default export is imported by name, or a named one as the default."""
    statement, exports, local = use.link.statement, graph.exports(use.found.trail[0]).named, use.binding.local
    if use.member or statement.kind is not ImportKind.STATIC or len(statement.bindings) != 1:
        return None
    if use.name == DEFAULT and local in exports:
        return Correction(
            Message("Import it as `{{ {local} }}`.", local=local),
            [swap(use.node, f"{{ {local} }}", use.file.path)],
        )
    is_default = DEFAULT in exports and exports[DEFAULT].node["name"].text == use.name
    if is_default and use.node.parent and not use.node.text.startswith("type "):
        return Correction(Message("Import it as the default."), [swap(use.node.parent, local, use.file.path)])
    return None


def _renamed(project: Project, usage: AffectedUse) -> Correction | None:
    use, origin = usage.use, usage.was.origin
    if not origin or not origin.export or use.name == DEFAULT:
        return None
    graph, module = project.derive(import_graph), use.found.trail[0]
    twins = project.derive(_by_declaration).get((origin.path, _nameless(origin.export)), [])
    if len(twins) != 1 or not graph.lookup(module, twins[0]).origin:
        return None
    if use.member:
        change = swap(use.member.children[-1], twins[0], use.file.path)
    else:
        joint = ": " if use.link.statement.kind is ImportKind.LAZY else " as "
        prefix = "type " * use.node.text.startswith("type ")
        change = swap(use.node, f"{prefix}{twins[0]}{joint}{use.binding.local}", use.file.path)
    return Correction(Message("It is called `{name}` now: import that.", name=twins[0]), [change])


def _by_declaration(project: Project) -> dict[tuple[str, str], list[str]]:
    head, names = project.derive(import_graph), defaultdict(list)
    for name, homes in project.derive(_new_exports).items():
        for path in homes if name != DEFAULT else ():
            names[path, _nameless(head.exports(path).named[name])].append(name)
    return names


def _nameless(export: Export) -> str:
    return " ".join(word for word in re.findall(r"[\w$]+", export.node.text) if word != export.name)


def _moved(project: Project, use: ImportedName) -> Correction | None:
    home, statement = _new_home(project, use.name), use.link.statement
    specifier = _specifier(project.derive(import_graph), use.link, home)
    if not specifier or use.member or use.name == WHOLE:
        return None
    advice = Message("It is in {home} now: import it from `{specifier}`.", home=home, specifier=specifier)
    if _home_of_all(project, use.link) == home:
        return Correction(advice, [_redirect(use.link, specifier)])
    listing = [each for each in statement.bindings if each.name != DEFAULT]
    if statement.kind is ImportKind.LAZY or len(listing) != len(statement.bindings):
        return Correction(advice, [])
    return Correction(advice, [swap(statement.node, _split(use, specifier), use.file.path)])


def _split(use: ImportedName, specifier: str) -> str:
    """The statement twice over: for the names that stay, and for the one that has moved."""
    node, bindings = use.link.statement.node, use.link.statement.bindings
    data, start = node.text.encode(), node.start
    opening, closing = data[: bindings[0].node.start - start], data[bindings[-1].node.end - start :]
    staying = ", ".join(each.node.text for each in bindings if each != use.binding)
    first, second = (opening.decode() + names + closing.decode() for names in (staying, use.node.text))
    written = use.link.statement.written.text
    before, _, after = second.partition(f"from {written}")
    indent = " " * (node.start - node.tree.line_starts[node.line - 1])
    return f"{first}\n{indent}{before}from {written.replace(use.link.specifier, specifier)}{after}"
