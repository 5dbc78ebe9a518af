"""Joining a device to a vault with its recovery code."""

import secrets
from contextlib import suppress
from dataclasses import replace

from vault import policy
from vault.context import Context
from vault.conversations import belonging
from vault.custody.manifest import Manifest
from vault.custody.master_key import MasterKey
from vault.errors import ConflictError, DamagedError, MemsealError, NewerFormatError, WrongKeyError
from vault.ledger import segments
from vault.operations import injected
from vault.policy import rules
from vault.search.embedding import choice
from vault.store import folder
from vault.store.store import Store
from vault.store.transaction import Transaction
from vault.sync import devices, former_keys, state, strays
from vault.sync.replica import ObjectError, Replica
from vault.sync.state import Setup
from vault.sync.syncing import sync
from vault.types import Synced


def link(context: Context, url: str, code: str, custody: str | None) -> Synced:
    store, key = context.store, MasterKey.from_recovery_code(code)
    store.accept(key)
    with store.reading() as tx:
        setup = Setup.load(tx)
    vault = _vault_in(Replica.at(url, context.settings, setup.replica if setup else None), key)
    if not store.create(custody, key, vault) and not _replace_if_unused(store, key, vault, custody):
        manifest = store.manifest()
        if manifest.vault != vault:
            raise ConflictError(
                f"{store.home} holds a vault of its own, which is left as it is.",
                f"to bring its memories over: `memseal export mine.json`, move {store.home} aside, link again, "
                "`memseal import mine.json`, then delete that file",
            )
        if manifest.key.key_id != key.id:
            with store.reading() as tx:
                if key.id in devices.former_keys(tx, context):
                    raise WrongKeyError("That code is from before this device's rotation.", "run `memseal sync` here")
            store.rotate(key, shown=True)
    return sync(context, url)


def _replace_if_unused(store: Store, key: MasterKey, vault: str, custody: str | None) -> bool:
    """`init` and `install` make a vault, and a new device has often run one of them first."""
    with store.alone() as tx:
        old, model = store.manifest(), choice.current(tx)
        if old.vault == vault or _is_used(tx) or folder.set_aside(store.home):
            return False
        if policy.current(tx).keep_conversations:
            store.notices.append("Whether conversations are kept is now up to the policy of the vault that is linked.")
        draft = Manifest(vault, secrets.token_hex(4), str(store.home), old.key, shown=True)
        place = store.keeper.save(draft, key, custody or store.keeper.custody(old))
        with store.replacement(replace(draft, key=place), key) as new:
            choice.set_current(new, model)
        folder.remove_leftovers(store.home)
    return True


def _is_used(tx: Transaction) -> bool:
    """What `install`, a server and the hooks note by themselves does not count."""
    from vault.conversations import tailing  # its readers are slow to import

    notes = {choice.SPACE, *state.SPACES, belonging.FOLDERS, tailing.BOOKMARKS, tailing.CENSUS, injected.SPACE}
    others = "SELECT 1 FROM records WHERE n NOT IN (SELECT n FROM devices UNION SELECT n FROM policies)"
    # Any other setting may be a safeguard, which must not go unnoticed.
    changes = (entry.fields.get("settings") for entry in rules.records(tx))
    has_settings = any(change != {"keep_conversations": True} for change in changes)
    return bool(set(tx.column("SELECT DISTINCT space FROM local")) - notes or tx.value(others) or has_settings)


def _vault_in(replica: Replica, key: MasterKey) -> str:
    listed = replica.names(key.id)
    former_keys.require_unmarked(replica.url, key.id, listed)
    failure: MemsealError = WrongKeyError(
        f"{replica.url} holds nothing that this code opens.",
        "check the address and the code, and run `memseal sync` on a device that has the vault",
    )
    for name, each in sorted(listed.items(), key=lambda pair: pair[1].size):
        try:
            with suppress(DamagedError, WrongKeyError):
                if each.size <= segments.MAX_BYTES and (sealed := replica.get(f"{key.id}/{name}")):
                    return segments.unseal(sealed, key).vault
        except (ObjectError, NewerFormatError) as error:
            if strays.is_object(name):  # if no other opens, this is more likely the cause than a wrong code
                failure = error
    raise failure
