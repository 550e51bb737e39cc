"""Inputs that are lists of files, archives or directories, whose samples are joined by rows."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from .._files import is_path
from .features import Features
from .source import Source

# Matches a misspelled path too, which must be reported as missing instead of being encoded as a text.
_PATH_PATTERN = re.compile(r"\S*\w(/|\.(txt|jsonl|npy|npz|zip|tgz|tar(\.\w+)?))", re.IGNORECASE)


class JoinedSource(Source):
    """Gives access to the samples of shards that are already extracted."""

    def __init__(self, shards: Sequence[Features]) -> None:
        self._shards = [(shard.source, shard.names, len(shard)) for shard in shards]

    def load_samples(self, indices: Sequence[int], names: Sequence[str] | None) -> list[Any] | None:
        rows = range(sum(row_count for _, _, row_count in self._shards))
        indices = [rows[index] for index in indices]
        samples: dict[int, Any] = {}
        start = 0
        for source, shard_names, row_count in self._shards:
            if selected := [index for index in indices if start <= index < start + row_count]:
                loaded = source.load_samples([index - start for index in selected], shard_names) if source else None
                if loaded is None:
                    return None
                samples.update(zip(selected, loaded, strict=True))
            start += row_count
        return [samples[index] for index in indices]


def collect_strings(inputs: Any, extractor: Any) -> Any:
    """Returns an iterator of paths or texts, such as a glob, as a list, unless extractor takes raw batches."""
    if not isinstance(inputs, Iterator) or getattr(extractor, "modality", None) == "raw":
        return inputs
    head = list(islice(inputs, 1))
    return [*head, *inputs] if head and isinstance(head[0], str | os.PathLike) else chain(head, inputs)


def is_path_list(inputs: Any) -> bool:
    """Distinguishes a list of paths from a list of texts."""
    if not isinstance(inputs, list | tuple) or not all(isinstance(item, str | os.PathLike) for item in inputs):
        return False
    return bool(inputs) and (any(isinstance(item, os.PathLike) for item in inputs) or all(map(_is_path_string, inputs)))


def join_shards(name: str, shards: Sequence[Features]) -> Features:
    check_value_ranges(name, shards)
    names = [row_name for shard in shards for row_name in shard.names or ()]
    labels = [label for shard in shards for label in shard.labels or ()]
    values = np.concatenate([shard.values for shard in shards])
    return replace(
        shards[0],
        values=values,
        names=names if len(names) == len(values) else None,
        labels=labels or None,
        input_name=shards[0].input_name if len(shards) == 1 else None,
        source=JoinedSource(shards),
    )


def check_value_ranges(name: str, shards: Sequence[Features]) -> None:
    """Raises ValueError if different ranges were inferred for the float images of one input."""
    if len(shards) < 2:
        return
    value_ranges = {tuple(shard.source.value_range) for shard in shards if shard.source and shard.source.value_range}
    if len(value_ranges) > 1:
        raise ValueError(
            f"{name}: its files hold floats in different ranges, {sorted(value_ranges)}; "
            "pass value_range with the values of black and white"
        )


def _is_path_string(text: str) -> bool:
    # "." and "/" are directories, but in a list they are more likely a model's output.
    exists = os.path.isdir(text) or (is_path(text) and os.path.exists(text))
    return bool(_PATH_PATTERN.fullmatch(text)) or (exists and any(map(str.isalnum, text)))
