"""The interface between an input's samples and the extraction pipeline."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

Item = TypeVar("Item")
ValueRange = tuple[float, float]
ImageSize = tuple[int, ...]


class AssumedRange(tuple[float, float]):
    """A value range that the caller did not give, so floats outside it are refused instead of clamped."""


# The range of a stream's batches, none of which shows the range of the whole set.
STREAM_RANGE = AssumedRange((0.0, 1.0))


class Source:
    """The samples of one input. names and labels are complete once iter_chunks is exhausted."""

    row_count: int | None = None
    names: list[str] | None = None
    labels: list[Any] | None = None
    value_range: ValueRange | None = None
    """The values of black and white, if the images are floats."""
    grayscale_size: ImageSize | None = None
    """H and W, if the input is one N × H × W array."""
    sorts_by_name = False
    """Whether the rows are to be sorted by name, after they have been read in storage order."""

    def iter_chunks(self) -> Iterator[Any]:
        """Yields lists of EncodedImage, N × H × W × 3 uint8 tensors, lists of texts, or a callable's raw batches."""
        raise NotImplementedError

    def compute_digest(self) -> str | None:
        """Returns a hash of everything that determines the rows; None if they can be read only once."""
        return None

    def load_samples(self, indices: Sequence[int], names: Sequence[str] | None) -> list[Any] | None:
        """Implements Features.load_samples, whose row names are `names`."""
        return None


def add_channel_axis(batch: Any, grayscale_size: ImageSize | None) -> Any:
    """Returns N × H × W as N × 1 × H × W if an earlier batch had that H and W, so that N = 3 is not read as RGB."""
    return batch[:, None] if tuple(getattr(batch, "shape", ())[1:]) == grayscale_size else batch


def iter_batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def iter_slices(rows: Any, size: int) -> Iterator[Any]:
    return (rows[start : start + size] for start in range(0, len(rows), size))
