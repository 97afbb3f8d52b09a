"""Checking a repair on the user's own images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from scipy import ndimage
from skimage.metrics import structural_similarity

from ..api import vessel_mask
from ..learning.devices import pick_device
from ..learning.filters import bridge
from ..models import load_model
from ..progress import Progress, silent
from ..results import StripeResult
from ..settings import Settings, StripeSettings
from ..stripes.vessels import estimate_thresholds
from .images import gather_slices
from .train import LESSONS
from .trials import Trial, make_trials

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WIDTHS = (2, 4, 8, 12, 16, 24, 32, 48)
OURS = "repair"
_TRIALS = 40
_LEAST_DICE, _MOST_BIAS, _LEAST_SSIM = 0.75, 0.05, 0.75


@dataclass(frozen=True)
class Row:
    """Scores under defects of one width. The last two are for angiograms; a bias of -0.1 is 10% too few vessels."""

    width: int
    method: str
    psnr: float
    ssim: float
    dice: float | None = None
    density_bias: float | None = None

    @property
    def is_trusted(self) -> bool:
        if self.dice is None or self.density_bias is None:
            return self.ssim >= _LEAST_SSIM
        return self.dice >= _LEAST_DICE and abs(self.density_bias) <= _MOST_BIAS


@dataclass(frozen=True)
class Evaluation:
    """The scores of the repair and of a classical baseline, against the defect's width in lines."""

    rows: list[Row]

    @property
    def trusted_width(self) -> int:
        """The width up to which every score is good enough; 0 if none is."""
        return max((row.width for row in takewhile(lambda row: row.is_trusted, self._ours)), default=0)

    @property
    def density_bias(self) -> float | None:
        """The mean bias of the vessel density in repaired rows, over all widths."""
        biases = [row.density_bias for row in self._ours if row.density_bias is not None]
        return float(np.mean(biases)) if biases else None

    @property
    def summary(self) -> str:
        baseline = [row for row in self.rows if row.method != OURS]
        lead = np.mean([row.psnr for row in self._ours]) - np.mean([row.psnr for row in baseline])
        rule = f"SSIM of at least {_LEAST_SSIM}"
        bias = ""
        if self.density_bias is not None:
            rule = f"vessel Dice of at least {_LEAST_DICE} and density within {_MOST_BIAS:.0%}"
            bias = f" It biases vessel density in repaired rows by {self.density_bias:+.1%}."
        verdict = f"The repair can be trusted up to {self.trusted_width} lines wide ({rule})."
        if not self.trusted_width:
            verdict = f"The repair falls short of {rule} even for the narrowest defects."
        return (
            f"{verdict}{bias} Its PSNR is {lead:+.1f} dB against {baseline[0].method}. "
            f"The defects were simulated, and up to {self._ours[-1].width} lines wide."
        )

    def plot(self, figure: "Figure") -> None:
        scores = {"psnr": "PSNR (dB)", "ssim": "SSIM"}
        if self.density_bias is not None:
            scores |= {"dice": "Vessel Dice", "density_bias": "Vessel density bias"}
        panels = figure.subplots(len(scores) // 2, 2, sharex=True, squeeze=False)
        for panel, (score, label) in zip(panels.flat, scores.items(), strict=True):
            for method in dict.fromkeys(row.method for row in self.rows):
                rows = [row for row in self.rows if row.method == method]
                panel.plot([row.width for row in rows], [getattr(row, score) for row in rows], "o-", label=method)
            panel.axvspan(0, self.trusted_width, color="green", alpha=0.12, label="trusted")
            panel.set_ylabel(label)
        figure.supxlabel("Defect width (lines)")
        panels[0, 0].legend()
        figure.set_layout_engine("constrained")

    @property
    def _ours(self) -> list[Row]:
        return [row for row in self.rows if row.method == OURS]


def evaluate(images: Sequence[Any], settings: Settings, *, progress: Progress = silent) -> Evaluation:
    """Hide clear lines of `images` behind simulated artifacts, repair them, and score the result.

    Args:
        images: Images or stacks. Their real artifacts are detected and left out.
        settings: A `StripeSettings` or `ShadowSettings`. The vessel threshold is estimated for each trial.
    """
    slices = gather_slices(images, settings, pick_device(settings.device), most_pixels=2**23)
    sources = LESSONS[settings.artifact].prepare(slices, load_model(settings))
    rows = []
    for done, width in enumerate(WIDTHS):
        scores = []
        for trial in make_trials(sources, settings.artifact, width, _TRIALS):
            scores.append(
                _score_stripe(trial, settings) if isinstance(settings, StripeSettings) else _score(trial, settings)
            )
            progress(done * _TRIALS + len(scores), len(WIDTHS) * _TRIALS)
        rows += [_row(width, method, np.array([score[method] for score in scores])) for method in (scores or [{}])[0]]
    if not rows:
        raise ValueError("the images have no clear lines to hide")
    progress(1, 1)
    return Evaluation(rows)


def _row(width: int, method: str, scores: np.ndarray) -> Row:
    psnr, ssim, *counts = scores.mean(0).tolist()
    if not counts:
        return Row(width, method, psnr, ssim)
    both, found, true = counts
    return Row(width, method, psnr, ssim, 2 * both / max(found + true, 1e-9), (found - true) / max(true, 1e-9))


def _score(trial: Trial, settings: Settings) -> dict[str, list[float]]:
    interpolated = bridge(torch.from_numpy(np.where(trial.mask, np.nan, trial.damaged))).nan_to_num().numpy()
    return {OURS: _likeness(trial, trial.repair(settings).restored[0]), "interpolation": _likeness(trial, interpolated)}


def _score_stripe(trial: Trial, settings: StripeSettings) -> dict[str, list[float]]:
    threshold = float(estimate_thresholds(torch.from_numpy(trial.clean)[None]).nan_to_num())
    settings = replace(settings, threshold=threshold, projection="none")
    result, matched = trial.repair(settings), _match_rows(trial)
    assert isinstance(result, StripeResult)
    truth = vessel_mask(trial.clean, **vars(settings))[trial.scored]

    def score(restored: np.ndarray, vessels: np.ndarray) -> list[float]:
        found = vessels[trial.scored]
        return [*_likeness(trial, restored), (found & truth).sum(), found.sum(), truth.sum()]

    return {
        OURS: score(result.restored[0], result.vessels[0]),
        "row matching": score(matched, vessel_mask(matched, **vars(settings))),
    }


def _match_rows(trial: Trial) -> np.ndarray:
    """The classical repair: give each striped row the mean and spread of the clear ones, then smooth it."""
    clear, matched = trial.damaged[~trial.mask], np.nan_to_num(trial.damaged, nan=np.nanmean(trial.damaged))
    rows = trial.mask.any(1)
    striped = matched[rows] - matched[rows].mean(1, keepdims=True)
    matched[rows] = np.nanmean(clear) + striped * np.nanstd(clear) / (striped.std(1, keepdims=True) + 1e-6)
    return np.where(trial.mask, ndimage.gaussian_filter(matched, 0.8), trial.damaged)


def _likeness(trial: Trial, restored: np.ndarray) -> list[float]:
    merged = np.nan_to_num(np.where(trial.mask, restored, trial.clean))
    similarity = structural_similarity(merged, np.nan_to_num(trial.clean), data_range=1, full=True)[1]
    return [trial.psnr(restored), float(similarity[trial.scored].mean())]
