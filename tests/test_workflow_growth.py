"""A long history costs a running process nothing, and what the process remembers of it is never stale."""

import random
from contextlib import suppress

import pytest
from support import store_of

from vault import errors
from vault.ledger.records import Seals
from vault.workflows import replay, running

LOOP = {"name": "loop", "initial": "a", "states": {"a": {"next": ["b"]}, "b": {"next": ["a"]}}, "values": {"x": []}}


def test_no_call_replays_or_unseals_earlier_steps_again(vault, open_vault, monkeypatch):
    vault.add_workflow(LOOP)
    with store_of(vault).writing():
        for number in range(300):
            vault.advance_workflow("loop", "ba"[number % 2], note=f"Step {number}", values={"last": number})
    open_vault().advance_workflow("loop", note="From another process")
    work = []
    for owner, name in ((replay.Machine, "take"), (Seals, "open")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments, real=real: work.append(real) or real(*arguments))
    vault.advance_workflow("loop", "b", note="The latest")
    vault.workflows()
    vault.briefing()
    standing = vault.inspect_workflow()
    assert 0 < len(work) < 20
    assert standing["notes"] == [
        *(f"Step {number}" for number in range(202, 300)),
        "From another process",
        "The latest",
    ]
    assert "last 100 notes" in standing["warnings"][0]


def standing_of(vault):
    return [vault.inspect_workflow(each["workflow"], full=True) for each in vault.workflows()["workflows"]]


@pytest.mark.parametrize("seed", range(2))
def test_a_running_process_agrees_with_a_fresh_one_through_syncs_erases_and_rollbacks(vault, open_vault, seed):
    pick = random.Random(seed)
    vault.add_workflow(LOOP)
    beside, far, fresh = open_vault(), open_vault("far"), open_vault()
    vault.sync("replica")
    far.link("replica", vault.recovery_code()["code"])

    def step(device):
        following = device.inspect_workflow("loop")["next"][0]
        device.advance_workflow("loop", following, note=str(pick.random()), values={pick.choice("xyz"): pick.random()})

    def roll_back(device):
        with suppress(ZeroDivisionError), store_of(device).writing():
            step(device)
            raise ZeroDivisionError
        step(beside)  # it takes the same row

    def sync(_):
        far.sync()
        beside.sync()

    def remove(device):
        device.remove_workflow("loop", erase=pick.random() < 0.6)
        device.add_workflow({**LOOP, "values": {"x": pick.random()}})

    def reset(device):
        device.reset_workflow("loop")

    for action in pick.choices([step, roll_back, sync, remove, reset], [10, 3, 4, 1, 1], k=70):
        with suppress(errors.NotFoundError):
            action(pick.choice([vault, beside, far]))
        with fresh:
            assert standing_of(vault) == standing_of(fresh)


def test_changing_a_result_changes_no_later_one(vault):
    vault.add_workflow(LOOP)
    vault.advance_workflow("loop", values={"y": []})
    changed = vault.inspect_workflow(full=True)
    for part in (changed["values"]["x"], changed["values"]["y"], changed["states"]["a"]["next"]):
        part.append("changed")
    assert "changed" not in str(vault.inspect_workflow(full=True))


def test_values_cannot_grow_past_their_limit_and_can_always_shrink(vault, monkeypatch):
    vault.add_workflow(LOOP)
    vault.advance_workflow("loop", values={"y": "word " * 50, "z": "word " * 50})
    monkeypatch.setattr(running, "MOST_VALUE_CHARACTERS", 100)
    with pytest.raises(errors.InvalidInputError, match="limit"):
        vault.advance_workflow("loop", "b", values={"more": 1})
    assert vault.advance_workflow("loop", "b", values={"y": None})["state"] == "b"
