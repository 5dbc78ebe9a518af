"""Who may do what. This module alone tells the owner from an agent, and every other one asks it.

- The owner may do everything.
- An agent may call only what `Vault` marks for agents. It reads its own project and the global scope, and there only
  the sensitivities that the policy names. In a submodule it also reads the parents' memories and, if the policy lets
  it, a recall may search other projects. It changes neither.
- A confined agent reads no other project at all, and changes nothing outside its own, not even global memories.

What a caller may not read has no effect on what it gets back, and nothing that it does reaches what it may not change.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from vault.base import inputs
from vault.base.vocabulary import SENSITIVITIES
from vault.errors import RefusedError
from vault.policy.rules import Policy


class _Role(Enum):
    OWNER = auto()
    AGENT = auto()
    CONFINED_AGENT = auto()


class Reach(NamedTuple):
    """What one read may return."""

    sensitivities: tuple[str, ...]
    projects: tuple[str, ...] | None  # the global scope, which is "", comes last; None stands for every project

    @property
    def is_everything(self) -> bool:
        return self == (SENSITIVITIES, None)


@dataclass(frozen=True)
class Caller:
    client: str
    _role: _Role

    @classmethod
    def owner(cls, client: str) -> "Caller":
        return cls(client, _Role.OWNER)

    def agent(self, client: str, *, confined: bool, in_another_project: bool) -> "Caller":
        """An agent that acts for this caller, and never has more rights than it."""
        if in_another_project and not self._is_owner:
            raise RefusedError("An agent cannot move to another project.", "call `as_agent` on the owner's vault")
        return Caller(client, _Role.CONFINED_AGENT if confined or self._is_confined else _Role.AGENT)

    def require_owner(self, operation: str) -> None:
        if not self._is_owner:
            raise RefusedError(
                f"Only the owner can call `{operation}`.", "ask the owner to do it, with `memseal` or `Vault.open`"
            )

    def reach(
        self, policy: Policy, own_project: str, parents: Sequence[str], *, all_projects: bool, ceiling: str | None
    ) -> Reach:
        """`all_projects` and `ceiling` are the caller's wishes, which never widen what an agent reads."""
        allowed = SENSITIVITIES if self._is_owner else policy.agents_read
        highest = SENSITIVITIES.index(inputs.choice("sensitivity", ceiling or "secret", SENSITIVITIES))
        sensitivities = tuple(name for name in SENSITIVITIES[: highest + 1] if name in allowed)
        projects = tuple(dict.fromkeys([own_project, *(() if self._is_confined else parents), ""]))
        return Reach(sensitivities, None if all_projects and self._is_owner else projects)

    def may_search_elsewhere(self, policy: Policy) -> bool:
        return self._is_owner or (policy.agents_across_projects and not self._is_confined)

    def require_may_search_elsewhere(self, policy: Policy) -> None:
        if self._is_confined:
            raise RefusedError("This connection is held to one project.", "leave `project` out")
        if not self.may_search_elsewhere(policy):
            raise RefusedError(
                "The owner's policy does not let agents search other projects.",
                "leave `project` out, or ask the owner to run `memseal policy set agents_across_projects on`",
            )

    @property
    def may_hear_of_other_projects(self) -> bool:
        """Whether a warning may name a project that resembles the caller's."""
        return not self._is_confined

    def may_change(self, project: str) -> bool:
        """`project` is that of something within the caller's reach, parents aside, and empty for the global scope."""
        return bool(project) or not self._is_confined

    def require_may_change(self, project: str) -> None:
        if not self.may_change(project):
            raise RefusedError("This connection is held to one project.", "change global memories from another client")

    def destination(self, usual: str, own_project: str, *, asks_for_global: bool) -> str:
        """The project in which something new is kept. A confined agent's preferences stay in its own."""
        project = own_project if self._is_confined and not asks_for_global else usual
        self.require_may_change(project)
        return project

    def require_may_promote(self, *, is_trusted: bool) -> None:
        if not is_trusted and not self._is_owner:
            raise RefusedError(
                "This candidate is not in the user's own words, or was taken back, so only the owner can promote it.",
                "ask the user to run `memseal review`",
            )

    @property
    def name_as_promoter(self) -> str:
        return "owner" if self._is_owner else self.client

    @property
    def has_the_command(self) -> bool:
        """Whether advice should name the `memseal` command, and not a tool."""
        return self._is_owner

    @property
    def may_destroy_observations(self) -> bool:
        return self._is_owner

    @property
    def may_act_everywhere(self) -> bool:
        """Whether an erase takes quotations from every project, and a rejected preference stays so in all."""
        return self._is_owner

    @property
    def may_distil_at_length(self) -> bool:
        """Whether one call may run a language model, or work through the whole backlog."""
        return self._is_owner

    @property
    def may_see_locations(self) -> bool:
        """Those of the vault, of its replica, of its resident and of imported files."""
        return self._is_owner

    @property
    def _is_owner(self) -> bool:
        return self._role is _Role.OWNER

    @property
    def _is_confined(self) -> bool:
        return self._role is _Role.CONFINED_AGENT
