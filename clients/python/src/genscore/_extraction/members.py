"""The replacement of a request's images and texts by their features."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._arrays import Array
from .._files import is_path
from .._replies import Dataset, Result
from .extract import extract_input
from .feature_spaces import load_matching_extractor, read_feature_space
from .features import Features
from .inputs import is_image_path_list
from .listing import is_image_collection
from .loading import DEFAULT_EXTRACTOR, ExtractorSpec, resolve_extractor
from .shards import collect_strings, is_path_list
from .source import ImageSize, ValueRange, add_channel_axis

SAMPLE_INPUTS = ("real", "test", "generated", "other_generated")
REFERENCE_INPUTS = ("real", "test")
NOTHING_EXTRACTED_MESSAGE = (
    "extractor: none of the files holds samples that it takes; images need the shape N × H × W × C, "
    "and files of features need no extractor"
)
_OPTION_NAMES = ("extractor", "value_range", "with_labels", "cache")


@dataclass
class Extraction:
    """The extraction options of one request, or of all the steps of a run."""

    progress: bool | None = None
    get_dataset: Callable[[str], Dataset] | None = None
    """Looks up a stored set by name; None without a server."""
    extractor: ExtractorSpec | None = None
    value_range: ValueRange | None = None
    with_labels: bool = False
    cache: bool = True
    _implied_extractor: ExtractorSpec | None = None
    _feature_space: str | None = None
    _dataset_name: str | None = None
    _has_extracted: bool = False
    _inferred_ranges: dict[str, ValueRange] = field(default_factory=dict)
    _grayscale_sizes: dict[str, ImageSize] = field(default_factory=dict)

    def apply(self, members: Mapping[str, Any]) -> dict[str, Any]:
        """Returns members with Features in place of samples. Extraction options are removed, and kept for later."""
        members = dict(members)
        for option in _OPTION_NAMES:
            if (value := members.pop(option, None)) is not None:
                setattr(self, option, value)
        inputs = {
            name: collect_strings(members[name], self.extractor)
            for name in SAMPLE_INPUTS
            if members.get(name) is not None
        }
        members |= inputs
        if self.extractor is None and any(map(_needs_extractor, inputs.values())):
            self.extractor = self.select_implied_extractor(inputs)
        elif self.extractor is None:
            self._record_origins(inputs)
        if self.extractor is None and self.value_range is not None:
            raise ValueError("value_range: applies only to the images of an extractor; pass extractor too")
        for name, value in inputs.items():
            needs_labels = self.with_labels and name != "other_generated" and members.get(f"{name}_labels") is None
            if self.extractor is not None and _may_hold_samples(value):
                members[name] = self._extract(name, value, needs_labels) or value
            if needs_labels and isinstance(members[name], Features):
                members[f"{name}_labels"] = members[name].labels
        generated = members.get("generated")
        if self.extractor is not None and not self._has_extracted and (is_path(generated) or is_path_list(generated)):
            raise ValueError(NOTHING_EXTRACTED_MESSAGE)
        return _add_logits(members)

    def select_implied_extractor(self, members: Mapping[str, Any]) -> ExtractorSpec:
        """Returns the extractor of the inputs that are features already, or else the default."""
        self._record_origins(members)
        if self._implied_extractor is not None:
            return self._implied_extractor
        if self._feature_space is None and self._dataset_name and self.get_dataset:
            self._feature_space = self.get_dataset(self._dataset_name).feature_space
        return load_matching_extractor(self._feature_space) if self._feature_space else DEFAULT_EXTRACTOR

    def _record_origins(self, members: Mapping[str, Any]) -> None:
        """Keeps what identifies the extractor of the sample inputs, for a run's later steps too."""
        for value in map(members.get, SAMPLE_INPUTS):
            if isinstance(value, Features) and value.extractor:
                self._implied_extractor = value.extractor
            self._feature_space = self._feature_space or read_feature_space(value)
            if isinstance(value, str) and not _may_hold_samples(value):
                self._dataset_name = self._dataset_name or value

    def _extract(self, name: str, value: Any, with_labels: bool) -> Features | None:
        assert self.extractor is not None
        if isinstance(value, str | os.PathLike):
            os.stat(value)
        self.extractor = resolve_extractor(self.extractor)
        # All steps of a run have the range of its first.
        value_range = self.value_range or self._inferred_ranges.get(name)
        use_cache = self.cache and name in REFERENCE_INPUTS
        value = add_channel_axis(value, self._grayscale_sizes.get(name))
        features = extract_input(name, value, self.extractor, value_range, with_labels, use_cache, self.progress)
        if features and features.source and features.source.grayscale_size:
            self._grayscale_sizes[name] = features.source.grayscale_size
        self._has_extracted |= features is not None
        if features and features.source and not isinstance(value, str | os.PathLike) and features.source.value_range:
            self._inferred_ranges[name] = features.source.value_range
        return features


def add_row_names(result: Result, members: Mapping[str, Any]) -> Result:
    """Adds generated_name and real_name to the suspects of memorization, for the inputs that came from files."""
    for suspect in result.metrics.get("memorization", {}).get("suspects", ()):
        for name in "generated", "real":
            if isinstance(features := members[name], Features) and features.names:
                suspect[f"{name}_name"] = features.names[suspect[name]]
    return result


def get_logits(features: Features) -> Array:
    if (logits := features.logits) is None:
        raise ValueError("inception_score: needs the extractor 'inception'; with another classifier, pass its logits")
    return logits


def _needs_extractor(value: Any) -> bool:
    """Reports whether value is images in a form that the server cannot read."""
    if isinstance(value, str | os.PathLike):
        return is_path(value) and is_image_collection(Path(value))
    if is_image_path_list(value):
        return True
    return is_path_list(value) and any(is_image_collection(Path(path)) for path in value)


def _may_hold_samples(value: Any) -> bool:
    """Excludes features, stored sets, and the mu and sigma of frechet."""
    if isinstance(value, str):
        return is_path(value) or os.path.isdir(value)
    if isinstance(value, list | tuple) and value and all(isinstance(item, Features) for item in value):
        return False
    return not isinstance(value, Features | Dataset) and not (isinstance(value, Mapping) and "mu" in value)


def _add_logits(members: dict[str, Any]) -> dict[str, Any]:
    """Derives the input of inception_score from Inception features."""
    metrics = members.get("metrics") or ()
    metric_names = set(metrics.split(",") if isinstance(metrics, str) else metrics)
    generated = members.get("generated")
    has_input = members.get("logits") is not None or members.get("probabilities") is not None
    if "inception_score" not in metric_names or has_input or not isinstance(generated, Features):
        return members
    members["logits"] = get_logits(generated)
    return members if len(metric_names) > 1 else members | {"real": None, "generated": None}
