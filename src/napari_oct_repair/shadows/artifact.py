"""Vessel shadows, as the rest of the package sees them."""

from ..artifact import Artifact
from .settings import ShadowSettings

SHADOWS = Artifact(
    package=__package__,
    settings=ShadowSettings,
    purpose="Repair vessel shadows in B-scans.",
    images=("restored", "defects", "uncertainty", "flattened"),
    lines=("membrane",),
    views=("en_face_before", "en_face"),
    editable=("mask", "field", "membrane"),
    columns={},
    citation=(
        'Tang et al., "Multi-scale Sparse Representation-Based Shadow Inpainting for Retinal OCT Images", 2022 '
        "(arXiv:2202.11377)"
    ),
)
