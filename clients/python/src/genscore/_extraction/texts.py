"""Sources of text."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from .listing import list_directory, select_samples
from .source import Source, iter_slices

TEXT_SUFFIXES = (".txt", ".jsonl")
_CHUNK_SIZE = 256


class Texts(Source):
    def __init__(self, texts: list[str], names: list[str] | None = None) -> None:
        self._texts, self.names, self.row_count = texts, names, len(texts)

    @classmethod
    def from_items(cls, name: str, items: Iterable[Any]) -> "Texts":
        """Reads texts, or batches of texts."""
        texts = [text for item in items for text in (item if isinstance(item, list | tuple) else [item])]
        for index, text in enumerate(texts):
            if not isinstance(text, str):
                raise TypeError(f"{name}: item {index} is of type {type(text).__name__}; a text extractor takes str")
        return cls([str(text) for text in texts])

    @classmethod
    def from_path(cls, path: Path) -> "Texts":
        """Reads a directory with one .txt file per sample, or a .txt or .jsonl file with one line per sample."""
        if path.is_dir():
            names = select_samples(path, list_directory(path), [".txt"])
            return cls([_read_text(path / name) for name in names], names)
        lines = {number: line for number, line in enumerate(_read_text(path).split("\n"), 1) if line.strip()}
        if path.suffix.lower() == ".jsonl":
            lines = {number: _parse_record(f"{path}:{number}", line) for number, line in lines.items()}
        return cls(list(lines.values()), [f"{path.name}:{number}" for number in lines])

    def iter_chunks(self) -> Iterator[list[str]]:
        return iter_slices(self._texts, _CHUNK_SIZE)

    def compute_digest(self) -> str:
        return hashlib.sha256(json.dumps([self._texts, self.names]).encode()).hexdigest()

    def load_samples(self, indices: Sequence[int], names: Sequence[str] | None) -> list[Any]:
        return [self._texts[index] for index in indices]


def _read_text(path: os.PathLike[str]) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: is not UTF-8 at byte {error.start}; save it as UTF-8") from error


def _parse_record(location: str, line: str) -> str:
    try:
        record = json.loads(line)
    except ValueError as error:
        raise ValueError(f"{location}: is not JSON ({error}); correct or remove the line") from error
    text = record.get("text") if isinstance(record, dict) else record
    if isinstance(text, str):
        return text
    raise ValueError(f'{location}: must be a string, or an object whose member "text" is a string')
