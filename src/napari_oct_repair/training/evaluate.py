"""Checking a repair on the user's own images."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import numpy as np

from ..artifacts import artifact_of, load_model
from ..learning.trial import OURS, Likeness
from ..progress import Progress, silent
from ..settings import Settings
from .images import gather_slices
from .trials import make_trials

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WIDTHS = (2, 4, 8, 12, 16, 24, 32, 48)
_TRIALS = 40
_LEAST_DICE, _MOST_BIAS, _LEAST_SSIM = 0.7, 0.05, 0.75


@dataclass(frozen=True)
class Score:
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

    rows: list[Score]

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
    def _ours(self) -> list[Score]:
        return [row for row in self.rows if row.method == OURS]


def evaluate(images: Sequence[Any], settings: Settings, *, progress: Progress = silent) -> Evaluation:
    """Hide clear lines of `images` behind simulated artifacts, repair them, and score the result.

    Args:
        images: Images or stacks. Their real artifacts are detected and left out.
        settings: They choose the repair.
    """
    course, model = artifact_of(settings).course, load_model(settings)
    sources = course.prepare(gather_slices(images, settings, most_pixels=2**23), model)
    rows = []
    for done, width in enumerate(WIDTHS):
        by_method: dict[str, list[Likeness]] = {}
        for number, trial in enumerate(make_trials(sources, course, width, _TRIALS)):
            for method, likeness in course.compare(trial, settings, model).items():
                by_method.setdefault(method, []).append(likeness)
            progress(done * _TRIALS + number + 1, len(WIDTHS) * _TRIALS)
        rows += [_pooled(width, method, trials) for method, trials in by_method.items()]
    if not rows:
        raise ValueError("the images have no clear lines to hide")
    progress(1, 1)
    return Evaluation(rows)


def _pooled(width: int, method: str, trials: list[Likeness]) -> Score:
    psnr, ssim = np.mean([(trial.psnr, trial.ssim) for trial in trials], 0).tolist()
    overlaps = [trial.overlap for trial in trials if trial.overlap]
    if not overlaps:
        return Score(width, method, psnr, ssim)
    both, found, true = np.sum(overlaps, 0).tolist()
    return Score(width, method, psnr, ssim, 2 * both / max(found + true, 1), (found - true) / max(true, 1))
