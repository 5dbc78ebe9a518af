"""Runs tests/simulation.py on many seeds: 500 by default, or those from FIRST up to LAST."""

import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from simulation import simulate

seeds = range(*map(int, sys.argv[1:] or [500]))
counts, failures, start = Counter(), Counter(), time.monotonic()
for seed in seeds:
    try:
        counts += simulate(seed)
    except Exception as error:  # noqa: BLE001 - any failure is the result
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        failures[cause] += 1
        print(f"{cause}. To replay it: python tests/simulation.py {seed}", flush=True)
print(f"{len(seeds)} runs in {time.monotonic() - start:.0f} s ({time.process_time():.0f} s of CPU).")
print(f"{failures.total()} failed:", dict(failures))
print("The others met:", dict(counts))
sys.exit(bool(failures))
