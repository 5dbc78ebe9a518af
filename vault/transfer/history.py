"""Records in an export, and how each is checked and masked again on its way back in: a file may have been edited."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    StrictBool,
    StrictInt,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from vault.base import inputs, times
from vault.base.vocabulary import HOSTS_OF_TURNS, KINDS, SENSITIVITIES, SIGNALS
from vault.conversations import cutting, ids, titles, turns
from vault.errors import InvalidInputError
from vault.graph import edges
from vault.ledger.records import Entry, Fields
from vault.masking.masker import Masker
from vault.masking.names import project_name
from vault.memories import flags, fold, origins, suspects
from vault.workflows import definition as definitions
from vault.workflows import replay

_MASKED_LIMIT = 8 * inputs.MAX_CONTENT  # a mask can be longer than what it hides
_MOST_ITEMS = 1000
_MOST_EARNED = 10**9
_NOT_EXPORTED = (origins.IMPORTED, origins.RETIRED_BY)


def _masked(check: Callable[[Masker, Any], Any]) -> BeforeValidator:
    def validate(value: Any, info: ValidationInfo) -> Any:
        assert isinstance(info.context, Masker)
        return check(info.context, value)

    return BeforeValidator(validate)


def _one_of(choices: Sequence[str]) -> BeforeValidator:
    return BeforeValidator(lambda value: inputs.choice("value", value, choices))


def _said(most_bytes: int, mask: Masker, value: Any) -> str:
    return "" if value == "" else cutting.to_fit(mask.text("text", value, _MASKED_LIMIT), most_bytes)


Text = Annotated[str, _masked(lambda mask, value: mask.text("text", value, _MASKED_LIMIT))]
Texts = Annotated[
    list[str], _masked(lambda mask, value: list(map(mask, inputs.texts("item", value, _MOST_ITEMS, _MASKED_LIMIT))))
]
Project = Annotated[str, BeforeValidator(lambda value: "" if value == "" else project_name(value))]
Time = Annotated[StrictInt, Field(ge=times.EARLIEST, le=times.NEVER)]
Id = Annotated[str, Field(pattern=r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")]


class _Content(BaseModel):
    """Fields that are not named here are dropped, since nothing would mask them."""

    at: Time
    source: Text


class _ReinforceContent(_Content):
    tags: Texts
    evidence: Text | None = None
    expires: Time | None = None
    promoted_by: Text | None = None
    distilled_by: Text | None = None
    reason: Text | None = None
    drawn_from: Texts | None = None


class _StoreContent(_ReinforceContent):
    text: Text
    kind: Annotated[str, _one_of((*KINDS, fold.HANDOFF))]
    created: Time
    project: Project
    sensitivity: Annotated[str, _one_of(SENSITIVITIES[:-1])]
    open_questions: Texts | None = None
    next_steps: Texts | None = None
    follows: Id | None = None
    work_tree: Text | None = None
    apart: StrictBool | None = None
    summary: Text | None = None
    touched: Time | None = None
    count: Annotated[StrictInt, Field(ge=1, le=_MOST_EARNED)] | None = None
    points: Annotated[StrictInt, Field(ge=-_MOST_EARNED, le=_MOST_EARNED)] | None = None


class _RaiseContent(_Content):
    sensitivity: Annotated[str, _one_of(SENSITIVITIES[:-1])]


class _RateContent(_Content):
    signal: Annotated[str, _one_of(SIGNALS)]


class _ForgetContent(_Content):
    reason: Text | None = None
    tags: Texts | None = None
    evidence: Text | None = None
    passes_pin: StrictBool | None = None


class _MoveContent(_Content):
    from_: Text = Field(alias="from")
    to: Text


class _EntityContent(_Content):
    name: Text
    type: Text | None = None


class _RelationContent(_Content):
    subject: Text
    relation: Text
    object: Text


class _WorkflowContent(_Content):
    project: Project
    definition: Annotated[Fields, _masked(definitions.checked)]


class _StepContent(_Content):
    project: Project
    name: Text
    action: Annotated[str, _one_of((replay.MOVE, replay.SAVE, replay.RESET, replay.REMOVE))]
    from_: Text = Field(alias="from")
    to: Text | None = None
    notes: Texts | None = None
    values: Annotated[Fields, _masked(definitions.values_of)] | None = None


class _TurnContent(_Content):
    user: Annotated[str, _masked(partial(_said, cutting.USER_BYTES))]
    assistant: Annotated[str, _masked(partial(_said, cutting.REPLY_BYTES))]
    host: Annotated[str, _one_of(HOSTS_OF_TURNS)]
    project: Project
    work_tree: Text | None = None
    sensitivity: Annotated[str, _one_of(SENSITIVITIES[:-1])]
    created: Time
    position: Annotated[StrictInt, Field(ge=0, le=_MOST_EARNED)]
    size: Annotated[StrictInt, Field(ge=0, le=_MOST_EARNED)]
    final: Literal[True] | None = None


class _TitleContent(_Content):
    title: Annotated[str, _masked(partial(_said, cutting.TITLE_BYTES))]


class _TurnKeyContent(_Content):
    key: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


# The types of record that are exported.
CONTENT_OF: dict[str, type[_Content]] = {
    fold.STORE: _StoreContent,
    fold.REINFORCE: _ReinforceContent,
    fold.RATE: _RateContent,
    fold.FORGET: _ForgetContent,
    fold.UNDO: _Content,
    fold.MOVE: _MoveContent,
    fold.RAISE: _RaiseContent,
    flags.PIN: _Content,
    flags.UNPIN: _Content,
    flags.BOTH_HOLD: _Content,
    suspects.REPLACES: _Content,
    edges.ENTITY: _EntityContent,
    edges.RELATION: _RelationContent,
    replay.DEFINE: _WorkflowContent,
    replay.STEP: _StepContent,
    turns.TYPE: _TurnContent,
    titles.TYPE: _TitleContent,
    ids.TYPE: _TurnKeyContent,
}
# The types whose views rely on exactly so many ids in each role.
_REFS_OF = {
    turns.TYPE: {turns.OF_TURN: 1, turns.OF_CONVERSATION: 1},
    suspects.REPLACES: {"older": 1, "newer": 1},
}


class _ExportedRecord(BaseModel):
    type: str
    time: Annotated[str, Field(pattern="^[0-9a-fA-F]{1,16}$")]
    id: Id
    refs: dict[Annotated[str, Field(pattern="^[a-z]{1,16}$")], list[Id]]
    content: Fields

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        refers_to_itself = any(self.id in listed for listed in self.refs.values())
        if self.type not in CONTENT_OF or refers_to_itself or not 0 < int(self.time, 16) < 1 << 62:
            raise ValueError
        ids_in_role = {role: len(listed) for role, listed in self.refs.items()}
        if self.type in _REFS_OF and ids_in_role != _REFS_OF[self.type]:
            raise ValueError
        return self


def exported(entry: Entry) -> Fields:
    """Without what imports have noted: their paths are this owner's, and their batches this vault's."""
    content = {name: value for name, value in entry.fields.items() if name not in _NOT_EXPORTED}
    # The logical time has more digits than JavaScript's numbers keep.
    return {"type": entry.type, "time": f"{entry.time:x}", "id": entry.id, "refs": entry.refs, "content": content}


def imported(given: Any, mask: Masker) -> Entry:
    try:
        record = _ExportedRecord.model_validate(given)
        content = CONTENT_OF[record.type].model_validate(record.content, context=mask)
    except ValidationError as error:  # its own message quotes the file, so only our name for the field is told
        field = "".join(f"'s `{name}`" for name in error.errors()[0]["loc"][:1])
        raise InvalidInputError(f"The record{field} is not as an export writes it.", "export it again") from None
    fields = content.model_dump(by_alias=True, exclude_none=True)
    return Entry(record.type, int(record.time, 16), record.id, record.refs, fields)
