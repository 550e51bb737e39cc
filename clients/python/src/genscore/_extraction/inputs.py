"""The choice of a Source for each kind of input."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .._arrays import is_tensor
from .extractor import Modality
from .listing import IMAGE_SUFFIXES, get_suffix, is_image_collection
from .source import Source, ValueRange, iter_slices
from .texts import TEXT_SUFFIXES, Texts

_RAW_BATCH_SIZE = 64


class RawBatches(Source):
    """An array in slices, or an iterable's items as they are."""

    def __init__(self, batches: Any) -> None:
        self._batches = batches

    def iter_chunks(self) -> Iterator[Any]:
        is_sliced = hasattr(self._batches, "ndim") or isinstance(self._batches, list | tuple)
        return iter_slices(self._batches, _RAW_BATCH_SIZE) if is_sliced else iter(self._batches)


def open_source(
    name: str, inputs: Any, modality: Modality, value_range: ValueRange | None, with_labels: bool
) -> Source | None:
    """Returns None for a file that holds no samples of that modality, such as one of features."""
    path = Path(inputs) if isinstance(inputs, str | os.PathLike) else None
    if path:
        path.stat()
    if modality == "raw":
        return None if path else RawBatches(inputs)
    if modality == "image":
        return _open_images(name, inputs, path, value_range, with_labels)
    if path:
        return Texts.from_path(path) if path.is_dir() or path.suffix.lower() in TEXT_SUFFIXES else None
    if isinstance(inputs, Mapping) or hasattr(inputs, "columns") or hasattr(inputs, "column_names"):
        raise TypeError(f'{name}: has named columns; pass the one that holds the text, as in {name}["text"]')
    return Texts.from_items(name, inputs)


def infer_modality(inputs: Any) -> Modality:
    """Returns the modality in which a callable receives inputs, unless the caller chose one."""
    if isinstance(inputs, str | os.PathLike):
        return "text" if get_suffix(os.fspath(inputs)) in TEXT_SUFFIXES else "image"
    if isinstance(inputs, list | tuple) and inputs and isinstance(inputs[0], str):
        return "image" if is_image_path_list(inputs) else "text"
    return "image" if getattr(inputs, "ndim", 4) in (3, 4) else "raw"


def is_image_path_list(inputs: Any) -> bool:
    return (
        isinstance(inputs, list | tuple)
        and all(isinstance(item, str | os.PathLike) for item in inputs)
        and any(get_suffix(os.fspath(item)) in IMAGE_SUFFIXES for item in inputs)
    )


def _open_images(
    name: str, inputs: Any, path: Path | None, value_range: ValueRange | None, with_labels: bool
) -> Source | None:
    from PIL import Image

    from .image_arrays import ImageArray, ImageIterable
    from .image_files import ImagePaths, TarImages, ZipImages
    from .numpy_files import NumpyImageFile

    if path:
        suffix = get_suffix(path.name)
        if path.is_dir():
            return ImagePaths.from_directory(path)
        if is_image_collection(path):
            return ZipImages(path) if suffix == ".zip" else TarImages(path)
        if suffix in (".npy", ".npz"):
            return NumpyImageFile.find(value_range, path, with_labels)
        inputs = [path]
    if is_image_path_list(inputs):
        return ImagePaths(os.getcwd(), [Path(item).as_posix() for item in inputs])
    if path:
        return None
    if isinstance(inputs, Image.Image):
        inputs = [inputs]
    if is_tensor(inputs) or hasattr(inputs, "__array__"):
        return ImageArray(name, value_range, inputs)
    if isinstance(inputs, Mapping) or not (isinstance(inputs, Iterable) or hasattr(inputs, "__getitem__")):
        raise TypeError(f"{name}: is a {type(inputs).__name__}; pass a path, an array, or an iterable of images")
    return ImageIterable(name, value_range, inputs, with_labels)
