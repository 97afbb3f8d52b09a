"""What each step costs in a real window, on a lazy stack of any size. With no screen, run it under `xvfb-run`.

Times are CPU seconds: in all, and on the GUI thread, where they keep the user waiting.
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import napari
import numpy as np
import psutil

from napari_oct_repair.files import LazyStack, read_image
from napari_oct_repair.synthetic import shadowed_bscan, striped_angiogram
from napari_oct_repair.widgets import dialogs, remembered
from napari_oct_repair.widgets.idle import wait_until_idle
from napari_oct_repair.widgets.launch import dock

EXAMPLES = {"stripes": striped_angiogram, "shadows": shadowed_bscan}
REPEATS = 8
MEGABYTE = 2**20


def main(artifact: str, shape: tuple[int, ...], dtype: str, saves: bool, scratch: Path) -> None:
    remembered.config_folder = lambda: scratch
    dialogs.folder = lambda *_: scratch / "saved"
    image = EXAMPLES[artifact](0, shape[1:]).damaged.astype(dtype)
    stack = LazyStack(shape, image.dtype, lambda index: np.roll(image, index // 8, axis=1))
    print(f"{artifact}: {shape} {dtype}, {stack.nbytes / MEGABYTE:.0f} MB")
    viewer = napari.Viewer()
    viewer.add_image(stack, name="scan", rgb=False)
    widget = dock(viewer, artifact)
    wait_until_idle(viewer)

    def report(step: str, action: Callable[[int], object], repeats: int = 1) -> None:
        start = np.array([time.process_time(), time.thread_time()])
        for number in range(repeats):
            action(number)
            wait_until_idle(viewer)
        in_all, on_gui = (np.array([time.process_time(), time.thread_time()]) - start) / repeats
        held = psutil.Process().memory_info().rss / MEGABYTE
        print(f"{step:8} {in_all:7.2f} s, {on_gui:5.2f} s on the GUI thread; {held:.0f} MB held", flush=True)
        if widget.jobs.message.styleSheet():
            raise SystemExit(widget.jobs.message.text())

    def stroke(number: int) -> None:
        viewer.layers["scan defects"].paint((viewer.dims.current_step[0], *np.add(shape[1:], 40 * number) // 3), 1)

    report("Detect", lambda _: widget.detect())
    report("Repair", lambda _: widget.repair())
    report("Scroll", lambda number: viewer.dims.set_current_step(0, number * shape[0] // REPEATS), REPEATS)
    report("Stroke", stroke, REPEATS)
    if saves:
        report("Save", lambda _: widget.save())
        index = viewer.dims.current_step[0]
        saved = read_image(scratch / "saved" / "scan_restored.tif").stack[index]
        print(
            "The saved slice equals the one shown:", np.array_equal(saved, viewer.layers["scan restored"].data[index])
        )
    viewer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("artifact", choices=EXAMPLES)
    parser.add_argument("shape", type=int, nargs=3, help="slices, rows and columns")
    parser.add_argument("--dtype", default="uint8")
    parser.add_argument("--save", action="store_true", help="also save the results")
    parser.add_argument("--memory", type=int, help="a limit for the process, in MB")
    arguments = parser.parse_args()
    if arguments.memory:
        resource.setrlimit(resource.RLIMIT_DATA, (arguments.memory * MEGABYTE,) * 2)
    with tempfile.TemporaryDirectory() as folder:
        main(arguments.artifact, tuple(arguments.shape), arguments.dtype, arguments.save, Path(folder))
