"""The command tree, and how a run of it ends."""

import os
import re
import sys
from itertools import takewhile
from typing import Annotated, Any

import typer
from typer.core import TyperGroup, TyperOption

import vault
from vault.errors import CancelledError, MemsealError, UsageError, explained

from .commands import (
    care,
    changing,
    conversations,
    curation,
    graph,
    hosts,
    memories,
    policy,
    serving,
    sync,
    transfer,
    workflows,
)
from .options import Options
from .session import session


class _Root(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _hide_type_of_flags(self, ctx)
        return super().parse_args(ctx, args)


def _hide_type_of_flags(command: Any, context: typer.Context) -> None:
    """Typer's help would show `<bool>` beside each, as if it took a value."""
    for parameter in command.get_params(context):
        if isinstance(parameter, TyperOption) and parameter.is_flag:
            parameter.metavar = ""
    for child in getattr(command, "commands", {}).values():
        _hide_type_of_flags(child, context)


app = typer.Typer(
    cls=_Root,
    help="Long-term memory for AI agents that nobody but its owner can read.",
    context_settings={"help_option_names": ["-h", "--help"]},
    rich_markup_mode="markdown",
)
# In the order of the help.
_SUBJECTS = memories, changing, conversations, hosts, serving, transfer, curation, policy, graph, workflows, sync, care
for module in _SUBJECTS:
    app.add_typer(module.commands)


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    # Options.split has taken these three out already; they are declared for help and completion.
    home: Annotated[str | None, typer.Option(metavar="DIR", help="The vault's folder. Default: ~/.memseal")] = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Default: this git repository.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")] = False,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        session.show({"version": vault.__version__}, lambda reply: f"memseal {reply['version']}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        show_help([])


@app.command("help", rich_help_panel="Set-up")
def show_help(command: Annotated[list[str] | None, typer.Argument(help="The command to explain.")] = None) -> None:
    """Explain a command. With --json, describe the whole command tree."""
    node: Any = typer.main.get_command(app)
    if not session.options.json:
        node.main([*(command or []), "--help"], prog_name="memseal", standalone_mode=False)
        return
    for name in command or []:
        if name not in getattr(node, "commands", {}):
            raise UsageError("There is no such command.", "`memseal help` lists them")
        node = node.commands[name]
    session.show(_describe(node, (command or ["memseal"])[-1]), str)


def _describe(command: Any, name: str) -> dict[str, Any]:
    parameters = [
        {"names": [*each.opts, *each.secondary_opts], "required": each.required, "help": each.help or ""}
        for each in command.params
    ]
    return {
        "name": name,
        "help": command.help or "",
        "arguments": [each for each in parameters if not each["names"][0].startswith("-")],
        "options": [each for each in parameters if each["names"][0].startswith("-")],
        "commands": [_describe(child, name) for name, child in getattr(command, "commands", {}).items()],
    }


def run(options: Options) -> int:
    session.options = options
    arguments = options.rest
    flags = arguments[: arguments.index("--")] if "--" in arguments else arguments
    if options.json and {"-h", "--help"}.intersection(flags):
        arguments = ["help", *takewhile(lambda word: not word.startswith("-"), flags)]
    try:
        try:
            if options.incomplete:
                raise UsageError(f"{options.incomplete} needs a value.", "see `memseal help`")
            status = app(arguments, prog_name="memseal", standalone_mode=False)
            sys.stdout.flush()
        finally:
            session.close()
        if status == 130:
            raise typer.Abort
        return status if isinstance(status, int) else 0
    except typer.TyperException as error:
        return session.fail(_usage_error(error))
    except (typer.Abort, KeyboardInterrupt):
        return session.fail(CancelledError("Cancelled.", "what was done before this point is kept"))
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:  # noqa: BLE001 - a traceback could show private text
        return session.fail(explained(error))


def _usage_error(error: typer.TyperException) -> MemsealError:
    context = getattr(error, "ctx", None)
    help = f"see `{context.command_path if context else 'memseal'} --help`"
    message = error.format_message()
    # Words that ended up in the wrong place may be a memory or a recovery code, so they are not repeated.
    if "extra argument" in message:
        return UsageError("There are too many arguments.", f"put text in quotes; {help}")
    if re.match(r"No such option: (?![\w-]+(\s\(|$))", message):
        return UsageError("There is no such option.", f"put `--` before text that starts with a dash; {help}")
    return UsageError(message, help)
