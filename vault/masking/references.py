"""Values that say where a secret is, and are none themselves: variables, look-ups, names and commands.

Each test is of the whole value, so a secret that is joined to a reference, as its default, is still masked.
A value arrives without its closing punctuation: `os.getenv('KEY')` as `os.getenv('KEY`.
"""

from itertools import pairwise

from vault.masking.patterns import is_words, regex

_LONGEST = 200
_VARIABLE = r"[A-Z_][A-Z\d_]*"
_ENVIRONMENT = r"(?:[\w$]+(?:\.|::))*(?:\$?_?(?i:env|environ|getenv)|GetEnvironmentVariable)"
_SYNTAXES = (
    rf"{_ENVIRONMENT}(?:\.|(?:\.get|\.fetch|::var)?[(\[]'?){_VARIABLE}!?",
    # What follows the colon in the shell's `${TOKEN:-${OTHER:-$THIRD}}`.
    rf"[-=+?]?(?:\$\{{[A-Za-z_]\w*:?[-=+?]?)+(?:\${_VARIABLE})?",
    rf"[-=+?]\$(?:{_VARIABLE}|\([a-z]+)",
    # A secret's address at AWS and at Google Cloud.
    r"arn:aws[a-z-]*:[a-z\d-]+:[a-z\d-]*:\d*:[\w/:+.@*-]+",
    r"projects/[\w-]+/(?:secrets|locations)/[\w/-]+",
    # YAML's tags for a value that is kept elsewhere.
    r"!(?:Ref|Sub|GetAtt|ImportValue|ENV|secret|vault|include)",
    # A type, as in `secret: Uint8Array`.
    r"(?i:u?int|float|bytes)(?:8|16|32|64|128|256)(?:Array|_t)?",
)
# Make's `$(NAME)`, Ruby's `#{name}`, Python's `{config.name}` and `%s`, and a manual's `[YOUR-PASSWORD]`.
_BLANK = rf"\$\({_VARIABLE}\)?|#\{{[a-z_][\w.]*\}}?|\{{[a-z_]\w*(?:\.\w+)+\}}?|%s|\[[A-Z_-]+\]"
# Products and standards with a digit in their name, which count as words. No shape tells `auth0` from `hunter2`.
_TERM = (
    r"s3|r2|d1|b2|ec2|db2|k[38]s|e2e|b2[bc]|m2m|n8n|i18n|auth0|mem0|oauth[12]|route53|neo4j|web3|boto3|sqlite3|pop3"
    r"|ipv[46]|x509|pkcs\d\d?|p12|ed25519|x25519|[hre]s(?:256|384|512)|[om]365|office365|gpt\d|ga4|uuid[1-7]|[23]fa|v\d"
)
_NOUN = r"(?:key|apikey|secret|token|password|passwd|passphrase|pass|pwd|credential|cred|pat|dsn)s?"
_STAGE = r"prod|production|dev|staging|test|live|old|new|id|name|file|path|arn|v\d"
_OBJECT = r"self|this|env|secrets|vars?|local|data|module|settings|config|cfg|options|opts|args|props|params|ctx|req"
_DOLLAR_FOR_AN_S = r"\$(?:uper|ec[ur]|trong|afe|imple)"


def is_reference(value: str) -> bool:
    if len(value) > _LONGEST:
        return False
    if " " in value:
        return _is_command(value) or _is_template(value)
    dotted = regex(r"[?!]\.|->").sub(".", value)  # as other languages write it
    if any(regex(syntax).fullmatch(dotted) for syntax in (*_SYNTAXES, _BLANK)):
        return True
    return any(test(dotted) for test in (_is_name, _is_look_up, _is_call, _is_template, _is_end_of_a_link))


def is_variable(value: str) -> bool:
    """The narrower test for a URL, where even plain words are taken for the password."""
    if len(value) > _LONGEST:
        return False
    is_marked = regex(r"\$\w+|[A-Z\d_]+_(?:PASSWORD|PASS|TOKEN)").fullmatch(value) and _is_name(value)
    return bool(is_marked or regex(_BLANK).fullmatch(value))


def is_inside_a_reference(text: str, start: int, end: int) -> bool:
    """Whether this keyword announces nothing: that of an AWS address, or of the shell's `${TOKEN:?message}`."""
    before = text[max(0, start - 64) : start]
    if text.startswith(":?", end):
        return bool(regex(r"\$\{\w*\Z").search(before))
    return bool(regex(r":secretsmanager:[^\s:]*:[^\s:]*:\Z").search(before))


