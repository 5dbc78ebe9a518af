"""What file managers leave in any folder that they show."""

import os
from pathlib import Path

import bucket_server
import pytest
from support import everything, posix_only

pytestmark = pytest.mark.usefixtures("no_model")

NAMES = [".DS_Store", ".localized", ".directory", "Thumbs.db", "ehthumbs.db", "desktop.ini", "Desktop.ini", "Icon␍"]


def litter(top):
    for folder in [top, *filter(Path.is_dir, top.rglob("*"))]:
        companions = [f"._{path.name}" for path in folder.iterdir()]
        for name in [*NAMES, *companions, *(["Icon\r"] if os.name == "posix" else [])]:
            (folder / name).write_bytes(b"\0\5\26\7\xff")
            (folder / name).chmod(0o644)


def failed_checks(vault):
    """Those of `doctor`."""
    return [check["name"] for check in vault.checks() if check["status"] == "failed"]


def test_clutter_in_the_vault_the_settings_and_the_replica_troubles_nothing(vault, open_vault, user_home):
    vault.store("A fact")
    vault.sync("replica")
    vault.rotate_key()
    vault.sync()
    litter(user_home)
    litter(Path("replica"))
    assert failed_checks(open_vault()) == []
    assert vault.sync()["warnings"] == []
    assert open_vault().verify()

    Path("second").mkdir()
    litter(Path("second"))
    second = open_vault("second")
    assert "replica" not in str(second.link("replica", vault.recovery_code()["code"])["warnings"])
    assert everything(second) == ["A fact"]
    vault.rotate_key()
    assert vault.sync()["warnings"] == []


def test_clutter_that_was_copied_into_a_bucket_is_not_worth_a_warning(open_vault, monkeypatch):
    with bucket_server.running(monkeypatch) as bucket:
        vault = open_vault()
        vault.sync("s3://vaults")
        folder = next(iter(bucket.objects)).partition("/")[0]
        bucket.objects |= {path: b"x" for name in NAMES for path in (name, f"{folder}/{name}")}
        assert vault.sync()["warnings"] == []


@posix_only
@pytest.mark.parametrize("name", [".", "vault.db", ".vault.json.1.partial"])
def test_doctor_still_fails_for_the_folder_or_a_file_of_ours_that_others_can_read(vault, home, name):
    vault.store("A fact")
    (home / name).touch()
    (home / name).chmod(0o755)
    assert failed_checks(vault) == ["permissions"]
