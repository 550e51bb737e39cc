"""Sources of encoded images: directories, lists of paths, and archives."""

import os
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from .cache import hash_file_contents
from .decoding import EncodedImage, decode_image
from .listing import IMAGE_SUFFIXES, describe_damage, is_image_name, list_directory, open_zip, select_samples
from .pixels import get_chunk_size
from .source import Source, iter_batches


class ImageFiles(Source):
    def iter_files(self) -> Iterator[EncodedImage]:
        raise NotImplementedError

    def iter_chunks(self) -> Iterator[list[EncodedImage]]:
        files = self.iter_files()
        first_file = next(files)
        yield from iter_batches(chain([first_file], files), get_chunk_size(*decode_image(first_file).size))


class ImagePaths(ImageFiles):
    names: list[str]

    def __init__(self, directory: str, names: list[str]) -> None:
        self._directory, self.names, self.row_count = directory, names, len(names)

    @classmethod
    def from_directory(cls, directory: Path) -> "ImagePaths":
        return cls(str(directory.absolute()), select_samples(directory, list_directory(directory), IMAGE_SUFFIXES))

    def iter_files(self) -> Iterator[EncodedImage]:
        return (EncodedImage(os.path.join(self._directory, name)) for name in self.names)

    def compute_digest(self) -> str:
        return hash_file_contents(self._directory, self.names)

    def load_samples(self, indices: Sequence[int], names: Sequence[str] | None) -> list[Any]:
        return [decode_image(EncodedImage(os.path.join(self._directory, self.names[index]))) for index in indices]


class ZipImages(ImageFiles):
    names: list[str]

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        with open_zip(path) as archive:
            names = [member.filename for member in archive.infolist() if not member.is_dir()]
        self.names = select_samples(path, names, IMAGE_SUFFIXES)
        _check_unique_names(path, self.names)
        self.row_count = len(self.names)

    def iter_files(self) -> Iterator[EncodedImage]:
        return self._read_members(self.names)

    def compute_digest(self) -> str:
        return hash_file_contents(str(self._path.parent), [self._path.name])

    def load_samples(self, indices: Sequence[int], names: Sequence[str] | None) -> list[Any]:
        return [decode_image(file) for file in self._read_members([self.names[index] for index in indices])]

    def _read_members(self, names: Sequence[str]) -> Iterator[EncodedImage]:
        with open_zip(self._path) as archive:
            for name in names:
                location = f"{self._path}/{name}"
                try:
                    content = archive.read(name)
                except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
                    raise describe_damage(location, error) from error
                yield EncodedImage(location, content)


class TarImages(ImageFiles):
    """A compressed archive has no random access, so it is read once, in storage order."""

    sorts_by_name = True

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()

    def iter_files(self) -> Iterator[EncodedImage]:
        self.names, all_names = [], []
        for name, file in self._iter_members():
            all_names.append(name)
            if file:
                self.names.append(name)
                yield file
        _check_unique_names(self._path, select_samples(self._path, all_names, IMAGE_SUFFIXES))

    def compute_digest(self) -> str:
        return hash_file_contents(str(self._path.parent), [self._path.name])

    def load_samples(self, indices: Sequence[int], names: Sequence[str] | None) -> list[Any]:
        assert names is not None
        selected_names = {names[index] for index in indices}
        images = {name: decode_image(file) for name, file in self._iter_members() if file and name in selected_names}
        return [images[names[index]] for index in indices]

    def _iter_members(self) -> Iterator[tuple[str, EncodedImage | None]]:
        try:
            with tarfile.open(self._path) as archive:
                for member in archive:
                    if member.isdir():
                        continue
                    name = posixpath.normpath(member.name)
                    file = archive.extractfile(member) if is_image_name(name) else None
                    yield name, EncodedImage(f"{self._path}/{name}", file.read()) if file else None
                # tarfile stops without an error at a truncated or damaged header.
                archive.fileobj.seek(archive.offset)
                if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                    raise tarfile.ReadError
        except (tarfile.TarError, zlib.error, EOFError, KeyError) as error:
            raise describe_damage(self._path, error) from error


def _check_unique_names(path: Path, sorted_names: Sequence[str]) -> None:
    for name, next_name in pairwise(sorted_names):
        if name == next_name:
            raise ValueError(f"{path}: has several members named {name}; create the archive again")
