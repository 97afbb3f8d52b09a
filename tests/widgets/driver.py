"""Works a real napari window with the mouse, as a user would."""

import logging
import traceback

import numpy as np
from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QAbstractButton, QApplication, QFileDialog, QMessageBox

from napari_oct_repair.widgets.idle import is_idle
from napari_oct_repair.widgets.jobs import Worker
from napari_oct_repair.widgets.session import open_sessions

STRIPES, SHADOWS, BATCH, ADAPT = "Repair OCTA stripes", "Repair B-scan shadows", "Batch repair", "Adapt to my data"
LEFT = Qt.MouseButton.LeftButton


class Driver:
    def __init__(self, viewer, qtbot, monkeypatch):
        self.viewer, self.qtbot, self.monkeypatch = viewer, qtbot, monkeypatch
        self.layers = viewer.layers
        self.canvas = viewer.window._qt_viewer.canvas
        viewer.window.resize(1366, 768)
        monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Yes)
        # The widgets turn every exception into a message, so a bug would otherwise pass unseen.
        self.unexpected = []
        logger = logging.getLogger(Worker.__module__)
        monkeypatch.setattr(logger, "exception", lambda message: self.unexpected.append(traceback.format_exc()))

    @property
    def widgets(self):
        return list(self.viewer.window.dock_widgets.values())

    def open(self, title):
        widget = self.viewer.window.add_plugin_dock_widget("napari-oct-repair", title, tabify=True)[1]
        self.settle()
        return widget

    def close(self):
        for widget in self.widgets:
            self.viewer.window.remove_dock_widget(widget)
            widget.jobs.worker.wait()
        for session in list(open_sessions):
            session.close()
            for worker in session.findChildren(Worker):
                worker.wait()
        self.layers.clear()

    def settle(self):
        QApplication.processEvents()
        self.qtbot.waitUntil(lambda: is_idle(self.viewer), timeout=120_000)

    def button(self, widget, label):
        return next(button for button in widget.findChildren(QAbstractButton) if button.text() == label)

    def click(self, widget, label, *, wait=True):
        button = self.button(widget, label)
        assert button.isEnabled()
        self.qtbot.mouseClick(button, LEFT, pos=QPoint(8, button.height() // 2))
        if wait:
            self.settle()

    def type(self, line, entered):
        line.clear()
        self.qtbot.keyClicks(line, entered)
        self.qtbot.keyClick(line, Qt.Key.Key_Return)
        self.settle()

    def answer_dialogs_with(self, *paths):
        names = [str(path) for path in paths]
        self.monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: names[0])
        self.monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (names[0], ""))
        self.monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (names[0], ""))
        self.monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: (names, ""))

    def on_canvas(self, layer, row, column):
        self.canvas.native.repaint()
        to_canvas = self.canvas.layer_to_visual[layer].node.get_transform("visual", "canvas")
        x, y, _, w = to_canvas.map([column + 0.5, row + 0.5])
        return QPoint(round(x / w), round(y / w))

    def drag(self, layer, start, end, *, wait=True):
        """Drag the mouse between two (row, column) pixels of an image or labels layer."""
        points = [self.on_canvas(layer, *pixel) for pixel in np.linspace(start, end, 3)]
        self.qtbot.mousePress(self.canvas.native, LEFT, pos=points[0])
        for point in points[1:]:
            self.qtbot.mouseMove(self.canvas.native, point)
            self.qtbot.wait(30)
        self.qtbot.mouseRelease(self.canvas.native, LEFT, pos=points[-1])
        if wait:
            self.settle()

    def drawn(self, name):
        """The pixels of a layer that are on the canvas."""
        return self.layers[name]._slice.image.raw

    def assert_images_fit(self):
        """The bottom layer is drawn whole, and at a useful size."""
        layer = self.layers[0]
        first, last = (self.on_canvas(layer, *corner) for corner in ((0, 0), np.subtract(layer.data.shape[-2:], 1)))
        assert all(self.canvas.native.rect().contains(point) for point in (first, last))
        assert last.x() - first.x() > 150

    def cells(self):
        """The names of the visible layers, grouped by grid cell."""
        self.assert_images_fit()
        boxes = self.viewer.canvas.grid.iter_viewboxes(self.layers)
        return [[self.layers[index].name for index in indices] for _, indices in boxes if indices]


def clear_line(mask, axis=1):
    """The line farthest from any defect and from the border."""
    defective = np.flatnonzero(np.r_[True, np.asarray(mask).any(axis=axis), True]) - 1
    widest = np.diff(defective).argmax()
    return int(defective[widest : widest + 2].mean())
