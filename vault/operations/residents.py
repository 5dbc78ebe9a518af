"""What the owner does with the vault's resident: look at it, unlock it and end it."""

import json
import time
from contextlib import nullcontext
from typing import NamedTuple

from vault.base import times
from vault.contact import addresses, calling, starting
from vault.contact.addresses import Address
from vault.contact.calling import Attempt
from vault.contact.channel import ENDED, Channel, Frame
from vault.context import Context
from vault.errors import BusyError, InvalidInputError, RefusedError, UnhealthyError, explained
from vault.operations import keys
from vault.types import Check, Locked, ResidentStatus, Unlocked

_MOST_DAYS_UNLOCKED = 30
_SECONDS_TO_LEAVE = 3.0
_WORKS_ALONE = "so each server and hook works alone"


class KeyStanding(NamedTuple):
    is_under_passphrase: bool
    holds_a_former_key: bool  # such as that of a vault which was deleted


def key_standing(context: Context) -> KeyStanding:
    store = context.store
    was_open = store.has_been_open
    if not store.exists():
        return KeyStanding(is_under_passphrase=False, holds_a_former_key=was_open)
    manifest = store.manifest()
    return KeyStanding(manifest.key.custody == "passphrase", store.keeper.holds_a_former_key(manifest))


def status(context: Context) -> tuple[ResidentStatus | None, list[str]]:
    """The resident, and warnings. Clients with other key settings or another installation have one of their own."""
    running: list[ResidentStatus] = []
    warnings = []
    for address, attempt in _ask_each(addresses.of_vault(context.settings)):
        if reached := attempt.wait():
            running.append({"pid": address.pid, "clients": reached.welcome["clients"]})
            if until := reached.welcome["unlocked_until"]:
                running[-1]["unlocked_until"] = times.iso(int(1000 * until))
        elif not attempt.has_failed:
            warnings.append(
                f"The resident, process {address.pid}, does not answer, {_WORKS_ALONE}. `memseal lock` ends it."
            )
    return max(running, key=lambda each: ("unlocked_until" in each, each["clients"]), default=None), warnings


def check(context: Context) -> Check:
    """Only a warning at worst, since everything works without a resident."""
    settings = context.settings
    if not settings.uses_resident:
        return {"name": "resident", "status": "ok", "detail": f"MEMSEAL_RESIDENT is off, {_WORKS_ALONE}."}
    attempt = calling.as_client(settings, "onlooker")
    attempt.wait()
    resident, warnings = status(context)
    if warnings:
        return {"name": "resident", "status": "warning", "detail": " ".join(warnings)}
    if not resident:
        cause = _cause(attempt.fault) if attempt.fault else ""
        return {
            "name": "resident",
            "status": "warning",
            "detail": f"None can be started, {_WORKS_ALONE}. {cause}".strip(),
            "help": f"it needs to write in {addresses.folder_of(settings)}, and to listen on a local socket",
        }
    unlocked = f", unlocked until {resident['unlocked_until']}" if "unlocked_until" in resident else ""
    detail = f"Process {resident['pid']} answers{unlocked}. Clients now: {resident['clients']}."
    return {"name": "resident", "status": "ok", "detail": detail}


def unlock(context: Context, passphrase: str | None, seconds: float) -> Unlocked:
    settings, store = context.settings, context.store
    if not (isinstance(seconds, int | float) and 1 <= seconds <= _MOST_DAYS_UNLOCKED * times.DAY / 1000):
        raise InvalidInputError("That time is out of range.", f"unlock it for 1 second to {_MOST_DAYS_UNLOCKED} days")
    if (custody := store.manifest().key.custody) != "passphrase":
        raise InvalidInputError(
            f"The key is in {custody} custody, so there is nothing to unlock.",
            "`memseal key move passphrase` puts it under a passphrase",
        )
    if not settings.uses_resident:
        raise RefusedError("MEMSEAL_RESIDENT is off, and only a resident can stay unlocked.", "unset it")
    with nullcontext() if passphrase is None else store.keeper.places.under_passphrase(passphrase):
        manifest, key = keys.current_key(store)
        if passphrase is not None:  # a wrong one must not seem to work where this process has the key already
            store.keeper.places.fetch(manifest, manifest.key)
    earlier, file = addresses.of_vault(settings), addresses.file_for_unlocked(settings)
    try:
        starting.start(settings, file, json.dumps({"key": key.secret.hex(), "seconds": seconds}).encode())
    except OSError as error:
        raise UnhealthyError(
            f"No resident could be started. {_cause(error)}",
            "run `memseal doctor`; where there can be none, servers and hooks need MEMSEAL_PASSPHRASE_FILE",
        ) from None
    until, unlocked = time.time() + seconds, addresses.read(file)
    if unlocked is None:
        raise BusyError("The vault was locked again at once.", "try again")
    return {"unlocked_until": times.iso(int(1000 * until)), "pid": unlocked.pid, "warnings": _end(earlier)["warnings"]}


def lock(context: Context) -> Locked:
    return _end(addresses.of_vault(context.settings))


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and not error.filename:
        return f"{error.strerror}." if error.strerror else str(error)
    return explained(error).message


def _ask_each(found: list[Address]) -> list[tuple[Address, Attempt]]:
    return [(address, calling.as_onlooker(address)) for address in found]


def _end(found: list[Address]) -> Locked:
    """Each may answer the calls under way first. One that takes too long is killed, which loses nothing."""
    living = [(address, attempt) for address, attempt in _ask_each(found) if attempt.wait() or not attempt.has_failed]
    for address in found:
        address.withdraw()
    warnings = [
        f"The resident, process {address.pid}, could not be ended from here. End it yourself."
        for address, attempt in living
        if not (attempt.reached and _has_left(attempt.reached.channel)) and not address.kill()
    ]
    for address in found:
        address.remove_socket()
    return {"ended": len(living) - len(warnings), "warnings": warnings}


def _has_left(channel: Channel) -> bool:
    """An onlooker's connection lasts as long as the process."""
    try:
        channel.send(Frame.PING)  # so that it looks at its address at once
        channel.receive(_SECONDS_TO_LEAVE)
    except TimeoutError:
        return False
    except ENDED:
        return True
    return False
