"""Extracted features, and their file format."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arrays import Array, convert_to_numbers

if TYPE_CHECKING:
    from .extractor import Extractor
    from .source import Source


@dataclass(eq=False, repr=False)
class Features:
    """One row of features per sample. np.asarray converts it, and it is accepted wherever an array is."""

    values: Array
    feature_space: str
    """The extractor, its weights and its preprocessing. The server refuses to compare sets in which it differs."""
    names: Sequence[str] | None = None
    """Each row's file name, relative to its directory or archive."""
    labels: Sequence[Any] | None = None
    input_name: str | None = field(default=None, kw_only=True)
    """The base name of the directory or file, which results show."""
    extractor: "Extractor | None" = field(default=None, kw_only=True)
    source: "Source | None" = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        self.values = convert_to_numbers("values", self.values)

    def __repr__(self) -> str:
        return f"Features(shape={self.shape}, feature_space={self.feature_space!r})"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype) if copy else np.asarray(self.values, dtype)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "Features":
        """Selects rows by a slice, a mask or indices. The result has no access to the samples."""
        indices = np.atleast_1d(np.arange(len(self))[rows])
        names = None if self.names is None else [self.names[index] for index in indices]
        labels = None if self.labels is None else [self.labels[index] for index in indices]
        return replace(self, values=self.values[indices], names=names, labels=labels, source=None)

    def __getstate__(self) -> dict[str, Any]:
        # A network and open iterators are not sent to other processes.
        return vars(self) | {"extractor": None, "source": None}

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @property
    def logits(self) -> Array | None:
        """The classifier's outputs for inception_score; None unless the extractor is "inception"."""
        return None if self.extractor is None else self.extractor.compute_logits(self.values)

    def load_samples(self, indices: Sequence[int]) -> list[Any]:
        """Returns these rows' RGB PIL images or texts. Raises ValueError if the input cannot be read a second time."""
        samples = None if self.source is None else self.source.load_samples(indices, self.names)
        if samples is None:
            raise ValueError(
                "load_samples: these features have no access to their samples, because they were loaded or indexed, "
                "or extracted from an iterator; open the files in names, or call extract_features on a path or an array"
            )
        return samples

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes an .npz file from which the server and the command also read feature_space."""
        members = {"feature_space": self.feature_space, "names": self.names, "labels": self.labels}
        arrays: dict[str, Any] = {name: np.array(value) for name, value in members.items() if value is not None}
        with open(path, "wb") as file:
            np.savez(file, features=self.values, **arrays)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Features":
        """Reads a file that save wrote."""
        with open(path, "rb") as file, np.load(file) as archive:
            if not {"features", "feature_space"} <= set(archive):
                raise ValueError(f"{path}: lacks features or feature_space; pass a file that Features.save wrote")
            names, labels = (archive[name].tolist() if name in archive else None for name in ("names", "labels"))
            return cls(archive["features"], str(archive["feature_space"]), names, labels, input_name=Path(path).name)
