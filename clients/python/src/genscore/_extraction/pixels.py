"""Conversion of image arrays to the bytes that saving them as PNG files would store."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from .source import ValueRange

CHANNEL_COUNTS = (1, 3, 4)
UNIT_RANGE = (0.0, 1.0)
BYTE_RANGE = (0.0, 255.0)
_RANGE_REMEDY = "pass value_range with the values of black and white, such as (0, 1), (-1, 1) or (0, 255)"
# How far rounding may move a value out of a range that the caller did not give, as a fraction of its width.
_ROUNDING_TOLERANCE = 0.01
# Unclamped samples overshoot a given range, but not by this fraction of its width.
_OVERSHOOT_TOLERANCE = 0.5
_MAX_CHUNK_ROWS = 32
_MAX_CHUNK_PIXELS = 1 << 22


def get_chunk_size(*image_shape: int) -> int:
    """Returns how many images are decoded or converted at a time, so that large images need no more memory."""
    pixel_count = math.prod(sorted(image_shape)[-2:])
    return max(1, min(_MAX_CHUNK_ROWS, _MAX_CHUNK_PIXELS // max(1, pixel_count)))


def is_float(images: Any) -> bool:
    return images.is_floating_point() if isinstance(images, torch.Tensor) else bool(images.dtype.kind == "f")


def is_one_image(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 or (len(shape) == 3 and (shape[0] in CHANNEL_COUNTS or shape[2] in CHANNEL_COUNTS))


def measure_extremes(name: str, batches: Iterable[Any]) -> ValueRange:
    minimum, maximum = math.inf, -math.inf
    for batch in batches:
        low, high = batch.min().item(), batch.max().item()
        if not (math.isfinite(low) and math.isfinite(high)):
            raise ValueError(f"{name}: has pixels that are NaN or infinite; check the model that produced them")
        minimum, maximum = min(minimum, low), max(maximum, high)
    return minimum, maximum


def infer_value_range(name: str, extremes: ValueRange) -> ValueRange:
    """Returns the only usual range that fits the extremes of a whole set. Raises ValueError if there is none."""
    minimum, maximum = extremes
    for value_range, is_spanned in (UNIT_RANGE, True), ((-1.0, 1.0), minimum < -0.5), (BYTE_RANGE, maximum > 32):
        if is_spanned and _is_within(extremes, value_range, _ROUNDING_TOLERANCE):
            return value_range
    raise ValueError(f"{name}: its pixels are floats from {minimum:.4g} to {maximum:.4g}; {_RANGE_REMEDY}")


def convert_to_bytes(name: str, batch: Any, value_range: ValueRange, is_range_given: bool) -> torch.Tensor:
    """Returns a new N × H × W × 3 uint8 tensor, on the device of batch. value_range applies to floats."""
    has_floats = is_float(batch)
    if isinstance(batch, np.ndarray):
        batch = torch.from_numpy(np.array(batch, batch.dtype if batch.dtype in (np.uint8, np.bool_) else np.float32))
    images = _move_channels_last(name, batch.detach())
    if images.dtype == torch.bool:
        images = images * 255
    elif images.dtype != torch.uint8:
        images = images.float()
        low, high = value_range if has_floats or is_range_given else BYTE_RANGE
        extremes = measure_extremes(name, [images])
        tolerance = _OVERSHOOT_TOLERANCE if is_range_given else _ROUNDING_TOLERANCE
        if not _is_within(extremes, (low, high), tolerance):
            raise ValueError(
                f"{name}: has pixels from {extremes[0]:.4g} to {extremes[1]:.4g}, outside the range "
                f"({low:g}, {high:g}); clamp them, or {_RANGE_REMEDY}"
            )
        images = ((images - low) * (255 / (high - low)) + 0.5).clamp_(0, 255)
    return images.expand(-1, -1, -1, 3).to(torch.uint8, copy=True, memory_format=torch.contiguous_format)


def _is_within(extremes: ValueRange, value_range: ValueRange, tolerance: float) -> bool:
    low, high = value_range
    margin = tolerance * (high - low)
    return low - margin <= extremes[0] and extremes[1] <= high + margin


def _move_channels_last(name: str, images: torch.Tensor) -> torch.Tensor:
    """Also drops an alpha channel."""
    if images.ndim == 3:
        return images[..., None]
    if images.ndim == 4:
        is_first, is_last = images.shape[1] in CHANNEL_COUNTS, images.shape[3] in CHANNEL_COUNTS
        if is_first != is_last:
            return (images.permute(0, 2, 3, 1) if is_first else images)[..., :3]
    raise ValueError(
        f"{name}: has rows of shape {tuple(images.shape[1:])}; an image must be H × W, C × H × W or H × W × C, "
        "where C alone is 1, 3 or 4"
    )
