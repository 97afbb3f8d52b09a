"""`oct-repair stripes` and `oct-repair shadows`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ..artifacts import ARTIFACTS
from .console import Bar, say
from .options import AddParser, add_inputs, add_settings, chosen_settings

if TYPE_CHECKING:
    from ..batch import Outcome

EPILOG = "Run it again to finish after an interruption. The exit status is 1 if any item failed."


def add_commands(add_parser: AddParser) -> None:
    for name, artifact in ARTIFACTS.items():
        parser = add_parser(name, help=artifact.purpose, description=artifact.purpose, epilog=EPILOG)
        add_inputs(parser)
        parser.add_argument("-o", "--output", required=True, type=Path, metavar="FOLDER", help="Where results go.")
        parser.add_argument(
            "--masks", type=Path, metavar="FOLDER", help="Your edits, such as masks. Default: edits in the output."
        )
        dask = parser.add_mutually_exclusive_group()
        dask.add_argument("--workers", type=int, default=0, metavar="N", help="Share the files among N processes.")
        dask.add_argument("--scheduler", metavar="ADDRESS", help="Share the files among a Dask scheduler's workers.")
        add_settings(parser, artifact.settings)
        parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    from ..batch import REPORT, run_batch

    with Bar() as bar:
        outcomes = run_batch(
            arguments.inputs,
            arguments.output,
            chosen_settings(arguments),
            stack=arguments.stack,
            masks=arguments.masks,
            workers=arguments.workers,
            scheduler=arguments.scheduler,
            progress=lambda progress: bar.show(progress.fraction, str(progress)),
            on_item=_announce,
        )
    failed, reused = sum(bool(outcome.error) for outcome in outcomes), sum(outcome.reused for outcome in outcomes)
    flagged = sum(bool(row.flag) for outcome in outcomes if not outcome.error for row in outcome.rows)
    print(
        f"{len(outcomes) - failed - reused} done, {reused} up to date, {failed} failed. "
        f"Slices flagged for a look: {flagged}. See {arguments.output / REPORT}"
    )
    return 1 if failed else 0


def _announce(outcome: "Outcome") -> None:
    state = "up to date" if outcome.reused else "done"
    say(f"{outcome.item.name}: FAILED: {outcome.error}" if outcome.error else f"{outcome.item.name}: {state}")
