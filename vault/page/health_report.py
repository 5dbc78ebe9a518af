"""The vault's health on the overview: the checks of `doctor` in plain words, then backup, sync and devices."""

from collections.abc import Iterator
from datetime import datetime

from vault.base import times
from vault.base.inputs import count
from vault.base.vocabulary import UNNAMED
from vault.internal import CODE_NOT_SHOWN
from vault.page import templating
from vault.page.visit import Visit
from vault.types import Check, Device, Status

_DAYS_BETWEEN_BACKUPS = 30
_NAMES = {"custody": "Key", "permissions": "Files", "cipher": "Encryption", "model": "Search by meaning", "key": "Key"}
_CUSTODIES = {
    "keychain": "It is in your keychain.",
    "file": "It is in a file of its own, outside the vault's folder.",
    "passphrase": "It is under your passphrase.",
}


def worst_first(visit: Visit, status: Status) -> list[Check]:
    return sorted(_checks(visit, status), key=lambda check: ("failed", "warning", "ok").index(check["status"]))


def _checks(visit: Visit, status: Status) -> Iterator[Check]:
    checks = visit.vault.checks()
    told = {each["detail"] for each in checks}
    yield from (_in_plain_words(each, status) for each in checks if each["detail"] != CODE_NOT_SHOWN)
    if status["exists"]:
        yield _recovery_code(was_shown=CODE_NOT_SHOWN not in status["warnings"])
        yield _backup(visit)
        yield _sync(status)
        yield _devices(visit.cached(visit.vault.devices, "devices")["devices"])
    yield from visit.check_hosts() or [
        _fault("Hosts", "No agent is connected on this computer.", "run `memseal install`, which lists those it finds")
    ]
    last_error = status["sync"]["last_error"] if status["sync"] else None
    for warning in status["warnings"]:  # each has its remedy in it
        if warning not in told and not (last_error and last_error in warning):
            yield {"name": "Note", "status": "warning", "detail": warning}


def _in_plain_words(check: Check, status: Status) -> Check:
    plain = {
        "custody": _CUSTODIES.get(status["custody"] or ""),
        "cipher": f"The vault is encrypted and opens. {check['detail']}" if status["exists"] else None,
        "model": f"It works, with the model {status['model']}.",
    }
    detail = plain.get(check["name"]) if check["status"] == "ok" else None
    return {**check, "name": _NAMES.get(check["name"], check["name"]), "detail": detail or check["detail"]}


def _recovery_code(*, was_shown: bool) -> Check:
    if was_shown:
        return _fine("Recovery code", "It has been shown to you. Keep it on paper.")
    cause = "You have not seen it yet. If the key is lost, nothing else opens the vault."
    return _fault("Recovery code", cause, "run `memseal key recovery`, and copy it to paper")


def _backup(visit: Visit) -> Check:
    remedy = "run `memseal backup FILE`, and keep the file on another disk"
    if not (made := visit.vault.last_backup()):
        return _fault("Backup", "None is known on this device.", remedy)
    detail = f"The last was made on {templating.moment(made)}."
    is_old = visit.vault.now() - times.milliseconds(datetime.fromisoformat(made)) > _DAYS_BETWEEN_BACKUPS * times.DAY
    return _fault("Backup", detail, remedy) if is_old else _fine("Backup", detail)


def _sync(status: Status) -> Check:
    if not (sync := status["sync"]):
        return _fine("Sync", "Off. To use several devices, run `memseal sync FOLDER`.")
    last = f"Last synced on {templating.moment(sync['last_success'])}" if sync["last_success"] else "Never synced"
    detail = f"{last}, with {sync['url']}. Waiting to be sent: {count(sync['waiting'], 'record')}."
    if sync["last_error"]:
        return _fault("Sync", f"{detail} {sync['last_error']}", "once that is put right, run `memseal sync`")
    return _fine("Sync", detail)


def _devices(devices: list[Device]) -> Check:
    """A restored vault writes a chain of its own, so a writer with no name may well be this computer, earlier."""
    others = [each for each in devices if not each["this"]]
    named = [
        f"{each['name']} (last wrote on {templating.day(each['last_write'])})"
        for each in others
        if each["name"] != UNNAMED
    ]
    detail = f"This one, and {', '.join(named)}." if named else "No other is known." if others else "Only this one."
    if nameless := [each["last_write"] for each in others if each["name"] == UNNAMED]:
        detail += (
            f" Some records, the last from {templating.day(max(nameless))}, come from a copy of the vault that has "
            "not synced, such as the one that a restored backup was made of."
        )
    return _fine("Devices", detail)


def _fine(name: str, detail: str) -> Check:
    return {"name": name, "status": "ok", "detail": detail}


def _fault(name: str, detail: str, remedy: str) -> Check:
    return {"name": name, "status": "warning", "detail": detail, "help": remedy}
