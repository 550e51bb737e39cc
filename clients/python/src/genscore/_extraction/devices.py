"""The choice of a device and a precision."""

import os

import torch

_DTYPES = {"float32": torch.float32, "float16": torch.float16}


def select_device(device: "str | torch.device | None") -> torch.device:
    if device is not None:
        try:
            return torch.empty(0, device=device).device
        except (RuntimeError, AssertionError) as error:
            raise ValueError(f"device: {device!r} is not available ({error})") from error
    if torch.cuda.is_available():
        # A launcher such as torchrun gives each process a GPU, which the script need not have made current.
        local_rank = int(os.environ.get("LOCAL_RANK", "0")) % torch.cuda.device_count()
        return torch.device("cuda", torch.cuda.current_device() or local_rank)
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def select_dtype(precision: str | None) -> torch.dtype:
    if precision is not None and precision not in _DTYPES:
        raise ValueError(f"precision: is {precision!r}; it must be one of {', '.join(_DTYPES)}")
    return _DTYPES[precision or "float32"]
