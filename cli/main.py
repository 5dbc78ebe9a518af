"""The entry point. Whatever happens, it ends in a result or in a cause with its remedy, never in a traceback."""

import gc
import io
import os
import sys

from .options import Options

# This process is our own, so here, unlike in the library, the environment may be changed.
_LIBRARY_DEFAULTS = {
    "OPENBLAS_NUM_THREADS": "1",  # the arrays are small, and idle BLAS threads spin
    "TOKENIZERS_PARALLELISM": "false",
    "HF_HUB_VERBOSITY": "error",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "TRANSFORMERS_VERBOSITY": "error",
}


def main() -> None:
    for stream, errors in ((sys.stdin, "surrogateescape"), (sys.stdout, "replace"), (sys.stderr, "replace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=errors)
    for name, value in _LIBRARY_DEFAULTS.items():
        os.environ.setdefault(name, value)
    gc.set_threshold(50_000)  # imports make many objects and no garbage
    arguments = sys.argv[1:]
    if sys.getfilesystemencoding() == "ascii":  # the C locale, whose users type UTF-8 all the same
        arguments = [os.fsencode(argument).decode(errors="surrogateescape") for argument in arguments]
    options = Options.split(arguments)
    if options.rest[:1] == ["hook"] and "--help" not in options.rest:
        from . import hooks

        hooks.run(options)
    from vault.base import suspending

    from .app import run

    suspending.take_over()
    sys.exit(run(options))
