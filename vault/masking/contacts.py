"""What is masked only if the policy names it: email addresses, phone numbers and national ids."""

from vault.masking import national_ids, phones
from vault.masking.patterns import Finder, Spans, regex


def _emails(text: str) -> Spans:
    letter = r"A-Za-z0-9\xc0-\u052f\u1e00-\u1fff"  # alphabets with spaces between words; CJK may touch an address
    name = rf"[{letter}](?:[{letter}_.%+-]|'(?=[{letter}]))*+"
    for match in regex(rf"(?:(?<=\\)[nrt])?+({name})(@(?:[{letter}-]++\.)+[^\W\d_]{{2,}}+)?").finditer(text):
        if match[2] and not regex(r":[\w~/]").match(text, match.end()):
            is_userinfo = regex(r"://[^\s/]*\Z").search(text, max(0, match.start() - 128), match.start())
            if not is_userinfo:
                yield match.start(1), match.end()


OPTIONAL_RULES: dict[str, Finder] = {"email": _emails, "phone": phones.find, **national_ids.FINDERS}
