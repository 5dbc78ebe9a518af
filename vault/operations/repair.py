"""Building a new database from every record that can still be read."""

from contextlib import ExitStack, closing, suppress
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from vault.context import Context
from vault.conversations import turn_vectors
from vault.custody.master_key import MasterKey
from vault.errors import DamagedError, WrongKeyError
from vault.ledger import backup_file
from vault.ledger.records import HEADER, Seals
from vault.memories import catching_up
from vault.operations import keys, tokens
from vault.store import chains, database, folder, trace_notes, witness
from vault.store.local import Local
from vault.store.salvage import Pages
from vault.store.transaction import Transaction
from vault.types import Repaired


class _Losses(NamedTuple):
    records: int
    perhaps_more: bool
    warnings: list[str]


def repair(context: Context, backup: str | Path | None, code: str | None) -> Repaired:
    store = context.store
    keys.current_key(store)
    with store.locked():
        manifest, key = keys.current_key(store)
        backup_key = MasterKey.from_recovery_code(code) if code else key
        if backup:
            try:
                backup_file.check(Path(backup), backup_key, context.settings)
            except WrongKeyError as error:
                raise WrongKeyError(error.message, f"{error.help}, with `--older-code`") from None
        before = _what_sql_still_tells(context)
        store.close()
        with store.replacement(manifest, key) as tx:
            _salvage(tx, store.keeper.load_all(manifest))
            saved, restored = tx.value("SELECT count(*) FROM records WHERE content NOT NULL"), 0
            if backup:
                restored = sum(tx.ingest(record)[1] for record in backup_file.records(Path(backup), backup_key))
            if not tx.last_row() and before["records"] != 0:
                raise DamagedError(
                    "No record in the database can be read, so it is left as it is.",
                    "give a backup with --backup FILE, or restore or link into a new folder with --home",
                )
            losses = _record_losses(tx, before)
            tokens.delete_revoked(tx)
    store.clear_traces()
    with store.reading() as tx:
        witness.update(tx, accept=True)
    aside = [str(path) for path in folder.set_aside(store.home) if path.suffix == ".db"]
    repaired: Repaired = {
        "saved": saved,
        "from_backup": restored,
        "set_aside": aside,
        "lost": losses.records,
        "warnings": losses.warnings + catching_up.after_receiving(context) + turn_vectors.after_receiving(context),
    }
    if losses.perhaps_more:
        repaired["perhaps_more_lost"] = True
    return repaired


def _what_sql_still_tells(context: Context) -> dict[str, Any]:
    """Counts from the indexes, to know of losses at a chain's end, which leave no gap."""
    queries = {
        "records": "SELECT count(*) FROM records",
        "local": "SELECT count(*) FROM local",
        "head": "SELECT value FROM meta WHERE name = 'head'",
    }
    told: dict[str, Any] = dict.fromkeys(queries)
    for name, query in queries.items():
        with suppress(DamagedError), context.store.reading() as tx:
            told[name] = tx.value(query)
    return told


def _salvage(tx: Transaction, all_keys: list[MasterKey]) -> None:
    path, all_seals = tx.settings.home / database.NAME, [Seals(key, tx.seals.vault) for key in all_keys]
    for key in all_keys:
        local_rows = _local_rows_beside_a_copy(path, key)
        with ExitStack() as stack:
            pages = Pages(path, key, stack)
            for number in tx.settings.track("Reading pages", list(pages.places), len(pages.places)):
                for (n, values), seals in product(pages.rows(number), all_seals):
                    with suppress(DamagedError):
                        _keep_if_a_record(tx, seals, n, values)
                        if local_rows is None:
                            _keep_if_local(tx, seals, values)
        for values, seals in product(local_rows or (), all_seals):
            with suppress(DamagedError):
                _keep_if_local(tx, seals, values)
        # Pages are read without SQLite's locks, so whatever SQL can still read is taken as well.
        if not database.has_first_page(path):
            continue
        with suppress(DamagedError), database.translating(), closing(database.connect(path, key)) as old:
            for n, hash, *sealed in old.execute("SELECT * FROM records"):
                known = tx.value("SELECT 1 FROM records WHERE hash = ? AND content NOT NULL", hash)
                for seals in [] if known else all_seals:
                    with suppress(DamagedError):
                        _keep_if_a_record(tx, seals, n, [None, hash, *sealed])
    tx.rebuild_views()
    tx.set_meta("clock", max((record.entry().time for _, record in tx.records()), default=0))


def _local_rows_beside_a_copy(path: Path, key: MasterKey) -> list[list[Any]] | None:
    """An interrupted clearing of traces may have left rows in the pages that were changed or destroyed since."""
    if database.has_first_page(path):
        with suppress(DamagedError), database.translating(), closing(database.connect(path, key)) as old:
            if old.execute("SELECT 1 FROM sqlite_schema WHERE name = ?", (trace_notes.COPY,)).fetchone():
                return list(map(list, old.execute("SELECT * FROM local")))
    return None


def _keep_if_a_record(tx: Transaction, seals: Seals, n: int, values: list[Any]) -> None:
    """A record keeps its old number, and with it the order in which it was stored."""
    match values:
        case [_, _, bytes(header), structure, content] if len(header) == HEADER.size:
            record = seals.open(header, structure, None)
            with suppress(DamagedError):
                record = seals.open(header, structure, content)
            usable = 0 < n < 1 << 32 and not tx.value("SELECT 1 FROM records WHERE n = ?", n)  # a number has no seal
            tx.db.execute(
                "INSERT INTO records VALUES (?, ?, ?, ?, ?) "
                "ON CONFLICT (hash) DO UPDATE SET content = coalesce(content, excluded.content)",
                (n if usable else None, record.hash, *tx.seals.seal(record)),
            )


def _keep_if_local(tx: Transaction, seals: Seals, values: list[Any]) -> None:
    match values:
        case [_, str(space), str(name), expires, bytes(sealed)]:
            value = Local(tx.db, seals).open(space, name, sealed)
            tx.local.put(space, name, value, expires if isinstance(expires, int) else None)


def _record_losses(tx: Transaction, before: dict[str, Any]) -> _Losses:
    gaps = chains.unexplained(tx, chains.check_chains(tx).gaps)
    contents = chains.lacking_content(tx)
    in_gaps = sum(last - first + 1 for _, first, last in gaps)
    absent = max(in_gaps, (before["records"] or 0) - tx.value("SELECT count(*) FROM records"))
    warnings = [f"Lost: {chains.describe_gap(*gap)}." for gap in gaps] + [
        f"Lost: the content of {id}." for id in contents
    ]
    head, uncounted = before["head"], False
    if (
        absent > in_gaps
        or witness.rolled_back(tx)
        or (head and not tx.value("SELECT 1 FROM records WHERE hash = ?", head))
    ):
        uncounted, absent = absent <= in_gaps, max(absent, in_gaps + 1)
        many = "an unknown number, perhaps many," if uncounted else f"{absent - in_gaps:,}"
        warnings.append(f"Lost: {many} of the latest records. A backup or a sync may bring them back.")
    elif head:
        tx.set_meta("head", head)
    if (local := (before["local"] or 0) - tx.value("SELECT count(*) FROM local")) > 0:
        warnings.append(f"Lost: {local} local rows (observations, candidates, tokens, or sync and model settings).")
    if gaps or contents:
        tx.append(chains.LOSS, {"gaps": gaps, "contents": contents})
    return _Losses(absent + len(contents), uncounted, warnings)
