"""Bearer tokens for `serve --http`. Only their hashes are kept, on this device."""

import secrets
from contextlib import suppress
from hashlib import sha256
from typing import cast

from vault import policy
from vault.base import inputs, times
from vault.context import Context
from vault.errors import ConflictError, NotFoundError
from vault.masking.names import project_name
from vault.store import revocations
from vault.store.transaction import Transaction
from vault.types import Token, TokenCreated, TokenRevoked, Tokens

PREFIX = "memseal_"
_SPACE = "token"
_NOT_NOTED = (
    "The token is revoked, but that could not be noted in {}. An older copy of the vault's folder, put back, would "
    "make it work again."
)


def create(context: Context, name: str | None, *, read_only: bool, project: str | None) -> TokenCreated:
    token = PREFIX + secrets.token_hex(32)
    id = _hash(token)[:8]
    with context.store.writing() as tx:
        name = policy.masker(tx).optional("name", name, inputs.MAX_TAG) or id
        if any(each["name"] == name for each in _valid(tx)):
            raise ConflictError(f"There is already a token named {name}.", "choose another name, or revoke that one")
        described: Token = {
            "id": id,
            "name": name,
            "read_only": read_only,
            "project": None if project is None else project_name(project),
            "created": times.iso(context.settings.now()),
        }
        tx.local.put(_SPACE, _hash(token), dict(described))
    return {**described, "token": token}


def listed(context: Context) -> Tokens:
    with context.store.reading() as tx:
        return {"tokens": _valid(tx)}


def revoke(context: Context, name: str) -> TokenRevoked:
    settings, warnings = context.settings, []
    with context.store.writing(create=False) as tx:
        found = {hashed: each for hashed, each in tx.local.items(_SPACE) if name in (each["name"], each["id"])}
        if not found:
            raise NotFoundError("No token has that name or id.", "`memseal token list` shows them")
        for hashed in found:
            tx.local.delete(_SPACE, hashed)
            try:
                revocations.begin(settings, hashed)
            except OSError:
                warnings = [_NOT_NOTED.format(settings.config)]
    for hashed in found:
        with suppress(OSError):
            revocations.finish(settings, hashed)
    return {"revoked": next(iter(found.values()))["name"], "warnings": warnings}


def look_up(context: Context, token: str) -> Token | None:
    with context.store.reading() as tx:
        found = cast(Token | None, tx.local.get(_SPACE, hashed := _hash(token)))
    return None if found is None or revocations.is_revoked(context.settings, hashed) else found


def have_come_back(tx: Transaction) -> bool:
    """Whether the vault holds a token that was revoked in a later state of it."""
    return any(revocations.was_deleted_here(tx.settings, hashed) for hashed, _ in tx.local.items(_SPACE))


def delete_revoked(tx: Transaction) -> None:
    for hashed, _ in list(tx.local.items(_SPACE)):
        if revocations.is_revoked(tx.settings, hashed):
            tx.local.delete(_SPACE, hashed)


def _valid(tx: Transaction) -> list[Token]:
    kept = tx.local.items(_SPACE)
    return [cast(Token, each) for hashed, each in kept if not revocations.is_revoked(tx.settings, hashed)]


def _hash(token: str) -> str:
    return sha256(token.encode()).hexdigest()
