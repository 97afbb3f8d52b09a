"""Small before and after pictures of an item's worst slices, kept for the report."""

import base64
import heapq
import io
from pathlib import Path

import numpy as np
from PIL import Image

from ..files.versioned import read_json, to_json
from ..results import Result

MOST_SLICES = 12
LONGEST_SIDE = 512
MARK_WIDTH = 6
MARK_COLOUR = (255, 150, 0)


class Previews:
    """Keeps the slices of most concern as they go by, already reduced."""

    def __init__(self) -> None:
        self._worst: list[tuple[float, int, list[np.ndarray], np.ndarray, bool]] = []

    def offer(self, index: int, concern: float, before: np.ndarray, result: Result) -> None:
        if len(self._worst) == MOST_SLICES:
            if (concern, -index) < self._worst[0][:2]:
                return
            heapq.heappop(self._worst)
        step = max(1, max(before.shape) // (2 * LONGEST_SIDE))
        pair = [image[::step, ::step].astype(np.float32) for image in (before, result.restored)]
        lines = np.flatnonzero(result.damage.lines) / len(result.damage.lines)
        heapq.heappush(self._worst, (concern, -index, pair, lines, result.damage.along_rows))

    def save(self, path: Path) -> None:
        pictures = {str(-index): _pictures(*rest) for _, index, *rest in sorted(self._worst)}  # type: ignore[arg-type]
        path.write_bytes(to_json("previews", pictures))


def load_previews(path: Path) -> dict[str, list[str]]:
    """Two base64 JPEGs for each slice number, or nothing if the file was lost."""
    try:
        return read_json(path, "previews")
    except (OSError, ValueError):
        return {}


def _pictures(pair: list[np.ndarray], lines: np.ndarray, along_rows: bool) -> list[str]:
    """Both at one contrast, with the repaired lines marked at the edge of the first."""
    sample = pair[1][::4, ::4]
    sample = sample[np.isfinite(sample)]
    low, high = np.percentile(sample, (0.5, 99.8)).tolist() if sample.size else (0, 1)
    pictures = []
    for image in pair:
        grey = np.fmin(np.fmax((image - low) * (255 / (high - low or 1)), 0), 255)
        picture = Image.fromarray(grey.astype(np.uint8))
        picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Image.Resampling.BOX)
        pictures.append(picture)
    marked = np.array(pictures[0].convert("RGB"))
    edge = marked[:, :MARK_WIDTH] if along_rows else marked[:MARK_WIDTH].swapaxes(0, 1)
    edge[np.minimum(np.rint(lines * len(edge)), len(edge) - 1).astype(int)] = MARK_COLOUR
    return [_jpeg(picture) for picture in (Image.fromarray(marked), pictures[1])]


def _jpeg(picture: Image.Image) -> str:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=70)
    return base64.b64encode(buffer.getvalue()).decode()
