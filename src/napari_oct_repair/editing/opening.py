"""The slow start of a document: a pass over the whole stack."""

from dataclasses import replace

import numpy as np

from ..arrays import Stack
from ..artifacts import open_repair
from ..progress import Progress, silent
from ..settings import Settings
from ..supplied import Supplied
from .revision import Corrections, Revision


def survey(stack: Stack, settings: Settings, corrections: Corrections, progress: Progress = silent) -> Revision:
    """The first revision of a stack. Its artifacts are sought within the field as the user has drawn it."""
    revision = Revision(open_repair(stack, settings), settings.sensitivity, corrections)
    repair = open_repair(stack, settings, Supplied(field=revision.edits.field))
    repair.survey(progress)
    repair.found()  # worked out on first use, which must not keep a viewer waiting
    return replace(revision, surveyed=repair)


def survey_with_edits(stack: Stack, settings: Settings, edits: Supplied, progress: Progress = silent) -> Revision:
    """The first revision of a stack with stored edits. Each difference from what is found becomes a correction."""
    revision = Revision(open_repair(stack, settings), settings.sensitivity, Corrections())
    if edits.field is not None:
        revision = revision.corrected(field=revision.field.strokes_for(edits.field, progress))
    if edits.membrane is not None:
        lines = {index: line for index, line in enumerate(edits.membrane) if np.isfinite(line).any()}
        revision = revision.corrected(membrane=lines)
    revision = survey(stack, settings, revision.corrections, progress)
    if edits.mask is not None:
        revision = revision.corrected(mask=revision.mask.strokes_for(edits.mask, progress))
    return replace(revision, given=Supplied(vessels=edits.vessels, regions=edits.regions))
