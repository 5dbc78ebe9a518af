"""Which decision record replaces which, as their statuses say. The two may have no word in common."""

import posixpath

from vault.context import Context
from vault.memories import suspects
from vault.transfer.items import Item


class Successions:
    """A record goes by its number within its folder, and its successor may come later in the import."""

    def __init__(self) -> None:
        self._decisions: dict[tuple[str, int], str] = {}
        self._successor_of: dict[str, tuple[str, int]] = {}

    def note(self, item: Item, id: str) -> None:
        folder = posixpath.dirname(item.place.file or "")
        if item.decision is not None:
            self._decisions[folder, item.decision] = id
        if item.replaced_by is not None:
            self._successor_of[id] = folder, item.replaced_by

    def record(self, context: Context) -> None:
        if pairs := [(id, self._decisions[key]) for id, key in self._successor_of.items() if key in self._decisions]:
            with context.store.writing(create=False) as tx:
                for older, newer in pairs:
                    if older != newer and not suspects.is_stated(tx, older, newer):
                        context.append(tx, suspects.REPLACES, {}, {"older": [older], "newer": [newer]})
