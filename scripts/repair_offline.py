"""Run every repair in an installed copy with the network cut off. `check_install.py` calls this."""

import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import napari_oct_repair as oct_repair


def refuse_network(event: str, arguments: tuple[object, ...]) -> None:
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        raise RuntimeError(f"the repair tried to use the network: {event}")


def main() -> None:
    sys.addaudithook(refuse_network)
    from napari_oct_repair import synthetic

    assert Path(oct_repair.__file__).is_relative_to(sys.prefix), "this is not an installed copy"
    assert not any(map(find_spec, ("PyQt5", "PyQt6", "PySide2", "PySide6"))), "the base install brought a Qt binding"

    stripes, shadows = synthetic.striped_angiogram(), synthetic.shadowed_bscan()
    for name, example, result in (
        ("stripes", stripes, oct_repair.correct_stripes(stripes.damaged, stripes.mask)),
        ("shadows", shadows, oct_repair.correct_shadows(shadows.damaged, shadows.mask)),
        ("dictionary", shadows, oct_repair.correct_shadows(shadows.damaged, shadows.mask, method="dictionary")),
    ):
        clean = example.clean.astype(float)
        before, after = (np.abs(image - clean)[example.mask].mean() for image in (example.damaged, result.restored))
        print(f"{name}: the mean error falls from {before:.1f} to {after:.1f}")
        assert after < before
        assert np.array_equal(result.restored[~example.mask], example.damaged[~example.mask])


if __name__ == "__main__":
    main()
