"""Supabase's buckets, each with a file of the owner's in a folder named by their id, which is also their team's."""

from gandalf.change.rehearsal import Action, ApiUser
from gandalf_cli.rehearsal.data.catalog import OBJECTS, Catalog, conditions_of
from gandalf_cli.rehearsal.data.rows import InventedRow, without_triggers
from gandalf_cli.rehearsal.data.values import OWNER, compared_with
from gandalf_cli.rehearsal.engine.connection import Connection, attempt, literal, records
from gandalf_cli.rehearsal.probes.trials import Aim, Reach, Result, SqlProbe, SqlTrial

BUCKET = "bucket:"
# Stands for the buckets that were made by hand, where the policies name none.
_ANY_BUCKET = "*"


def list_buckets(connection: Connection, catalog: Catalog) -> dict[str, bool | None]:
    """Whether each is public. Nothing for one that only a policy names."""
    objects = catalog.relations[OBJECTS]
    made = {each["id"]: bool(each["public"]) for each in records(connection, "select id, public from storage.buckets")}
    buckets = dict.fromkeys(compared_with("bucket_id", conditions_of([objects]))) | made
    return dict(sorted(buckets.items())) or dict.fromkeys([_ANY_BUCKET] if objects.policies else [])


def add_file(connection: Connection, catalog: Catalog, bucket: str) -> InventedRow:
    place = {"bucket_id": bucket, "name": f"{OWNER.id}/{OWNER.name}.png"}
    row = InventedRow(catalog.relations[OBJECTS], {**place, "owner": OWNER.id, "owner_id": OWNER.id})
    with without_triggers(connection):
        attempt(connection, f"{bucket_insert(bucket)}; {row.insert()}")
    return row


def probe_public_url(bucket: str, is_public: bool) -> SqlProbe:
    """Supabase serves the files of a public bucket without asking any policy."""
    trial = SqlTrial(f"select public from storage.buckets where id = {literal(bucket)}")
    result, reach = (Result.ALLOWED, Reach.EVERYONE) if is_public else (Result.DENIED, Reach.NOBODY)
    return SqlProbe(
        OBJECTS, BUCKET + bucket, ApiUser.ANON, Action.READ, result, trial, "public: true", reach, Aim.PUBLIC_URL
    )


def bucket_insert(bucket: str) -> str:
    return (
        f"insert into storage.buckets (id, name) values ({literal(bucket)}, {literal(bucket)}) on conflict do nothing"
    )
