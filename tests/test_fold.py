"""The vault against a plain model in memory, and its views against those rebuilt in any order."""

import random
import tempfile
from dataclasses import dataclass

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from support import store_of

from vault import Vault, errors
from vault.operations.verify import snapshot

TEXTS = st.sampled_from(["alpha", "beta", "gamma", "delta"])
PICK = st.integers(0, 50)


@dataclass
class Version:
    text: str
    parents: tuple = ()
    state: str = "active"
    count: int = 1
    forgotten_with: tuple = ()
    linked: tuple = ()  # for each link that made it a successor, the ids that this superseded

    @property
    def earlier(self):
        return set(self.parents).union(*self.linked)


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.vault = Vault.open(tempfile.mkdtemp(dir="."))
        self.model = {}

    def teardown(self):
        with store_of(self.vault).reading() as tx, store_of(self.vault).opener.scratch(tx.seals) as shuffled:
            records = [record for _, record in tx.records()]
            for record in random.Random(len(records)).sample(records * 2, 2 * len(records)):
                shuffled.ingest(record)
            assert snapshot(shuffled) == snapshot(tx)
        self.vault.close()

    def twins(self, text):
        return [id for id, version in self.model.items() if (version.text, version.state) == (text, "active")]

    def pick(self, index):
        """An id, and the ids that are shown as one with it."""
        id = list(self.model)[index % len(self.model)]
        group = self.twins(self.model[id].text) if self.model[id].state == "active" else [id]
        return id, group

    def set_state(self, ids, state):
        for id in ids:
            self.model[id].state = state

    @rule(text=TEXTS, shout=st.booleans())
    def store(self, text, shout):
        twins, stored = self.twins(text), self.vault.store(text.upper() if shout else text)
        assert stored.reinforced == bool(twins)
        assert not twins or stored.id == twins[0]
        if twins:
            self.model[stored.id].count += 1
        else:
            self.model[stored.id] = Version(text)

    @precondition(lambda self: self.model)
    @rule(index=PICK, text=TEXTS)
    def supersede(self, index, text):
        id, group = self.pick(index)
        if self.model[id].state != "active":
            with pytest.raises(errors.ConflictError):
                self.vault.store(text, supersedes=id)
        elif (twins := self.twins(text)) and id not in twins:
            assert self.vault.store(text, supersedes=id).id == twins[0]
            self.link(group, twins[0])
        else:
            self.set_state(group, "superseded")
            self.model[self.vault.store(text, supersedes=id).id] = Version(text, tuple(group))

    @precondition(lambda self: self.model)
    @rule(index=PICK, other=PICK)
    def forget_as_replaced(self, index, other):
        (id, group), (successor, its_group) = self.pick(index), self.pick(other)
        if self.model[id].state == self.model[successor].state == "active" and group != its_group:
            self.vault.forget(id, replaced_by=successor)
            self.link(group, its_group[0])

    def link(self, group, successor):
        self.set_state(group, "superseded")
        self.model[successor].linked += (tuple(group),)

    @precondition(lambda self: self.model)
    @rule(index=PICK)
    def forget(self, index):
        id, group = self.pick(index)
        if self.model[id].state in ("active", "forgotten"):
            self.vault.forget(id)
            for twin in group if self.model[id].state == "active" else ():
                self.model[twin].forgotten_with = group
            self.set_state(group, "forgotten")

    @precondition(lambda self: self.model)
    @rule(index=PICK)
    def undo(self, index):
        id, group = self.pick(index)
        version, successors = self.model[id], [twin for twin in group if self.model[twin].parents]
        if version.state == "forgotten":
            self.vault.undo(id)
            together = [twin for twin in version.forgotten_with if self.model[twin].state == "forgotten"]
            self.set_state(together, "active")
        elif version.state == "active" and (shown := self.model[group[0]]).linked:
            self.vault.undo(id)
            self.set_state(shown.linked[-1], "active")
            shown.linked = shown.linked[:-1]
        elif version.state == "active" and successors:
            parents = self.model[successors[-1]].parents
            rivals = [each for each, v in self.model.items() if v.parents[:1] == parents[:1] and v.state == "active"]
            if set(rivals) <= set(group):
                self.vault.undo(id)
                self.set_state(rivals, "undone")
                self.set_state(parents, "active")

    @precondition(lambda self: self.model)
    @rule(index=PICK, signal=st.sampled_from(["helpful", "harmful"]))
    def rate(self, index, signal):
        self.vault.rate(self.pick(index)[0], signal)

    @precondition(lambda self: len(self.model) > 4)
    @rule(index=PICK)
    def erase(self, index):
        doomed = {self.pick(index)[0]}
        self.vault.erase(next(iter(doomed)))
        for _ in self.model:
            texts = {self.model[id].text for id in doomed}
            doomed |= {earlier for id in doomed for earlier in self.model[id].earlier}
            doomed |= {id for id, v in self.model.items() if v.text in texts or doomed & v.earlier}
        self.model = {id: version for id, version in self.model.items() if id not in doomed}

    @invariant()
    def agrees(self):
        expected = {}
        for id, version in self.model.items():
            group = self.twins(version.text) if version.state == "active" else [id]
            expected[group[0]] = (version.text, version.state, sum(self.model[twin].count for twin in group))
        listed = self.vault.list_memories(retired=True, limit=1000).memories
        assert {each.id: (each.text.lower(), each.state, each.reinforce_count) for each in listed} == expected
        recalled = self.vault.recall("alpha beta gamma delta", 20).memories
        assert {each.id for each in recalled} == {id for id, (_, state, _) in expected.items() if state == "active"}


def test_after_any_operations_the_vault_agrees_with_a_plain_model_and_with_a_shuffled_rebuild(no_model):
    run_state_machine_as_test(Machine, settings=settings(max_examples=40, stateful_step_count=35))
