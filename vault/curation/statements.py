"""Pick stated preferences, standing instructions, decisions and corrections out of English text, with no model.

A wrong pick costs the owner a review and a missed one is still an observation, so doubt means no. Time is linear:
a block that is never closed runs to the end of the text, and only sentences of bounded length meet the cues.
"""

import re
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple


class Statement(NamedTuple):
    """One sentence as written, and its kind: `preference`, `rule` or `fact`."""

    text: str
    kind: str


_MIN_WORDS, _MAX_CHARACTERS = 3, 400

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
_FILLER = re.compile(
    r"(?:(?:ok(?:ay)?|btw|by the way|fyi|also|and|but|so|oh|well|hey|yeah|yes|anyway|honestly|thanks|heads up"
    r"|one more thing|important)[,:!]? +)*"
    r"(?P<reminder>(?:please )?(?:(?:remember|(?:keep|bear) in mind|for (?:future reference|the record))(?: that|[,:])"
    r"|don['’]?t forget that|(?:remember|keep in mind|for future reference)(?= (?:i|we|my|our)\b)) +)?",
    re.I,
)

_NOT_LASTING = re.compile(
    r"\?|\b(?:for now|right now|this (?:time|once)|for (?:the moment|this (?:one|task|pr|run|session))|today|tonight"
    r"|temporarily|maybe|perhaps|might|probably|not sure|i (?:guess|wish|wonder)|suppose|imagine|hypothetically"
    r"|what if|used to|said|says|told me|according to|let me(?! know)|i'll|i will|i'm (?:going|about) to|lol|haha)\b"
    r"|^(?:if (?:i|we)|(?:do|did|does|should|would|could|can|is|are) (?:i|we|you|it|there)|what|why|how|which|who)\b"
    r"|\bshould .* now\W*$"
)
_RETRACTION = re.compile(
    r"(?:(?:actually|wait|hmm|oh|sorry)[,.]? ){0,3}(?:(?:scratch|forget|ignore) that\b|never ?mind\b|just kidding)"
    r"|(?:(?:actually|wait)[,.]? ){1,2}no(?:[,.!]|$)|no[,.]? wait\b",
    re.I,
)
_POINTER = r"(?:it|that|this|these|those|them|they|he|she|him|her|yours|the (?:first|second|last|other|former|latter))"
_NEEDS_CONTEXT = re.compile(
    rf"^(?:\S+ ){{0,4}}(?<!decided )(?<!agreed )(?<!\bis ){_POINTER}\b(?! (?:when|if|repo|project|codebase|team)\b)"
    rf"|\b(?:with|on) {_POINTER}\W*$|\b(?:that|this|other|first|second) (?:one|way|option)\b|:$"
)

