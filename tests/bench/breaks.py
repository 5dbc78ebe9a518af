"""Breaks custody, the ledger and the store on purpose, one way at a time, to show that a test notices each.

    python tests/bench/breaks.py                          every break, against the test that its row names
    python tests/bench/breaks.py nonce "key file"         those whose name holds one of these
    python tests/bench/breaks.py nonce --tests tests/test_sync.py     against other tests

Run it with the Python in .venv. It works on a copy, and never edits the checkout. It fails unless every break is
caught. It needs Linux and strace. Tests that sync do so with a folder only, and not with a bucket.
"""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from contextlib import contextmanager, suppress
from importlib.util import cache_from_source
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = {"vault": "vault", "vault_cli": "cli"}  # each package's name, and its folder in the checkout
SECONDS_FOR_A_RUN = 600


class Break(NamedTuple):
    name: str
    file: str  # under vault/
    old: str  # must be in the file exactly once
    new: str
    caught_by: str  # the name of a test function
    also: tuple[str, str] | None = None  # a second old and new text, where a writer and its reader must break alike


BREAKS = [
    Break(
        "every nonce is zero",
        "custody/master_key.py",
        "nonce or os.urandom(NONCE_SIZE)",
        "nonce or bytes(NONCE_SIZE)",
        "test_each_part_of_a_record_gets_a_fresh_nonce_and_another_at_a_rotation",
    ),
    Break(
        "nonces count from zero at each opening",
        "custody/master_key.py",
        "nonce or os.urandom(NONCE_SIZE)",
        "nonce or next(self._count).to_bytes(NONCE_SIZE)",
        "test_each_part_of_a_record_gets_a_fresh_nonce_and_another_at_a_rotation",
        also=("AESGCM(key)\n", "AESGCM(key)\n        self._count = iter(range(1 << 62))\n"),
    ),
    Break(
        "a master key has 8 random bytes",
        "custody/master_key.py",
        "cls(os.urandom(32))",
        "cls(os.urandom(8) + bytes(24))",
        "test_every_bit_of_a_master_key_is_random",
    ),
    Break(
        "segments are sealed under the records' subkey",
        "custody/master_key.py",
        'self.subkey("sync")',
        'self.subkey("rest")',
        "test_known_answers_for_a_sealed_record_and_a_segment",
    ),
    Break(
        "fingerprints have no key",
        "custody/master_key.py",
        "hmac.digest(self._fingerprint,",
        'hmac.digest(b"",',
        "test_known_answers_for_subkeys_and_the_recovery_code",
    ),
    Break(
        "the recovery code's checksum is ignored",
        "custody/master_key.py",
        "if decoded[32:] != _checksum(decoded[:32]):",
        "if False:",
        "test_a_typing_slip_is_told_from_another_vaults_code",
    ),
    Break(
        "the passphrase's salt is zero",
        "custody/keeper.py",
        "os.urandom(_SALT_SIZE)",
        "bytes(_SALT_SIZE)",
        "test_one_key_under_one_passphrase_gets_a_fresh_salt_and_nonce_each_time",
    ),
    Break(
        "Argon2 takes 32 KiB",
        "custody/keeper.py",
        "memory_cost=64 * 1024",
        "memory_cost=32",
        "test_a_new_passphrase_key_opens_with_argon2id_at_the_documented_cost",
    ),
    Break(
        "Argon2 makes one pass",
        "custody/keeper.py",
        "iterations=3",
        "iterations=1",
        "test_a_new_passphrase_key_opens_with_argon2id_at_the_documented_cost",
    ),
    Break(
        "a passphrase is not normalised",
        "custody/keeper.py",
        'unicodedata.normalize("NFKC", passphrase)',
        "passphrase",
        "test_a_released_passphrase_vault_opens_whole_with_its_passphrase",
    ),
    Break(
        "a wrapped key is not bound to its id",
        "custody/keeper.py",
        "key.secret, key.id.encode()",
        'key.secret, b""',
        "test_a_new_passphrase_key_opens_with_argon2id_at_the_documented_cost",
        also=("place.key_id.encode()", 'b""'),
    ),
    Break(
        "a key with another id is accepted",
        "custody/keeper.py",
        "if key.id == place.key_id:",
        "if True:",
        "test_absent_locked_wrong_key_and_damaged_are_four_errors",
    ),
    Break(
        "a key is not read back from the keychain",
        "custody/keeper.py",
        "key.secret.hex())\n                self.fetch(manifest, place)",
        "key.secret.hex())",
        "test_a_keychain_that_drops_the_key_in_silence_does_not_get_custody",
    ),
    Break(
        "the key falls back to a file unasked",
        "custody/keeper.py",
        "may_fall_back and self._settings.key_fallback",
        "may_fall_back",
        "test_no_keychain_and_no_fallback_is_a_refusal_that_names_the_choices",
    ),
    Break(
        "a key file may lie in the vault's folder",
        "custody/keeper.py",
        "if path.resolve().is_relative_to(self._settings.home):",
        "if False:",
        "test_a_chosen_key_file_is_refused_inside_the_vault_and_never_overwrites",
    ),
    Break(
        "a copy deletes the original's key",
        "custody/keeper.py",
        " and not self._original_needs(manifest, place)",
        "",
        "test_rotating_a_copy_does_not_lock_the_original",
    ),
    Break(
        "a key that could not be deleted is forgotten",
        "custody/keeper.py",
        "remaining.append(place)",
        "pass",
        "test_an_old_key_that_could_not_be_deleted_is_reported_and_deleted_at_the_next_try",
    ),
    Break(
        "a key file that its group can read is accepted",
        "custody/keyfile.py",
        "& 0o077",
        "& 0o007",
        "test_a_key_file_that_anyone_else_can_read_or_change_is_refused",
    ),
    Break(
        "a key file is not flushed",
        "custody/keyfile.py",
        ".encode())\n            files.flush(file)",
        ".encode())",
        "test_a_key_file_and_its_name_are_on_disk_before_a_vault_depends_on_them",
    ),
    Break(
        "a key is added to a file that is no key file",
        "custody/keyfile.py",
        'if not re.fullmatch(rb"[0-9a-f\\s]*", stored):',
        "if False:",
        "test_a_chosen_key_file_is_refused_inside_the_vault_and_never_overwrites",
    ),
    Break(
        "removing a key takes another folder's copy too",
        "custody/keyfile.py",
        " and found[2] in (None, slot.encode())",
        "",
        "test_a_restore_drill_and_a_copy_of_a_moved_folder_leave_the_real_key_alone",
    ),
    Break(
        "any keyring back end passes for a keychain",
        "custody/keychain.py",
        "if type(backend).__module__ not in _REAL_BACKENDS:",
        "if False:",
        "test_a_keyring_back_end_that_is_no_keychain_never_gets_the_key",
    ),
    Break(
        "a newer vault.json is read",
        "custody/manifest.py",
        'fields.pop("format") > FORMAT',
        'fields.pop("format") > 99',
        "test_a_newer_format_is_refused_untouched",
    ),
    Break(
        "a record's salt is zero",
        "ledger/records.py",
        "salt or os.urandom(SALT_SIZE)",
        "salt or bytes(SALT_SIZE)",
        "test_each_record_gets_a_fresh_salt",
    ),
    Break(
        "a seal is not bound to its header",
        "ledger/records.py",
        "plain, self._prefix + part + header",
        "plain, self._prefix + part",
        "test_a_record_moved_to_another_row_is_an_error_and_never_wrong_text",
        also=("sealed, self._prefix + part + header", "sealed, self._prefix + part"),
    ),
    Break(
        "a newer record is read",
        "ledger/records.py",
        "if header.format > FORMAT:",
        "if False:",
        "test_a_record_or_segment_of_a_newer_format_is_refused",
    ),
    Break(
        "content is not checked against its hash",
        "ledger/records.py",
        "sha256(self.content).digest() != header.content_hash",
        "False",
        "test_a_record_that_does_not_match_its_header_is_refused",
    ),
    Break(
        "structure is not checked against its hash",
        "ledger/records.py",
        "sha256(self.structure).digest() != header.structure_hash",
        "False",
        "test_a_record_that_does_not_match_its_header_is_refused",
    ),
    Break(
        "a segment's records are not checked",
        "ledger/segments.py",
        "        records[-1].check()\n",
        "",
        "test_a_record_that_does_not_match_its_header_is_refused",
    ),
    Break(
        "a newer segment is read",
        "ledger/segments.py",
        "if version > FORMAT:",
        "if False:",
        "test_a_record_or_segment_of_a_newer_format_is_refused",
    ),
    Break(
        "segments are not padded",
        "ledger/segments.py",
        'body.ljust(_padded(len(body)), b"\\0")',
        "body",
        "test_the_replica_sees_only_random_names_and_padded_sizes",
    ),
    Break(
        "a segment shows its vault's id",
        "ledger/segments.py",
        "clear, nonce)",
        "clear, nonce) + bytes.fromhex(vault)",
        "test_the_replica_sees_only_random_names_and_padded_sizes",
        also=("sealed[_CLEAR.size :]", "sealed[_CLEAR.size : -16]"),
    ),
    Break(
        "a segment is never closed",
        "ledger/segments.py",
        "if size >= FULL_BYTES:",
        "if False:",
        "test_a_backup_larger_than_a_segment_may_be_is_divided_and_can_be_read",
    ),
    Break(
        "a backup's segments may come in any order",
        "ledger/backup_file.py",
        "(segment.name, segment.position) != (name or segment.name, position)",
        "segment.name != (name or segment.name)",
        "test_a_cut_off_or_altered_backup_is_refused_before_anything_changes",
    ),
    Break(
        "two backups may be spliced",
        "ledger/backup_file.py",
        "(segment.name, segment.position) != (name or segment.name, position)",
        "segment.position != position",
        "test_the_start_of_one_backup_with_the_end_of_another_is_refused",
    ),
    Break(
        "a backup may go on past its end",
        "ledger/backup_file.py",
        "if file.read(1):",
        "if False:",
        "test_a_cut_off_or_altered_backup_is_refused_before_anything_changes",
    ),
    Break(
        "a backup's segment may have any size",
        "ledger/backup_file.py",
        "min(size, segments.MAX_BYTES)",
        "size",
        "test_a_segment_over_16_mib_is_refused",
    ),
    Break(
        "commits are not flushed",
        "store/database.py",
        "synchronous = FULL",
        "synchronous = OFF",
        "test_each_write_is_flushed_to_disk_before_it_is_acknowledged",
    ),
    Break(
        "deleted rows are not overwritten",
        "store/database.py",
        "secure_delete = ON",
        "secure_delete = OFF",
        "test_a_deleted_row_is_overwritten_in_the_file",
    ),
    Break(
        "temporary tables go to disk",
        "store/database.py",
        "temp_store = MEMORY",
        "temp_store = FILE",
        "test_temporary_data_too_large_for_the_cache_goes_to_no_file",
    ),
    Break(
        "a SQLCipher that does not encrypt is accepted",
        "store/database.py",
        'if db.execute("PRAGMA cipher_status").fetchall() != [("1",)]:',
        "if False:",
        "test_a_sqlcipher_that_does_not_encrypt_makes_no_vault",
    ),
    Break(
        "a newer database is opened",
        "store/database.py",
        "if version > len(MIGRATIONS):",
        "if False:",
        "test_a_newer_format_is_refused_untouched",
    ),
    Break(
        "a log that could not be emptied passes for empty",
        "store/database.py",
        "    if busy:",
        "    if False:",
        "test_erase_does_not_report_success_beside_a_long_read",
    ),
    Break(
        "a new database is readable by all",
        "store/folder.py",
        "touch(0o600)",
        "touch(0o644)",
        "test_only_the_owner_can_read_the_folder_and_its_files",
    ),
    Break(
        "a folder that was there keeps its permissions",
        "store/store.py",
        "                self.home.chmod(0o700)\n",
        "",
        "test_a_folder_that_was_there_already_becomes_private",
    ),
    Break(
        "writers take no lock",
        "store/store.py",
        'files.locked(self.home / "write.lock", _LOCK_SECONDS, "writing to the vault")',
        "suppress()",
        "test_eight_processes_create_one_vault_and_lose_nothing_to_kill",
    ),
    Break(
        "an erase does not vacuum",
        "store/store.py",
        '            tx.db.execute("VACUUM")\n',
        "",
        "test_clearing_traces_reaches_the_copies_that_rearranged_pages_keep_in_their_free_space",
    ),
    Break(
        "an erase leaves the files that repair set aside",
        "store/store.py",
        "            folder.remove_leftovers(self.home)\n",
        "",
        "test_a_restore_drops_nothing_newer_and_revives_nothing_erased",
    ),
    Break(
        "a database of another vault is opened",
        "store/opening.py",
        ' or meta.get("vault") != manifest.vault',
        "",
        "test_a_database_beside_the_manifest_of_another_vault_takes_no_write",
    ),
    Break(
        "a broken chain link is not noticed",
        "store/chains.py",
        "elif not forked and chain[sequence][0][1] != chain[before][0][0]:",
        "elif False:",
        "test_verify_notices_a_record_that_does_not_follow_from_the_one_before",
    ),
    Break(
        "one recorded loss excuses all of a writer's gaps",
        "store/chains.py",
        " and int(gap[1]) <= first and last <= int(gap[2])",
        "",
        "test_a_loss_that_repair_recorded_excuses_no_other",
    ),
    Break(
        "an erase does not cascade",
        "store/transaction.py",
        "pending.add(entry.id)",
        "pass",
        "test_an_erase_travels_strips_the_replica_and_outlasts_a_device_that_was_away",
    ),
    Break(
        "a late record escapes an erase",
        "store/transaction.py",
        "elif any(self.is_erased(id) for id in ids):",
        "elif False:",
        "test_an_erase_travels_strips_the_replica_and_outlasts_a_device_that_was_away",
    ),
    Break(
        "a whole copy revives erased content",
        "store/transaction.py",
        "not self.is_erased((entry := record.entry(n)).id)",
        "(entry := record.entry(n))",
        "test_a_restore_drops_nothing_newer_and_revives_nothing_erased",
    ),
    Break(
        "time follows a clock that goes back",
        "store/transaction.py",
        'max(self.settings.now() << 16, (self.meta("clock") or 0) + 1)',
        "self.settings.now() << 16",
        "test_the_later_change_decides_though_the_clock_went_back",
    ),
    Break(
        "a later write hides a rollback",
        "store/witness.py",
        "if accept or not _is_gone(tx, file.read(64)):",
        "if True:",
        "test_a_rollback_is_noticed_after_more_writes_and_can_be_accepted",
    ),
    Break(
        "a rotation starts on a damaged page",
        "store/rotation.py",
        "if database.failed_pages(tx.db):",
        "if False:",
        "test_a_damaged_vault_is_not_rotated",
    ),
    Break(
        "a rotation leaves local rows under the old key",
        "store/rotation.py",
        'tx.column("SELECT n FROM local")',
        "[]",
        "test_after_a_rotation_the_old_key_reads_nothing_new_and_adds_nothing",
    ),
    Break(
        "a rotation leaves fingerprints under the old key",
        "store/rotation.py",
        "view.rekey(tx)",
        "pass",
        "test_after_a_rotation_the_old_key_opens_nothing_and_servers_carry_on",
    ),
    Break(
        "a rotation does not prove the new pages",
        "store/rotation.py",
        ", closing(database.connect(home / database.NAME, tx.seals.key)) as proof",
        "",
        "test_a_rotation_whose_pages_were_not_rewritten_keeps_the_old_key",
        also=("empty_log(proof)", "empty_log(tx.db)"),
    ),
    Break(
        "a rotation keeps the old key",
        "store/rotation.py",
        "discard=keeper.copies(manifest), ",
        "",
        "test_after_a_rotation_the_old_key_opens_nothing_and_servers_carry_on",
    ),
]


