"""Extracts features for the genscore binary, which runs this module when its inputs are images or texts.

The argument is a directory with request.json: the extraction flags, and `files`, a list of `input` and `path`.
This writes the features there, and reply.json: `files`, to be read in place of those, or `error`.
After scoring, a second request in that directory may have `evidence`; its reply describes the rows that it lists.
"""

import json
import sys
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from .._evidence import EvidenceSource
from .extract import extract_input
from .extractor import Extractor
from .feature_spaces import load_matching_extractor, read_feature_space
from .features import Features
from .inputs import open_source
from .loading import DEFAULT_EXTRACTOR, load_extractor
from .members import NOTHING_EXTRACTED_MESSAGE, REFERENCE_INPUTS, SAMPLE_INPUTS, get_logits
from .shards import check_value_ranges

_MODEL_FLAGS = ("extractor", "weights", "preprocessing")
_RUNTIME_FLAGS = ("device", "precision", "batch_size")


def _select_extractor(request: dict[str, Any]) -> Extractor:
    """Without a flag that chooses the model, it is that of the files that are saved features."""
    flags = request["flags"]
    options = {name: flags.get(name) for name in _RUNTIME_FLAGS}
    if not any(name in flags for name in _MODEL_FLAGS):
        for file in request["files"]:
            if file["input"] in SAMPLE_INPUTS and (feature_space := read_feature_space(file["path"])):
                return load_matching_extractor(feature_space, **options)
    model = flags.get("extractor", DEFAULT_EXTRACTOR)
    return load_extractor(model, weights=flags.get("weights"), preprocessing=flags.get("preprocessing"), **options)


def extract_files(request: dict[str, Any], directory: Path) -> list[dict[str, Any]]:
    flags = request["flags"]
    extractor = _select_extractor(request)
    reference_paths = {file["path"] for file in request["files"] if file["input"] in REFERENCE_INPUTS}
    value_range, with_labels = flags.get("value_range"), flags.get("with_labels", False)

    @cache
    def extract(path: str) -> Features | None:
        use_cache = path in reference_paths and not flags.get("no_cache")
        return extract_input(path, Path(path), extractor, value_range, with_labels, use_cache, progress=None)

    files: list[dict[str, Any]] = []
    # By input, what reopens each file's samples; None for a file that had none.
    sources: dict[str, list[dict[str, Any] | None]] = {}
    shards: dict[str, list[Features]] = {}

    def add_array(name: str, array: Any, **members: Any) -> None:
        path = directory / f"{len(files)}.npy"
        np.save(path, array)
        files.append({"input": name, "path": str(path), **members})

    for file in request["files"]:
        name = file["input"]
        features = extract(file["path"]) if name in (*SAMPLE_INPUTS, "logits") and file["path"] != "-" else None
        source = {"path": file["path"], "modality": extractor.modality, "value_range": value_range}
        sources.setdefault(name, []).append(
            None if features is None else source | {"rows": len(features), "names": features.names}
        )
        if features is None:
            files.append(file)
        elif name == "logits":
            add_array(name, get_logits(features))
        else:
            shards.setdefault(name, []).append(features)
            add_array(name, features.values, feature_space=features.feature_space, row_names=features.names)
            if features.labels is not None and name != "other_generated":
                add_array(f"{name}_labels", features.labels)
    for name, input_shards in shards.items():
        check_value_ranges(name, input_shards)
    if files == request["files"]:
        raise ValueError(NOTHING_EXTRACTED_MESSAGE)
    (directory / "sources.json").write_text(json.dumps(sources))
    return files


def describe_rows(request: dict[str, Any], directory: Path) -> dict[str, Any]:
    """Returns the evidence of request, with the names, texts and thumbnails of its rows."""

    def reopen_source(file: dict[str, Any]) -> Features:
        source = open_source(file["path"], Path(file["path"]), file["modality"], file["value_range"], with_labels=False)
        return Features(np.zeros((file["rows"], 1)), "", file["names"], source=source)

    sources = json.loads((directory / "sources.json").read_bytes())
    members = {name: list(map(reopen_source, sources[name])) for name in request["evidence"] if all(sources[name])}
    EvidenceSource.from_samples(members, copy_generated=False).describe_result(request, None)
    return dict(request["evidence"])


def main() -> None:
    directory = Path(sys.argv[1])
    warnings.formatwarning = lambda message, *_, **__: f"genscore: warning: {message}\n"
    reply: dict[str, Any]
    try:
        request = json.loads((directory / "request.json").read_bytes())
        if "evidence" in request:
            reply = {"evidence": describe_rows(request, directory)}
        else:
            reply = {"files": extract_files(request, directory)}
    except (ValueError, OSError, ImportError) as error:
        reply = {"error": str(error)}
    except KeyboardInterrupt:
        reply = {"error": "interrupted"}
    (directory / "reply.json").write_text(json.dumps(reply))


if __name__ == "__main__":
    main()
