"""Passwords that well-known commands take with no keyword before them, as in `mysql -pSECRET`."""

from vault.masking.patterns import Rule, finder, is_placeholder
from vault.masking.references import is_reference

_NAME = r"(?<![\w.-])"
_OTHER_ARGUMENTS = r"(?: [^\s|;&]{1,200}+){0,16}?"
_VALUE = r"""["']?((?<=")[^"\n]{1,256}+|(?<=')[^'\n]{1,256}+|[^\s"'`|;&-][^\s"'`|;&]*+)"""
_OPTIONS_AND_FILE = (
    r"(?:[a-mo-zA-Z]{1,6} \S{1,200}+|(?=[a-zA-Z]{0,6}n)[a-zA-Z]{1,6})"  # with -n, htpasswd takes no file
)
_TAKES_DASH_P = r"(?:docker|podman|helm registry|az|oc) login|mongo(?:sh|dump|restore)?"


def _is_given(value: str) -> bool:
    return not (is_placeholder(value) or is_reference(value))


def _rule(hints: str, pattern: str) -> Rule:
    return Rule("password", hints, finder(pattern, _is_given))


RULES = (
    # With a space, mysql's -p asks for the password, and what follows is the database.
    _rule("mysql mariadb", rf"{_NAME}(?:mysql|mariadb)[a-z-]{{0,12}}{_OTHER_ARGUMENTS} -p(?!assword\b|ort\b){_VALUE}"),
    _rule("sshpass", rf"{_NAME}sshpass -p ?{_VALUE}"),
    _rule("login mongo", rf"{_NAME}(?:{_TAKES_DASH_P}){_OTHER_ARGUMENTS} -p (?!\d+:\d){_VALUE}"),
    _rule("redis-cli valkey-cli", rf"{_NAME}(?:redis|valkey)-cli{_OTHER_ARGUMENTS} -a {_VALUE}"),
    _rule("htpasswd", rf"{_NAME}htpasswd -(?=[a-zA-Z]{{0,6}}b){_OPTIONS_AND_FILE} \S{{1,64}}+ {_VALUE}"),
    _rule("sudo", rf"""{_NAME}echo {_VALUE}["']? ?\| ?sudo(?: -[a-zA-Z]{{1,4}})?? -[a-zA-Z]{{0,3}}S"""),
)