def broken_source(each):
    source = (ROOT / "vault" / each.file).read_text(encoding="utf-8")
    for old, new in filter(None, [(each.old, each.new), each.also]):
        if source.count(old) != 1:
            sys.exit(f"{each.name}: {old!r} is in vault/{each.file} {source.count(old)} times, and must be there once.")
        source = source.replace(old, new)
    compile(source, each.file, "exec")  # any test would catch a syntax error
    return source


def find_test(name):
    """Its file and name, as pytest takes them."""
    holders = [path for path in (ROOT / "tests").rglob("test_*.py") if f"def {name}(" in path.read_text("utf-8")]
    if len(holders) != 1:
        sys.exit(f"{name} is in {len(holders)} test files, and must be in one.")
    return f"{holders[0].relative_to(ROOT)}::{name}"


class Copy:
    """The sources and tests in another folder, with a Python environment that knows no other memseal.

    PYTHONPATH would not do, since some tests start a server with an emptied environment.
    """

    def __init__(self, folder):
        self.folder = folder
        self.python = folder / "environment" / "bin" / "python"
        no_caches = shutil.ignore_patterns("__pycache__")
        for name, source in {**PACKAGES, "tests": "tests"}.items():
            shutil.copytree(ROOT / source, folder / name, ignore=no_caches)
        shutil.copy(ROOT / "pyproject.toml", folder)
        venv.create(folder / "environment", symlinks=True)
        # Python does not read the .pth files of a folder that is added so, which leaves the editable install out.
        [site_packages] = folder.glob("environment/lib/python*/site-packages")
        (site_packages / "copy.pth").write_text(f"{folder}\n{sysconfig.get_path('purelib')}\n")
        for name in PACKAGES:
            command = [self.python, "-c", f"import {name}; print({name}.__file__)"]
            imported = subprocess.check_output(command, cwd=site_packages, text=True)
            if not Path(imported.strip()).is_relative_to(folder):
                sys.exit(f"{name} is imported from {imported.strip()}, and not from the copy.")

    @contextmanager
    def broken(self, each):
        path = self.folder / "vault" / each.file
        whole = path.read_text(encoding="utf-8")
        rewrite(path, broken_source(each))
        try:
            yield
        finally:
            rewrite(path, whole)

    def first_failure(self, tests):
        """The first of `tests` to fail, or None if all pass."""
        options = ["-x", "-q", "-rfE", "--tb=no", "-k", "not s3", f"--basetemp={self.folder}/tmp"]
        command = [self.python, "-m", "pytest", *options, *tests]
        env = {**os.environ, "REQUIRE_ALL_PARTS": "1"}  # a skipped test would pass for one that noticed nothing
        with subprocess.Popen(
            command, cwd=self.folder, env=env, stdout=subprocess.PIPE, text=True, start_new_session=True
        ) as pytest:
            try:
                output = pytest.communicate(timeout=SECONDS_FOR_A_RUN)[0]
            except subprocess.TimeoutExpired:
                sys.exit(f"The tests did not end in {SECONDS_FOR_A_RUN} s.")
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(pytest.pid, signal.SIGKILL)  # with any server that a failed test left behind
        if pytest.returncode == 0:
            return None
        failed = re.search(r"^(?:FAILED|ERROR) (\S+::\w+)", output, re.MULTILINE)
        if not failed:
            sys.exit(f"pytest could not run the tests:\n{output}")
        return failed[1]


