"""What the benchmarks share: LoCoMo, a corpus of any size, and vaults kept in a scratch folder between runs."""

import argparse
import compileall
import json
import os
import random
import re
import shutil
import statistics
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from support import ROOT, filler

from vault import Vault
from vault.base.vocabulary import KINDS


def arguments(description, **more):
    """Parses the command line, and moves HOME into the scratch folder so that nothing of the user's is touched."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("locomo", type=Path, help="a folder of LoCoMo conversations, one JSON file each")
    parser.add_argument("--scratch", type=Path, help="keeps the large vaults between runs")
    for name, options in more.items():
        parser.add_argument(f"--{name}", **options)
    given = parser.parse_args()
    given.scratch = isolate(given.scratch)
    return given


def isolate(scratch=None):
    scratch = (scratch or Path(tempfile.mkdtemp(prefix="memseal-bench-"))).resolve()
    scratch.mkdir(parents=True, exist_ok=True)
    for package in ("vault", "cli"):  # as an installed copy is, even where Python may not write bytecode
        compileall.compile_dir(ROOT / package, quiet=2)
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    for name in [name for name in os.environ if name.startswith("MEMSEAL_")]:
        del os.environ[name]
    os.environ.update(HOME=str(scratch), USERPROFILE=str(scratch), MEMSEAL_CUSTODY="file", MEMSEAL_PROJECT="bench")
    return scratch


def _evidence(value):
    return set(re.findall(r"D\d+:\d+", str(value)))


def conversations(folder):
    """For each: its facts and its turns as (text, time, evidence ids), and its questions as (text, evidence ids)."""
    for path in sorted(folder.glob("*.json")):
        source = json.loads(path.read_text(encoding="utf-8"))
        facts, turns = [], []
        for number in sorted(int(name[8:]) for name in source if re.fullmatch(r"session_\d+", name)):
            said = datetime.strptime(source[f"session_{number}_date_time"], "%I:%M %p on %d %B, %Y")
            created = said.replace(tzinfo=UTC).isoformat()
            for turn in source[f"session_{number}"]:
                shared = f" [shares {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                turns.append((f"{turn['speaker']}: {turn['text']}{shared}", created, {turn["dia_id"]}))
            for statements in source.get(f"session_{number}_observation", {}).values():
                facts += [(text, created, _evidence(ids)) for text, *ids in statements]
        questions = [(each["question"], _evidence(each["evidence"])) for each in source["qa"] if each["category"] != 5]
        yield {"fact": facts, "event": turns, "questions": questions}


def questions(folder):
    return list(dict.fromkeys(text for each in conversations(folder) for text, _ in each["questions"]))


def corpus(folder, size, seed=1):
    """Distinct texts: four in five join halves of two LoCoMo sentences, and the rest are made-up notes about work."""
    pick = random.Random(seed)
    texts = [text for each in conversations(folder) for text, *_ in each["fact"] + each["event"]]
    sentences = [part.split() for text in texts for part in re.split(r"(?<=[.!?]) ", text) if len(part.split()) > 7]
    made = dict.fromkeys(filler(size // 5, seed))
    while len(made) < size:
        first, second = pick.choice(sentences), pick.choice(sentences)
        made[" ".join(first[: len(first) // 2] + second[len(second) // 2 :])] = None
    return pick.sample(list(made), size)


def write_lines(path, lines):
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines), encoding="utf-8")
    return path


def corpus_file(given, size):
    start = datetime(2024, 1, 1, tzinfo=UTC).timestamp()
    lines = (
        {"text": text, "kind": KINDS[i % 6], "tags": [f"topic{i % 50}"], "created": start + i * 6e7 / size}
        for i, text in enumerate(corpus(given.locomo, size))
    )
    return write_lines(given.scratch / f"{size}.jsonl", lines)


def vault_of(given, size):
    home = given.scratch / f"vault-{size}"
    with Vault.open(home) as vault:
        if vault.status()["memories"] < size * 0.99:
            vault.import_file(corpus_file(given, size))
        vault.fill_vectors()
    return home


def copy_of(source, home):
    shutil.rmtree(home, ignore_errors=True)
    shutil.copytree(source, home)
    os.sync()  # or the first commit would have to flush the whole copy
    with Vault.open(home) as vault:
        vault.init()  # accepts it, though another vault was at this path before
    return home


def spread(seconds):
    """The median and the 95th percentile, in milliseconds."""
    return 1000 * statistics.median(seconds), 1000 * sorted(seconds)[int(0.95 * (len(seconds) - 1) + 0.5)]


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def against_floor(*tables):
    """Each has a median and a 95th percentile by name, the floor's among them."""
    for table in tables:
        for name, (median, p95) in table.items():
            row(name, f"{median:.1f}", f"{p95:.1f}", f"{median / table['floor'][0]:.2f}")


def keep_for_plot(given, unit, size, table):
    (given.scratch / f"speed-{unit}-{size}.json").write_text(json.dumps(table))
