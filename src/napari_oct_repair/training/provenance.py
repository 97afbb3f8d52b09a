"""What a model file records of where its weights came from."""

import hashlib
import shutil
import subprocess
from pathlib import Path

import numpy as np

from ..learning.course import Material
from ..learning.devices import download


def hash_material(material: Material) -> str:
    """SHA-256 of all the pixels that training can see, in order."""
    digest = hashlib.sha256()
    extras = [image for name in sorted(material.extras) for image in material.extras[name]]
    for image in (*map(download, material.images), *extras):
        digest.update(repr(image.shape).encode() + np.ascontiguousarray(image).tobytes())
    return digest.hexdigest()


def source_commit() -> str | None:
    """The commit that last changed this package, marked if it was edited since; None outside a clone."""
    commit = _git("log", "-1", "--format=%H")
    return commit + ("-modified" if _git("status", "--porcelain") else "") if commit else None


def _git(*arguments: str) -> str:
    if not shutil.which("git"):
        return ""
    package = Path(__file__).parents[1]
    done = subprocess.run(["git", *arguments, "--", "."], cwd=package, capture_output=True, text=True, check=False)
    return done.stdout.strip()
