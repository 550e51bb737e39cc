"""The base class of extractors."""

from typing import TYPE_CHECKING, Any, Literal

from .._arrays import Array

if TYPE_CHECKING:
    import torch

    from .decoding import Transform

Modality = Literal["image", "text", "raw"]


class Extractor:
    """A loaded network with its preprocessing. Create one with load_extractor."""

    feature_space: str
    modality: Modality | None = "image"
    """None if it depends on the input."""
    device: "torch.device"
    dtype: "torch.dtype | None" = None
    batch_size: int
    is_cacheable = True
    """Whether feature_space determines the features."""
    transform: "Transform | None" = None
    """The part of the preprocessing that runs on the CPU, on each PIL image."""
    is_transform_lightweight = True
    """Whether a worker process can run transform with only NumPy and Pillow."""
    pads_batches = False
    """Whether a partial batch is padded to batch_size."""

    def __repr__(self) -> str:
        return f"Extractor({self.feature_space!r})"

    def preprocess(self, images: "torch.Tensor") -> "torch.Tensor":
        """Converts stacked outputs of transform, or N × H × W × 3 bytes, to the network's input. Both are on device."""
        return images

    def forward(self, batch: Any) -> Any:
        """Returns a row of features for each preprocessed image or text of batch."""
        raise NotImplementedError

    def compute_logits(self, features: Array) -> Array | None:
        return None


def format_feature_space(model: str, weights: str, preprocessing: str) -> str:
    return f"{model}; weights: {weights}; preprocessing: {preprocessing}"