def is_hashtag(value: str) -> bool:
    return bool(regex(r"#[a-z][a-z\d/_-]*").fullmatch(value)) and all(map(_is_word, _parts(value)))


def _parts(name: str) -> list[str]:
    return regex(r"[A-Za-z\d]+").findall(regex(r"\B(?=[A-Z][a-z]{2})|(?<=[a-z])(?=[A-Z]\d)").sub("_", name))


def _is_word(part: str) -> bool:
    return is_words(part) or bool(regex(f"(?i){_TERM}").fullmatch(part))


def _reads_as_words(parts: list[str]) -> bool:
    """Together as well, since a random key falls into short pieces that each could be a word."""
    return all(map(_is_word, parts)) and is_words("_".join(filter(str.isalpha, parts)))


def _is_numbered_word(part: str) -> bool:
    return _is_word(part) or is_words(regex(r"\d\d?\Z").sub("", part))


def _is_name(value: str) -> bool:
    """Whether this names a variable, a function or a stored secret, although it has a digit or a sign in it."""
    if not regex(rf"(?!{_DOLLAR_FOR_AN_S})\$?[A-Za-z_][\w./:()\[\]-]*").fullmatch(value):
        return False
    parts = _parts(value)
    is_like_a_password = value.isalnum() and value[0].isupper() and not value.isalpha()  # as `Web3Pass` is
    if len(parts) < 2 or is_like_a_password:
        return False
    if all(map(_is_word, parts)) and regex(f"(?i){_NOUN}").fullmatch(parts[-1]):
        return True
    if _reads_as_words(parts):
        return any(regex(f"(?i){_NOUN}|{_OBJECT}").fullmatch(part) for part in parts)
    return all(map(_is_numbered_word, parts)) and _is_written_as_code(value)


def _is_written_as_code(name: str) -> bool:
    """`NODE1_TOKEN`, `API_KEY_2` and `self.token2` are, but `hunter2-secret` and `TOP_SECRET_1` are passwords."""
    if regex(_VARIABLE).fullmatch(name):
        return bool(regex(rf"(?i)\w+_(?:{_NOUN}(?:_(?:{_STAGE}))?|(?:key|token)_?\d)").fullmatch(name))
    return bool(regex(rf"\$?(?:{_OBJECT})\.[\w.]+").fullmatch(name))


def _is_look_up(value: str) -> bool:
    """A call or an index with a quoted argument, which is judged alone: `SecretStr('...')` holds the secret itself."""
    call = regex(r"(\$?[\w.:]+)[(\[]'([\w./-]+)").fullmatch(value)
    if not call or not (is_words(call[1]) or _is_name(call[1])):
        return False
    return _is_name(call[2]) or (call[2].islower() and is_words(call[2]))


def _is_call(value: str) -> bool:
    """A call whose arguments are no more than sizes and names, as in `randomBytes(32).toString('hex')`."""
    if not regex(r"[a-z][\w.]{3,}\([\w.()]*(?:(?<=\()'[a-z]+)?").fullmatch(value):
        return False
    return _reads_as_words(_parts(regex(r"\(\d{1,3}\b").sub("(", value)))


def _is_command(value: str) -> bool:
    """A program's name, then arguments that a passphrase would not have, none of which could be a secret."""
    words = value.split()
    has_syntax = any(regex(r"""--?[A-Za-z]|["'|<]|[~.]{0,2}/\w|\$[A-Z{(]""").match(word) for word in words[1:])
    if not has_syntax or not regex(r"[a-z./][\w./-]*").fullmatch(words[0]):
        return False
    return all(_is_plain_argument(word, before) for before, word in pairwise(["", *words]))


def _is_plain_argument(argument: str, before: str) -> bool:
    bare = argument.strip("\"'").lstrip("-")
    is_blank = bool(regex(rf"\${_VARIABLE}|\$\{{\w+\}}|<[\w-]+>").fullmatch(bare))
    is_size = before.startswith("-") and bool(regex(r"\d{1,3}[dhms]?|2048|3072|4096").fullmatch(bare))
    return is_size or _is_word(bare) or is_blank or _is_name(bare.lstrip("~./"))


def _is_template(value: str) -> bool:
    """Words around a variable, as in `refund:${orderId}`."""
    rest, variables = regex(r"\$\{[A-Za-z_][\w.]*\}").subn(" ", value)
    return variables > 0 and is_words(rest)


def _is_end_of_a_link(value: str) -> bool:
    """The keyword stood in the text of a Markdown link, so what follows it runs on into the link's target."""
    return "](" in value and is_words(value.replace("#", ""))
