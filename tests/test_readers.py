import json
import os
import subprocess
import sys
import time
import tracemalloc
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from vault.base.times import iso, milliseconds
from vault.errors import InvalidInputError, NewerFormatError
from vault.transfer.items import Entity, History, Item, Position, Relation, Skip
from vault.transfer.readers import FORMATS, read, textfile

KEY = "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\nMIIEow+/abc\nQUJD==\n-----END RSA PRIVATE KEY-----"
TEA = {
    "jsonl": '{"text": "Zoë likes tea"}\n',
    "mem0": '{"results": [{"memory": "Zoë likes tea", "metadata": null, "created_at": null}]}',
    "mcp-memory-service": '{\n"export_metadata": {},\n"memories": [\n{"content": "Zoë likes tea"}\n]\n}',
    "markdown": "# CLAUDE.md\n\n- Zoë likes tea\n",
    "claude-memory": "---\nname: tea\ntype: user\n---\nZoë likes tea\n",
    "text": "Zoë likes tea\n",
    "csv": "Text,Tags\nZoë likes tea,\n",
}


@pytest.fixture
def source(tmp_path):
    def source(content, name="file", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(tmp_path / name, **options)

    return source


def texts(source):
    return [each.text if isinstance(each, Item) else each for each in source.found]


def dated(*dates):
    return "".join(json.dumps({"text": "x", "created": date}) + "\n" for date in dates)


def local(*parts):
    return milliseconds(datetime(*parts))


@pytest.mark.parametrize("format", TEA)
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_a_windows_file_is_recognised_by_content_and_reads_like_a_clean_one(source, format, codec):
    result = source(("\ufeff" + TEA[format].replace("\n", "\r\n")).encode(codec), "saved.txt")
    assert (result.format, texts(result)) == (format, ["Zoë likes tea"])


@pytest.mark.skipif(os.name == "nt", reason="needs /dev/fd")
@pytest.mark.parametrize("format", TEA)
def test_a_pipe_reads_like_a_file(format):
    out, into = os.pipe()
    with os.fdopen(into, "wb") as stream:
        stream.write(TEA[format].encode())
    with os.fdopen(out):
        assert texts(read(Path(f"/dev/fd/{out}"))) == ["Zoë likes tea"]


@pytest.mark.skipif(os.name == "nt", reason="needs /dev/fd")
def test_a_pipes_name_is_no_title():
    out, into = os.pipe()
    with os.fdopen(into, "wb") as stream:
        stream.write(b"---\ntags: boat\n---\nRows\n")
    with os.fdopen(out):
        assert texts(read(Path(f"/dev/fd/{out}"))) == ["Rows"]


def test_other_encodings_are_refused_until_named(source):
    content = b'{"text": "fine"}\n' * 9000 + '{"text": "Zoë"}'.encode("cp1252")
    with pytest.raises(InvalidInputError, match="--encoding"):
        source(content)
    assert texts(source(content, encoding="cp1252"))[-1] == "Zoë"


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b"PK\x03\x04\0\0private", {}, "NUL"),
        ('{"results": [{"memory": "private"}, {"mem', {}, "cut short"),
        ('[\n{"memory": "private"},\n{"memory": "private"}\n', {}, "cut short"),
        ('// private\n{"results": []}', {}, "not valid JSON"),
        ('{"private": 1}', {}, "no list of memories"),
        ("[" * 100_000, {}, "nested"),
        ("[" * 102 + "]" * 102, {}, "nested"),
        ("# private\n" + "> " * 200 + "private", {}, "nested"),
        ("tags,date\nprivate,2026-03-01\n", {}, "no text column"),
        ("who,what\nprivate,private\n", {"name": "a.csv"}, "no text column"),
        *(("", {"name": name}, "no memories") for name in ("a.json", "a.csv")),
        ('{"results": []}', {}, "no memories"),
        ("text,tags\n", {}, "no memories"),
        ("private words", {"name": "a.json"}, "not valid JSON"),
        ("private\nwords", {"name": "a.jsonl"}, "Nothing in the file.* line 1: not valid JSON"),
        ('[{"said": "private"}]', {}, "Nothing in the file.* the text is missing"),
        ("<!-- private\n\nwords", {"name": "a.md"}, "Nothing in the file.* never closed"),
        ('text,tags\n"private,a\nb,c\n', {}, "line 2 has no closing quote"),
        ('{"format": "memseal", "version": 1}', {}, "records"),
        ("private", {"encoding": "rot13"}, "known text encoding"),
        ("private", {"format": "xml"}, "--format"),
        ("private", {"date_order": "ymd"}, "--date-order"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_of_the_whole_file_is_raised_at_once_without_its_text(source, content, options, cause):
    with pytest.raises(InvalidInputError, match=cause) as raised:
        source(content, **options)
    assert "private" not in str(raised.value)


def test_missing_and_oversized_files_are_refused(source, tmp_path, monkeypatch):
    with pytest.raises(InvalidInputError, match="Could not read"):
        read(tmp_path / "absent")
    monkeypatch.setattr(textfile, "MAX_FILE", 10)
    with pytest.raises(InvalidInputError, match="larger than the limit"):
        source("eleven long")


def test_json_lines_carries_every_field_in_any_letter_case(source):
    record = {"Text": "a\u2028b", "KIND": "whim", "tags": "x; y", "created": None, "scope": "global", "ttl_days": 3}
    item = Item(Position(2), "a\u2028b", "whim", ["x", "y"], None, {"scope": "global", "ttl_days": 3})
    assert list(source("\n" + json.dumps(record, ensure_ascii=False) + '\n{"text": "c"}').found)[:1] == [item]


@pytest.mark.parametrize(
    "bad",
    [
        "private words",
        "# private",
        "{",
        '{"text": "private",',
        '["private"]',
        '{"text": ["private"]}',
        '{"text": " "}',
        '{"text": "private", "tags": {"a": 1}}',
        '{"text": "private", "created": "private"}',
        '{"text": "private", "x": ' + "[" * 50_000 + "]" * 50_000 + "}",
        '{"text": "' + "private" * 400_000 + '"}',
    ],
    ids=lambda line: line[:30],
)
@pytest.mark.parametrize("count", [1, 3])
def test_bad_lines_are_skipped_by_number_even_when_first_and_most(source, bad, count):
    result = source(f"{bad}\n" * count + '{"text": "good"}\n')
    *skips, good = result.found
    assert (result.format, good) == ("jsonl", Item(Position(count + 1), "good"))
    assert [skip.place.line for skip in skips if "private" not in skip.reason] == list(range(1, count + 1))


def test_json_lines_streams_in_flat_memory(source, tmp_path):
    (tmp_path / "big").write_text((json.dumps({"text": "x" * 1000}) + "\n") * 5000)
    tracemalloc.start()
    count = sum(1 for _ in read(tmp_path / "big").found)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 5000
    assert peak < 1_000_000


def test_iso_dates_load_no_parser_library(tmp_path):
    (tmp_path / "file").write_text(dated("2026-03-01T09:00:00Z", 1772355600))
    script = (
        "import sys, pathlib; from vault.transfer.readers import read; list(read(pathlib.Path(sys.argv[1])).found);"
        "assert not {'dateutil', 'dateparser', 'yaml', 'markdown_it'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "file"], check=True, cwd=Path(__file__).parents[1])


@pytest.mark.parametrize(
    "date",
    [
        "2026-03-01T09:00:00Z",
        "2026-03-01T01:00:00-08:00",
        "2026-03-01 09:00 UTC",
        "Sun, 01 Mar 2026 09:00:00 GMT",
        "Sun Mar 01 2026 10:00:00 GMT+0100",
        1772355600,
        1772355600.25,
        "1772355600000",
    ],
)
def test_a_time_with_a_zone_keeps_its_instant(source, date):
    assert [iso(item.created) for item in source(dated(date)).found] == ["2026-03-01T09:00:00Z"]


@pytest.mark.skipif(os.name == "nt", reason="needs tzset")
@pytest.mark.parametrize("date", ["2026-03-01", "2026/03/01", "20260301", "March 1st, 2026", "1-Mar-26", "46082"])
def test_a_date_without_a_zone_is_in_the_local_one(source, date):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        found = list(source(dated(date), date_order="dmy").found)
    time.tzset()
    assert iso(found[0].created) == "2026-02-28T15:00:00Z"


@pytest.mark.parametrize("date", ["soon", "March 5", "10:30", "2026-02-30", "1 Mar 2026 9:00 CST", 7, True, 1e400, []])
def test_an_unreadable_date_is_a_skip_and_never_today(source, date):
    skip, _ = source(dated(date, None)).found
    assert "date" in skip.reason


@pytest.mark.parametrize(
    "write",
    [
        dated,
        lambda *dates: "text,date\n" + "".join(f"x,{date}\n" for date in dates),
        lambda *dates: "".join(f"[{date}] - x\n" for date in dates),
    ],
)
def test_day_and_month_are_settled_by_another_row_or_the_flag_and_never_guessed(source, write):
    def first(*dates, **options):
        return next(iter(source(write(*dates), **options).found)).created

    assert first("01/02/2026", "25/02/2026") == first("01.02.26", date_order="dmy") == local(2026, 2, 1)
    assert first("01/02/2026", "02/25/2026") == first("1-2-2026", date_order="mdy") == local(2026, 1, 2)
    for others in (["2026-02-25"], ["25/02/2026", "02/25/2026"]):
        with pytest.raises(InvalidInputError, match=r"(?s)01/02/2026 at line.*--date-order"):
            source(write("01/02/2026", *others))


def test_observations_name_their_entity(source):
    result = source(
        '{"type":"entity","name":"Zoë","entityType":"person","observations":["Likes tea",null]}\n'
        '{"type":"relation","from":"Zoë","to":"Acme","relationType":"works_at"}\n{"type":"relation"}'
    )
    entity, empty, relation, broken = result.found
    assert result.format == "mcp-memory"
    assert entity == Entity(Position(1), "Zoë", "person", [Item(Position(1), "Zoë: Likes tea")])
    assert relation == Relation(Position(2), "Zoë", "works_at", "Acme")
    assert (type(empty), type(broken)) == (Skip, Skip)


def test_other_tools_types_become_kinds_or_tags(source):
    memories = [
        {"content": "a", "tags": ["x"], "memory_type": "Todo", "created_at": 1772355600.5},
        {"content": "b", "tags": None, "memory_type": "decision", "metadata": {"category": "work"}},
    ]
    assert list(source(f"```json\n{json.dumps({'memories': memories})}\n```").found) == [
        Item(Position(1), "a", "task", ["x"], 1772355600500),
        Item(Position(2), "b", None, ["work", "decision"]),
    ]


@pytest.mark.parametrize("indent", [None, 2])
def test_our_export_yields_its_records_and_a_newer_one_is_refused(source, indent):
    export = {"format": "memseal", "version": 1, "memories": [{"text": "a"}], "records": [{"id": 1}]}
    for document in (export, {"ok": True, "data": export}):
        assert list(source(json.dumps(document, indent=indent)).found) == [History(Position(1), {"id": 1})]
    with pytest.raises(NewerFormatError):
        source(json.dumps(export | {"version": 2}, indent=indent))


def test_markdown_keeps_context_and_code_and_drops_comments(source):
    result = source(
        "# Shop\n<!-- hidden\n\n- hidden -->\n## Tests\n- Use pytest <!-- hidden -->\n  - never `<!-- x -->`\n"
        '- Before a release:\n  - bump\n\nSend this\n```json\n{"text": "hi"}\n# no heading\n```\n'
        "## Ports\n| Name | Port |\n|---|---|\n| api | 80 |\n"
    )
    assert [(item.place.line, item.text) for item in result.found] == [
        (6, "Shop > Tests: Use pytest"),
        (7, "Shop > Tests > Use pytest: never `<!-- x -->`"),
        (9, "Shop > Tests > Before a release: bump"),
        (11, 'Shop > Tests: Send this\n```json\n{"text": "hi"}\n# no heading\n```'),
        (19, "Shop > Ports: Name: api; Port: 80"),
    ]


@pytest.mark.parametrize("format", [None, "markdown", "text"])
@pytest.mark.parametrize("value", ["hunter2", "\nhunter2", "- hunter2", "```\nhunter2\n```"])
def test_a_secret_stays_with_its_keyword(source, format, value):
    (text,) = texts(source(f"The password is:\n{value}\n", format=format))
    assert text.replace("```", "").split() == ["The", "password", "is:", "hunter2"]


@pytest.mark.parametrize("format", ["markdown", "text"])
def test_a_private_key_stays_in_one_piece(source, format):
    assert texts(source(f"{KEY}\n\nLikes tea\n", format=format)) == [KEY.replace("\n\n", "\n"), "Likes tea"]


def test_a_pasted_list_gives_a_memory_a_line(source):
    result = source(
        "Here is what I remember:\n```\n[2026-03-01] - Likes tea\n• [unknown] - Uses vim\n2. [RFC 2045] is MIME\n```\n"
    )
    assert list(result.found) == [
        Item(Position(3), "Likes tea", created=local(2026, 3, 1)),
        Item(Position(4), "Uses vim"),
        Item(Position(5), "[RFC 2045] is MIME"),
    ]


@pytest.mark.parametrize("notes", ["Note, tea is hot\nAlso, milk is not", "[[Tea]] is hot\n-5 is cold", ""])
def test_notes_that_resemble_a_table_or_json_are_still_notes(source, notes):
    assert texts(source(notes)) == notes.splitlines()


@pytest.mark.parametrize("above", ["", "sep=;\n", "Notes;;\n;;\n", "#TYPE Memory\n\n"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_spreadsheet_may_have_titles_empty_rows_and_cells_of_several_lines(source, above, delimiter):
    table = above + 'Created At;MEMORY;Tags\n2026-03-01;"a\nb";"x,y"\n;;\n;;z\n;c;d;e\n'
    item, *skips = source(table.replace(";", delimiter)).found
    top = above.count("\n")
    assert item == Item(Position(top + 2), "a\nb", None, ["x", "y"], local(2026, 3, 1))
    assert [(type(skip), skip.place.line) for skip in skips] == [(Skip, top + 5), (Skip, top + 6)]


def test_a_single_column_may_hold_commas(source):
    assert texts(source('text\nNote, tea\n"a ""b"""\n')) == ["Note, tea", 'a "b"']


def test_claudes_folder_gives_a_memory_a_file_and_does_not_repeat_its_index(tmp_path):
    (tmp_path / "MEMORY.md").write_text("- [Tea](tea.md) - drinks\n- [Vim](vim.md)\n- Only here\n")
    (tmp_path / "tea.md").write_text("---\ndescription: Drinks: hot\ntype: user\n---\nTea.\n\n<!-- x -->No milk.\n")
    (tmp_path / "vim.md").write_text("---\nmetadata:\n  type: preference\nmodified: 2026-03-01\n---\nVim.\n")
    index, *items = read(tmp_path).found
    assert index.place == Position(1, "MEMORY.md")
    assert "links (2)" in index.reason
    assert items == [
        Item(Position(3, "MEMORY.md"), "Only here"),
        Item(Position(1, "tea.md"), "Drinks: hot\n\nTea.\n\nNo milk.", None, ["user"], summary="Drinks: hot"),
        Item(Position(1, "vim.md"), "Vim.", "preference", [], local(2026, 3, 1)),
    ]


PIECES = [
    *'{}[]",;:|>-#`\n\r\t 1',
    '"text"',
    "text",
    "date",
    "```",
    "---\n",
    "<!--",
    "1/2/26",
    "sep=",
    "name: ",
    "null",
    "1. ",
    "[a]",
    "[a]: b",
    "**A**",
    "## Status\n",
    "## Decision\n",
]


@settings(deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.sampled_from([None, *FORMATS]))
def test_any_text_is_either_refused_at_once_or_read_to_its_end(source, content, format):
    found = []
    with suppress(InvalidInputError):
        found = source(content, format=format).found
    assert all(each.place.line >= 1 for each in found)


@pytest.mark.parametrize("format", ["markdown", "text"])
def test_a_heading_that_says_something_alone_is_kept_and_a_bold_title_leads_its_list(source, format):
    content = "# Rules\n## Never push to main\n## Empty\n## Diet\n**Drinks**\n- Tea\n## Always write a test"
    *kept, skip = texts(source(content, format=format))
    assert kept == ["Rules: Never push to main", "Rules > Diet > Drinks: Tea", "Rules: Always write a test"]
    assert skip.place.line == 3


def test_bare_tags_are_no_memories_and_an_open_comment_loses_nothing_in_silence(source):
    content = "<details>\n\n- Comments open with <!-- in HTML\n\n</details>\n\n<!-- open\n\n- Hidden\n"
    item, skip = source(content, format="markdown").found
    assert (item.text, skip.place.line) == ("Comments open with <!-- in HTML", 7)
    assert "never closed" in skip.reason


def test_markdown_copied_with_no_break_spaces_keeps_its_structure(source):
    assert texts(source("# Diet\n- tea\n  - green\n".replace(" ", "\xa0"))) == ["Diet: tea", "Diet > tea: green"]


@pytest.mark.parametrize("name", ["a.md", "A.MD", "a.markdown"])
@pytest.mark.parametrize("line", ["id,notes,tags", "text", '{"text": "an example"}', "[2026] is a year"])
def test_a_markdown_file_is_markdown_whatever_it_holds(source, name, line):
    result = source(f"{line}\n\nTea, not coffee.\n", name.replace("A", "README"))
    assert (result.format, texts(result)) == ("markdown", [line, "Tea, not coffee."])


@pytest.mark.parametrize(
    "mark",
    [{"state": "Deleted"}, {"status": "archived"}, {"replaced_by": "2"}, {"metadata": {"is_deleted": True}}],
    ids=str,
)
def test_what_another_tool_has_retired_is_counted_even_if_nothing_else_is_left(source, mark):
    (skip,) = source(json.dumps({"results": [{"memory": "private", **mark}]})).found
    assert skip.reason.startswith("it is marked as")


def test_a_restored_memory_is_active(source):
    record = {"content": "a", "state": "active", "archived_at": "2026-03-01", "deleted": False, "replaced_by": None}
    assert texts(source(json.dumps([record]))) == ["a"]


@pytest.mark.parametrize(
    ("people", "expected"), [(["kim", "lee"], ["kim: Rows", "lee: Rows"]), (["kim", "kim"], ["Rows", "Rows"])]
)
def test_a_fact_names_its_person_only_where_a_file_has_several(source, people, expected):
    assert texts(source(json.dumps([{"memory": "Rows", "user_id": each} for each in people]))) == expected
    assert texts(source("text,User ID\n" + "".join(f"Rows,{each}\n" for each in people))) == expected


def test_an_expiry_is_kept_and_a_bare_day_lasts_to_its_end(source):
    rows = "text,expiration_date\na,2026-03-09\nb,2026-03-09T08:00:00Z\nc,never\nd,soon\n"
    day, moment, never, unreadable = source(rows).found
    assert [iso(day.expires), iso(moment.expires)] == ["2026-03-10T00:00:00Z", "2026-03-09T08:00:00Z"]
    assert never.expires is None
    assert "expiry" in unreadable.reason


@pytest.mark.parametrize(("given", "days"), [(7.0, 7), ("7", 7), (" 7.00 ", 7), (7.5, 7.5), (True, True)])
def test_whole_days_may_be_written_in_any_way(source, given, days):
    (item,) = source(json.dumps({"text": "a", "ttl_days": given})).found
    assert repr(item.options["ttl_days"]) == repr(days)


def test_an_observation_may_be_an_object(source):
    observations = [{"content": "Rows", "timestamp": 1772355600}, {"text": "Ran", "deleted": True}]
    entity, skip = source(json.dumps({"name": "Kim", "observations": observations})).found
    assert entity.observations == [Item(Position(1), "Kim: Rows", created=1772355600000)]
    assert "deleted" in skip.reason


def test_claudes_export_gives_its_paragraphs_under_their_titles(source):
    account = {
        "conversations_memory": "**Work**\n\nKim rows.\n\nKim coaches.\n\n**History**\n\n*Lately*\n\nKim moved.",
        "project_memories": {"7f": "Build a boat.", "8a": " ", "9b": 5},
        "memory_files": [{"path": "food.md", "content": "- Eats fish"}],
    }
    for document in (account, [account]):
        *found, skip, last = texts(source(json.dumps(document)))
        assert found == [
            "Work: Kim rows.",
            "Work: Kim coaches.",
            "History > Lately: Kim moved.",
            "Project 7f: Build a boat.",
        ]
        assert (type(skip), last) == (Skip, "food.md: Eats fish")
