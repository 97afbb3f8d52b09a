"""`report.html`: one page that needs no other file, with the worst slices first."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path

from jinja2 import Environment, PackageLoader, Template

from ...artifacts import ARTIFACTS
from ...files.record import Record
from ..folder import OutputFolder
from ..rows import MEASURES, Row
from .methods import methods_paragraphs
from .pictures import Picture
from .previews import ItemPictures, load_previews

WORST_SLICES = 100  # After these, only the worst slice of each other item is shown.
MOST_SLICES = 300
MOST_VOLUMES = 100
MOST_ROWS = 1000
STAGES = {"before": "Before", "after": "After", "clear": "Clear lines alone"}


def write_page(path: Path, folder: OutputFolder, rows: list[Row], records: Mapping[str, Record]) -> None:
    previews = lru_cache(MOST_SLICES)(lambda name: load_previews(folder.path(name, "previews")))
    worst = sorted((row for row in rows if row.repaired_share is not None), key=lambda row: -row.concern)
    stacks = dict.fromkeys(row.item for row in worst if row.slice and ARTIFACTS[row.artifact].views)
    volumes = ((name, pictures) for name in stacks if (pictures := previews(name).views))
    flagged = [row for row in worst if row.flag]
    page = _template().stream(
        items=len({row.item for row in rows}),
        statuses=Counter(row.status for row in rows),
        unfinished=[row for row in rows if row.slice is None],
        excluded=[row for row in rows if row.status == "excluded" and row.slice == 0],
        noted=[row for row in rows if row.slice == 0 and row.status != "excluded" and row.note][:MOST_ROWS],
        flagged=flagged[:MOST_ROWS],
        flagged_count=len(flagged),
        methods=methods_paragraphs(rows, records),
        pictured=list(islice(_pictured(worst, previews), MOST_SLICES)),
        volumes=list(islice(volumes, MOST_VOLUMES)),
        stages=STAGES,
        measures_of=_measures,
    )
    page.dump(str(path), "utf-8", "backslashreplace")


def _pictured(worst: list[Row], previews: Callable[[str], ItemPictures]) -> Iterator[tuple[Row, list[Picture]]]:
    count, shown = 0, set()
    for row in worst:
        if (count < WORST_SLICES or row.item not in shown) and (
            pictures := previews(row.item).slices.get(row.slice or 0)
        ):
            count += 1
            shown.add(row.item)
            yield row, pictures


@cache
def _template() -> Template:
    return Environment(loader=PackageLoader(__package__, "."), autoescape=True, trim_blocks=True).get_template(
        "page.html"
    )


def _measures(row: Row) -> dict[str, list[str]]:
    """A line for each measure, with its value at each stage."""
    values = {name: [getattr(row, f"{name}_{stage}", None) for stage in STAGES] for name in MEASURES}
    return {
        name.replace("_", " ").capitalize(): [f"{value:.5g}" if isinstance(value, float) else "" for value in line]
        for name, line in values.items()
        if any(value is not None for value in line)
    }
