"""The shadow repair of a stack of B-scans."""

import copy
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..arrays import Stack
from ..learning.bands import Bands, map_bands
from ..learning.network import STRIDE
from ..progress import Progress, silent
from ..repair import Arrays, Region, Repair
from ..results import ShadowResult
from ..settings import ShadowSettings
from .detect import Survey, flag_lines, survey_scans
from .flatten import flat_frame, flatten
from .membrane import steady
from .multiscale import BAND_HEIGHT
from .wedges import between, without_wedges


class ShadowRepair(Repair):
    settings: ShadowSettings
    _survey: Survey | None = None

    def __init__(self, stack: Stack, settings: ShadowSettings, membrane: Any = None) -> None:
        super().__init__(stack, settings)
        self._given = None if membrane is None else self._check_membrane(membrane)

    @property
    def axis(self) -> str:
        return "columns"

    @cached_property
    def membrane(self) -> np.ndarray:
        """(slices, A-lines): the user's where they gave one, and the one found elsewhere."""
        if self._given is None:
            return self.survey().membrane
        missing = np.isnan(self._given)
        return np.where(missing, self.survey().membrane, self._given) if missing.any() else self._given

    @cached_property
    def _flat_frame(self) -> tuple[int, int]:
        return flat_frame(self.membrane, self.stack.shape[1])

    @property
    def flat_row(self) -> int:
        return self._flat_frame[0]

    @property
    def flat_height(self) -> int:
        return self._flat_frame[1]

    def with_membrane(self, membrane: Any) -> "ShadowRepair":
        """This repair with another membrane. It keeps the survey."""
        other = copy.copy(self)
        other._given = self._check_membrane(membrane)
        for cached in ("membrane", "_flat_frame"):
            vars(other).pop(cached, None)
        return other

    @torch.inference_mode()
    def survey(self, progress: Progress = silent) -> Survey:
        if self._survey is None:
            whole = Survey(*np.empty((len(Survey._fields), self.stack.shape[0], self.stack.shape[2]), np.float32))
            for part, _, scans in self._chunks(slice(None), progress):
                for field, found in zip(whole, survey_scans(scans, self.model.anatomy), strict=True):
                    field[part] = found
            self._survey = whole._replace(membrane=steady(torch.from_numpy(whole.membrane)).numpy())
        return self._survey

    def repair(self, span: slice, mask: Any = None, vessels: Any = None, progress: Progress = silent) -> ShadowResult:
        out = self._run(span, mask, None, progress)
        return ShadowResult(
            out["defects"],
            out["restored"],
            out.get("uncertainty"),
            out["unrepaired"],
            lambda: self.membrane[span].copy(),
            lambda restored: self._flatten(restored, self.membrane[span]),
        )

    def preview(self, index: int, mask: Any, changed: np.ndarray, vessels: Any = None) -> tuple[Region, Arrays]:
        region, arrays = super().preview(index, mask, changed)
        flattened = self._flatten(arrays["restored"][None], self.membrane[index : index + 1, region[1]])
        return region, arrays | {"flattened": flattened[0]}

    @property
    def _reach(self) -> int:
        return 32 if self.settings.method == "dictionary" else STRIDE

    def _line_direction(self, *masks: np.ndarray) -> int:
        return 0

    def _flag(self, span: slice, sensitivity: float) -> np.ndarray:
        return flag_lines(self.survey().scores[span], sensitivity)

    def _spread(self, span: slice, flags: Tensor) -> Tensor:
        survey = Survey(*(field[span] for field in self.survey()))
        start = np.nan_to_num(survey.start(self.membrane[span]))
        first = torch.from_numpy(np.maximum(np.ceil(start), survey.first)).to(flags.device)
        return between(first, torch.from_numpy(survey.stop).to(flags.device) * flags, self.stack.shape[1])

    def _restore(
        self, span: slice, region: Region, slices: Tensor, mask: Tensor, vessels: Tensor | None
    ) -> dict[str, Tensor]:
        images, is_dictionary = slices[:, *region], self.settings.method == "dictionary"
        membrane = torch.from_numpy(self.membrane[span, region[1]]).to(self.device) if is_dictionary else None

        def restore(bands: Bands) -> list[Tensor]:
            given, defects = bands.cut(images.mT), bands.cut(mask.mT)
            tissue = without_wedges(given.mT, defects.any(2) | bands.outside).mT
            is_wedge = tissue.isnan()
            if membrane is not None:
                inpainted = self.model.inpainter.restore(tissue, defects, membrane[bands.slices, bands.lines])
                return [torch.where(is_wedge, given, inpainted)]
            restored, error = self.model.restorer(tissue, defects, bands.present)
            return [torch.where(is_wedge, given, restored), error.masked_fill(is_wedge, 0)]

        outputs = {"restored": images.clone()} | ({} if is_dictionary else {"uncertainty": torch.zeros_like(images)})
        map_bands(restore, mask.mT, [output.mT for output in outputs.values()], BAND_HEIGHT * is_dictionary)
        return outputs

    def _flatten(self, scans: np.ndarray, membrane: np.ndarray) -> np.ndarray:
        return flatten(scans, membrane, *self._flat_frame, self.device)

    def _check_membrane(self, membrane: Any) -> np.ndarray:
        count, height, width = self.stack.shape
        rows = np.array(membrane, np.float32)
        if rows.shape not in ((width,), (count, width)):
            raise ValueError(f"the membrane has shape {rows.shape}, but needs one row for each of {width} columns")
        if (np.abs(rows - height / 2) > 1.5 * height).any():
            raise ValueError(f"the membrane must be in rows of the image, which has {height}")
        return np.broadcast_to(rows, (count, width)).copy()
