"""Every way in which memseal fails. Codes and exit statuses are public and never change."""


class MemsealError(Exception):
    """A cause and its likely remedy. Neither ever holds a memory's text or a key."""

    code, status = "internal", 1

    def __init__(self, message: str, help: str) -> None:
        super().__init__(message, help)
        self.message, self.help = message, help

    def __str__(self) -> str:
        return f"{self.message}\nhelp: {self.help}"


class UsageError(MemsealError):
    code, status = "usage", 2


class InvalidInputError(MemsealError):
    code, status = "invalid_input", 3


class NotFoundError(MemsealError):
    code, status = "not_found", 4


class AmbiguousIdError(MemsealError):
    code, status = "ambiguous_id", 5


class ConflictError(MemsealError):
    code, status = "conflict", 6


class RefusedError(MemsealError):
    code, status = "refused", 7


class UnhealthyError(MemsealError):
    code, status = "unhealthy", 8


class NoKeychainError(MemsealError):
    code, status = "no_keychain", 10


class KeyAbsentError(MemsealError):
    code, status = "key_absent", 11


class LockedError(MemsealError):
    code, status = "locked", 12


class WrongKeyError(MemsealError):
    code, status = "wrong_key", 13


class DamagedError(MemsealError):
    code, status = "damaged", 14


class NewerFormatError(MemsealError):
    code, status = "newer_format", 15


class StorageError(MemsealError):
    code, status = "storage", 16


class BusyError(MemsealError):
    code, status = "busy", 17


class RollbackError(MemsealError):
    code, status = "rollback", 18


class OtherVaultError(MemsealError):
    code, status = "other_vault", 19


class ModelError(MemsealError):
    code, status = "model_unavailable", 20


class RemoteError(MemsealError):
    code, status = "remote", 21


class RelinkError(MemsealError):
    code, status = "relink", 22


class CancelledError(MemsealError):
    code, status = "cancelled", 130


def explained(error: Exception) -> MemsealError:
    """The form in which any exception may be shown. A stranger's message could quote private text, so it is dropped."""
    if isinstance(error, MemsealError):
        return error
    if isinstance(error, OSError):
        where = f" {error.filename}" if error.filename else " a file"
        return StorageError(
            f"Could not read or write{where}: {error.strerror or type(error).__name__}.",
            "check the path, its permissions and the free space on its disk, then try again",
        )
    return MemsealError(
        f"memseal met an unexpected {type(error).__name__}.",
        "run `memseal doctor`; if it finds nothing, report this as a bug",
    )


def newer_format(what: str) -> NewerFormatError:
    return NewerFormatError(
        f"{what} was written by a newer memseal, so it is left untouched.", "upgrade memseal on this device"
    )
