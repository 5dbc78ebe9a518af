"""What the benchmarks of changing facts share."""

import json
import statistics
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

from vault.internal import InternalVault

HERE = Path(__file__).parent
DAY = 86_400


class Diary:
    """A fresh vault whose clock is set by hand."""

    def __init__(self, days_back):
        noon = datetime.now().replace(hour=12) - timedelta(days=days_back)  # so that no day's notes straddle midnight
        self.home, self.start = tempfile.mkdtemp(dir=Path.home()), noon.timestamp()
        self.now, self._vaults = self.start, {}

    def agent(self, project):
        if project not in self._vaults:
            self._vaults[project] = InternalVault.open(self.home, project=project, clock=lambda: self.now)
        return self._vaults[project].as_agent("bench")


def lines_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def share(outcomes):
    return f"{sum(outcomes)} of {len(outcomes)} ({statistics.mean(outcomes):.0%})"


def comes_first(found, current, outdated):
    texts = [memory.text for memory in found]
    return current in texts and outdated not in texts[: texts.index(current)]
