"""The aliases of `tsconfig.json` and `jsconfig.json`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from gandalf.code.languages.javascript.packages import Packages
from gandalf.code.revision import Revision, as_strings, as_table, best_match, folder_of, join

CONFIG_NAMES = ("tsconfig.json", "jsconfig.json")


@dataclass(frozen=True)
class Aliases:
    paths: dict[str, list[str]] = field(default_factory=dict)
    # The folder of the file that sets `paths`, to which they are relative when there is no `baseUrl`.
    home: str = ""
    base_url: str | None = None
    # `rootDirs` lays folders over each other, so that a relative import may be found in any.
    root_dirs: tuple[str, ...] = ()

    def targets(self, specifier: str) -> list[str]:
        key, filling = best_match(self.paths, specifier)
        folder = self.home if self.base_url is None else self.base_url
        filled = [target.replace("*", filling) for target in self.paths.get(key, [])]
        return [join("" if target.startswith("/") else folder, target) for target in filled]

    def overlays(self, path: str) -> list[str]:
        inner = [path.removeprefix(f"{root}/") for root in self.root_dirs if not root or path.startswith(f"{root}/")]
        return [join(root, rest) for root in self.root_dirs for rest in inner]


def read_aliases(revision: Revision, packages: Packages, config: str) -> Aliases:
    """A file that only refers to others, as Vite's does, takes the aliases of those beside it."""
    references = revision.json(config).get("references")
    named = [as_table(each).get("path") for each in (references if isinstance(references, list) else [])]
    beside = [
        path for name in as_strings(named) if folder_of(path := join(folder_of(config), name)) == folder_of(config)
    ]
    options = [
        _merge(revision, _chain(revision, packages, path, set()), folder_of(config)) for path in [config, *beside]
    ]
    return next((each for each in options if each.paths), options[0])


def _chain(revision: Revision, packages: Packages, config: str, seen: set[str]) -> Iterator[str]:
    """The files that this one extends, then itself."""
    seen.add(config)
    for name in as_strings(revision.json(config).get("extends")):
        places = [join(folder_of(config), name)] if name.startswith(".") else packages.targets(folder_of(config), name)
        options = (each for place in places for each in (place, f"{place}.json", join(place, CONFIG_NAMES[0])))
        parent = next((path for path in options if path in revision.paths and path.endswith(".json")), None)
        if parent and parent not in seen:
            yield from _chain(revision, packages, parent, seen)
    yield config


def _merge(revision: Revision, chain: Iterable[str], project: str) -> Aliases:
    def rooted(value: str) -> str:
        return value.replace("${configDir}", f"/{project}")

    def place(folder: str, value: str) -> str:
        return join("" if value.startswith("${configDir}") else folder, rooted(value))

    aliases = Aliases()
    for config in chain:
        options, folder = as_table(revision.json(config).get("compilerOptions")), folder_of(config)
        if "paths" in options:
            paths = {
                key: [rooted(each) for each in as_strings(value)] for key, value in as_table(options["paths"]).items()
            }
            aliases = replace(aliases, paths=paths, home=folder)
        for base_url in as_strings(options.get("baseUrl")):
            aliases = replace(aliases, base_url=place(folder, base_url))
        if "rootDirs" in options:
            aliases = replace(aliases, root_dirs=tuple(place(folder, each) for each in as_strings(options["rootDirs"])))
    return aliases
