"""Replace credentials and financial identifiers in prose with `[REDACTED:<rule>]`.

Time is linear because every pattern either looks a bounded distance ahead or consumes the run that it scans and
leaves the verdict to Python. Patterns compile on first use, and in ASCII mode: CJK text has no word boundaries.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType

Finder = Callable[[str], Iterable[tuple[int, int]]]
_Spans = Iterator[tuple[int, int]]


@dataclass(frozen=True)
class Masked:
    """Masked text, and the name of the rule behind each new mask, in order."""

    text: str
    rules: tuple[str, ...]


_MAX_PASSES = 4
_ALNUM, _URL, _HEX, _BASE64 = "[A-Za-z0-9]", r"[\w-]", "[0-9a-fA-F]", "[A-Za-z0-9+/]"
_DOTTED = r"(?:[\w-]|\.(?=[\w-]))"
# An escape such as %20 or a literal \n ends in a letter or digit, and yet separates words.
_START = rf"(?:(?<!{_ALNUM})|(?<=%{_HEX}{_HEX})|(?<=\\[nrt])|(?<=\\u{_HEX}{{4}}))"
_END = rf"(?!{_ALNUM})"
_OPEN_EMPHASIS = r"(?<!\w)(_{1,3})(?:[^_\n]|_(?![\W_]))*+\Z"
_NUMBER_START, _NUMBER_END = rf"(?=[0-9(+]){_START}(?<!\d\.)", rf"{_END}(?!\.\d)"


@cache
def _re(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def _is_words(value: str) -> bool:
    """Whether this reads as words, or as a name, path or expression made of them."""
    value = _re(r"(?i)\b(?:v\d|1password|sha-?\d+|md5|base\d\d|utf-?8|oauth2|argon2|pbkdf2|2fa)|\[\d]").sub("", value)
    letters = _re(r"[-\s_./\\':,;()\[\]{}<>|=*~\u2013-\u2026]").sub("", value)
    if not (letters.isalpha() and letters.isascii()):
        return letters.isalpha() or not letters
    words = _re("[A-Z]+(?![a-z])|[A-Z]?[a-z]+").findall(value)
    unpronounceable = _re("(?i)[a-z]{21}|[^aeiouy]{7}|^[^aeiouy]{6}$")
    is_choppy = len(words) > 2 and len(letters) < 3 * len(words) and not value.islower()
    return not is_choppy and not any(map(unpronounceable.search, words))


def _is_placeholder(value: str) -> bool:
    variable = r"\$(?:[A-Z_][A-Z0-9_]*$|[a-z_]+$|env:|\{[{A-Za-z_]|\([a-z])|%\w+%$|%\(\w+\)s|\{\{|\{\w*\}?$"
    return bool(_re(rf"{variable}|<[\w |-]+>?$|[*xX•.…]+$|[\w-]{{0,16}}(?:\.\.\.|…|\*\*\*)$").match(value))


def _is_random(value: str) -> bool:
    return bool(_re(r"(?=.*\d)(?:(?=.*[a-z])(?=.*[A-Z])[\w+/=-]{16,}|[0-9a-f]{32,})").fullmatch(value))


def _finder(pattern: str, accept: Callable[[str], object] = bool) -> Finder:
    """Find group 1 of the pattern, wherever `accept` agrees."""

    def find(text: str) -> _Spans:
        for match in _re(pattern).finditer(text):
            start, end = match.span(1)
            if accept(match[1]):
                # A key may end in an underscore, so give one back only if it closes Markdown emphasis.
                emphasis = match[1].endswith("_") and _re(_OPEN_EMPHASIS).search(text, max(0, start - 200), start)
                yield start, start + len(match[1].removesuffix(emphasis[1])) if emphasis else end

    return find


# The most specific prefix comes first, because the first rule to match at a position names the mask.
_ISSUERS = (
    ("anthropic-key", "sk-ant-", _URL + "{32,}"),
    ("openrouter-key", "sk-or-v1-", _ALNUM + "{32,}"),
    ("openai-key", "sk-", rf"(?!ant-|or-v1-|ssh-|ecdsa-){_URL}{{32,}}"),
    ("google-key", "AIza GOCSPX-", _URL + "{28,}"),
    ("google-key", "ya29.", _DOTTED + "{20,}"),
    ("huggingface-token", "hf_", _ALNUM + "{30,}"),
    ("groq-key", "gsk_", _ALNUM + "{40,}"),
    ("xai-key", "xai-", _URL + "{60,}"),
    ("perplexity-key", "pplx-", _ALNUM + "{40,}"),
    ("replicate-token", "r8_", _URL + "{35,}"),
    ("langsmith-key", "lsv2_pt_ lsv2_sk_", _URL + "{32,}"),
    ("github-token", "ghp_ gho_ ghu_ ghr_ github_pat_", rf"\w{{30,}}(?<={_ALNUM})"),
    ("github-token", "ghs_", _DOTTED + "{30,}"),
    ("gitlab-token", "glpat-", _DOTTED + "{20,}"),
    ("npm-token", "npm_", _ALNUM + "{32,}"),
    ("pypi-token", "pypi-", _URL + "{65,}"),
    ("memseal-token", "memseal_", _HEX + "{64,}"),
    ("docker-token", "dckr_pat_", _URL + "{24,}"),
    ("aws-access-key", "AKIA ASIA", "[A-Z0-9]{16,}"),
    ("aws-bedrock-key", "ABSK", _BASE64 + "{100,}={0,2}"),
    ("digitalocean-token", "dop_v1_", _ALNUM + "{60,}"),
    ("cloudflare-token", "cfut_", _URL + "{40,}"),
    ("vercel-token", "vcp_", _URL + "{48,}"),
    ("supabase-key", "sbp_ sb_secret_", _URL + "{30,}"),
    ("hashicorp-token", "hvs.", _DOTTED + "{24,}"),
    ("databricks-token", "dapi", rf"{_HEX}{{32}}{_ALNUM}*(?:-\d{_END})?"),
    ("tailscale-key", "tskey-", _URL + "{16,}"),
    ("stripe-key", "sk_live_ sk_test_ rk_live_ rk_test_", _ALNUM + "{24,}"),
    ("stripe-key", "whsec_", _BASE64 + "{24,}={0,2}"),
    ("slack-token", "xoxb- xoxp- xoxa- xoxe- xapp-", _URL + "{16,}"),
    ("sendgrid-key", "SG.", rf"{_URL}{{20,30}}\.{_URL}{{40,}}"),
    ("notion-token", "ntn_", _ALNUM + "{40,}"),
    ("linear-key", "lin_api_", _ALNUM + "{36,}"),
    ("atlassian-token", "ATATT3", r"[\w=-]{20,}"),
    ("shopify-token", "shpat_", _ALNUM + "{32,}"),
    ("age-key", "AGE-SECRET-KEY-1", _ALNUM + "{50,}"),
)


def _issued_keys(prefixes: str, body: str) -> Finder:
    prefix = prefixes.replace(".", r"\.").replace(" ", "|")
    return _finder(rf"{_START}((?:{prefix}){body})", lambda key: not (_is_words(key) and _re("[-_].+[-_]").search(key)))


_KEY_LABEL = "[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_LINE_BREAK = r"(?:[ \t]*+(?:[\r\n]|\\{1,2}[rn])[\s>]*+)++"
_KEY_GAP, _KEY_CHARACTER = r"(?:[\s>]|\\{1,2}[rn])*+", r"(?:[A-Za-z0-9+/=]|\\/)"
_WHOLE_KEY = rf"(?s)(-----BEGIN {_KEY_LABEL}(?:(?!-----[BE]).)*+-----END {_KEY_LABEL})"
_KEY_WITHOUT_END = (
    rf"(-----BEGIN {_KEY_LABEL}(?:{_KEY_GAP}(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{{0,80}}+)*+"
    rf"(?:{_KEY_GAP}{_KEY_CHARACTER}{{16,}}+)++(?:{_LINE_BREAK}{_KEY_CHARACTER}++(?![ ,]+\w))?)"
)
_KEY_WITHOUT_BEGIN = (
    rf"{_START}(?<!\\)((?:{_KEY_CHARACTER}{{40,}}+{_KEY_GAP})++(?:\S{{0,39}}?{_KEY_GAP}-----END {_KEY_LABEL})?)"
)
_USERINFO = r'(?:(?!:\\?/\\?/)[^\s"`])'
# A password may hold an @, so it runs to the last one, unless an earlier one is plainly followed by the host.
_URL_PASSWORD = (
    r':\\?/\\?/[^\s:/?#"\[]*+:(?!\d{1,5}(?:\\?/|[?#,)]))'
    rf"({_USERINFO}+?(?=@[\w-]++[.:][\w.:-]++[/?,])|{_USERINFO}+(?=@[\w\[$<{{]))"
)
_BEARER = (
    rf"(?i){_START}(?:bearer|authorization\W{{1,6}}(?:basic|token))(?:[ \t]{{1,8}}|%20)((?:{_DOTTED}|[~+/]){{8,}}=*)"
)
_SLACK_WEBHOOK = r"((?:https?:\\?/\\?/)?hooks\.slack\.com\\?/(?:services|workflows|triggers)(?:\\?/[A-Za-z0-9]+){3,})"


def _aws_secret_keys(text: str) -> _Spans:
    for match in _re(rf"{_START}(?<![+/\\]){_BASE64}{{40}}(?!{_BASE64}|=)").finditer(text):
        is_announced = _re("(?i:secret|aws)|AKIA|ASIA").search(text, max(0, match.start() - 80), match.start())
        if is_announced and match[0].lower() != match[0] != match[0].upper() and not _is_words(match[0]):
            yield match.span()


_CODE_GAP = r"(?:[-\s]|\\[rn]){0,8}+"
_BARE_CODE = (
    rf"(?={_ALNUM}{{4}}{_CODE_GAP}{_ALNUM}{{4}}){_START}(?=((?:{_ALNUM}{{4}}{_CODE_GAP}){{13}}{_ALNUM}{{4}}){_END})"
)
# 53 characters reach into the last group even if a few were dropped; the second form is a code that was cut off.
_PREFIXED_CODE = (
    rf"(?i){_START}(?=(memseal(?! recovery| code)(?:{_CODE_GAP}{_ALNUM}){{53}}{_ALNUM}*+(?:-{_ALNUM}{{1,9}}){{0,14}}))"
)
_CUT_OFF_CODE = rf"(?i){_START}(memseal(?:-{_ALNUM}{{1,9}}){{6,}})"


def _is_recovery_code(code: str) -> bool:
    if _re("(?i)(?:[0-9A-HJKMNP-TV-Z]{4}-){13}[0-9A-HJKMNP-TV-Z]{4}").fullmatch(code):
        return True
    crockford = str.maketrans("ABCDEFGHJKMNPQRSTVWXYZOILU", "abcdefghijklmnopqrstuv011r")
    raw = int(_re(_CODE_GAP).sub("", code).upper().translate(crockford), 32).to_bytes(35)
    return hashlib.sha256(b"memseal recovery code" + raw[:32]).digest()[:3] == raw[32:]


def _has_code_shape(code: str) -> bool:
    groups = _re(r"[-\s]|\\[rn]").sub(" ", code[len("memseal") :]).split()
    is_regular = sum(len(group) % 4 > 0 for group in groups) <= max(1, len(groups) // 4)
    return is_regular and (code.count("-") > 12 or bool(_re(r"(?i)[a-z]\d|\d[a-z]").search(code)))


_CARD_LAYOUTS = (r"\d{13,19}", r"\d{4} \d{6} \d{4,5}", r"(?:\d{4} ){3}\d{3,4}", r"(?:\d{4} ){4}\d{3}")
_CARD_ISSUERS = (
    r"4\d{12}|(?:4\d|35|6[245])\d{14}(?:\d{3})?|6011\d{12}(?:\d{3})?|3[47]\d{13}|3[0689]\d{12}"
    r"|(?:5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}"
)
_SSN = rf"{_NUMBER_START}(?<!\d-)(?!000|666|9)(\d{{3}}([- ])(?!00)\d\d\2(?!0000)\d{{4}}){_NUMBER_END}(?!-\d)"
_NAMED_SSN = (
    rf"(?i){_START}(?:ssn|social.security)(?![a-z])[^\d\n]{{0,24}}(\d{{3}}[-. ]?\d\d[-. ]?\d{{4}}){_NUMBER_END}"
)
_IBAN_LENGTHS = (
    "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BI27 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DJ27 DK18 DO28 EE20 EG29 "
    "ES24 FI18 FK18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HN28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30 KW30 KZ20 "
    "LB28 LC32 LI21 LT20 LU20 LV21 LY25 MC27 MD24 ME22 MK19 MN20 MR27 MT31 MU30 NI28 NL18 NO15 OM23 PK24 PL28 PS29 "
    "PT25 QA29 RO24 RS22 RU33 SA24 SC31 SD18 SE24 SI19 SK24 SM27 SO23 ST25 SV28 TL23 TN24 TR26 UA29 VA22 VG24 XK20 YE30"
)


def _is_card(number: str) -> bool:
    digits = _re(r"\D").sub("", number)
    luhn = (sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits)))
    return bool(_re(_CARD_ISSUERS).fullmatch(digits)) and sum(luhn) % 10 == 0


def _cards(text: str) -> _Spans:
    # Candidates overlap, as a card may stand right beside an order number or its expiry date.
    for layout in _CARD_LAYOUTS if _re(r"\d{4}\D?\d{4}").search(text) else ():
        number = layout.replace(" ", r"[- \xa0]")
        yield from _finder(rf"{_NUMBER_START}(?=({number}){_NUMBER_END})", _is_card)(text)


def _ibans(text: str) -> _Spans:
    for head in _re(rf"(?=..\d){_START}([A-Za-z]{{2}})\d\d").finditer(text):
        length = _IBAN_LENGTHS.partition(head[1].upper())[2][:2]
        if length and (rest := _re(rf"(?:[- \xa0]?{_ALNUM}){{{int(length) - 4}}}{_END}").match(text, head.end())):
            digits = "".join(str(int(character, 36)) for character in rest[0] + head[0] if character.isalnum())
            is_prose = sum(map(str.isdigit, rest[0])) < 8  # one in 97 passes the check, as in "be12abc is fixed now"
            if int(digits) % 97 == 1 and not is_prose and not _is_hex_id(text, head.start(), rest.end()):
                yield head.start(), rest.end()


def _is_hex_id(text: str, start: int, end: int) -> bool:
    """AD, AE, BA, BE, DE and EE are hex too. Their accounts are digits, which the rest of a hash seldom is."""
    uuids = _re(rf"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}").finditer(text, max(0, start - 36), start + 36)
    is_hash = _re(rf"(?i)(?=..\d*+[a-f]){_HEX}+").fullmatch(text[start:end])
    return bool(is_hash) or any(uuid.start() <= start < uuid.end() for uuid in uuids)


_CJK_PASSWORDS = "密码 密碼 口令 パスワード 暗証番号 비밀번호 패스워드 암호"
_CJK_SECRETS = "密钥 密鑰 金鑰 令牌 トークン シークレット apiキー 토큰"
_PASSWORD = rf"pass(?:word|wd|phrase|code)|(?<![a-z])pwd|(?<=[a-z][_-])pass|{_CJK_PASSWORDS.replace(' ', '|')}"
_SECRET = (
    r"(?:api|access|secret|private|account|auth|encryption|signing|master)[ _-]?key|secret|token|credentials?|"
    + _CJK_SECRETS.replace(" ", "|")
)
_VARIANT = r"(?:[_-]?(?:\d{1,2}|prod(?:uction)?|dev|staging|test|live|old|new|base|value|confirm(?:ation)?)){0,2}"
_CLOSERS, _SPACE = r"""(?:\\{0,3}["'`]|[*_\]]){0,4}""", r"[ \t\xa0\u3000]"
_SIGN = r"(?:=>|:=|={1,3}|[:\uff1a\uff1d]|%3[AD])"
_VERB = (
    r"(?:is|was|to|are|were|(?:will|should|must) be)(?: (?:now|still|just|(?:changed|reset|set) to))?(?::|(?![\w'-]))"
)
_CHANGED = "(?: has been| will be)?(?: changed| reset| set)?"
_CHANGE = r"(?i)\b(?:(?:re)?set|chang|updat|rotat|switch|default)"
_TOPIC = r" (?:for|of|to|on|in|at|I|we)(?: \S{1,64}+(?<![.!?])){0,6}?"
_BEFORE_VALUE = rf"""(?:[*_]{{1,3}}(?={_SPACE}))?{_SPACE}*+(?:[bru\[](?=["']))?"""
# What may stand between a keyword and its value: a sign or verb, "for admin is", a CJK particle, YAML or a type.
_STATED_LINKS = (
    rf"{_CLOSERS}(?:{_SPACE}*+{_SIGN}|{_CHANGED} {_VERB}|['\u2019]s ){_BEFORE_VALUE}",
    (
        rf"{_CLOSERS}(?:{_TOPIC}(?: {_VERB}| \S{{1,64}}:(?=\s)| =)"
        rf"| ?\([^()\n]{{1,40}}\)(?::| {_VERB})){_BEFORE_VALUE}"
    ),
    rf"{_SPACE}?(?:[就改设設]?[是为為成]|[はが은는이가]){_SPACE}?[:\uff1a、]?{_SPACE}*+",
    r": ?\w{1,16} = |:(?: [|>]-?)?\r?\n\s{0,40}+(?=\S{1,256}+(?<!:)(?:\r?\n|\Z))(?!\w+=)",
    # A `name` with its `value`, an XML element, and the two arguments of a call.
    rf"{_CLOSERS},?\s{{1,40}}+{_CLOSERS}value{_CLOSERS} ?{_SIGN}{_BEFORE_VALUE}",
    r""">(?=[^<\s]{1,256}+</)|["'], ?(?=["'][^"'\n]{1,256}+["']\))""",
)
_LOOSE_LINKS = (
    _SPACE,
    rf"{_CLOSERS}{_SPACE}(?:-+>?|[\u2013\u2014\u2192]|from){_BEFORE_VALUE}",
    rf"{_CLOSERS}(?::| {_VERB})[*_]{{0,3}}\s{{1,40}}+(?:```\w{{0,12}}\s{{1,40}}+)?",
)
_NEXT_VALUE = rf"{_CLOSERS}(?:,? and |, ?| to )"
_QUOTED_VALUE = (
    r'\\{1,3}"((?:(?!\\{1,3}").){1,256}+)\\{1,3}"|"((?:[^"\\\n]|\\.){1,256}+)"'
    r"|'([^'\n]{1,256}+)'|`([^`\n]{1,256}+)`|[“\u2018「『]([^”\u2019」』\n]{1,256}+)[”\u2019」』]"
)
_VALUE_CHARACTER = r"""(?!\\+["nr]|'[,)}\]]|</)[^\s"`\xa0\u2014-\u201f\u2026\u2e80-\ud7ff\uff00-\uffef]"""
_CLOSING_PUNCTUATION = ".,;:)]}>'*_"
_NEXT_PARAMETER = r"[&;,](?:[A-Za-z_][\w.-]{0,30}|User I[Dd])=|%26"
_NOT_A_SECRET = (
    r"(?:https?|s3|gs|file|op)://|[~.]{0,2}/[a-z_.-]+/|pk_(?:live|test)_|ssh-|\d{4}-\d\d-\d\d(?:$|T)|v?\d+(?:\.\d+){2,3}(?::\d+)?$"
    r"|\d+[-+ ]?(?:bit|byte|char|character|digit|min|minute|hour|day|month|year)s?\b|\d{1,3}(?:[.,:]\d+)*%?$"
    r"|(?i:(?:aes|rsa|ed|ecdsa|chacha|[hre]s)-?\d{2,5}(?:-(?:gcm|cbc|ctr|poly1305))?$)"
    r"|[\w.-]+\.(?:pem|key|p12|pfx|jks|json|ya?ml|toml|env|txt)$"
    r"|(?:[a-z_]{3,}|[a-z]\w+\.[\w.]+)[(\[][\w.()\[\]:-]*$"
)


def _is_secret(value: str, shortest: int) -> bool:
    is_harmless = _is_placeholder(value) or _re(_NOT_A_SECRET).match(value) or _is_words(value.rstrip("!?"))
    return len(value) >= shortest and not is_harmless


def _value_at(text: str, position: int, is_parameter: bool, accept: Callable[[str], bool]) -> tuple[int, int] | None:
    quoted = _re(_QUOTED_VALUE).match(text, position)
    if quoted and quoted.lastindex:
        is_sentence = quoted[quoted.lastindex].count(" ") > 5 or quoted[quoted.lastindex][0] in " ,)"
        return quoted.span(quoted.lastindex) if not is_sentence and accept(quoted[quoted.lastindex]) else None
    stop = f"(?!{_NEXT_PARAMETER})" if is_parameter else ""
    run = _re(rf"""(\\{{0,3}}["'`]{{1,3}}|\*\*|[*_](?=\S{{1,128}}[*_]{_END}))?+((?:{stop}{_VALUE_CHARACTER})+)""")
    # Judging only the head keeps a long run of harmless `token=token=...` linear.
    head = run.match(text, position, position + 128)
    whole = head and accept(head[2].rstrip(_CLOSING_PUNCTUATION)) and run.match(text, position)
    return (whole.start(2), whole.start(2) + len(whole[2].rstrip(_CLOSING_PUNCTUATION))) if whole else None


def _is_implied(value: str) -> bool:
    return _is_secret(value, 6) and bool(_re(r"(?=.*[A-Za-z])(?=.*[\d@$#])[^\s(\[=]+").fullmatch(value))


def _is_random_secret(value: str) -> bool:
    return _is_random(value) and _is_secret(value, 16)


def _keyword_values(keywords: str, shortest: int) -> Finder:
    # Without a sign or a verb, the value must speak for itself.
    is_evident = _is_implied if keywords == _PASSWORD else _is_random_secret

    def is_stated(value: str) -> bool:
        return _is_secret(value, shortest)

    def links(text: str, keyword: re.Match[str]) -> Iterator[tuple[str, Callable[[str], bool]]]:
        accept = is_evident if keyword["plural"] else is_stated
        yield from ((link, accept) for link in _STATED_LINKS)
        if _re(r"--[a-z-]*\Z").search(text, max(0, keyword.start() - 24), keyword.start()):
            yield " ", accept
        elif not keyword[0].isascii():
            yield " ?", is_stated
        yield from ((link, is_evident) for link in _LOOSE_LINKS)
        yield rf"\w{{1,32}}{_CLOSERS} ?{_SIGN} ?", _is_random_secret  # a name such as TOKEN_URL

    def find(text: str) -> _Spans:
        covered = 0
        for keyword in _re(f"(?i)(?:{keywords})(?:(?<![a-z])|(?P<plural>s)?{_VARIANT}(?![a-z]))").finditer(text):
            for pattern, accept in links(text, keyword):
                link = _re("(?i)" + pattern).match(text, keyword.end())
                if not link or link.end() < covered:
                    continue
                is_parameter = link[0].upper() in ("=", "%3D") and not keyword[0].isupper()
                # What a token is sent, copied or passed to is no secret; what it is changed to is.
                is_destination = link[0].lower().rstrip().endswith(" to") and not _re(_CHANGE).search(
                    text, max(0, keyword.start() - 60), link.end()
                )
                span = _value_at(text, link.end(), is_parameter, _is_random_secret if is_destination else accept)
                if not span:
                    continue
                is_list = keyword["plural"] or "from" in link[0].lower()
                while span:
                    yield span
                    covered = span[1]
                    more = _re(_NEXT_VALUE).match(text, covered) if is_list else None
                    span = _value_at(text, more.end(), False, is_evident) if more else None
                break

    return find


_LOGIN = (
    r"""(?:(?<!\S)(?:-u ?|--user[ =])["']?[\w.@-]{1,64}+:|(?<![\w:])\w{1,64}+:(?=[^\s@]{1,128}+@tcp\())"""
    r"""((?:(?!@tcp\()[^\s"'])+)"""
)
_SHORT_FOR_PASSWORD = rf"""(?i)(?<![a-z])(?:pass|pw)["']? ?[:=] ?["']?((?:(?![&,;']){_VALUE_CHARACTER})+)"""
_DIGITS = "0 1 2 3 4 5 6 7 8 9"
# A rule runs only if the lower-cased text holds one of its hints, so that plain prose meets almost no pattern.
_RULES: tuple[tuple[str, str, Finder], ...] = (
    ("private-key", "-----begin", _finder(_WHOLE_KEY, lambda block: not _is_words(block.split("-----")[2]))),
    ("private-key", "-----begin", _finder(_KEY_WITHOUT_END)),
    ("private-key", "-----end", _finder(_KEY_WITHOUT_BEGIN, lambda block: block.endswith("-----"))),
    *((name, prefixes.lower(), _issued_keys(prefixes, body)) for name, prefixes, body in _ISSUERS),
    ("slack-webhook", "hooks.slack.com", _finder(_SLACK_WEBHOOK)),
    ("telegram-token", ":a", _finder(rf"(?<!%)(?:{_START}|(?<=bot))(\d{{6,12}}:A[\w-]{{33,}})")),
    ("azure-key", "accountkey=", _finder(rf"(?i)AccountKey=({_BASE64}{{40,}}={{0,2}})")),
    ("aws-secret-key", "secret aws akia asia", _aws_secret_keys),
    ("jwt", "eyj", _finder(rf"{_START}(eyJ[\w-]{{7,}}(?:\.\.?[\w-]+)*)", lambda t: t.count(".") > 1 or ".eyJ" in t)),
    ("recovery-code", "memseal", _finder(_PREFIXED_CODE, _has_code_shape)),
    ("recovery-code", "memseal", _finder(_CUT_OFF_CODE, _has_code_shape)),
    ("recovery-code", _DIGITS + " -", _finder(_BARE_CODE, _is_recovery_code)),
    ("url-password", "@", _finder(_URL_PASSWORD, lambda password: not _is_placeholder(password))),
    ("bearer-token", "bearer authorization", _finder(_BEARER, lambda token: _is_secret(token, 8))),
    ("credit-card", _DIGITS, _cards),
    ("iban", _DIGITS, _ibans),
    ("ssn", _DIGITS, _finder(_SSN)),
    ("ssn", "ssn social", _finder(_NAMED_SSN)),
    ("password", "pass pwd " + _CJK_PASSWORDS, _keyword_values(_PASSWORD, shortest=4)),
    ("password", "-u @tcp(", _finder(_LOGIN, _is_implied)),
    ("password", "pass pw", _finder(_SHORT_FOR_PASSWORD, _is_implied)),
    ("secret", "key secret token credential " + _CJK_SECRETS, _keyword_values(_SECRET, shortest=6)),
)
_HINTS = tuple((hint, rank) for rank, (_, hints, _) in enumerate(_RULES) for hint in hints.split())

_PHONE = (
    rf"{_NUMBER_START}(?<![\w+][-/])(?!\d\d([-./])\d\d\1\d{{4}})"
    r"(?:\+(?!\d+\.\d+(?![.\d]))[1-9](?:[ .-]?\(\d{1,4}\)|[ .-]?\d){7,14}"
    r"|(?:1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}|0[1-9](?:\.\d\d){4}"
    rf"|(?:\(0[1-9]\d{{0,3}}\) ?|0[1-9]\d{{0,3}}[ /-])\d(?:[ -]?\d){{5,8}}){_NUMBER_END}(?!-\w)"
)


def _phones(text: str) -> _Spans:
    for match in _re(_PHONE).finditer(text):
        if match[0].startswith("+") or sum(map(str.isdigit, match[0])) >= 10:
            yield match.span()


def _emails(text: str) -> _Spans:
    letter = r"A-Za-z0-9\xc0-\u052f\u1e00-\u1fff"  # alphabets with spaces between words; CJK may touch an address
    name = rf"[{letter}](?:[{letter}_.%+-]|'(?=[{letter}]))*+"
    for match in _re(rf"(?:(?<=\\)[nrt])?+({name})(@(?:[{letter}-]++\.)+[^\W\d_]{{2,}}+)?").finditer(text):
        if match[2] and not _re(r":[\w~/]").match(text, match.end()):
            is_userinfo = _re(r"://[^\s/]*\Z").search(text, max(0, match.start() - 128), match.start())
            if not is_userinfo:
                yield match.start(1), match.end()


OPTIONAL_RULES: dict[str, Finder] = {"email": _emails, "phone": _phones}


def names_a_secret(key: str) -> bool:
    """Whether a field name, such as `db_password` or `apiKey`, says that its value is a secret."""
    words = _re("(?<=[a-z])(?=[A-Z])").sub("_", key.strip())
    return bool(_re(rf"(?i)(?:{_PASSWORD}|{_SECRET}){_VARIANT}\Z").search(words))


def mask(text: str, extra: Mapping[str, Finder] = MappingProxyType({})) -> Masked:
    """Mask what the built-in rules and the `extra` ones find.

    A finder is shown the stretches between masks, never a mask, and gives offsets into the stretch it was shown.
    """
    pieces = [text]
    if "[REDACTED:" in text:
        # Only known names count, or a secret dressed up as a mask would pass.
        names = sorted({name for name, _, _ in _RULES} | {*OPTIONAL_RULES, *extra})
        pieces = re.split(rf"(\[REDACTED:(?:{'|'.join(map(re.escape, names))})])", text)
    rules: list[str] = []
    pieces[::2] = [_mask_stretch(stretch, extra, rules, _MAX_PASSES) for stretch in pieces[::2]]
    return Masked("".join(pieces), tuple(rules))


def _mask_stretch(text: str, extra: Mapping[str, Finder], rules: list[str], passes: int) -> str:
    # A mask makes new word boundaries, so what is left is searched again. Text that keeps yielding secrets is
    # masked whole, which keeps the result both idempotent and linear.
    spans = _merged_spans(text, extra) if text else []
    if not spans:
        return text
    pieces, position = [], 0
    for start, end, name in spans if passes else [(0, len(text), spans[0][2])]:
        pieces += [_mask_stretch(text[position:start], extra, rules, passes - 1), f"[REDACTED:{name}]"]
        rules.append(name)
        position = end
    return "".join(pieces) + _mask_stretch(text[position:], extra, rules, passes - 1)


_COLOUR = r"(?:\x1b|\\(?:u001[bB]|x1[bB]|033|e))\[[\d;]{0,24}[mK]"


def _spans(text: str, extra: Mapping[str, Finder]) -> list[tuple[int, int, str]]:
    lowered = text.lower()
    hinted = [_RULES[rank] for rank in sorted({rank for hint, rank in _HINTS if hint in lowered})]
    finders = [(name, find) for name, _, find in hinted] + list(extra.items())
    return [(max(start, 0), min(end, len(text)), name) for name, find in finders for start, end in find(text)]


def _spans_in_colour(text: str, extra: Mapping[str, Finder]) -> list[tuple[int, int, str]]:
    """A terminal's colour code may stand between two words or in the middle of one, so it is read both ways."""
    blanked = _re(_COLOUR).sub(lambda code: " " * len(code[0]), text)
    kept = [i for i, (was, now) in enumerate(zip(text, blanked, strict=True)) if was == now]
    joined = _spans("".join(text[i] for i in kept), extra)
    return _spans(blanked, extra) + [
        (kept[start], kept[end - 1] + 1, name) for start, end, name in joined if start < end
    ]


def _merged_spans(text: str, extra: Mapping[str, Finder]) -> list[tuple[int, int, str]]:
    found = (_spans_in_colour if _re(_COLOUR).search(text) else _spans)(text, extra)
    merged: list[tuple[int, int, str]] = []
    for start, end, name in sorted(found, key=lambda span: span[0]):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1]), merged[-1][2]
        elif start < end:
            merged.append((start, end, name))
    return merged
