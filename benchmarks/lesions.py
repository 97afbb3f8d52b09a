"""Plant lesions in real scans, shade them, and measure how much of their contrast the repair keeps.

python benchmarks/lesions.py DATA
"""

import argparse
from pathlib import Path

import numpy as np
from cases import runs, shadow_cases, to_uint8
from scipy import ndimage

from napari_oct_repair import correct_shadows, find_membrane

# Height above the membrane, and radii down and across, in pixels; then the grey level as a percentile of the scan.
LESIONS = {"druse": (12, 5, 5, 98), "bright focus": (32, 2.5, 2.5, 99.9), "cyst": (45, 5, 5, 20)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    sums = {name: [] for name in LESIONS}
    for case in shadow_cases(parser.parse_args().data, False, 0, range(12, 25)):
        clean, membrane = case.clean.astype(float), find_membrane(case.clean)
        background, (row, column) = np.percentile(clean, 10), np.indices(clean.shape)
        dimmed, bright = (ndimage.gaussian_filter1d(scan - background, 8, axis=0) for scan in (case.damaged, clean))
        transmission = (dimmed / bright.clip(1)).clip(0.1, 1)
        without = correct_shadows(case.damaged, case.mask).restored.astype(float)
        for name, (height, down, across, percentile) in LESIONS.items():
            middles = [(band.start + band.stop) // 2 for band in runs(case.mask.any(0))]
            spots = [np.hypot((row - membrane[x] + height) / down, (column - x) / across) < 1 for x in middles]
            change = ndimage.gaussian_filter(np.any(spots, 0) * 1.0, 0.7) * (np.percentile(clean, percentile) - clean)
            restored = correct_shadows(to_uint8(case.damaged + change * transmission), case.mask).restored
            for spot in (spot for spot in spots if case.mask[spot].all() and abs(change[spot].mean()) > 20):
                sums[name].append(
                    [(image[spot].mean() / change[spot].mean()) for image in (restored - without, without - clean)]
                )
    print("| Lesion | Count | Contrast kept: mean | Tenth percentile | Without one: median | 95th percentile | Most |")
    print("|" + " --- |" * 7)
    for name, shares in sums.items():
        kept, invented = np.transpose(shares)
        figures = kept.mean(), np.percentile(kept, 10), np.median(invented), np.percentile(invented, 95), invented.max()
        print(f"| {name} | {len(kept)} |", " | ".join(f"{figure:.0%}" for figure in figures), "|")
