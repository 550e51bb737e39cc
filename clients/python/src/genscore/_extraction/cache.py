"""The cache of features on disk, keyed by the samples' content and the feature space."""

__lazy_modules__ = ["concurrent.futures", "zipfile"]

import contextlib
import hashlib
import os
import secrets
import time
import warnings
import zipfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .features import Features

_MAX_CACHE_BYTES = 10 << 30
_READ_BYTES = 1 << 20
# File systems round timestamps, FAT to two seconds. A file as new as this could change again and keep its own.
_TIMESTAMP_RESOLUTION_NS = 2_000_000_000


def get_cache_directory() -> Path:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("GENSCORE_FEATURE_CACHE") or user_cache / "genscore" / "features")


def hash_file(path: str | os.PathLike[str]) -> str:
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        while content := file.read(_READ_BYTES):
            digest.update(content)
    return digest.hexdigest()


def hash_values(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()


def hash_file_contents(directory: str, names: Sequence[str]) -> str:
    """Returns a hash of the files' names and contents.

    As with git's index, the files are read again only if a size, an inode or a timestamp differs. That includes the
    status change time, which a program that restores modification times cannot set.
    """
    paths = [os.path.join(directory, name) for name in names]
    start_time = time.time_ns()
    stats = [(stat.st_ctime_ns, stat.st_mtime_ns, stat.st_size, stat.st_ino) for stat in map(os.stat, paths)]
    index_path = get_cache_directory() / f"{hash_values(directory, names, stats)}.digest"
    with contextlib.suppress(OSError):
        return index_path.read_text()
    with ThreadPoolExecutor() as executor:
        digest = hash_values(names, list(executor.map(hash_file, paths)))
    # On Windows st_ctime is the creation time.
    if os.name == "posix" and max(stats)[0] < start_time - _TIMESTAMP_RESOLUTION_NS:
        with contextlib.suppress(OSError):
            _write_atomically(index_path, lambda path: path.write_text(digest))
    return digest


def load_features(key: str) -> Features | None:
    """Returns None if the entry is missing or damaged."""
    path = get_cache_directory() / f"{key}.npz"
    try:
        features = Features.load(path)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return features


def store_features(key: str, features: Features) -> None:
    directory = get_cache_directory()
    try:
        _write_atomically(directory / f"{key}.npz", features.save)
    except OSError as error:
        message = f"features are not cached ({error}); set GENSCORE_FEATURE_CACHE to a writable directory"
        warnings.warn(message, UserWarning, stacklevel=2)
        return
    # Another process may be evicting at the same time.
    with contextlib.suppress(FileNotFoundError):
        _evict_least_recently_used(directory)


def _write_atomically(path: Path, write: Callable[[Path], object]) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    temporary_path = path.with_suffix(f".{secrets.token_hex(8)}")
    try:
        write(temporary_path)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _evict_least_recently_used(directory: Path) -> None:
    # The pattern spares files that are not ours, should the directory have any.
    entries = [(path.stat(), path) for path in directory.glob("[0-9a-f]" * 64 + ".*")]
    total_bytes = 0
    for index, (stat, path) in enumerate(sorted(entries, key=lambda entry: -entry[0].st_mtime_ns)):
        total_bytes += stat.st_size
        if index and total_bytes > _MAX_CACHE_BYTES:
            path.unlink()
