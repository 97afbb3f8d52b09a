"""A paragraph for a paper's methods, from the records of an output folder."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields

from ...artifacts import ARTIFACTS
from ...files.record import Record
from ..rows import Row

MODEL_DIGITS = 8
EDIT_NAMES = {"defects": "defect mask", "vessels": "vessel mask"}


@dataclass(frozen=True)
class Recipe:
    """What must be alike for scans to share a paragraph. `settings` is in words."""

    artifact: str
    version: str
    model: str
    settings: str

    @classmethod
    def of(cls, record: Record) -> "Recipe":
        return cls(record.artifact, record.package_version, record.hashes.model[:MODEL_DIGITS], _settings(record))


def methods_paragraphs(rows: list[Row], records: Mapping[str, Record]) -> list[str]:
    """One for each recipe in the folder, then a line on the scans that have no results."""
    groups: dict[Recipe, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    recipes = {name: Recipe.of(record) for name, record in records.items()}
    for row in rows:
        if row.slice is not None and row.item in recipes:
            groups[recipes[row.item]][row.item].append(row)
    paragraphs = [_paragraph(recipe, list(scans.values())) for recipe, scans in groups.items()]
    statuses: Counter[str] = Counter(row.status for row in rows)
    for status, fate in (("failed", "could not be read or repaired"), ("pending", "had not been run")):
        if groups and statuses[status]:
            paragraphs.append(f"Not counted above: {_count(statuses[status], 'scan')} that {fate}.")
    return paragraphs


def _paragraph(recipe: Recipe, scans: list[list[Row]]) -> str:
    artifact = ARTIFACTS[recipe.artifact]
    purpose = artifact.purpose[0].lower() + artifact.purpose[1:].removesuffix(".")
    kept = [rows for rows in scans if rows[0].status != "excluded"]
    said = [
        f"We used napari-oct-repair {recipe.version} (model {recipe.model}) to {purpose}, with {recipe.settings}.",
        f"Of {_count(len(scans), 'scan')}, we excluded {len(scans) - len(kept) or 'none'}.",
    ]
    if kept:
        said += [_extent([row for rows in kept for row in rows]), *_edits(kept), *_flags(kept)]
    return " ".join([*said, f"The method builds on {artifact.citation}."])


def _settings(record: Record) -> str:
    """The main ones, and any other that is not at its default. The model is named by its hash."""
    declared = {one.name: one for one in fields(ARTIFACTS[record.artifact].settings)}
    told = [
        f"{name.replace('_', ' ')} {value}"
        for name, value in record.settings.items()
        if name in declared.keys() - {"model", "device"}
        and (not declared[name].metadata["rare"] or value != declared[name].default)
    ]
    return f"{', '.join(told)} and otherwise the default settings"


def _extent(rows: list[Row]) -> str:
    shares, statuses = [row.repaired_share or 0 for row in rows], Counter(row.status for row in rows)
    fates = {"needed no repair": statuses["clean"], "could not be repaired": statuses["unrepaired"]}
    others = "".join(f"; {count} {fate}" for fate, count in fates.items() if count)
    return (
        f"In the {_count(len(rows), 'slice')} that we kept, a median of {statistics.median(shares):.1%} of the scan "
        f"lines was repaired (range {min(shares):.1%} to {max(shares):.1%}){others}. "
        "Pixels outside the defects were left unchanged."
    )


def _edits(scans: list[list[Row]]) -> Iterable[str]:
    kinds = Counter(kind for rows in scans for kind in rows[0].edits.split("; ") if kind)
    if kinds:
        told = (f"the {EDIT_NAMES.get(kind, kind)} of {_count(count, 'scan')}" for kind, count in kinds.most_common())
        yield f"We corrected or supplied {', '.join(told)}."


def _flags(scans: list[list[Row]]) -> Iterable[str]:
    flags = [{flag for row in rows for flag in row.flag.split("; ") if flag} for rows in scans]
    if reasons := Counter(flag for found in flags for flag in sorted(found)):
        told = "; ".join(f"{flag}: {count}" for flag, count in reasons.most_common())
        yield f"The software flagged {sum(map(bool, flags))} of the scans that we kept ({told})."


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
