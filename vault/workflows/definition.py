"""A workflow's states and moves, checked and masked."""

import json
import re
from collections import Counter
from typing import Any

from vault.base import inputs
from vault.errors import InvalidInputError
from vault.ledger.records import Fields
from vault.masking.masker import Masker

MOST_STATES = 200
_DEEPEST = 16
_NAME = re.compile(r"\w[\w .-]{0,63}")


def name_of(mask: Masker, what: str, value: Any) -> str:
    if not isinstance(value, str) or not _NAME.fullmatch(value.strip()) or mask(value) != value:
        given = f" `{inputs.one_line(mask(value))[:64]}`" if isinstance(value, str) and value.strip() else ""
        raise InvalidInputError(
            f"The {what}{given} is {'not a name' if given else 'missing or is no text'}.",
            "use up to 64 letters, digits, spaces and dashes",
        )
    return value.strip()


def values_of(mask: Masker, values: Any) -> Fields:
    """JSON data of bounded size and depth. Dates, which TOML has and JSON lacks, become text."""
    level, depth = [values], 0
    while level and depth <= _DEEPEST:
        nested = (
            each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list | tuple)
        )
        level, depth = [item for items in nested for item in items][: inputs.MAX_CONTENT], depth + 1
    try:
        if level or not isinstance(values, dict):
            raise ValueError
        text = json.dumps(values, ensure_ascii=False, allow_nan=False, default=lambda date: date.isoformat())
    except (ValueError, TypeError, AttributeError):
        raise InvalidInputError(
            "The values are not plain JSON.", f"give a table, nested at most {_DEEPEST} deep"
        ) from None
    masked: Fields = mask.value(json.loads(inputs.text("value", text, inputs.MAX_CONTENT)))
    return masked


def checked(mask: Masker, given: Fields) -> Fields:
    table = _table(given, "the workflow", ("name", "initial", "description", "states", "values"))
    if not isinstance(table.get("states"), dict) or not 0 < len(table["states"]) <= MOST_STATES:
        raise InvalidInputError(f"A workflow needs from 1 to {MOST_STATES} states.", "give each as [states.NAME]")
    names = [name_of(mask, "name of a state", name) for name in table["states"]]
    _refuse_repeats(names, "the workflow")
    spelling = {inputs.folded(name): name for name in names}

    def known(value: Any, where: str) -> str:
        name = name_of(mask, f"state in {where}", value)
        if inputs.folded(name) not in spelling:
            raise InvalidInputError(
                f"Unknown state `{name}` in {where}.", f"define it, or use one of: {', '.join(names)}"
            )
        return spelling[inputs.folded(name)]

    states: Fields = {}
    for name, body in zip(names, table["states"].values(), strict=True):
        state, where = _table(body, f"state `{name}`", ("description", "next")), f"`next` of `{name}`"
        following = [
            known(each, where) for each in inputs.texts("next state", state.get("next"), MOST_STATES, inputs.MAX_NAME)
        ]
        _refuse_repeats(following, where)
        states[name] = {"description": mask.optional("description", state.get("description")), "next": following}
    reached = [known(table.get("initial"), "`initial`")]
    for name in reached:
        reached += [each for each in states[name]["next"] if each not in reached]
    if unreachable := [f"`{name}`" for name in names if name not in reached]:
        raise InvalidInputError(f"Unreachable state {', '.join(unreachable)}.", "name it in a `next`, or remove it")
    return {
        "name": name_of(mask, "workflow's name", table.get("name")),
        "description": mask.optional("description", table.get("description")),
        "initial": reached[0],
        "states": states,
        "values": values_of(mask, table.get("values") or {}),
    }


def _table(given: Any, where: str, keys: tuple[str, ...]) -> Fields:
    if not isinstance(given, dict):
        raise InvalidInputError(f"In {where} a table is needed.", f"it takes: {', '.join(keys)}")
    table = {str(key).lower(): value for key, value in given.items()}
    if unknown := [key[:64] for key in table if key not in keys]:
        raise InvalidInputError(f"Unknown key `{unknown[0]}` in {where}.", f"it takes: {', '.join(keys)}")
    return table


def _refuse_repeats(names: list[str], where: str) -> None:
    counts = Counter(map(inputs.folded, names))
    if repeated := [name for name in names if counts[inputs.folded(name)] > 1]:
        raise InvalidInputError(f"Repeated state `{repeated[0]}` in {where}.", "give it once")
