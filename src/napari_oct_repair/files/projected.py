"""The image that a repair works on."""

from ..progress import Progress, silent
from ..projection import en_face_image
from ..settings import Settings
from .scan import Scan


def projected(scan: Scan, settings: Settings, progress: Progress = silent) -> Scan:
    """A volume's en-face image with its spacing, if the settings ask for one; or else `scan` itself."""
    projection = settings.wanted_projection
    if projection is None or len(scan.data.shape) == 2:
        return scan
    if sum(length > 1 for length, _ in scan.axes.values()) > 1:
        raise ValueError(f"a projection needs one volume, but {scan.name} has the axes {''.join(scan.axes)}YX")
    spacing = scan.spacing[: projection.axis] + scan.spacing[projection.axis + 1 :]
    return Scan(en_face_image(scan.data, projection, progress), spacing, scan.name, notes=scan.notes)
