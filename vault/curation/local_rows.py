"""Observations and candidates as local rows, whose key is their id."""

from typing import TYPE_CHECKING, TypeVar

from vault.ledger.records import Fields
from vault.store.transaction import Transaction

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

T = TypeVar("T", bound="DataclassInstance")


def as_row(thing: "DataclassInstance") -> Fields:
    return {name: value for name, value in vars(thing).items() if name != "id"}


def from_row(kind: type[T], id: str, row: Fields) -> T:
    """A newer memseal may share the vault, so fields that this one does not know are passed over."""
    known = kind.__dataclass_fields__
    return kind(**{name: value for name, value in {**row, "id": id}.items() if name in known})


def expiry(tx: Transaction, space: str, id: str) -> int:
    return int(tx.value("SELECT expires FROM local WHERE space = ? AND key = ?", space, id))
