"""What an application's tool may do to its workflow."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from vault.types import WorkflowStatus
from vault.workflows.running import allowed_move


@dataclass
class PendingChanges:
    to: str | None = None
    values: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class Step:
    """A tool's first argument. What the tool does through it is committed together when it returns, or not at all."""

    def __init__(self, standing: WorkflowStatus) -> None:
        self._standing = standing
        self._changes = PendingChanges()

    @property
    def state(self) -> str:
        """The state in which the call began."""
        return self._standing["state"]

    def get(self, key: str, default: Any = None) -> Any:
        """A copy of one of the workflow's values."""
        return deepcopy({**self._standing["values"], **self._changes.values}.get(key, default))

    def save(self, key: str, value: Any) -> None:
        """Set one of the workflow's values, to any JSON data."""
        self._changes.values[key] = value

    def note(self, text: str) -> None:
        """Add a note to the workflow."""
        self._changes.notes.append(text)

    def advance(self, to: str) -> None:
        """Move on when the tool returns. Raises at once if the move is not allowed."""
        self._changes.to = allowed_move(self._standing["line"], self._standing["next"], to)


def changes_of(step: Step) -> PendingChanges:
    """For the server that commits them. As a method it would be public."""
    return step._changes
