"""Files of very many tiny pieces are refused before they are parsed or stored, and others of their size are not."""

import json
import time
import tracemalloc
from pathlib import Path

import pytest

from vault.errors import InvalidInputError
from vault.transfer import readers
from vault.transfer.readers import json_document, json_lines, markdown_blocks, notes, spreadsheet, textfile


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(readers, "MOST_UNUSABLE", 50)
    monkeypatch.setattr(markdown_blocks, "MAX_BLOCKS", 100)
    monkeypatch.setattr(markdown_blocks, "MAX_LINE_READINGS", 1000)
    monkeypatch.setattr(notes, "MAX_WRITTEN", 10_000)
    monkeypatch.setattr(textfile, "MAX_PROSE_LINES", 500)
    for module in (textfile, json_document, spreadsheet):
        monkeypatch.setattr(module, "MANY_PIECES", 100)


def read(content, **options):
    Path("file").write_text(content, encoding="utf-8")
    return readers.read(Path("file"), **options)


def test_millions_of_empty_objects_are_refused_without_being_parsed():
    content = "[" + "{}," * 3_000_000 + "{}]"
    tracemalloc.start()
    try:
        with pytest.raises(InvalidInputError, match="objects and lists"):
            read(content)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 * len(content)


SWARMS = {
    "empty lists": (json.dumps({"results": [[]] * 200}), "objects and lists"),
    "empty strings": (json.dumps([""] * 200), "cannot be imported"),
    "records": (json.dumps({"format": "memseal", "version": 1, "records": [0] * 200}), "cannot be imported"),
    "observations": (json.dumps({"entities": [{"name": "a", "observations": [""] * 200}]}), "cannot be imported"),
    "empty JSON lines": ("{}\n" * 200, "nearly empty"),
    "JSON lines with no text": ('{"text": "a"}\n' + '{"other": 1}\n' * 200, "cannot be imported"),
    "blank lines": ("a" + "\n" * 200, "nearly empty"),
    "commas": ("text,tags\n" + ",\n" * 200, "nearly empty"),
    "empty rows": ("text,tags\n" + ",,,,,,,,,,\n" * 200, "empty rows"),
    "rows with no text": ("text,tags\n" + ",only a tag\n" * 200, "cannot be imported"),
    "lines of text": ("A short note\n" * 600, "500 lines"),
    "bullets": ("# Title\n" + "- - - - - a\n" * 20, "blocks"),
    "deep quotes": ("# Title\n" + ">" * 50 + "A quote goes on\n" * 50, "every block"),
    "a long address": ("# Title\n" + "- [a]\n" * 20 + "\n[a]: " + "b" * 1000, "headings and links"),
    "cells": ("# Title\n" + "|a" * 200 + "\n" + "|-" * 200, "blocks"),
}


@pytest.mark.parametrize("name", SWARMS)
def test_a_swarm_is_refused_before_anything_is_yielded(small_limits, name):
    content, cause = SWARMS[name]
    with pytest.raises(InvalidInputError, match=cause):
        read(content)


@pytest.mark.parametrize("text", ["a", '\\"' + "{}[]" * 50])
def test_many_short_memories_and_brackets_in_text_are_no_swarm(small_limits, text):
    record = json.dumps({"text": text}, separators=",:")
    for content in (f"[{','.join([record] * 300)}]", f"{record}\n" * 300):
        assert [item.text for item in read(content).found] == [text] * 300


def test_our_own_export_is_no_swarm_whatever_a_workflow_holds(small_limits, vault, open_vault):
    vault.add_workflow({"name": "flow", "initial": "a", "states": {"a": {}}, "values": {"empty": [{}] * 5000}})
    vault.export("all.json")
    copy = open_vault("copy")
    copy.import_file("all.json")
    assert copy.inspect_workflow() == vault.inspect_workflow()


def test_running_out_of_memory_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(json_lines, "parse", lambda text: bytearray(1 << 62))
    with pytest.raises(InvalidInputError, match="more memory"):
        read('[{"text": "a"}]')


def test_a_long_line_that_is_almost_a_fence_does_not_hang():
    deadline = time.monotonic() + 30
    assert len(read("a\n" + "~" * 500_000 + "`").found) == 2
    assert time.monotonic() < deadline


def test_aliases_in_front_matter_are_not_expanded():
    levels = "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(60))
    assert sum(len(item.text) for item in read(f"---\nk0: &k0 a\n{levels}---\n").found) < 5000
