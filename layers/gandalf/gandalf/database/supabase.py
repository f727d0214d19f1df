"""What a Supabase project's configuration says about its API, and whether its new tables are granted to the API."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import PurePosixPath

from gandalf.database.operations import PUBLIC
from gandalf.settings import Settings

# Hosted projects made since this day grant nothing by default, and all have since 30 October 2026. Older tables and
# self-hosted stacks keep their grants.
_FIRST_DAY_WITHOUT_GRANTS = "20260530"


def config_paths(folder: str) -> list[str]:
    """Where the configuration for that folder of migrations may be, the nearest first."""
    return [str(parent / "supabase/config.toml") for parent in (PurePosixPath(folder), *PurePosixPath(folder).parents)]


def read_api_config(folder: str, texts: Mapping[str, str]) -> dict[str, object]:
    """The `[api]` table of the nearest configuration."""
    text = next((texts[path] for path in config_paths(folder) if path in texts), "")
    try:
        api = tomllib.loads(text.removeprefix("\ufeff")).get("api")
    except tomllib.TOMLDecodeError:
        return {}
    return api if isinstance(api, dict) else {}


def served_schemas(config: Mapping[str, object]) -> frozenset[str]:
    if config.get("enabled") is False:
        return frozenset()
    return frozenset(map(str, listed if isinstance(listed := config.get("schemas"), list) else [PUBLIC]))


def has_default_grants(path: str, is_new: bool, config: Mapping[str, object], settings: Settings) -> bool | None:
    """Whether what this migration makes in `public` is granted to the API's roles unasked. Nothing if it is unknown.

    What a project states is about today: its shipped migrations may have run before it gave the grants up.
    """
    statements = (settings.database.default_grants, config.get("auto_expose_new_tables"))
    stated = next((each for each in statements if isinstance(each, bool)), None)
    if stated or (stated is False and is_new):
        return stated
    return _is_older(path) or None


def _is_older(path: str) -> bool:
    dated = re.search(r"(?:^|/)(20[0-9]{6})[^/]*(?:/migration\.sql)?$", path)
    return dated is not None and dated[1] < _FIRST_DAY_WITHOUT_GRANTS
