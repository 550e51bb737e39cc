"""Request bodies that are streamed, and streamed again for a retry."""

import hashlib
import io
import math
import os
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ._arrays import Array
from ._columns import TypedColumn
from ._tables import Table

# The maximum that is copied, or written to the socket, at a time.
_CHUNK_BYTES = 1 << 22

Chunk = bytes | memoryview


@dataclass(frozen=True)
class File:
    size: int
    iter_chunks: Callable[[], Iterator[Chunk]]
    row_count: int | None = None
    params: Mapping[str, str] = field(default_factory=dict)
    """The parameters of the server's file reader."""
    name: str = "array"
    """The file name that results and jobs show."""


def is_path(value: object) -> bool:
    """Distinguishes a path from a dataset's name, which has no slash."""
    if isinstance(value, str):
        return "/" in value or ("." in value and os.path.isfile(value))
    return isinstance(value, os.PathLike)


def hash_files(files: Sequence[File]) -> str:
    digest = hashlib.sha256()
    for file in files:
        digest.update(file.params.get("feature_space", "").encode())
        for chunk in file.iter_chunks():
            digest.update(chunk)
    return digest.hexdigest()


def encode_npy(batches: Sequence[Array]) -> File:
    """Encodes the concatenation of batches, which share a dtype and a row shape, without building it in memory."""
    shape = (sum(map(len, batches)), *batches[0].shape[1:])
    header = io.BytesIO()
    descr = np.lib.format.dtype_to_descr(batches[0].dtype)
    np.lib.format.write_array_header_1_0(header, {"descr": descr, "fortran_order": False, "shape": shape})
    return _stream_rows(header.getvalue(), batches, {})


def encode_table(table: Table) -> File:
    """Encodes a table as a structured .npy array, whose field names the server reads as column names."""
    if table.column_names is None:
        return encode_npy([table.values])
    # NumPy's own writer needs a dtype, which cannot have repeated or empty names.
    fields = [(name, table.values.dtype.str) for name in table.column_names]
    metadata: dict[str, Any] = {"descr": fields, "fortran_order": False, "shape": (len(table.values),)}
    text = f"{metadata!a}\n".encode()
    header = np.lib.format.magic(2, 0) + struct.pack("<I", len(text)) + text
    return _stream_rows(header, [table.values], {"index": "false"})


def encode_typed_columns(columns: Sequence[TypedColumn]) -> File:
    """Encodes columns in the server's own table format, which docs/files.md defines."""

    def pack_text(text: str) -> bytes:
        encoded = text.encode(errors="backslashreplace")
        return struct.pack("<Q", len(encoded)) + encoded

    row_count = len(columns[0].values)
    chunks: list[Chunk] = [b"genscore table 1\n" + struct.pack("<QQ", row_count, len(columns))]
    for column in columns:
        level_count = struct.pack("<Q", len(column.levels))
        chunks.append(
            b"".join([*map(pack_text, (column.name, column.type)), level_count, *map(pack_text, column.levels)])
        )
        chunks.append(np.ascontiguousarray(column.values, "<f8").view(np.uint8).data)
    return File(sum(map(len, chunks)), lambda: iter(chunks), row_count)


def encode_npz(arrays: Mapping[str, Any]) -> File:
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    content = archive.getvalue()
    return File(len(content), lambda: iter([content]))


def open_file(path: Path) -> File:
    size = path.stat().st_size

    def iter_chunks() -> Iterator[Chunk]:
        with path.open("rb") as file:
            remaining = size
            while chunk := file.read(min(remaining, _CHUNK_BYTES)):
                remaining -= len(chunk)
                yield chunk
            if remaining or file.read(1):
                raise ValueError(f"{path} changed while it was sent; send it once it is written")

    return File(size, iter_chunks, name=path.name)


def _stream_rows(header: bytes, batches: Sequence[Array], params: Mapping[str, str]) -> File:
    row_bytes = batches[0].itemsize * math.prod(batches[0].shape[1:])
    row_count = sum(map(len, batches))

    def iter_chunks() -> Iterator[Chunk]:
        yield header
        if not row_bytes:
            return
        chunk_rows = max(1, _CHUNK_BYTES // row_bytes)
        for batch in batches:
            for start in range(0, len(batch), chunk_rows):
                # This is a view if the rows are contiguous, and otherwise a copy of one chunk.
                yield np.ascontiguousarray(batch[start : start + chunk_rows]).reshape(-1).view(np.uint8).data

    return File(len(header) + row_count * row_bytes, iter_chunks, row_count, params)
