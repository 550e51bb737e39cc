"""torchmetrics metrics that genscore computes. Importing this module imports torch and torchmetrics."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from ._arrays import convert_to_numbers
from ._client import Client
from ._extraction.extract import extract_features
from ._extraction.extractor import Extractor
from ._extraction.features import Features
from ._extraction.loading import ExtractorSpec, explain_missing_extras, resolve_extractor
from ._extraction.source import STREAM_RANGE, ImageSize, ValueRange, add_channel_axis
from ._local import score
from ._replies import Result

__all__ = ["FrechetInceptionDistance", "Score"]

_INCEPTION_LAYERS = (64, 192, 768, 2048)


class Score(Metric):
    """Any fields of genscore's metrics, on the batches of all ranks.

    Args:
        fields: A field such as "frechet.distance", for which compute returns a tensor, or a list, for a dict of them.
        extractor: As in extract_features. Without it, the batches are features.
        value_range: The values of black and white in float images; by default (0, 1).
        reset_real_features: Whether reset discards the real samples too.
        options: Keywords of genscore.score, such as {"k": 3, "baseline": True}.
        client: The server that scores. By default the binary on this machine does.
        kwargs: The keywords of torchmetrics.Metric.
    """

    is_differentiable = False
    full_state_update = False

    real_features: list[Tensor]
    fake_features: list[Tensor]
    result: Result | None
    """The whole result of the last compute, with its warnings."""

    def __init__(
        self,
        fields: str | Sequence[str] = "frechet.distance",
        extractor: ExtractorSpec | None = None,
        *,
        value_range: ValueRange | None = None,
        reset_real_features: bool = True,
        options: Mapping[str, Any] | None = None,
        client: Client | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "dist_sync_fn": kwargs.get("dist_sync_fn") or _gather_features})
        self._is_scalar = isinstance(fields, str)
        self.fields = [fields] if isinstance(fields, str) else list(fields)
        if not self.fields or not all("." in field for field in self.fields):
            raise ValueError(f"fields: is {fields!r}; name each as METRIC.FIELD, such as 'frechet.distance'")
        self.extractor, self.value_range, self.reset_real_features = extractor, value_range, reset_real_features
        self.options, self.client, self.result = dict(options or {}), client, None
        self._loaded_extractor: Extractor | None = None
        self._grayscale_size: ImageSize | None = None
        self.add_state("real_features", [], dist_reduce_fx="cat")
        self.add_state("fake_features", [], dist_reduce_fx="cat")

    def update(self, imgs: Any, real: bool) -> None:
        """Adds a batch of real or generated samples. Their features are kept in host memory."""
        features = torch.tensor(convert_to_numbers("imgs", self._extract_batch(imgs)))
        state = self.real_features if real else self.fake_features
        # Metric.to moves the existing state, and one list cannot span devices.
        state.append(features.to(state[0].device) if state else features)

    def compute(self) -> Tensor | dict[str, Tensor]:
        """Scores the samples of all ranks. An undefined field is NaN."""
        real, generated = (self._join_state(state) for state in (self.real_features, self.fake_features))
        metrics = list(dict.fromkeys(field.partition(".")[0] for field in self.fields))
        if self.client is None:
            self.result = score(real, generated, metrics, progress=False, **self.options)
        else:
            self.result = self.client.score(real, generated, metrics, **self.options)
        values = {field: self._read_field(self.result, field) for field in self.fields}
        return values[self.fields[0]] if self._is_scalar else values

    def reset(self) -> None:
        kept_features = [] if self.reset_real_features else list(self.real_features)
        super().reset()
        self.real_features = kept_features

    def plot(self, val: Any = None, ax: Any = None) -> Any:
        """Plots one or several values, as torchmetrics' metrics do."""
        return self._plot(val, ax)

    def _load_extractor(self) -> Extractor | None:
        # Loading is deferred until each rank has selected its device.
        if self._loaded_extractor is None and self.extractor is not None:
            self._loaded_extractor = resolve_extractor(self.extractor)
        return self._loaded_extractor

    def _extract_batch(self, batch: Any) -> Any:
        if (extractor := self._load_extractor()) is None:
            return batch
        batch = add_channel_axis(batch, self._grayscale_size)
        features = extract_features(batch, extractor, value_range=self.value_range or STREAM_RANGE, progress=False)
        if features.source and features.source.grayscale_size:
            self._grayscale_size = features.source.grayscale_size
        return features.values

    def _join_state(self, state: list[Tensor] | Tensor) -> Any:
        if len(state) == 0:
            return None
        values = dim_zero_cat(state).cpu().numpy()
        extractor = self._load_extractor()
        return values if extractor is None else Features(values, extractor.feature_space, extractor=extractor)

    def _read_field(self, result: Result, field: str) -> Tensor:
        try:
            value = result[field]
        except KeyError:
            names = ", ".join(result.metrics[field.partition(".")[0]])
            raise ValueError(f"fields: the result has no {field!r}; that metric has {names}") from None
        return torch.tensor(torch.nan if value is None else value, dtype=self.dtype, device=self.device)


class FrechetInceptionDistance(Score):
    """Replaces torchmetrics.image.FrechetInceptionDistance, with its arguments, network and preprocessing.

    `client` and `options` are as in Score.
    """

    higher_is_better = False
    plot_lower_bound = 0.0
    # The attribute that torchmetrics.wrappers.FeatureShare replaces.
    feature_network = "inception"

    def __init__(
        self,
        feature: int | nn.Module = 2048,
        reset_real_features: bool = True,
        normalize: bool = False,
        input_img_size: tuple[int, int, int] = (3, 299, 299),
        feature_extractor_weights_path: str | None = None,
        antialias: bool = True,
        **kwargs: Any,
    ) -> None:
        # torchmetrics needs input_img_size only to allocate its covariance matrices.
        del input_img_size
        super().__init__("frechet.distance", reset_real_features=reset_real_features, **kwargs)
        self.normalize, self.used_custom_model = normalize, isinstance(feature, nn.Module)
        if isinstance(feature, nn.Module):
            self.inception = feature
        elif feature in _INCEPTION_LAYERS:
            from torchmetrics.image.fid import NoTrainInceptionV3

            with explain_missing_extras():
                from ._extraction.inception import find_weights
            remedy = "or pass its path as feature_extractor_weights_path"
            weights_path = feature_extractor_weights_path or str(find_weights(None, remedy))
            self.inception = NoTrainInceptionV3("inception-v3-compat", [str(feature)], weights_path, antialias)
        else:
            raise ValueError(f"feature: is {feature!r}; pass a torch.nn.Module, or one of {_INCEPTION_LAYERS}")

    def compute(self) -> Tensor | dict[str, Tensor]:
        states = self.real_features, self.fake_features
        row_counts = [len(state) if isinstance(state, Tensor) else sum(map(len, state)) for state in states]
        if min(row_counts) < 2:
            raise RuntimeError(f"FID needs 2 real and 2 generated samples, but has {row_counts[0]} and {row_counts[1]}")
        return Score.compute(self)

    def _extract_batch(self, batch: Any) -> Any:
        images = (batch * 255).byte() if self.normalize and not self.used_custom_model else batch
        with torch.no_grad():
            return torch.atleast_2d(self.inception(images))


def _gather_features(features: Tensor, group: Any = None) -> list[Tensor]:
    """Gathers host tensors with any backend. torchmetrics' default needs them on the GPU, and on every rank."""
    gathered: list[Any] = [None] * torch.distributed.get_world_size(group)
    torch.distributed.all_gather_object(gathered, features.cpu(), group)
    return [tensor for tensor in gathered if len(tensor)] or [features]
