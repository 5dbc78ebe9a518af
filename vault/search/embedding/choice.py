"""Which model a vault uses. It is this device's own choice, so it lives in a local row."""

import secrets
from dataclasses import dataclass, field, replace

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
    may_pass_on: bool = False  # as in `Endpoint`

    @classmethod
    def named(cls, name: str, number: int, settings: Settings, *, consent: bool = False) -> "Model":
        name = inputs.text("model's name", name, inputs.MAX_NOTE).strip()
        if name.lower() == "default":
            return cls(number=number)
        if name.startswith(REMOTE_PREFIX):
            endpoint = Endpoint.from_settings(settings, name.removeprefix(REMOTE_PREFIX), consent=consent)
            return cls(name, number, endpoint.url, endpoint.key, may_pass_on=endpoint.may_pass_on)
        folder = files.user_path(name)
        return cls(str(folder.resolve()) if folder.is_dir() and name != DEFAULT_MODEL else name, number)

    @property
    def is_default(self) -> bool:
        return self.name == DEFAULT_MODEL

    @property
    def endpoint(self) -> Endpoint | None:
        if not self.url:
            return None
        return Endpoint(self.url, self.key, self.name.removeprefix(REMOTE_PREFIX), self.may_pass_on)


class _LastRead:
    """Spares each call the unsealing of a row. `set_current` changes the token, in whichever process it runs."""

    token: str | None = None
    model: Model | None = None


def current(tx: Transaction) -> Model:
    last, token = tx.per_connection(_LastRead), tx.meta("model")
    if last.model is None or last.token != token:
        last.model, last.token = _load(tx, "current") or Model(), token
    return last.model


def upcoming(tx: Transaction) -> Model | None:
    """The model of a move that has not finished."""
    return _load(tx, "upcoming")


def set_current(tx: Transaction, model: Model) -> None:
    _save(tx, "current", model)
    tx.set_meta("model", secrets.token_hex(8))


def set_upcoming(tx: Transaction, model: Model | None) -> None:
    _save(tx, "upcoming", model)


def choose_for_new_vault(tx: Transaction) -> None:
    if tx.settings.model:
        set_current(tx, Model.named(tx.settings.model, 0, tx.settings))


def _load(tx: Transaction, row: str) -> Model | None:
    stored = tx.local.get(SPACE, row)
    if not stored:
        return None
    model = Model(**stored)
    return replace(model, may_pass_on=tx.local.get(SPACE, f"{row} consent") == _consent_to(model))


def _save(tx: Transaction, row: str, model: Model | None) -> None:
    """The consent has a row of its own, since older releases fail on a field that they do not know."""
    tx.local.delete(SPACE, f"{row} consent")
    if model is None:
        tx.local.delete(SPACE, row)
        return
    stored = dict(vars(model))
    if stored.pop("may_pass_on"):
        tx.local.put(SPACE, f"{row} consent", _consent_to(model))
    tx.local.put(SPACE, row, stored)


def _consent_to(model: Model) -> dict[str, str | None]:
    """It names its model, since an older release may choose another and leave the consent where it is."""
    return {"name": model.name, "url": model.url}
