"""Breaks custody, the ledger, the store and access in each way in breaks.toml, to show that a test notices.

    python tests/bench/breaks.py                          every break, against the test that its row names
    python tests/bench/breaks.py nonce "key file"         those whose name holds one of these
    python tests/bench/breaks.py nonce --tests tests/test_sync.py     against other tests

Run it with the Python in .venv. It works on a copy, and never edits the checkout. It fails unless every break is
caught. It needs Linux and strace. Tests that sync do so with a folder only, and not with a bucket.
"""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
import tomllib
import venv
from contextlib import contextmanager, suppress
from importlib.util import cache_from_source
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = {"vault": "vault", "vault_cli": "cli"}  # each package's name, and its folder in the checkout
SECONDS_FOR_A_RUN = 600


class Break(NamedTuple):
    name: str
    file: str
    old: str
    new: str
    caught_by: str  # the name of a test function
    also: list[str] | None = None


TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
BREAKS = [Break(name, **row) for name, row in TABLE.items()]


def broken_source(each):
    source = (ROOT / "vault" / each.file).read_text(encoding="utf-8")
    for old, new in filter(None, [(each.old, each.new), each.also]):
        if source.count(old) != 1:
            sys.exit(f"{each.name}: {old!r} is in vault/{each.file} {source.count(old)} times, and must be there once.")
        source = source.replace(old, new)
    compile(source, each.file, "exec")  # any test would catch a syntax error
    return source


def find_test(name):
    """Its file and name, as pytest takes them."""
    holders = [path for path in (ROOT / "tests").rglob("test_*.py") if f"def {name}(" in path.read_text("utf-8")]
    if len(holders) != 1:
        sys.exit(f"{name} is in {len(holders)} test files, and must be in one.")
    return f"{holders[0].relative_to(ROOT)}::{name}"


class Copy:
    """The sources and tests in another folder, with a Python environment that knows no other memseal.

    PYTHONPATH would not do, since some tests start a server with an emptied environment.
    """

    def __init__(self, folder):
        self.folder = folder
        self.python = folder / "environment" / "bin" / "python"
        no_caches = shutil.ignore_patterns("__pycache__")
        for name, source in {**PACKAGES, "tests": "tests"}.items():
            shutil.copytree(ROOT / source, folder / name, ignore=no_caches)
        shutil.copy(ROOT / "pyproject.toml", folder)
        venv.create(folder / "environment", symlinks=True)
        # Python does not read the .pth files of a folder that is added so, which leaves the editable install out.
        [site_packages] = folder.glob("environment/lib/python*/site-packages")
        (site_packages / "copy.pth").write_text(f"{folder}\n{sysconfig.get_path('purelib')}\n")
        for name in PACKAGES:
            command = [self.python, "-c", f"import {name}; print({name}.__file__)"]
            imported = subprocess.check_output(command, cwd=site_packages, text=True)
            if not Path(imported.strip()).is_relative_to(folder):
                sys.exit(f"{name} is imported from {imported.strip()}, and not from the copy.")

    @contextmanager
    def broken(self, each):
        path = self.folder / "vault" / each.file
        whole = path.read_text(encoding="utf-8")
        rewrite(path, broken_source(each))
        try:
            yield
        finally:
            rewrite(path, whole)

    def first_failure(self, tests):
        """The first of `tests` to fail, or None if all pass."""
        options = ["-x", "-q", "-rfE", "--tb=no", "-k", "not s3", f"--basetemp={self.folder}/tmp"]
        command = [self.python, "-m", "pytest", *options, *tests]
        env = {**os.environ, "REQUIRE_ALL_PARTS": "1"}  # a skipped test would pass for one that noticed nothing
        with subprocess.Popen(
            command, cwd=self.folder, env=env, stdout=subprocess.PIPE, text=True, start_new_session=True
        ) as pytest:
            try:
                output = pytest.communicate(timeout=SECONDS_FOR_A_RUN)[0]
            except subprocess.TimeoutExpired:
                sys.exit(f"The tests did not end in {SECONDS_FOR_A_RUN} s.")
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(pytest.pid, signal.SIGKILL)  # with any server that a failed test left behind
        if pytest.returncode == 0:
            return None
        failed = re.search(r"^(?:FAILED|ERROR) (\S+::\w+)", output, re.MULTILINE)
        if not failed:
            sys.exit(f"pytest could not run the tests:\n{output}")
        return failed[1]


def rewrite(path, source):
    path.write_text(source, encoding="utf-8")
    # Python would trust its cache after an edit of the same size within the same second.
    Path(cache_from_source(path)).unlink(missing_ok=True)


def choose(words):
    for word in words:
        if not any(word in each.name for each in BREAKS):
            sys.exit(f"No break has {word!r} in its name.")
    return [each for each in BREAKS if not words or any(word in each.name for word in words)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="a break's name, or part of it")
    parser.add_argument("--tests", nargs="+", help="what to run in place of the test that each row names")
    arguments = parser.parse_args()
    started = time.monotonic()
    chosen = choose(arguments.names)
    for each in chosen:
        broken_source(each)  # a stale row is told before any test runs
    tests = {each.name: arguments.tests or [find_test(each.caught_by)] for each in chosen}
    survivors = 0
    with tempfile.TemporaryDirectory() as folder:
        copy = Copy(Path(folder).resolve())
        if failed := copy.first_failure(sorted({test for named in tests.values() for test in named})):
            sys.exit(f"{failed} fails with nothing broken.")
        for each in chosen:
            with copy.broken(each):
                failed = copy.first_failure(tests[each.name])
            if failed:
                print(f"caught    {each.name}, by {failed}", flush=True)
            else:
                print(f"SURVIVED  {each.name}", flush=True)
                survivors += 1
    print(f"{len(chosen)} breaks, {survivors} survived, {time.monotonic() - started:.0f} s")
    sys.exit(1 if survivors else 0)


if __name__ == "__main__":
    main()
