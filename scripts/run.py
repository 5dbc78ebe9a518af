"""`demo` or `test`, from a fresh checkout with only Python: makes .venv and installs memseal into it first.

Python 2.7 can read this file, so that any Python gets as far as being told that it will not do.
"""

import compileall
import os
import subprocess
import sys

import platforms

ROOT = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
ENVIRONMENT = os.path.join(ROOT, ".venv")
PYTHON = os.path.join(ENVIRONMENT, "Scripts/python.exe" if os.name == "nt" else "bin/python")
TASKS = {"demo": ["-m", "vault_cli", "demo"], "test": ["-m", "pytest", "-q", "-n", "auto"], "setup": ["-c", ""]}


def set_up():
    import venv
    from pathlib import Path

    wanted, installed = Path(ROOT, "pyproject.toml").read_bytes(), Path(ENVIRONMENT, "installed.toml")
    if not installed.exists() or installed.read_bytes() != wanted:
        sys.stderr.write("Installing memseal into .venv ...\n")
        venv.create(ENVIRONMENT, with_pip=True)
        # Left to itself, pip would compile a dependency's newest release rather than take an older one's wheel.
        install = [PYTHON, "-m", "pip", "install", "--quiet", "--prefer-binary", "--editable", ".[test]"]
        if subprocess.call(install, cwd=ROOT):
            sys.exit("The installation failed.\nhelp: see pip's message above")
        installed.write_bytes(wanted)
    # pip does this for all else that it installs. Where Python may not write bytecode, every start would compile anew.
    for package in ("vault", "cli"):
        compileall.compile_dir(Path(ROOT, package), quiet=2)


if __name__ == "__main__":
    obstacle = platforms.obstacle(platforms.this_machine())
    if obstacle:
        sys.exit("memseal does not install with " + obstacle + ".\nhelp: " + platforms.WHERE)
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit("usage: python3 scripts/run.py " + "|".join(TASKS))
    set_up()
    sys.exit(subprocess.call([PYTHON] + TASKS[sys.argv[1]] + sys.argv[2:], cwd=ROOT))
