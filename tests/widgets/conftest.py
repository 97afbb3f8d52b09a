import gc

import numba
import pytest

from napari_oct_repair import synthetic
from napari_oct_repair.widgets import remembered

from .driver import Driver

# With OpenMP, napari's colour maps would change how many threads torch has on this thread alone, and so its rounding.
numba.config.THREADING_LAYER = "workqueue"


@pytest.fixture(autouse=True)
def fresh_settings(tmp_path, monkeypatch):
    """Keep the tests away from the user's own remembered settings, and from each other's."""
    monkeypatch.setattr(remembered, "config_folder", lambda: tmp_path / "config")
    remembered.remembered.cache_clear()


@pytest.fixture(scope="package")
def quick_collection():
    """napari collects the garbage whenever a layer is removed, which is slow among all that torch has made."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture
def napari_window(quick_collection, make_napari_viewer, qtbot, monkeypatch, caplog):
    monkeypatch.setattr("napari_oct_repair.widgets.workspace.SETTLE_MS", 10)
    monkeypatch.setattr("napari_oct_repair.widgets.measures.panel.SETTLE_MS", 10)
    driver = Driver(make_napari_viewer(show=True), qtbot, monkeypatch)
    yield driver
    driver.close()
    # The widgets turn every exception into a message, so a bug would otherwise pass unseen.
    assert not [record.exc_info for record in caplog.get_records("call") if record.message == "Unexpected error"]


@pytest.fixture(scope="session")
def angiogram():
    return synthetic.striped_angiogram(seed=0)


@pytest.fixture(scope="session")
def bscan():
    return synthetic.shadowed_bscan(seed=0)
