"""Destroying observations and candidates: on the owner's word, or along with a memory that is erased."""

import re

from vault.base import inputs
from vault.curation import observations
from vault.curation.candidates import JUDGED, WAITING, Candidate
from vault.curation.local_rows import from_row
from vault.curation.observations import Observation
from vault.ledger.records import Entry
from vault.memories import fold
from vault.store.transaction import Transaction, View


def _retract(tx: Transaction, erased: list[Entry]) -> None:
    """An erased memory takes along its sources, and any observation or candidate that quotes it."""
    memories = [entry for entry in erased if entry.type in (fold.STORE, fold.REINFORCE)]
    ids = {id for entry in memories for id in (entry.id, *entry.fields.get("drawn_from", ()))}
    quotes = [inputs.folded(entry.fields["text"]).rstrip(".!") for entry in memories if "text" in entry.fields]
    if memories:
        destroy(tx, ids, quotes)


def destroy(tx: Transaction, ids: set[str], quotes: list[str]) -> None:
    """Every observation and candidate that has or cites one of `ids`, or holds one of the folded `quotes`."""

    def is_doomed(id: str, text: str) -> bool:
        text = inputs.folded(text)
        # As whole words: erasing "Al" must not take every "always".
        found = (rf"(?<![a-z0-9]){re.escape(quote)}(?![a-z0-9])" for quote in quotes if quote and quote in text)
        return id in ids or any(re.search(pattern, text) for pattern in found)

    doomed = [(JUDGED, id) for id in ids]
    for space in observations.SPACES:
        doomed += [
            (space, id) for id, row in tx.local.items(space) if is_doomed(id, from_row(Observation, id, row).text)
        ]
    for id, row in tx.local.items(WAITING):
        candidate = from_row(Candidate, id, row)
        if is_doomed(id, candidate.text) or any(is_doomed(each["id"], each["text"]) for each in candidate.evidence):
            doomed.append((WAITING, id))
    for space, id in doomed:
        tx.destroy_local(space, id)


VIEW = View(name="curation", version=1, retract=_retract)
