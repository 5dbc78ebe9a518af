"""A model behind an OpenAI-compatible endpoint. It gets masked text only and, on another machine, needs consent."""

import ipaddress
import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from vault.base import inputs, ollama
from vault.base.settings import Settings
from vault.errors import InvalidInputError, RefusedError, RemoteError

if TYPE_CHECKING:
    import httpx2

_MAX_REPLY_BYTES = 32 << 20
_MAX_COMPLAINT_BYTES = 64 << 10
_LONGEST_PAUSE_SECONDS = 30
_SECONDS_TO_CHOOSE = 5.0

MakeShowable = Callable[[str], str]


class RejectedError(RemoteError):
    """The endpoint is there, and will not take what this request holds."""


class _TemporaryError(RemoteError):
    """Another try may succeed."""

    pause: int | None = None  # the seconds that the endpoint has asked for


class _Reply(NamedTuple):
    status: int
    content: bytes
    retry_after: str

    @property
    def is_temporary_fault(self) -> bool:
        return self.status == 429 or (self.status >= 500 and self.status != HTTPStatus.NOT_IMPLEMENTED)

    @property
    def complaint(self) -> str:
        """The endpoint's own words for its error, which are not yet safe to show."""
        if len(self.content) > _MAX_COMPLAINT_BYTES:
            return ""
        text = self.content.decode(errors="replace")
        try:
            return _message_in(json.loads(text)).encode(errors="replace").decode()
        except (ValueError, RecursionError):
            return "" if text.lstrip().startswith(("<", "{", "[")) else text  # a web page, or JSON that is cut off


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
    model: str = ""
    may_pass_on: bool = False  # it is on loopback and passes text on to another machine, and the owner has consented

    @classmethod
    def from_settings(cls, settings: Settings, model: str, *, consent: bool) -> "Endpoint":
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
        return cls(url, key, model).chosen(consent=consent)

    def chosen(self, *, consent: bool) -> "Endpoint":
        """Refuses a model that is passed on, or notes the consent to that."""
        try:
            passes_on = self._passes_on(_SECONDS_TO_CHOOSE)
        except RemoteError:  # it need not be running yet, and `post` asks again
            return self
        if passes_on and not consent:
            raise RefusedError(*self.lack_of_consent().args)
        return replace(self, may_pass_on=passes_on)

    @property
    def remote(self) -> bool:
        """As far as is known without asking the endpoint."""
        return not self._is_on_loopback or self.may_pass_on or ollama.is_cloud_name(self.model)

    @property
    def has_consent(self) -> bool:
        """An address on another machine is never kept without it."""
        return not self._is_on_loopback or self.may_pass_on

    def lack_of_consent(self) -> RemoteError:
        return RemoteError(
            f"Ollama runs {inputs.one_line(self.model)} on another machine, so it gets no text without --allow-remote.",
            "choose that model again with --allow-remote to consent, or choose one that runs on this machine",
        )

    def post(
        self, path: str, body: dict[str, Any], *, seconds: float, tries: int = 1, screen: MakeShowable | None = None
    ) -> Any:
        """The endpoint's own error text is shown only as `screen` gives it back."""

        def once() -> Any:
            # Each time, since a name can be given to a cloud model while a server of ours runs.
            if not self.may_pass_on and self._passes_on(seconds):
                raise self.lack_of_consent()
            reply = self._request("POST", f"{self.url}/{path}", {"model": self.model, **body}, seconds)
            return self._result(reply, screen)

        for attempt in range(1, tries):
            try:
                return once()
            except _TemporaryError as error:
                time.sleep(attempt if error.pause is None else error.pause)
        return once()

    def fault(self, cause: str, kind: type[RemoteError] = RemoteError) -> RemoteError:
        return kind(
            f"The endpoint {self.url} {cause}.", "check its address, key and model, then try again; nothing is lost"
        )

    @property
    def _is_on_loopback(self) -> bool:
        return is_loopback(urlsplit(self.url).hostname)

    @cached_property
    def _client(self) -> "httpx2.Client":
        import httpx2

        # A proxy from the environment would carry off text that was meant to stay on this machine.
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        return httpx2.Client(headers=headers, trust_env=not self._is_on_loopback)

    def _passes_on(self, seconds: float) -> bool:
        """Whether a loopback address is only the way to another machine. No text is sent to find out."""
        if not self._is_on_loopback:
            return False
        if ollama.is_cloud_name(self.model):
            return True
        reply = self._request("GET", ollama.listing_url(self.url), None, seconds)
        if reply.is_temporary_fault:
            raise self._temporary(reply, f"answered with status {reply.status} when asked where its models run")
        return ollama.is_listed_as_remote(self.model, reply.content)

    def _request(self, method: str, url: str, body: dict[str, Any] | None, seconds: float) -> _Reply:
        import httpx2

        try:
            with self._client.stream(method, url, json=body, timeout=seconds) as response:
                received, deadline = bytearray(), time.monotonic() + seconds
                for chunk in response.iter_bytes():
                    received += chunk
                    if len(received) > _MAX_REPLY_BYTES or time.monotonic() > deadline:
                        raise self.fault("sent a reply that does not end")
                return _Reply(response.status_code, bytes(received), response.headers.get("Retry-After", ""))
        except httpx2.TimeoutException:
            raise self.fault(f"did not answer in {seconds:g} s") from None
        except httpx2.HTTPError:
            raise self.fault("could not be reached, or broke off its reply", _TemporaryError) from None

    def _result(self, reply: _Reply, screen: MakeShowable | None) -> Any:
        if reply.status == 200:
            try:
                result = json.loads(reply.content)
            except (ValueError, RecursionError):
                raise self.fault("sent a reply that is not JSON") from None
            if not (isinstance(result, dict) and result.get("error")):  # LM Studio reports a wrong path so
                return result
        cause = "answered with an error" if reply.status == 200 else f"answered with status {reply.status}"
        if screen and (complaint := reply.complaint.strip()):
            cause += f': "{screen(complaint)}"'
        if reply.is_temporary_fault:
            raise self._temporary(reply, cause)
        raise self.fault(cause, RejectedError if reply.status in (400, 413, 422) else RemoteError)

    def _temporary(self, reply: _Reply, cause: str) -> _TemporaryError:
        error = _TemporaryError(*self.fault(cause).args)
        if re.fullmatch("[0-9]{1,9}", reply.retry_after):
            error.pause = min(int(reply.retry_after), _LONGEST_PAUSE_SECONDS)
        return error


def _message_in(error: Any) -> str:
    """Each server nests it in its own way. The fields beside it are left out, since some repeat the request."""
    if isinstance(error, list):
        return _message_in(error[0]) if error else ""
    if isinstance(error, dict):
        return next(filter(None, (_message_in(error.get(name)) for name in ("message", "error", "detail", "msg"))), "")
    return error if isinstance(error, str) else ""
