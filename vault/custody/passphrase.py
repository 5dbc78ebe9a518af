"""A key wrapped under a passphrase, with the cost at which Argon2id stretched that passphrase."""

import os
import unicodedata
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from vault.custody.master_key import MasterKey, Sealer
from vault.errors import DamagedError

_SALT_SIZE = 16
_LEAST_CHARACTERS, _LEAST_DIFFERENT = 15, 7


class Cost(NamedTuple):
    memory: int  # in KiB, as a power of two
    passes: int
    lanes: int


COST = Cost(memory=16, passes=3, lanes=4)  # RFC 9106, second choice
_UNSTATED_COST = Cost(16, 3, 4)
# Whoever has the folder can state any cost, and must not be able to exhaust this machine with it.
_LEAST_COST, _MOST_COST = Cost(13, 1, 1), Cost(20, 10, 16)


def wrap(key: MasterKey, passphrase: str) -> str:
    """The cost is the start of the salt, set off by spaces. A reader that knows of no cost skips those."""
    salt = bytes(COST) + os.urandom(_SALT_SIZE - len(COST))
    sealed = _stretch(passphrase, salt, COST).seal(key.secret, key.id.encode())
    return f"{bytes(COST).hex(' ')} {(salt[len(COST) :] + sealed).hex()}"


def unwrap(wrapped: str, key_id: str, passphrase: str) -> MasterKey | None:
    """None for a wrong passphrase."""
    try:
        raw = bytes.fromhex(wrapped)
        cost = Cost(*raw[: len(COST)]) if len(wrapped.split()) > len(COST) else _UNSTATED_COST
        return MasterKey(_stretch(passphrase, raw[:_SALT_SIZE], cost).open(raw[_SALT_SIZE:], key_id.encode()))
    except (InvalidTag, ValueError):
        return None


def weaknesses(passphrase: str) -> list[str]:
    if len(passphrase) >= _LEAST_CHARACTERS and len(set(passphrase)) >= _LEAST_DIFFERENT:
        return []
    return [
        f"The passphrase is weak: it has under {_LEAST_CHARACTERS} characters, or under {_LEAST_DIFFERENT} different "
        "ones. Whoever has a copy of the folder can guess without limit. Choose five or more random words, with "
        "`memseal key rotate --new-passphrase`."
    ]


def _stretch(passphrase: str, salt: bytes, cost: Cost) -> Sealer:
    if not all(least <= each <= most for least, each, most in zip(_LEAST_COST, cost, _MOST_COST, strict=True)):
        raise DamagedError(
            "vault.json states a cost for the passphrase that is out of bounds.",
            "run `memseal key recover` with your recovery code",
        )
    argon2 = Argon2id(salt=salt, length=32, iterations=cost.passes, lanes=cost.lanes, memory_cost=1 << cost.memory)
    return Sealer(argon2.derive(unicodedata.normalize("NFKC", passphrase).encode()))
