"""All that memseal takes from its surroundings, read once."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from vault.base import files

T = TypeVar("T")

Progress = Callable[[str, int, int | None], None]
"""Told a step's name, how much of it is done, and how much there is in all if that is known."""

_BUCKET_VARIABLES = {  # of two names for one setting, the later wins
    "AWS_ACCESS_KEY_ID": "access_key_id",
    "AWS_SECRET_ACCESS_KEY": "secret_access_key",
    "AWS_TOKEN": "session_token",
    "AWS_SESSION_TOKEN": "session_token",
    "AWS_DEFAULT_REGION": "region",
    "AWS_REGION": "region",
    "AWS_ENDPOINT": "endpoint",
    "AWS_ENDPOINT_URL": "endpoint",
    "AWS_ENDPOINT_URL_S3": "endpoint",
    # What some stores, or a bucket's policy, demand of each request.
    "AWS_VIRTUAL_HOSTED_STYLE_REQUEST": "virtual_hosted_style_request",
    "AWS_S3_EXPRESS": "s3_express",
    "AWS_REQUEST_PAYER": "request_payer",
    "AWS_UNSIGNED_PAYLOAD": "unsigned_payload",
    "AWS_CHECKSUM_ALGORITHM": "checksum_algorithm",
    "AWS_SERVER_SIDE_ENCRYPTION": "aws_server_side_encryption",
    "AWS_SSE_KMS_KEY_ID": "aws_sse_kms_key_id",
    "AWS_SSE_BUCKET_KEY_ENABLED": "aws_sse_bucket_key_enabled",
    "AWS_SSE_CUSTOMER_KEY_BASE64": "aws_sse_customer_key_base64",
}


def _variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def _path(name: str | Path | None) -> Path | None:
    return files.user_path(name).resolve() if name else None


def moved_by(variable: str, usual: str | Path) -> Path:
    """The folder that a host's own variable names or, if that is not set, its `usual` one in the home folder."""
    return files.user_path(_variable(variable) or Path.home() / usual).absolute()


def _host_folders() -> dict[str, Path]:
    return {
        "claude-code": moved_by("CLAUDE_CONFIG_DIR", ".claude"),
        "codex": moved_by("CODEX_HOME", ".codex"),
        "gemini": moved_by("GEMINI_CLI_HOME", "") / ".gemini",
        "opencode": moved_by("XDG_DATA_HOME", ".local/share") / "opencode",
        "cursor": Path.home() / ".cursor",
    }


def usual_session_bus() -> Path:
    """Where Linux's keychain is reached when a host has not passed on DBUS_SESSION_BUS_ADDRESS."""
    return Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}") / "bus"


class Settings(NamedTuple):
    """Not a dataclass: importing `dataclasses` would be a sixth of a hook's time."""

    home: Path
    config: Path
    custody: str | None
    key_fallback: bool
    key_file: Path | None
    passphrase_file: Path | None
    model: str | None
    endpoint_url: str | None
    endpoint_key: str | None
    bucket: dict[str, str]
    token: str | None
    token_file: Path | None
    project: str | None
    directory: Path
    uses_resident: bool
    host_folders: dict[str, Path]  # below which each host keeps its transcripts
    unlocked_key: bytes | None = None  # what `unlock` has handed to a resident
    home_as_named: Path | None = None  # where the path by which it was named leads through a link
    clock: Callable[[], float] = time.time
    progress: Progress = lambda step, done, total: None
    # Given True when the passphrase is a new one. Servers and hooks leave it unset, so they cannot prompt.
    ask_passphrase: Callable[[bool], str] | None = None

    def __repr__(self) -> str:
        return f"Settings(home={self.home!r}, ...)"  # some of the rest is secret

    @classmethod
    def from_environment(cls, home: str | Path | None = None, project: str | None = None) -> "Settings":
        fallback = _variable("MEMSEAL_KEY_FALLBACK") or _variable("SOVSEAL_KEY_FALLBACK") or ""
        workspace = (_variable("WORKSPACE_FOLDER_PATHS") or "").split(",")[0]
        named = files.user_path(home or _variable("MEMSEAL_HOME") or Path.home() / ".memseal").absolute()
        folder = Path(os.path.realpath(named))  # pathlib raises at a circle of links
        if os.path.realpath(plain := os.path.normpath(named)) == str(folder):
            named = Path(plain)
        return cls(
            home=folder,
            home_as_named=None if named == folder else named,
            config=Path.home() / ".config" / "memseal",
            custody=_variable("MEMSEAL_CUSTODY"),
            key_fallback=fallback.lower() == "file",
            key_file=_path(_variable("MEMSEAL_KEY_FILE")),
            passphrase_file=_path(_variable("MEMSEAL_PASSPHRASE_FILE")),
            model=_variable("MEMSEAL_MODEL"),
            endpoint_url=_variable("OPENAI_BASE_URL"),
            endpoint_key=_variable("OPENAI_API_KEY"),
            bucket={key: value for name, key in _BUCKET_VARIABLES.items() if (value := _variable(name))},
            token=_variable("MEMSEAL_TOKEN"),
            token_file=_path(_variable("MEMSEAL_TOKEN_FILE")),
            project=project or _variable("MEMSEAL_PROJECT"),
            directory=Path(_variable("CLAUDE_PROJECT_DIR") or workspace or "."),
            uses_resident=(_variable("MEMSEAL_RESIDENT") or "").lower() not in ("off", "0", "no", "false"),
            host_folders=_host_folders(),
        )

    @property
    def home_paths(self) -> tuple[Path, ...]:
        """The path by which the folder was named and then, if that leads through a link, its own."""
        return (self.home_as_named, self.home) if self.home_as_named else (self.home,)

    def now(self) -> int:
        """Milliseconds since the epoch, the unit of every stored time."""
        return int(self.clock() * 1000)

    def track(self, step: str, items: Iterable[T], total: int | None = None) -> Iterator[T]:
        done = 0
        for done, item in enumerate(items, 1):
            yield item
            if done % 200 == 0:
                self.progress(step, done, total)
        if done >= 200:
            self.progress(step, done, done)
