"""Email addresses and phone numbers, which are masked only if the policy says so."""

from vault.masking.patterns import NUMBER_END, NUMBER_START, Finder, Spans, regex

_PHONE = (
    rf"{NUMBER_START}(?<![\w+][-/])(?!\d\d([-./])\d\d\1\d{{4}})"
    r"(?:\+(?!\d+\.\d+(?![.\d]))[1-9](?:[ .-]?\(\d{1,4}\)|[ .-]?\d){7,14}"
    r"|(?:1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}|0[1-9](?:\.\d\d){4}"
    rf"|(?:\(0[1-9]\d{{0,3}}\) ?|0[1-9]\d{{0,3}}[ /-])\d(?:[ -]?\d){{5,8}}){NUMBER_END}(?!-\w)"
)


def _phones(text: str) -> Spans:
    for match in regex(_PHONE).finditer(text):
        if match[0].startswith("+") or sum(map(str.isdigit, match[0])) >= 10:
            yield match.span()


def _emails(text: str) -> Spans:
    letter = r"A-Za-z0-9\xc0-\u052f\u1e00-\u1fff"  # alphabets with spaces between words; CJK may touch an address
    name = rf"[{letter}](?:[{letter}_.%+-]|'(?=[{letter}]))*+"
    for match in regex(rf"(?:(?<=\\)[nrt])?+({name})(@(?:[{letter}-]++\.)+[^\W\d_]{{2,}}+)?").finditer(text):
        if match[2] and not regex(r":[\w~/]").match(text, match.end()):
            is_userinfo = regex(r"://[^\s/]*\Z").search(text, max(0, match.start() - 128), match.start())
            if not is_userinfo:
                yield match.start(1), match.end()


OPTIONAL_RULES: dict[str, Finder] = {"email": _emails, "phone": _phones}
