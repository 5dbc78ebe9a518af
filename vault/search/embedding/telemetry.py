"""Turning the model libraries' telemetry off, and leaving the environment of a program that embeds us as it was."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ONNX_RUNTIME_SWITCH = "ORT_DISABLE_TELEMETRY"
_one_thread_at_a_time = threading.Lock()


@contextmanager
def off_in_onnx_runtime() -> Iterator[None]:
    """Import it and make its sessions inside this. It reads the variable as it starts, before its API can be called."""
    with _one_thread_at_a_time:
        before = os.environ.get(_ONNX_RUNTIME_SWITCH)
        os.environ[_ONNX_RUNTIME_SWITCH] = "1"
        try:
            yield
        finally:
            if before is None:
                os.environ.pop(_ONNX_RUNTIME_SWITCH, None)
            else:
                os.environ[_ONNX_RUNTIME_SWITCH] = before


def turn_off_in_hub_client() -> None:
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True
