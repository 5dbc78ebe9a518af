"""Bytes as text that can be read more than once."""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path

from vault.base import files
from vault.errors import InvalidInputError
from vault.transfer.items import Found, Skip

MEGABYTE = 1_000_000
MAX_FILE = 256 * MEGABYTE
MAX_PROSE = 16 * MEGABYTE
MAX_LINE = 1_000_000
MAX_DEPTH = 100
MAX_PROSE_LINES = 1_000_000
# Time and memory go by the number of pieces more than by the size. Past this many, they must not be mostly empty.
MANY_PIECES = 2_000_000
_LEAST_BYTES_A_LINE = 8

_NAME_THE_ENCODING = "save it as UTF-8 text, or name its encoding, as in `--encoding cp1252` or `--encoding utf-16-le`"


def too_deep() -> InvalidInputError:
    return InvalidInputError(f"The file is nested more than {MAX_DEPTH} levels deep.", "flatten it, then try again")


def too_many(most: int, what: str) -> InvalidInputError:
    return InvalidInputError(
        f"The file has more than {most:,} {what}.", "take out those that are empty, or split it and import each part"
    )


def refuse_unread(found: Iterable[Found], what: str = "file") -> None:
    """An import of nothing but faults must not pass for a success. To be emptied, or all retired, is no fault."""
    first = None
    for each in found:
        if not isinstance(each, Skip) or each.on_purpose:
            return
        first = first or each
    if first:
        where = first.place.file or f"line {first.place.line}"
        raise InvalidInputError(
            f"Nothing in the {what} can be imported. The first fault, at {where}: {first.reason}.",
            "mend that, or name the format with `--format`",
        )


class TextFile:
    """All of it is decoded once up front, so that a bad byte near the end cannot leave an import half done."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        standard_input = str(path) == "-"
        try:
            with open(0 if standard_input else path, "rb", closefd=not standard_input) as stream:
                # A pipe is held in memory: a temporary file would leave private text on the disk.
                self._piped = None if path.is_file() and not standard_input else stream.read(MAX_FILE + 1)
                start = self._piped or stream.read(4)
            self.size = path.stat().st_size if self._piped is None else len(self._piped)
            self._refuse_above(MAX_FILE)
            self._codec = files.declared_encoding(start, encoding or "utf-8")
            self.line_count = self._count_lines()
        except OSError as error:
            raise InvalidInputError(
                f"Could not read {path}: {error.strerror}.", "check the path and its permissions"
            ) from None
        except UnicodeError:
            raise InvalidInputError(f"The file is not {self._codec.upper()} text.", _NAME_THE_ENCODING) from None
        except LookupError:
            raise InvalidInputError("That is not a known text encoding.", _NAME_THE_ENCODING) from None
        if self.line_count > max(MANY_PIECES, self.size // _LEAST_BYTES_A_LINE):
            raise too_many(MANY_PIECES, "lines, and they are nearly empty")

    def _refuse_above(self, limit: int) -> None:
        if self.size > limit:
            raise InvalidInputError(
                f"The file is larger than the limit of {limit // MEGABYTE} MB.", "split it, and import each part"
            )

    def prose(self) -> str:
        self._refuse_above(MAX_PROSE)
        if self.line_count > MAX_PROSE_LINES:
            raise too_many(MAX_PROSE_LINES, "lines")
        return self.text()

    def text(self) -> str:
        with self._open() as stream:
            return stream.read()

    def lines(self) -> Iterator[tuple[int, str]]:
        """Numbered lines that are not blank, stripped. One past MAX_LINE is cut to a character more than that."""
        with self._open() as stream:
            for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE and not line.endswith("\n"):
                    while (rest := stream.readline(MAX_LINE)) and not rest.endswith("\n"):
                        pass
                    yield number, line
                elif line := line.lstrip("\ufeff").strip():  # files joined end to end keep their marks
                    yield number, line

    def _open(self) -> io.TextIOWrapper:
        if self._piped is None:
            return self.path.open(encoding=self._codec)
        return io.TextIOWrapper(io.BytesIO(self._piped), encoding=self._codec)

    def _count_lines(self) -> int:
        count, last = 0, "\n"
        with self._open() as stream:
            while chunk := stream.read(65_536):
                if "\0" in chunk:
                    raise InvalidInputError("The file holds NUL bytes, so it is not plain text.", _NAME_THE_ENCODING)
                count, last = count + chunk.count("\n"), chunk[-1]
        return count + (last != "\n")
