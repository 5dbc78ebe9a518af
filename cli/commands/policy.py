"""Showing and changing the policy, and pausing a project."""

from pathlib import Path
from typing import Annotated

import typer

from vault.base.inputs import count, one_line, printable
from vault.base.replies import Reply

from ..session import session
from .curation import PANEL

commands = typer.Typer()

policy = typer.Typer()
commands.add_typer(policy, name="policy", rich_help_panel=PANEL)


def _as_toml(reply: Reply) -> str:
    import tomlkit

    spelt = {name: "none" if value is None else value for name, value in reply.items()}  # TOML has no null
    return printable(tomlkit.dumps(spelt).strip())


@policy.callback(invoke_without_command=True)
def show_policy(context: typer.Context) -> None:
    """Show or change what is masked, captured, promoted and withheld."""
    if context.invoked_subcommand is None:
        session.show(session.vault.policy(), _as_toml)


@policy.command("set")
def set_policy(
    setting: Annotated[str, typer.Argument(help="Such as capture, agents_read or patterns.badge.")],
    value: Annotated[str | None, typer.Argument(help="Default: the setting's own default.")] = None,
) -> None:
    """Change one setting."""
    is_lifetime = setting.strip().lower().replace("-", "_") == "conversation_days"
    doomed = session.vault.turns_expired_by(value) if is_lifetime else 0
    if doomed and session.can_ask:  # a script has named the number of days, and is not asked
        session.confirm(f"That erases {count(doomed, 'older turn')} now, for good. Go ahead?", yes=False)
    session.show(session.vault.set_policy(setting, value), _as_toml)
    if doomed:
        session.note(f"Erased {count(doomed, 'turn')} for good.")


@policy.command()
def load(file: Path) -> None:
    """Replace the whole policy with a TOML file's."""
    session.show(session.vault.load_policy(file), _as_toml)


def _paused_line(reply: Reply) -> str:
    return one_line(
        f"Paused: {', '.join(reply['paused_projects'])}" if reply["paused_projects"] else "No project is paused."
    )


@commands.command(rich_help_panel=PANEL)
def pause() -> None:
    """Have hooks neither inject nor capture in this project, and keep none of its conversations. Tools still work."""
    session.show(session.vault.pause_project(), _paused_line)


@commands.command(rich_help_panel=PANEL)
def resume() -> None:
    """Let hooks work in this project again."""
    session.show(session.vault.resume_project(), _paused_line)
