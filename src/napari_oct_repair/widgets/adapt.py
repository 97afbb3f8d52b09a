"""Plugins > OCT Repair > Adapt to my data."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from napari import Viewer
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QSpinBox
from scipy.ndimage import median_filter

from ..batch import read_usable
from . import dialogs
from .choices import InputChoice, RepairChoice
from .controls import labelled, row, text
from .jobs import Job
from .panel import Panel
from .remembered import remembered

if TYPE_CHECKING:
    from ..training.adapt import Adaptation

INK = "#8c929c"  # legible in the light and the dark theme


class LossCurve(FigureCanvasQTAgg):
    def __init__(self) -> None:
        super().__init__(Figure(figsize=(3, 2), layout="constrained", facecolor="none"))
        self.setToolTip("The training loss at each step, and its running median.")
        self.setStyleSheet("background: transparent")
        self.setMinimumHeight(160)
        self.points: list[tuple[float, float]] = []
        self._axes = self.figure.subplots()
        self._axes.set_facecolor("none")
        self._axes.set_xlabel("seconds", color=INK, size=8)
        self._axes.set_ylabel("loss", color=INK, size=8)
        self._axes.tick_params(colors=INK, labelsize=8)
        self._axes.spines[:].set_color(INK)
        self._steps, self._trend = (self._axes.plot([], [], color="#2e9be6", alpha=alpha)[0] for alpha in (0.3, 1))
        self._redraw = QTimer(self, singleShot=True, interval=500, timeout=self._plot)  # drawing slows the training

    def restart(self, seconds: float) -> None:
        self.points = []
        self._axes.set_xlim(0, seconds)
        self._plot()

    def add(self, seconds: float, loss: float) -> None:
        self.points.append((seconds, loss))
        if not self._redraw.isActive():
            self._redraw.start()

    def _plot(self) -> None:
        seconds, losses = np.reshape(self.points, (-1, 2)).T
        self._steps.set_data(seconds, losses)
        self._trend.set_data(seconds, median_filter(losses, len(losses) // 10 + 1))
        self._axes.relim()
        self._axes.autoscale_view(scalex=False)
        self.draw_idle()


class AdaptWidget(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.input = InputChoice(self.viewer)
        self.repair = RepairChoice(self.jobs)
        self.seconds = QSpinBox(toolTip="How long to train.", minimum=1, maximum=86_400, value=120, suffix=" s")
        self.curve = LossCurve()
        self.left_out, self.scores = text(), text()
        self._offer: tuple[Adaptation, str] | None = None

        start = self.action("Adapt", "Train on the clear lines of these images. No labels are needed.", self.adapt)
        self.use_button = self.action("Save and use…", "Offered if the new model scores better.", self.save_and_use)
        self.use_button.setEnabled(False)
        self.disable_while_busy(start)
        budget = labelled({"Time budget": self.seconds})
        self.lay_out(
            self.input, self.repair, budget, row(start, self.use_button), self.scores, self.left_out, grow=self.curve
        )

    def adapt(self) -> None:
        inputs, stack = self.input.inputs(), self.input.is_stack
        settings, seconds = self.repair.settings, self.seconds.value()
        self._offer = None
        self.use_button.setEnabled(False)
        self.scores.clear()
        self.left_out.clear()
        unusable: list[str] = []
        self.curve.restart(seconds)

        def work(job: Job) -> "Adaptation":
            from ..training.adapt import adapt

            def on_step(seconds_used: float, loss: float) -> None:
                job.progress(seconds_used, seconds)
                job.post(lambda: self.curve.add(seconds_used, loss))

            def leave_out(cause: str) -> None:
                unusable.append(cause)
                job.post(lambda: self.left_out.setText(f"Left out {len(unusable)} unusable, such as {cause}"))

            images = read_usable(inputs, settings, stack=stack, on_failure=leave_out)
            return adapt(images, settings, seconds=seconds, on_step=on_step)

        self.jobs.start("Adapting", work, lambda adaptation: self._show(adaptation, settings.artifact))

    def save_and_use(self) -> None:
        if self._offer is None:
            return
        adaptation, artifact = self._offer
        if path := dialogs.file_to_save(self, "Save the model", f"my-{artifact}.safetensors"):
            adaptation.save(path)
            remembered().set(replace(remembered().get(artifact), model=path))
            self.jobs.say(f"Every widget now repairs {artifact} with {path.name}.")

    def _show(self, adaptation: "Adaptation", artifact: str) -> None:
        self.scores.setText(adaptation.summary)
        self._offer = (adaptation, artifact) if adaptation.improved else None
        self.use_button.setEnabled(adaptation.improved)
