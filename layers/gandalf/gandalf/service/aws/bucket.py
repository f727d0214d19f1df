"""The one S3 bucket, which is also the engine's store.

uploads/                a large body as its client sent it, until it is read
bundles/                the redacted bundle of each audit, for `RetentionDays`
snapshots/<project>/    the redacted files of the audited heads, for `RetentionDays`
answers/, assessments/  the engine's store, for `RetentionDays`
unrecorded/             reports that are not on record, such as a trial's, for a day
state/                  what the gate's rules know of each project, kept
reports/ and the rest   kept
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from gandalf.change.limits import check_size

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

PRESIGNED_SECONDS = 900


class UploadForm(BaseModel):
    url: str
    fields: dict[str, str] = Field(description="Post these as multipart/form-data, with the body last as `file`.")


@dataclass(frozen=True)
class Bucket:
    client: "S3Client"
    name: str

    def get(self, key: str, limit: int | None = None) -> bytes | None:
        return self.get_version(key, limit)[0]

    def put(self, key: str, value: bytes) -> None:
        self.client.put_object(Bucket=self.name, Key=key, Body=value)

    def get_version(self, key: str, limit: int | None = None) -> tuple[bytes | None, str | None]:
        try:
            found = self.client.get_object(Bucket=self.name, Key=key)
        except self.client.exceptions.NoSuchKey:
            return None, None
        if limit:
            check_size("upload", found["ContentLength"], limit)
        return found["Body"].read(), found["ETag"]

    def put_if_unchanged(self, key: str, value: bytes, version: str | None) -> bool:
        """Writes only if the object still has that version or, with no version, still does not exist."""
        condition: Any = {"IfMatch": version} if version else {"IfNoneMatch": "*"}
        try:
            self.client.put_object(Bucket=self.name, Key=key, Body=value, **condition)
        except self.client.exceptions.ClientError as error:
            if error.response["Error"]["Code"] not in ("PreconditionFailed", "ConditionalRequestConflict"):
                raise
            return False
        return True

    def delete(self, key: str) -> None:
        self.client.delete_object(Bucket=self.name, Key=key)

    def presign_upload(self, key: str, size: int) -> UploadForm:
        conditions = [["content-length-range", size, size]]
        form = self.client.generate_presigned_post(self.name, key, Conditions=conditions, ExpiresIn=PRESIGNED_SECONDS)
        return UploadForm.model_validate(form)

    def link(self, key: str) -> str:
        """A short-lived address of an object that is too large for a Lambda's reply."""
        parameters = {"Bucket": self.name, "Key": key}
        return self.client.generate_presigned_url("get_object", Params=parameters, ExpiresIn=PRESIGNED_SECONDS)
