"""The master key, what is derived from it, and its form on paper."""

import base64
import hashlib
import hmac
import os
import re

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from vault.errors import InvalidInputError

NONCE_SIZE = 12
_BASE32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
_CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_CODE_LENGTH = 56


class Sealer:
    """AES-256-GCM, with the nonce in front of the ciphertext."""

    def __init__(self, key: bytes) -> None:
        self._cipher = AESGCM(key)

    def seal(self, plain: bytes, associated: bytes, nonce: bytes | None = None) -> bytes:
        nonce = nonce or os.urandom(NONCE_SIZE)
        return nonce + self._cipher.encrypt(nonce, plain, associated)

    def open(self, sealed: bytes, associated: bytes) -> bytes:
        """Raises `InvalidTag` unless every byte is as it was sealed."""
        return self._cipher.decrypt(sealed[:NONCE_SIZE].ljust(NONCE_SIZE), sealed[NONCE_SIZE:], associated)


class MasterKey:
    def __init__(self, secret: bytes) -> None:
        self.secret = secret
        self.id = self.subkey("id")[:8].hex()
        self.pages = self.subkey("pages")
        self.rest = Sealer(self.subkey("rest"))
        self.sync = Sealer(self.subkey("sync"))
        self._fingerprint = self.subkey("fingerprint")

    @classmethod
    def generate(cls) -> "MasterKey":
        return cls(os.urandom(32))

    def subkey(self, purpose: str) -> bytes:
        return HKDF(SHA256(), 32, salt=None, info=f"memseal/1/{purpose}".encode()).derive(self.secret)

    def fingerprint(self, text: str) -> bytes:
        return hmac.digest(self._fingerprint, text.encode(), "sha256")[:16]

    def recovery_code(self) -> str:
        encoded = base64.b32encode(self.secret + _checksum(self.secret)).decode()
        return "-".join(["MEMSEAL", *re.findall("....", encoded.translate(str.maketrans(_BASE32, _CROCKFORD)))])

    @classmethod
    def from_recovery_code(cls, code: str) -> "MasterKey":
        typed = re.sub(r"[\W_]", "", code).upper().removeprefix("MEMSEAL").translate(str.maketrans("OIL", "011"))
        if len(typed) != _CODE_LENGTH:
            raise _slip(f"it has {len(typed)} characters after MEMSEAL, and needs {_CODE_LENGTH}")
        if not set(typed) <= set(_CROCKFORD):
            raise _slip("it has a character that no code uses")
        decoded = base64.b32decode(typed.translate(str.maketrans(_CROCKFORD, _BASE32)))
        if decoded[32:] != _checksum(decoded[:32]):
            raise _slip("its checksum does not match")
        return cls(decoded[:32])


def _checksum(secret: bytes) -> bytes:
    return hashlib.sha256(b"memseal recovery code" + secret).digest()[:3]


def _slip(cause: str) -> InvalidInputError:
    return InvalidInputError(
        f"The recovery code has a typing slip: {cause}.", "compare it with your copy, group by group, and try again"
    )
