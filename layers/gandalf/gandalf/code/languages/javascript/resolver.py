"""Resolving TypeScript's and JavaScript's imports."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache, cached_property

from gandalf.code.languages.javascript.packages import MANIFEST, Packages, exports_map, package_name
from gandalf.code.languages.javascript.tsconfig import CONFIG_NAMES, Aliases, read_aliases
from gandalf.code.revision import ELSEWHERE, ImportTarget, Revision, as_table, best_match, folder_of, join

_EXTENSIONS = (".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".json")
_COMPILED_FROM = {
    "js": (".ts", ".tsx", ".d.ts", ".js", ".jsx"),
    "jsx": (".tsx", ".jsx"),
    "mjs": (".mts", ".d.mts", ".mjs"),
    "cjs": (".cts", ".d.cts", ".cjs"),
}
# A loader, a query or a scheme changes what the module is. SvelteKit and React Router make each route's types.
_NO_FILE = re.compile(r"[!?]|^/|^\w+:|/[$+]types\b")
_EXTENSION = re.compile(r"(?:\.d)?\.(?:[cm]?[jt]sx?|json)$")
# What a bundler may add to a specifier: a platform, or an extension of its own.
_VARIANT = re.compile(
    r"\.(?:(?:ios|android|native|web|node|browser)\.[jt]sx?|vue|svelte|astro|mdx|node|wasm|coffee|res)"
)


class ScriptResolver:
    # What a module that was sought in vain might end in, were it there but untracked.
    endings = (".ts", ".tsx", ".js", ".json", "/index.ts")

    def __init__(self, revision: Revision) -> None:
        self.packages = Packages(revision)
        self._revision = revision
        self._resolved = cache(self._resolve)
        self._scope_of = cache(lambda folder: folder_of(revision.nearest(folder, MANIFEST, *CONFIG_NAMES) or ""))
        self._aliases_in = cache(self._find_aliases)
        self._aliases_of = cache(lambda config: read_aliases(revision, self.packages, config))

    def resolve(self, folder: str, specifier: str) -> ImportTarget:
        """A specifier that is not relative means the same in all the folders under one configuration."""
        return self._resolved(folder if is_relative(specifier) else self._scope_of(folder), specifier)

    @staticmethod
    def last_word(specifier: str) -> str:
        return without_extension(specifier.rstrip("/").rpartition("/")[2])

    @staticmethod
    def specifiers_for(importer: str, target: str, like: str) -> Iterator[str]:
        """What may lead to the target, those in the style of `like` first. Only resolving each tells which does."""
        stem, extension = without_extension(target), like.removeprefix(without_extension(like))
        place = stem + extension if extension else stem.removesuffix("/index")
        if not is_relative(like):
            words, folders = like.split("/"), place.split("/")
            for kept in range(len(words)):
                yield from ("/".join(words[:kept] + folders[start:]) for start in reversed(range(len(folders))))
        relative = posixpath.relpath(f"/{place}", f"/{folder_of(importer)}")
        yield relative if is_relative(relative) else f"./{relative}"

    @cached_property
    def other_names(self) -> set[tuple[str, str]]:
        """The specifiers that need not spell out the name of their file, each with that file."""
        revision, asked = self._revision, []
        for config in revision.load(revision.named(*CONFIG_NAMES)):
            asked += [(folder_of(config), key) for key in self._aliases_of(config).paths]
        for manifest in revision.load(revision.named(MANIFEST)):
            asked += [(folder_of(manifest), key) for key in as_table(revision.peek_json(manifest).get("imports"))]
        found = {(key, self.resolve(folder, key).path) for folder, key in asked}
        for name, folders in self.packages.by_name.items():
            for folder in folders:
                keys = {".", *exports_map(revision.peek_json(join(folder, MANIFEST)))}
                found |= {(name + key[1:], self._first(self.packages.entries(folder, key))) for key in keys}
                found.add((folder, self._first(self.packages.entries(folder))))
        return {(key, path) for key, path in found if path}

    def _resolve(self, folder: str, specifier: str) -> ImportTarget:
        if _NO_FILE.search(specifier):
            return ELSEWHERE
        aliases = self._aliases_in(folder)
        if is_relative(specifier):
            place = join(folder, specifier) + "/" * specifier.endswith(("/", "."))
            overlays = aliases.overlays(place)
            is_generated = any(self._revision.may_hold_untracked(each) for each in overlays)
            return self._settle([place, *overlays], local=not is_generated)
        aliased = aliases.targets(specifier)
        below_base = [] if aliases.base_url is None else [join(aliases.base_url, specifier)]
        packaged = self.packages.targets(folder, specifier)
        return self._settle(
            [*aliased, *packaged, *below_base], local=bool(packaged) or self._is_alias(folder, specifier)
        )

    def _is_alias(self, folder: str, specifier: str) -> bool:
        """Whether it fits an alias, and no installed package could answer to it in the project's stead."""
        aliases, name = self._aliases_in(folder), package_name(specifier)
        if key := best_match(aliases.paths, specifier)[0].partition("*")[0]:
            manifests = (self._revision.nearest(folder, MANIFEST) or MANIFEST, MANIFEST)
            installed = any(name in self.packages.dependencies(manifest) for manifest in manifests)
            return key not in ("@", "~") and not installed
        return False

    def _settle(self, places: list[str], local: bool) -> ImportTarget:
        if path := self._first(places):
            return ImportTarget(path)
        if not local or not places or any(self._has_variant(place.rstrip("/")) for place in places):
            return ELSEWHERE
        return ImportTarget(sought=without_extension(places[0].rstrip("/")))

    def _first(self, places: list[str]) -> str | None:
        return next((path for place in places if (path := self._file(place) or self._index(place.rstrip("/")))), None)

    def _file(self, place: str) -> str | None:
        stem, _, extension = place.rpartition(".")
        options = [stem + each for each in _COMPILED_FROM.get(extension, ())]
        options += [place, *(place + each for each in _EXTENSIONS)]
        return next((path for path in options if path in self._revision.paths), None)

    def _index(self, folder: str) -> str | None:
        if folder not in self._revision.folders:
            return None
        has_manifest = join(folder, MANIFEST) in self._revision.paths
        places = self.packages.entries(folder) if has_manifest else [join(folder, "index")]
        return next(filter(None, map(self._file, places)), None)

    def _has_variant(self, place: str) -> bool:
        folder, _, name = place.rpartition("/")
        beside = [each.removeprefix(name) for each in self._revision.folders.get(folder, ()) if each.startswith(name)]
        inside = [each.removeprefix("index") for each in self._revision.folders.get(place, ())]
        return any(_VARIANT.fullmatch(ending) for ending in beside + inside)

    def _find_aliases(self, folder: str) -> Aliases:
        config = self._revision.nearest(folder, *CONFIG_NAMES)
        return self._aliases_of(config) if config else Aliases()


def is_relative(specifier: str) -> bool:
    return specifier.partition("/")[0] in (".", "..")


def without_extension(path: str) -> str:
    return _EXTENSION.sub("", path)
