"""Whether a piece of prose is a rule, by its headings and its English wording. Its text is the same either way."""

import re

from vault.transfer.readers.fields import kind_called

_LOOKED_AT = 1000  # characters
_RULES_HEADING = re.compile(
    r"(?i)\b(?:rules?|conventions?|guidelines?|guardrails|constraints|best practices|style guide|don['’]?ts"
    r"|cod(?:e|ing) (?:style|standards))\b"
)
_STEPS_HEADING = re.compile(
    r"(?i)\b(?:steps?|how to|order|workflow|process|procedure|runbook|checklist|directions|set ?up)\b|^to \w+"
)
# Not "Never eats meat", "Always wanted a dog" or "Don't like fish", which describe a person.
_COMMAND = (
    r"(?:(?:always|never|do not|don['’]t)\b(?! (?:been|ha[dv]e?|need|know|like|want|\w*[^\Ws]s|\w+[^\We]ed)\b)"
    r"|use [^,\n]{1,80}, (?:not|never) )"
)
_VERBS = (
    "use|avoid|prefer|favou?r|keep|follow|ensure|make|write|run|add|put|place|include|update|check|ask|wrap|install"
    "|limit|minimi[sz]e|implement|handle|validate|treat|create|remove|document|only (?:use|run|add)|please"
)
_OPENS_WITH_COMMAND = re.compile(rf"(?i)\W*+(?:(?:important|critical|note|rule)\W++)?{_COMMAND}")
_INSTRUCTS = re.compile(
    rf"(?i)(?:^|[.:;,!*] )[^\w`\n]{{0,8}}+(?:{_COMMAND}|(?:{_VERBS}) )|\b(?:must|should|shall|forbidden)\b"
)
_POINTER = re.compile(r"(?i)see |\W*https?://\S+$|\[[^\]]+\]\(\S+\)$")
_CATEGORY = re.compile(r"\[(\w+)\] ")  # basic-memory's "[preference] Likes tea"


def of(text: str, headings: list[str], leads: list[str], is_note: bool) -> str | None:
    text, context = text[:_LOOKED_AT].replace("\xa0", " "), [*headings, *leads]
    if (category := _CATEGORY.match(text)) and (kind := kind_called(category[1])):
        return kind
    if _POINTER.match(text):
        return None
    if are_rules([text], context) or any(map(is_command, context[-1:])):
        return "rule"
    prose = [each for each in (text, *leads[-1:]) if not each.startswith(("```", "~~~"))]
    return "rule" if not is_note and any(map(_INSTRUCTS.search, prose)) else None


def is_command(text: str) -> bool:
    return bool(_OPENS_WITH_COMMAND.match(text, 0, _LOOKED_AT))


def are_rules(texts: list[str], context: list[str]) -> bool:
    is_headed_so = any(_RULES_HEADING.search(heading, 0, _LOOKED_AT) for heading in context)
    return is_headed_so or 2 * sum(map(is_command, texts)) > len(texts)


def names_steps(context: list[str]) -> bool:
    nearest = [heading for heading in context if heading][-2:]
    return any(_STEPS_HEADING.search(heading, 0, _LOOKED_AT) for heading in nearest)
