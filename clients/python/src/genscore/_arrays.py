"""Conversion of array-like values to NumPy arrays, without changing any value."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_MAX_EXACT_INTEGER = 2**53
_NUMBER_TYPES = {bool, int, float}


def is_tensor(value: object) -> bool:
    """Reports whether value is a PyTorch tensor, without importing PyTorch."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def convert_to_numbers(name: str, value: Any) -> Array:
    """Converts value to an array that .npy can hold. Errors start with name."""
    array = convert_to_array(name, value)
    return convert_to_float64(name, array) if array.dtype.hasobject else array


def convert_to_array(name: str, value: Any) -> Array:
    """Is like convert_to_numbers, but keeps text and other objects."""
    if is_tensor(value):
        return _convert_tensor(name, value)
    if isinstance(value, list | tuple):
        return _convert_sequence(name, value)
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise ValueError(f"{name}: has masked values; drop their rows or fill them")
    try:
        array: Array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
    except MemoryError:
        raise
    except Exception as error:  # Each library's __array__ raises its own exception types.
        raise TypeError(f"{name}: is not an array of numbers: {error}") from error
    if array.dtype == object and array.ndim == 1 and array.size and _is_row(array[0]):
        return _convert_sequence(name, array.tolist())
    # The dtypes that other packages add to NumPy, such as JAX's bfloat16, have no name in .npy.
    return array.astype(np.float32) if array.dtype.isbuiltin == 2 else array


def convert_to_float64(name: str, array: Array) -> Array:
    """Casts array to float64. Raises ValueError if that rounds an integer."""
    try:
        converted = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise TypeError(f"{name}: is not an array of numbers: {error}") from error
    if array.dtype.kind != "f":
        for index in np.flatnonzero(np.isfinite(converted) & (np.abs(converted) >= _MAX_EXACT_INTEGER)):
            original = array.flat[index]
            is_float_text = isinstance(original, str) and not original.strip().lstrip("+-").isdigit()
            if not is_float_text and int(original) != int(converted.flat[index]):
                raise ValueError(
                    f"{name}: {original} is an integer beyond 2^53 that float64 would round; "
                    "subtract an offset, or convert it to a float yourself"
                )
    return converted


def unify_dtypes(name: str, arrays: Sequence[Array]) -> list[Array]:
    """Casts arrays to one dtype, without the rounding and number-to-text conversion of NumPy's promotion."""
    dtypes = {array.dtype for array in arrays}
    if len(dtypes) <= 1:
        return list(arrays)
    if all(dtype.kind in "biuf" for dtype in dtypes):
        return [convert_to_float64(name, array) for array in arrays]
    return [array.astype(object) for array in arrays]


def _is_row(item: object) -> bool:
    return isinstance(item, list | tuple | np.ndarray) or is_tensor(item)


def _convert_sequence(name: str, items: Sequence[Any]) -> Array:
    item_types = set(map(type, items))
    if item_types <= _NUMBER_TYPES:
        array = np.asarray(items)
        if int in item_types and array.dtype.kind == "f":
            return convert_to_float64(name, np.array(items, dtype=object))
        return array
    if str in item_types and not any(map(_is_row, items)):
        return np.array(items, dtype=object)
    rows = [convert_to_array(name, item) for item in items]
    for index, row in enumerate(rows):
        if row.shape != rows[0].shape:
            raise TypeError(
                f"{name}: is not an array of numbers: item {index} has shape {row.shape}, "
                f"but item 0 has {rows[0].shape}; give all rows the same shape"
            )
    return np.stack(unify_dtypes(name, rows))


def _convert_tensor(name: str, tensor: Any) -> Array:
    torch = sys.modules["torch"]
    if tensor.is_meta:
        raise ValueError(f"{name}: is a tensor on the meta device, which holds no values; compute it on a real device")
    if hasattr(tensor, "full_tensor"):
        raise TypeError(
            f"{name}: is a DTensor, and gathering it is a collective call; "
            "pass tensor.to_local() or tensor.full_tensor() on every rank"
        )
    if tensor.is_nested:
        return _convert_sequence(name, tensor.unbind())
    try:
        tensor = tensor.detach().cpu()
        if tensor.is_quantized:
            tensor = tensor.dequantize()
        if tensor.is_floating_point() and tensor.dtype not in (torch.float16, torch.float32, torch.float64):
            tensor = tensor.float()
        array: Array = tensor.to_dense().resolve_conj().resolve_neg().numpy()
    except (TypeError, ValueError, RuntimeError) as error:
        raise TypeError(
            f"{name}: cannot convert this {type(tensor).__name__} of {tensor.dtype} to NumPy ({error}); "
            "pass a plain tensor with a real dtype, such as torch.float32"
        ) from error
    return array
