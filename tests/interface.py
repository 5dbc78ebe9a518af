"""The public interface as lines of one fact each. Run this file to add the new ones to interface.txt.

A line reads `subject: fact`. Each is worded so that it stays true when something is added or made optional, and
stops being true when a program that relied on it would break. So no line is ever changed or removed.

interface_names.py finds what can be called, and interface_replies.py what comes back, in the vault that
interface_scenario.py fills. They use only what is public, so they run against an older release too.
"""

import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import interface_names
import interface_replies
import pytest
from conftest import AMBIENT
from support import end_residents

LIST = Path(__file__).with_suffix(".txt")
PUBLIC_MODULES = ("vault", "vault.errors", "vault.types", "vault.workflow")
# The slowest come first, so that the processes end at about the same time.
PARTS = (
    (interface_replies.of_commands,),
    (interface_replies.of_the_demo,),
    (interface_replies.of_hosts_and_hooks,),
    (interface_replies.of_tools_and_resources,),
    (interface_names.of_servers,),
    (interface_names.of_http,),
    (interface_replies.of_methods,),
    (interface_replies.of_a_workflow_server,),
    (interface_names.of_commands,),
    (interface_names.of_modules, PUBLIC_MODULES),
)


def discover():
    """The lines that are true of the installed memseal, sorted."""
    # Other processes do the work, since it changes the environment, the current folder and the loaded modules.
    with ProcessPoolExecutor(min(os.cpu_count() or 1, 4), multiprocessing.get_context("spawn")) as pool:
        parts = [pool.submit(_as_a_new_user, *part) for part in PARTS]
        return sorted({line for part in parts for line in part.result()})


def _as_a_new_user(find_lines, *arguments):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(AMBIENT)]:
            patch.delenv(name)
        for name in ("HOME", "USERPROFILE", "XDG_RUNTIME_DIR"):
            patch.setenv(name, folder)
        patch.setenv("MEMSEAL_CUSTODY", "file")
        patch.setenv("MEMSEAL_PROJECT", "shop")
        patch.chdir(folder)
        try:
            return list(find_lines(*arguments))
        finally:
            end_residents(Path(folder))


def listed():
    return LIST.read_text(encoding="utf-8").splitlines()


def no_longer_true(lines, present):
    """Those of `lines` that are neither in `present` nor follow from a more generous line in it."""
    present = set(present)
    required_now = dict(filter(None, map(_requirement, present)))

    def is_true(line):
        if requirement := _requirement(line):
            subject, names = requirement
            return subject in required_now and required_now[subject] <= names
        argument, is_choice, choice = line.partition(" takes the ")
        if is_choice and f"{argument} takes any {choice.split()[0]}" in present:
            return True
        return line in present

    return [line for line in lines if not is_true(line)]


def _requirement(line):
    """The subject and the names of a line that says what is required, or None for any other line."""
    subject, _, fact = line.partition(": ")
    if fact == "requires nothing":
        return subject, set()
    if fact.startswith("requires only "):
        return subject, set(fact.removeprefix("requires only ").split(", "))
    return None


def main():
    known = set(listed()) if LIST.exists() else set()
    present = discover()
    new = set(present) - known
    LIST.write_text("".join(f"{line}\n" for line in sorted(known | new)), encoding="utf-8", newline="\n")
    print(*sorted(new), f"Added {len(new)} lines to {LIST.name}.", sep="\n")
    if broken := no_longer_true(sorted(known), present):
        # After a renaming, a commit of the list would promise both names for good.
        sys.exit("\n".join(["Do not commit the list yet, since these no longer hold:", *broken]))


if __name__ == "__main__":
    main()
