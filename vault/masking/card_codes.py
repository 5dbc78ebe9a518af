"""The short numbers that go with a card or a lock. Only the word before them tells them from any other."""

import re

from vault.masking.patterns import NUMBER_END, Rule, Spans, finder, regex

_WORD_START = r"(?:(?<![A-Za-z])|(?<=\\[nrt])|(?<=[a-z])(?=[A-Z]))"
_CVV = r"cv[vc]2?|cvn|security[ _-]?code|card[ _-]?verification[ _-]?(?:code|value|number)"
_SUFFIX = r"(?:[ _-]?(?:code|number|no\.))?"
_MARKS = r"""[ \t\xa0"'`*_\\()|\u201c\u2018]{0,8}+"""  # spaces, quotes, emphasis and a table's bar
_TOPIC = r" (?:for|of|on|to)(?: [^\s.,;:!?]{1,32}+){1,6}?| ?\([^()\n]{1,40}+\)"
_STATED = (
    rf"(?:{_TOPIC})?{_MARKS}"
    r"(?:=>|[:=\uff1a]|(?:is|was|will be)(?: now| still)?:?|(?:was |is |has been )?(?:changed|reset|set) to|[是为は])"
)
_IMPLIED = rf"(?: ?\([^()\d\n]{{1,40}}+\))?{_MARKS}(?:->|[-#>\u2013\u2014]|to)?"
_NOT_A_MEASURE = rf"{NUMBER_END}(?![-/:]\d|%| ?(?:bits?|bytes|times|ms|px)\b)"

_LINK = rf"{_SUFFIX}(?![a-z])(?:{_STATED}|{_IMPLIED}){_MARKS}"
_NAMED_CVV = rf"(?=[CcSs]){_WORD_START}(?i:(?:{_CVV}){_LINK}(\d{{3,4}}){_NOT_A_MEASURE})"
_NAMED_PIN = rf"(?=[Pp]){_WORD_START}(?i:pin{_LINK}(?P<digits>\d{{4,8}}){_NOT_A_MEASURE})"

_PINNED_VERSION = r"[Pp]in (?:to \d+|#\d+|(?:19|20)\d\d|\d{7,8})"
_GUARDED = r"card|atm|bank|debit|credit|visa|sim|phone|door|gate|garage|alarm|safe|lock|unlock|voicemail|login|security"
_OWNED = rf"(?i)(?<![a-z])(?:{_GUARDED}|my|his|her|your|their)(?:[ _-]?(?:new|old))?[ _-]?\Z|--\Z"
_OTHER_PIN = r"(?i)(?<![a-z])(?:version|release|dependency|commit|build|gpio|led|input|output|map|we|to)[ _-]?\Z"
_ADDRESS = r"(?i)\b(?:postal|postcode|zip|address|india|road|street|nagar|district|deliver\w*|shipping)\b"
_LOOK_BACK = 80


def _pins(text: str) -> Spans:
    for found in regex(_NAMED_PIN).finditer(text):
        if _is_a_pin(found, before=text[max(0, found.start() - _LOOK_BACK) : found.start()]):
            yield found.span("digits")


def _is_a_pin(found: re.Match[str], before: str) -> bool:
    """The word is also a verb, a leg of a chip and India's postal code."""
    if regex(_OWNED).search(before):
        return True
    if len(found["digits"]) == 6 and regex(_ADDRESS).search(before):
        return bool(regex(rf"(?i)\b(?:{_GUARDED})\b").search(before + found[0]))
    is_a_verb = regex(_PINNED_VERSION).fullmatch(found[0])
    return not is_a_verb and not regex(_OTHER_PIN).search(before)


def names_a_card_code(key: str) -> bool:
    """Whether a field name, such as `cvv` or `card_pin`, says that its value is one of these."""
    return bool(regex(rf"{_WORD_START}(?i:(?:{_CVV}|pin){_SUFFIX})\Z").search(key))


RULES = (
    Rule("cvv", "cvv cvc cvn security verification", finder(_NAMED_CVV)),
    Rule("pin", "pin", _pins),
)
