"""Keeps each edit on disk from the moment it is made."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from psygnal import Signal

from ..supplied import Supplied
from .document import Document
from .drafts import Draft
from .revision import Corrections, Revision


class Keeper:
    """Writes a document's edits in the background: to its draft, or with `save` if that is given.

    Python finishes the last write before it exits.
    """

    failed = Signal(str)

    def __init__(self, document: Document, draft: Draft, save: Callable[[Supplied], object] | None = None) -> None:
        self.draft = draft
        self._document, self._save = document, save
        self._thread = ThreadPoolExecutor(1, "oct-repair-keeper")
        self._last: Future[None] = Future()
        self._kept = document.revision
        document.edited.connect(self._keep)
        document.changed.connect(self._on_changed)

    @property
    def is_saving(self) -> bool:
        return self._save is not None

    def note_saved(self, revision: Revision) -> None:
        """The user has saved this revision, so the draft can go unless they have edited since."""
        if not self.is_saving and revision.corrections is self._document.revision.corrections:
            self._request(lambda: self.draft.write(Corrections()))

    def wait(self) -> None:
        self._thread.submit(lambda: None).result()

    def _on_changed(self) -> None:
        # `save` gets the user's layers too, and an edited mask whole, with its detected part.
        kept, now = self._kept, self._document.revision
        has_other_mask = now.corrections.mask and kept.sensitivity != now.sensitivity
        if self._save and (has_other_mask or kept.given is not now.given):
            self._keep()

    def _keep(self) -> None:
        revision, save = self._document.revision, self._save
        self._kept = revision
        self._request(lambda: save(revision.edits) if save else self.draft.write(revision.corrections))

    def _request(self, write: Callable[[], object]) -> None:
        def run() -> None:
            try:
                write()
            except Exception as error:
                self.failed.emit(str(error))

        self._last.cancel()  # if it has not begun
        self._last = self._thread.submit(run)
