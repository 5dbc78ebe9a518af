"""Credentials as they travel in a request: a password in an address, and a bearer token."""

from vault.masking.passwords import is_secret
from vault.masking.patterns import DOTTED, START, Rule, finder, is_placeholder
from vault.masking.references import is_variable

_USERINFO = r'(?:(?!:\\?/\\?/)[^\s"`])'
_FORM = r"(?i:user(?:name)?:pass(?:word)?)@[\w.-]++(?![^\s\"`]{0,256}@)"  # both parts only say what goes there
# A password may hold an @, so it runs to the last one, unless an earlier one is plainly followed by the host.
_URL_PASSWORD = (
    rf":\\?/\\?/(?!{_FORM})"
    r'[^\s:/?#"\[]*+:(?!\d{1,5}(?:\\?/|[?#,)]))'
    rf"({_USERINFO}+?(?=@[\w-]++[.:][\w.:-]++[/?,])|{_USERINFO}+(?=@[\w\[$<{{]))"
)
_BEARER = (
    rf"(?i){START}(?:bearer|authorization\W{{1,6}}(?:basic|token))(?:[ \t]{{1,8}}|%20)((?:{DOTTED}|[~+/]){{8,}}=*)"
)


RULES = (
    Rule("url-password", "@", finder(_URL_PASSWORD, lambda value: not (is_placeholder(value) or is_variable(value)))),
    Rule("bearer-token", "bearer authorization", finder(_BEARER, lambda token: is_secret(token, 8))),
)
