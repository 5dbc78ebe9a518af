"""Importing conversations from named files, or from every host. A second run adds only what is new."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from vault import policy
from vault.base import inputs
from vault.base.vocabulary import PERSONAL_CHATS, SCOPES
from vault.context import Context
from vault.conversations import intake, sources, turn_erasure
from vault.conversations.intake import Heard, Intake
from vault.conversations.sources.found import Skipped, Transcript
from vault.errors import InvalidInputError
from vault.types import ConversationsImported


def import_conversations(
    context: Context, paths: Sequence[str | Path], scope: str | None, *, dry_run: bool
) -> ConversationsImported:
    scope = inputs.choice("scope", scope, SCOPES) if scope else None
    named = [paths] if isinstance(paths, str | Path) else list(paths)
    found = list(sources.at(named) if named else sources.of_hosts(context.settings))
    if named and not found:
        raise InvalidInputError(
            "No transcript or export of conversations is there.", "name one, or give no path to import from every host"
        )
    run = Intake(context, scope, dry_run=dry_run)
    run.take(_read(context, found, "Importing conversations"))
    if not dry_run:
        turn_erasure.erase_expired_if_free(context)
        context.models.behind.set()
    with context.store.reading() as tx:
        mask = policy.masker(tx)
    counts = run.counts
    return {
        "conversations": len(run.hosts),
        "turns": counts["turns"],
        "duplicates": counts["duplicates"],
        "masked": counts["masked"],
        "skipped": counts["skipped"] + counts["paused"] + counts["expired"],
        "skips": [{"file": mask(_as_text(skip.path)), "line": skip.line, "reason": skip.reason} for skip in run.skips],
        "hosts": dict(Counter(run.hosts.values())),
        "dry_run": dry_run,
        "warnings": list(_warnings(run, has_found_any=bool(found))),
    }


def count_by_host(context: Context) -> dict[str, int]:
    counts: Counter[str] = Counter()
    listed = list(sources.of_hosts(context.settings))
    for transcript in context.settings.track("Counting conversations", listed, len(listed)):
        counts[transcript.host] += sources.count_conversations(transcript)
    return dict(+counts)


def would_add_any(context: Context) -> bool:
    """A dry run over every host's transcripts, which ends with the first batch that has a new turn."""
    run = Intake(context, dry_run=True)
    heard = _read(context, list(sources.of_hosts(context.settings)), "Looking for new conversations")
    run.take(takewhile(lambda _: not run.counts["turns"], heard))
    return bool(run.counts["turns"])


def _read(context: Context, found: Sequence[Transcript | Skipped], step: str) -> Iterator[Heard | Skipped]:
    """The oldest file first, so that a turn is filed under the conversation that first had it, and not a fork."""
    yield from (each for each in found if isinstance(each, Skipped))
    transcripts = sorted((each for each in found if isinstance(each, Transcript)), key=lambda each: each.modified)
    total, before = sum(each.size for each in transcripts), 0

    def show(bytes_of_this_file: int) -> None:
        context.settings.progress(step, min(before + bytes_of_this_file, total), total)

    for transcript in transcripts:
        yield from intake.dated(transcript, sources.read(transcript, progress=show))
        before += transcript.size
        show(0)


def _as_text(path: Path) -> str:
    return str(path).encode(errors="backslashreplace").decode()


def _warnings(run: Intake, *, has_found_any: bool) -> Iterator[str]:
    if not has_found_any:
        yield "No host has transcripts under the home folder. For an export or another folder, give its path."
    if run.counts["paused"]:
        yield f"Turns that were skipped because their project is paused: {run.counts['paused']:,}."
    if run.counts["expired"]:
        yield f"Turns that were skipped as older than the policy's `conversation_days`: {run.counts['expired']:,}."
    for name in sorted(run.projects.intersection(PERSONAL_CHATS)):
        yield (
            f"These chats belong to the project {name}, so that agents elsewhere do not read them. Search them with "
            f"`--project {shlex.quote(name)}`, or import them again with `--scope global` for every agent."
        )
