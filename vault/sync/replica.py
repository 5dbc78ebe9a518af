"""A folder or an S3-compatible bucket, as four operations on named objects."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from vault.base import endpoint, files, inputs
from vault.base.settings import Settings
from vault.errors import InvalidInputError, RemoteError


class Listed(NamedTuple):
    size: int
    version: str  # changes whenever the object does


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

    def names(self, prefix: str) -> dict[str, Listed]:
        """Oldest first, which tends to be the order in which their records were written. Nothing relies on it."""
        if self.folder:
            return self._files(self.folder / prefix)
        with self._reaching():
            found = [each for page in self._store.list(prefix) for each in page]
        return {
            each["path"].removeprefix(f"{prefix}/"): Listed(each["size"], _version(each))
            for each in sorted(found, key=lambda each: each["last_modified"])
        }

    def get(self, path: str) -> bytes | None:
        """None if another device has just deleted it."""
        with self._reaching():
            try:
                return bytes(self._store.get(path).bytes())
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
        with self._reaching(), suppress(FileNotFoundError):
            self._store.delete(path)

    def _files(self, folder: Path) -> dict[str, Listed]:
        """obstore gives up on a whole folder for one name that it cannot spell, such as macOS's `Icon\\r`."""
        found = {}
        with self._reaching():
            folder.parent.stat()
            for path in folder.iterdir() if folder.exists() else ():
                is_half_put = re.search(r"#\d+$", path.name)
                with suppress(FileNotFoundError):
                    if path.name.isprintable() and not is_half_put and path.is_file():
                        found[path.name] = path.stat()
        return {name: _listed(found[name]) for name in sorted(found, key=lambda name: found[name].st_mtime_ns)}

    @cached_property
    def _store(self) -> Any:
        from obstore.store import LocalStore, S3Store

        if self.folder:
            return LocalStore(self.folder)
        config: Any = {"region": "us-east-1", **self.credentials}
        return S3Store.from_url(
            self.url,
            config=config,
            client_options={"allow_http": config.get("endpoint", "").startswith("http:"), "timeout": "120s"},
            retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=60)},
        )

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        from obstore import exceptions

        try:
            yield
        except (exceptions.BaseError, OSError, ValueError) as error:  # its messages can quote credentials
            refused = isinstance(
                error, exceptions.PermissionDeniedError | exceptions.UnauthenticatedError | PermissionError
            )
            raise RemoteError(
                f"{self.url} {'refused access' if refused or '403' in str(error) else 'cannot be reached or written'}.",
                "check the address, the credentials and the connection, then sync again; nothing is lost",
            ) from None


def _version(described: Any) -> str:
    return str(described["e_tag"] or "").strip('"')


def _listed(status: os.stat_result) -> Listed:
    return Listed(status.st_size, str(status.st_mtime_ns))