_ACTION = (
    r"(?:use|run|add|write|put|keep|ask|check|commit|push|merge|rebase|deploy|edit|modify|change|touch|delete|remove"
    r"|log|print|store|include|call|import|return|send|reply|respond|answer|show|give(?! up)|tell|create|update|wrap"
    r"|prefer|follow|format|test|make|set|read|share|suggest|book|schedule|mention|cite|explain|start|end|install"
    r"|validate|handle|mock|skip|assume|open|close|name|expose|hard-?code|force|squash|retry|indent|sort|avoid|pin)\b"
)
_ADVERB = r"(?:(?:really|much|strongly|generally|usually|always|personally|just|do|also|all|finally|now) )*"
_YOU = r"(?:please |pls |(?:make sure|be sure|remember) (?:to|you) |you (?:should|must) |i (?:want|need) you to )*"
_CUES = {
    "rule": (
        rf"{_YOU}(?:always|never(?: ever)?|(?:don'?t|do not) ever) {_ACTION}",
        r"(?:.* )?from (?:now|here) on\b|(?:going forward|in future|by default),? " + _YOU + _ACTION,
        rf"{_YOU}(?:don'?t |do not )?{_ACTION}.* (?:going forward|in future|by default|at all times|every time"
        r"|whenever|in (?:this|our|any) (?:repo|project|codebase)|in (?:all|any of) (?:my|our|your))\b",
        rf"(?:whenever|every time|any ?time|each time) (?:you|i ask|i say)\b.*(?:, {_YOU}{_ACTION}| always | never )",
        rf"{_YOU}stop (?:using|adding|writing|putting|suggesting|asking|apologi[sz]ing|saying|calling)\b",
        r"(?:all|every) (?:\S+ ){1,4}(?:must|should|ha(?:ve|s) to|needs? to) (?!have been|be (?:fine|ok|good))",
        r"(?:\S+ ){1,4}(?:must|should) (?:always|never) ",
        rf"we (?:always|never|only|don'?t|do not) {_ACTION}",
        r"(?:our|the|my) (?:\w+ )?(?:rule|policy|convention)(?: \w+)? is |(?:\w+ )?(?:rule|policy|convention): ",
    ),
    "preference": (
        rf"(?:i|we)(?:'d| would)? {_ADVERB}(?:prefer|rather) |the user (?:prefers|likes|dislikes|always|never) ",
        rf"i {_ADVERB}(?:like|hate|dislike|don'?t like|do not like|can'?t stand) (?!how|what|where|your?\b|the\b)",
        rf"i (?:always|never|usually|only) (?:{_ACTION}(?<!make)|(?:want|work|eat|drink|take|fly)\b)",
        r"my (?:preference|(?:preferred|favou?rite|go-to) (?:\S+ ){0,2}\S+) (?:is|are) ",
        r"i(?:'?m| am) (?:allergic to|(?:a )?(?:vegan|vegetarian)|not a (?:big )?fan of)\b",
        r"(?:please )?(?:call me (?!back|when|if|at|later|in|on|tomorrow)|address me as |refer to me as )",
    ),
    "fact": (
        rf"(?:we|the team)(?:'ve| have| has)? {_ADVERB}(?:(?:decided|agreed) (?:to|on|that|against|not)|chose|chosen"
        r"|settled on|opted (?:for|to)|standardi[sz]ed on|(?:switched|migrated) (?:\S+ ){0,3}(?:to|from)) ",
        r"i(?:'ve| have) (?:decided|chosen|settled on|switched to) |i (?:decided (?:on|against)|settled on) ",
        r"(?:we(?:'re| are|'ll| will)|let'?s) (?:go|going|stick|sticking) with |we(?:'re| are) (?:switching|dropping) ",
        rf"we {_ADVERB}(?:use|deploy|no longer|(?:don'?t |do not |only )?support) ",
        r"(?:final )?(?:decision|correction)(?::| is) |the (?:final )?decision (?:is|was) ",
        r"(?:no|nope|actually|wrong|that'?s (?:wrong|incorrect|not right))[,:]? "
        r"(?:(?:the|our|my) (?:\S+ ){1,3}(?:is|are|runs|uses|lives)|we use) .+(?:,| and) not ",
        r"(?:actually|that'?s (?:wrong|incorrect|not right))[,:]? (?:we use|(?:our|my) (?:\S+ ){1,3}(?:is|are)) ",
    ),
}
# A cue opens the sentence or follows a scope ("In CI, ..."); deeper in, it is usually reported or conditional.
_SCOPE = r"(?:(?:in|for|on|when|before|after|if you|as a rule|no|actually|sorry)\b[^,]{0,60}, )?"
_CUE = re.compile(_SCOPE + "(?:" + "|".join(f"(?P<{kind}>{'|'.join(cues)})" for kind, cues in _CUES.items()) + ")")


def statements(text: str) -> list[Statement]:
    """Return each sentence of `text` that is worth remembering, once, in order."""
    sentences = (sentence for passage in _passages(text) for sentence in _sentences(passage))
    standing = (sentence for sentence, after in pairwise(chain(sentences, [""])) if not _RETRACTION.match(after))
    return list(dict.fromkeys(filter(None, map(_statement, standing))))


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


def _statement(sentence: str) -> Statement | None:
    if len(sentence) > _MAX_CHARACTERS:
        return None
    filler = _FILLER.match(sentence)
    text = sentence[filler.end() if filler else 0 :]
    # Words inside quotes or backticks are not the writer's own, so they neither make nor veto a statement.
    words = _LITERAL.sub("literal", text).lower().replace("’", "'").replace("**", "")
    cue = _CUE.match(words)
    kind = cue.lastgroup if cue else "fact" if filler and filler["reminder"] else None
    if not kind or len(words.split()) < _MIN_WORDS or _NOT_LASTING.search(words) or _NEEDS_CONTEXT.search(words):
        return None
    return Statement(text, kind)
