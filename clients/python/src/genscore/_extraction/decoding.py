"""Decoding of image files. Worker processes run this module, so it does not import PyTorch."""

import io
import pickle
import signal
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from PIL import Image

from .._arrays import Array

Transform = Callable[[Image.Image], Array]
DecodedImages = tuple[list[Array], list[str]]


class EncodedImage(NamedTuple):
    location: str
    """The file's path, or the archive's path followed by the member's name."""
    content: bytes | None = None
    """None if the file is to be read from location."""


def is_clipped_in_rgb(image: Image.Image) -> bool:
    """Reports whether image is 16-bit or 32-bit grayscale with values that convert("RGB") clips."""
    return image.mode.startswith(("I", "F")) and bool(np.asarray(image).max(initial=0) > 255)


def warn_of_clipping(location: str) -> None:
    message = (
        f"{location}: has grayscale values above 255, which are clipped, as in the published implementations; "
        "scale all such images to 8 bits, or pass them as an array with value_range"
    )
    warnings.warn(message, UserWarning, stacklevel=2)


def decode_image(file: EncodedImage, clipped_locations: list[str] | None = None) -> Image.Image:
    """Decodes as the published implementations do: alpha, EXIF orientation and color profiles are ignored.

    The file's location is appended to clipped_locations if its values are clipped.
    """
    try:
        with Image.open(file.location if file.content is None else io.BytesIO(file.content)) as image:
            image.load()
            if clipped_locations is not None and is_clipped_in_rgb(image):
                clipped_locations.append(file.location)
            return image if image.mode == "RGB" else image.convert("RGB")
    except MemoryError:
        raise
    except Exception as error:  # Each of Pillow's plugins raises its own exception types.
        cause = "its format is unknown to Pillow" if isinstance(error, Image.UnidentifiedImageError) else error
        raise ValueError(f"{file.location}: cannot be read as an image ({cause}); replace or remove it") from error


def decode_images(files: Sequence[EncodedImage], transform: Transform | None) -> DecodedImages:
    """Returns the stacked images, and the locations of the files whose values were clipped."""
    clipped_locations: list[str] = []
    images = (decode_image(file, clipped_locations) for file in files)
    return stack_equal_shapes(map(transform or np.asarray, images)), clipped_locations


def stack_equal_shapes(images: Iterable[Array]) -> list[Array]:
    """Stacks each run of consecutive images that have the same shape."""
    return [np.stack(list(run)) for _, run in groupby(images, key=np.shape)]


def serve_requests() -> None:
    """Answers pickled arguments of decode_images on stdin with its result or error on stdout, until end of file."""
    # The parent handles Ctrl-C, and then closes stdin.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        reply: DecodedImages | Exception
        try:
            reply = decode_images(*pickle.load(sys.stdin.buffer))
        except ValueError as error:
            reply = error
        pickle.dump(reply, sys.stdout.buffer, protocol=5)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve_requests()
