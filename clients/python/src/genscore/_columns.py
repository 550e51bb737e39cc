"""Conversion of a data frame's columns to the server's column types, with missing cells."""

import datetime
import decimal
import math
import numbers
import sys
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ._arrays import Array, convert_to_array, convert_to_float64

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)


@dataclass(frozen=True)
class TypedColumn:
    name: str
    type: Literal["numeric", "datetime", "categorical"]
    values: Array
    """float64: numbers, seconds since the Unix epoch, or indices into levels. NaN is a missing cell."""
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class _FactorizedColumn:
    distinct_cells: Any
    """A column of the same library, in order of first appearance, with a missing cell if there is any."""
    indices: Array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.distinct_cells, dtype)[self.indices]


def factorize_text(column: Any) -> Any:
    """Lets a column's library find its distinct texts or categories, so that only those become Python objects.

    Other columns are returned as they are.
    """
    pandas, polars, pyarrow = map(sys.modules.get, ("pandas", "polars", "pyarrow"))
    if pandas and isinstance(column, pandas.Series):
        if column.dtype.name == "category" or (column.dtype.type is str and column.dtype.storage != "python"):
            indices, distinct_cells = pandas.factorize(column)
            if (indices < 0).any():
                # The index of a missing cell is -1.
                distinct_cells = distinct_cells.array.take([*range(len(distinct_cells)), -1], allow_fill=True)
            return _FactorizedColumn(pandas.Series(distinct_cells), indices)
    elif polars and isinstance(column, polars.Series):
        if column.dtype in (polars.String, polars.Categorical, polars.Enum) and len(column):
            column = column.cast(polars.String)
            distinct_cells = column.unique(maintain_order=True)
            indices = column.replace_strict(distinct_cells, np.arange(len(distinct_cells)))
            return _FactorizedColumn(distinct_cells, np.asarray(indices))
    elif pyarrow and isinstance(column, pyarrow.Array | pyarrow.ChunkedArray):
        cell_type = column.type.value_type if pyarrow.types.is_dictionary(column.type) else column.type
        if cell_type in (pyarrow.string(), pyarrow.large_string()):
            texts = pyarrow.chunked_array([column] if isinstance(column, pyarrow.Array) else column)
            encoded = texts.cast(pyarrow.large_string()).combine_chunks().dictionary_encode(null_encoding="encode")
            return _FactorizedColumn(encoded.dictionary, np.asarray(encoded.indices))
    return column


def convert_column(label: str, name: str, column: Any) -> TypedColumn:
    """Converts a pandas, Polars, pyarrow or NumPy column of scalars. Errors start with label."""
    if isinstance(column, _FactorizedColumn):
        typed = convert_column(label, name, column.distinct_cells)
        return replace(typed, values=typed.values[column.indices])
    is_present, cells = _drop_missing(label, column)
    typed = _convert_cells(label, name, cells)
    values = np.full(len(is_present), np.nan)
    values[is_present] = typed.values
    return TypedColumn(name, typed.type, values, typed.levels)


def _drop_missing(label: str, column: Any) -> tuple[Array, Array]:
    """Returns a mask and the cells under it. With its nulls, a column of integers would be rounded to floats."""
    if hasattr(column, "notna"):
        is_present = np.asarray(column.notna())
        return is_present, convert_to_array(label, column[is_present])
    if hasattr(column, "is_null"):
        present = column.drop_nulls() if hasattr(column, "drop_nulls") else column.drop_null()
        return ~np.asarray(column.is_null(), dtype=bool), convert_to_array(label, present)
    cells = convert_to_array(label, column)
    if cells.dtype.kind in "biuf":
        is_present = ~np.isnan(cells)
    else:
        is_present = np.array([not _is_missing(cell) for cell in cells.tolist()], dtype=bool)
    return is_present, cells[is_present]


def _is_missing(cell: object) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def _convert_cells(label: str, name: str, cells: Array) -> TypedColumn:
    kind = cells.dtype.kind
    if kind == "M":
        return TypedColumn(name, "datetime", (cells.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s"))
    if kind == "m":
        return TypedColumn(name, "numeric", cells / np.timedelta64(1, "s"))
    items = [] if kind in "iuf" else cells.tolist()
    item_types = set(map(type, items))

    def has_only(*types: type) -> bool:
        return all(issubclass(item_type, types) and item_type is not bool for item_type in item_types)

    if kind == "c" or any(issubclass(item_type, dict | list | set | tuple | np.ndarray) for item_type in item_types):
        raise TypeError(
            f"{label}: has cells such as {items[0]!r:.40}, which are no scalars; convert it or leave it out"
        )
    if has_only(numbers.Real, decimal.Decimal):
        try:
            return TypedColumn(name, "numeric", convert_to_float64(label, cells))
        except ValueError:
            # Integers that float64 would round are keys.
            items = cells.tolist()
    elif has_only(datetime.date):
        return TypedColumn(name, "datetime", np.array([_convert_to_seconds(item) for item in items]))
    elif has_only(datetime.timedelta, datetime.time):
        return TypedColumn(name, "numeric", np.array([_convert_to_seconds(item) for item in items]))
    return _encode_text(name, items if item_types == {str} else [_format_cell(item) for item in items])


def _convert_to_seconds(item: datetime.date | datetime.time | datetime.timedelta) -> float:
    """A timestamp without a zone is UTC, and a time of day counts from midnight."""
    if isinstance(item, datetime.timedelta):
        return item.total_seconds()
    if isinstance(item, datetime.time):
        item = datetime.datetime.combine(_EPOCH, item, tzinfo=None)
    elif not isinstance(item, datetime.datetime):
        item = datetime.datetime.combine(item, datetime.time())
    return ((item if item.tzinfo else item.replace(tzinfo=datetime.timezone.utc)) - _EPOCH).total_seconds()


def _format_cell(item: Any) -> str:
    if isinstance(item, bool | np.bool_):
        return "true" if item else "false"
    if isinstance(item, bytes):
        return item.decode(errors="backslashreplace")
    return str(int(item) if isinstance(item, float) and item.is_integer() else item)


def _encode_text(name: str, texts: list[str]) -> TypedColumn:
    """Numbers the trimmed texts in order of first appearance, as the server's readers do, so that ids agree."""
    levels: dict[str, int] = {}
    codes = {
        text: levels.setdefault(text.strip(), len(levels)) if text.strip() else np.nan for text in dict.fromkeys(texts)
    }
    values = np.fromiter(map(codes.__getitem__, texts), np.float64, len(texts))
    return TypedColumn(name, "categorical" if levels else "numeric", values, tuple(levels))
