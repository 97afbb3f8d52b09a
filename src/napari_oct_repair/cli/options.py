"""The options that commands share. Those for settings follow from the dataclasses."""

import argparse
import glob
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from ..settings import Settings

AddParser = Callable[..., argparse.ArgumentParser]
METAVARS: dict[object, str] = {Path: "FILE", int: "N", float: "X"}


class _Expanded(argparse.Action):
    """Windows' shells leave patterns such as `raw/*.tif` to the program."""

    def __call__(self, parser: object, namespace: object, values: Any, option_string: object = None) -> None:
        matches = ([text] if Path(text).exists() else sorted(glob.glob(text)) or [text] for text in values)  # noqa: PTH207
        setattr(namespace, self.dest, [Path(text) for group in matches for text in group])


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", action=_Expanded, metavar="INPUT", help="A file, a pattern, or a folder tree of files."
    )
    parser.add_argument("--stack", action="store_true", help="Read each folder as one stack of numbered slices.")


def add_settings(parser: argparse.ArgumentParser, kind: type[Settings]) -> None:
    """`--settings FILE`, and an option for each setting."""
    group = parser.add_argument_group("settings")
    group.add_argument(
        "--settings",
        type=Path,
        metavar="FILE",
        help="Settings saved from a widget, or an item's JSON record. The options below override it.",
    )
    for setting in fields(kind):
        form: dict[str, Any]
        if get_origin(setting.type) is Literal:
            form = {"choices": get_args(setting.type)}
        elif setting.type is bool:
            form = {"action": argparse.BooleanOptionalAction}
        else:
            value_type = (*get_args(setting.type), setting.type)[0]
            form = {"type": value_type, "metavar": METAVARS[value_type]}
        default = "" if setting.default is None else f" Default: {setting.default}."
        text = (setting.metadata["help"] + default).replace("%", "%%")
        group.add_argument(f"--{setting.name.replace('_', '-')}", help=text, **form)
    parser.set_defaults(kind=kind)


def chosen_settings(arguments: argparse.Namespace) -> Settings:
    from ..files import load_settings

    base = load_settings(arguments.settings) if arguments.settings else arguments.kind()
    if not isinstance(base, arguments.kind):
        raise ValueError(f"{arguments.settings} holds settings for {base.artifact}, not {arguments.kind.artifact}")
    given = {setting.name: getattr(arguments, setting.name) for setting in fields(base)}
    return replace(base, **{name: value for name, value in given.items() if value is not None})
