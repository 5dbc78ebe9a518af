"""Settings for a process that is all ours. The library leaves such things to the program that embeds it."""

import gc
import os

_LIBRARY_DEFAULTS = {
    "OPENBLAS_NUM_THREADS": "1",  # the arrays are small, and idle BLAS threads spin
    "TOKENIZERS_PARALLELISM": "false",
    "HF_HUB_VERBOSITY": "error",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "TRANSFORMERS_VERBOSITY": "error",
}


def prepare() -> None:
    for name, value in _LIBRARY_DEFAULTS.items():
        os.environ.setdefault(name, value)
    gc.set_threshold(50_000)  # imports make many objects and no garbage
