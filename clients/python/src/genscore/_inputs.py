"""Encoding of each kind of input as the files that the server reads."""

import contextlib
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ._arrays import Array, convert_to_array, convert_to_numbers, is_tensor, unify_dtypes
from ._batches import are_batches, check_row_shapes
from ._draws import convert_draws, convert_draws_frame, is_arviz_data
from ._extraction.features import Features
from ._files import File, encode_npy, encode_npz, encode_table, encode_typed_columns, is_path, open_file
from ._labels import convert_labels, convert_text_or_numbers, is_label_input
from ._replies import Dataset
from ._tables import Table, convert_frame, is_table

# The input name of a stored set, which may later be used as any input.
STORED_INPUT = "samples"
# The inputs whose rows all have the same size.
_SAMPLE_INPUTS = ("real", "generated", "other_generated", "test", "reconstructed")
# A list of these inputs' two-dimensional arrays is never a list of batches.
_STACKED_INPUTS = ("draws", "paths", "transitions")


def find_row_size(members: Mapping[str, Any]) -> int | None:
    """Returns the number of values in a row, from the first sample input that is one array or a Dataset."""
    for value in (members[name] for name in _SAMPLE_INPUTS if name in members):
        if isinstance(value, Dataset):
            return value.dims
        if isinstance(value, np.ndarray | Features) or (is_tensor(value) and not value.is_nested):
            # An uninitialized parameter has no shape; its conversion reports that.
            with contextlib.suppress(RuntimeError):
                return math.prod(value.shape[1:])
    return None


def encode_input(name: str, value: Any, row_size: int | None = None) -> list[File]:
    """Encodes one input. The server joins several files by rows, or reads them as the chains of `draws`."""
    if isinstance(value, Iterator):
        value = list(value)
    if isinstance(value, Features):
        value = [value]
    if isinstance(value, list | tuple) and value and all(isinstance(item, Features) for item in value):
        return [_encode_features(name, value)]
    if isinstance(value, str | os.PathLike):
        return [open_file(Path(value))]
    if _is_path_list(name, value):
        return [open_file(Path(path)) for path in value]
    if is_label_input(name):
        return [encode_npy([convert_labels(name, value)])]
    if is_arviz_data(value) or (name == "draws" and isinstance(value, Mapping)):
        return [encode_table(convert_draws(name, value))]
    if isinstance(value, Mapping):
        return [encode_npz({key: _convert_rows(f"{name}.{key}", member) for key, member in value.items()})]
    if is_table(value):
        return [_encode_frame(name, value)]
    if isinstance(value, list | tuple) and value:
        if all(map(is_table, value)):
            return [_encode_frame(name, frame) for frame in value]
        if name not in _STACKED_INPUTS and all(getattr(item, "ndim", 0) >= 2 for item in value):
            return [_encode_array_list(name, value, row_size if name in (*_SAMPLE_INPUTS, STORED_INPUT) else None)]
    if name == STORED_INPUT:
        array = np.atleast_1d(convert_to_array(name, value))
        return [encode_npy([convert_text_or_numbers(name, array) if array.ndim == 1 else _convert_rows(name, array)])]
    try:
        return [encode_npy([_convert_rows(name, value)])]
    except TypeError as error:
        if name not in _SAMPLE_INPUTS or is_tensor(value):
            raise
        raise TypeError(f"{error}; for images or text, pass extractor, such as 'dinov2' or 'sentence'") from error


def _is_path_list(name: str, value: Any) -> bool:
    if not isinstance(value, list | tuple) or not value or not all(map(is_path, value)):
        return False
    # A text label may have a slash.
    return not is_label_input(name) or all(isinstance(item, os.PathLike) or os.path.isfile(item) for item in value)


def _convert_rows(name: str, value: Any) -> Array:
    return np.atleast_1d(convert_to_numbers(name, value))


def _encode_features(name: str, batches: Sequence[Features]) -> File:
    if len(feature_spaces := sorted({batch.feature_space for batch in batches})) > 1:
        raise ValueError(f"{name}: its batches differ in feature_space, {feature_spaces}; use one extractor for all")
    check_row_shapes(name, [batch.shape for batch in batches])
    file = encode_npy(unify_dtypes(name, [batch.values for batch in batches]))
    input_names = {batch.input_name for batch in batches}
    input_name = input_names.pop() if len(input_names) == 1 else None
    return replace(file, name=input_name or "features", params={"feature_space": feature_spaces[0]})


def _encode_frame(name: str, frame: Any) -> File:
    table = convert_draws_frame(name, frame) if name == "draws" else convert_frame(name, frame)
    return encode_table(table) if isinstance(table, Table) else encode_typed_columns(table)


def _encode_array_list(name: str, items: Sequence[Any], row_size: int | None) -> File:
    arrays = [convert_to_numbers(name, item) for item in items]
    shapes = [array.shape for array in arrays]
    if not are_batches(name, shapes, row_size):
        return encode_npy([array[None] for array in unify_dtypes(name, arrays)])
    check_row_shapes(name, shapes)
    return encode_npy(unify_dtypes(name, arrays))
