"""Pick stated preferences, standing instructions, decisions and lasting facts out of English text, with no model.

This module finds the sentences of prose, and `statement_cues.py` has the forms that they are held against. A wrong
pick may become a memory and a missed one is still an observation, so doubt means no. Time is linear: a block that is
never closed runs to the end of the text, and only sentences of bounded length meet the cues.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from vault.curation import statement_cues as cues


class Statement(NamedTuple):
    """One sentence as written, and its kind: `preference`, `rule` or `fact`."""

    text: str
    kind: str


_MIN_WORDS, _MAX_CHARACTERS = 3, 400
# More prose than this is a task's description, a pasted document or an assistant's answer. Those are full of general
# sentences that nobody asked to have remembered, so an implied cue is not enough there.
_MAX_TYPED_CHARACTERS = 500

_BLOCK = re.compile(
    r"```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|\"\"\".*?(?:\"{3}|\Z)|'''.*?(?:'{3}|\Z)|<!--.*?(?:-->|\Z)"
    r"|\n[ \t]*/\*.*?(?:\*/|\Z)|\n(?:diff --git|@@ |--- a/)[^\n]*(?:\n[-+ @\\][^\n]*|\n(?=\n))*",
    re.DOTALL,
)
_BULLET = re.compile(r"\s*(?:[-*+•–]|\d{1,2}[.)]) +(?:\[[ x]\] )?")
_MACHINE_START = re.compile(
    r" {4}|\t| *(?:[#>$%|+{<;-]|//|\[(?!REDACTED)|\d+[-/:]\d|\S+:\d+:|(?i:\S*(?:error|exception|warning|hint|fatal)):"
    r"|(?:\S+ ){0,3}(?:ERROR|WARN|INFO|DEBUG|FATAL|FAILED))"
)
_CODE_MARK = re.compile(r";$|\{$|\}$| (?:[-+:=!]?=|#|//) ")
_CODE_SPAN = re.compile(r"`[^`\n]*`")
_LITERAL = re.compile(r"`[^`]*`|\"[^\"]*\"|“[^“”]*”|(?<!\w)['‘][^'’]*['’](?!\w)")
_WRAPPED = re.compile(r"[A-Z].{59,}[^.!?:]$|.*(?:,| (?:the|an?|and|or|of|than))$")
_QUOTE_OR_STOP = re.compile(r"\"[^\"]*\"|“[^“”]*”|\. |! |\? ")
_ABBREVIATION = re.compile(r"\b(?:[a-z]\.[a-z]|vs|etc|cf|approx|dr|mrs?|ms)\. $", re.I)
# Words before a statement that are no part of it. A notice ("fyi") and a reminder ("remember that") also vouch for it.
_FILLER = re.compile(
    r"(?:(?:ok(?:ay)?|btw|by the way|also|and|but|so|oh|well|hey|yeah|yes|anyway|honestly|thanks|one more thing"
    r"|(?P<notice>(?:just )?(?:fyi|so you know|(?:a )?heads[ -]up)(?: that(?= the | our | we ))?"
    r"|(?:please )?note(?: that|(?=:))|be aware(?: that)?"
    r"|for (?:context|reference|your information)|n\.?b\.?|psa|important|reminder(?=:)"
    r"|(?:remember|keep in mind|for the record)(?= (?!(?:to|that|i|we|my|our)\b))))(?:[,:!]| [-–—])? +)*"
    r"(?P<reminder>(?:please )?(?:(?:remember|(?:keep|bear) in mind|for (?:future reference|the record))(?: that|[,:])"
    r"|don['’]?t forget that|(?:remember|keep in mind|for future reference|for the record)(?= (?:i|we|my|our)\b)) +)?",
    re.I,
)
_RETRACTION = re.compile(
    r"(?:(?:actually|wait|hmm|oh|sorry)[,.]? ){0,3}(?:(?:scratch|forget|ignore) that\b|never ?mind\b|just kidding)"
    r"|(?:(?:actually|wait)[,.]? ){1,2}no(?:[,.!]|$)|no[,.]? wait\b",
    re.I,
)


def statements(text: str) -> list[Statement]:
    """Return each sentence of `text` that is worth remembering, once, in order."""
    sentences = [sentence for passage in _passages(text) for sentence in _sentences(passage)]
    trust_implied = sum(map(len, sentences)) <= _MAX_TYPED_CHARACTERS
    found = []
    for sentence, after in pairwise([*sentences, ""]):
        if not _RETRACTION.match(after):
            found.append(_statement(sentence, trust_implied=trust_implied))
        trust_implied = trust_implied and not cues.REQUEST.match(sentence)
    return list(dict.fromkeys(filter(None, found)))


def _passages(text: str) -> Iterator[str]:
    """Yield each line of prose without its bullet, with hard-wrapped lines joined."""
    lines: list[str] = []
    for line in _BLOCK.sub("\n\n", "\n" + text.replace("\r\n", "\n")).splitlines():
        bullet = _BULLET.match(line)
        body = line[bullet.end() if bullet else 0 :].rstrip()
        is_prose = bool(body) and not _MACHINE_START.match(body) and not _CODE_MARK.search(_CODE_SPAN.sub("code", body))
        if lines and not (is_prose and not bullet and _WRAPPED.match(lines[-1])):
            yield " ".join(lines)
            lines = []
        if is_prose:
            lines.append(" ".join(body.split()))
    yield " ".join(lines)


def _sentences(passage: str) -> Iterator[str]:
    start = 0
    for mark in _QUOTE_OR_STOP.finditer(passage):
        end = mark.end()
        if mark[0].endswith(" ") and not _ABBREVIATION.search(passage, max(start, end - 8), end):
            yield passage[start : end - 1]
            start = end
    yield passage[start:]


def _statement(sentence: str, *, trust_implied: bool) -> Statement | None:
    if len(sentence) > _MAX_CHARACTERS:
        return None
    filler = _FILLER.match(sentence)
    assert filler  # every part of it is optional
    text = sentence[filler.end() :]
    # Words inside quotes or backticks are not the writer's own, so they neither make nor veto a statement.
    words = _LITERAL.sub("literal", text).lower().replace("’", "'").replace("**", "")
    if len(words.split()) < _MIN_WORDS:
        return None
    kind = _explicit_kind(words)
    if not kind and (trust_implied or filler["notice"]):
        kind = _implied_kind(words, announced=bool(filler["notice"]))
    if not kind and filler["reminder"]:
        kind = "fact"
    if not kind or cues.NOT_LASTING.search(words) or cues.NEEDS_CONTEXT.search(words):
        return None
    return Statement(text, kind)


def _explicit_kind(words: str) -> str | None:
    cue = cues.EXPLICIT.match(words)
    return cue.lastgroup if cue else None


def _implied_kind(words: str, *, announced: bool) -> str | None:
    cue = cues.IMPLIED.match(words) or (cues.ANNOUNCED.match(words) if announced else None)
    if not cue or not cue.lastgroup:
        return None
    first_clause = cues.CLAUSE_END.split(words[cue.start(cue.lastgroup) :], maxsplit=1)[0]
    is_passing = cues.PASSING_CLAUSE.search(first_clause) or cues.PASSING_SENTENCE.search(words)
    return None if is_passing else cue.lastgroup
