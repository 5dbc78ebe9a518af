"""Phone numbers. We find runs of digits, and `phonenumbers` says whether some country's plan has such a number.

Nobody tells us the country, and nearly any digits are a number somewhere. So a number must also be written like one:
with a dialling prefix, or grouped as its country groups it, or after a word such as "call".
"""

import re
from functools import cache

from vault.masking.patterns import NUMBER_END, NUMBER_START, Spans, regex

# The countries whose own way of grouping digits is enough. With all of them, few grouped numbers would be left.
_COUNTRIES = (
    "US CN IN ID BR RU MX JP DE GB FR IT ES PL TR KR VN TH PH PK BD NG EG ZA KE AR CO CL PE UA NL BE CH AT SE FI PT GR "
    "CZ HU RO IE IL SA AE AU NZ MY TW"
).split()
_FEWEST_DIGITS, _MOST_DIGITS = 7, 17  # the longest number has 15, after a prefix of two
_FEWEST_UNANNOUNCED = 9
_MOST_PIECES = 8

_DASH = r"\-\u2010-\u2013"
_GROUP = r"(?:\(\+?\d{1,5}\)|\d++)"
_PIECE = rf"\+?{_GROUP}(?:[{_DASH}./]?{_GROUP})*+"  # what stands between two spaces
_RUN = rf"{NUMBER_START}(?<![\w+][-/])(?<![$\xa3\u20ac]){_PIECE}(?:(?:[ \xa0\u202f]| [-/] ){_PIECE})*+"
_EXTENSION = r"(?i: ?(?:x|ext\.? ?)\d{1,6})?"
_ENDING = rf"{_EXTENSION}{NUMBER_END}(?!-\w|:\d\d(?!\d)|%)"
_ANNOUNCED = (
    r"(?i)(?:(?<![a-z])(?:(?:tele|cell)?phone|tel|telefone?|tel[e\xe9]fono|t\xe9l(?:\xe9phone)?|mobile?|cell|fax|handy"
    r"|whatsapp|sms|call|called|dial|ring|landline|hotline|(?:reach|text|contact) (?:me|us|him|her|them)"
    r"|(?:my|his|her|their|our|contact) number)(?![a-z])|电话|電話|手机|전화|телефон)[^\d\n.;]{0,24}\.? ?\Z"
)
_OTHER_NUMBER = (
    r"(?:19|20)\d\d([-./])[01]?\d\1[0-3]?\d(?!\d)|[0-3]?\d([-./])[0-3]?\d\2(?:19|20)\d\d(?!\d)"  # dates
    r"|(?:19|20)\d\d(?:[01]\d[0-3]\d(?:[- ]?\d{4}|[- ]?\d{6})?|[-/](?:19|20)\d\d)\Z"  # packed dates, and years
    r"|\+?\d+\.\d+\Z|\d{1,3}(?:\.\d{1,3}){3}(?:/\d+)?\Z|(?!1\.\d{3}\.)(?:\d+\.)*\d\."  # decimals, addresses, versions
)
# These shapes are masked whether or not a plan has the number, which may be made up or mistyped.
_COMMON_SHAPES = (
    rf"{NUMBER_START}(?<![\w+][-/])(?!\d\d([-./])\d\d\1\d{{4}})"
    r"(?:\+(?!\d+\.\d+(?![.\d]))[1-9](?:[ .-]?\(\d{1,4}\)|[ .-]?\d){7,14}"
    r"|(?:1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}|0[1-9](?:\.\d\d){4}"
    rf"|(?:\(0[1-9]\d{{0,3}}\) ?|0[1-9]\d{{0,3}}[ /-])\d(?:[ -]?\d){{5,8}}){NUMBER_END}(?!-\w)"
)
_NORTH_AMERICAN = r"(?:1[ .-]?)?(?:\([2-9]\d\d\)[ -]?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}"
_WITH_TRUNK_ZERO = r"\(?0[1-9]\d{0,3}\D"
_THOUSANDS = r"\d{1,3}(?:[ .\xa0\u202f]\d{3})+"


def find(text: str) -> Spans:
    for match in regex(_COMMON_SHAPES).finditer(text):
        if match[0].startswith("+") or sum(map(str.isdigit, match[0])) >= 10:
            yield match.span()
    for run in regex(_RUN).finditer(text):
        if len(run[0]) >= _FEWEST_DIGITS:
            yield from _numbers_in(text, run)


def _numbers_in(text: str, run: re.Match[str]) -> Spans:
    """A run may be several numbers, or a number beside a year. The longest reading of each piece wins."""
    pieces = [piece.span() for piece in regex(_PIECE).finditer(text, *run.span())]
    is_announced = bool(regex(_ANNOUNCED).search(text, max(0, run.start() - 48), run.start()))
    covered = 0
    for first, (start, _) in enumerate(pieces):
        for _, end in reversed(pieces[first : first + _MOST_PIECES]) if start >= covered else ():
            stands_alone = (start, end) == run.span()
            ending = regex(_ENDING).match(text, end)
            if ending and _is_phone(text[start:end], is_announced and first == 0, stands_alone):
                covered = ending.end()
                yield start, covered
                break


def _is_phone(written: str, is_announced: bool, stands_alone: bool) -> bool:
    groups = regex(r"\d+").findall(written)
    digits = "".join(groups)
    if not _FEWEST_DIGITS <= len(digits) <= _MOST_DIGITS or "+" in written[2:]:
        return False
    if regex(_OTHER_NUMBER).match(written):
        return False
    if "+" in written:
        return _is_possible("+" + digits, "US") or (stands_alone and len(groups) > 2)
    if is_announced and any(_is_possible(digits, country) for country in ("DE", "US")):  # Germany has every length
        return True
    if len(groups) == 1 or len(digits) < _FEWEST_UNANNOUNCED:
        return False
    if regex(_NORTH_AMERICAN).fullmatch(written):
        return _is_possible(digits, "US")
    abroad = regex(r"(?:00|011)([1-9]\d{8,})").fullmatch(digits)
    if abroad and _is_possible("+" + abroad[1], "US"):
        return True
    if regex(_WITH_TRUNK_ZERO).match(written) and 10 <= len(digits) <= 13:
        return _is_possible(digits, "DE")
    return stands_alone and not regex(_THOUSANDS).fullmatch(written) and _is_in_a_national_format(groups)


def _is_possible(number: str, country: str) -> bool:
    """Whether its length is right. A stricter test would miss new ranges, and numbers with a slip in them."""
    import phonenumbers

    return phonenumbers.is_possible_number_string(number, country)


def _is_in_a_national_format(groups: list[str]) -> bool:
    import phonenumbers

    digits = "".join(groups)
    for country in _COUNTRIES:
        if _outline_of_plan(country).fullmatch(digits):
            try:
                number = phonenumbers.parse(digits, country)
            except phonenumbers.NumberParseException:
                continue
            usual = regex(r"\d+").findall(phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL))
            without_trunk_zero = [usual[0].removeprefix("0"), *usual[1:]]
            if groups in (usual, without_trunk_zero) and phonenumbers.is_valid_number(number):
                return True
    return False


@cache
def _outline_of_plan(country: str) -> re.Pattern[str]:
    """The library's own first test of a number, which is a hundred times quicker than parsing it."""
    import phonenumbers

    plan = phonenumbers.PhoneMetadata.metadata_for_region(country)
    assert plan is not None
    assert plan.general_desc is not None
    return regex(f"(?:{plan.national_prefix or ''})?(?:{plan.general_desc.national_number_pattern})")
