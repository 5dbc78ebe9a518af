"""Which model a vault uses. It is this device's own choice, so it lives in a local row."""

import secrets
from dataclasses import dataclass, field

from vault.base import files, inputs
from vault.base.endpoint import Endpoint
from vault.base.settings import Settings
from vault.store.transaction import Transaction

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
REMOTE_PREFIX = "openai:"
SPACE = "model"


@dataclass(frozen=True)
class Model:
    name: str = DEFAULT_MODEL
    number: int = 0  # files its vectors apart from any other model's
    url: str | None = None
    key: str | None = field(default=None, repr=False)
    centre: list[float] | None = field(default=None, repr=False, compare=False)

    @classmethod
    def named(cls, name: str, number: int, settings: Settings, *, consent: bool = False) -> "Model":
        name = inputs.text("model's name", name, inputs.MAX_NOTE).strip()
        if name.lower() == "default":
            return cls(number=number)
        if name.startswith(REMOTE_PREFIX):
            endpoint = Endpoint.from_settings(settings, consent=consent)
            return cls(name, number, endpoint.url, endpoint.key)
        folder = files.user_path(name)
        return cls(str(folder.resolve()) if folder.is_dir() and name != DEFAULT_MODEL else name, number)

    @property
    def is_default(self) -> bool:
        return self.name == DEFAULT_MODEL

    @property
    def endpoint(self) -> Endpoint | None:
        return Endpoint(self.url, self.key) if self.url else None


class _LastRead:
    """Spares each call the unsealing of a row. `set_current` changes the token, in whichever process it runs."""

    token: str | None = None
    model: Model | None = None


def current(tx: Transaction) -> Model:
    last, token = tx.per_connection(_LastRead), tx.meta("model")
    if last.model is None or last.token != token:
        last.model, last.token = Model(**(tx.local.get(SPACE, "current") or {})), token
    return last.model


def upcoming(tx: Transaction) -> Model | None:
    """The model of a move that has not finished."""
    stored = tx.local.get(SPACE, "upcoming")
    return Model(**stored) if stored else None


def set_current(tx: Transaction, model: Model) -> None:
    tx.local.put(SPACE, "current", vars(model))
    tx.set_meta("model", secrets.token_hex(8))


def set_upcoming(tx: Transaction, model: Model | None) -> None:
    if model:
        tx.local.put(SPACE, "upcoming", vars(model))
    else:
        tx.local.delete(SPACE, "upcoming")


def choose_for_new_vault(tx: Transaction) -> None:
    if tx.settings.model:
        set_current(tx, Model.named(tx.settings.model, 0, tx.settings))
