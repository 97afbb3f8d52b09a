"""Repair motion stripes in OCT angiograms and vessel shadows in B-scans."""

import lazy_loader

# Names load on first use, so that napari and `oct-repair --help` start without torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
