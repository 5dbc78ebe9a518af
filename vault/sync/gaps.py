"""Which records of each writer have not arrived. Only the headers that are new since the last look are read."""

from itertools import pairwise

from vault.store import chains
from vault.store.store import Store
from vault.sync.state import SETTINGS

_KEY = "runs"  # of a local row
Runs = list[list[int]]  # each is the first and last of some sequence numbers in a row


def unexplained(store: Store) -> list[chains.Gap]:
    with store.reading() as tx:
        known, file, last_row = tx.local.get(SETTINGS, _KEY), tx.meta("file"), tx.last_row()
        if not known or known["file"] != file:  # a repair numbers the rows anew
            known = {"row": 0, "writers": {}}
        writers: dict[str, Runs] = known["writers"]
        for _, header in tx.headers(f"n > {known['row']}"):
            writers.setdefault(header.writer.hex(), [[0, 0]]).append([header.sequence] * 2)
        writers = {writer: _joined(runs) for writer, runs in writers.items()}
        gaps = [(writer, one[1] + 1, then[0] - 1) for writer, runs in writers.items() for one, then in pairwise(runs)]
        gaps = chains.unexplained(tx, gaps)
    if last_row != known["row"]:
        with store.writing() as tx:
            tx.local.put(SETTINGS, _KEY, {"file": file, "row": last_row, "writers": writers})
    return gaps


def _joined(runs: Runs) -> Runs:
    joined: Runs = []
    for first, last in sorted(runs):
        if joined and first <= joined[-1][1] + 1:
            joined[-1][1] = max(joined[-1][1], last)
        else:
            joined.append([first, last])
    return joined
