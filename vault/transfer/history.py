"""Records in an export, and how each is checked and masked again on its way back in: a file may have been edited."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from vault.base import inputs, times
from vault.context import project_name
from vault.errors import InvalidInputError
from vault.graph import relating
from vault.ledger.records import Entry, Fields
from vault.masking.masker import Masker
from vault.memories import fold
from vault.types import KINDS, SENSITIVITIES, SIGNALS
from vault.workflows import definition
from vault.workflows import replay as machines

Check = Callable[[Masker, Any], Any]
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_MASKED_LIMIT = 8 * inputs.MAX_CONTENT  # a mask can be longer than what it hides


def _text(mask: Masker, value: Any) -> str:
    return mask.text("text", value, _MASKED_LIMIT)


def _texts(mask: Masker, value: Any) -> list[str]:
    return list(map(mask, inputs.texts("item", value, 1000, _MASKED_LIMIT)))


def _project(_: Masker, value: Any) -> str:
    return project_name(value) if value != "" else ""


def _time(_: Masker, value: Any) -> int:
    return inputs.number("A time", value, times.EARLIEST, times.NEVER)


def _one_of(choices: Sequence[str]) -> Check:
    return lambda _, value: inputs.choice("value", value, choices)


_COMMON: dict[str, Check] = {"at": _time, "source": _text}
_PLACED: dict[str, Check] = {"project": _project, "sensitivity": _one_of(SENSITIVITIES[:-1])}
_PROMOTED: dict[str, Check] = {"promoted_by?": _text, "distilled_by?": _text, "reason?": _text, "drawn_from?": _texts}
_DETAILS: dict[str, Check] = {"tags": _texts, "evidence?": _text, "expires?": _time, **_PROMOTED}
# The fields of each type that is exported. Those that end in a question mark may be absent.
FIELDS: dict[str, dict[str, Check]] = {
    fold.STORE: {
        "text": _text,
        "kind": _one_of((*KINDS, fold.HANDOFF)),
        "created": _time,
        "open_questions?": _texts,
        "next_steps?": _texts,
        **_PLACED,
        **_DETAILS,
    },
    fold.REINFORCE: _DETAILS,
    fold.RATE: {"signal": _one_of(SIGNALS)},
    fold.FORGET: {"reason?": _text},
    fold.UNDO: {},
    fold.MOVE: {"from": _text, "to": _text},
    relating.ENTITY: {"name": _text, "type?": _text},
    relating.RELATION: {"subject": _text, "relation": _text, "object": _text},
    machines.DEFINE: {"project": _project, "definition": definition.checked},
    machines.STEP: {
        "project": _project,
        "name": _text,
        "action": _one_of((machines.MOVE, machines.SAVE, machines.RESET, machines.REMOVE)),
        "from": _text,
        "to?": _text,
        "notes?": _texts,
        "values?": definition.values_of,
    },
}


def exported(entry: Entry) -> Fields:
    # The logical time has more digits than JavaScript's numbers keep.
    return {"type": entry.type, "time": f"{entry.time:x}", "id": entry.id, "refs": entry.refs, "content": entry.fields}


def imported(record: Any, mask: Masker) -> Entry:
    try:
        checks = {**_COMMON, **FIELDS[record["type"]]}
        ids = [record["id"], *(id for ids in record["refs"].values() for id in ids)]
        time = int(record["time"], 16)
        well_formed = all(map(_UUID.fullmatch, ids)) and all(re.fullmatch("[a-z]{1,16}", r) for r in record["refs"])
        if not (well_formed and 0 < time < 1 << 62 and ids.count(record["id"]) == 1):
            raise ValueError
        fields = {
            name.rstrip("?"): check(mask, record["content"][name.rstrip("?")])
            for name, check in checks.items()
            if not name.endswith("?") or name[:-1] in record["content"]
        }
    except (KeyError, TypeError, ValueError, AttributeError):
        raise InvalidInputError("The record is not as an export writes it.", "export it again") from None
    return Entry(record["type"], time, record["id"], record["refs"], fields)
