"""`report.html`: one page that needs no other file, with the worst slices first."""

from collections import Counter
from functools import lru_cache
from itertools import islice

from jinja2 import Environment, PackageLoader

from ..atomic import replacing
from .folder import REPORT, OutputFolder
from .previews import load_previews
from .rows import Row

MOST_PICTURES = 100
MOST_ROWS = 1000


def write_report(folder: OutputFolder, rows: list[Row]) -> None:
    previews = lru_cache(MOST_PICTURES)(lambda name: load_previews(folder.path(name, "previews")))
    worst = sorted((row for row in rows if row.slice is not None), key=lambda row: -row.concern)
    pictured = ((row, pair) for row in worst if (pair := previews(row.item).get(str(row.slice))))
    flagged = [row for row in worst if row.flag]
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
    page = templates.get_template(REPORT).stream(
        items=len({row.item for row in rows}),
        statuses=Counter(row.status for row in rows),
        unfinished=[row for row in rows if row.slice is None],
        flagged=flagged[:MOST_ROWS],
        flagged_count=len(flagged),
        pictured=list(islice(pictured, MOST_PICTURES)),
    )
    with replacing(folder.root / REPORT) as partial:
        page.dump(str(partial), "utf-8", "backslashreplace")
