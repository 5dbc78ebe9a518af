"""What `install` offers once a host is connected: to import past conversations, and to keep new ones."""

from collections.abc import Iterator

from vault.base.inputs import count
from vault.base.replies import Reply
from vault.internal import InternalVault

from .. import previews
from .choices import Confirm

_PRIVACY = "They are masked and sealed, and the hosts' own plain-text copies are left as they are."


def offer(
    vault: InternalVault, confirm: Confirm | None, reply: Reply, *, to_import: bool | None, to_keep: bool | None
) -> None:
    """Each needs its own flag or its own yes: `--yes` and Enter alone read nothing in. The outcome joins `reply`.

    `confirm` is None where nobody is to be asked.
    """
    by_host, is_dry = vault.conversations_found(), reply["dry_run"]
    found, hosts = count(sum(by_host.values()), "conversation"), count(len(by_host), "host")
    outcome: Reply = {"found": by_host}
    notes = [f"Found {found} in {hosts}: {', '.join(by_host)}."] if by_host else []
    is_anything_new = bool(by_host)
    if confirm and by_host and to_import is None and not is_dry:
        is_anything_new = vault.has_turns_to_import()
        if is_anything_new:
            question = "Import them, so that any of your agents can search those of its project?"
            to_import = confirm(f"{notes.pop()}\n{_PRIVACY}\n{question}", False)
        else:
            notes.append("An import would add nothing to what the vault holds.")
    if to_import:
        outcome["imported"] = vault.import_conversations(dry_run=is_dry)
        notes += previews.conversations_imported(outcome["imported"])
        reply["warnings"] += outcome["imported"]["warnings"]
    elif is_anything_new:
        notes.append("`memseal conversations import` makes past conversations searchable.")
    if not is_dry:
        notes += _settle_following(vault, confirm if by_host else None, to_keep)
        outcome["keep_conversations"] = vault.policy()["keep_conversations"]
    reply["conversations"] = outcome
    reply["notes"] += notes


def _settle_following(vault: InternalVault, confirm: Confirm | None, wanted: bool | None) -> Iterator[str]:
    is_on = vault.policy()["keep_conversations"]
    if wanted is None:
        wanted = is_on or bool(confirm and confirm("Keep new conversations from now on, on all your devices?", False))
    if wanted != is_on:
        vault.set_policy("keep_conversations", wanted)
    if wanted:
        yield "New conversations are kept. `memseal policy set keep_conversations off` ends that."
    else:
        yield "`memseal policy set keep_conversations on` keeps new conversations as they happen."
