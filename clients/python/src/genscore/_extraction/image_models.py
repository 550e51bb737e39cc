"""Image encoders from transformers and timm."""

from functools import partial
from typing import Any

import torch
import transformers
from PIL import Image
from torch import Tensor
from transformers.image_utils import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD, OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from .._arrays import Array
from .extractor import Extractor, format_feature_space
from .hub import ModelSource
from .resize import resize_bytes, resize_center_square

_DINOV2_SIZE = 224


class _ImageEncoder(Extractor):
    def __init__(self, source: ModelSource, loader: Any, device: torch.device, dtype: torch.dtype) -> None:
        self.device, self.dtype = device, dtype
        self.batch_size = 64 if device.type == "cuda" else 8
        self.pads_batches = device.type == "cuda"
        self._network, self._has_pooler = source.load_network(loader, device, dtype)

    def _normalize(self, images: Tensor, mean: list[float], std: list[float]) -> Tensor:
        images = (images / 255 - torch.tensor(mean, device=self.device)) / torch.tensor(std, device=self.device)
        return images.permute(0, 3, 1, 2)


class DinoV2Extractor(_ImageEncoder):
    """The features of FD-DINOv2 (Stein et al., 2023)."""

    def __init__(self, source: ModelSource, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(source, transformers.AutoModel, device, dtype)
        self.transform = partial(resize_bytes, size=_DINOV2_SIZE)
        self.feature_space = format_feature_space("dinov2 class token", source.weights, "dgm-eval")

    def preprocess(self, images: Tensor) -> Tensor:
        return self._normalize(images, IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)

    def forward(self, batch: Tensor) -> Any:
        return self._network(pixel_values=batch.to(self.dtype)).pooler_output


class ClipExtractor(_ImageEncoder):
    """The features of CMMD (Jayasumana et al., 2024)."""

    def __init__(self, source: ModelSource, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(source, transformers.CLIPModel, device, dtype)
        self.transform = partial(resize_center_square, size=source.config.vision_config.image_size)
        self.feature_space = format_feature_space("clip image embedding, unit length", source.weights, "cmmd")

    def preprocess(self, images: Tensor) -> Tensor:
        return self._normalize(images, OPENAI_CLIP_MEAN, OPENAI_CLIP_STD)

    def forward(self, batch: Tensor) -> Tensor:
        pooled = self._network.vision_model(pixel_values=batch.to(self.dtype)).pooler_output
        return torch.nn.functional.normalize(self._network.visual_projection(pooled).float(), dim=1)


class PooledImageExtractor(_ImageEncoder):
    """Any other image model's pooled output, after the preprocessing that it was published with."""

    is_transform_lightweight = False

    def __init__(self, source: ModelSource, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(source, transformers.AutoModel, device, dtype)
        self._network = getattr(self._network, "vision_model", self._network)
        self._processor = source.load(transformers.AutoImageProcessor)
        self.transform = self._process_image
        model = f"{getattr(source.config, 'architecture', source.config.model_type)} pooled output"
        self.feature_space = format_feature_space(model, source.weights, "the model's own")

    def forward(self, batch: Tensor) -> Any:
        output = self._network(pixel_values=batch.to(self.dtype))
        if self._has_pooler and output.get("pooler_output") is not None:
            return output.pooler_output
        states = output.last_hidden_state
        # A transformer's class token, or the mean of a feature map.
        return states[:, 0] if states.ndim == 3 else states.mean((2, 3))

    def _process_image(self, image: Image.Image) -> Array:
        pixels: Array = self._processor(image, return_tensors="pt")["pixel_values"][0].numpy()
        return pixels


def load_image_model(source: ModelSource, device: torch.device, dtype: torch.dtype) -> Extractor:
    classes = {"dinov2": DinoV2Extractor, "dinov2_with_registers": DinoV2Extractor, "clip": ClipExtractor}
    return classes.get(source.config.model_type, PooledImageExtractor)(source, device, dtype)
