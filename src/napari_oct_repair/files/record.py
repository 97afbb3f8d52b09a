"""The JSON record of how an item's outputs were made. It is written last, so it vouches for them."""

import re
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field, field_validator

from ..artifacts import ARTIFACTS
from ..atomic import replacing
from .tiff_writer import is_own_tiff
from .versioned import read_json, to_json

TIFF_ENDINGS = {kind: f"_{kind}.tif" for one in ARTIFACTS.values() for kind in (*one.images, *one.views)}
OUTPUT_ENDINGS = TIFF_ENDINGS | {kind: f"_{kind}.csv" for one in ARTIFACTS.values() for kind in one.lines}
RECORD_ENDING = ".json"
KEPT = ".kept-"  # With a number, it marks a file of the user's that had to make way for one of ours.
EVALUATION_PLOT, EVALUATION_TABLE = "evaluation.png", "evaluation.csv"
EDITED = "edited_"

Value = float | int | str | None
Document = TypeVar("Document", bound=BaseModel)


class Hashes(BaseModel, extra="allow"):
    """Beside these stands `edited_defects` and so on, for each edit that was used.

    Attributes:
        pixels: Of the image that was repaired. The first release did not store it.
    """

    __pydantic_extra__: dict[str, str | None]

    input: str
    model: str
    mask: str
    pixels: str | None = None

    @property
    def edits(self) -> dict[str, str]:
        return {key.removeprefix(EDITED): value for key, value in self.__pydantic_extra__.items() if value}


class Input(BaseModel, populate_by_name=True):
    path: str | None
    series: int | None = None
    sample_hash: str = Field(validation_alias="glimpse", serialization_alias="glimpse")
    shape: list[int]
    dtype: str
    spacing_um: list[float | None]
    intensity: str
    notes: list[str]


class SliceEntry(BaseModel, extra="allow"):
    """A slice's columns of the table. Those of its artifact stand beside these."""

    __pydantic_extra__: dict[str, Value]

    slice: int
    mask: str
    status: Literal["repaired", "clean", "unrepaired"]
    repaired_share: float
    widest_defect: int
    flag: str
    concern: float
    regions: dict[str, dict[str, Value]] = {}


class Record(BaseModel):
    """`outputs` gives the size of each. It is empty while they are being replaced."""

    package_version: str
    artifact: str
    settings: dict[str, Any]
    hashes: Hashes
    device: str
    input: Input
    found: dict[str, Any]
    notes: list[str] = []
    outputs: dict[str, int]
    slices: list[SliceEntry] = Field(min_length=1)

    @field_validator("artifact")
    @classmethod
    def _is_known(cls, artifact: str) -> str:
        if artifact not in ARTIFACTS:
            raise ValueError("unknown artifact")
        return artifact

    @field_validator("outputs")
    @classmethod
    def _known_outputs(cls, outputs: dict[str, int]) -> dict[str, int]:
        return {kind: size for kind, size in outputs.items() if kind in OUTPUT_ENDINGS}


def write_document(path: Path, kind: str, document: BaseModel) -> None:
    with replacing(path) as partial:
        partial.write_bytes(to_json(kind, document.model_dump(by_alias=True, exclude_unset=True)))


def read_document(path: Path, kind: str, model: type[Document]) -> Document | None:
    """The content of one of our JSON files, or None if there is no sound one."""
    try:
        return model.model_validate(read_json(path, kind))
    except (OSError, ValueError):
        return None


def read_record(path: Path) -> Record | None:
    return read_document(path, "record", Record)


def is_output(path: Path) -> bool:
    """Whether an image is the result of some run, or the user's version of one, and so no input."""
    name = re.sub(rf"{re.escape(KEPT)}\d+(?=\.(tif|png)$)", "", path.name)
    for kind, ending in TIFF_ENDINGS.items():
        if name.endswith(ending):
            if name != path.name or is_own_tiff(path):
                return True
            record = read_record(path.with_name(name.removesuffix(ending) + RECORD_ENDING))
            return record is not None and (kind in record.outputs or not record.outputs)
    return name == EVALUATION_PLOT and path.with_name(EVALUATION_TABLE).exists()
