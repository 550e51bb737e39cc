"""Data frames as a matrix with column names, by which the server pairs columns, or as typed columns."""

import math
import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import Array, convert_to_array, convert_to_float64, convert_to_numbers
from ._columns import TypedColumn, convert_column, factorize_text

Column = tuple[str, Any]


@dataclass(frozen=True)
class Table:
    values: Array
    column_names: list[str] | None

    def has_default_names(self) -> bool:
        """Reports whether the names are pandas' 0, 1, 2, …"""
        return all(name == str(index) for index, name in enumerate(self.column_names or []))


def is_table(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 1 and value.dtype.names is not None
    # Looking up `columns` on a Polars LazyFrame would resolve its schema, with a warning.
    return any(hasattr(type(value), attribute) for attribute in ("columns", "column_names"))


def list_columns(frame: Any) -> list[Column]:
    """Returns the name and values of each column of a pandas, Polars or pyarrow table, or of a structured array."""
    if isinstance(frame, np.ndarray):
        return [(name, frame[name]) for name in frame.dtype.names or ()]
    if hasattr(type(frame), "itercolumns"):
        index_names = (frame.schema.pandas_metadata or {}).get("index_columns", [])
        columns = zip(frame.column_names, frame.columns, strict=True)
        return [(name, values) for name, values in columns if name not in index_names]
    if hasattr(type(frame), "items"):
        return [(_format_label(label), values) for label, values in frame.items()]
    polars = sys.modules.get("polars")
    if polars is not None and isinstance(frame, polars.LazyFrame | polars.DataFrame):
        frame = frame.lazy().collect()
        # Polars would cast the fields of a struct to one dtype, and round large integers.
        frame = frame.unnest([name for name, dtype in frame.schema.items() if dtype == polars.Struct])
    names = frame.column_names if hasattr(type(frame), "column_names") else frame.columns
    return [(_format_label(name), frame[name]) for name in names]


def convert_frame(name: str, frame: Any) -> Table | list[TypedColumn]:
    """Returns a matrix if every cell is a number, and else typed columns, as the server's file readers do."""
    factorized = [(column_name, factorize_text(values)) for column_name, values in list_columns(frame)]
    columns = [
        (column_name, values, convert_to_array(f"{name}: column {column_name!r}", values))
        for column_name, values in factorized
    ]
    columns = _drop_metadata(name, columns)
    has_default_names = all(column[0] == str(index) for index, column in enumerate(columns))
    typed: dict[int, TypedColumn] = {}
    for index, (column_name, values, array) in enumerate(columns):
        if array.ndim == 1 and not _is_complete_numeric(array, allows_nan=has_default_names):
            typed[index] = convert_column(f"{name}: column {column_name!r}", column_name, values)
    if all(column.type == "numeric" and not np.isnan(column.values).any() for column in typed.values()):
        arrays = [typed[index].values if index in typed else column[2] for index, column in enumerate(columns)]
        return build_table(name, zip([column[0] for column in columns], arrays, strict=True))
    result = []
    for index, (column_name, _, array) in enumerate(columns):
        label = f"{name}: column {column_name!r}"
        if array.ndim == 1:
            result.append(typed.get(index) or convert_column(label, column_name, array))
        else:
            block = convert_to_float64(label, array).reshape(len(array), -1)
            result += [TypedColumn(f"{column_name}[{j}]", "numeric", values) for j, values in enumerate(block.T)]
    return result


def _is_complete_numeric(array: Array, allows_nan: bool) -> bool:
    """allows_nan leaves it to the server to refuse the NaN of a plain array."""
    if array.dtype.kind == "f":
        return allows_nan or not np.isnan(array).any()
    if array.dtype.kind in "iu":
        return max(-int(array.min(initial=0)), int(array.max(initial=0))) <= 2**53
    return array.dtype.kind == "b"


def _drop_metadata(name: str, columns: list[tuple[str, Any, Array]]) -> list[tuple[str, Any, Array]]:
    """Removes the labels, keys and captions beside a list column with more values than there are scalar columns."""
    arrays = [array for _, _, array in columns]
    if max((math.prod(array.shape[1:]) for array in arrays), default=0) <= sum(array.ndim == 1 for array in arrays):
        return columns
    is_kept = [array.ndim > 1 or array.dtype.kind in "fm" for array in arrays]
    if dropped := [column[0] for column, keep in zip(columns, is_kept, strict=True) if not keep]:
        warnings.warn(f"{name}: only its embedding is scored; the columns {dropped} are left out", stacklevel=2)
    return [column for column, keep in zip(columns, is_kept, strict=True) if keep]


def build_table(name: str, columns: Iterable[Column]) -> Table:
    """Joins columns. A column of arrays is expanded as in the server's Parquet reader."""
    blocks, column_names = [], []
    for column_name, values in columns:
        label = f"{name}: column {column_name!r}"
        block = convert_to_numbers(label, values)
        if block.dtype.kind not in "biuf":
            raise TypeError(f"{label}: has dtype {block.dtype}, which is no real number; convert it or leave it out")
        blocks.append((label, block))
        width = int(np.prod(block.shape[1:]))
        column_names += [column_name] if block.ndim == 1 else [f"{column_name}[{index}]" for index in range(width)]
    if not column_names:
        raise ValueError(f"{name}: has no columns")
    if len(blocks) == 1 and blocks[0][1].ndim > 1:
        return Table(blocks[0][1], None)
    if len({block.dtype for _, block in blocks}) > 1:
        blocks = [(label, convert_to_float64(label, block)) for label, block in blocks]
    # Column-major order makes each column one contiguous copy.
    transposed = [block.reshape(len(block), int(np.prod(block.shape[1:]))).T for _, block in blocks]
    return Table(np.concatenate(transposed).T, column_names)


def _format_label(label: Any) -> str:
    """Formats a MultiIndex label as pyarrow does, so that a frame pairs with its own Parquet file."""
    return str(tuple(map(str, label))) if isinstance(label, tuple) else str(label)
