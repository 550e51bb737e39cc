"""Class labels, which may be text."""

from typing import Any

import numpy as np

from ._arrays import Array, convert_to_array, convert_to_float64, unify_dtypes
from ._tables import is_table, list_columns


def is_label_input(name: str) -> bool:
    return name == "labels" or name.endswith("_labels")


def convert_labels(name: str, value: Any) -> Array:
    """Converts labels, or a list of batches of labels, to an array of numbers or of Unicode text."""
    if is_table(value):
        columns = list_columns(value)
        if len(columns) != 1:
            raise ValueError(f"{name}: has {len(columns)} columns; pass the one column that holds the labels")
        value = columns[0][1]
    if isinstance(value, list | tuple) and value and all(map(_is_batch, value)):
        batches = [convert_to_array(name, batch) for batch in value]
        if all(batch.ndim == 1 for batch in batches):
            value = np.concatenate(unify_dtypes(name, batches))
    return convert_text_or_numbers(name, np.atleast_1d(convert_to_array(name, value)))


def convert_text_or_numbers(name: str, array: Array) -> Array:
    """Converts array to Unicode text if it holds any text, and otherwise to numbers."""
    if array.dtype.kind != "S" and not array.dtype.hasobject:
        return array
    items = [item.decode() if isinstance(item, bytes) else item for item in array.ravel().tolist()]
    if not any(isinstance(item, str) for item in items):
        return convert_to_float64(name, array)
    for index, item in enumerate(items):
        if not isinstance(item, str):
            raise TypeError(
                f"{name}: item {index} is {item!r}, but other labels are text; "
                "give every row a text label, or drop the rows that have none"
            )
    return np.array(items, dtype=str).reshape(array.shape)


def _is_batch(item: object) -> bool:
    return isinstance(item, list | tuple) or getattr(item, "ndim", 0) > 0
