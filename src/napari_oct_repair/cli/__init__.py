"""The `oct-repair` command. Each subcommand imports what it needs when it runs, so `--help` is instant."""

import argparse
import logging
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from . import learn, repair
from .console import say

INTERRUPTED = 130


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="oct-repair", description="Repair motion stripes in OCT angiograms and vessel shadows in B-scans."
    )
    parser.add_argument("--version", action="version", version=version("napari-oct-repair"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    repair.add_commands(commands.add_parser)
    learn.add_commands(commands.add_parser)
    view = commands.add_parser("view", help="Open napari with the repair widget.")
    view.add_argument(
        "input", nargs="?", type=Path, metavar="INPUT", help="A file or a folder of slices. Default: a sample."
    )
    view.set_defaults(run=_view)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 if all went well, 1 if anything failed, and 2 for a wrong command line."""
    arguments = build_parser().parse_args(argv)
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # A damaged file is reported once, with its name.
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")  # type: ignore[assignment]
        try:
            return arguments.run(arguments)
        except (ValueError, OSError) as error:
            say(f"oct-repair: {error}")
            return 1
        except KeyboardInterrupt:
            say("oct-repair: interrupted")
            return INTERRUPTED


def _view(arguments: argparse.Namespace) -> int:
    from ..widgets.launch import view

    view(arguments.input)
    return 0
