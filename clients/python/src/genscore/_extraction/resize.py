"""The Pillow resizing steps of published scores. They run in decoding workers, which do not import PyTorch."""

import numpy as np
from PIL import Image

from .._arrays import Array


def resize_bytes(image: Image.Image, size: int) -> Array:
    """Is dgm-eval's step: bicubic on bytes, with no crop."""
    return np.asarray(image.resize((size, size), Image.Resampling.BICUBIC))


def resize_center_square(image: Image.Image, size: int) -> Array:
    """Is CMMD's step: the center square, then bicubic on bytes."""
    side = min(image.size)
    left, top = (image.width - side) // 2, (image.height - side) // 2
    return resize_bytes(image.crop((left, top, left + side, top + side)), size)


def resize_float_channels(image: Image.Image, size: int) -> Array:
    """Is clean-fid's step: bicubic on each channel as floats, clipped but not rounded."""
    channels = [channel.convert("F").resize((size, size), Image.Resampling.BICUBIC) for channel in image.split()]
    return np.stack([np.asarray(channel) for channel in channels], axis=2).clip(0, 255)
