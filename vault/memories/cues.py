"""What a short English statement says of itself: what it is about, and whether it changes, ends or adds something.

These are word lists and no parser, so each reading is a guess. `judging` weighs them.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from vault.search import terms

_CHANGES = (
    "moved|moving|move to|relocated|switched|switching|migrated|migrating|replaced|replaces|replacing|changed|renamed|"
    "rewritten|upgraded|downgraded|updated|bumped|raised|lowered|increased|decreased|reduced|extended|shortened|"
    "rescheduled|postponed|pushed back|slipped|went up|went down|down to|took over|taken over|instead|in favou?r of|"
    "swapped|traded|transferred|reassigned|rebooked|ported|shifted|tightened|relaxed|settled|"
    "became|got promoted|started (?:at|as)|new job|change of plans?|now|these days|nowadays"
)
# What is ended stands after one of the first, and before one of the second.
_ENDS_WHAT_FOLLOWS = (
    "no longer|dropped|removed|stopped|quit|left|sold|cancell?ed|gave up|given up|stepped down|taken off|got rid of|"
    "abandoned"
)
_ENDS_WHAT_PRECEDES = (
    "gone|removed|discontinued|deprecated|deleted|retired|disabled|revoked|lifted|shut down|taken out|paid off|left|"
    "died|broke up"
)
_FINISHES = (
    "fixed|repaired|resolved|finished|done|completed?|shipped|passed|renewed|filed|arrived|closed|married|again|"
    r"(?:has|have|ve)(?: been)? (?!started)\w+(?:ed|ken)"
)
_HAPPENED = r"\w{2,}[^e\W]ed|written|wrote|sent|paid|built|made|found|got|bought|sold|live"
_UNFINISHED = (
    r"still|yet|blocked|stuck|waiting|started|began|working on|in progress|partly|partially|halfway|tried|trying|"
    r"(?:not|\w+n['’]t)(?: been| be)? (?:\w+ed|done)"
)
_FORBIDS = r"never|do not|don['’]t|must not"
_ADDS = r"also|too(?! \w)|as well|another|additional|additionally|in addition|added|besides|alongside|can now|a second"
# One can like, own or be bound by many things at once.
_ONE_OF_MANY = (
    r"likes?|loves?|enjoys?|hates?|dislikes?|allerg\w+|intolerant|fan|speaks?|learning|plays?|interested|owns? an?|"
    r"ha(?:s|ve) an?|can|must|never|always|do not|don't|wants? to|needs?|supports?|integrates|translated|todo"
)
# A feeling or a view is seldom the end of another, however alike they sound.
_FEELS = (
    r"feel(?:s|ing)?|felt|believes?|thinks?|considers|finds|values|appreciates?|admires?|hopes?|cares about|"
    r"(?:is|are|am) (?:\w+ )?(?:happy|sad|glad|proud|grateful|thankful|excited|passionate|curious|worried|afraid)"
)
_TO_DO = r"todo|to do|needs? to|ha(?:s|ve) to|pending|needs \w+ing"
_PAST = r"(?:was|were|went|got|ran|had|did|gave|took|made|bought|saw|met|won)\b|^\w+ (?:recently |just )?\w+[^e]ed"
_DENIES = r"not|no|never|cannot|\w+n['’]t"
_VALUES = (
    r"\S*\d\S*|one|two|three|four|five|six|seven|eight|nine|ten|first|second|third|fourth|fifth|last|[ap]m|"
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?|mornings?|afternoons?|evenings?|"
    r"january|february|march|april|june|july|august|september|october|november|december"
)
_NOT_ENGLISH = "ich|je|(?-i:ist|und|nicht|der|das|est|une|les|des|el|es|una|los|che|è|het|een|och|är|não|é)"
# Nearly any memory could have these, so they tell nothing about its subject.
_EMPTY_WORDS = frozenset("user users use uses used using run runs go goes get gets via per new project app".split())


def _any_of(*lists: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)\b(?:{'|'.join(lists)})\b")


# Not as an adjective, as in "her left eye", "a dropped connection" or "left-handed".
_NO_ARTICLE = "".join(rf"(?<!\b{word} )" for word in ("a", "an", "the", "her", "his", "my"))
_CUES = rf"\b(?:{_CHANGES}|{_NO_ARTICLE}(?:{_ENDS_WHAT_FOLLOWS}|{_ENDS_WHAT_PRECEDES})(?!-)|any ?more)\b"
_CUE = re.compile(f"(?i){_CUES}")
_VALUE = _any_of(_VALUES)
_LABEL = re.compile(r"(?i)(?:decision|gotcha|note|update|correction): ")
# "From Poetry to uv" and "moved away from Poetry" end it, and "reads from Redis now" does not.
_AWAY_FROM = r"from(?=[^.;,]* (?:in)?to )|(?:away|over|up|down|mov\w+|switch\w+|migrat\w+|resigned|retired) from"
_ENDED_AFTER = re.compile(
    rf"(?i)\b(?:{_AWAY_FROM}|to [^.;,]{{1,40}} from|{_ENDS_WHAT_FOLLOWS}|replac(?:ed|es|ing)|instead of|"
    r"took over|taken over|no new|not(?=[^.;]*any ?more))\b(?: from)?(.*?)"
    r"(?= (?:to|from|with|and|for|in|by|because|since|but|so|at|on)\b|[,;:(]|\.(?: |$)|$)"
)
_ENDED_BEFORE = re.compile(rf"(?i)((?:\S+ ){{1,4}})(?:{_ENDS_WHAT_PRECEDES}|replaced (?:by|with)|renamed)\b")
_SURE_VERB = r"(?:is|are|was|were|has|have|had|must|can|will|should|does|do|uses?|runs?|go|goes|live|[a-z]{2,}ed)\b"
# A word in -s may be a plural or a verb. It is taken for the verb unless a surer one follows.
_VERB = re.compile(
    rf" {_SURE_VERB}|(?<!'s)(?<!\bthe)(?<!\bThe) [a-z]{{2,}}[^s\W]s (?!(?:\w+ )?{_SURE_VERB})|: |{_CUES}"
)
# "I ...", "User ..." and "Raised the limit ..." are all about the speaker.
_SPEAKER = re.compile(r"(?i)(?:i|we|(?:the )?user)(?: |['’][^s])|\w+ed (?:the|an?|to|from|our|my) ")
_MOST_SUBJECT_WORDS = 8


@dataclass(frozen=True)
class Cues:
    """Its sets hold stems, without the cues themselves."""

    spelt: tuple[str, ...]  # every word, in order
    in_order: tuple[str, ...]
    words: frozenset[str]
    subject: frozenset[str]  # empty where that is the speaker, or is not found
    names: frozenset[str]
    values: frozenset[str]  # numbers, days and the like
    ended: frozenset[str]  # "Celery" in "replaced Celery with Temporal"
    changes: bool
    changes_its_subject: bool  # which "X moved from A to B" does, and "X replaced A" does not
    finishes: bool
    has_happened: bool
    forbids: bool
    adds: bool
    denies: bool
    is_one_of_many: bool
    is_a_feeling: bool
    is_to_do: bool
    is_rule: bool
    is_event: bool
    is_past: bool
    is_english: bool


@lru_cache(1024)
def read(text: str, kind: str) -> Cues:
    text = " ".join(text.split())
    text = text[label.end() :] if (label := _LABEL.match(text)) else text
    plain = _CUE.sub(lambda cue: " " * len(cue[0]), text)
    words, names, values = set(), set(), set()
    for word in terms.words(plain):
        spelt, found = plain[word.start : word.end], _stems(word.terms)
        words.update(found)
        if _VALUE.fullmatch(spelt):
            values.update(found)
        elif word.literal or (word.start and spelt[0].isupper()):
            names.update(found)

    def has(words: str) -> bool:
        return bool(_any_of(words).search(text))

    changes = plain != text
    return Cues(
        spelt=tuple(text.lower().split()),
        in_order=tuple(stems(plain)),
        words=frozenset(words),
        subject=frozenset(stems(_subject(text))),
        names=frozenset(names),
        values=frozenset(values),
        ended=frozenset(_ended(text, words, names) if changes else ()),
        changes=changes,
        changes_its_subject=changes and has("from|instead of"),
        finishes=has(_FINISHES),
        has_happened=(changes or kind == "event" or has(_FINISHES) or has(_HAPPENED)) and not has(_UNFINISHED),
        forbids=has(_FORBIDS),
        adds=has(_ADDS),
        denies=has(_DENIES),
        is_one_of_many=has(_ONE_OF_MANY),
        is_a_feeling=has(_FEELS),
        is_to_do=kind == "task" or has(_TO_DO),
        is_rule=kind == "rule",
        is_event=kind == "event",
        is_past=has(_PAST) and not changes,  # "moved to Leeds" says where one lives
        is_english=not has(_NOT_ENGLISH) and sum(letter > "\u024f" for letter in text) < len(text) / 5,
    )


def stems(text: str) -> list[str]:
    return _stems(terms.of_text(text))


def _stems(found: list[str]) -> list[str]:
    kept = (term for term in found if term not in _EMPTY_WORDS)
    return [re.sub(r"(?<=\w{3})(?:ing|ed|e?s|e|y|ie[sd])$", "", term)[:6] if term.isalpha() else term for term in kept]


def _subject(text: str) -> str:
    verb = None if _SPEAKER.match(text) or _CUE.match(text) else _VERB.search(text)
    subject = text[: verb.start()] if verb else ""
    return subject if subject.count(" ") < _MOST_SUBJECT_WORDS else ""


def _ended(text: str, words: set[str], names: set[str]) -> set[str]:
    """Of each phrase that is ended, its names or else its last word."""
    ended: set[str] = set()
    for phrase in _ENDED_AFTER.findall(text) + _ENDED_BEFORE.findall(text):
        found = [stem for stem in stems(phrase) if stem in words]
        ended |= names.intersection(found) or set(found[-1:])
    return ended
