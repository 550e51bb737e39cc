"""A request as a multipart form."""

import json
import secrets
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from ._arrays import convert_to_array, is_tensor
from ._files import Chunk, File, is_path
from ._inputs import encode_input, find_row_size
from ._replies import Dataset

# These members are never files, whatever their type.
_TEXT_MEMBERS = ("metrics", "tags", "logged", "run", "launch_id")


def is_file_member(name: str, value: Any) -> bool:
    """Reports whether a member is sent as files."""
    if name in _TEXT_MEMBERS or value is None or isinstance(value, bool | int | float | Dataset):
        return False
    if isinstance(value, str):
        return is_path(value)
    return not hasattr(type(value), "ndim") or value.ndim != 0


def build_form(members: Mapping[str, Any], row_size: int | None = None) -> "Form":
    """Encodes the members of a score request. row_size is that of the stored sets that they name, if known."""
    row_size = row_size or find_row_size(members)
    return Form(
        {
            name: encode_input(name, value, row_size) if is_file_member(name, value) else _encode_text(name, value)
            for name, value in members.items()
            if value is not None
        }
    )


def _encode_text(name: str, value: Any) -> str:
    def convert_to_json(item: Any) -> Any:
        if is_tensor(item):
            item = convert_to_array(name, item)
        if hasattr(item, "tolist"):
            return item.tolist()
        return dict(item) if isinstance(item, Mapping) else str(item)

    if isinstance(value, Dataset):
        return value.id
    return value if isinstance(value, str) else json.dumps(value, default=convert_to_json)


class Form:
    def __init__(self, fields: Mapping[str, str | Sequence[File]]) -> None:
        boundary = secrets.token_hex(16)
        self.content_type = f"multipart/form-data; boundary={boundary}"
        self.query: dict[str, str] = {}
        self._parts: list[bytes | File] = []
        # With the options first, the server can begin on real while the other files arrive.
        for name, value in sorted(fields.items(), key=lambda field: not isinstance(field[1], str)):
            header = f'--{boundary}\r\nContent-Disposition: form-data; name="{quote(name)}"'
            if isinstance(value, str):
                self._parts.append(f"{header}\r\n\r\n{value}\r\n".encode())
                continue
            for file in value:
                self.query |= {f"{name}.{param}": setting for param, setting in file.params.items()}
                file_name = quote(file.name, safe="", errors="replace")
                self._parts += [f"{header}; filename*=UTF-8''{file_name}\r\n\r\n".encode(), file, b"\r\n"]
        self._parts.append(f"--{boundary}--\r\n".encode())

    @property
    def files(self) -> list[File]:
        return [part for part in self._parts if isinstance(part, File)]

    @property
    def body(self) -> File:
        return File(sum(part.size if isinstance(part, File) else len(part) for part in self._parts), self._iter_chunks)

    def _iter_chunks(self) -> Iterator[Chunk]:
        for part in self._parts:
            if isinstance(part, File):
                yield from part.iter_chunks()
            else:
                yield part
