"""Drawing the report's small pictures."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from pydantic import BaseModel

from ...lines import runs

LONGEST_SIDE = 512
CONTRAST_PERCENTILES = (0.5, 99.8)
MARK_WIDTH = 6
ORANGE, GREEN, RED, BLUE = (255, 150, 0), (60, 230, 120), (255, 70, 90), (40, 90, 200)
VEIL_BLUR = 0.02  # Of the picture's longer side.


class Picture(BaseModel):
    """`data` is a file of the type `format`, in base64."""

    caption: str
    format: str = "jpeg"
    data: str

    @classmethod
    def of(cls, caption: str, image: Image.Image) -> "Picture":
        file, format = io.BytesIO(), "png" if image.mode == "1" else "jpeg"
        image.save(file, format, quality=75, subsampling=0)
        return cls(caption=caption, format=format, data=base64.b64encode(file.getvalue()).decode())


def at_one_contrast(planes: Sequence[np.ndarray], field: np.ndarray, size: tuple[int, int]) -> list[Image.Image]:
    """Pictures of this (width, height), with the contrast that suits the last plane within the field."""
    sample = planes[-1][::2, ::2][field[::2, ::2]]
    sample = sample[np.isfinite(sample)]
    low, high = np.percentile(sample, CONTRAST_PERCENTILES).tolist() if sample.size else (0, 1)
    greys = (np.fmin(np.fmax((plane - low) * (255 / (high - low or 1)), 0), 255) for plane in planes)
    return [Image.fromarray(grey.astype(np.uint8)).resize(size, Image.Resampling.BOX).convert("RGB") for grey in greys]


def fitted(width: float, height: float, longest: float) -> tuple[int, int]:
    scale = longest / max(width, height)
    return max(1, round(width * scale)), max(1, round(height * scale))


def with_outside_veiled(picture: Image.Image, field: np.ndarray) -> Image.Image:
    """What is no part of the scan is tinted, and blurred because a caption may name the patient."""
    inside = Image.fromarray(field).resize(picture.size)
    blurred = picture.filter(ImageFilter.GaussianBlur(VEIL_BLUR * max(picture.size)))
    return Image.composite(picture, Image.blend(blurred, Image.new("RGB", picture.size, BLUE), 0.5), inside)


def with_lines_marked(picture: Image.Image, lines: np.ndarray, *, along_rows: bool) -> Image.Image:
    """The flagged rows or columns get a mark at the edge, where it hides no tissue."""
    pixels = np.array(picture)
    edge = pixels[:, :MARK_WIDTH] if along_rows else pixels[:MARK_WIDTH].swapaxes(0, 1)
    edge[np.flatnonzero(lines) * len(edge) // len(lines)] = ORANGE
    return Image.fromarray(pixels)


def draw_line(picture: Image.Image, heights: np.ndarray, unsure: np.ndarray) -> None:
    """`heights` has a share of the picture's height for each column, or NaN."""
    across = (np.arange(len(heights)) + 0.5) / len(heights)
    points = np.stack([across, heights], 1) * picture.size - 0.5
    for colour, shown in ((GREEN, ~unsure), (RED, unsure)):
        _, starts, stops = runs((shown & np.isfinite(heights))[None])
        for start, stop in zip(starts, stops, strict=True):
            ImageDraw.Draw(picture).line(points[start:stop].ravel().tolist(), colour)
