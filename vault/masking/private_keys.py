"""Private keys in PEM form, whole or with an end cut off."""

from vault.masking.patterns import START, Rule, finder, is_words

_KEY_LABEL = "[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_LINE_BREAK = r"(?:[ \t]*+(?:[\r\n]|\\{1,2}[rn])[\s>]*+)++"
_KEY_GAP, _KEY_CHARACTER = r"(?:[\s>]|\\{1,2}[rn])*+", r"(?:[A-Za-z0-9+/=]|\\/)"
_WHOLE_KEY = rf"(?s)(-----BEGIN {_KEY_LABEL}(?:(?!-----[BE]).)*+-----END {_KEY_LABEL})"
_KEY_WITHOUT_END = (
    rf"(-----BEGIN {_KEY_LABEL}(?:{_KEY_GAP}(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{{0,80}}+)*+"
    rf"(?:{_KEY_GAP}{_KEY_CHARACTER}{{16,}}+)++(?:{_LINE_BREAK}{_KEY_CHARACTER}++(?![ ,]+\w))?)"
)
_KEY_WITHOUT_BEGIN = (
    rf"{START}(?<!\\)((?:{_KEY_CHARACTER}{{40,}}+{_KEY_GAP})++(?:\S{{0,39}}?{_KEY_GAP}-----END {_KEY_LABEL})?)"
)


RULES = (
    Rule("private-key", "-----begin", finder(_WHOLE_KEY, lambda block: not is_words(block.split("-----")[2]))),
    Rule("private-key", "-----begin", finder(_KEY_WITHOUT_END)),
    Rule("private-key", "-----end", finder(_KEY_WITHOUT_BEGIN, lambda block: block.endswith("-----"))),
)
