"""Where each workflow stands. Its records are replayed in one agreed order, so all devices settle alike."""

import json
from dataclasses import dataclass, field

from vault.base import inputs
from vault.context import Context
from vault.ledger.records import Entry, Fields
from vault.memories import visibility
from vault.memories.fold import renamed
from vault.store.transaction import IN_LIST, Transaction, View

DEFINE, STEP = "workflow", "step"
MOVE, SAVE, RESET, REMOVE = "move", "save", "reset", "remove"


@dataclass
class Machine:
    project: str
    definition: Fields = field(default_factory=dict)  # empty once it is removed
    definition_ids: list[str] = field(default_factory=list)
    state: str = ""
    rows: list[int] = field(default_factory=list)  # its whole history
    run: list[int] = field(default_factory=list)  # the steps since it was added or reset
    overtaken: set[int] = field(default_factory=set)  # moves from a state that another device had already left

    @property
    def next(self) -> list[str]:
        return list(self.definition["states"][self.state]["next"])

    @property
    def line(self) -> str:
        ahead = f"next: {', '.join(self.next)}" if self.next else "it has finished"
        return f"{self.definition['name']} is in {self.state}; {ahead}."

    def take(self, tx: Transaction, n: int, action: str, source: str | None, target: str | None) -> None:
        self.rows.append(n)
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
            self.definition, self.run = {}, []
        elif action == RESET:
            self.state, self.run = self.definition["initial"], []
        else:
            self.state = target or self.state
            self.run.append(n)


def machines(tx: Transaction, context: Context, name: str | None = None) -> list[Machine]:
    """This project's workflows and then the global ones, removed ones too."""
    found: dict[tuple[str, str], Machine] = {}
    origins = {origin: renamed(tx, origin) for origin in tx.column("SELECT DISTINCT origin FROM steps")}
    may_see = visibility.predicate(tx, context)
    for_name, parameters = ("AND name = ?", [inputs.folded(name)]) if name else ("", [])
    mine = [origin for origin, project in origins.items() if may_see(project, "internal")]
    query = (
        f"SELECT origin, name, n, action, source, target FROM steps WHERE origin {IN_LIST} {for_name} ORDER BY stamp"
    )
    for origin, key, *step in tx.db.execute(query, (json.dumps(mine), *parameters)).fetchall():
        if (origins[origin], key) not in found:
            found[origins[origin], key] = Machine(origins[origin])
        found[origins[origin], key].take(tx, *step)
    return [found[key] for key in sorted(found, key=lambda key: (not key[0], key[1]))]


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
