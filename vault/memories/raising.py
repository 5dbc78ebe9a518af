"""Raising the sensitivity of the memories that go with a private text, in `raise` records.

`privacy` covers most of it unasked. These records reach other scopes too, and outlast an erase of what covered it.
"""

from vault.base.vocabulary import SENSITIVITIES
from vault.context import Context
from vault.memories import fold, privacy, visibility
from vault.memories.rows import EVERYTHING, Clause, Row
from vault.store.transaction import Transaction


def due(tx: Transaction, context: Context, text: str, sensitivity: str | None, old: Row | None = None) -> list[Row]:
    """The text's copies and `old`, each with what it covers, its copies and its undone versions.

    Only those that the caller may change. Ask before the text is stored, since an agent may not read them afterwards.
    """
    if not sensitivity:
        return []
    level = SENSITIVITIES.index(sensitivity)
    own = visibility.visible(tx, context, all_projects=True, parents=False)
    lower = own.also(privacy.IN_ITS_OWN_RIGHT_BELOW, level, level)
    marks: set[bytes | None] = {fold.fingerprint(tx, text)}
    pending = lower.also("fingerprint = ?", *marks).rows(tx) + (lower.also("n = ?", old.n).rows(tx) if old else [])
    found: dict[str, Row] = {}
    while pending:
        if (row := pending.pop()).id not in found and context.caller.may_change(row.project):
            found[row.id] = row
            pending += lower.also("id IN (SELECT covered FROM covers WHERE cover = ?)", row.id).rows(tx)
            pending += _undone_after(tx, lower, row)
            if row.fingerprint not in marks:
                marks.add(row.fingerprint)
                pending += lower.also("fingerprint = ?", row.fingerprint).rows(tx)
    return list(found.values())


def with_undone_versions(tx: Transaction, rows: list[Row], level: int) -> list[Row]:
    """Also those below `level` that once replaced one of them. Nothing covers such a version, as it came later."""
    found = list(rows)
    for row in found:  # it grows
        found += [each for each in _undone_after(tx, EVERYTHING, row) if each not in found]
    return [row for row in found if row.sensitivity < level]


def _undone_after(tx: Transaction, among: Clause, row: Row) -> list[Row]:
    return among.also("parent = ? AND +state = 'undone'", row.id).rows(tx)


def raise_all(tx: Transaction, context: Context, rows: list[Row], sensitivity: str | None) -> None:
    for row in rows:
        context.append(tx, fold.RAISE, {"sensitivity": sensitivity}, {"raises": [row.id]})


def hold(tx: Transaction, context: Context, before: list[Row]) -> None:
    """Put each of these back to the sensitivity that it had, if it is still there and has lost that."""
    for row in before:
        lowered = EVERYTHING.also("n = ? AND sensitivity < ?", row.n, row.sensitivity).rows(tx)
        raise_all(tx, context, lowered, SENSITIVITIES[row.sensitivity])
