"""Text that a host's hook puts before the model unasked. `conversation` is the host's name for it, or empty."""

import re

from vault import policy
from vault.base import inputs, prompts
from vault.context import Context
from vault.conversations import belonging
from vault.memories import cues, ordering, pausing, wording
from vault.memories.filters import Filters
from vault.operations import briefing, injected, keeping_up, searching
from vault.search import terms, time_words
from vault.types import Memory

CLEAR = 0.45  # the least bearing at which a memory is injected
# Past 10,000 bytes Codex, and past as many characters Claude Code, write a hook's text to a plain file.
_MOST_BYTES = 9_000
_MOST = 3
_FAR_BEHIND = 0.2  # in bearing, beside the best match
# With these a user steers the work at hand. They refer to the conversation, whatever a memory may mean by them.
_STEERING = frozenset(
    "undo redo revert retry try continue keep stop wait skip leave put back fix remove delete update edit instead ok "
    "okay yes thanks looks good last previous next first second one two three step line lines file files code bit way "
    "thing shorter longer now still let".split()
)


def for_session_start(context: Context, conversation: str, *, is_emptied: bool) -> str:
    """`is_emptied` says that the model has lost what it was given, as it does in a compaction."""
    belonging.note_folder(context)
    with context.store.reading() as tx:
        if pausing.is_paused(tx, context):
            return ""
    if not is_emptied and injected.so_far(context, conversation).has_briefing:
        return ""
    own = conversation.partition("/")[0]  # a subagent's name begins with that of its conversation
    keeping_up.before_briefing(context, own)
    composed, ids, has_news = briefing.compose(context, conversation=own)
    is_ours_to_give = injected.claim_briefing(context, conversation, ids, is_emptied=is_emptied)
    return _cut(composed.text) if is_ours_to_give and has_news else ""


def for_prompt(context: Context, prompt: str, conversation: str, *, may_brief: bool = False) -> str:
    lacks_briefing = may_brief and injected.so_far(context, conversation).was_compacted
    briefed = for_session_start(context, conversation, is_emptied=False) if lacks_briefing else ""
    return _cut("\n\n".join(filter(None, [briefed, _memories_for(context, prompt, conversation)])))


def about(context: Context, prompt: str) -> list[Memory]:
    """The few memories that clearly bear on a prompt, the best first."""
    with context.store.reading() as tx:
        if pausing.is_paused(tx, context):
            return []
        masked = policy.masker(tx)(inputs.salvaged(prompts.persons_words(prompt)))
    # Around a pasted log or file, the user's own words stand first or last.
    lines = masked.strip().splitlines() if len(masked) > inputs.LONGEST_TYPED else []
    queries = dict.fromkeys(part[: inputs.MAX_QUERY] for part in (*lines[-1:], *lines[:1], masked))
    clear = {memory.id: memory for query in queries for memory in _clearly_about(context, query)}
    return list(clear.values())[:_MOST]


def _memories_for(context: Context, prompt: str, conversation: str) -> str:
    clear = about(context, prompt)
    given = injected.so_far(context, conversation).ids
    shown: dict[str, Memory] = {}
    for memory in clear:
        is_outdated = memory.outdated or memory.perhaps_replaced_by
        if memory.id not in given and (not is_outdated or memory.perhaps_replaced_by in shown):
            shown[memory.id] = memory
    if not (shown and injected.claim_memories(context, conversation, list(shown))):
        return ""
    return "\n".join([wording.TITLE, *map(wording.memory_line, shown.values())])


def _cut(text: str) -> str:
    """In whole lines. It is a last resort: a briefing's budget and the length of a passage keep them shorter."""
    encoded = text.encode()
    return text if len(encoded) <= _MOST_BYTES else encoded[:_MOST_BYTES].rpartition(b"\n")[0].decode()


def _clearly_about(context: Context, query: str) -> list[Memory]:
    words = [word for word in terms.words(time_words.without_phrases(query)) if word.terms]
    subject = [word for word in words if not _is_about_the_work_at_hand(word)]
    asks_what_went_on = time_words.periods(query, context.settings.now()) and re.search(r"(?i)\bwhat\b|\?", query)
    says_enough = subject and (len(words) > 1 or subject[0].literal)  # and not "yes", "thanks" or "undo that"
    if not (says_enough or asks_what_went_on):
        return []
    found = searching.search(context, query, _MOST + 2, Filters()).memories
    for memory in found:
        if subject and _matches_by_chance(memory, words, subject):
            memory.parts = {"bearing": 0}
    least = max(CLEAR, max(map(ordering.bearing, found), default=0) - _FAR_BEHIND)
    return [memory for memory in ordering.current_first(found) if ordering.bearing(memory) >= least]


def _is_about_the_work_at_hand(word: terms.Word) -> bool:
    return time_words.is_general(word) or _STEERING.issuperset(word.terms)


def _matches_by_chance(memory: Memory, words: list[terms.Word], subject: list[terms.Word]) -> bool:
    """It has a word of the prompt, but none of its subject: "undo" in "undo the last commit" and in a rollback."""
    in_memory = set(cues.stems(memory.passage or memory.text))

    def has_one_of(some: list[terms.Word]) -> bool:
        return any(in_memory.intersection(cues.stems(" ".join(word.terms))) for word in some)

    return has_one_of(words) and not has_one_of(subject)
