"""Segments stay within their limit, and one whose seal holds is still refused if what is inside is wrong or too new."""

from pathlib import Path

import pytest

from vault import errors
from vault.custody.master_key import MasterKey
from vault.ledger import backup_file, records, segments
from vault.ledger.records import NO_PREVIOUS, Entry, Record

pytestmark = pytest.mark.usefixtures("no_model")

KEY = MasterKey(bytes(range(32)))
BACKUP = Path("backup")


def record_of(text):
    entry = Entry("note", 1 << 16, "00000000-0000-4000-8000-000000000000", {}, {"text": text})
    return Record.compose(entry, b"\x11" * 16, 1, NO_PREVIOUS)


def write_backup(*held):
    backup_file.write(BACKUP, held, "22" * 16, KEY)
    return BACKUP.read_bytes()


@pytest.fixture
def assert_refused(vault, home):
    def check(error, cause):
        with pytest.raises(error, match=cause):
            vault.restore(BACKUP, KEY.recovery_code())
        assert not home.exists()

    return check


@pytest.mark.parametrize(("part", "old", "new"), [("content", b"yes", b"no!"), ("structure", b"note", b"vote")])
def test_a_record_that_does_not_match_its_header_is_refused(assert_refused, part, old, new):
    record = record_of("yes")
    write_backup(record._replace(**{part: getattr(record, part).replace(old, new)}))
    assert_refused(errors.DamagedError, "does not match its header")


@pytest.mark.parametrize("newer", [records, segments], ids=["record", "segment"])
def test_a_record_or_segment_of_a_newer_format_is_refused(assert_refused, monkeypatch, newer):
    with monkeypatch.context() as patch:
        patch.setattr(newer, "FORMAT", newer.FORMAT + 1)
        write_backup(record_of("From the future"))
    assert_refused(errors.NewerFormatError, "newer memseal")


def test_the_start_of_one_backup_with_the_end_of_another_is_refused(assert_refused):
    def halves(backup):
        first_segment_end = 4 + int.from_bytes(backup[:4])
        return backup[:first_segment_end], backup[first_segment_end:]

    start, _ = halves(write_backup(record_of("Monday")))
    _, end = halves(write_backup(record_of("Tuesday")))
    BACKUP.write_bytes(start + end)
    assert_refused(errors.DamagedError, "out of order")


def test_a_segment_over_16_mib_is_refused(assert_refused):
    write_backup(record_of("x" * (16 << 20)))
    assert_refused(errors.DamagedError, "not a backup")


def test_a_backup_larger_than_a_segment_may_be_is_divided_and_can_be_read():
    large = [record_of("x" * (1 << 20)) for _ in range(17)]
    write_backup(*large)
    assert [record.hash for record in backup_file.records(BACKUP, KEY)] == [record.hash for record in large]
