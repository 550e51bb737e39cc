"""Images in .npy files, and in the .npz batches that diffusion papers publish."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from .._arrays import Array
from . import pixels
from .cache import hash_file_contents
from .image_arrays import LABEL_KEYS, ImageArrays
from .listing import describe_damage, open_zip
from .source import ValueRange


class NumpyImageFile(ImageArrays):
    """An .npy file, or a member of an .npz file, read a chunk at a time."""

    def __init__(self, value_range: ValueRange | None, path: Path, member: str | None, with_labels: bool) -> None:
        super().__init__(str(path), value_range)
        self._path, self._member = path.absolute(), member
        with _open_array(path, member) as (_, shape, _, _):
            self.row_count = shape[0]
        if with_labels and member:
            with np.load(path) as archive:
                # arr_1 holds the classes in the batches of guided-diffusion.
                self.labels = next((archive[key].tolist() for key in (*LABEL_KEYS, "arr_1") if key in archive), None)

    @classmethod
    def find(cls, value_range: ValueRange | None, path: Path, with_labels: bool) -> "NumpyImageFile | None":
        """Returns None if the file has no array of images, as with features and statistics."""
        members: list[str | None] = [None]
        if path.suffix.lower() == ".npz":
            with open_zip(path) as archive:
                members = [name for name in archive.namelist() if name.endswith(".npy")]
        image_members = []
        for member in members:
            with _open_array(path, member) as (_, shape, _, dtype):
                if len(shape) >= 3 and dtype.kind in "biuf":
                    image_members.append(member)
        if len(image_members) > 1:
            raise ValueError(f"{path}: has several arrays of images, {image_members}; load it and pass one of them")
        return cls(value_range, path, image_members[0], with_labels) if image_members else None

    def iter_arrays(self) -> Iterator[Array]:
        with _open_array(self._path, self._member) as (file, shape, is_fortran_order, dtype):
            # The rows of a Fortran-order array are interleaved, so it is read whole.
            chunk_size = max(1, shape[0]) if is_fortran_order else pixels.get_chunk_size(*shape[1:])
            for start in range(0, shape[0], chunk_size):
                chunk_shape = (min(chunk_size, shape[0] - start), *shape[1:])
                size = math.prod(chunk_shape) * dtype.itemsize
                if len(content := file.read(size)) < size:
                    raise EOFError("it is truncated")
                yield np.frombuffer(content, dtype).reshape(chunk_shape, order="F" if is_fortran_order else "C")

    def compute_digest(self) -> str:
        return f"{hash_file_contents(str(self._path.parent), [self._path.name])} {self._given_range}"


@contextmanager
def _open_array(path: Path, member: str | None) -> Iterator[tuple[IO[bytes], tuple[int, ...], bool, np.dtype[Any]]]:
    """Provides a stream at the start of an array's values, with its shape, its order and its dtype."""
    try:
        with path.open("rb") as outer, zipfile.ZipFile(outer).open(member) if member else outer as file:
            is_version_1 = np.lib.format.read_magic(file) == (1, 0)
            read_header = np.lib.format.read_array_header_1_0 if is_version_1 else np.lib.format.read_array_header_2_0
            yield file, *read_header(file)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise describe_damage(path, error) from error
