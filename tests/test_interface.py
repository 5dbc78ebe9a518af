"""A program written against a release keeps working: interface.txt lists what it may rely on, and only grows."""

import re
import subprocess

import interface
import pytest
from interface_names import requires
from support import ROOT, program

pytestmark = pytest.mark.xdist_group("interface")

GIVE_NO_REPLY = {
    # These only group other commands.
    "command memseal conversations",
    "command memseal key",
    "command memseal token",
    "command memseal workflow",
    # What these answer is listed under the tools and the hook events.
    "command memseal serve",
    "command memseal hook",
    # It runs until it is ended. test_page_door.py holds it to its first line.
    "command memseal ui",
    # These return a `Vault`, or nothing.
    "method Vault.open",
    "method Vault.as_agent",
    "method Vault.close",
}


@pytest.fixture(scope="session")
def present():
    return interface.discover()


def message(advice, lines):
    return "\n".join([advice, *sorted(lines)])


def test_everything_that_is_listed_still_holds(present):
    broken = interface.no_longer_true(interface.listed(), present)
    assert not broken, message("Programs may rely on these. Bring them back, and leave the list as it is:", broken)


def test_everything_that_is_public_is_listed(present):
    new = set(present) - set(interface.listed())
    assert not new, message("If these are to stay for good, add them with `python tests/interface.py`:", new)


def test_no_line_that_was_ever_committed_has_left_the_list():
    if not (ROOT / ".git").exists():
        pytest.skip("there is no git history here")
    # Without --full-history and -m, git passes over the lines that a merge has dropped or added.
    log = [program("git"), "log", "--full-history", "-m", "--patch", "--no-color", "--format=", "--", interface.LIST]
    changes = subprocess.check_output(log, cwd=ROOT, encoding="utf-8").splitlines()
    committed = {line[1:] for line in changes if re.match(r"\+\w", line)}
    removed = committed - set(interface.listed())
    assert not removed, message("Put these back in tests/interface.txt:", removed)


def test_every_command_tool_and_method_has_its_reply_listed(present):
    facts = [line.split(": ", 1) for line in present]
    kinds = ("command memseal", "tool ", "method Vault.")
    callables = {subject for subject, _ in facts if subject.startswith(kinds)}
    called = {subject for subject, fact in facts if fact.startswith("reply ")}
    uncalled = callables - called - GIVE_NO_REPLY
    assert not uncalled, message("Call these in tests/interface_replies.py:", uncalled)


@pytest.mark.parametrize(
    ("required_now", "holds"),
    [([], True), (["id"], True), (["id", "signal"], True), (["id", "signal", "why"], False), (["id", "why"], False)],
)
def test_an_argument_may_become_optional_but_none_may_become_required(required_now, holds):
    released = [requires("tool rate", ["id", "signal"])]
    broken = interface.no_longer_true(released, [requires("tool rate", required_now)])
    assert broken == ([] if holds else released)


def test_choices_may_give_way_to_any_value_but_not_the_other_way_round():
    choices = ['tool store: argument kind takes the string "fact"']
    any_value = ["tool store: argument kind takes any string"]
    assert not interface.no_longer_true(choices, any_value)
    assert interface.no_longer_true(any_value, choices) == any_value
