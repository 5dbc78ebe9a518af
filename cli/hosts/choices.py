"""The two things that `install` does only if the user wants them: adding hooks, and widening a host's permissions."""

from collections.abc import Callable

from vault.base.replies import Reply
from vault.errors import InvalidInputError

from . import trust
from .config import Config, Values
from .entry import Launch
from .plan import Plan
from .table import Host

Confirm = Callable[[str, bool], bool]
"""Given a question, and the answer that Enter alone gives."""


class Choices:
    """A flag decides each. Without one, what is there stays, and what is missing is asked for."""

    def __init__(self, host: Host, launch: Launch, confirm: Confirm, *, yes: bool) -> None:
        self._host, self._launch, self._confirm, self._yes = host, launch, confirm, yes
        # True adds, False removes, and None leaves alone.
        self._hooks: bool | None = None
        self._trust: bool | None = None
        self.outcome: Reply = {}  # whether the host will have each
        self.notes: list[str] = []
        self.warnings: list[str] = []

    @property
    def will_run_hooks(self) -> bool:
        if not self._hooks:
            return False
        plan = Plan(self._host)
        self.add_to(plan)
        return not plan.missing(plan.trust_in_hooks())

    def add_to(self, plan: Plan) -> None:
        if self._hooks:
            plan.add_hooks(self._launch)
        elif self._hooks is False:
            plan.remove_hooks()
        if self._trust:
            plan.add_trust(self._all_trust(plan))
        elif self._trust is False:
            plan.remove_trust(self._all_trust(plan))

    def settle_hooks(self, wanted: bool | None) -> None:
        name, plan = self._host.name, Plan(self._host)
        if not self._host.has_hooks:
            if wanted:
                self.warnings.append(f"{name} has no hooks that reach its model, so none were added.")
            return
        self.outcome["hooks"] = False
        try:
            are_there = bool(plan.hooks())
            advice = self._about_claude_code(plan.trust_file) if name == "claude-code" else []
        except InvalidInputError as error:
            self._pass_over(error, wanted, "No hooks were added or removed.")
            return
        purpose = f"Hooks give {name} your memories without a tool call."
        transcript = f"{name} keeps what hooks inject, and what tools return, in its own plain-text transcript."
        is_up_to_an_answer = wanted is None and not (are_there or self._yes)
        if wanted is None:
            wanted = are_there or self._agrees(f"{purpose}\n{transcript}\nAdd the hooks?", by_default=True)
        self._hooks = wanted if wanted or are_there else None
        self.outcome["hooks"] = wanted
        if not wanted:
            self.notes.append(f"{purpose} `memseal install {name} --hooks` adds them.")
        elif not is_up_to_an_answer:  # the question has said it
            self.notes.append(transcript)
        self.notes += advice

    def settle_trust(self, wanted: bool | None) -> None:
        """Call it after `settle_hooks`, since a host may have to trust those too."""
        name, plan = self._host.name, Plan(self._host)
        if not trust.can_be_written(self._host):
            if wanted:
                self.warnings.append(f"{name} has no setting by which memseal could be trusted.")
            return
        self.outcome["trusted"] = False
        try:
            self.add_to(plan)
            missing = plan.missing(self._all_trust(plan))
        except InvalidInputError as error:
            self._pass_over(error, wanted, "No permission was added or removed.")
            return
        if wanted is False:
            self._trust = False
            return
        if missing:
            self._offer_trust(plan, is_wanted=bool(wanted))
        self.outcome["trusted"] = bool(self._trust) or not missing

    def _offer_trust(self, plan: Plan, *, is_wanted: bool) -> None:
        name, rights, by_hand = self._host.name, [], []
        if plan.missing(plan.trust_in_tools()):
            rights.append("call memseal's tools")
            by_hand.append(f"add {trust.line(self._host)} in {plan.trust_file.path}")
        if self._hooks and plan.missing(plan.trust_in_hooks()):
            rights.append("run memseal's hooks")
            by_hand.append(f"trust them with /hooks in {name}")
        right = f"{' and '.join(rights)} without asking"
        need = f"{name} needs your permission to {right}. Runs that nobody watches depend on that."
        if is_wanted or self._agrees(f"{need}\nAllow that, in {plan.trust_file.path}?", by_default=False):
            self._trust = True
            self.notes.append(f"This allows {name} to {right}. `memseal install {name} --no-trust` takes it back.")
        else:
            self.notes.append(f"{need} Run `memseal install {name} --trust`, or {', and '.join(by_hand)}.")

    def _agrees(self, question: str, *, by_default: bool) -> bool:
        return self._yes or self._confirm(question, by_default)

    def _all_trust(self, plan: Plan) -> Values:
        return plan.trust_in_tools() | (plan.trust_in_hooks() if self._hooks else {})

    def _pass_over(self, error: InvalidInputError, wanted: bool | None, consequence: str) -> None:
        """A file that cannot be read stops only an install that was asked to change it."""
        if wanted or (wanted is None and self._yes):
            raise error
        self.warnings.append(f"{consequence} {error.message}")

    def _about_claude_code(self, settings: Config) -> list[str]:
        if settings.get(("enabledPlugins",), dict).get("memseal@memseal"):
            self.warnings.append("The memseal plugin is enabled too, and brings the same server and hooks. Keep one.")
        if settings.get((), dict).get("autoMemoryEnabled") is False:
            return []
        switch = f'"autoMemoryEnabled": false in {settings.path}'
        return [f"Claude Code prefers its built-in memory. To turn that off, set {switch}."]
