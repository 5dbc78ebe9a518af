"""The memory tables, folded from records. Each step commutes, so the order of arrival cannot matter."""

import json
from dataclasses import dataclass
from math import log2

from vault.base import inputs, times, token_estimate
from vault.base.vocabulary import SENSITIVITIES
from vault.ledger.records import REDACTED, Entry, Fields
from vault.memories import privacy
from vault.store.transaction import IN_LIST, Transaction, View

STORE, REINFORCE, RATE, FORGET, UNDO, MOVE = "store", "reinforce", "rate", "forget", "undo", "move"
RAISE, HANDOFF = "raise", "handoff"
# A `forget` record that has this role beside `supersedes` is a link: it makes one chain of memories that were there.
SUCCESSOR = "successor"
STATE_BY_ROLE = {"supersedes": "superseded", "forgets": "forgotten", "restores": "active", "undoes": "undone"}
POINTS = {"helpful": 2, "harmful": -4, "outdated": -3, "duplicate": -1}
_MOST_RAISED, _MOST_LOWERED = 0.025, 0.15


def reinforcement(count: int, points: int) -> float:
    """Enough to settle a near tie, and never enough to lift an irrelevant memory over a relevant one."""
    strength = (2 * log2(count) + points) / 6
    return 1 + (_MOST_RAISED if strength > 0 else _MOST_LOWERED) * strength / (1 + abs(strength))


@dataclass
class Standing:
    """What has happened to one memory: counters, maxima, a union, and a state that the latest stamp decides."""

    touched: int
    expires: int
    tags: list[str]
    state: str = "active"
    stamp: str = ""
    count: int = 1
    points: int = 0

    @classmethod
    def initial(cls, entry: Entry) -> "Standing":
        """A memory that was moved or edited brings along what its predecessor had earned."""
        fields = entry.fields
        touched, expires = fields.get("touched") or fields["created"], fields.get("expires") or times.NEVER
        return cls(touched, expires, fields["tags"], count=fields.get("count", 1), points=fields.get("points", 0))

    def take(self, event: Entry, id: str) -> None:
        """An erased event still sets the state, so that no erase brings a retired memory back."""
        for role, state in STATE_BY_ROLE.items():
            if id in event.refs.get(role, ()) and event.stamp > self.stamp:
                self.state, self.stamp = state, event.stamp
        if event.stripped:
            return
        if event.type == REINFORCE:
            self.count += 1
            self.touched = max(self.touched, event.fields["at"])
            self.expires = max(self.expires, event.fields.get("expires") or times.NEVER)
            self.tags = sorted({*self.tags, *event.fields["tags"]})
        elif event.type == RATE:
            self.points += POINTS.get(event.fields["signal"], 0)
        elif id in event.refs.get(SUCCESSOR, ()):
            self.tags = sorted({*self.tags, *event.fields.get("tags", ())})


def fingerprint(tx: Transaction, text: str) -> bytes:
    return tx.seals.key.fingerprint(inputs.folded(text))


def renamed(tx: Transaction, project: str) -> str:
    return tx.value("SELECT project FROM aliases WHERE origin = ?", project) or project if project else ""


def former_names(tx: Transaction, project: str) -> list[str]:
    return tx.column("SELECT origin FROM aliases WHERE project = ?", project)


def points(tx: Transaction, ids: list[str]) -> int:
    """What ratings have given these memories in all."""
    rows = tx.column(f"SELECT n FROM memories WHERE id {IN_LIST}", json.dumps(ids))
    return sum(_standing(tx, n).points for n in rows)


def in_brief(fields: Fields) -> str:
    """What a briefing shows of a memory: its text or, if it is long and came with a summary, that."""
    return f"{fields['summary']} ..." if "summary" in fields else str(fields["text"])


def predecessors(entry: Entry) -> list[str]:
    """A handoff names its own in a field, since a reference would have it erased along with that one."""
    return [entry.fields["follows"]] if "follows" in entry.fields else list(entry.refs.get("supersedes", ()))


def _apply(tx: Transaction, entry: Entry) -> None:
    if entry.type == MOVE:
        _move(tx, entry)
    elif entry.type == STORE:
        _add(tx, entry)
    elif entry.type == RAISE:
        _merge_twins_of(tx, privacy.add_raise(tx, entry))
    elif successors := entry.refs.get(SUCCESSOR):
        _merge_twins_of(tx, privacy.add_link(tx, entry, successors[0]))
    _update_referred(tx, entry)


def _update_referred(tx: Transaction, entry: Entry) -> None:
    for id in entry.referred:
        if not (n := tx.value("SELECT n FROM memories WHERE id = ?", id)):
            continue
        if REDACTED in entry.fields:  # the record whose place it takes may be counted already
            _refold(tx, n, id)
        else:
            standing = _standing(tx, n)
            standing.take(entry, id)
            _save(tx, n, standing)


