"""The choice of the extractor that produced saved or stored features."""

__lazy_modules__ = ["zipfile"]

import contextlib
import os
import re
import zipfile
from functools import lru_cache
from typing import Any

import numpy as np

from .._replies import Dataset
from .extractor import Extractor
from .features import Features
from .listing import get_suffix
from .loading import explain_missing_extras, load_extractor

_INCEPTION_PATTERN = re.compile(r"inception-v3 pool3; weights: (?P<weights>\S+) \S+; preprocessing: (?P<mode>\S+)")
_HUB_PATTERN = re.compile(r"[^;]+; weights: (?P<model>([\w.-]+/)?[\w.-]+@[0-9a-f]{40}); preprocessing: [^;]+")


def read_feature_space(value: Any) -> str | None:
    """Returns that of Features, a Dataset, a file that Features.save wrote, or the first item of a list of these."""
    if isinstance(value, list | tuple) and value:
        value = value[0]
    if isinstance(value, Features | Dataset):
        return value.feature_space
    if isinstance(value, str | os.PathLike) and get_suffix(os.fspath(value)) == ".npz" and os.path.isfile(value):
        # A damaged file is reported when its samples are read.
        with (
            contextlib.suppress(OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile),
            open(value, "rb") as file,
        ):
            return str(np.lib.npyio.NpzFile(file)["feature_space"])
    return None


@lru_cache(maxsize=1)
def load_matching_extractor(feature_space: str, **options: Any) -> Extractor:
    """Loads the extractor that has feature_space. options are keywords of load_extractor."""
    extractor = None
    if match := _HUB_PATTERN.fullmatch(feature_space):
        extractor = load_extractor(match["model"], **options)
    elif match := _INCEPTION_PATTERN.fullmatch(feature_space):
        with explain_missing_extras():
            import torch
        # Custom weights cannot be downloaded, but may be in PyTorch's cache.
        weights = os.path.join(torch.hub.get_dir(), "checkpoints") if match["weights"] == "custom" else None
        with contextlib.suppress(FileNotFoundError):
            extractor = load_extractor("inception", weights=weights, preprocessing=match["mode"], **options)
    if extractor is None or extractor.feature_space != feature_space:
        raise ValueError(
            f"extractor: is missing, and cannot be loaded from the feature_space {feature_space!r}; pass the "
            "extractor that produced those features (--extractor or --weights to the command)"
        )
    return extractor
