"""Draws what speed.py and conversations_speed.py have left in one scratch folder: plot.py SCRATCH PICTURE"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as pyplot

COLOURS = {"search": "C3", "store": "C0", "briefing": "C1", "recall": "C2", "floor": "grey"}
PANELS = {
    "memories": ("memories", {"store": "store, durable", "briefing": "briefing", "recall": "recall"}),
    "passages": (
        "passages of conversations, beside 10,000 memories",
        {"search": "search", **{name: f"{name}, beside the turns" for name in ("store", "briefing", "recall")}},
    ),
}

scratch, picture = map(Path, sys.argv[1:])
figure, panels = pyplot.subplots(ncols=2, sharey=True, figsize=(9, 3.4), layout="constrained")
figure.get_layout_engine().set(wspace=0.1)
for axes, (unit, (label, lines)) in zip(panels, PANELS.items(), strict=True):
    tables = {int(path.stem.split("-")[2]): json.loads(path.read_text()) for path in scratch.glob(f"speed-{unit}-*")}
    for line, name in (lines | {"floor": "floor"}).items():
        medians = [tables[size][name][0] for size in sorted(tables)]
        axes.plot(sorted(tables), medians, "o--" if line == "floor" else "o-", color=COLOURS[line], label=line)
    axes.set(xscale="log", xlabel=label)
    axes.set_xticks(sorted(tables), [f"{size:,}" for size in sorted(tables)])
    axes.spines[["top", "right"]].set_visible(False)
panels[0].set(ylim=0, ylabel="median ms over stdio")
figure.legend(*panels[1].get_legend_handles_labels(), loc="outside right upper", frameon=False)
figure.savefig(picture, dpi=110)
