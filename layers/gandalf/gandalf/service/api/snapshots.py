"""The routes that take in a repository's files, and filling in a bundle that refers to them."""

from typing import Any

from pydantic import BaseModel, Field, ValidationError

from gandalf import __version__
from gandalf.change.limits import MAX_BUNDLE_BYTES, MEGABYTE, check_size
from gandalf.change.packs import MAX_PACK_BYTES, HeldPack, Holdings, NewPack, NewSnapshot, Stored
from gandalf.errors import InputError, describe
from gandalf.service.api.bodies import check_fields, read_body
from gandalf.service.api.capacity import check_body
from gandalf.service.api.http import Api
from gandalf.service.api.routes import PathName, Routes, reply
from gandalf.service.aws.service import Service, connect
from gandalf.service.project_settings import overridden_settings
from gandalf.service.snapshots.assembling import assemble
from gandalf.service.snapshots.manifests import load_manifest, read_latest, store_snapshot
from gandalf.service.snapshots.packs import store_pack
from gandalf.service.snapshots.reading import read_files
from gandalf.settings import Name

_SNAPSHOTS = "/api/cron/code-audit/snapshots/<project>"
# A client's JSON may spell each letter that is not ASCII as an escape.
_MAX_PACK_BODY = 3 * MAX_PACK_BYTES + MEGABYTE


class References(BaseModel):
    """What a bundle that is submitted with a snapshot may hold, beside its own fields."""

    from_snapshot: list[str] = Field([], description="Paths whose text `files` takes from the snapshot.")


class _Referring(References):
    project: Name = "default"
    files: dict[str, str] = {}


def add_snapshot_routes(api: Api, routes: Routes) -> None:
    @routes.gate("GET", _SNAPSHOTS, {200: reply("What it has", Holdings)})
    def read_holdings(project: PathName) -> Holdings:
        """See which files of a project the service has."""
        service = connect()
        settings = overridden_settings(service, project)
        wanted = settings.enabled and not service.config.checks_only
        latest, manifest = read_latest(service, project)
        return Holdings(
            version=__version__,
            wanted=wanted,
            hide_from_model=settings.hide_from_model,
            packs=[HeldPack(id=pack.id, digests=pack.digests) for pack in manifest.packs],
            head=latest.head if latest else None,
            memory_mb=service.config.memory_mb,
        )

    @routes.gate("POST", f"{_SNAPSHOTS}/packs", {200: reply("The pack", Stored)}, 400, 409, 413)
    def add_pack(project: PathName) -> Stored:
        """Store a pack, from new files and from those of stored packs.

        The body may be gzipped. A 409 means that a pack has expired.
        """
        try:
            pack = NewPack.model_validate_json(read_body(api.current_event, _MAX_PACK_BODY))
        except ValidationError as error:
            raise InputError(f"the pack is not valid: {describe(error)}") from None
        service = connect()
        return Stored(id=store_pack(service, project, assemble(service, project, pack.parts)))

    @routes.gate("POST", _SNAPSHOTS, {200: reply("The snapshot", Stored)}, 400, 409, 413, 415)
    def add_snapshot(project: PathName, snapshot: NewSnapshot) -> Stored:
        """Make a snapshot of stored packs.

        A 409 means that a pack has expired.
        """
        return Stored(id=store_snapshot(connect(), project, snapshot.packs, snapshot.head))


def fill_in(service: Service, snapshot_id: str, fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of the bundle as it would have been sent whole. It is stored so, and outlives any pack."""
    try:
        referring = _Referring.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"the bundle is not valid: {describe(error)}") from None
    manifest, files = load_manifest(service, referring.project, snapshot_id), dict(referring.files)
    size = sum(map(len, files.values()))
    for file in read_files(service, referring.project, manifest, referring.from_snapshot):
        if not file.unreadable:
            files[file.path], size = file.text, size + len(file.text)
            check_size("bundle", size, MAX_BUNDLE_BYTES)
            check_body(size, service.config.memory_mb)
    if not files.keys() >= set(referring.from_snapshot):
        raise InputError("`from_snapshot` names a path whose text the snapshot lacks: send it in `files`")
    whole = {name: value for name, value in fields.items() if name not in References.model_fields}
    paths = sorted(manifest.paths) if fields.get("paths") is None else fields["paths"]
    return check_fields(whole | {"files": dict(sorted(files.items())), "paths": paths})
