"""Running the server or the page, and checking that they run."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from vault.base import patience, times
from vault.base.inputs import one_line
from vault.base.replies import Reply
from vault.errors import InvalidInputError, MemsealError, UsageError
from vault.internal import InternalVault, check, failure_among

from .. import client, demo, hooks, hosts
from ..hook_table import DEFAULT_HOST, HOOKS
from ..session import session
from .parameters import comma_separated

commands = typer.Typer()
PANEL = "Set-up"
_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}
_SECONDS_TO_CLOSE = 2
_IDLE, _SHORTEST_IDLE, _LONGEST_IDLE = "15m", 5, 86_400
PagePort = Annotated[int, typer.Option(min=0, max=65535, help="The page's port on 127.0.0.1. 0 takes a free one.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Only print the page's link, which works once.")]


@commands.command(rich_help_panel=PANEL)
def serve(
    tools: Annotated[list[str] | None, typer.Option(help="More tool groups: curation, graph, workflow.")] = None,
    allow_erase: Annotated[bool, typer.Option("--allow-erase", help="Let agents erase, which is for good.")] = False,
    rerank: Annotated[bool, typer.Option("--rerank", help="Reorder each recall with a cross-encoder.")] = False,
    compact: Annotated[bool, typer.Option("--compact", help="Reply in short plain lines, not in JSON.")] = False,
    briefed: Annotated[bool, typer.Option("--briefed", help="A hook gives the briefing: do not ask for it.")] = False,
    http: Annotated[bool, typer.Option("--http", help="Serve streamable HTTP to holders of a token.")] = False,
    host: Annotated[str, typer.Option(help="With --http. Any but loopback needs TLS.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="With --http. 0 takes a free one.")] = 8765,
    allow_host: Annotated[list[str] | None, typer.Option(help="With --http: a name by which clients call it.")] = None,
    rate: Annotated[int, typer.Option(min=1, help="With --http: requests a second for each token.")] = 250,
    tls_cert: Annotated[Path | None, typer.Option(help="The certificate to show or, with --url, to trust.")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="With --http: the certificate's key.")] = None,
    url: Annotated[str | None, typer.Option(help="Relay to a `serve --http`, with MEMSEAL_TOKEN(_FILE).")] = None,
) -> None:
    """Serve MCP, on standard input and output unless told otherwise."""
    if url and (http or tools or allow_erase or rerank or compact or briefed):
        raise UsageError("--url only relays; the other server chooses the tools.", "give those options to that one")
    from vault.server import groups, stdio

    settings = session.settings
    if url:
        from vault.server.relay import Relay

        stdio.run(Relay(url, settings, tls_cert).server)
        os._exit(0)
    # Over HTTP, the folder in which the server happens to run is nobody's project.
    vault = InternalVault(settings._replace(directory=Path.home()) if http else settings, "memseal", patience.SERVER)
    app = groups.assemble(
        vault, comma_separated(tools), allow_erase=allow_erase, rerank=rerank, compact=compact, briefed=briefed
    )
    vault.start_background()
    vault.start_local_jobs()
    if http:
        from vault.server.http import Listener

        listener = Listener(app, host, port, allow_host or [], rate, tls_cert, tls_key)
        try:
            advice = "" if vault.tokens()["tokens"] else "; run `memseal token create`"
        except MemsealError as error:  # it serves all the same, and recovers once the owner has mended that
            advice = f"; but for now: {error}"
        session.note(f"Serving {listener.url}{advice}")
        listener.run()
    else:
        vault.note_folder_soon()
        stdio.run(app.server)
    vault.close_within(_SECONDS_TO_CLOSE)
    os._exit(0)


@commands.command(rich_help_panel=PANEL)
def hook(
    event: Annotated[str, typer.Argument(help="session-start, subagent-start, user-prompt, stop or pre-compact.")],
    host: Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(HOOKS)}.")] = DEFAULT_HOST,
    env: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="A memseal setting.")] = None,
) -> None:
    """Answer a host's hook, whose JSON is on standard input. Always exits 0."""
    hooks.run(session.options)


@commands.command(rich_help_panel=PANEL)
def doctor() -> None:
    """Check custody, permissions, cipher, model, a real handshake and the resident, and say how to mend each."""

    def lines(reply: Reply) -> Iterator[str]:
        for each in reply["checks"]:
            status = typer.style(each["status"].ljust(7), fg=_COLOURS[each["status"]])
            yield f"{status}  {each['name']:<12} {one_line(each['detail'])}"
            if "help" in each:
                yield f"{'':22}help: {one_line(each['help'])}"

    command = [*client.own_command(), "serve", "--home", str(session.settings.home_paths[0])]
    checks = [*session.vault.checks(), check("handshake", lambda: client.handshake(command, dict(os.environ)))]
    checks += [session.vault.check_resident(), *hosts.checks()]
    failure = failure_among(checks)
    if not (failure and session.options.json):
        warnings = [each["detail"] for each in checks if each["status"] == "warning" and session.options.json]
        session.show({"checks": checks, "warnings": warnings}, lines)
    if failure:
        raise failure


@commands.command(rich_help_panel="Memories")
def ui(
    port: PagePort = 0,
    no_browser: NoBrowser = False,
    idle: Annotated[str, typer.Option(metavar="TIME", help="Lock the page after this long unused.")] = _IDLE,
) -> None:
    """See and tend your vault on a private page in the browser, until Ctrl-C."""
    from .. import page

    page.run(session.settings, hosts.checks, port, _idle_seconds(idle), opens_browser=not no_browser)
    os._exit(0)


def _idle_seconds(idle: str) -> float:
    if not _SHORTEST_IDLE <= (seconds := times.duration("--idle", idle)) <= _LONGEST_IDLE:
        raise InvalidInputError("`--idle` is out of range.", "give a time from 5s to 24h")
    return seconds


@commands.command("demo", rich_help_panel=PANEL)
def run_demo(
    ui: Annotated[bool, typer.Option("--ui", help="Open the page on made-up memories, until Ctrl-C.")] = False,
    port: PagePort = 0,
    no_browser: NoBrowser = False,
) -> None:
    """See memseal work, on a throw-away vault."""
    if not ui and (port or no_browser):
        raise UsageError("--port and --no-browser are for the page.", "add --ui")
    if not ui:
        session.show(demo.run(), demo.lines)
        return
    from .. import demo_vault, page

    session.note("Filling a throw-away vault with made-up memories ...")
    with page.ending_on_signals(), demo_vault.filled(session.settings._replace(progress=session.progress)) as settings:
        page.run(settings, demo_vault.check_hosts, port, _idle_seconds(_IDLE), opens_browser=not no_browser)
    session.note("The demo's vault and key are gone. To see your own: memseal ui")
    os._exit(0)
