"""Where every dependency has a wheel, so that memseal installs with no compiler. Python 2.7 can read this file."""

import platform
import sys
import sysconfig
from collections import namedtuple

OLDEST_PYTHON, NEWEST_PYTHON = (3, 11), (3, 14)
OLDEST_GLIBC = (2, 28)
OLDEST_MACOS = (13,)
WHERE = (
    "use CPython 3.11 to 3.14 on Linux with glibc 2.28 or later (x86-64 or arm64), on Windows (x64), "
    "or on macOS 13 or later (for Python 3.14: macOS 14 on Apple silicon)"
)

# `release` is that of glibc or of macOS, and is empty if there is none or it is not known.
Machine = namedtuple("Machine", "python build system processor release")


def this_machine():
    build = "free-threaded" if sysconfig.get_config_var("Py_GIL_DISABLED") else platform.python_implementation()
    # It is Python's own build that counts: one for x64 runs on Windows on Arm, and a 32-bit one on a 64-bit system.
    processor = sysconfig.get_platform() if sys.platform == "win32" else platform.machine()
    if sys.maxsize < 2**32:
        processor = "32-bit"
    if sys.platform == "darwin":
        # To a Python that was built with an old SDK, every later macOS calls itself 10.16.
        release = "" if platform.mac_ver()[0] == "10.16" else platform.mac_ver()[0]
    else:
        library, release = platform.libc_ver()
        release = release if library == "glibc" else ""
    numbers = tuple(int(part) for part in release.split(".")[:2] if part.isdigit())
    return Machine(tuple(sys.version_info[:2]), build, platform.system(), processor, numbers)


def obstacle(machine):
    """What about the machine keeps memseal from installing, or None."""
    if not OLDEST_PYTHON <= machine.python <= NEWEST_PYTHON:
        return "Python " + _dotted(machine.python)
    if machine.build != "CPython":
        return "a " + machine.build + " build of Python"
    if machine.system == "Linux" and machine.processor in ("x86_64", "aarch64"):
        if not machine.release:
            return "Linux without glibc, such as Alpine"
        return "glibc " + _dotted(machine.release) if machine.release < OLDEST_GLIBC else None
    if machine.system == "Darwin" and machine.processor in ("x86_64", "arm64"):
        return _obstacle_on_a_mac(machine)
    if machine.system == "Windows" and machine.processor == "win-amd64":
        return None
    return machine.system + " (" + machine.processor + ")"


def _obstacle_on_a_mac(machine):
    if machine.release and machine.release < OLDEST_MACOS:
        return "macOS " + _dotted(machine.release)
    # The last onnxruntime for Intel Macs and for macOS 13 has no wheel for Python 3.14.
    if machine.python >= (3, 14) and (machine.processor == "x86_64" or machine.release[:1] == (13,)):
        return "Python " + _dotted(machine.python) + " on an Intel Mac or on macOS 13"
    return None


def _dotted(numbers):
    return ".".join(map(str, numbers))
