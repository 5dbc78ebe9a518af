"""A small TOML file that a person wrote, whose faults are told by line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vault.base import files
from vault.errors import InvalidInputError

MAX_BYTES = 65_536


class Document:
    def __init__(self, path: Path) -> None:
        import tomllib

        self._path = path
        with files.user_path(path).open("rb") as file:
            stored = file.read(MAX_BYTES + 1)
        if len(stored) > MAX_BYTES:
            raise InvalidInputError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes.", "shorten it")
        try:
            self._text = stored.decode(files.declared_encoding(stored))
            self.data = tomllib.loads(self._text)
        except UnicodeDecodeError:
            raise InvalidInputError(f"{path} is not UTF-8.", "save it as UTF-8") from None
        except (ValueError, RecursionError) as error:
            cause = "it nests too deeply" if isinstance(error, RecursionError) else error
            raise InvalidInputError(f"{path} is not valid TOML: {cause}.", "mend it; nothing was changed") from None

    @contextmanager
    def blaming(self, *keys: str) -> Iterator[None]:
        """Add to an error the line on which this path of keys is written."""
        try:
            yield
        except InvalidInputError as error:
            position = 0
            for key in keys:
                written = re.compile(rf"""(?m)^(?:[^#\n]*?[\s.\[{{,])?["']?({re.escape(key)})["']?\s*[=.\]]""")
                if found := written.search(self._text, self._text.rfind("\n", 0, position) + 1):
                    position = found.start(1)
            line = self._text.count("\n", 0, position) + 1
            raise InvalidInputError(f"{self._path}, line {line}: {error.message}", error.help) from None
