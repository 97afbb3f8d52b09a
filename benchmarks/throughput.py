"""What a batch adds to the repair itself, and how its time grows. Run it alone, or through the other benchmarks."""

import argparse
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
from PIL import Image

from napari_oct_repair import avascular_zone, correct_shadows, correct_stripes, measure_vessels, read_image, vessel_mask
from napari_oct_repair.artifacts import ARTIFACTS
from napari_oct_repair.cli import main
from napari_oct_repair.results import Result
from napari_oct_repair.synthetic import shadowed_bscan, striped_angiogram

Row = tuple[str, str, float, float, str]
Timer = Callable[[], float]

SLICES, SHAPE = 100, (496, 512)
REPAIRS = {"stripes": (striped_angiogram, correct_stripes), "shadows": (shadowed_bscan, correct_shadows)}
PLAIN = "The API's repair of the same array, and plainly writing its outputs"
MEASURED = "The same, with the API's flags and measures"
LITTLE_MORE, LINEAR = "at most 1.3x the time", "at most 11x the time"


def rows(
    slices: int = SLICES, artifacts: tuple[str, ...] = tuple(REPAIRS), now: Timer = time.perf_counter
) -> list[Row]:
    """(work, against, our seconds, their seconds, target) for each repair, and for reading an animation."""
    with tempfile.TemporaryDirectory() as scratch:
        repairs = [
            row for artifact in artifacts for row in _repair_rows(artifact, Path(scratch, artifact), slices, now)
        ]
        few, many = (_gif_seconds(Path(scratch, "frames.gif"), count, now) for count in (slices // 10, slices))
    return [*repairs, (f"Reading a GIF of {slices} frames", f"{slices // 10} frames", many, few, LINEAR)]


def _repair_rows(artifact: str, folder: Path, slices: int, now: Timer) -> list[Row]:
    make, tenth = REPAIRS[artifact][0], slices // 10
    stack = np.resize([make(seed, SHAPE).damaged for seed in range(min(tenth, 10))], (slices, *SHAPE))
    for count in (tenth, slices):
        (files := folder / f"{count} files").mkdir(parents=True)
        for index in range(count):
            tifffile.imwrite(files / f"{index}.tif", stack[index])
        (stacks := folder / f"{count} slices").mkdir()
        tifffile.imwrite(stacks / "stack.tif", stack[:count], photometric="minisblack")

    def seconds(work: Callable[[Path], object]) -> float:
        (output := folder / "output").mkdir()
        start = now()
        work(output)
        elapsed = now() - start
        shutil.rmtree(output)
        return elapsed

    def command(source: str) -> float:
        return seconds(partial(_command, artifact, folder / source))

    command(f"{tenth} slices")  # Start-up is not what is measured.
    plain, measured = (seconds(partial(work, artifact, stack)) for work in (_plain, _measured))
    long, widget = command(f"{slices} slices"), seconds(_widget(artifact, folder / f"{slices} slices"))
    return [
        (f"{slices} slices through the command line, {artifact}", PLAIN, long, plain, LITTLE_MORE),
        (f"{slices} slices through the Batch widget, {artifact}", PLAIN, widget, plain, LITTLE_MORE),
        (f"{slices} slices through the Batch widget, {artifact}", MEASURED, widget, measured, LITTLE_MORE),
        (f"{slices} slices, {artifact}", f"{tenth} slices", long, command(f"{tenth} slices"), LINEAR),
        (
            f"{slices} files, {artifact}",
            f"{tenth} files",
            command(f"{slices} files"),
            command(f"{tenth} files"),
            LINEAR,
        ),
    ]


def _plain(artifact: str, stack: np.ndarray, output: Path) -> Result:
    described, result = ARTIFACTS[artifact], REPAIRS[artifact][1](stack)
    for kind in (*described.images, *described.views):
        array = getattr(result, kind)
        tifffile.imwrite(output / f"{kind}.tif", array.view(np.uint8) if array.dtype == bool else array)
    for kind in described.lines:
        np.savetxt(output / f"{kind}.csv", getattr(result, kind), "%.3f", ",")
    return result


def _measured(artifact: str, stack: np.ndarray, output: Path) -> None:
    """What a script must do to fill the batch's table as well."""
    result = _plain(artifact, stack, output)
    table: list[object] = [result.flags]
    if artifact == "stripes":
        for before, one in zip(vessel_mask(stack), result.slices, strict=True):
            table += [(measure_vessels(mask), avascular_zone(mask).sum()) for mask in (before, one.vessels)]
            table += [measure_vessels(one.vessels, region=~one.defects)]
    (output / "table.txt").write_text(str(table))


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
    widget.input.folder.line.setText(str(source))
    widget.repair.artifact.setCurrentText(artifact)
    widget.show()

    def run(output: Path) -> None:
        widget.output.line.setText(str(output))
        widget.run()
        loop = QEventLoop()
        widget.jobs.busy_changed.connect(loop.quit)
        loop.exec()
        widget.close()
        if not (output / "stack.json").exists():
            raise RuntimeError(widget.jobs.message.text())

    return run


def _gif_seconds(path: Path, count: int, now: Timer) -> float:
    """To read each slice in turn, as a batch or a slider does."""
    first, *others = map(Image.fromarray, np.random.default_rng(0).integers(0, 256, (count, *SHAPE), np.uint8))
    first.save(path, save_all=True, append_images=others)
    start = now()
    stack = read_image(path).stack
    for index in range(count):
        stack[index]
    return now() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slices", type=int, default=SLICES, help="At least 10. Default: %(default)s.")
    parser.add_argument("--artifact", choices=list(REPAIRS), help="Time only this repair.")
    parser.add_argument("--cpu-time", action="store_true", help="Count processor time, as on a busy machine.")
    args = parser.parse_args()
    chosen = (args.artifact,) if args.artifact else tuple(REPAIRS)
    for work, against, ours, theirs, target in rows(
        args.slices, chosen, time.process_time if args.cpu_time else time.perf_counter
    ):
        print(f"{work}: {ours:.2f} s. {against}: {theirs:.2f} s. {ours / theirs:.2f}x; {target}.")
