"""Extraction of one input's features, through the cache."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from .._progress import is_interactive
from . import cache as feature_cache
from .extractor import Extractor, Modality
from .features import Features
from .inputs import infer_modality, is_image_path_list, open_source
from .listing import get_class_labels
from .loading import DEFAULT_EXTRACTOR, ExtractorSpec, explain_missing_extras, resolve_extractor
from .shards import collect_strings, is_path_list, join_shards
from .source import Source, ValueRange

# Raise this when the same samples and feature_space start to give other rows.
_CACHE_VERSION = 1


def extract_features(
    inputs: Any,
    extractor: ExtractorSpec = DEFAULT_EXTRACTOR,
    *,
    value_range: ValueRange | None = None,
    with_labels: bool = False,
    cache: bool | None = None,
    progress: bool | None = None,
) -> Features:
    """Runs a network over images or texts.

    Args:
        inputs: A directory, a zip or tar archive, an .npz or .npy file, a list of these or of image files, an
            array, a tensor, or an iterable of images or batches, such as a DataLoader. For text: strings, a .txt or
            .jsonl file, a directory of .txt files, or a list of such paths.
        extractor: The result of load_extractor, or its first argument.
        value_range: The values of black and white in float images. By default it is inferred from a whole array or
            list, and is (0, 1) for other iterables.
        with_labels: Whether to read labels: class subdirectories, or those that come with the items.
        cache: Whether to keep the features on disk, by the content of inputs. By default only for a path.
        progress: Whether to show a bar; by default in terminals and notebooks.
    """
    inputs = collect_strings(inputs, extractor)
    is_path = isinstance(inputs, str | os.PathLike)
    name = os.fspath(inputs) if is_path else "inputs"
    if is_path:
        os.stat(inputs)
    use_cache = is_path if cache is None else cache
    features = extract_input(name, inputs, resolve_extractor(extractor), value_range, with_labels, use_cache, progress)
    if features is None:
        raise ValueError(f"{name}: holds no samples that the extractor takes; pass images or texts")
    return features


def extract_input(
    name: str,
    inputs: Any,
    extractor: Extractor,
    value_range: ValueRange | None,
    with_labels: bool,
    use_cache: bool,
    progress: bool | None,
) -> Features | None:
    """Returns None if inputs is a file of something other than samples. Errors start with name."""
    if value_range is not None and not (len(value_range) == 2 and -np.inf < value_range[0] < value_range[1] < np.inf):
        raise ValueError(f"value_range: is {value_range!r}; pass the values of black and white, such as (-1, 1)")
    modality = extractor.modality or infer_modality(inputs)
    is_image_list = modality == "image" and is_image_path_list(inputs)
    if modality != "raw" and not is_image_list and is_path_list(inputs):
        shards = [
            extract_input(os.fspath(path), path, extractor, value_range, with_labels, use_cache, progress)
            for path in inputs
        ]
        extracted = [shard for shard in shards if shard is not None]
        if extracted and len(extracted) < len(shards):
            raise ValueError(
                f"{name}: {inputs[shards.index(None)]} holds no samples that the extractor takes, unlike the other "
                "paths; pass only paths of samples, or a list of genscore.Features"
            )
        return join_shards(name, extracted) if extracted else None
    with explain_missing_extras():
        source = open_source(name, inputs, modality, value_range, with_labels)
        if source is None:
            return None
        digest = source.compute_digest() if use_cache and extractor.is_cacheable else None
        key = feature_cache.hash_values(_CACHE_VERSION, digest, extractor.feature_space, extractor.dtype)
        features = feature_cache.load_features(key) if digest else None
        if features is None:
            features = _compute(name, source, extractor, modality, is_interactive() if progress is None else progress)
            # A file that changed during extraction would be cached under its earlier content.
            if digest and digest == source.compute_digest():
                feature_cache.store_features(key, features)
    labels = _get_labels(name, source, features) if with_labels else None
    input_name = os.path.basename(os.path.abspath(inputs)) if isinstance(inputs, str | os.PathLike) else None
    return replace(features, labels=labels, input_name=input_name, extractor=extractor, source=source)


def _compute(name: str, source: Source, extractor: Extractor, modality: Modality, progress: bool) -> Features:
    from .inference import compute_features

    features = Features(compute_features(name, source, extractor, modality, progress), extractor.feature_space)
    features.names = source.names
    if source.sorts_by_name and source.names:
        features = features[sorted(range(len(features)), key=source.names.__getitem__)]
    if invalid_rows := np.flatnonzero(~np.isfinite(features.values).all(axis=1)).tolist():
        sample = features.names[invalid_rows[0]] if features.names else f"row {invalid_rows[0]}"
        raise ValueError(
            f"{name}: the features of {sample} are NaN or infinite; "
            "check the extractor's weights, or load it with precision='float32'"
        )
    return features


def _get_labels(name: str, source: Source, features: Features) -> list[Any]:
    labels = source.labels or (get_class_labels(name, features.names) if features.names else [])
    if len(labels) != len(features):
        raise ValueError(
            f"{name}: has {len(labels)} labels for {len(features)} samples; "
            "give each sample one, or omit with_labels and pass the labels as an input"
        )
    return labels