def _add(tx: Transaction, entry: Entry) -> None:
    fields, standing = entry.fields, Standing.initial(entry)
    mark = None if fields["kind"] == HANDOFF else fingerprint(tx, fields["text"])
    project = renamed(tx, fields["project"])
    has_twin = tx.value("SELECT 1 FROM memories WHERE fingerprint = ? AND project = ?", mark, project)
    level = SENSITIVITIES.index(fields["sensitivity"])
    tx.db.execute(
        "INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'active', NULL, 1, 1.0, ?, ?)",
        (
            *(entry.n, entry.id, mark, fields["project"], project, fields["kind"]),
            *(level, level, bool(fields.get("apart")), fields["created"], entry.stamp),
            next(iter(predecessors(entry)), None),
            token_estimate.estimate(inputs.one_line(in_brief(fields))),
            *(standing.touched, standing.expires),
        ),
    )
    _tag(tx, entry.n, standing.tags)
    if has_twin or entry.refs or tx.value("SELECT 1 FROM mentions WHERE id = ? AND n != ?", entry.id, entry.n):
        _refold(tx, entry.n, entry.id)
        _merge_twins_of(tx, privacy.add_memory(tx, entry))


def _standing(tx: Transaction, n: int) -> Standing:
    stored = tx.value("SELECT standing FROM standings WHERE n = ?", n)
    return Standing(**json.loads(stored)) if stored else Standing.initial(tx.entry(n))


def _refold(tx: Transaction, n: int, id: str) -> None:
    standing = Standing.initial(tx.entry(n))
    for event in tx.mentioning(id, also_stripped=True):
        if id in event.referred:
            standing.take(event, id)
    _save(tx, n, standing)


def _save(tx: Transaction, n: int, standing: Standing) -> None:
    tx.db.execute("INSERT OR REPLACE INTO standings VALUES (?, ?)", (n, json.dumps(vars(standing))))
    _publish(tx, n, [standing])
    _merge_twins(tx, *tx.db.execute("SELECT fingerprint, project FROM memories WHERE n = ?", (n,)).fetchone())


def _merge_twins_of(tx: Transaction, ids: set[str]) -> None:
    query = f"SELECT DISTINCT fingerprint, project FROM memories WHERE id {IN_LIST}"
    for mark, project in tx.db.execute(query, (json.dumps(list(ids)),)).fetchall():
        _merge_twins(tx, mark, project)


def _merge_twins(tx: Transaction, mark: bytes | None, project: str) -> None:
    """Show active memories with one text and sensitivity as one: that stored as the most private, then the longest
    lived, then the first. Across sensitivities, one that an agent reads would tell of one that it may not."""
    rows = tx.db.execute(
        "SELECT n, id, stored_sensitivity, stamp, sensitivity FROM memories "
        "WHERE fingerprint = ? AND project = ? AND state IN ('active', 'duplicate')",
        (mark, project),
    ).fetchall()
    standings = {row[0]: _standing(tx, row[0]) for row in rows}
    rows.sort(key=lambda row: (-row[2], -standings[row[0]].expires, row[3]))
    for sensitivity in {row[4] for row in rows}:
        twins = [(n, id) for n, id, *_, level in rows if level == sensitivity]
        for n, _ in twins[1:]:
            _publish(tx, n, [standings[n]], twin_of=twins[0][1])
        _publish(tx, twins[0][0], [standings[n] for n, _ in twins])


def _publish(tx: Transaction, n: int, standings: list[Standing], twin_of: str | None = None) -> None:
    """Write a memory's state, counts and tags into its row: its own standing, or the sum of it and its duplicates'."""
    count = sum(standing.count for standing in standings)
    tx.db.execute(
        "UPDATE memories SET state = ?, twin_of = ?, count = ?, weight = ?, touched = ?, expires = ? WHERE n = ?",
        (
            *("duplicate" if twin_of else standings[0].state, twin_of, count),
            reinforcement(count, sum(standing.points for standing in standings)),
            *(max(standing.touched for standing in standings), max(standing.expires for standing in standings), n),
        ),
    )
    tx.db.execute("DELETE FROM tags WHERE n = ?", (n,))
    _tag(tx, n, [tag for standing in standings for tag in standing.tags])


def _tag(tx: Transaction, n: int, tags: list[str]) -> None:
    tx.db.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?)", [(n, inputs.folded(tag)) for tag in tags])


