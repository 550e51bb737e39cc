"""The Inception-v3 network of FID, KID and the Inception Score."""

import pickle
import warnings
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torch_fidelity.feature_extractor_inceptionv3 import URL_INCEPTION_V3, BasicConv2d, FeatureExtractorInceptionV3

from .._arrays import Array
from .cache import hash_file
from .devices import select_dtype
from .extractor import Extractor, format_feature_space
from .resize import resize_float_channels

PREPROCESSING_MODES = ("torch-fidelity", "pytorch-fid", "clean-fid")
_SIZE = 299
# torch-fidelity and pytorch-fid publish the same weights, under two names.
_FID_WEIGHTS_SHA256 = "6726825d0af5f729cebd5821db510b11b1cfad8faad88a03f1befd49fb9129b2"
_FID_WEIGHTS_PATTERN = "*inception-2015-12-05-6726825d.pth"


class InceptionExtractor(Extractor):
    def __init__(
        self, weights: Path | None, preprocessing: str | None, device: torch.device, precision: str | None
    ) -> None:
        self._mode = preprocessing or PREPROCESSING_MODES[0]
        if self._mode not in PREPROCESSING_MODES:
            raise ValueError(f"preprocessing: is {preprocessing!r}; it must be one of {', '.join(PREPROCESSING_MODES)}")
        if self._mode == "clean-fid":
            self.transform = partial(resize_float_channels, size=_SIZE)
        is_cuda = device.type == "cuda"
        self.device = device
        self.dtype = select_dtype(precision)
        self.batch_size = 128 if is_cuda else 8
        # cuDNN chooses its algorithm, and so its rounding, by the batch size. Equal images must get equal features.
        self.pads_batches = is_cuda

        path = find_weights(weights, "pass its path as weights, or choose another extractor, such as dinov2")
        digest = hash_file(path)
        is_published = digest == _FID_WEIGHTS_SHA256
        if not is_published and weights is None:
            message = f"{path} does not have the SHA-256 of the published FID weights; delete it to download them"
            warnings.warn(message, UserWarning, stacklevel=2)
        description = f"{'inception-2015-12-05' if is_published else 'custom'} sha256:{digest[:16]}"
        self.feature_space = format_feature_space("inception-v3 pool3", description, self._mode)

        *layers, classifier = _load_network(path, is_published).children()
        self._classifier_weights: Array = classifier.weight.numpy()
        self._network = nn.Sequential(*layers, nn.Flatten()).to(device, self.dtype, memory_format=torch.channels_last)

    def preprocess(self, images: Tensor) -> Tensor:
        if self._mode == "pytorch-fid":
            return 2 * nn.functional.interpolate(images.permute(0, 3, 1, 2) / 255, (_SIZE, _SIZE), mode="bilinear") - 1
        if self._mode == "torch-fidelity":
            images = _resize_axis(_resize_axis(images, 1), 2)
        return (images / 128).sub_(1).permute(0, 3, 1, 2)

    def forward(self, batch: Tensor) -> Tensor:
        features: Tensor = self._network(batch.to(self.dtype, memory_format=torch.channels_last))
        return features

    def compute_logits(self, features: Array) -> Array:
        # The published Inception Score omits the classifier's bias.
        return features @ self._classifier_weights.T


def _resize_axis(images: Tensor, axis: int) -> Tensor:
    """Is TensorFlow 1's bilinear resize, which has no half-pixel offset, along one axis of N × H × W × 3 images.

    torch-fidelity's own function gathers four corners from a float copy of the images, which is several times slower.
    """
    length = images.shape[axis]
    coordinates = torch.arange(_SIZE, device=images.device) * (length / _SIZE)
    indices = coordinates.long()
    lower = images.index_select(axis, indices).float()
    upper = images.index_select(axis, (indices + 1).clamp_(max=length - 1)).float()
    return lower.lerp_(upper, coordinates.frac().view(-1, *[1] * (3 - axis)))


def find_weights(weights: Path | None, remedy: str) -> Path:
    """Returns a file or a directory's weights; by default those in PyTorch's cache, downloaded if need be.

    remedy ends the error message of a failed download.
    """
    if weights and not weights.is_dir():
        return weights
    directory = weights or Path(torch.hub.get_dir(), "checkpoints")
    if paths := sorted(directory.glob(_FID_WEIGHTS_PATTERN)):
        return paths[-1]
    if weights:
        raise FileNotFoundError(f"weights: {weights} has no {_FID_WEIGHTS_PATTERN}; pass the file's own path")
    path = directory / URL_INCEPTION_V3.rpartition("/")[2]
    try:
        directory.mkdir(parents=True, exist_ok=True)
        torch.hub.download_url_to_file(URL_INCEPTION_V3, str(path), hash_prefix=_FID_WEIGHTS_SHA256)
    except (OSError, RuntimeError) as error:
        raise OSError(
            f"cannot download the FID weights from {URL_INCEPTION_V3} ({error}); "
            f"copy that file to {directory}, {remedy}"
        ) from error
    return path


def _load_network(path: Path, is_published: bool) -> nn.Module:
    """Returns torch-fidelity's network, with each batch normalization folded into its convolution."""
    try:
        # torch-fidelity unpickles the file without restriction, so first check that an unknown one holds only tensors.
        if not is_published:
            torch.load(path, map_location="cpu", weights_only=True)
        network: nn.Module = FeatureExtractorInceptionV3("inception", ["2048"], str(path))
    except (pickle.UnpicklingError, RuntimeError, EOFError, TypeError) as error:
        raise ValueError(f"weights: {path} is not a state dict of the FID network ({str(error)[:200]})") from error
    for block in network.modules():
        if isinstance(block, BasicConv2d):
            block.conv, block.bn = fuse_conv_bn_eval(block.conv, block.bn), nn.Identity()
    return network
