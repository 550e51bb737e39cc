"""The construction of an Extractor from a name, a model id, a directory or a callable."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from .extractor import Extractor, Modality
from .imports import defer_package_init

ExtractorSpec = str | os.PathLike[str] | Callable[..., Any] | Extractor

DEFAULT_EXTRACTOR = "inception"
# The models behind the published FD-DINOv2, CMMD and MAUVE, and sentence-transformers' best general English model.
_PINNED_MODELS = {
    "dinov2": "facebook/dinov2-large@47b73eefe95e8d44ec3623f8890bd894b6ea2d6c",
    "clip": "openai/clip-vit-large-patch14-336@ce19dc912ca5cd21c8a653c79e251e808ccabcd1",
    "gpt2": "openai-community/gpt2-large@32b71b12589c2f8d625668d2335a01cac3249519",
    "sentence": "sentence-transformers/all-mpnet-base-v2@e8c3b32edf5434bc2275fc9bab85f82640a19130",
}


def load_extractor(
    model: str | os.PathLike[str] | Callable[..., Any] = DEFAULT_EXTRACTOR,
    *,
    weights: str | os.PathLike[str] | None = None,
    preprocessing: str | None = None,
    device: Any = None,
    precision: str | None = None,
    batch_size: int | None = None,
    feature_space: str | None = None,
    modality: Modality | None = None,
) -> Extractor:
    """Loads a network, for use as `extractor` in score, run and extract_features.

    Args:
        model: "inception", "dinov2", "clip", "sentence" or "gpt2"; a Hugging Face or timm model id, optionally with
            @revision; a model's directory; or a callable from a batch to its features.
        weights: For "inception", the weights file or its directory. By default it is downloaded.
        preprocessing: For "inception", "torch-fidelity" (the default), "pytorch-fid" or "clean-fid".
        device: By default this process's GPU, if it has one.
        precision: "float32" or "float16". The default is "float32".
        batch_size: The number of samples in one call of the network.
        feature_space: For a callable, the text that identifies its features.
        modality: For a callable, whether it takes an "image" batch, "text", or "raw" batches as they are given.
    """
    options = {"weights": weights, "preprocessing": preprocessing, "precision": precision}
    options |= {"feature_space": feature_space, "modality": modality}
    applicable = ["precision", "weights", "preprocessing"] if model == "inception" else ["precision"]
    for option, value in options.items():
        if value is not None and option not in (["feature_space", "modality"] if callable(model) else applicable):
            raise ValueError(f"{option}: does not apply to the extractor {model!r}; omit it")
    if modality not in (None, "image", "text", "raw"):
        raise ValueError(f"modality: is {modality!r}; it must be one of image, text, raw")
    if batch_size is not None and batch_size < 1:
        raise ValueError(f"batch_size: is {batch_size}; it must be at least 1")

    extractor: Extractor
    with explain_missing_extras():
        import torch

        from .devices import select_device

        # Building a network draws random weights, which must not advance a training run's generator.
        with torch.random.fork_rng(devices=[]):
            if callable(model):
                from .callables import CallableExtractor

                extractor = CallableExtractor(model, feature_space, modality, device)
            elif model == "inception":
                # Its __init__ imports torchvision, which takes as long as PyTorch, and which the network does not use.
                defer_package_init("torch_fidelity")
                from .inception import InceptionExtractor

                path = None if weights is None else Path(weights)
                extractor = InceptionExtractor(path, preprocessing, select_device(device), precision)
            else:
                extractor = _load_hub_model(model, select_device(device), precision)
    extractor.batch_size = batch_size or extractor.batch_size
    return extractor


def resolve_extractor(spec: ExtractorSpec) -> Extractor:
    if isinstance(spec, Extractor):
        return spec
    if isinstance(spec, str) and (spec == DEFAULT_EXTRACTOR or spec in _PINNED_MODELS or not os.path.isdir(spec)):
        return _load_named_extractor(spec)
    if not isinstance(spec, str | os.PathLike) and not callable(spec):
        raise TypeError(f"extractor: is {spec!r}; pass a name such as 'inception', a model id, a path or a callable")
    return load_extractor(spec)


@contextmanager
def explain_missing_extras() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name is None:
            raise
        raise ModuleNotFoundError(
            f"extracting features needs the module {error.name}; run pip install 'genscore[images]' for images, "
            "or pip install 'genscore[text]' for text",
            name=error.name,
        ) from error


# A training loop that names its extractor at each step loads it once.
@lru_cache(maxsize=1)
def _load_named_extractor(name: str) -> Extractor:
    return load_extractor(name)


def _load_hub_model(model: str | os.PathLike[str], device: Any, precision: str | None) -> Extractor:
    import transformers

    from .devices import select_dtype
    from .hub import hide_progress_unless_interactive, resolve_model

    dtype = select_dtype(precision)
    source = resolve_model(_PINNED_MODELS.get(model, model) if isinstance(model, str) else os.path.abspath(model))
    with hide_progress_unless_interactive():
        if type(source.config) in transformers.IMAGE_PROCESSOR_MAPPING:
            from .image_models import load_image_model

            return load_image_model(source, device, dtype)
        from .text_models import load_text_model

        return load_text_model(source, device, dtype)
