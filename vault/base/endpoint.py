"""An OpenAI-compatible HTTP endpoint, which gets masked text only and, unless it is loopback, only with consent."""

import ipaddress
import json
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from vault.base.settings import Settings
from vault.errors import InvalidInputError, RefusedError, RemoteError

if TYPE_CHECKING:
    import httpx2

_MAX_REPLY_BYTES = 32 << 20


class RejectedError(RemoteError):
    """The endpoint is there, and will not take what this request holds."""


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def web_host(name: str, url: str) -> str:
    """The host of a plain http(s) address. One with a password in it is refused, since addresses are displayed."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in parts.netloc:
            return parts.hostname
    except ValueError:
        pass
    raise InvalidInputError(f"{name} is not a plain http(s) address.", "write it like http://127.0.0.1:11434/v1")


@dataclass(frozen=True)
class Endpoint:
    url: str
    key: str | None = field(repr=False)

    @classmethod
    def from_settings(cls, settings: Settings, *, consent: bool) -> "Endpoint":
        url = (settings.endpoint_url or "https://api.openai.com/v1").rstrip("/")
        host = web_host("OPENAI_BASE_URL", url)
        if not is_loopback(host) and not consent:
            raise RefusedError(
                f"{host} is not this machine, and would receive your masked text. That needs your consent.",
                "add --allow-remote to give it, or point OPENAI_BASE_URL at a model on this machine",
            )
        key = settings.endpoint_key
        if key and not (key.isascii() and key.isprintable()):
            raise InvalidInputError("OPENAI_API_KEY holds characters that no key has.", "copy the key again")
        return cls(url, key)

    @property
    def remote(self) -> bool:
        return not is_loopback(urlsplit(self.url).hostname)

    @cached_property
    def _client(self) -> "httpx2.Client":
        import httpx2

        # A proxy from the environment would carry off text that was meant to stay on this machine.
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        return httpx2.Client(headers=headers, trust_env=self.remote)

    def post(self, path: str, body: dict[str, Any], *, seconds: float, tries: int = 1) -> Any:
        import httpx2

        for attempt in range(1, tries + 1):
            pause = float(attempt)
            try:
                with self._client.stream("POST", f"{self.url}/{path}", json=body, timeout=seconds) as response:
                    if response.status_code == 200:
                        return json.loads(self._read(response, time.monotonic() + seconds))
                    cause = f"answered with status {response.status_code}"
                    if response.status_code in (400, 413, 422):
                        raise RejectedError(*self.fault(cause).args)
                    if response.status_code != 429 and response.status_code < 500:
                        break
                    if (asked := response.headers.get("Retry-After", "")).isdecimal():
                        pause = min(int(asked), 30)
            except httpx2.TimeoutException:
                cause = f"did not answer in {seconds:g} s"
                break
            except httpx2.HTTPError:
                cause = "could not be reached, or broke off its reply"
            except (ValueError, RecursionError):
                cause = "sent a reply that is not JSON"
                break
            if attempt < tries:
                time.sleep(pause)
        raise self.fault(cause)

    def fault(self, cause: str) -> RemoteError:
        return RemoteError(
            f"The endpoint {self.url} {cause}.", "check its address, key and model, then try again; nothing is lost"
        )

    def _read(self, response: "httpx2.Response", deadline: float) -> bytearray:
        received = bytearray()
        for chunk in response.iter_bytes():
            received += chunk
            if len(received) > _MAX_REPLY_BYTES or time.monotonic() > deadline:
                raise self.fault("sent a reply that does not end")
        return received
