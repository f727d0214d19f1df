"""A JavaScript workspace's own packages, and the files that their manifests offer."""

import re
from collections import defaultdict
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import Any

from gandalf.code.revision import Revision, as_strings, as_table, best_match, folder_of, join, upwards

MANIFEST = "package.json"

_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_ENTRY_FIELDS = ("source", "types", "typings", "module", "main")
_LINKED = ("workspace:", "file:", "link:", "portal:")
_YAML_ITEM = re.compile(r"""(?:^\s*-|[\[,])\s*["']?([^\s"'#,\]]+)""", re.MULTILINE)
_BUILT = re.compile(r"^(?:\./)?(?:dist|build|lib|out)/(?:(?:esm|cjs|types|src)/)?(.*?)(?:\.d\.[cm]?ts|\.[cm]?js)?$")


class Packages:
    def __init__(self, revision: Revision) -> None:
        self._revision = revision
        self.folder = cache(self._find_folder)
        self._is_member = cache(self._lists_member)
        self.dependencies = cache(self._read_dependencies)

    def targets(self, importer_folder: str, specifier: str) -> list[str]:
        """Where a package's name, with or without a subpath, or a `#name` may lead. None, for an installed package."""
        if specifier.startswith("#"):
            manifest = self._revision.nearest(importer_folder, MANIFEST) or MANIFEST
            return _places(
                folder_of(manifest), _mapped(as_table(self._revision.json(manifest).get("imports")), specifier)
            )
        name = package_name(specifier)
        folder = self.folder(importer_folder, name)
        return [] if folder is None else self.entries(folder, "." + specifier.removeprefix(name))

    def entries(self, folder: str, subpath: str = ".") -> list[str]:
        manifest = self._revision.json(join(folder, MANIFEST))
        if mapped := _mapped(exports_map(manifest), subpath):
            return _places(folder, mapped)
        named = [each for field in _ENTRY_FIELDS for each in as_strings(manifest.get(field))]
        return _places(folder, [*named, "index", "src/index"] if subpath == "." else [subpath, f"src/{subpath}"])

    def _read_dependencies(self, manifest: str) -> dict[str, Any]:
        values = self._revision.json(manifest)
        return {name: version for group in _DEPENDENCIES for name, version in as_table(values.get(group)).items()}

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        folders = defaultdict(list)
        for path in self._revision.load(path for path in self._revision.named(MANIFEST) if "node_modules/" not in path):
            for name in as_strings(self._revision.peek_json(path).get("name")):
                folders[name].append(folder_of(path))
        return dict(folders)

    def _find_folder(self, importer_folder: str, name: str) -> str | None:
        """A folder that merely has a package's name, such as an example called `stripe`, is not that package."""
        candidates = self.by_name.get(name, [])
        for above in upwards(importer_folder) if candidates else ():
            version = str(self.dependencies(join(above, MANIFEST)).get(name))
            for folder in candidates:
                is_self = folder == above and "exports" in self._revision.peek_json(join(folder, MANIFEST))
                if is_self or version.startswith(_LINKED) or (folder != above and self._is_member(above, folder)):
                    return folder
        return None

    def _lists_member(self, root: str, folder: str) -> bool:
        declared = self._revision.json(join(root, MANIFEST)).get("workspaces")
        globs = as_strings(as_table(declared).get("packages", declared))
        globs += _YAML_ITEM.findall(self._revision.config(join(root, "pnpm-workspace.yaml")))
        fitting = [glob for glob in globs if _fits(folder, join(root, glob.removeprefix("!")))]
        return bool(fitting) and not any(glob.startswith("!") for glob in fitting)


def package_name(specifier: str) -> str:
    return "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])


def exports_map(manifest: dict[str, Any]) -> dict[str, Any]:
    exports = manifest.get("exports")
    return as_table(exports) if any(key.startswith(".") for key in as_table(exports)) else {".": exports}


def _fits(folder: str, glob: str) -> bool:
    return fnmatchcase(folder, glob) and ("**" in glob or folder.count("/") == glob.count("/"))


def _mapped(mapping: dict[str, Any], subpath: str) -> list[str]:
    """The targets under every condition, in the manifest's order."""
    key, filling = best_match(mapping, subpath)
    targets, waiting = [], [mapping.get(key)]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            targets.append(value.replace("*", filling))
        else:
            waiting += reversed(value if isinstance(value, list) else as_table(value).values())
    return targets


def _places(folder: str, targets: list[str]) -> list[str]:
    """Built files are seldom tracked, so the source that each is likely made from follows it."""
    return [join(folder, each) for target in targets for each in (target, _BUILT.sub(r"src/\1", target))]
