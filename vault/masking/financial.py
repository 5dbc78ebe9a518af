"""Card numbers, IBANs and US social security numbers."""

from vault.masking.patterns import ALNUM, DIGITS, END, HEX, NUMBER_END, NUMBER_START, START, Rule, Spans, finder, regex

_CARD_LAYOUTS = (r"\d{13,19}", r"\d{4} \d{6} \d{4,5}", r"(?:\d{4} ){3}\d{3,4}", r"(?:\d{4} ){4}\d{3}")
# How each brand's numbers start, and their lengths. One number in ten passes the Luhn check, so both are kept narrow.
_CARD_BRANDS = {
    "Visa": ("4", (13, 16, 19)),
    "Mastercard": ("5[1-5]|222[1-9]|22[3-9]|2[3-6]|27[01]|2720", (16,)),
    "American Express": ("3[47]", (15,)),
    "Diners Club": ("3[0689]", (14, 16)),
    "Discover, JCB, UnionPay": ("6011|6[245]|35|81", (16, 19)),
    "Maestro": ("5018|5020|5038|5893|6304|6759|676[1-3]|6767", range(13, 20)),
    "Maestro's other ranges, Elo, RuPay, Dankort": ("5[06-8]|6[037]|82", (16,)),
    "Mir, Borica": ("220[0-5]", (16, 19)),
    "Verve": ("506[01]|507[89]|6500", (16, 18, 19)),
    "Hipercard": ("3841|606282", (16, 19)),
    "Troy, Napas, Uzcard, Humo, Belkart": ("9792|9704|8600|9860|9112", (16,)),
}
_SSN = rf"{NUMBER_START}(?<!\d-)(?!000|666|9)(\d{{3}}([- ])(?!00)\d\d\2(?!0000)\d{{4}}){NUMBER_END}(?!-\d)"
_NAMED_SSN = rf"(?i){START}(?:ssn|social.security)(?![a-z])[^\d\n]{{0,24}}(\d{{3}}[-. ]?\d\d[-. ]?\d{{4}}){NUMBER_END}"
_IBAN_LENGTHS = (
    "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BI27 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DJ27 DK18 DO28 EE20 EG29 "
    "ES24 FI18 FK18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HN28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30 KW30 KZ20 "
    "LB28 LC32 LI21 LT20 LU20 LV21 LY25 MC27 MD24 ME22 MK19 MN20 MR27 MT31 MU30 NI28 NL18 NO15 OM23 PK24 PL28 PS29 "
    "PT25 QA29 RO24 RS22 RU33 SA24 SC31 SD18 SE24 SI19 SK24 SM27 SO23 ST25 SV28 TL23 TN24 TR26 UA29 VA22 VG24 XK20 YE30"
)


def _is_card(number: str) -> bool:
    digits = regex(r"\D").sub("", number)
    luhn = (sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits)))
    is_issued = any(len(digits) in lengths and regex(start).match(digits) for start, lengths in _CARD_BRANDS.values())
    return is_issued and sum(luhn) % 10 == 0


def _cards(text: str) -> Spans:
    # Candidates overlap, as a card may stand right beside an order number or its expiry date.
    for layout in _CARD_LAYOUTS:
        number = layout.replace(" ", r"[- \xa0]")
        yield from finder(rf"{NUMBER_START}(?=({number}){NUMBER_END})", _is_card)(text)


def _ibans(text: str) -> Spans:
    for head in regex(rf"(?=..\d){START}([A-Za-z]{{2}})\d\d").finditer(text):
        length = _IBAN_LENGTHS.partition(head[1].upper())[2][:2]
        if length and (rest := regex(rf"(?:[- \xa0]?{ALNUM}){{{int(length) - 4}}}{END}").match(text, head.end())):
            digits = "".join(str(int(character, 36)) for character in rest[0] + head[0] if character.isalnum())
            is_prose = sum(map(str.isdigit, rest[0])) < 8  # one in 97 passes the check, as in "be12abc is fixed now"
            if int(digits) % 97 == 1 and not is_prose and not _is_hex_id(text, head.start(), rest.end()):
                yield head.start(), rest.end()


def _is_hex_id(text: str, start: int, end: int) -> bool:
    """AD, AE, BA, BE, DE and EE are hex too. Their accounts are digits, which the rest of a hash seldom is."""
    uuids = regex(rf"{HEX}{{8}}(?:-{HEX}{{4}}){{3}}-{HEX}{{12}}").finditer(text, max(0, start - 36), start + 36)
    is_hash = regex(rf"(?i)(?=..\d*+[a-f]){HEX}+").fullmatch(text[start:end])
    return bool(is_hash) or any(uuid.start() <= start < uuid.end() for uuid in uuids)


RULES = (
    Rule("credit-card", DIGITS, _cards, needs=r"\d{4}\D?\d{4}"),
    Rule("iban", DIGITS, _ibans, needs=r"[a-z]{2}\d\d(?:[- \xa0]?[a-z0-9]){11}"),
    Rule("ssn", DIGITS, finder(_SSN), needs=r"\d{3}[- ]\d\d[- ]\d{4}"),
    Rule("ssn", "ssn social", finder(_NAMED_SSN), needs=r"\d{3}[-. ]?\d\d[-. ]?\d{4}"),
)
