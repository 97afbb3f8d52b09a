"""File > Open Sample: two synthetic scans that need no network, and two real ones to download."""

from dataclasses import dataclass, replace

import pooch

from ..files import as_scan, read_image
from .reader import LayerData, layer_data


@dataclass(frozen=True)
class Download:
    name: str
    url: str
    sha256: str

    def open(self) -> list[LayerData]:
        path = pooch.retrieve(self.url, f"sha256:{self.sha256}", path=pooch.os_cache("napari-oct-repair"))
        return [layer_data(replace(read_image(path), name=self.name))]


# By Ren, Park, Pan and Ling, under the MIT licence.
MOUSE_CORTEX = Download(
    "mouse cortex",
    "https://raw.githubusercontent.com/reckdk/CABR-BMARemoval/"
    "d74cd9091a035e05e284044c37226c84f158cfc9/dataset/AwakeOCA_orig.tif",
    "4b925369ab6fa0666691c0f83c4f78eb8bf0d9086c8f0d196dde01e59d2fd45e",
)
# By Scheibe, under the MIT licence.
MACULAR_BSCAN = Download(
    "macular B-scan",
    "https://raw.githubusercontent.com/halirutan/spectralis-raw-data/"
    "d432248d5c2f207668eff06b62edbcd03542c0ad/test-data/Willis_B_716_0.vol",
    "036b4bd93be87cd06e24c8a517d9f02b1a3497e0855b06ad689aa833c9796905",
)


def angiogram() -> list[LayerData]:
    from .. import synthetic  # imports torch

    return [layer_data(as_scan(*synthetic.angiogram(), name="angiogram"))]


def bscan_volume() -> list[LayerData]:
    from .. import synthetic

    return [layer_data(as_scan(*synthetic.bscan_volume(), name="volume"))]


def mouse_cortex() -> list[LayerData]:
    return MOUSE_CORTEX.open()


def macular_bscan() -> list[LayerData]:
    return MACULAR_BSCAN.open()
