"""Messages and progress bars. Both go to standard error, and a bar shows only in a terminal."""

import sys

from tqdm import tqdm


def say(message: str) -> None:
    """Print above any progress bar."""
    tqdm.write(_printable(message), file=sys.stderr)


class Bar(tqdm):
    def __init__(self, has_end: bool = True) -> None:
        form = "{percentage:3.0f}%|{bar:20}| {desc}" if has_end else "{elapsed} {desc}"
        super().__init__(total=1, bar_format=form, disable=None, leave=False, miniters=0)

    def show(self, fraction: float, text: str) -> None:
        if not self.disable:
            self.set_description_str(_printable(text), refresh=False)
            self.update(min(fraction, 1) - self.n)


def _printable(text: str) -> str:
    """A file's name must not send control codes to the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
