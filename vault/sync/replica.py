"""A folder or an S3-compatible bucket, as four operations on named objects."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from vault.base import endpoint, files, inputs
from vault.base.settings import Settings
from vault.errors import InvalidInputError, RemoteError
from vault.ledger import segments
from vault.sync import bucket, strays

_PAGE = 1000  # the most names that a bucket gives for one request


class Listed(NamedTuple):
    size: int
    version: str  # changes whenever the object does


Listing = dict[str, Listed]
NOT_A_FILE = Listed(-1, "")  # a sub-folder, a pipe, a link that leads nowhere, or whatever else is no regular file


class ObjectError(RemoteError):
    """One name in the replica failed, while the replica itself answers."""


@dataclass
class Replica:
    url: str
    credentials: dict[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def at(cls, url: str, settings: Settings, known: "Replica | None" = None) -> "Replica":
        """Bucket credentials come from the environment once, and are kept in the vault from then on."""
        url = inputs.text("address", url, inputs.MAX_NOTE).strip()
        if re.fullmatch(r"s3://[\w.-]+(/[^?#@]*)?", url):
            url = url.rstrip("/")
            credentials = {**(known.credentials if known and known.url == url else {}), **settings.bucket}
            if "access_key_id" in settings.bucket and "session_token" not in settings.bucket:
                credentials.pop("session_token", None)
            # Without both, the client would go and ask a cloud's metadata address.
            if not {"access_key_id", "secret_access_key"} <= credentials.keys():
                raise InvalidInputError(
                    "A bucket needs credentials.",
                    "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY once, and AWS_ENDPOINT_URL if not on AWS",
                )
            if "endpoint" in credentials:
                endpoint.web_host("AWS_ENDPOINT_URL", credentials["endpoint"])
            return cls(url, credentials)
        if url.startswith("file://"):
            from urllib.request import url2pathname

            url = url2pathname(url.removeprefix("file://").removeprefix("localhost"))
        elif re.match(r"\w{2,}:", url):
            raise InvalidInputError("That is neither a folder nor a bucket.", "give a path, or s3://BUCKET/PREFIX")
        folder = files.user_path(url).resolve()
        if folder.is_relative_to(settings.home):
            raise InvalidInputError("The replica cannot lie inside the vault's folder.", "choose another folder")
        return cls(str(folder))

    @property
    def folder(self) -> Path | None:
        return None if self.url.startswith("s3://") else Path(self.url)

    def names(self, prefix: str) -> Listing:
        """Oldest first, which tends to be the order in which their records were written. Nothing relies on it."""
        if self.folder:
            with self._trying(prefix, "listed"):
                return _files(self.folder / prefix)
        with self._reaching():
            return _objects(list(chain.from_iterable(self._store.list(prefix))), prefix)

    def names_under(self, prefixes: list[str]) -> dict[str, Listing]:
        """One request, unless the bucket is crowded. A folder that is a link or cannot be listed is left out."""
        if self.folder:
            listings = {}
            for prefix in prefixes:
                # Through a link, the replica could have files deleted anywhere on this machine.
                with suppress(OSError, RuntimeError):
                    if (self.folder / prefix).resolve() == self.folder.resolve() / prefix:
                        listings[prefix] = _files(self.folder / prefix)
            return listings
        if len(prefixes) > 1:
            with suppress(RemoteError), self._reaching():  # it may fail on a name that is none of our business
                found = list(islice(chain.from_iterable(self._store.list()), _PAGE))
                if len(found) < _PAGE:
                    return {prefix: _objects(found, prefix) for prefix in prefixes}
        return {prefix: self.names(prefix) for prefix in prefixes}

    def get(self, path: str) -> bytes | None:
        """None if another device has just deleted it. No more is read than a segment can have."""
        with self._trying(path, "read"):
            try:
                if self.folder:
                    return _content(self.folder / path)
                found = self._store.get(path)
                return bytes(found.bytes()) if found.meta["size"] <= segments.MAX_BYTES else b""
            except FileNotFoundError:
                return None

    def put(self, path: str, content: bytes) -> Listed:
        with self._reaching():
            stored = self._store.put(path, content, use_multipart=False)
            return _listed((self.folder / path).stat()) if self.folder else Listed(len(content), _version(stored))

    def holds_a_vault(self) -> bool:
        with self._reaching():
            names = os.listdir(self.folder) if self.folder else self._store.list_with_delimiter()["common_prefixes"]  # noqa: PTH208
        return any(re.fullmatch("(.*/)?[0-9a-f]{16}", name) for name in names)

    def delete(self, path: str) -> None:
        with self._trying(path, "deleted"), suppress(FileNotFoundError):
            if self.folder:
                (self.folder / path).unlink()
            else:
                self._store.delete(path)

    @cached_property
    def _store(self) -> Any:
        from obstore.store import LocalStore

        return LocalStore(self.folder) if self.folder else bucket.client(self.url, self.credentials)

    @contextmanager
    def _trying(self, path: str, done: str) -> Iterator[None]:
        """Lays a failure at the door of `path`, unless the whole replica is out of reach."""
        from obstore import exceptions

        try:
            yield
        except (exceptions.BaseError, OSError, ValueError) as error:
            with self._reaching():
                if self.folder:
                    self.folder.stat()
                else:
                    next(iter(self._store.list(path.partition("/")[0])), None)
            cause = error.strerror if self.folder and isinstance(error, OSError) else bucket.error_code(error)
            reason = f" ({cause})" if cause else ""
            raise ObjectError(
                f"{strays.shown(path)} in the replica cannot be {done}{reason}.",
                f"check it and its permissions in {self.url}, then sync again; nothing is lost",
            ) from None

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        from obstore import exceptions

        try:
            yield
        except (exceptions.BaseError, OSError, ValueError) as error:
            if not self.folder:
                raise bucket.explain(self.url, error) from None
            is_refusal = isinstance(error, exceptions.PermissionDeniedError | PermissionError)
            raise RemoteError(
                f"{self.url} {'refused access' if is_refusal else 'cannot be reached or written'}.",
                "check the path, its permissions and its drive, then sync again; nothing is lost",
            ) from None


def _objects(found: list[Any], prefix: str) -> Listing:
    under = [each for each in found if each["path"].startswith(f"{prefix}/")]
    return {
        each["path"].removeprefix(f"{prefix}/"): Listed(each["size"], _version(each))
        for each in sorted(under, key=lambda each: each["last_modified"])
    }


def _files(folder: Path) -> Listing:
    """obstore gives up on a whole folder for one name that it cannot spell, such as macOS's `Icon\\r`."""
    try:
        paths = list(folder.iterdir())
    except FileNotFoundError:
        folder.parent.stat()  # an unplugged drive is not an empty replica
        return {}
    found = {}
    for path in paths:
        try:
            found[path.name] = _listed(_regular(path))
        except OSError:
            if os.path.lexists(path) or not os.access(folder, os.X_OK):  # otherwise it has just been deleted
                found[path.name] = NOT_A_FILE
    return dict(sorted(found.items(), key=lambda pair: (int(pair[1].version or 0), pair[0])))


def _regular(path: Path) -> os.stat_result:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "it is a folder" if stat.S_ISDIR(status.st_mode) else "it is not a regular file")
    if not inputs.is_unicode(path.name):
        raise OSError(0, "its name is not Unicode")
    return status


def _content(path: Path) -> bytes:
    """Opening a pipe would wait for ever, and one can take a file's place at any moment."""
    size = min(_regular(path).st_size, segments.MAX_BYTES)
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | getattr(os, "O_NONBLOCK", 0))) as file:
        return file.read(size + 1) or b""


def _version(described: Any) -> str:
    return str(described["e_tag"] or "").strip('"')


def _listed(status: os.stat_result) -> Listed:
    return Listed(status.st_size, str(status.st_mtime_ns))
