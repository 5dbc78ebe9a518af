"""A few runs of tests/simulation.py. tests/bench/sync_simulation.py makes 500."""

import os
import subprocess
import sys

import pytest
import simulation


@pytest.mark.parametrize("seed", range(12))
def test_four_devices_agree_or_say_that_they_are_stranded_and_the_remedy_joins_them(seed):
    simulation.simulate(seed)


def test_a_seed_replays_exactly():
    def steps(hash_seed):
        command = [sys.executable, simulation.__file__, "4"]
        return subprocess.check_output(command, env={**os.environ, "PYTHONHASHSEED": hash_seed}, text=True)

    first = steps("1")
    assert "All agree" in first
    assert steps("2") == first
