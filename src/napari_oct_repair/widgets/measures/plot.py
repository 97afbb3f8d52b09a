"""A window that plots a measure over a series, before and after the repair."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QDialog, QWidget

from .. import dialogs
from ..controls import column, row, text
from .readings import STAGES, Reading

STYLES: tuple[dict[str, Any], ...] = (  # for each stage; told apart without colour too
    {"color": "#d55e00", "marker": "x", "linestyle": "--"},
    {"color": "#0072b2", "marker": "o", "linestyle": "-"},
)


class SeriesPlot(QDialog):
    """`series` has the readings of each slice, and `interval` the seconds between them if that is known."""

    def __init__(self, parent: QWidget, series: Sequence[list[Reading]], interval: float | None, region: str) -> None:
        super().__init__(parent, windowTitle="Measures over the series")
        self._series = [{(one.region, one.quantity): one.values for one in found} for found in series]
        self._interval = interval
        self.region = QComboBox(toolTip="Where to measure.")
        self.quantity = QComboBox(toolTip="What to plot.")
        self.region.addItems(list(dict.fromkeys(one.region for found in series for one in found)))
        self.quantity.addItems(list(dict.fromkeys(one.quantity for found in series for one in found)))
        self.region.setCurrentText(region)
        self.canvas = FigureCanvasQTAgg(Figure(figsize=(7, 4), layout="constrained"))
        self.message = text()
        save = dialogs.save_figure_button(self, self.canvas.figure, "series.png", self.message.setText)
        layout = column(row(self.quantity, self.region, save), self.canvas, self.message)
        layout.setContentsMargins(10, 10, 10, 10)
        layout.setStretchFactor(self.canvas, 1)
        self.setLayout(layout)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.region.currentIndexChanged.connect(self._draw)
        self.quantity.currentIndexChanged.connect(self._draw)
        self._draw()

    def _draw(self) -> None:
        region, quantity = self.region.currentText(), self.quantity.currentText()
        values = np.array([found.get((region, quantity), [np.nan] * len(STAGES)) for found in self._series])
        self.canvas.figure.clear()
        axes = self.canvas.figure.add_subplot(xlabel="Time (s)" if self._interval else "Slice", ylabel=quantity)
        places = np.arange(len(values)) * (self._interval or 1)
        for stage, curve, style in zip(STAGES, values.T, STYLES, strict=False):
            axes.plot(places, curve, label=stage, markersize=4, linewidth=1, **style)
        axes.set_title(region)
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=not self._interval))
        axes.spines[["top", "right"]].set_visible(False)
        self.canvas.figure.legend(loc="outside right upper", frameon=False)
        self.canvas.draw_idle()
        missing = np.isnan(values[:, STAGES.index("After")]).sum()
        self.message.setText(f"{missing} of {len(values)} slices give no value here." if missing else "")
