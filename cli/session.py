"""What every command shares: the vault, the terminal, and the two forms of output."""

import getpass
import os
import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import typer

from vault import masking
from vault.base import inputs, patience
from vault.base.replies import as_reply
from vault.base.settings import Settings
from vault.errors import InvalidInputError, MemsealError, UsageError
from vault.internal import InternalVault

from .options import Options

if TYPE_CHECKING:
    from rich.progress import Progress


class Session:
    def __init__(self) -> None:
        self.options = Options()
        self._bar: Progress | None = None

    @property
    def settings(self) -> Settings:
        return Settings.from_environment(self.options.home, self.options.project)

    @cached_property
    def vault(self) -> InternalVault:
        ask = self.ask_passphrase if self.can_ask else None
        waits = patience.COMMAND_ON_A_TERMINAL if self.can_ask else patience.COMMAND
        return InternalVault(self.settings._replace(progress=self.progress, ask_passphrase=ask), "cli", waits)

    @property
    def can_ask(self) -> bool:
        return bool(sys.stdin and sys.stdin.isatty())

    @property
    def is_interactive(self) -> bool:
        return self.can_ask and sys.stdout.isatty() and not self.options.json

    def close(self) -> None:
        self.end_progress()
        if "vault" in vars(self):
            self.vault.close()

    def show(self, result: Any, render: Callable[[Any], str | Iterable[str]]) -> None:
        """`render` is given the reply, and returns lines whose stored text has passed through `printable`."""
        self.end_progress()
        reply = as_reply(result)
        if self.options.json:
            print(inputs.json_text({"ok": True, "data": reply}))
            return
        lines = render(reply)
        for line in [lines] if isinstance(lines, str) else lines:
            typer.echo(line, color=False if os.environ.get("NO_COLOR") else None)
        for warning in reply.get("warnings", []):
            self.note(f"warning: {warning}")

    def fail(self, error: MemsealError) -> int:
        self.end_progress()
        message, help = masking.mask(error.message).text, error.help
        if self.options.json:
            print(inputs.json_text({"ok": False, "error": {"code": error.code, "message": message, "help": help}}))
        else:
            self.note(f"{message}\nhelp: {help}")
        return error.status

    def note(self, text: str) -> None:
        self.end_progress()
        print(inputs.printable(text), file=sys.stderr)

    def confirm(self, question: str, yes: bool, *, why: str = "This cannot be undone") -> None:
        self.end_progress()
        if not yes and not self.can_ask:
            raise UsageError(f"{why}, and there is no terminal to ask on.", "add --yes to go ahead")
        if not yes and not typer.confirm(inputs.printable(question), err=True):
            raise typer.Abort

    def key(self, menu: str, keys: str) -> str | None:
        """Waits for one of `keys`. None if the owner quits, with q."""
        typer.echo(menu)
        while (key := typer.getchar().lower()) not in (*keys, "q", ""):
            pass
        return None if key in ("q", "") else key

    def text(self, argument: str) -> str:
        """The argument or, for `-`, standard input, which keeps the text out of the shell's history."""
        if argument != "-":
            return argument
        text = sys.stdin.read(4 * inputs.MAX_CONTENT) if sys.stdin else ""
        return text.removeprefix("\ufeff").rstrip("\r\n")

    def secret(self, prompt: str) -> str:
        """Never an argument, which other processes and the shell's history could read."""
        return getpass.getpass(f"{prompt}: ") if self.can_ask else self.text("-")

    def new_passphrase(self) -> str:
        return self.ask_passphrase(new=True) if self.can_ask else self.text("-")

    def progress(self, step: str, done: int, total: int | None) -> None:
        if not sys.stderr.isatty():
            return
        if self._bar is None:
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bar.start()
        for task in self._bar.tasks:
            if task.description != step:
                self._bar.remove_task(task.id)
        task_id = self._bar.task_ids[0] if self._bar.tasks else self._bar.add_task(step, total=total)
        self._bar.update(task_id, completed=done, total=total)

    def end_progress(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None

    def ask_passphrase(self, new: bool) -> str:
        self.end_progress()
        passphrase = getpass.getpass("New passphrase: " if new else "Passphrase: ")
        if new and passphrase != getpass.getpass("The same again: "):
            raise InvalidInputError("The two passphrases differ.", "run the command again; nothing was changed")
        return passphrase


session = Session()
