"""The pipeline from a Source's chunks to rows of features."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm.auto import tqdm

from .._arrays import Array, convert_to_numbers
from .extractor import Extractor, Modality
from .source import Source, iter_batches

# Fewer files do not repay the start of the worker processes.
_MIN_FILES_FOR_PROCESSES = 1000


def compute_features(name: str, source: Source, extractor: Extractor, modality: Modality, progress: bool) -> Array:
    """Returns a row of float32 features for each sample, in the order of source.iter_chunks."""
    # A bytearray grows in place, whereas concatenating the blocks at the end would double the peak memory.
    content, widths = bytearray(), set()

    def append_rows(output: Any) -> None:
        rows = convert_to_numbers("the extractor's output", output).reshape(len(output), -1)
        widths.add(rows.shape[1])
        content.extend(rows.astype(np.float32, copy=False).tobytes())

    with ExitStack() as stack:
        batches: Iterable[Any] = source.iter_chunks()
        if modality == "image":
            batches = _rebatch(stack.enter_context(closing(_iter_images(source, extractor))), extractor.batch_size)
        elif modality == "text":
            batches = iter_batches((text for chunk in batches for text in chunk), extractor.batch_size)
        bar = tqdm(desc=f"extracting {name}", total=source.row_count, leave=False, delay=0.3, disable=not progress)
        stack.enter_context(bar)
        # Each output is copied only once the next batch is ready, so that the GPU works in the meantime.
        output = None
        for batch in batches:
            if output is not None:
                append_rows(output)
            output = _run_network(extractor, batch, modality)
            bar.update(len(output))
        if output is None:
            raise ValueError(f"{name}: has no samples; an iterator can be read only once")
        append_rows(output)
    if len(widths) > 1:
        raise ValueError(f"extractor: returned rows of {sorted(widths)} values for {name}; they must have one size")
    return np.frombuffer(content, np.float32).reshape(-1, *widths)


def _iter_images(source: Source, extractor: Extractor) -> Generator[Tensor, None, None]:
    """Yields preprocessed images on the extractor's device."""
    from PIL import Image

    from . import decoding, workers
    from .image_files import ImageFiles

    def load_chunk(chunk: Any) -> list[Tensor]:
        if isinstance(chunk, list):
            arrays, locations = decode(chunk, extractor.transform)
            clipped_locations.extend(locations[:1])
        elif extractor.transform:
            arrays = decoding.stack_equal_shapes(map(extractor.transform, map(Image.fromarray, chunk.cpu().numpy())))
        else:
            return [chunk]
        tensors = [torch.from_numpy(array) for array in arrays]
        if not is_cuda:
            return tensors
        with torch.cuda.device(extractor.device):
            return [tensor.pin_memory() for tensor in tensors]

    clipped_locations: list[str] = []
    is_cuda = extractor.device.type == "cuda"
    worker_count = workers.get_worker_count()
    decode: workers.Decoder = decoding.decode_images
    with ExitStack() as stack:
        if isinstance(source, ImageFiles) and _prefers_processes(source, extractor):
            decode = stack.enter_context(workers.start_decoder_processes(worker_count))
        chunks = stack.enter_context(closing(workers.map_in_threads(load_chunk, source.iter_chunks(), worker_count)))
        for tensors in chunks:
            for images in tensors:
                yield extractor.preprocess(images.to(extractor.device, non_blocking=is_cuda))
    if clipped_locations:
        decoding.warn_of_clipping(min(clipped_locations))


def _prefers_processes(source: Source, extractor: Extractor) -> bool:
    """Threads contend for the global interpreter lock, which matters only when a GPU runs the network."""
    is_large = source.row_count is None or source.row_count >= _MIN_FILES_FOR_PROCESSES
    return is_large and extractor.device.type != "cpu" and extractor.is_transform_lightweight


def _rebatch(chunks: Iterable[Tensor], batch_size: int) -> Iterator[Tensor]:
    """Regroups images into batches of batch_size. A batch ends early where the images' shape changes."""
    pending: list[Tensor] = []
    for chunk in chunks:
        if pending and pending[0].shape[1:] != chunk.shape[1:]:
            yield torch.cat(pending)
            pending = []
        while len(chunk):
            free_count = batch_size - sum(map(len, pending))
            pending.append(chunk[:free_count])
            chunk = chunk[free_count:]
            if len(pending[-1]) == free_count:
                yield torch.cat(pending)
                pending = []
    if pending:
        yield torch.cat(pending)


def _run_network(extractor: Extractor, batch: Any, modality: Modality) -> Any:
    row_count = None if modality == "raw" else len(batch)
    is_padded = extractor.pads_batches and len(batch) < extractor.batch_size
    if is_padded:
        batch = torch.cat([batch, batch.new_zeros(extractor.batch_size - len(batch), *batch.shape[1:])])
    with _suspend_training_settings(extractor.device):
        output = extractor.forward(batch)
    if not isinstance(output, Tensor):
        output = convert_to_numbers("the extractor's output", output)
    if not output.ndim or (row_count and len(output) != len(batch)):
        raise ValueError(f"extractor: returned shape {tuple(output.shape)} for {len(batch)} samples; return a row each")
    return output[:row_count]


@contextmanager
def _suspend_training_settings(device: torch.device) -> Iterator[None]:
    """Disables gradients, autocast, and cuDNN's autotuning, with which each rank would round differently."""
    is_autotuning, torch.backends.cudnn.benchmark = torch.backends.cudnn.benchmark, False
    try:
        with torch.no_grad(), torch.autocast(device.type, enabled=False):
            yield
    finally:
        torch.backends.cudnn.benchmark = is_autotuning
