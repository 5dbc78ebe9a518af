"""Whether each thing that the vault depends on is in order."""

import os
import shlex
from collections.abc import Callable

from vault.base import clutter, files
from vault.context import Context
from vault.custody import keychain
from vault.errors import MemsealError, ModelError, RemoteError, UnhealthyError, explained
from vault.memories.rows import EVERYTHING
from vault.operations import keys
from vault.search.embedding import choice
from vault.store import database
from vault.types import Check


def check(name: str, probe: Callable[[], str]) -> Check:
    """One line of `doctor`. A missing model is only a warning, since the vault works without it."""
    try:
        return {"name": name, "status": "ok", "detail": probe()}
    except (MemsealError, OSError) as raised:
        error = explained(raised)
        is_optional = isinstance(error, ModelError | RemoteError)
        return {
            "name": name,
            "status": "warning" if is_optional else "failed",
            "detail": error.message,
            "help": error.help,
        }


def failure_among(results: list[Check]) -> UnhealthyError | None:
    """One error for all the checks that failed, which tells each cause once."""
    causes = {each["detail"]: each for each in reversed(results) if each["status"] == "failed"}.values()
    if not causes:
        return None
    message = " ".join(f"{each['name']}: {each['detail']}" for each in causes)
    return UnhealthyError(message, "; ".join(each["help"] for each in causes))


def checks(context: Context) -> list[Check]:
    found = [check("custody", lambda: _custody(context)), check("permissions", lambda: _permissions(context))]
    if found[0]["status"] == "ok":
        found.append(check("cipher", lambda: _cipher(context)))
    opens = found[-1]["name"] == "cipher" and found[-1]["status"] == "ok"
    found.append(check("model", lambda: _model(context, opens)))
    if opens and context.store.exists():
        warnings = keys.reminders(context.store.manifest())
        if context.store.keeper.anchors.unsaved:
            warnings.append(
                f"{context.settings.config} cannot be written, so a replaced or rolled-back vault may go unnoticed."
            )
        found += [{"name": "key", "status": "warning", "detail": text} for text in warnings]
    return found


def _custody(context: Context) -> str:
    store, settings = context.store, context.settings
    if store.exists():
        manifest = keys.current_key(store)[0]
        return f"The key is there, in {manifest.key.custody} custody."
    if (settings.custody or "keychain").lower() == "keychain" and not settings.key_fallback:
        try:
            keychain.read("probe")
        except MemsealError:
            raise UnhealthyError(
                "There is no vault yet, and no keychain to take its key.",
                "start or unlock one, set MEMSEAL_KEY_FALLBACK=file, or run `memseal init --custody file`",
            ) from None
    return "There is no vault yet; the first write makes it."


def _permissions(context: Context) -> str:
    home = context.store.home
    if not files.POSIX:
        return "Not checked on Windows, where files take the permissions of your profile."
    paths = []
    if context.store.exists():
        paths = [home, *(path for path in home.iterdir() if not clutter.is_clutter(path.name))]
    if any(path.exists() and path.stat().st_mode & 0o077 for path in paths):
        raise UnhealthyError(f"Other users have access to {home}.", f"run `chmod -R go-rwx {shlex.quote(str(home))}`")
    if not os.access(nearest := next(path for path in (home, *home.parents) if path.exists()), os.W_OK):
        raise UnhealthyError(f"{nearest} cannot be written.", "mend its permissions, or choose a folder with --home")
    return "Only you can read the vault."


def _cipher(context: Context) -> str:
    with context.store.reading() as tx:  # opening proves that the cipher is on
        EVERYTHING.total(tx)
        return f"SQLCipher {tx.value('PRAGMA cipher_version')}, format {database.format_of(tx.db)}."


def _model(context: Context, opens: bool) -> str:
    model = choice.Model()
    if opens:
        with context.store.reading() as tx:
            model = choice.current(tx)
    context.models.prepare(model, 0)[0].query("a probe")
    return f"{model.name} answers."
