"""Values that a keyword announces, as in `password: ...` or "the API key is ..."."""

import re
from collections.abc import Callable, Iterator

from vault.masking.lists import also_in_lists
from vault.masking.patterns import END, Finder, Rule, Spans, finder, is_placeholder, is_random, is_words, regex
from vault.masking.references import is_hashtag, is_inside_a_reference, is_reference

_CJK_PASSWORDS = "密码 密碼 口令 パスワード 暗証番号 비밀번호 패스워드 암호"
_CJK_SECRETS = "密钥 密鑰 金鑰 令牌 トークン シークレット apiキー 토큰"
_PASSWORD = rf"pass(?:word|wd|phrase|code)|(?<![a-z])pwd|(?<=[a-z][_-])pass|{_CJK_PASSWORDS.replace(' ', '|')}"
_SECRET = (
    r"(?:api|access|secret|private|account|auth|encryption|signing|master)[ _-]?key|secret|token|credentials?|"
    + _CJK_SECRETS.replace(" ", "|")
)
_MAY_NAME_A_PASSWORD = f"pass(?:word|wd|phrase|code)|pwd|[_-]pass|{_CJK_PASSWORDS.replace(' ', '|')}"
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
    rf"{_CLOSERS}{_SPACE}(?:-+>?|[>\u2013\u2014\u2192]|from){_BEFORE_VALUE}",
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
    r"(?:https?|s3|gs|file|op)://|[~.]{0,2}/[a-z_.-]+/|pk_(?:live|test)_|ssh-|\d{4}-\d\d-\d\d(?:$|T)"
    r"|(?:[v^~]|[<>]=?)?\d+(?:\.\d+){2,3}(?::\d+)?$"
    r"|\d+[-+ ]?(?:bit|byte|char|character|digit|min|minute|hour|day|month|year)s?\b|\d{1,3}(?:[.,:]\d+)*%?$"
    r"|(?i:(?:aes|rsa|ed|ecdsa|chacha|[hre]s)-?\d{2,5}(?:-(?:gcm|cbc|ctr|poly1305))?$)"
    r"|[\w.-]+\.(?:pem|key|p12|pfx|jks|json|ya?ml|toml|env|txt)$"
    r"|(?:[a-z_]{3,}|[a-z]\w+\.[\w.]+)[(\[][\w.()\[\]:-]*$"
)


def is_secret(value: str, shortest: int) -> bool:
    is_harmless = is_placeholder(value) or regex(_NOT_A_SECRET).match(value) or is_words(value.rstrip("!?"))
    return len(value) >= shortest and not is_harmless and not is_reference(value)


def _value_at(text: str, position: int, is_parameter: bool, accept: Callable[[str], bool]) -> tuple[int, int] | None:
    quoted = regex(_QUOTED_VALUE).match(text, position)
    if quoted and quoted.lastindex:
        is_sentence = quoted[quoted.lastindex].count(" ") > 5 or quoted[quoted.lastindex][0] in " ,)"
        return quoted.span(quoted.lastindex) if not is_sentence and accept(quoted[quoted.lastindex]) else None
    stop = f"(?!{_NEXT_PARAMETER})" if is_parameter else ""
    run = regex(rf"""(\\{{0,3}}["'`]{{1,3}}|\*\*|[*_](?=\S{{1,128}}[*_]{END}))?+((?:{stop}{_VALUE_CHARACTER})+)""")
    # Judging only the head keeps a long run of harmless `token=token=...` linear.
    head = run.match(text, position, position + 128)
    whole = head and accept(head[2].rstrip(_CLOSING_PUNCTUATION)) and run.match(text, position)
    return (whole.start(2), whole.start(2) + len(whole[2].rstrip(_CLOSING_PUNCTUATION))) if whole else None


def _is_implied(value: str) -> bool:
    return is_secret(value, 6) and bool(regex(r"(?=.*[A-Za-z])(?=.*[\d@$#])[^\s(\[=]+").fullmatch(value))


def _is_evident_password(value: str) -> bool:
    return _is_implied(value) and not is_hashtag(value)


