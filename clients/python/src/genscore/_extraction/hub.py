"""Models on the Hugging Face Hub or in a directory, pinned by revision or by hash."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError

from .._progress import is_interactive
from .cache import hash_file_contents
from .listing import list_directory

# The weights, the configuration, the tokenizer and the image processor.
_MODEL_FILE_SUFFIXES = (".safetensors", ".bin", ".json", ".model", ".txt")


@dataclass(frozen=True)
class ModelSource:
    location: str
    """A model id or a directory."""
    revision: str | None
    weights: str
    """Identifies the weights in a feature space."""
    config: Any

    def load(self, loader: Any, **options: Any) -> Any:
        """Calls from_pretrained of a transformers class. A model's own code is never run."""
        return loader.from_pretrained(self.location, revision=self.revision, trust_remote_code=False, **options)

    def has_file(self, name: str) -> bool:
        if self.revision is None:
            return Path(self.location, name).is_file()
        try:
            hf_hub_download(self.location, name, revision=self.revision)
        except EntryNotFoundError:
            return False
        return True

    def load_network(self, loader: Any, device: torch.device, dtype: torch.dtype | None) -> tuple[Any, bool]:
        """Returns the network, and whether the weights include its pooling layer."""
        # transformers would report every unused classification head.
        verbosity = transformers.logging.get_verbosity()
        transformers.logging.set_verbosity_error()
        try:
            network, loading_info = self.load(loader, dtype=dtype, output_loading_info=True)
        finally:
            transformers.logging.set_verbosity(verbosity)
        # Missing weights are initialized at random, and would give other features in each process.
        missing_keys = [key for key in loading_info["missing_keys"] if not key.endswith("num_batches_tracked")]
        if required_keys := sorted(key for key in missing_keys if not key.startswith("pooler.")):
            raise ValueError(f"extractor: {self.location} has no weights for {required_keys[0]}; use a callable")
        return network.to(device).eval(), not missing_keys


@contextmanager
def hide_progress_unless_interactive() -> Iterator[None]:
    """Keeps transformers' "Loading weights" bar out of log files."""
    if is_interactive():
        yield
        return
    previous_hook = transformers.logging.set_tqdm_hook(
        lambda factory, arguments, keywords: factory(*arguments, **keywords | {"disable": True})
    )
    try:
        yield
    finally:
        transformers.logging.set_tqdm_hook(previous_hook)


def resolve_model(model: str) -> ModelSource:
    """Resolves a directory, a model id, or id@revision."""
    if Path(model).is_dir():
        directory = Path(model).absolute()
        if not (directory / "config.json").is_file():
            raise ValueError(f"extractor: {model} has no config.json; pass a directory that save_pretrained wrote")
        names = sorted(name for name in list_directory(directory) if name.endswith(_MODEL_FILE_SUFFIXES))
        location, revision, weights = model, None, f"sha256:{hash_file_contents(str(directory), names)[:16]}"
    else:
        location, _, requested_revision = model.partition("@")
        try:
            # The cache keeps each file under the hash of its commit.
            revision = Path(hf_hub_download(location, "config.json", revision=requested_revision or None)).parent.name
        except (OSError, ValueError) as error:
            raise ValueError(
                f"extractor: {model!r} is not a built-in name, a directory, or a model that the Hugging Face Hub "
                f"serves ({error})"
            ) from error
        weights = f"{location}@{revision}"
    config = transformers.AutoConfig.from_pretrained(location, revision=revision, trust_remote_code=False)
    return ModelSource(location, revision, weights, config)
