"""Passwords that well-known commands take with no keyword before them, as in `mysql -pSECRET`."""

from vault.masking.patterns import Rule, Spans, finder, is_placeholder, regex
from vault.masking.references import is_reference

_GAP = r"(?:[ \t]|\\\r?\n){1,20}+"
_QUOTED = r""""[^"\n]{0,256}+"|'[^'\n]{0,256}+'"""
_WORD = rf"""(?:{_QUOTED}|[^\s"'|;&\\-](?:{_QUOTED}|[^\s"'|;&]){{0,200}}+)"""
_OPTIONS = rf"""(?:{_GAP}-(?:{_QUOTED}|[^\s"'|;&]){{1,200}}+(?:{_GAP}{_WORD})?+){{0,16}}?"""
_SUBJECT_AND_OPTIONS = rf"(?:{_GAP}{_WORD})?+{_OPTIONS}"  # a database or a registry may come first
_VALUE = r"""["']?((?<=")[^"\n]{1,256}+|(?<=')[^'\n]{1,256}+|[^\s"'`|;&<>()-][^\s"'`|;&]*+)"""
_NO_PASSWORD = r"\W*|\$\d|(?:[\d.-]+:){1,2}[\d-]+(?:/\w+)?"  # the last is a mapping of ports
_MYSQL = "(?:mysql|mariadb)[a-z-]{0,12}"
_TAKES_DASH_P = "(?:docker|podman|helm registry|az|oc) login|mongo(?:sh|dump|restore)?"


def _command(names: str) -> str:
    """Not the same word as the name of a folder or a container."""
    return rf"(?:(?<![\w./\\-])|(?<=bin[/\\])|(?<=\./))(?<!--name[ =])(?:{names})(?:\.exe)?"


def _is_given(value: str) -> bool:
    return not (regex(_NO_PASSWORD).fullmatch(value) or is_placeholder(value) or is_reference(value))


def _of_htpasswd(text: str) -> Spans:
    """With -b it takes a file, a user and the password. With -n as well, there is no file."""
    options = rf"((?:{_GAP}-[a-zA-Z0-9]{{1,8}}+(?:(?<=[Cr]){_GAP}\d{{1,9}})?+){{1,8}}+)"
    for command in regex(_command("htpasswd") + options).finditer(text):
        before = f"{_GAP}{_WORD}" * (1 if "n" in command[1] else 2)
        password = regex(f"{before}{_GAP}{_VALUE}").match(text, command.end())
        if "b" in command[1] and password and _is_given(password[1]):
            yield password.span(1)


def _rule(hints: str, pattern: str) -> Rule:
    return Rule("password", hints, finder(pattern, _is_given))


RULES = (
    # With a space, mysql's -p asks for the password, and what follows is the database.
    _rule("mysql mariadb", rf"{_command(_MYSQL)}{_SUBJECT_AND_OPTIONS}{_GAP}-p(?!assword\b|ort\b){_VALUE}"),
    _rule("sshpass", rf"{_command('sshpass')}{_GAP}-p(?:{_GAP})?{_VALUE}"),
    _rule("login mongo", rf"{_command(_TAKES_DASH_P)}{_SUBJECT_AND_OPTIONS}{_GAP}-p{_GAP}{_VALUE}"),
    _rule("redis-cli valkey-cli", rf"{_command('redis-cli|valkey-cli')}{_OPTIONS}{_GAP}(?:-a|--pass){_GAP}{_VALUE}"),
    _rule(
        "sudo", rf"""{_command("echo")}(?: -[ne])? {_VALUE}["']? ?\| ?sudo(?: -[a-zA-Z]{{1,4}})?? -[a-zA-Z]{{0,3}}S"""
    ),
    Rule("password", "htpasswd", _of_htpasswd),
)
