"""What known answers cannot pin, read from the stored bytes: fresh nonces, salts and keys, and Argon2's cost."""

import json
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from support import store_of

from vault.custody.master_key import MasterKey

pytestmark = pytest.mark.usefixtures("no_model")

# Among 64 random values, a given bit is the same in all of them once in 2**63 runs.
ENOUGH = 64
OPENINGS = 4
NONCE_SIZE = 12
SEGMENT_NONCE = slice(18, 18 + NONCE_SIZE)
RECORD_SALT = slice(0, 32)
WRAPPED_SALT, WRAPPED_NONCE, WRAPPED_CIPHERTEXT = slice(0, 16), slice(16, 28), slice(28, None)
WRAPPED_SALT_AFTER_COST = slice(3, 16)


def assert_random(values):
    """None repeats and every bit varies, which a constant, a counter, a clock or a short random part would not do."""
    assert len(values) >= ENOUGH
    assert len(set(values)) == len(values)
    numbers = [int.from_bytes(value) for value in values]
    stuck = [bit for bit in range(8 * len(values[0])) if len({number >> bit & 1 for number in numbers}) == 1]
    assert stuck == []


def turns(open_vault):
    """The vault, ENOUGH times. It is opened anew now and then, which would start a counter or a seeded source again."""
    for _ in range(OPENINGS):
        with open_vault() as vault:
            for _ in range(ENOUGH // OPENINGS):
                yield vault


def nonces_in(vault, query):
    with store_of(vault).reading() as tx:
        return [sealed[:NONCE_SIZE] for sealed in tx.column(query)]


def record_nonces(vault):
    return nonces_in(vault, "SELECT structure FROM records UNION ALL SELECT content FROM records")


def wrapped_key(home):
    return bytes.fromhex(json.loads((home / "vault.json").read_text())["key"]["wrapped"])


def test_each_part_of_a_record_gets_a_fresh_nonce_and_another_at_a_rotation(open_vault):
    for vault in turns(open_vault):
        vault.store("The same fact")
    vault = open_vault()
    before = record_nonces(vault)
    assert_random(before)
    vault.rotate_key()
    after = record_nonces(vault)
    assert_random(after)
    assert set(before).isdisjoint(after)


def test_a_local_row_gets_a_fresh_nonce_each_time_it_is_written(open_vault):
    nonces = []
    for vault in turns(open_vault):
        with store_of(vault).writing() as tx:
            tx.local.put("notes", "one", {"text": "The same value"})
        nonces += nonces_in(vault, "SELECT sealed FROM local WHERE space = 'notes'")
    assert_random(nonces)


def test_each_segment_of_a_backup_gets_a_fresh_nonce(open_vault):
    open_vault().store("A fact")
    nonces = []
    for vault in turns(open_vault):
        vault.backup("backup")
        with Path("backup").open("rb") as file:
            while size := int.from_bytes(file.read(4)):
                nonces.append(file.read(size)[SEGMENT_NONCE])
    assert_random(nonces)


def test_each_object_in_a_replica_gets_a_fresh_nonce(open_vault):
    nonces = {}
    for vault in turns(open_vault):
        vault.store("The same fact")
        vault.sync("replica")
        nonces |= {path: path.read_bytes()[SEGMENT_NONCE] for path in Path("replica").rglob("*.seg")}
    assert_random(list(nonces.values()))


def test_each_record_gets_a_fresh_salt(open_vault):
    for vault in turns(open_vault):
        vault.store("The same fact")
    with store_of(open_vault()).reading() as tx:
        assert_random([record.content[RECORD_SALT] for _, record in tx.records()])


def test_every_bit_of_a_master_key_is_random():
    assert_random([MasterKey.generate().secret for _ in range(ENOUGH)])


def test_one_key_under_one_passphrase_gets_a_fresh_salt_and_nonce_each_time(passphrase, open_vault, home):
    open_vault().init("passphrase")
    first = wrapped_key(home)
    open_vault().move_key("passphrase")
    second = wrapped_key(home)
    # Argon2 is too slow for ENOUGH of them. Two random values agree in half of their bytes less than once in 10**11.
    for part in (WRAPPED_SALT_AFTER_COST, WRAPPED_NONCE):
        equal = [one == other for one, other in zip(first[part], second[part], strict=True)]
        assert sum(equal) < len(equal) / 2


def test_a_new_passphrase_key_opens_with_argon2id_at_the_documented_cost(passphrase, open_vault, home):
    vault = open_vault()
    vault.init("passphrase")
    key = MasterKey.from_recovery_code(vault.recovery_code()["code"])
    wrapped = wrapped_key(home)
    argon2 = Argon2id(salt=wrapped[WRAPPED_SALT], length=32, iterations=3, lanes=4, memory_cost=64 * 1024)
    cipher = AESGCM(argon2.derive(b"correct horse"))
    assert cipher.decrypt(wrapped[WRAPPED_NONCE], wrapped[WRAPPED_CIPHERTEXT], key.id.encode()) == key.secret
