"""Time whole volumes on a CUDA device, from host memory to host memory, and compare them with the CPU's.

python benchmarks/gpu.py
"""

import sys
import time

import numpy as np
import torch

from napari_oct_repair import correct_shadows, correct_stripes
from napari_oct_repair.synthetic import shadowed_bscan, striped_angiogram

SLICES, DISTINCT = 512, 32

if __name__ == "__main__":
    if not torch.cuda.is_available():
        print("Skipped: there is no CUDA device.")
        sys.exit()
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    for correct, make, shape, derived in (
        (correct_stripes, striped_angiogram, (512, 512), "enhanced"),
        (correct_shadows, shadowed_bscan, (496, 512), "flattened"),
    ):
        stack = np.resize([make(seed, shape).damaged for seed in range(DISTINCT)], (SLICES, *shape))
        laps = []
        for _ in range(6):
            start = time.perf_counter()
            result = correct(stack, device="cuda")
            repaired = time.perf_counter()
            getattr(result, derived)
            laps.append((repaired - start, time.perf_counter() - start))
            share = result.defects.mean()
            del result
        repair, total = np.median(laps[1:], 0)
        gpu, cpu = (correct(stack[:DISTINCT], device=device).restored.astype(int) for device in ("cuda", "cpu"))
        print(
            f"{correct.__name__}, {stack.shape}, {share:.1%} defective: {repair:.2f} s, {total:.2f} s with .{derived}; "
            f"first call {laps[0][0]:.2f} s; {np.mean(abs(gpu - cpu) <= 1):.4%} of pixels within one level of the CPU's"
        )
