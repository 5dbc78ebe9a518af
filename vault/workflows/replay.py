"""Where each workflow stands. Its records are replayed in one agreed order, so all devices settle alike."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from vault.base import inputs
from vault.context import Context
from vault.ledger.records import Entry, Fields
from vault.memories import visibility
from vault.memories.fold import renamed
from vault.store.transaction import IN_LIST, Transaction, View

DEFINE, STEP = "workflow", "step"
MOVE, SAVE, RESET, REMOVE = "move", "save", "reset", "remove"
MOST_NOTES = 100


@dataclass(frozen=True)
class Saved:
    """What the first `steps` steps of a run have left."""

    steps: int = 0
    notes: tuple[str, ...] = ()  # the latest only
    note_count: int = 0
    values: Fields = field(default_factory=dict)


@dataclass
class Machine:
    """It is kept from call to call, so whatever of it goes into a result must be a copy."""

    project: str
    definition: Fields = field(default_factory=dict)  # empty once it is removed
    definition_ids: list[str] = field(default_factory=list)
    state: str = ""
    rows: list[int] = field(default_factory=list)  # its whole history
    run: list[int] = field(default_factory=list)  # the steps since it was added or reset
    overtaken: set[int] = field(default_factory=set)  # moves from a state that another device had already left
    last_row: int = 0
    last_stamp: str = ""
    _saved: Saved = field(default_factory=Saved)

    @property
    def next(self) -> list[str]:
        return list(self.definition["states"][self.state]["next"])

    @property
    def line(self) -> str:
        ahead = f"next: {', '.join(self.next)}" if self.next else "it has finished"
        return f"{self.definition['name']} is in {self.state}; {ahead}."

    def saved(self, tx: Transaction) -> Saved:
        """Notes and values are in no view. Each step is unsealed for them once, and only when they are asked for."""
        for rows in inputs.batches(self.run[self._saved.steps :], 1000):
            earlier = self._saved
            notes, values = [], dict(earlier.values)
            for entry in sorted(tx.entries(rows), key=lambda entry: entry.stamp):
                notes += entry.fields.get("notes", [])
                values |= {} if entry.n in self.overtaken else entry.fields.get("values", {})
            latest = (*earlier.notes, *notes)[-MOST_NOTES:]
            self._saved = Saved(earlier.steps + len(rows), latest, earlier.note_count + len(notes), values)
        return self._saved

    def take(self, tx: Transaction, stamp: str, n: int, action: str, source: str | None, target: str | None) -> None:
        self.rows.append(n)
        self.last_row, self.last_stamp = max(self.last_row, n), stamp
        if action == DEFINE:
            entry = tx.entry(n)
            if not self.definition or self.state not in entry.fields["definition"]["states"]:
                self.state = entry.fields["definition"]["initial"]
            self.definition = entry.fields["definition"]
            self.definition_ids.append(entry.id)
        elif not self.definition or (action == MOVE and (source != self.state or target not in self.next)):
            self.overtaken.add(n)
            self.run += [n] if self.definition else []
        elif action == REMOVE:
            self.definition, self.run, self._saved = {}, [], Saved()
        elif action == RESET:
            self.state, self.run, self._saved = self.definition["initial"], [], Saved()
        else:
            self.state = target or self.state
            self.run.append(n)


class _Extent(NamedTuple):
    """How far the `steps` table went when it was last read."""

    steps: int = 0
    last_row: int = 0
    last_stamp: str | None = None
    erased: int = 0


class _Replayed:
    """The machines that this connection has replayed, so that a call takes only the steps that are new."""

    def __init__(self) -> None:
        self._extent = _Extent()
        self.workflows: set[tuple[str, str]] = set()  # each one's origin and folded name
        self._machines: dict[tuple[str, ...], Machine] = {}

    def refresh(self, tx: Transaction) -> None:
        """Starts afresh unless the table has only grown at its end, whichever process has changed it.

        A rollback changes the stamp in the last row, and a stripped record that is made whole lands in an old row.
        """
        then, stamp_of = self._extent, "SELECT stamp FROM steps WHERE n = ?"
        count, last_row = tx.value("SELECT count(*) FROM steps"), tx.value("SELECT coalesce(max(n), 0) FROM steps")
        erased = tx.value("SELECT count(*) FROM erased") if count else 0
        now = _Extent(count, last_row, tx.value(stamp_of, last_row), erased)
        if now == then:
            return
        kept = count - tx.value("SELECT count(*) FROM steps WHERE n > ?", then.last_row)
        if then != _Extent(kept, then.last_row, tx.value(stamp_of, then.last_row), erased):
            self._extent, self.workflows, self._machines = _Extent(), set(), {}
        added = "SELECT DISTINCT origin, name FROM steps NOT INDEXED WHERE n > ?"
        self.workflows.update(tx.db.execute(added, (self._extent.last_row,)))
        self._extent = now

    def machine(self, tx: Transaction, project: str, name: str, origins: list[str]) -> Machine:
        def steps_after(row: int) -> list[Any]:
            query = f"""SELECT stamp, n, action, source, target FROM steps
                WHERE origin {IN_LIST} AND name = ? AND n > ? ORDER BY stamp"""
            return list(tx.db.execute(query, (json.dumps(origins), name, row)))

        key = (project, name, *origins)
        machine = self._machines.pop(key, None) or Machine(project)  # one that is interrupted halfway is not kept
        steps = steps_after(machine.last_row)
        if steps and steps[0][0] < machine.last_stamp:  # another device's step belongs before some that were taken
            machine, steps = Machine(project), steps_after(0)
        for step in steps:
            machine.take(tx, *step)
        self._machines[key] = machine
        return machine


def machines(
    tx: Transaction, context: Context, name: str | None = None, *, all_projects: bool = False
) -> list[Machine]:
    """This project's workflows and then the global ones, removed ones too."""
    replayed, may_see = tx.per_connection(_Replayed), visibility.predicate(tx, context, all_projects=all_projects)
    replayed.refresh(tx)
    origins: dict[tuple[str, str], list[str]] = defaultdict(list)  # renaming can join several projects into one
    for origin, key in sorted(replayed.workflows):
        if (not name or key == inputs.folded(name)) and may_see(project := renamed(tx, origin), "internal"):
            origins[project, key].append(origin)
    return [replayed.machine(tx, *key, origins[key]) for key in sorted(origins, key=lambda key: (not key[0], key[1]))]


def _apply(tx: Transaction, entry: Entry) -> None:
    fields = entry.fields
    name = inputs.folded(fields["definition"]["name"] if entry.type == DEFINE else fields["name"])
    step = (DEFINE, None, None) if entry.type == DEFINE else (fields["action"], fields["from"], fields.get("to"))
    tx.db.execute(
        "INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, ?)", (entry.n, entry.stamp, fields["project"], name, *step)
    )


def _retract(tx: Transaction, erased: list[Entry]) -> None:
    tx.db.executemany("DELETE FROM steps WHERE n = ?", [(entry.n,) for entry in erased])


VIEW = View(
    name="workflows",
    version=1,
    tables=("steps",),
    schema="""
        CREATE TABLE steps (
            n INTEGER PRIMARY KEY, stamp TEXT, origin TEXT, name TEXT, action TEXT, source TEXT, target TEXT);
        CREATE INDEX steps_workflow ON steps (origin, name);
        """,
    types=(DEFINE, STEP),
    apply=_apply,
    retract=_retract,
    snapshot=("SELECT stamp, origin, name, action, source, target FROM steps",),
)
