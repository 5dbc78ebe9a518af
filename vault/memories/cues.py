"""What a short English statement says of itself: what it is about, and whether it changes, ends or adds something.

These are word lists and no parser, so each reading is a guess. `judging` weighs them.
"""

import re
from functools import cache, cached_property, lru_cache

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


@cache
def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)\b(?:{words})\b")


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
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|e?s|e|y|ie[sd])$")
_NOT_LATIN = re.compile("[^\0-\u024f]")


class Cues:
    """Its sets hold stems, without the cues themselves.

    Most comparisons end at one of their first questions, so the rest are only answered when they are asked.
    """

    def __init__(self, text: str, kind: str) -> None:
        text = " ".join(text.split())
        self.text = text[label.end() :] if (label := _LABEL.match(text)) else text
        self.is_task, self.is_rule, self.is_event = kind == "task", kind == "rule", kind == "event"
        plain = _CUE.sub(lambda cue: " " * len(cue[0]), self.text)
        self.changes = plain != self.text
        self.subject = set(stems(_subject(self.text)))  # empty where that is the speaker, or is not found
        self.in_order: list[str] = []
        self.names: set[str] = set()
        self.values: set[str] = set()  # numbers, days and the like
        for word in terms.words(plain):
            if not (found := _stems(word.terms)):
                continue
            self.in_order += found
            spelt = plain[word.start : word.end]
            if _VALUE.fullmatch(spelt):
                self.values.update(found)
            elif word.literal or (word.start and spelt[0].isupper()):
                self.names.update(found)
        self.words = set(self.in_order)

    def _has(self, words: str) -> bool:
        return bool(_any_of(words).search(self.text))

    @cached_property
    def ended(self) -> set[str]:
        """Of each phrase that is ended, its names or else its last word: "Celery" in "replaced Celery with RQ"."""
        if not self.changes:
            return set()
        ended: set[str] = set()
        for phrase in _ENDED_AFTER.findall(self.text) + _ENDED_BEFORE.findall(self.text):
            found = [stem for stem in stems(phrase) if stem in self.words]
            ended |= self.names.intersection(found) or set(found[-1:])
        return ended

    @property
    def changes_its_subject(self) -> bool:
        """Which "X moved from A to B" does, and "X replaced A" does not."""
        return self.changes and self._has("from|instead of")

    @cached_property
    def finishes(self) -> bool:
        return self._has(_FINISHES)

    @property
    def has_happened(self) -> bool:
        return (self.changes or self.is_event or self.finishes or self._has(_HAPPENED)) and not self._has(_UNFINISHED)

    @property
    def forbids(self) -> bool:
        return self._has(_FORBIDS)

    @cached_property
    def adds(self) -> bool:
        return self._has(_ADDS)

    @cached_property
    def denies(self) -> bool:
        return self._has(_DENIES)

    @property
    def is_one_of_many(self) -> bool:
        return self._has(_ONE_OF_MANY)

    @cached_property
    def is_a_feeling(self) -> bool:
        return self._has(_FEELS)

    @cached_property
    def is_to_do(self) -> bool:
        return self.is_task or self._has(_TO_DO)

    @cached_property
    def is_past(self) -> bool:
        """Not "moved to Leeds", which says where one lives."""
        return not self.changes and self._has(_PAST)

    @cached_property
    def is_english(self) -> bool:
        return not self._has(_NOT_ENGLISH) and len(_NOT_LATIN.findall(self.text)) < len(self.text) / 5


@lru_cache(1024)
def read(text: str, kind: str) -> Cues:
    return Cues(text, kind)


def stems(text: str) -> list[str]:
    return _stems(terms.of_text(text))


def _stems(found: list[str]) -> list[str]:
    return [_stem(term) for term in found if term not in _EMPTY_WORDS]


@lru_cache(4096)
def _stem(term: str) -> str:
    return _ENDING.sub("", term)[:6] if term.isalpha() else term


def _subject(text: str) -> str:
    verb = None if _SPEAKER.match(text) or _CUE.match(text) else _VERB.search(text)
    subject = text[: verb.start()] if verb else ""
    return subject if subject.count(" ") < _MOST_SUBJECT_WORDS else ""
