"""The options that commands share. Those for settings follow from the dataclasses."""

import argparse
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from ..settings import Settings

AddParser = Callable[..., argparse.ArgumentParser]
METAVARS: dict[object, str] = {Path: "FILE", int: "N", float: "X"}


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="A file, or a folder tree of files.")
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
