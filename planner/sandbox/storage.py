"""Cloud Storage's JSON API: objects, their generations, and preconditions on those."""

from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import dataclass, field
from email import message_from_bytes
from hashlib import md5
from itertools import islice

from pydantic import ValidationError

from planner.sandbox.cloud import Cloud
from planner.sandbox.errors import ApiError, malformed, require
from planner.sandbox.routing import Api, Call
from planner.sandbox.store import Table
from planner.sandbox.wire import Json, Message, timestamp, without_empty

api = Api("storage.googleapis.com", "Cloud Storage API", "")

watchers: list[Callable[[Cloud, str], None]] = []
"""Each hears of an object that has been written or deleted, as BUCKET/NAME."""

_PAGE = 1000


@dataclass
class Blob:
    bucket: str
    name: str
    base64: str
    generation: int
    metadata: dict[str, str] = field(default_factory=dict)

    @property
    def content(self) -> bytes:
        return b64decode(self.base64)

    def to_json(self) -> Json:
        return without_empty(
            {
                "kind": "storage#object",
                "id": f"{self.bucket}/{self.name}/{self.generation}",
                "name": self.name,
                "bucket": self.bucket,
                "generation": str(self.generation),
                "metageneration": "1",
                "size": str(len(self.content)),
                "md5Hash": b64encode(md5(self.content, usedforsecurity=False).digest()).decode(),
                "updated": timestamp(self.generation / 1e6),
                "metadata": self.metadata,
            }
        )


class _Upload(Message):
    name: str = ""
    metadata: dict[str, str] = {}


def buckets(cloud: Cloud) -> Table[str]:
    """Each one's project."""
    return cloud.store.table("buckets", str)


def blobs(cloud: Cloud) -> Table[Blob]:
    return cloud.store.table("objects", Blob)


def put(cloud: Cloud, bucket: str, name: str, content: bytes, metadata: dict[str, str]) -> Blob:
    earlier = blobs(cloud).get(f"{bucket}/{name}")
    generation = max(int(cloud.now * 1e6), earlier.generation + 1 if earlier else 0)
    blob = Blob(bucket, name, b64encode(content).decode(), generation, metadata)
    blobs(cloud)[f"{bucket}/{name}"] = blob
    return blob


@api.route("GET", "/storage/v1/b/<bucket>")
def get_bucket(call: Call, bucket: str) -> Json:
    if (project := buckets(call.cloud).get(bucket)) is None:
        raise ApiError(404, "The specified bucket does not exist.")
    number = call.cloud.projects[project].number
    return {"kind": "storage#bucket", "name": bucket, "projectNumber": number, "location": "US"}


@api.route("GET", "/storage/v1/b/<bucket>/o")
def list_objects(call: Call, bucket: str) -> Json:
    get_bucket(call, bucket)
    asked = call.request.args
    size = max(min(asked.get("maxResults", _PAGE, type=int), _PAGE), 1)
    found = blobs(call.cloud).items(
        f"{bucket}/{asked.get('prefix', '')}", asked.get("pageToken", "")
    )
    page = list(islice(found, size))
    token = next(found, None) and page[-1][0]
    items = [blob.to_json() for _, blob in page]
    return without_empty({"kind": "storage#objects", "items": items, "nextPageToken": token})


@api.route("GET", "/storage/v1/b/<bucket>/o/<path:name>")
@api.route("GET", "/download/storage/v1/b/<bucket>/o/<path:name>")
def get_object(call: Call, bucket: str, name: str) -> Json | bytes:
    blob = _existing(call, bucket, name)
    return blob.content if call.request.args.get("alt") == "media" else blob.to_json()


@api.route("POST", "/upload/storage/v1/b/<bucket>/o")
def upload_object(call: Call, bucket: str) -> Json:
    get_bucket(call, bucket)
    upload, content = _upload_in(call)
    name = upload.name or call.request.args.get("name", "")
    require(name, "Required: name")
    _require_generation(call, blobs(call.cloud).get(f"{bucket}/{name}"))
    blob = put(call.cloud, bucket, name, content, upload.metadata)
    _announce(call.cloud, f"{bucket}/{name}")
    return blob.to_json()


@api.route("DELETE", "/storage/v1/b/<bucket>/o/<path:name>")
def delete_object(call: Call, bucket: str, name: str) -> bytes:
    _existing(call, bucket, name)
    blobs(call.cloud).discard(f"{bucket}/{name}")
    _announce(call.cloud, f"{bucket}/{name}")
    return b""


def _upload_in(call: Call) -> tuple[_Upload, bytes]:
    request = call.request
    if request.args.get("uploadType") == "media":
        return _Upload(), request.get_data()
    require(request.args.get("uploadType") == "multipart", "The sandbox takes media or multipart.")
    head = f"Content-Type: {request.content_type}\r\n\r\n".encode()
    parts = [
        part.get_payload(decode=True)
        for part in message_from_bytes(head + request.get_data()).walk()
    ]
    match parts:
        case [_, bytes(resource), bytes(content)]:
            try:
                return _Upload.model_validate_json(resource), content
            except ValidationError as error:
                raise malformed(error) from error
    raise ApiError(400, "A multipart upload has two parts.")


def _existing(call: Call, bucket: str, name: str) -> Blob:
    get_bucket(call, bucket)
    if (blob := blobs(call.cloud).get(f"{bucket}/{name}")) is None:
        raise ApiError(404, f"No such object: {bucket}/{name}")
    _require_generation(call, blob)
    return blob


def _require_generation(call: Call, blob: Blob | None) -> None:
    generation = str(blob.generation if blob else 0)
    if call.request.args.get("ifGenerationMatch", generation) != generation:
        message = "At least one of the pre-conditions you specified did not hold."
        raise ApiError(412, message, status="FAILED_PRECONDITION", reason="conditionNotMet")


def _announce(cloud: Cloud, key: str) -> None:
    for watcher in watchers:
        watcher(cloud, key)
