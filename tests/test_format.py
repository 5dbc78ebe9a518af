"""The format is pinned: by known answers, by a second reader written from docs/format.md, and by stored samples."""

import hmac
import json
import shutil
import struct
from hashlib import sha256
from pathlib import Path

import pytest
import sqlcipher3
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from support import ROOT, everything, store_of, texts

from vault import errors
from vault.custody.master_key import MasterKey
from vault.ledger import segments
from vault.ledger.records import NO_PREVIOUS, Entry, Record, Seals
from vault.store import database

KEY = MasterKey(bytes(range(32)))
VAULT = "00112233445566778899aabbccddeeff"
SUBKEYS = {
    "id": "16738416732ef3c85cb2301b1f69f1c7edf332f06f0ade4ddbd8ce791adea35c",
    "pages": "1cf0b535b220f72a81124b189d9f9855ce0f3b1d3e67f524ba8e799d907e6c5b",
    "rest": "37c4b76f6b5634c774f6822368fcdb2dbe5d340b26637f836c2647b22ad25b88",
    "fingerprint": "84c2044035d0c97b9d30b6d114e0555e8951114f1fddc33d06278b350c57fb11",
    "sync": "e0358db6328ed44fbd6650c3be4a7b81138b179771be20ae85bc1899d64d3a58",
}
CODE = "MEMSEAL-000G-40R4-0M30-E209-185G-R38E-1W81-24GK-2GAH-C5RR-34D1-P70X-3RFZ-H9RY"
SAMPLES = [ROOT / "tests" / "formats" / str(version + 1) for version in range(len(database.MIGRATIONS))]
PASSPHRASE_SAMPLE = ROOT / "tests" / "formats" / "1-passphrase"


def test_known_answers_for_subkeys_and_the_recovery_code():
    extracted = hmac.digest(bytes(32), KEY.secret, "sha256")
    for purpose, expected in SUBKEYS.items():
        by_rfc_5869 = hmac.digest(extracted, f"memseal/1/{purpose}\x01".encode(), "sha256")
        assert KEY.subkey(purpose).hex() == by_rfc_5869.hex() == expected
    assert (KEY.id, KEY.recovery_code()) == (SUBKEYS["id"][:16], CODE)
    assert KEY.fingerprint("hi").hex() == "2e0168ca86d226cba670a5efde55116a"


def test_known_answers_for_a_sealed_record_and_a_segment():
    entry = Entry("store", 1 << 16, "00000000-0000-4000-8000-000000000000", {}, {"text": "Hi"})
    record = Record.compose(entry, b"\x11" * 16, 1, NO_PREVIOUS, salt=b"\x22" * 32)
    assert record.hash.hex() == "97688b887c6e12ed13faf7ef644b9751b34408ecab4f34f24af3a871ea8f796f"
    assert Seals(KEY, VAULT).seal_part(b"C", record.header, record.content, nonce=b"\x33" * 12).hex() == (
        "333333333333333333333333c92eb7e47f48da89978600adee3a2df8d32fd51c62cad62e91dfdbc8df9350a4"
        "20735953d55b2abf458e0529b46c4f040175d89eb0851acbacbc93a827"
    )
    sealed = segments.seal(segments.Segment(VAULT, "44" * 16, 0, True, [record]), KEY, nonce=b"\x55" * 12)
    assert sha256(sealed).hexdigest() == "126eb0b5af456867629a28bf2f3e8179231f2bc67619f5a8553387d162a9e75d"


