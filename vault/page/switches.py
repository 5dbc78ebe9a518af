"""The policy in plain words, and changing it."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from starlette.datastructures import QueryParams

from vault.base import inputs
from vault.errors import InvalidInputError
from vault.page.visit import Action, Done, Screen, Visit, require_no_more


class Switch(NamedTuple):
    label: str
    meaning: str
    setting: str
    item: str | None = None  # for a setting that is a list: what the switch puts into it
    question: str | None = None  # what turning it on does that turning it off does not take back

    def is_on(self, policy: Mapping[str, Any]) -> bool:
        return self.item in policy[self.setting] if self.item else bool(policy[self.setting])


SWITCHES = {
    "private": Switch(
        "Agents may read private memories",
        "What is marked as private (pii) goes into their briefings and searches.",
        "agents_read",
        "pii",
        "An agent sends what it reads to its model. Turning this off later does not take that back.",
    ),
    "across": Switch(
        "Agents may search other projects",
        "Otherwise each reads only its own project and what is global.",
        "agents_across_projects",
    ),
    "follow": Switch(
        "Keep new conversations",
        "From now on, each turn with a coding agent on this computer is masked and kept.",
        "keep_conversations",
    ),
    "capture": Switch(
        "Learn from prompts and replies",
        "Hooks keep them for a while, and what seems worth remembering waits under Review.",
        "capture",
    ),
    "promote": Switch(
        "Accept my own words without review",
        "What comes from a tool, a file or the web still waits for you.",
        "auto_promote",
    ),
    "email": Switch("Mask email addresses", "In what is kept from now on. Secrets are always masked.", "mask", "email"),
    "phone": Switch("Mask phone numbers", "In what is kept from now on.", "mask", "phone"),
}
_DAYS = ("conversation_days", "observation_days")


def _switch(visit: Visit, form: QueryParams) -> Done | Screen:
    return _ask_or_turn(visit, SWITCHES[inputs.choice("switch", form.get("name"), list(SWITCHES))], on="on" in form)


def _ask_or_turn(visit: Visit, switch: Switch, *, on: bool) -> Done | Screen:
    if on and switch.question:
        step = visit.offer(partial(_turn, visit, switch, on=on))
        return Screen("ask.html", title=f"{switch.label}?", text=switch.question, verb="Turn on", offer=step)
    return _turn(visit, switch, on=on)


def _turn(visit: Visit, switch: Switch, *, on: bool) -> Done:
    value: bool | list[str] = on
    if switch.item:
        policy: Mapping[str, Any] = visit.vault.policy()
        value = [item for item in policy[switch.setting] if item != switch.item] + [switch.item] * on
    visit.vault.set_policy(switch.setting, value)
    return Done(f"{switch.label}: {'on' if on else 'off'}.", undo=partial(_ask_or_turn, visit, switch, on=not on))


def _set_days(visit: Visit, form: QueryParams) -> Done | Screen:
    setting, days = inputs.choice("setting", form.get("name"), _DAYS), form.get("days", "").strip() or None
    try:
        return _ask_or_keep_for(visit, setting, days)
    except InvalidInputError as error:  # its own words name the setting as the command does
        raise InvalidInputError("That is not a number of days that can be used here.", error.help) from None


def _ask_or_keep_for(visit: Visit, setting: str, days: object) -> Done | Screen:
    if doomed := visit.vault.turns_expired_by(days) if setting == "conversation_days" else 0:
        turns = inputs.count(doomed, "older turn")

        def erase() -> Done:
            require_no_more(visit.vault.turns_expired_by(days), doomed)
            visit.vault.set_policy(setting, days)
            return Done(f"Saved. Erased {turns} for good.")

        text = f"That erases {turns} now, on every device. It cannot be undone, and no import brings them back."
        return Screen(
            "ask.html", title="Erase older turns?", text=text, verb="Erase for good", offer=visit.offer(erase)
        )
    policy: Mapping[str, Any] = visit.vault.policy()
    visit.vault.set_policy(setting, days)
    return Done("Saved.", undo=partial(_ask_or_keep_for, visit, setting, policy[setting]))


def _pause(visit: Visit, form: QueryParams) -> Done:
    return _set_paused(visit, form.get("name", ""), paused="on" in form)


def _set_paused(visit: Visit, project: str, *, paused: bool) -> Done:
    vault = visit.working_in(project)
    if paused:
        vault.pause_project()
    else:
        vault.resume_project()
    undo = partial(_set_paused, visit, project, paused=not paused)
    return Done(f"{'Paused' if paused else 'Resumed'} {project}.", undo=undo)


ACTIONS: dict[str, Action] = {
    "switch": _switch,
    "set-days": _set_days,
    "pause": _pause,
}
