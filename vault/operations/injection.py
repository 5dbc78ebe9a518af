"""Text that a host's hook puts before the model unasked."""

from vault import policy
from vault.base import inputs
from vault.context import Context
from vault.memories import wording
from vault.memories.filters import Filters
from vault.operations import briefing, recall
from vault.search import terms
from vault.types import Memory

CLEAR = 0.45
_MOST = 3


def for_session_start(context: Context) -> str:
    text = briefing.briefing(context).text
    return text if "\n- " in text else ""


def for_prompt(context: Context, prompt: str) -> str:
    with context.store.reading() as tx:
        masked = policy.masker(tx)(inputs.salvaged(prompt))
    # Around a pasted log or file, the user's own words stand first or last.
    lines = masked.strip().splitlines() if len(masked) > inputs.LONGEST_TYPED else []
    queries = dict.fromkeys(part[: inputs.MAX_QUERY] for part in (*lines[-1:], *lines[:1], masked))
    clear = {memory.id: memory for query in queries for memory in _clearly_about(context, query)}
    shown = [wording.dated_line(memory) for memory in clear.values()]
    return "\n".join([wording.TITLE, *shown[:_MOST]]) if shown else ""


def _clearly_about(context: Context, query: str) -> list[Memory]:
    words = [word for word in terms.words(query) if word.terms]
    if len(words) < 2 and not any(word.literal for word in words):  # "yes", "go on", "thanks"
        return []
    found = recall.search(context, query, _MOST + 2, Filters()).memories
    return [memory for memory in found if (memory.parts or {})["bearing"] >= CLEAR]