def test_a_second_reader_finds_the_same_chain_in_the_database_and_the_backup():
    def unseal(purpose, sealed, associated):
        return AESGCM(bytes.fromhex(SUBKEYS[purpose])).decrypt(sealed[:12], sealed[12:], associated)

    db = sqlcipher3.connect(shutil.copy(SAMPLES[0] / "vault.db", "."))
    db.execute(f"PRAGMA key = \"x'{SUBKEYS['pages']}'\"")
    backup = (SAMPLES[0] / "backup").read_bytes()
    segment = backup[4 : 4 + int.from_bytes(backup[:4])]
    body, previous, found = unseal("sync", segment[18:], segment[:18])[41:], bytes(32), []
    prefix = bytes.fromhex(VAULT + SUBKEYS["id"][:16])
    for header, structure, content in db.execute("SELECT header, structure, content FROM records ORDER BY n"):
        structure = unseal("rest", structure, prefix + b"S" + header)
        content = unseal("rest", content, prefix + b"C" + header) if content else b""
        assert header[26:90] == previous + sha256(structure).digest()
        assert not content or header[90:] == sha256(content).digest()
        carried = header + struct.pack(">II", len(structure), len(content)) + structure + content
        assert body.startswith(carried)
        body, previous = body[len(carried) :], sha256(header).digest()
        found.append(json.loads(content[32:] or "{}").get("text"))
    db.close()
    assert found[0] == "The database is on port 5432"
    assert not body.strip(b"\0")


@pytest.mark.parametrize("source", ["vault", "backup"])
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_what_each_format_stored_opens_whole(open_vault, monkeypatch, sample, source):
    if source == "vault":
        Path("key").touch(0o600)
        Path("key").write_text(KEY.secret.hex())
        monkeypatch.setenv("MEMSEAL_KEY_FILE", "key")
        shutil.copytree(sample, "vault")
    vault = open_vault("vault", project="draft")
    if source == "backup":
        vault.restore(sample / "backup", CODE)
    else:
        assert vault.tokens()["tokens"][0]["name"] == "build-box"
    assert everything(vault) == ["The database is on port 5433", "Zoé prefers 绿茶"]
    assert vault.verify()["records"] == 17
    found = vault.recall("where do I connect for SQL?", all_projects=True)
    assert (found.memories[0].reinforce_count, found.memories[0].project, found.handoff.next_steps) == (
        2,
        "shop",
        ["Finish"],
    )
    assert [version.evidence for version in vault.explain(found.memories[0].id).chain] == ["compose.yaml", None]
    assert vault.graph("billing")["entities"][0]["type"] == "service"
    assert vault.policy()["mask"] == ["email"]
    assert vault.inspect_workflow()["values"] == {"version": 1}
    assert vault.devices()["devices"][0]["name"] == "laptop"
    assert vault.store("the database is on port 5433").reinforced


@pytest.fixture
def open_passphrase_sample(open_vault, monkeypatch):
    def open_with(passphrase):
        Path("passphrase").write_text(passphrase, encoding="utf-8")
        monkeypatch.setenv("MEMSEAL_PASSPHRASE_FILE", "passphrase")
        return open_vault(shutil.copytree(PASSPHRASE_SAMPLE, "vault"), project="shop")

    return open_with


@pytest.mark.parametrize(
    "passphrase",
    ["correct horse cafe\u0301 ｓｔａｐｌｅ", "correct horse caf\u00e9 staple"],
    ids=["as typed", "in NFKC"],
)
def test_a_released_passphrase_vault_opens_whole_with_its_passphrase(open_passphrase_sample, passphrase):
    vault = open_passphrase_sample(passphrase)
    assert everything(vault) == ["The database is on port 5433", "Zoé prefers 绿茶"]
    assert vault.verify()["records"] == 16
    assert vault.tokens()["tokens"][0]["name"] == "build-box"
    assert vault.status()["custody"] == "passphrase"
    assert vault.recovery_code()["code"] == CODE


def test_a_released_passphrase_vault_does_not_open_with_another_passphrase(open_passphrase_sample):
    vault = open_passphrase_sample("correct horse cafe staple")
    with pytest.raises(errors.WrongKeyError):
        everything(vault)
    assert Path("vault/vault.db").read_bytes() == (PASSPHRASE_SAMPLE / "vault.db").read_bytes()


def test_a_record_of_an_unknown_type_is_kept_and_passed_on(vault, open_vault):
    vault.store("A fact")
    with store_of(vault).writing() as tx:
        id = tx.append("from-the-future", {"anything": 1}).id
    vault.repair()
    vault.sync("replica")
    other = open_vault("other")
    other.link("replica", vault.recovery_code()["code"])
    with store_of(other).reading() as tx:
        assert tx.mentioning(id)[0].fields == {"anything": 1}
    assert texts(other.recall("fact")) == ["A fact"]
