import numpy as np
import pytest
from PIL import Image

from napari_oct_repair.editing.comparison import Comparison, Look
from napari_oct_repair.editing.figure import before_and_after, write_figure

GREY = Look(np.linspace((0, 0, 0, 1), (1, 1, 1, 1), 256), (0, 200), 1)


@pytest.mark.parametrize(
    ("spacing", "aspect", "bars"),
    [
        ((None, None), 1, {"100 px": 100 / 400}),
        ((15, 15), 1, {"1 mm": 1000 / 6000}),
        ((30, 7.5), 4, {"500 µm": 500 / 3000}),
        ((3.9, 11), 1, {"1 mm": 1000 / 4400, "50 µm": 50 / 390}),
    ],
)
def test_each_scale_bar_is_as_long_as_it_says(spacing, aspect, bars):
    image = np.zeros((100, 400))
    axes = before_and_after(Comparison(image, image, spacing, GREY, aspect)).axes[0]
    shares = [np.ptp(line.get_xydata(), axis=0).max() for line in axes.lines]
    assert dict(zip([label.get_text() for label in axes.texts], shares, strict=True)) == pytest.approx(bars)
    assert axes.bbox.height / axes.bbox.width == pytest.approx(aspect / 4)


def test_the_figure_shows_both_pictures_in_one_look_and_marks_the_repaired_lines(angiograms, tmp_path):
    [chunk] = angiograms.repair.chunks(slice(1, 2))
    figure = before_and_after(Comparison.of(chunk, (None, None), GREY))
    write_figure(figure, tmp_path / "figure.png")
    page = np.asarray(Image.open(tmp_path / "figure.png").convert("RGB"))[::-1]
    for axes, [image] in zip(figure.axes, (chunk.before, chunk.result.restored), strict=True):
        x, y = axes.transData.transform([(10, row) for row in range(len(image))]).astype(int).T
        np.testing.assert_allclose(page[y, x, 0], np.minimum(image[:, 10] * (255 / 200), 255), atol=2)
    is_marked = page[y, int(axes.bbox.x1) + 12, 2] < 128
    assert is_marked.any() and (is_marked == chunk.result.defects[0].any(axis=1)).all()

    with pytest.raises(ValueError, match=r"must end in \.png"):
        write_figure(figure, tmp_path / "figure")
