import gc

import napari
import numba
import pytest
from napari.settings import NapariSettings

from napari_oct_repair import synthetic
from napari_oct_repair.widgets import remembered
from napari_oct_repair.widgets.side_by_side import SideBySide

from .driver import Driver

# With OpenMP, napari's colour maps would change how many threads torch has on this thread alone, and so its rounding.
numba.config.THREADING_LAYER = "workqueue"


@pytest.fixture(autouse=True)
def fresh_settings(tmp_path, monkeypatch):
    """Keep the tests away from the user's own remembered settings, and from each other's."""
    monkeypatch.setattr(remembered, "config_folder", lambda: tmp_path / "config")
    remembered.remembered.cache_clear()


@pytest.fixture(scope="package")
def viewer(qapp):
    """One window for all the tests, since each takes a second to open."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("napari.settings._SETTINGS", NapariSettings(config_path=None))
        viewer = napari.Viewer(show_welcome_screen=False)
        yield viewer
        viewer.close()
    gc.unfreeze()


@pytest.fixture
def napari_window(viewer, qtbot, monkeypatch):
    gc.freeze()  # napari collects the garbage whenever a layer is removed, which is slow among all that torch made
    monkeypatch.setattr("napari_oct_repair.widgets.workspace.SETTLE_MS", 10)
    monkeypatch.setattr("napari_oct_repair.widgets.measures.panel.SETTLE_MS", 10)
    driver = Driver(viewer, qtbot, monkeypatch)
    yield driver
    driver.close()
    SideBySide._of_viewer.clear()  # its timer may be bound to what `plain_window` put in
    assert not driver.unexpected


@pytest.fixture
def plain_window(napari_window, monkeypatch):
    """A window whose results lie on top of each other, for tests of other things: a grid takes a second to build."""
    monkeypatch.setattr(SideBySide, "_arrange", lambda self: None)
    return napari_window


@pytest.fixture(scope="session")
def angiogram():
    return synthetic.striped_angiogram(seed=0)


@pytest.fixture(scope="session")
def bscan():
    return synthetic.shadowed_bscan(seed=0)
