"""`oct-repair train` and `oct-repair evaluate`."""

import argparse
import csv
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from ..artifacts import ARTIFACTS
from ..settings import Settings
from .console import Bar, say
from .options import AddParser, add_inputs, add_settings, chosen_settings

TRAIN = "Adapt a model to your own unlabelled images, or train one from scratch."
EVALUATE = "Score the repair on your own images, by hiding clear lines behind simulated artifacts."
SCRATCH_OPTIONS = ("preset", "parts", "steps", "seed", "extra", "warm_start")
SECONDS = 120.0
TABLE_VERSION = 1


def add_commands(add_parser: AddParser) -> None:
    for parser in _for_each_artifact(add_parser, "train", TRAIN):
        parser.add_argument(
            "-o", "--output", required=True, type=Path, metavar="FILE", help="The new .safetensors file."
        )
        how = parser.add_mutually_exclusive_group()
        how.add_argument(
            "--seconds", type=float, default=SECONDS, metavar="X", help="Time to adapt. Default: %(default)g."
        )
        how.add_argument(
            "--from-scratch",
            action="store_true",
            help="Start from random weights. It needs a GPU, or hours. Run it again to resume.",
        )
        scratch = parser.add_argument_group("with --from-scratch")
        scratch.add_argument("--preset", metavar="NAME", help="'shipped', the default, or 'paper' for CABR's network.")
        scratch.add_argument("--parts", nargs="+", metavar="PART", help="Train only these parts, and keep the others.")
        scratch.add_argument("--steps", type=float, metavar="X", help="A factor on the preset's steps. Default: 1.")
        scratch.add_argument("--seed", type=int, metavar="N", help="Default: 0.")
        scratch.add_argument(
            "--extra",
            nargs=2,
            action="append",
            metavar=("NAME", "PATH"),
            help="A further set of images that some part needs, such as labels. It can be repeated.",
        )
        scratch.add_argument(
            "--warm-start", action="store_true", default=None, help="Start from the model's weights, not random ones."
        )
        parser.set_defaults(run=_train)
    for parser in _for_each_artifact(add_parser, "evaluate", EVALUATE):
        parser.add_argument("-o", "--output", type=Path, metavar="FOLDER", help="Where the plot and the table go.")
        parser.set_defaults(run=_evaluate)


def _for_each_artifact(add_parser: AddParser, command: str, purpose: str) -> list[argparse.ArgumentParser]:
    artifacts = add_parser(command, help=purpose, description=purpose).add_subparsers(required=True, title="repair")
    parsers = []
    for name, artifact in ARTIFACTS.items():
        parsers.append(parser := artifacts.add_parser(name, help=f"The repair of {name}.", description=purpose))
        add_inputs(parser)
        add_settings(parser, artifact.settings)
    return parsers


def _train(arguments: argparse.Namespace) -> int:
    from ..batch.ledger import keep_beside
    from ..training.adapt import adapt
    from ..training.train import train

    recipe = {name: value for name in SCRATCH_OPTIONS if (value := getattr(arguments, name)) is not None}
    if recipe and not arguments.from_scratch:
        raise ValueError(f"--{next(iter(recipe)).replace('_', '-')} needs --from-scratch")
    if arguments.output.suffix != ".safetensors" or arguments.output.is_dir():
        raise ValueError(f"the output {arguments.output} must be a file whose name ends in .safetensors")
    settings = chosen_settings(arguments)
    images, failures = _read_inputs(arguments, settings)
    arguments.output.parent.mkdir(parents=True, exist_ok=True)

    with Bar(has_end=not arguments.from_scratch) as bar:

        def on_step(seconds: float, loss: float) -> None:
            bar.show(seconds / arguments.seconds, f"loss {loss:.4f}")

        if arguments.from_scratch:
            extras = {name: _read_all(Path(path)) for name, path in recipe.pop("extra", [])}
            folder = arguments.output.parent
            model = train(images, settings, extras=extras, checkpoints=folder, on_step=on_step, **recipe)
        else:
            adaptation = adapt(images, settings, seconds=arguments.seconds, on_step=on_step)
            model = adaptation.model
    if not arguments.from_scratch:
        print(adaptation.summary)
        if not adaptation.improved:
            return 1
    if arguments.output.exists():
        say(f"The earlier {arguments.output.name} was kept as {keep_beside(arguments.output)}")
    model.save(arguments.output)
    print(f"Saved {arguments.output}. Use it with --model.")
    return 1 if failures else 0


def _evaluate(arguments: argparse.Namespace) -> int:
    from matplotlib.figure import Figure

    from ..batch.clock import WAITING
    from ..batch.folder import OutputFolder
    from ..files.record import EVALUATION_PLOT, EVALUATION_TABLE
    from ..training.evaluate import evaluate

    settings = chosen_settings(arguments)
    images, failures = _read_inputs(arguments, settings)
    with Bar() as bar:
        evaluation = evaluate(images, settings, progress=lambda done, total: bar.show(done / total, "scoring"))
    print(evaluation.summary)
    if arguments.output:
        rows = [asdict(row) | {"format_version": TABLE_VERSION} for row in evaluation.rows]
        evaluation.plot(figure := Figure((8, 6)))
        folder = OutputFolder.at(arguments.output)
        with folder.locked(cache(lambda: say(WAITING))), folder.replacing("evaluation") as stage:
            with (stage / EVALUATION_TABLE).open("w", newline="") as file:
                table = csv.DictWriter(file, list(rows[0]))
                table.writeheader()
                table.writerows(rows)
            figure.savefig(stage / EVALUATION_PLOT, dpi=150)
        print(f"See {arguments.output / EVALUATION_PLOT} and {EVALUATION_TABLE} beside it.")
    return 1 if failures else 0


def _read_all(path: Path) -> list[Any]:
    """Labels are paired with their images by order, so none may be left out."""
    from ..batch.discovery import discover

    return [item.open().data for item in discover(path)]


def _read_inputs(arguments: argparse.Namespace, settings: Settings) -> tuple[list[Any], list[str]]:
    """The images that can be used, and why the others cannot."""
    from ..batch import read_usable

    failures: list[str] = []
    images = read_usable(arguments.inputs, settings, stack=arguments.stack, on_failure=failures.append)
    for failure in failures:
        say(f"left out {failure}")
    return images, failures
