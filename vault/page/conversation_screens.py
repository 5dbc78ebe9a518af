"""Browsing, searching, reading, importing and erasing conversations."""

from functools import partial

from starlette.datastructures import QueryParams

from vault.base.inputs import count
from vault.base.vocabulary import HOSTS_OF_TURNS
from vault.errors import NotFoundError
from vault.page import paging
from vault.page.visit import Action, Done, Place, Screen, Visit, chosen_project, require_no_more

_TURNS_ON_A_PAGE = 20


def listed(visit: Visit, place: Place) -> Screen:
    vault = visit.vault.only_in(chosen_project(place.get("project")))
    since, until, host = place.get("since"), place.get("until"), place.get("host")
    found = listing = pager = None
    if words := place.get("words"):
        found = vault.closest_turns(words, since=since, until=until, host=host)
    else:
        after = partial(vault.conversations_after, limit=paging.PAGE_SIZE, since=since, until=until, host=host)
        listing = after(int(place.get("skipped", 0)))
        if listing.total and not listing.conversations:  # the list has shrunk since
            listing = after(paging.skipped(place, listing.total))
        pager = paging.pager(visit, "/conversations", place, listing.total)
    return Screen(
        "conversations.html",
        found=found,
        listing=listing,
        pager=pager,
        is_filtered=bool(paging.filters_of(place)),
        projects=visit.projects(),
        hosts=HOSTS_OF_TURNS,
    )


def one(visit: Visit, place: Place, id: str) -> Screen:
    """`id` is that of the conversation, or of the turn to begin at."""
    return Screen("conversation.html", page=visit.vault.page_of_turns(id, _TURNS_ON_A_PAGE), wanted=id)


def _ask_to_erase(visit: Visit, form: QueryParams) -> Screen:
    """A conversation, or one turn."""
    id = form.get("id", "")
    preview = visit.vault.erase_conversations([id], dry_run=True)
    if not preview.conversations:
        raise NotFoundError("That has been erased already.", "reload the page")
    page = visit.vault.page_of_turns(id, 1)
    is_whole = id == page.conversation.id

    def erase() -> Done:
        require_no_more(visit.vault.erase_conversations(preview.ids, dry_run=True).erased, preview.erased)
        erased = visit.vault.erase_conversations(preview.ids)
        nearest = None if is_whole else page.earlier or page.later
        new_ids = dict.fromkeys(preview.ids, nearest) | ({} if nearest else {page.conversation.id: None})
        return Done(f"Erased {count(erased.erased, 'turn')} for good.", erased.warnings, new_ids=new_ids)

    turn = None if is_whole else page.turns[0]
    return Screen("ask_erase_turns.html", conversation=preview.conversations[0], turn=turn, offer=visit.offer(erase))


def _ask_to_import(visit: Visit, form: QueryParams) -> Screen:
    if not any((found := visit.vault.conversations_found()).values()):
        raise NotFoundError(
            "No conversations of Claude Code, Codex, Gemini CLI, opencode or Cursor were found on this computer.",
            "for an export from ChatGPT or Claude.ai, run `memseal conversations import FILE`",
        )

    def read_in() -> Done:
        imported = visit.vault.import_conversations()
        notice = f"Imported {count(imported['turns'], 'turn')} of {count(imported['conversations'], 'conversation')}."
        skipped = f"Skipped: {imported['skipped']:,}. `memseal conversations import --dry-run` says why."
        return Done(notice, [*imported["warnings"], *([skipped] if imported["skipped"] else [])])

    return Screen("ask_import.html", found=found, offer=visit.offer(read_in))


ACTIONS: dict[str, Action] = {
    "ask-to-erase-turns": _ask_to_erase,
    "ask-to-import": _ask_to_import,
}
