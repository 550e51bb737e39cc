"""Extractors that the caller supplies."""

import hashlib
from collections.abc import Callable
from types import CodeType
from typing import Any

import torch
from torch import Tensor, nn

from .cache import hash_values
from .devices import select_device
from .extractor import Extractor, Modality, format_feature_space


class CallableExtractor(Extractor):
    """Passes images as N × 3 × H × W uint8 tensors, texts as lists, and raw batches as they are."""

    batch_size = 64
    is_cacheable = False

    def __init__(
        self, function: Callable[..., Any], name: str | None, modality: Modality | None, device: Any = None
    ) -> None:
        self._function, self.modality = function, modality
        owner = getattr(function, "__self__", function)
        self._module = owner if isinstance(owner, nn.Module) else None
        parameter = None if self._module is None else next(self._module.parameters(), None)
        self.device = select_device(device or ("cpu" if parameter is None else parameter.device))
        self.feature_space = name or self._describe_function()

    def preprocess(self, images: Tensor) -> Tensor:
        return images.permute(0, 3, 1, 2).contiguous()

    def forward(self, batch: Any) -> Any:
        if isinstance(batch, Tensor) and self._module is not None:
            batch = batch.to(self.device)
        # In training mode dropout would be random, and batch normalization would learn from the samples.
        modules = [] if self._module is None else [module for module in self._module.modules() if module.training]
        for module in modules:
            module.training = False
        try:
            return self._function(batch)
        finally:
            for module in modules:
                module.training = True

    def _describe_function(self) -> str:
        name = getattr(self._function, "__name__", type(self._function).__name__)
        weights = "unknown"
        if self._module is not None:
            digest = hashlib.sha256()
            for tensor in self._module.state_dict().values():
                if isinstance(tensor, Tensor):
                    digest.update(tensor.cpu().contiguous().reshape(-1).view(torch.uint8).numpy().data)
            weights = f"sha256:{digest.hexdigest()[:16]}"
        elif code := getattr(self._function, "__code__", None):
            name += f" (code {_hash_code(code)[:8]})"
        return format_feature_space(f"callable {name}", weights, "the callable's own")


def _hash_code(code: CodeType) -> str:
    # The order of a frozenset differs between processes.
    constants = [
        _hash_code(constant) if isinstance(constant, CodeType) else constant
        for constant in code.co_consts
        if not isinstance(constant, frozenset)
    ]
    return hash_values(code.co_code, code.co_names, constants)
