"""Bearer tokens for `serve --http`. Only their hashes are kept, on this device."""

import secrets
from hashlib import sha256
from typing import cast

from vault import policy
from vault.base import inputs, times
from vault.context import Context
from vault.errors import ConflictError, NotFoundError
from vault.masking.names import project_name
from vault.types import Token, TokenCreated, TokenRevoked, Tokens

PREFIX = "memseal_"
_SPACE = "token"


def create(context: Context, name: str | None, *, read_only: bool, project: str | None) -> TokenCreated:
    token = PREFIX + secrets.token_hex(32)
    id = _hash(token)[:8]
    with context.store.writing() as tx:
        name = policy.masker(tx).optional("name", name, inputs.MAX_TAG) or id
        if any(each["name"] == name for _, each in tx.local.items(_SPACE)):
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
        return {"tokens": [cast(Token, each) for _, each in tx.local.items(_SPACE)]}


def revoke(context: Context, name: str) -> TokenRevoked:
    with context.store.writing(create=False) as tx:
        for hashed, each in list(tx.local.items(_SPACE)):
            if name in (each["name"], each["id"]):
                tx.local.delete(_SPACE, hashed)
                return {"revoked": each["name"]}
    raise NotFoundError("No token has that name or id.", "`memseal token list` shows them")


def look_up(context: Context, token: str) -> Token | None:
    with context.store.reading() as tx:
        return cast(Token | None, tx.local.get(_SPACE, _hash(token)))


def _hash(token: str) -> str:
    return sha256(token.encode()).hexdigest()
