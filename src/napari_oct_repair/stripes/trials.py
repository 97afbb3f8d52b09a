"""Trying the stripe repair on clear rows, under a simulated stripe."""

from dataclasses import replace

import numpy as np
import torch
from scipy import ndimage

from ..learning.draw import Draw
from ..learning.filters import fill_missing
from ..learning.model import Model
from ..learning.pool import PoolImage
from ..learning.trial import OURS, Likeness, Trial
from ..supplied import Supplied
from .correct import StripeRepair
from .result import StripeResult
from .settings import StripeSettings
from .simulate import bulk_motion

_LONGEST_ROW = 1024


def hide(source: PoolImage, lines: slice, middle: float, width: int, draw: Draw) -> Trial:
    left = max(source.image.shape[1] - _LONGEST_ROW, 0) // 2
    clean = source.image[None, lines, left : left + _LONGEST_ROW].cpu()
    mask = ((draw.grid(clean.shape)[0] - middle).abs() < width / 2) & ~clean.isnan()
    damaged = torch.where(mask, bulk_motion(fill_missing(clean), draw).clamp(0, 1), clean)
    return Trial.of(clean, damaged, mask, mask)


def repair(trial: Trial, settings: StripeSettings, model: Model) -> StripeResult:
    supplied = Supplied(mask=trial.mask[None], field=trial.field)
    return StripeRepair(trial.damaged[None], replace(settings, axis="rows"), model, supplied).repair().slices[0]


def compare(trial: Trial, settings: StripeSettings, model: Model) -> dict[str, Likeness]:
    """The repair and its classical baseline, against the clean rows and their vessel mask."""

    def untreated(image: np.ndarray) -> StripeRepair:
        return StripeRepair(image[None], settings, model, Supplied(field=trial.field))

    clean = untreated(trial.clean)
    truth = clean.vessel_mask()[0]
    settings = replace(settings, threshold=clean.found()["threshold"])
    result, matched = repair(trial, settings, model), _match_rows(trial)
    return {
        OURS: trial.likeness(result.restored, result.vessels, truth),
        "row matching": trial.likeness(matched, untreated(matched).vessel_mask()[0], truth),
    }


def _match_rows(trial: Trial) -> np.ndarray:
    """The classical repair: give each striped row the mean and spread of the clear ones, then smooth it."""
    clear, matched = trial.damaged[~trial.mask], np.nan_to_num(trial.damaged, nan=np.nanmean(trial.damaged))
    rows = trial.mask.any(1)
    striped = matched[rows] - matched[rows].mean(1, keepdims=True)
    matched[rows] = np.nanmean(clear) + striped * np.nanstd(clear) / (striped.std(1, keepdims=True) + 1e-6)
    return np.where(trial.mask, ndimage.gaussian_filter(matched, 0.8), trial.damaged)
