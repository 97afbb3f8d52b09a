"""The settings in use: shared by all widgets, and kept on disk for the next start of napari."""

import logging
from functools import cache
from pathlib import Path

import platformdirs
from qtpy.QtCore import QObject, Signal

from ..artifacts import ARTIFACTS
from ..files import load_settings, save_settings
from ..settings import Settings


def config_folder() -> Path:
    return platformdirs.user_config_path("napari-oct-repair", appauthor=False)


class Remembered(QObject):
    changed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._settings: dict[str, Settings] = {}

    def get(self, artifact: str) -> Settings:
        if artifact not in self._settings:
            try:
                self._settings[artifact] = load_settings(self._path(artifact))
            except (OSError, ValueError):  # never saved, or by another version
                self._settings[artifact] = ARTIFACTS[artifact].settings()
        return self._settings[artifact]

    def set(self, settings: Settings) -> None:
        if settings == self.get(settings.artifact):
            return
        self._settings[settings.artifact] = settings
        self.changed.emit(settings)
        try:
            config_folder().mkdir(parents=True, exist_ok=True)
            save_settings(settings, self._path(settings.artifact))
        except OSError as error:
            logging.getLogger(__name__).warning("The settings will not be remembered: %s", error)

    def _path(self, artifact: str) -> Path:
        return config_folder() / f"{artifact}.json"


@cache
def remembered() -> Remembered:
    return Remembered()
