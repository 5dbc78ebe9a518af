"""A folder of notes, read to the bottom. What is left out is a skip, so one bad file does not lose the others."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vault.errors import InvalidInputError
from vault.transfer.items import WHOLE_FILE, Found, Position, Reading, Skip
from vault.transfer.readers import prose
from vault.transfer.readers.file_dates import Dates
from vault.transfer.readers.notes import RULE_FILES
from vault.transfer.readers.recognise import PROSE, recognise
from vault.transfer.readers.textfile import MEGABYTE, TextFile, refuse_unread

MAX_LEVELS = 32
MAX_ENTRIES = 100_000
MAX_FOLDER = 64 * MEGABYTE


def read(folder: Path, format: str | None, encoding: str | None, date_order: str | None) -> Reading:
    if format and format not in prose.FORMATS:
        raise InvalidInputError(f"That is a folder, and `--format {format}` reads one file.", "name a file in it")
    root, size = folder.resolve(), 0
    found: dict[Path, list[Found]] = {}
    files: dict[Path, tuple[TextFile, Dates]] = {}
    formats = set()
    for path, reason in _walk(root, 1):
        found[path] = [Skip(Position(WHOLE_FILE), reason)] if reason else []
        if not reason:
            with _or_left_out(found, path):
                file, dates = TextFile(path, encoding), Dates(date_order)
                if not format and recognise(file) != PROSE:
                    raise InvalidInputError("It holds JSON or a table.", "to import it, name it")
                source = prose.read(file, format, dates)
                found[path], files[path] = list(source.found), (file, dates)
                size += file.size
                formats.add(source.format)
        if len(found) > MAX_ENTRIES or size > MAX_FOLDER:
            limits = f"{MAX_ENTRIES:,} files, or {MAX_FOLDER // MEGABYTE} MB of notes"
            raise InvalidInputError(f"The folder holds more than {limits}.", "import its subfolders one at a time")
    orders = {order for _, dates in files.values() for order in dates.proven}
    for path, (file, dates) in files.items():
        with _or_left_out(found, path):
            if dates.settle(orders):
                found[path] = list(prose.read(file, format, dates).found)
            refuse_unread(found[path])
    for path, some in found.items():
        name = path.relative_to(root).as_posix()
        for each in some:
            each.place = Position(each.place.line, name)
    everything = [each for some in found.values() for each in some]
    if not found:
        raise InvalidInputError("The folder holds no files.", "name a file, or a folder of Markdown or text notes")
    if all(some and some[0].place.line == WHOLE_FILE for some in found.values()):
        refuse_unread(everything, "folder")
    format = format or ("claude-memory" if "claude-memory" in formats else "markdown")
    return Reading(format, everything, len(everything))


@contextmanager
def _or_left_out(found: dict[Path, list[Found]], path: Path) -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        found[path] = [Skip(Position(WHOLE_FILE), f"{error.message.rstrip('.')}: {error.help}")]


def _walk(path: Path, level: int) -> Iterator[tuple[Path, str]]:
    """Each file, and each folder that is not entered, with the reason for leaving it out if there is one."""
    try:
        if level > 1 and (reason := _why_left_out(path, level)):
            yield path, reason
        elif path.is_dir():
            for entry in sorted(path.iterdir(), key=lambda entry: entry.name):
                yield from _walk(entry, level + 1)
        else:
            yield path, ""
    except OSError as error:
        yield path, f"it cannot be read: {error.strerror}"


def _why_left_out(path: Path, level: int) -> str:
    name = path.name.lower()
    if (name.startswith(".") and name not in (".cursor", *RULE_FILES)) or name == "node_modules":
        return "it is hidden, or a tool's own: to import it, name it"
    if path.is_dir():
        if path.resolve() != path:  # which also catches a junction on Windows
            return "it is a link to a folder, which may lead in a circle: to import it, name it"
        return f"it lies more than {MAX_LEVELS} folders deep: to import it, name it" if level > MAX_LEVELS + 1 else ""
    if not path.is_file():
        return "it is a broken link, or no ordinary file"
    is_notes = prose.is_markdown(path) or name.endswith((".txt", *RULE_FILES))
    return "" if is_notes else "it is not a Markdown or text file: to import JSON or CSV, name it"
