"""Sources of decoded images: arrays, tensors, PIL images, and iterables of them."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import torch
from PIL import Image

from .._arrays import convert_to_array
from . import pixels
from .decoding import is_clipped_in_rgb, warn_of_clipping
from .source import AssumedRange, Source, ValueRange, iter_batches, iter_slices

_IMAGE_KEYS = ("image", "images", "img", "pixel_values")
LABEL_KEYS = ("label", "labels")


class ImageArrays(Source):
    """Images that iter_arrays yields in batches. If is_complete, they are all at hand and may be read repeatedly."""

    is_complete = True

    def __init__(self, name: str, value_range: ValueRange | None) -> None:
        self._name, self._given_range = name, value_range

    def iter_arrays(self) -> Iterator[Any]:
        raise NotImplementedError

    @cached_property
    def value_range(self) -> ValueRange | None:  # type: ignore[override]
        if self._given_range or not self.is_complete:
            return self._given_range
        arrays = (array for array in self.iter_arrays() if pixels.is_float(array))
        extremes = pixels.measure_extremes(self._name, arrays)
        return pixels.infer_value_range(self._name, extremes) if math.isfinite(extremes[0]) else None

    def iter_chunks(self) -> Iterator[torch.Tensor]:
        for (shape, _), run in groupby(self._iter_bytes(), key=lambda images: (images.shape, images.device)):
            chunk_size = max(1, pixels.get_chunk_size(*shape[1:]) // shape[0])
            yield from map(torch.cat, iter_batches(run, chunk_size))

    def compute_digest(self) -> str | None:
        if not self.is_complete:
            return None
        digest = hashlib.sha256()
        for images in self._iter_bytes():
            digest.update(repr(images.shape).encode())
            digest.update(images.cpu().numpy().data)
        return digest.hexdigest()

    def load_samples(self, indices: Sequence[int], names: Sequence[str] | None) -> list[Any] | None:
        if not self.is_complete:
            return None
        selected_indices = set(indices)
        rows = enumerate(image for images in self._iter_bytes() for image in images)
        images = {index: Image.fromarray(image.cpu().numpy()) for index, image in rows if index in selected_indices}
        return [images[index] for index in indices]

    def _iter_bytes(self) -> Iterator[torch.Tensor]:
        is_range_given = self._given_range is not None and not isinstance(self._given_range, AssumedRange)
        for array in self.iter_arrays():
            for rows in iter_slices(array, pixels.get_chunk_size(*array.shape[1:])):
                value_range = (self.value_range if pixels.is_float(rows) else self._given_range) or pixels.UNIT_RANGE
                yield pixels.convert_to_bytes(self._name, rows, value_range, is_range_given)


class ImageArray(ImageArrays):
    """One array or tensor whose first axis counts the images."""

    def __init__(self, name: str, value_range: ValueRange | None, images: Any) -> None:
        super().__init__(name, value_range)
        self._images = _convert_unless_tensor(name, images)
        shape = tuple(self._images.shape)
        if len(shape) < 3 or (len(shape) == 3 and shape[2] in pixels.CHANNEL_COUNTS and shape[0] != 1):
            raise ValueError(
                f"{name}: has shape {shape}; pass images as N × C × H × W or N × H × W × C, "
                "and extracted features as genscore.Features(values, feature_space)"
            )
        if len(shape) == 3 and shape[0] == 3:
            raise _describe_ambiguity(name, shape)
        self.row_count = shape[0]
        self.grayscale_size = shape[1:] if len(shape) == 3 and shape[2] not in pixels.CHANNEL_COUNTS else None

    def iter_arrays(self) -> Iterator[Any]:
        return iter([self._images] if self.row_count else [])


class ImageIterable(ImageArrays):
    """Images or batches, each optionally with labels, as a list, a Dataset, a DataLoader or an iterator has them."""

    def __init__(self, name: str, value_range: ValueRange | None, items: Any, with_labels: bool) -> None:
        super().__init__(name, value_range)
        self._items, self._with_labels = items, with_labels
        self.is_complete = isinstance(items, list | tuple)
        self._has_clipped = False

    def iter_arrays(self) -> Iterator[Any]:
        items = self._items
        if not isinstance(items, Iterable):
            items = (self._items[index] for index in range(len(self._items)))
        are_batches = self._infer_batching()
        labels: list[Any] = []
        for item in items:
            images, label = self._split_item(item)
            if self._with_labels and label is not None:
                labels += convert_to_array(self._name, label).ravel().tolist()
            if isinstance(images, Image.Image | list):
                for image in images if isinstance(images, list) else [images]:
                    if not self._has_clipped and is_clipped_in_rgb(image):
                        self._has_clipped = True
                        warn_of_clipping(self._name)
                    yield np.asarray(image.convert("RGB"))[None]
                continue
            # The first item that shows it decides, so that a last batch of three is not read as one RGB image.
            if are_batches is None and images.ndim <= 3 and len(images) > 1:
                are_batches = self._is_batch(images, label)
            images = _convert_unless_tensor(self._name, images)
            if len(images):
                yield images if images.ndim > 3 or are_batches else images[None]
        self.labels = labels or None

    def _infer_batching(self) -> bool | None:
        """Reports whether the items with three axes are batches; None if the container does not show that."""
        if getattr(self._items, "batch_sampler", None) is not None:
            return True
        if not self.is_complete:
            return None
        shapes = (tuple(getattr(self._split_item(item)[0], "shape", ())) for item in self._items)
        return any(len(shape) == 3 and shape[0] and not pixels.is_one_image(shape) for shape in shapes) or None

    def _is_batch(self, images: Any, label: Any) -> bool:
        """Raises ValueError if images may be either one color image or a batch of grayscale images."""
        shape = tuple(images.shape)
        if not pixels.is_one_image(shape):
            return True
        is_channels_first = len(shape) == 3 and shape[2] not in pixels.CHANNEL_COUNTS
        is_dataset = not isinstance(self._items, Iterable)
        has_one_label = isinstance(label, int | str) or getattr(label, "ndim", None) == 0
        if is_channels_first and not (is_dataset or has_one_label or _is_rgb_tensor(images)):
            raise _describe_ambiguity(self._name, shape)
        return False

    def _split_item(self, item: Any) -> tuple[Any, Any]:
        """Returns an item's images and its labels, if it has any."""
        if isinstance(item, Mapping):
            images = next((item[key] for key in _IMAGE_KEYS if key in item), None)
            if _is_images(images):
                return images, next((item[key] for key in LABEL_KEYS if key in item), None)
        elif _is_images(item):
            return item, None
        elif isinstance(item, list | tuple) and item and _is_images(item[0]) and not any(map(_may_be_images, item[1:])):
            return item[0], item[1] if len(item) > 1 else None
        raise TypeError(
            f"{self._name}: cannot tell the image in an item of type {type(item).__name__}; an item must be an image, "
            f"a batch, an (images, labels) pair, or a mapping with one of the keys {', '.join(_IMAGE_KEYS)}"
        )


def _is_rgb_tensor(images: Any) -> bool:
    """Applies PyTorch's convention that 3 × H × W is an image, except to a slice of a tensor that has no RGB axis."""
    if not isinstance(images, torch.Tensor) or len(images) != 3:
        return False
    return images._base is None or images._base.ndim < 3 or 3 in images._base.shape


def _describe_ambiguity(name: str, shape: tuple[int, ...]) -> ValueError:
    return ValueError(
        f"{name}: an array of shape {shape} could be one image with {shape[0]} channels or {shape[0]} grayscale "
        "images; pass N × C × H × W, with batch[:, None] for grayscale images or image[None] for one image"
    )


def _is_images(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and all(isinstance(item, Image.Image) for item in value)
    return isinstance(value, Image.Image) or getattr(value, "ndim", 0) >= 2


def _may_be_images(value: Any) -> bool:
    """Tells a mask or a target image, which makes an item ambiguous, from labels."""
    return isinstance(value, Image.Image) or getattr(value, "ndim", 0) > 2


def _convert_unless_tensor(name: str, images: Any) -> Any:
    return images.detach() if isinstance(images, torch.Tensor) else convert_to_array(name, images)