def _move(tx: Transaction, entry: Entry) -> None:
    tx.db.execute("INSERT INTO moves VALUES (?, ?, ?)", (entry.stamp, entry.fields["from"], entry.fields["to"]))
    aliases: dict[str, str] = {}
    for old, new in tx.db.execute("SELECT old, new FROM moves ORDER BY stamp").fetchall():
        source = aliases.get(old, old)
        target = new if aliases.get(new, new) == source else aliases.get(new, new)  # the former is a renaming back
        aliases = {name: target if to == source else to for name, to in aliases.items()} | {source: target}
    tx.db.execute("DELETE FROM aliases")
    tx.db.executemany("INSERT INTO aliases VALUES (?, ?)", [pair for pair in aliases.items() if pair[0] != pair[1]])
    resolved = "coalesce((SELECT project FROM aliases WHERE aliases.origin = memories.origin), origin)"
    tx.db.execute(f"UPDATE memories SET project = {resolved} WHERE project != {resolved}")
    changed = privacy.start_over(tx)
    for id in tx.column(
        "SELECT id FROM memories WHERE fingerprint IN (SELECT fingerprint FROM memories GROUP BY 1 HAVING count(*) > 1)"
    ):
        changed |= privacy.cover(tx, id)
    _merge_twins_of(tx, changed)


def _retract(tx: Transaction, erased: list[Entry]) -> None:
    twins = []
    for entry in erased:
        twins += tx.db.execute("DELETE FROM memories WHERE n = ? RETURNING fingerprint, project", (entry.n,)).fetchall()
        for table in ("standings", "tags", *privacy.TABLES):
            tx.db.execute(f"DELETE FROM {table} WHERE n = ?", (entry.n,))
    for id in {id for entry in erased for id in entry.referred}:
        if n := tx.value("SELECT n FROM memories WHERE id = ?", id):
            _refold(tx, n, id)
    for mark, project in twins:
        _merge_twins(tx, mark, project)
    _merge_twins_of(tx, privacy.start_over(tx))


def _rekey(tx: Transaction) -> None:
    tx.db.execute("DROP INDEX memories_fingerprint")
    for n in tx.settings.track("Fingerprinting anew", tx.column("SELECT n FROM memories WHERE fingerprint NOT NULL")):
        mark = fingerprint(tx, tx.entry(n).fields["text"])
        tx.db.execute("UPDATE memories SET fingerprint = ? WHERE n = ?", (mark, n))
    tx.db.execute(_FINGERPRINT_INDEX)


_FINGERPRINT_INDEX = "CREATE INDEX memories_fingerprint ON memories (fingerprint)"
VIEW = View(
    name="memories",
    version=4,
    tables=("memories", "standings", "tags", "moves", "aliases", *privacy.TABLES),
    schema=f"""
        CREATE TABLE memories (
            n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, fingerprint BLOB, origin TEXT, project TEXT, kind TEXT,
            sensitivity INTEGER, stored_sensitivity INTEGER, apart INTEGER, created INTEGER, stamp TEXT, parent TEXT,
            tokens INTEGER, state TEXT, twin_of TEXT, count INTEGER, weight REAL, touched INTEGER, expires INTEGER);
        {_FINGERPRINT_INDEX};
        CREATE INDEX memories_active ON memories (project, kind, touched, sensitivity, expires, state)
            WHERE state = 'active';
        CREATE INDEX memories_raised ON memories (project, weight) WHERE weight > 1;
        CREATE INDEX memories_handoffs ON memories (kind) WHERE kind = '{HANDOFF}';
        CREATE INDEX memories_parent ON memories (parent) WHERE parent IS NOT NULL;
        CREATE INDEX memories_twin ON memories (twin_of) WHERE twin_of IS NOT NULL;
        CREATE TABLE standings (n INTEGER PRIMARY KEY, standing TEXT NOT NULL);
        CREATE TABLE tags (n INTEGER, tag TEXT, PRIMARY KEY (n, tag)) WITHOUT ROWID;
        CREATE INDEX tags_tag ON tags (tag);
        CREATE TABLE moves (stamp TEXT, old TEXT, new TEXT);
        CREATE TABLE aliases (origin TEXT PRIMARY KEY, project TEXT NOT NULL) WITHOUT ROWID;
        {privacy.SCHEMA}""",
    types=(STORE, REINFORCE, RATE, FORGET, UNDO, MOVE, RAISE),
    apply=_apply,
    apply_stripped=_update_referred,
    retract=_retract,
    rekey=_rekey,
    snapshot=(
        "SELECT id, fingerprint, project, kind, sensitivity, created, parent, tokens, state, twin_of, count, "
        "round(weight, 6), touched, expires FROM memories",
        "SELECT id, tag FROM tags LEFT JOIN memories USING (n)",
        "SELECT * FROM aliases",
    ),
)
