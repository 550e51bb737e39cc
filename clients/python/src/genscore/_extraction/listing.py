"""The choice of the files that are samples, in a directory or an archive."""

__lazy_modules__ = ["tarfile", "zipfile"]

import os
import tarfile
import warnings
import zipfile
from collections.abc import Collection, Iterable
from itertools import takewhile
from pathlib import Path

# A format that Pillow lacks a plugin for is listed too, so that its files are reported as unreadable.
IMAGE_SUFFIXES = {
    *(".apng", ".avif", ".bmp", ".exr", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg"),
    *(".jxl", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".qoi", ".tga", ".tif", ".tiff", ".webp"),
}
# Captions, annotations and file managers' indexes, which are left out without a warning.
_METADATA_SUFFIXES = {
    *(".caption", ".cls", ".csv", ".db", ".html", ".ini", ".json", ".jsonl", ".log"),
    *(".md", ".parquet", ".toml", ".tsv", ".txt", ".xml", ".yaml", ".yml"),
}
_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar.zst")


def get_suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def is_hidden(name: str) -> bool:
    """Reports whether a relative path is under a dot file or macOS's directory of resource forks."""
    return any(part == "__MACOSX" or (part.startswith(".") and part.strip(".")) for part in name.split("/"))


def is_image_name(name: str) -> bool:
    return get_suffix(name) in IMAGE_SUFFIXES and not is_hidden(name)


def is_image_collection(path: Path) -> bool:
    """Reports whether path is a directory, or an archive that has an image."""
    if path.is_dir():
        return True
    if not path.is_file():
        return False
    if path.name.lower().endswith(_TAR_SUFFIXES):
        return True
    if get_suffix(path.name) != ".zip":
        return False
    with open_zip(path) as archive:
        return any(map(is_image_name, archive.namelist()))


def open_zip(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except zipfile.BadZipFile as error:
        raise describe_damage(path, error) from error


def describe_damage(path: Path | str, error: Exception) -> ValueError:
    cause = "it is not a tar archive, or is truncated" if isinstance(error, tarfile.ReadError) else error
    return ValueError(f"{path}: cannot be read ({cause}); copy or download it again")


def list_directory(directory: Path, ancestors: tuple[Path, ...] = ()) -> list[str]:
    """Returns the relative paths of all files that are not hidden. Symbolic links are followed, except in a cycle."""
    resolved = directory.resolve()
    if resolved in ancestors:
        return []
    names = []
    with os.scandir(directory) as entries:
        for entry in entries:
            if is_hidden(entry.name):
                continue
            if entry.is_dir():
                names += [f"{entry.name}/{name}" for name in list_directory(Path(entry), (*ancestors, resolved))]
            else:
                names.append(entry.name)
    return names


def select_samples(path: Path, names: Iterable[str], suffixes: Collection[str]) -> list[str]:
    """Returns the sorted names that have one of the suffixes, and warns of other files that could be samples."""
    selected, unknown = [], []
    for name in sorted(name for name in names if not is_hidden(name)):
        suffix = get_suffix(name)
        if suffix in suffixes:
            selected.append(name)
        elif suffix not in _METADATA_SUFFIXES:
            unknown.append(name)
    if not selected:
        expected = " ".join(sorted(suffixes))
        raise ValueError(f"{path}: has no file with one of the suffixes {expected}; check the path and the extractor")
    if unknown:
        examples = ", ".join(unknown[:5]) + (", …" if len(unknown) > 5 else "")
        message = f"{path}: {len(unknown)} files are left out because of their suffixes: {examples}"
        warnings.warn(message, UserWarning, stacklevel=2)
    return selected


def get_class_labels(path: str, names: Collection[str]) -> list[str]:
    """Returns each file's first subdirectory below those that all files share, such as an archive's root."""
    directories = [name.split("/")[:-1] for name in names]
    shared_depth = len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*directories, strict=False))))
    if shared_depth and all(len(parts) == shared_depth for parts in directories):
        shared_depth -= 1
    for name, parts in zip(names, directories, strict=True):
        if len(parts) <= shared_depth:
            raise ValueError(f"{path}: {name} is in no class subdirectory; move it to one, or omit with_labels")
    return [parts[shared_depth] for parts in directories]
