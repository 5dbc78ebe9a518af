"""The entry point. Whatever happens, it ends in a result or in a cause with its remedy, never in a traceback."""

import io
import os
import sys

from vault.base import own_process

from .options import Options


def main() -> None:
    for stream, errors in ((sys.stdin, "surrogateescape"), (sys.stdout, "replace"), (sys.stderr, "replace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=errors)
    own_process.prepare()
    arguments = sys.argv[1:]
    if sys.getfilesystemencoding() == "ascii":  # the C locale, whose users type UTF-8 all the same
        arguments = [os.fsencode(argument).decode(errors="surrogateescape") for argument in arguments]
    options = Options.split(arguments)
    if options.rest[:1] == ["hook"] and "--help" not in options.rest:
        from . import hooks

        hooks.run(options)
    if options.rest[:1] == ["serve"]:
        from . import thin_server

        thin_server.run_if_possible(options)
    from vault.base import suspending

    from .app import run

    suspending.take_over()
    sys.exit(run(options))
