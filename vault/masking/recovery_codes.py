"""memseal's own recovery codes, also when mistyped or cut off."""

import hashlib

from vault.masking.patterns import ALNUM, DIGITS, END, START, Rule, finder, regex

_CODE_GAP = r"(?:[-\s]|\\[rn]){0,8}+"
_BARE_CODE = rf"(?={ALNUM}{{4}}{_CODE_GAP}{ALNUM}{{4}}){START}(?=((?:{ALNUM}{{4}}{_CODE_GAP}){{13}}{ALNUM}{{4}}){END})"
_FOURTEEN_GROUPS = r"(?:[a-z0-9]{4}(?:[-\s\v]|\\[rn])*){14}"
# 53 characters reach into the last group even if a few were dropped; the second form is a code that was cut off.
_PREFIXED_CODE = (
    rf"(?i){START}(?=(memseal(?! recovery| code)(?:{_CODE_GAP}{ALNUM}){{53}}{ALNUM}*+(?:-{ALNUM}{{1,9}}){{0,14}}))"
)
_CUT_OFF_CODE = rf"(?i){START}(memseal(?:-{ALNUM}{{1,9}}){{6,}})"


def _is_recovery_code(code: str) -> bool:
    if regex("(?i)(?:[0-9A-HJKMNP-TV-Z]{4}-){13}[0-9A-HJKMNP-TV-Z]{4}").fullmatch(code):
        return True
    crockford = str.maketrans("ABCDEFGHJKMNPQRSTVWXYZOILU", "abcdefghijklmnopqrstuv011r")
    raw = int(regex(_CODE_GAP).sub("", code).upper().translate(crockford), 32).to_bytes(35)
    return hashlib.sha256(b"memseal recovery code" + raw[:32]).digest()[:3] == raw[32:]


def _has_code_shape(code: str) -> bool:
    groups = regex(r"[-\s]|\\[rn]").sub(" ", code[len("memseal") :]).split()
    is_regular = sum(len(group) % 4 > 0 for group in groups) <= max(1, len(groups) // 4)
    return is_regular and (code.count("-") > 12 or bool(regex(r"(?i)[a-z]\d|\d[a-z]").search(code)))


RULES = (
    Rule("recovery-code", "memseal", finder(_PREFIXED_CODE, _has_code_shape)),
    Rule("recovery-code", "memseal", finder(_CUT_OFF_CODE, _has_code_shape)),
    Rule("recovery-code", DIGITS + " -", finder(_BARE_CODE, _is_recovery_code), needs=_FOURTEEN_GROUPS),
)
