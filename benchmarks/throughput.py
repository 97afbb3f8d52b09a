"""What a batch adds to the repair itself, and how its time grows. Run it alone, or through the other benchmarks."""

import io
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import tifffile

from napari_oct_repair import correct_shadows, correct_stripes
from napari_oct_repair.cli import main
from napari_oct_repair.files.record import TIFF_ENDINGS
from napari_oct_repair.synthetic import shadowed_bscan, striped_angiogram

Row = tuple[str, str, float, float, str]

SLICES, FILES, SHAPE = 500, 200, (496, 512)
REPAIRS = {"stripes": (striped_angiogram, correct_stripes), "shadows": (shadowed_bscan, correct_shadows)}
PLAIN = "The API on the same array, and plainly writing its outputs"


def rows() -> list[Row]:
    """(work, against, our seconds, their seconds, target) for each repair."""
    with tempfile.TemporaryDirectory() as scratch:
        return [row for artifact in REPAIRS for row in _rows(artifact, Path(scratch, artifact))]


def _rows(artifact: str, folder: Path) -> list[Row]:
    make, correct = REPAIRS[artifact]
    stack = np.resize([make(seed, SHAPE).damaged for seed in range(10)], (SLICES, *SHAPE))
    few, many = folder / "few", folder / "many"
    for files, count in ((few, FILES // 10), (many, FILES)):
        files.mkdir(parents=True)
        for index in range(count):
            tifffile.imwrite(files / f"{index}.tif", stack[index])
    tifffile.imwrite(short := folder / "short.tif", stack[: SLICES // 10])
    tifffile.imwrite(long := folder / "long.tif", stack)

    def seconds(work: Callable[[Path], object]) -> float:
        (output := folder / "output").mkdir()
        start = time.perf_counter()
        work(output)
        elapsed = time.perf_counter() - start
        shutil.rmtree(output)
        return elapsed

    def command(source: Path) -> float:
        return seconds(partial(_command, artifact, source))

    command(short)  # Start-up is not what is measured.
    plain, long_run = seconds(partial(_plain, correct, stack)), command(long)
    widget = seconds(_widget(artifact, long))
    return [
        (f"{SLICES} slices through the command line, {artifact}", PLAIN, long_run, plain, "at most 1.5x the time"),
        (f"{SLICES} slices through the Batch widget, {artifact}", PLAIN, widget, plain, "at most 1.5x the time"),
        (f"{SLICES} slices, {artifact}", f"{SLICES // 10} slices", long_run, command(short), "at most 11x the time"),
        (f"{FILES} files, {artifact}", f"{FILES // 10} files", command(many), command(few), "at most 11x the time"),
    ]


def _plain(correct: Callable, stack: np.ndarray, output: Path) -> None:
    result = correct(stack)
    for kind in TIFF_ENDINGS:
        if (array := getattr(result, kind, None)) is not None:
            tifffile.imwrite(output / f"{kind}.tif", array.view(np.uint8) if array.dtype == bool else array)
    if hasattr(result, "membrane"):
        np.savetxt(output / "membrane.csv", result.membrane, "%.3f", ",")


def _command(artifact: str, source: Path, output: Path) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as messages:
        if main([artifact, str(source), "-o", str(output)]):
            raise RuntimeError(messages.getvalue())


def _widget(artifact: str, source: Path) -> Callable[[Path], None]:
    """A press of Run on the real widget, which is drawn off screen so that no display is needed."""
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from napari.components import ViewerModel
    from napari.qt import get_qapp
    from qtpy.QtCore import QEventLoop

    from napari_oct_repair.widgets.batch import BatchWidget

    get_qapp()
    widget = BatchWidget(ViewerModel())
    folder = source.with_suffix("")
    folder.mkdir()
    shutil.copy(source, folder)
    widget.input.kind.setCurrentText("Folder")
    widget.input.folder.line.setText(str(folder))
    widget.repair.artifact.setCurrentText(artifact)
    widget.show()

    def run(output: Path) -> None:
        widget.output.line.setText(str(output))
        loop = QEventLoop()
        widget.jobs.succeeded.connect(loop.quit)
        widget.jobs.failed.connect(loop.quit)
        widget.run()
        loop.exec()
        widget.close()
        if not (output / f"{source.stem}.json").exists():
            raise RuntimeError(widget.jobs.message.text())

    return run


if __name__ == "__main__":
    for work, against, ours, theirs, target in rows():
        print(f"{work}: {ours:.2f} s. {against}: {theirs:.2f} s. {ours / theirs:.2f}x; {target}.")
