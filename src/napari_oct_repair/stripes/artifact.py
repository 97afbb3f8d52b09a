"""Bulk-motion stripes, as the rest of the package sees them."""

from ..artifact import Artifact
from .settings import StripeSettings

STRIPES = Artifact(
    package=__package__,
    settings=StripeSettings,
    purpose="Repair motion stripes in angiograms.",
    images=("restored", "defects", "uncertainty", "vessels", "enhanced"),
    masks=("vessels",),
    editable=("mask", "field", "vessels", "regions"),
    columns={
        "density_before": float,
        "density_after": float,
        "density_clear": float,
        "skeleton_before": float,
        "skeleton_after": float,
        "skeleton_clear": float,
        "diameter_before": float,
        "diameter_after": float,
        "diameter_clear": float,
        "zone_area_before": float,
        "zone_area_after": float,
        "zone_area_clear": float,
        "area": float,
        "area_clear": float,
        "skeleton_unit": str,
    },
    citation=(
        'Ren, Park, Pan and Ling, "Self-Supervised Bulk Motion Artifact Removal in Optical Coherence Tomography '
        'Angiography", CVPR 2022 (arXiv:2202.10360)'
    ),
)
