"""How a snapshot travels to the service: in packs of files, of which only what is new is sent."""

import hashlib
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, StringConstraints, model_validator

from gandalf.change.bundle import Revision
from gandalf.change.limits import MEGABYTE
from gandalf.change.snapshot import Unreadable

# Of its files as JSON. Gzipped, that fits a Lambda's event, so a pack needs no upload that is not yet redacted.
MAX_PACK_BYTES = 5 * MEGABYTE
MAX_PACKS = 2000
MAX_SNAPSHOT_FILES = 50_000
MAX_SNAPSHOT_BYTES = 256 * MEGABYTE
SNAPSHOT_LIMITS = f"{MAX_SNAPSHOT_FILES:,} files and {MAX_SNAPSHOT_BYTES // MEGABYTE} MB of text"

Sha256 = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]


class _Wire(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class PackedFile(_Wire):
    """A path, with its redacted text or the reason that it has none."""

    model_config = ConfigDict(extra="forbid")

    path: str = Field(min_length=1)
    text: str = ""
    unreadable: Unreadable | None = None

    @model_validator(mode="after")
    def _is_plain(self) -> Self:
        if "\0" in self.path or (self.text and self.unreadable):
            raise ValueError("give a path with no NUL, and either `text` or `unreadable`")
        return self

    @classmethod
    def of(cls, path: str, content: str | Unreadable) -> "PackedFile":
        return cls(path=path, unreadable=content) if isinstance(content, Unreadable) else cls(path=path, text=content)

    @property
    def content(self) -> str | Unreadable:
        return self.unreadable or self.text

    def digest(self) -> str:
        """Of the redacted text, so that it confirms no guess at a secret, as git's id of the file would."""
        reason = self.unreadable.value if self.unreadable else ""
        return hashlib.sha256(f"{self.path}\0{reason}\0{self.text}".encode()).hexdigest()

    def line(self) -> bytes:
        return self.model_dump_json(exclude_defaults=True).encode() + b"\n"


class PackExcerpt(_Wire):
    """The files of a stored pack from `start`, counted from 0, up to and without `stop`."""

    model_config = ConfigDict(extra="forbid")

    pack: Sha256
    start: int = Field(ge=0)
    stop: int = Field(ge=1)


class EditedFile(_Wire):
    """A new text for the file of a stored pack that has this number, so that a small edit of a large file is small."""

    model_config = ConfigDict(extra="forbid")

    pack: Sha256
    file: NonNegativeInt
    pieces: list[str | tuple[NonNegativeInt, NonNegativeInt]] = Field(
        description="Texts, and the `start` and `stop` of runs of the stored file's lines. They are joined."
    )


Part = PackedFile | PackExcerpt | EditedFile


class NewPack(_Wire):
    parts: list[Part] = Field(min_length=1, max_length=MAX_SNAPSHOT_FILES)


class NewSnapshot(_Wire):
    packs: list[Sha256] = Field(max_length=MAX_PACKS, description="In the order in which a search reads them.")
    head: Revision | None = Field(None, description="Its commit, which tells the next client what the service has.")


class Stored(_Wire):
    id: Sha256


class HeldPack(_Wire):
    id: Sha256
    digests: list[str] = Field(description="Those of its files, in order.")


class Holdings(_Wire):
    """What the service has of a project, and what it wants."""

    version: str = Field(description="The release of Gandalf that redacted these packs.")
    wanted: bool = Field(description="False if no model will read a snapshot.")
    hide_from_model: list[str] = Field(description="The admins' override: send no text of these paths either.")
    packs: list[HeldPack] = Field(description="Those of the last snapshot.")
    head: Revision | None = Field(description="The commit that the last snapshot was said to be of.")
    memory_mb: int | None = Field(None, description="That of the stack's functions, which bounds the size of a change.")
