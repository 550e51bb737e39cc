"""The choice between the two meanings of a list of arrays: one row each, or one batch of rows each."""

import math
from collections.abc import Sequence

Shape = tuple[int, ...]

# Grayscale, RGB, and RGBA or the latents of a diffusion model.
_CHANNEL_COUNTS = (1, 3, 4)


def are_batches(name: str, shapes: Sequence[Shape], row_size: int | None) -> bool:
    """Reports whether arrays of these shapes are batches. Raises ValueError if that is ambiguous.

    row_size is the number of values in a row of the sets that they are scored against, if it is known.
    """
    shape = shapes[0]
    if len(set(shapes)) > 1:
        return True
    if row_size in (math.prod(shape), math.prod(shape[1:])):
        return row_size == math.prod(shape[1:])
    if len(shape) == 3 and (shape[0] in _CHANNEL_COUNTS or (shape[2] in _CHANNEL_COUNTS and shape[0] == shape[1])):
        return False
    may_be_image = shape[0] == shape[1] > 1 if len(shape) == 2 else len(shape) == 3 and shape[2] in _CHANNEL_COUNTS
    if may_be_image:
        raise ValueError(
            f"{name}: each of its {len(shapes)} arrays of shape {shape} could be one image or a batch of {shape[0]} "
            "rows; join images with np.stack, or batches with np.concatenate"
        )
    return True


def check_row_shapes(name: str, shapes: Sequence[Shape]) -> None:
    for index, shape in enumerate(shapes):
        if not shape or shape[1:] != shapes[0][1:]:
            raise ValueError(
                f"{name}: batch {index} has shape {shape}, but batch 0 has {shapes[0]}; "
                "batches may differ only in their first axis"
            )
