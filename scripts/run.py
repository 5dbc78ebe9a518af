"""`demo` or `test`, from a fresh checkout with only Python: makes .venv and installs memseal into it first."""

import compileall
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TASKS = {"demo": ["-m", "vault_cli", "demo"], "test": ["-m", "pytest", "-q", "-n", "auto"], "setup": ["-c", ""]}


def set_up():
    wanted, installed = (ROOT / "pyproject.toml").read_bytes(), ENVIRONMENT / "installed.toml"
    if not installed.exists() or installed.read_bytes() != wanted:
        print("Installing memseal into .venv ...", file=sys.stderr)
        venv.create(ENVIRONMENT, with_pip=True)
        if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "--editable", ".[test]"], cwd=ROOT):
            sys.exit("The installation failed.\nhelp: see pip's message above")
        installed.write_bytes(wanted)
    # pip does this for all else that it installs. Where Python may not write bytecode, every start would compile anew.
    for package in ("vault", "cli"):
        compileall.compile_dir(ROOT / package, quiet=2)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is what an older Python meets first
        sys.exit("memseal needs Python 3.11 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(f"usage: python3 scripts/run.py {'|'.join(TASKS)}")
    set_up()
    sys.exit(subprocess.call([PYTHON, *TASKS[sys.argv[1]], *sys.argv[2:]], cwd=ROOT))
