"""Bearer tokens for `serve --http`. Only their hashes are kept, on this device."""

import secrets
from hashlib import sha256

from vault import policy
from vault.base import inputs, times
from vault.context import Context, project_name
from vault.errors import ConflictError, NotFoundError
from vault.types import Report

PREFIX = "memseal_"
_SPACE = "token"


def create(context: Context, name: str | None = None, *, read_only: bool = False, project: str | None = None) -> Report:
    """The reply is the only place where the token itself is ever seen."""
    token = PREFIX + secrets.token_hex(32)
    id = _hash(token)[:8]
    with context.store.writing() as tx:
        name = policy.masker(tx).optional("name", name, inputs.MAX_TAG) or id
        if any(each["name"] == name for _, each in tx.local.items(_SPACE)):
            raise ConflictError(f"There is already a token named {name}.", "choose another name, or revoke that one")
        grant = {"read_only": read_only, "project": None if project is None else project_name(project)}
        described = {"id": id, "name": name, **grant, "created": times.iso(context.settings.now())}
        tx.local.put(_SPACE, _hash(token), described)
    return {**described, "token": token}


def listed(context: Context) -> Report:
    with context.store.reading() as tx:
        return {"tokens": [each for _, each in tx.local.items(_SPACE)]}


def revoke(context: Context, name: str) -> Report:
    """By name or id. A running server refuses it from the next request."""
    with context.store.writing(create=False) as tx:
        for hashed, each in list(tx.local.items(_SPACE)):
            if name in (each["name"], each["id"]):
                tx.local.delete(_SPACE, hashed)
                return {"revoked": each["name"]}
    raise NotFoundError("No token has that name or id.", "`memseal token list` shows them")


def look_up(context: Context, token: str) -> Report | None:
    with context.store.reading() as tx:
        return tx.local.get(_SPACE, _hash(token))


def _hash(token: str) -> str:
    return sha256(token.encode()).hexdigest()
