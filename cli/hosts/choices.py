"""The two things that `install` does only if the user wants them: adding hooks, and widening a host's permissions."""

from collections.abc import Callable

from vault.base.replies import Reply
from vault.errors import InvalidInputError

from . import trust
from .config import Config, Settings
from .entry import Launch
from .plan import Plan, lines
from .table import Host


class Choices:
    """A flag decides each. Without one, what is there stays, and what is missing is asked for."""

    def __init__(self, host: Host, launch: Launch, confirm: Callable[[str], bool], *, yes: bool) -> None:
        self._host, self._launch, self._confirm, self._yes = host, launch, confirm, yes
        # True adds, False removes, and None leaves alone.
        self._hooks: bool | None = None
        self._trust: bool | None = None
        self.reply: Reply = {"notes": [], "warnings": []}  # what the user should know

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
            self.reply["warnings"] += (
                [f"{name} has no hooks that reach its model, so none were added."] if wanted else []
            )
            return
        self.reply["hooks"] = False
        try:
            are_there = bool(plan.hooks())
            advice = self._about_claude_code(plan.trust_file) if name == "claude-code" else []
        except InvalidInputError as error:
            self._pass_over(error, wanted, "No hooks were added or removed.")
            return
        purpose = f"Hooks give {name} your memories without a tool call."
        transcript = f"{name} keeps what hooks inject, and what tools return, in its own plain-text transcript."
        if wanted is None:
            wanted = are_there or self._yes or self._confirm(f"{purpose}\n{transcript}\nAdd the hooks?")
        self._hooks = wanted if wanted or are_there else None
        self.reply["hooks"] = wanted
        self.reply["notes"] += [
            transcript if wanted else f"{purpose} `memseal install {name} --hooks` adds them.",
            *advice,
        ]

    def settle_trust(self, wanted: bool | None) -> None:
        name, plan = self._host.name, Plan(self._host)
        if not trust.can_be_written(self._host):
            self.reply["warnings"] += [f"{name} has no setting by which memseal could be trusted."] if wanted else []
            return
        self.reply["trusted"] = False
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
            also_hooks = " and run its hooks" if missing.keys() - plan.trust_in_tools().keys() else ""
            right = f"call memseal's tools{also_hooks} without asking"
            settings = [f"  {line}" for line in lines(missing)]
            question = [f"{name} can {right}, as it must when nobody is there to ask.", f"In {plan.trust_file.path}:"]
            self._trust = wanted or self._yes or self._confirm("\n".join([*question, *settings, "Allow that?"])) or None
            if self._trust:
                self.reply["notes"].append(f"{name} is allowed to {right}. `--no-trust` takes that back.")
            else:
                how = f"run `memseal install {name} --trust`, or set this in {plan.trust_file.path}:"
                self.reply["notes"] += [
                    f"To let {name} {right}, as it must when nobody is there to ask, {how}",
                    *settings,
                ]
        self.reply["trusted"] = bool(self._trust) or not missing

    def _all_trust(self, plan: Plan) -> Settings:
        return plan.trust_in_tools() | (plan.trust_in_hooks() if self._hooks else {})

    def _pass_over(self, error: InvalidInputError, wanted: bool | None, consequence: str) -> None:
        """A file that cannot be read stops only an install that was asked to change it."""
        if wanted or (wanted is None and self._yes):
            raise error
        self.reply["warnings"].append(f"{consequence} {error.message}")

    def _about_claude_code(self, settings: Config) -> list[str]:
        if settings.get(("enabledPlugins",), dict).get("memseal@memseal"):
            self.reply["warnings"].append(
                "The memseal plugin is enabled too, and brings the same server and hooks. Keep one."
            )
        if settings.get((), dict).get("autoMemoryEnabled") is False:
            return []
        switch = f'"autoMemoryEnabled": false in {settings.path}'
        return [f"Claude Code prefers its built-in memory. To turn that off, set {switch}."]
