"""The names, texts and thumbnails of the rows that a result's evidence lists. Only the client has these samples."""

__lazy_modules__ = ["tempfile"]

import base64
import io
import json
import tempfile
import threading
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from ._errors import ServerError
from ._extraction.features import Features
from ._files import File
from ._replies import Result
from ._transport import Transport, build_path

_THUMBNAIL_PIXELS = 96
_MAX_TEXT_CHARACTERS = 1000
# The number of decoded samples that are in memory at a time.
_SPOOL_BATCH_SIZE = 256

Description = dict[str, str]


class EvidenceSource:
    """The samples of one request, or of this process's shards of one step."""

    def __init__(self) -> None:
        self._readers: dict[str, Callable[[Sequence[int]], list[Description]]] = {}
        self._spool: _DescriptionSpool | None = None
        # The index of each shard's first row among this process's generated rows.
        self._first_rows: dict[int, int] = {}

    @classmethod
    def from_members(cls, members: Mapping[str, Any], *, copy_generated: bool) -> "EvidenceSource | None":
        """Returns None unless evidence is requested. Pass copy_generated if the samples may change before scoring."""
        if str(members.get("evidence")).lower() not in ("true", "1"):
            return None
        return cls.from_samples(members, copy_generated=copy_generated)

    @classmethod
    def from_samples(cls, members: Mapping[str, Any], *, copy_generated: bool) -> "EvidenceSource":
        source = cls()
        for name in "real", "generated":
            value = members.get(name)
            batches: list[Any] = list(value) if isinstance(value, list | tuple) else [value]
            if not batches or not all(isinstance(batch, Features) for batch in batches):
                continue
            if name == "generated" and copy_generated:
                for batch in batches:
                    source.append_generated(batch)
            else:
                source._readers[name] = partial(_describe_batch_rows, batches)
        if members.get("shard") is not None:
            source.add_shard(int(members["shard"]), 0)
        return source

    def append_generated(self, features: Features) -> None:
        """Describes all these rows now, in a temporary file."""
        self._spool = self._spool or _DescriptionSpool()
        self._readers["generated"] = self._spool.read
        for start in range(0, len(features), _SPOOL_BATCH_SIZE):
            self._spool.append(_describe_rows(features, range(start, min(len(features), start + _SPOOL_BATCH_SIZE))))

    def add_shard(self, shard: int, first_row: int) -> None:
        self._first_rows[shard] = first_row

    def describe_result(self, reply: dict[str, Any], transport: Transport | None) -> None:
        """Adds the descriptions to reply, and to the stored result if there is a transport."""
        patch = {}
        for name, read in self._readers.items():
            evidence = reply.get("evidence", {}).get(name, {})
            local_rows = {key: self._find_local_row(name, int(key), evidence) for key in evidence.get("rows", ())}
            own_rows = {key: row for key, row in local_rows.items() if row is not None}
            try:
                descriptions = dict(zip(own_rows, read(list(own_rows.values())))) if own_rows else {}
            except (OSError, ValueError) as error:
                warnings.warn(f"evidence: the samples of {name} cannot be read again: {error}", stacklevel=1)
                continue
            for key, description in descriptions.items():
                evidence["rows"][key] |= description
            if any(descriptions.values()):
                patch[name] = {"rows": descriptions}
        if patch and transport:
            _send_patch(transport, reply["id"], patch)

    def _find_local_row(self, name: str, row: int, evidence: Mapping[str, Any]) -> int | None:
        """Returns None for a row of another process's shard."""
        for shard in evidence.get("shards", ()):
            if row < shard["rows"]:
                first_row = self._first_rows.get(shard["shard"])
                return None if first_row is None else row + (first_row if name == "generated" else 0)
            row -= shard["rows"]
        return row


def describe_evidence(result: Result, members: Mapping[str, Any], transport: Transport | None) -> Result:
    """Completes the evidence of a request whose samples have not changed since it was sent."""
    if source := EvidenceSource.from_members(members, copy_generated=False):
        source.describe_result(result.json, transport)
    return result


class _DescriptionSpool:
    """An append-only list of descriptions in a temporary file."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - the finalizer closes it.
        weakref.finalize(self, self._file.close).atexit = False
        self._offsets: list[int] = []
        self._lock = threading.Lock()

    def append(self, descriptions: Sequence[Description]) -> None:
        with self._lock:
            self._file.seek(0, io.SEEK_END)
            for description in descriptions:
                self._offsets.append(self._file.tell())
                self._file.write(json.dumps(description).encode() + b"\n")

    def read(self, rows: Sequence[int]) -> list[Description]:
        descriptions = []
        with self._lock:
            for row in rows:
                self._file.seek(self._offsets[row])
                descriptions.append(json.loads(self._file.readline()))
        return descriptions


def _describe_batch_rows(batches: Sequence[Features], rows: Sequence[int]) -> list[Description]:
    """Takes indices into the concatenation of batches."""
    descriptions: dict[int, Description] = {}
    start = 0
    for batch in batches:
        if selected := [row for row in rows if start <= row < start + len(batch)]:
            descriptions.update(zip(selected, _describe_rows(batch, [row - start for row in selected])))
        start += len(batch)
    return [descriptions[row] for row in rows]


def _describe_rows(features: Features, rows: Sequence[int]) -> list[Description]:
    descriptions: list[Description] = [
        {"name": _limit_text(features.names[row])} if features.names else {} for row in rows
    ]
    samples = features.source.load_samples(rows, features.names) if features.source else None
    for description, sample in zip(descriptions, samples or ()):
        if isinstance(sample, str):
            description["text"] = _limit_text(sample)
        else:
            description["thumbnail"] = _encode_thumbnail(sample)
    return descriptions


def _limit_text(text: str) -> str:
    # A file name may hold surrogate escapes, which are not valid in JSON text.
    text = text.encode(errors="replace").decode()
    return text if len(text) <= _MAX_TEXT_CHARACTERS else text[: _MAX_TEXT_CHARACTERS - 1] + "…"


def _encode_thumbnail(image: Any) -> str:
    image = image.convert("RGB")
    image.thumbnail((_THUMBNAIL_PIXELS, _THUMBNAIL_PIXELS))
    # The source file's comment would otherwise be copied.
    image.info.clear()
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()


def _send_patch(transport: Transport, result_id: str, patch: Mapping[str, Any]) -> None:
    content = json.dumps(patch).encode()
    body = File(len(content), lambda: iter([content]))
    try:
        transport.call("PATCH", build_path("results", result_id, "evidence"), None, body, "application/json")
    except ServerError as error:
        # Status 404 means that the result, and so its evidence, has been deleted.
        if error.status != 404:
            raise
