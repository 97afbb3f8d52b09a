"""Choosing a device, and moving pixels to and from it."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache

import numpy as np
import torch
from torch import Tensor


@cache
def pick_device(name: str) -> torch.device:
    """The named device, or the best one present for "auto"."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        return torch.device(next(kind for kind, found in present.items() if found))
    if not present[name]:
        raise ValueError(f"the device {name!r} is not available on this machine")
    return torch.device(name)


def describe(device: torch.device) -> str:
    return f"CUDA ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else device.type.upper()


def half_precision(device: torch.device) -> AbstractContextManager[object]:
    """A context in which networks run in bfloat16, if this device is faster so. They are trained that way."""
    return torch.autocast(device.type, torch.bfloat16) if _has_bfloat16(device) else nullcontext()


@cache
def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cpu":
        return torch.cpu._is_avx512_bf16_supported()
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def pixel_budget(device: torch.device) -> int:
    """Pixels to work on at once: a CPU is fastest within its cache, and a GPU when it is kept full."""
    return {"cuda": 2**25, "mps": 2**22}.get(device.type, 2**19)


def upload(pixels: np.ndarray, device: torch.device) -> Tensor:
    """Intensities as float32 on `device`, with NaN for every value that is not finite."""
    travels_as = np.uint8 if pixels.dtype == np.uint8 else np.float32
    tensor = torch.from_numpy(np.require(pixels, travels_as, ["C", "W"])).to(device).float()
    return tensor.nan_to_num(torch.nan, torch.nan, torch.nan) if pixels.dtype.kind == "f" else tensor


def download(tensor: Tensor) -> np.ndarray:
    return tensor.cpu().numpy()


def cast(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Floats in the user's dtype, rounded if that holds integers."""
    if dtype.kind == "f":
        return values.astype(dtype)
    # The largest 32-bit and 64-bit integers round up in float32, and would wrap.
    largest = np.nextafter(np.float32(np.iinfo(dtype).max), np.float32(0))
    return np.rint(np.minimum(values, largest)).astype(dtype)