def _is_login(password: str) -> bool:
    """`-u` also takes an address, whose scheme then looks like a user's name."""
    return _is_implied(password) and not regex(r"//[\w.-]+(?::\d+)?(?:/[a-z/._-]*)?").fullmatch(password)


def _is_random_secret(value: str) -> bool:
    return is_random(value) and is_secret(value, 16)


def _keyword_values(keywords: str, shortest: int) -> Finder:
    # Without a sign or a verb, the value must speak for itself.
    is_evident = _is_evident_password if keywords == _PASSWORD else _is_random_secret

    def is_stated(value: str) -> bool:
        return is_secret(value, shortest)

    def links(text: str, keyword: re.Match[str]) -> Iterator[tuple[str, Callable[[str], bool]]]:
        accept = is_evident if keyword["plural"] else is_stated
        yield from ((link, accept) for link in _STATED_LINKS)
        if regex(r"--[a-z-]*\Z").search(text, max(0, keyword.start() - 24), keyword.start()):
            yield " ", accept
        elif not keyword[0].isascii():
            yield " ?", is_stated
        yield from ((link, is_evident) for link in _LOOSE_LINKS)
        yield rf"\w{{1,32}}{_CLOSERS} ?{_SIGN} ?", _is_random_secret  # a name such as TOKEN_URL

    def find(text: str) -> Spans:
        covered = 0
        for keyword in regex(f"(?i)(?:{keywords})(?:(?<![a-z])|(?P<plural>s)?{_VARIANT}(?![a-z]))").finditer(text):
            if is_inside_a_reference(text, *keyword.span()):
                continue
            for pattern, accept in links(text, keyword):
                link = regex("(?i)" + pattern).match(text, keyword.end())
                if not link or link.end() < covered:
                    continue
                is_parameter = link[0].upper() in ("=", "%3D") and not keyword[0].isupper()
                # What a token is sent, copied or passed to is no secret; what it is changed to is.
                is_destination = link[0].lower().rstrip().endswith(" to") and not regex(_CHANGE).search(
                    text, max(0, keyword.start() - 60), link.end()
                )
                span = _value_at(text, link.end(), is_parameter, _is_random_secret if is_destination else accept)
                if not span:
                    continue
                is_list = keyword["plural"] or "from" in link[0].lower()
                while span:
                    yield span
                    covered = span[1]
                    more = regex(_NEXT_VALUE).match(text, covered) if is_list else None
                    span = _value_at(text, more.end(), False, is_evident) if more else None
                break

    return also_in_lists(find, keywords)


_LOGIN = (
    r"""(?:(?<!\S)(?:-u ?|--user[ =])["']?[\w.@-]{1,64}+:|(?<![\w:])\w{1,64}+:(?=[^\s@]{1,128}+@tcp\())"""
    r"""((?:(?!@tcp\()[^\s"'])+)"""
)
_SHORT_FOR_PASSWORD = rf"""(?i)(?<![a-z])(?:pass|pw)["']? ?[:=] ?["']?((?:(?![&,;']){_VALUE_CHARACTER})+)"""


def names_a_secret(key: str) -> bool:
    """Whether a field name, such as `db_password` or `apiKey`, says that its value is a secret."""
    words = regex("(?<=[a-z])(?=[A-Z])").sub("_", key.strip())
    return bool(regex(rf"(?i)(?:{_PASSWORD}|{_SECRET}){_VARIANT}\Z").search(words))


RULES = (
    Rule("password", "pass pwd " + _CJK_PASSWORDS, _keyword_values(_PASSWORD, shortest=4), needs=_MAY_NAME_A_PASSWORD),
    Rule("password", "-u @tcp(", finder(_LOGIN, _is_login), needs=r"(?:^|[\s\v])(?:-u|--user)|@tcp\("),
    Rule("password", "pass pw", finder(_SHORT_FOR_PASSWORD, _is_implied)),
    Rule("secret", "key secret token credential " + _CJK_SECRETS, _keyword_values(_SECRET, shortest=6), needs=_SECRET),
)