def rewrite(path, source):
    path.write_text(source, encoding="utf-8")
    # Python would trust its cache after an edit of the same size within the same second.
    Path(cache_from_source(path)).unlink(missing_ok=True)


def choose(words):
    for word in words:
        if not any(word in each.name for each in BREAKS):
            sys.exit(f"No break has {word!r} in its name.")
    return [each for each in BREAKS if not words or any(word in each.name for word in words)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="a break's name, or part of it")
    parser.add_argument("--tests", nargs="+", help="what to run in place of the test that each row names")
    arguments = parser.parse_args()
    started = time.monotonic()
    chosen = choose(arguments.names)
    for each in chosen:
        broken_source(each)  # a stale row is told before any test runs
    tests = {each: arguments.tests or [find_test(each.caught_by)] for each in chosen}
    survivors = 0
    with tempfile.TemporaryDirectory() as folder:
        copy = Copy(Path(folder).resolve())
        if failed := copy.first_failure(sorted({test for named in tests.values() for test in named})):
            sys.exit(f"{failed} fails with nothing broken.")
        for each in chosen:
            with copy.broken(each):
                failed = copy.first_failure(tests[each])
            if failed:
                print(f"caught    {each.name}, by {failed}", flush=True)
            else:
                print(f"SURVIVED  {each.name}", flush=True)
                survivors += 1
    print(f"{len(chosen)} breaks, {survivors} survived, {time.monotonic() - started:.0f} s")
    sys.exit(1 if survivors else 0)


if __name__ == "__main__":
    main()
