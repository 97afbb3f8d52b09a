"""Adapt the stripe model to an image from a device that it never saw, and score it on held-out lines.

python benchmarks/adaptation.py DATA
"""

import argparse
from pathlib import Path

from cases import grey

from napari_oct_repair import StripeSettings, adapt

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    image = grey(parser.parse_args().data / "octa/labelled/brain.png")
    print(adapt([image], StripeSettings(device="cpu"), seconds=110).summary)
