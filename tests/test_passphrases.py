"""Changing a passphrase with the key, warning of a weak one, and the cost that is kept with the wrapped key."""

import json
import shutil

import pytest
from support import data, everything, on_terminal, posix_only

from vault import errors
from vault.custody import passphrase as wrapping

pytestmark = pytest.mark.usefixtures("no_model")
STRONG = "lantern orbit quince fjord maple"


@pytest.fixture
def guarded(cheap_passphrases, passphrase, open_vault):
    with open_vault() as vault:
        vault.init("passphrase")
        vault.store("A fact")


def test_after_a_rotation_with_a_new_passphrase_only_that_opens_the_vault(guarded, passphrase, open_vault, home):
    shutil.copytree(home, "snapshot")
    rotated = open_vault().rotate_key(new_passphrase=STRONG)
    assert "is the same" not in str(rotated["warnings"])
    assert "MEMSEAL_PASSPHRASE_FILE" in str(rotated["warnings"])
    assert (home / "vault.json").read_text().count('"wrapped": "') == 1
    with pytest.raises(errors.WrongKeyError):
        everything(open_vault())
    passphrase.write_text(STRONG)
    assert everything(open_vault()) == ["A fact"]
    with pytest.raises(errors.WrongKeyError):
        everything(open_vault("snapshot"))


@pytest.mark.parametrize("new", [None, "correct horse"])
def test_a_rotation_that_keeps_the_passphrase_warns_of_old_copies(guarded, open_vault, new):
    assert "still opens old copies" in str(open_vault().rotate_key(new_passphrase=new)["warnings"])


def test_a_passphrase_file_that_is_out_of_date_does_not_bring_the_old_passphrase_back(guarded, open_vault):
    vault = open_vault()
    vault.rotate_key(new_passphrase=STRONG)
    with pytest.raises(errors.WrongKeyError):
        vault.rotate_key()


def test_a_new_passphrase_is_refused_if_it_is_empty_or_there_is_no_old_one(guarded, open_vault):
    with pytest.raises(errors.InvalidInputError, match="empty"):
        open_vault().rotate_key(new_passphrase=" ")
    open_vault().move_key("file")
    with pytest.raises(errors.InvalidInputError, match="not under a passphrase"):
        open_vault().rotate_key(new_passphrase=STRONG)


def test_without_a_terminal_the_new_passphrase_is_read_from_standard_input(guarded, passphrase, open_vault):
    data("key", "rotate", "--yes", "--new-passphrase", stdin=STRONG + "\n")
    passphrase.write_text(STRONG)
    assert everything(open_vault()) == ["A fact"]


@posix_only
def test_on_a_terminal_a_rotation_offers_a_new_passphrase(guarded, passphrase, open_vault):
    answers = [
        ("Replace the key", "y\n"),
        ("new passphrase too", "\n"),
        ("New pass", f"{STRONG}\n"),
        ("again", f"{STRONG}\n"),
    ]
    assert STRONG not in on_terminal("key", "rotate", answers=answers)
    passphrase.write_text(STRONG)
    assert everything(open_vault()) == ["A fact"]


@pytest.mark.parametrize(
    ("text", "is_weak"), [("fourteen chars", True), ("abcabc" * 5, True), ("fifteen letters", False)]
)
def test_a_weak_passphrase_is_warned_of_wherever_one_is_set(
    cheap_passphrases, passphrase, open_vault, monkeypatch, text, is_weak
):
    passphrase.write_text(text)
    monkeypatch.setenv("MEMSEAL_CUSTODY", "passphrase")
    vault = open_vault()
    warnings = [vault.store("A fact").warnings, open_vault("other").init()["warnings"]]
    code = vault.recovery_code()["code"]
    vault.backup("backup")
    warnings.append(open_vault("restored").restore("backup", code)["warnings"])
    warnings.append(vault.recover_key(code)["warnings"])
    warnings.append(vault.move_key("passphrase")["warnings"])
    warnings.append(vault.rotate_key(new_passphrase=text)["warnings"])
    assert [str(each).count("is weak") for each in warnings] == [is_weak] * 6


def test_a_key_opens_at_the_cost_at_which_it_was_wrapped(guarded, open_vault, home, monkeypatch):
    monkeypatch.setattr(wrapping, "COST", wrapping.Cost(14, 2, 2))
    assert '"wrapped": "0d 01 01 ' in (home / "vault.json").read_text()
    open_vault().rotate_key()
    assert '"wrapped": "0e 02 02 ' in (home / "vault.json").read_text()
    assert everything(open_vault()) == ["A fact"]


@pytest.mark.parametrize("cost", ["15 01 01", "ff 01 01", "0d 0b 01", "0d 01 11", "0d 00 01"])
def test_a_cost_out_of_bounds_is_refused_before_any_work(guarded, open_vault, home, cost):
    manifest = json.loads((home / "vault.json").read_text())
    manifest["key"]["wrapped"] = cost + manifest["key"]["wrapped"][8:]
    (home / "vault.json").write_text(json.dumps(manifest))
    with pytest.raises(errors.DamagedError, match="out of bounds"):
        open_vault().status()


def test_a_rotation_that_fails_keeps_the_passphrase_or_says_that_it_changed(guarded, open_vault, monkeypatch):
    def no_room(*_):
        raise errors.StorageError("The disk is full.", "free some space")

    with monkeypatch.context() as patch, pytest.raises(errors.DamagedError):
        patch.setattr("vault.store.database.failed_pages", lambda db: ["page 7"])
        open_vault().rotate_key(new_passphrase=STRONG)
    assert everything(open_vault()) == ["A fact"]
    monkeypatch.setattr("vault.store.rotation._reseal", no_room)
    with pytest.raises(errors.StorageError, match="new passphrase is in force"):
        open_vault().rotate_key(new_passphrase=STRONG)
