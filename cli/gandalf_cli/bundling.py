"""Making the bundle of two revisions."""

from typing import Any

from gandalf.change.bundle import Bundle
from gandalf.change.change import Change
from gandalf.change.limits import MAX_BUNDLE_BYTES, check_size
from gandalf.change.modules import group_by_module, spec_paths
from gandalf_cli.changed_files import collect
from gandalf_cli.configuration import Configuration, read_base
from gandalf_cli.git.repository import Repository


def read_change(
    repository: Repository, base: str, head: str, configuration: Configuration | None = None, /, **fields: Any
) -> Change:
    """The redacted change between two commits or trees, given by id. `fields` are set on its bundle."""
    before, after = repository.tree(base), repository.tree(head)
    configuration = configuration or read_base(before, after, repository.prefix, strict=False)
    settings = configuration.settings
    notes = [*fields.get("notes", ()), *configuration.notes]
    files, texts = collect(repository, base, head, settings, notes.append)
    check_size("bundle", sum(map(len, texts.values())), MAX_BUNDLE_BYTES)
    modules = group_by_module((file.path for file in files), settings)
    bundle = Bundle.parse(
        {
            "project": settings.project or repository.name,
            "base": base,
            "head": head,
            "commits": repository.commits(base, head),
            "subject": repository.subject(head),
            "diff": "",
            "files": texts,
            "paths": after.paths,
            "settings": configuration.text,
            "specs": before.read(path for module in modules for path in spec_paths(module, settings)),
            **fields,
            "notes": notes,
        }
    )
    return Change.of(bundle, settings, files)
