"""Reading, changing and trying out the policy."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

from vault import policy
from vault.base import inputs, toml_file
from vault.context import Context
from vault.conversations import turn_erasure
from vault.errors import ConflictError, InvalidInputError
from vault.memories import pausing, visibility
from vault.operations import managing_projects
from vault.policy import Policy, rules, validation
from vault.store.transaction import Transaction
from vault.types import MaskedText, PolicySettings, ProjectPaused


def show(context: Context) -> PolicySettings:
    with context.store.reading() as tx:
        return _in_force(tx)


def load(context: Context, file: str | Path) -> PolicySettings:
    document = toml_file.Document(Path(file))
    if not document.data:  # as a failed redirection leaves it; loading it would drop every mask
        raise InvalidInputError(f"{file} has no settings.", "write at least one; the old policy stays")
    checked = asdict(Policy())
    for name, value in document.data.items():
        for key, item in value.items() if isinstance(value, dict) else [(None, value)]:
            with document.blaming(name, *filter(None, [key])):
                validation.put(checked, name, key, item)
    return _save(context, checked)


def change(context: Context, setting: str, value: Any) -> PolicySettings:
    checked: dict[str, Any] = dict(show(context))
    table, _, item = setting.partition(".")
    name, key = validation.put(checked, table, item or None, value)
    return _save(context, {f"{name}.{key}": checked[name].get(key)} if key else {name: checked[name]})


def turns_expired_by(context: Context, days: object) -> int:
    checked = asdict(Policy())
    validation.put(checked, "conversation_days", None, days)
    return turn_erasure.count_older_than(context, checked["conversation_days"]) if checked["conversation_days"] else 0


def pause_project(context: Context) -> ProjectPaused:
    with context.store.reading() as tx:
        paused, project = policy.current(tx).paused_projects, _this_project(tx, context)
        may_be_mistyped = context.settings.project and not managing_projects.exists(tx, project)
    settings = change(context, "paused_projects", [*paused, project])
    doubt = f"No memory belongs to {project}, so check that name. In a project's folder, `memseal pause` needs none."
    return {**settings, "warnings": [doubt] if may_be_mistyped else []}


def resume_project(context: Context) -> PolicySettings:
    with context.store.reading() as tx:
        paused, ours = policy.current(tx).paused_projects, pausing.names_that_pause(tx, _this_project(tx, context))
        if not ours and pausing.is_paused(tx, context):
            raise ConflictError("This submodule is paused with its parent.", "resume the parent, in its folder")
    return change(context, "paused_projects", [name for name in paused if name not in ours])


def mask(context: Context, text: str) -> MaskedText:
    with context.store.reading() as tx:
        masker = policy.masker(tx)
    masked = masker.text("text", text, inputs.MAX_CONTENT)
    return {"text": masked, "redacted": len(masker.rules), "redactedRules": masker.distinct_rules}


def _this_project(tx: Transaction, context: Context) -> str:
    if project := visibility.project(tx, context):
        return project
    raise InvalidInputError("This folder belongs to no project.", "go to a git repository, or give --project NAME")


def _save(context: Context, settings: dict[str, Any]) -> PolicySettings:
    with context.store.writing() as tx:
        context.append(tx, rules.TYPE, {"settings": settings})
        saved = _in_force(tx)
    if turn_erasure.erase_expired(context):
        context.store.finish_erasing("What is older than `conversation_days`")
    return saved


def _in_force(tx: Transaction) -> PolicySettings:
    return cast(PolicySettings, asdict(policy.current(tx)))
