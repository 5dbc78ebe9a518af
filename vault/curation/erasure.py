"""What an erase takes along from the local rows, which no record refers to."""

import re

from vault.base import inputs
from vault.curation import observations
from vault.ledger.records import Entry, Fields
from vault.memories import fold
from vault.store.transaction import Transaction, View

WAITING, JUDGED = "candidate", "judged"


def _retract(tx: Transaction, erased: list[Entry]) -> None:
    """An erased memory takes along its sources, and any observation or candidate that quotes it."""
    memories = [entry for entry in erased if entry.type in (fold.STORE, fold.REINFORCE)]
    ids = {id for entry in memories for id in (entry.id, *entry.fields.get("drawn_from", ()))}
    quotes = [inputs.folded(entry.fields["text"]).rstrip(".!") for entry in memories if "text" in entry.fields]
    if memories:
        destroy(tx, ids, quotes)


def destroy(tx: Transaction, ids: set[str], quotes: list[str]) -> None:
    def is_doomed(part: Fields) -> bool:
        text = inputs.folded(part["text"])
        # As whole words: erasing "Al" must not take every "always".
        found = (rf"(?<![a-z0-9]){re.escape(quote)}(?![a-z0-9])" for quote in quotes if quote and quote in text)
        return part["id"] in ids or any(re.search(pattern, text) for pattern in found)

    for space in (observations.PENDING, observations.DISTILLED, WAITING):
        rows = tx.local.items(space)
        for id in [id for id, row in rows if any(map(is_doomed, [{"id": id, **row}, *row.get("evidence", ())]))]:
            tx.local.delete(space, id)
    for id in ids:
        tx.local.delete(JUDGED, id)


VIEW = View(name="curation", version=1, retract=_retract)
