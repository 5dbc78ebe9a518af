"""Markdown as people keep it: notes, rules, steps, links and decision records, alone and in folders."""

import os
from pathlib import Path

import pytest
from support import posix_only

from vault.base.times import iso, local_day
from vault.errors import InvalidInputError
from vault.transfer.items import WHOLE_FILE, Item, Position, Skip
from vault.transfer.readers import folders, read


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def found(content, name="notes.md", **options):
    write({name: content})
    return list(read(Path(name), **options).found)


def texts(things):
    return [each.text for each in things if isinstance(each, Item)]


def kinds(things):
    return [each.kind or "fact" for each in things]


def day(item):
    return local_day(iso(item.created))


def left_out(things):
    return {each.place.file: each.reason for each in things if each.place.line == WHOLE_FILE}


def in_folder(name="notes", **options):
    return list(read(Path(name), **options).found)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("Oars.md", "Oil them yearly.", ["Oars: Oil them yearly."]),
        ("Oars.md", "Oars need oil.", ["Oars need oil."]),
        ("Oars.md", "At https://example.com/oars", ["Oars: At https://example.com/oars"]),
        ("Oars.md", "# Care\n\nOil them.", ["Care: Oil them."]),
        ("Oars.md", "# Care\nOil them.\n# Size\nLong.", ["Care: Oil them.", "Size: Long."]),
        ("oars.md", "Oil them yearly.", ["Oil them yearly."]),
        ("Notes.md", "Oil them yearly.", ["Oil them yearly."]),
        ("oars.md", "---\ntags: [boat]\n---\nOil them.", ["oars: Oil them."]),
        ("a.md", "---\ntitle: Kim Roe\ntype: person\n---\nRows.", ["Kim Roe: Rows."]),
        ("a.md", "---\nname: Kim Roe\ntype: person\n---\nRows.", ["Kim Roe: Rows."]),
        ("Skiff.md", "---\ntype: project\n---\nNeeds paint.", ["Skiff: Needs paint."]),
        ("Skiff.md", "---\nLength: 4 m\nowners:\n- Kim\n- Lee\nsold:\n---\n", ["Skiff: Length: 4 m; owners: Kim, Lee"]),
        ("Skiff.md", "---\ndate: in spring\n---\nLeaks.", ["Skiff: date: in spring", "Skiff: Leaks."]),
    ],
)
def test_a_note_keeps_its_subject_and_its_properties(name, content, expected):
    assert texts(found(content, name)) == expected


def test_in_an_obsidian_vault_any_file_name_is_a_title():
    write({"vault/.obsidian/app.json": "{}"})
    assert texts(found("Oil them.", "vault/boat/oars.md")) == ["oars: Oil them."]
    assert texts(found("# Care\nOil.\n# Size\nLong.", "vault/oars.md")) == ["oars > Care: Oil.", "oars > Size: Long."]


def test_every_piece_has_the_tags_date_and_sensitivity_of_its_note():
    header = f'tags: ["#boat", {"x" * 65}]\ncategory:\n  - "[[Trips]]"\ncreated: 2026-03-01\nsensitivity: pii'
    items = found(f"---\n{header}\n---\n- One\n- Two\n")
    assert [item.place.line for item in items] == [8, 9]
    for item in items:
        assert (item.tags, day(item)) == (["boat", "Trips"], "2026-03-01")
        assert item.options == {"sensitivity": "pii"}


def test_a_daily_note_has_the_date_of_its_name():
    (item,) = found("Rowed to the island.", "2026-03-01.md")
    assert (item.text, day(item)) == ("2026-03-01: Rowed to the island.", "2026-03-01")


def test_a_short_typed_note_stays_whole_and_a_long_one_comes_in_pieces():
    header, body = "---\ntitle: Skiff\ntype: note\npermalink: skiff\n---\n", "# Skiff\n\n- [preference] Blue paint"
    assert texts(found(header + body)) == [body]
    first, *_ = found(header + body + "\n- [fact] It floats" * 60)
    assert (first.text, first.kind) == ("Skiff: [preference] Blue paint", "preference")


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.md", '---\ntitle: Trip\ncreated: "{{date}}"\n---\nWe sail on Friday.', ["Trip: We sail on Friday."]),
        ("a.md", "# Boat\n## LOG.md\n- Is written by hand", ["Boat > LOG.md: Is written by hand"]),
        ("a.md", "| Sign | Use |\n|-|-|\n| `a || b` | either |", ["`a || b` | either"]),
        ("a.md", "## 不要在周五部署生产环境", ["不要在周五部署生产环境"]),
        ("a.md", "**Never sail alone.**\n\n- Kim rows", ["Never sail alone.: Kim rows", "**Never sail alone.**"]),
        (
            "a.mdc",
            "---\ndescription: Ask Kim before a launch\nalwaysApply: true\n---\n",
            ["description: Ask Kim before a launch"],
        ),
    ],
)
def test_no_words_are_lost(name, content, expected):
    assert sorted(texts(found(content, name))) == sorted(expected)


@pytest.mark.parametrize(
    "content",
    [
        "# Setup\n\n1. Open it\n2. Enter the passwords:\n   - Tr0ub4dor&3\n   - `xq7!Tr0ub`\n3. Close it",
        "The admin password is:\n\n1. Tr0ub4dor&3\n2. xq7!Tr0ub\n",
        "| Site | Password (old) |\n|-|-|\n| router | Tr0ub4dor&3 | spare |\n| nas | xq|7Tr0ub!9 |\n",
        "| Site | Passwords |\n|-|-|\n| router | Tr0ub4dor&3 | spare |\n",
        "# API key\n1. xq9Tr0ubZk2\n2. xq8Tr0ubYm3\n",
        "## Password\n\n**Tr0ub4dor3x**\n\nChange it every year.\n",
        "# 1. Hull\nStatus: Accepted\n## Decision\nPassword:\n\n- Tr0ub4dor&3\n",
        '---\ntitle: Router\npassword: "x9 Tr0ub!22 zq"\nwifi:\n  passphrase: \'y8 "Tr0ub" 1\'\n---\nIn the hall.\n',
    ],
)
def test_no_way_of_cutting_takes_a_secret_from_its_keyword(vault, no_model, content):
    write({"notes/a.md": content, "notes/password=Tr0ub4dor3x.pdf": ""})
    result = vault.import_file("notes", dry_run=True)
    assert (result["masked"] > 0, "Tr0ub" in str(result)) == (True, False)


def test_pieces_of_one_import_are_not_taken_to_replace_each_other(vault):
    write({"AGENTS.md": "# Boats\n## Lengths\n- A skiff is 4 metres long\n- A skiff is no longer 5 metres long\n"})
    vault.import_file("AGENTS.md")
    assert vault.conflicts().pairs == []
    write({"later.md": "# Boats\n## Lengths\n- A skiff is now 6 metres long\n"})
    vault.import_file("later.md")
    assert vault.conflicts().pairs


def test_a_note_that_becomes_deprecated_is_rated_outdated_once(vault, no_model):
    for status in ("active", "deprecated"):
        write({"a.md": f"---\ntitle: Oars\nstatus: {status}\n---\n- Oil them\n"})
        vault.import_file("a.md")
    [memory] = [each for each in vault.list_memories().memories if "Oil" in each.text]
    assert memory.outdated
    vault.rate(memory.id, "helpful")
    vault.import_file("a.md")
    assert not vault.explain(memory.id).memory.outdated


@pytest.mark.parametrize(
    ("status", "outdated", "kept"),
    [
        ("Accepted\n\nAmends [4. Show superseded records in grey](0004-show-superseded-records.md)", False, "Amends"),
        ("Status: Accepted\n\nDana objected because of cost.", False, "Dana objected"),
        ("Accepted (replaced the v1 plan)", False, "v1 plan"),
        ("- Status: Proposed\n- Status: Superseded by 7", True, "Proposed"),
    ],
)
def test_all_that_stands_under_a_status_is_kept_and_its_last_word_counts(status, outdated, kept):
    items = found(RECORDS["Nygard"].format(status))
    assert ({item.outdated for item in items}, kept in " ".join(texts(items))) == ({outdated}, True)


@pytest.mark.parametrize(
    ("content", "reason"), [("## Buy milk", "short heading"), ("```dataview\nlist from #boat\n```", "query")]
)
def test_short_headings_and_queries_are_counted_and_not_stored(content, reason):
    (skip,) = found(content, "Meeting.md")
    assert reason in skip.reason


def test_claudes_feedback_is_a_rule_that_the_briefing_shows_by_its_description(vault):
    body = "Ask first.\n\n**Why:** " + "It once cost a week. " * 300
    links = "".join(f"- Page {number} is in docs/pages/{number}.md\n" for number in range(200))
    write(
        {
            "notes/ask.md": f"---\nname: ask\ndescription: Ask before a rebase\ntype: feedback\n---\n{body}",
            "notes/AGENTS.md": f"# Boats\n## Conventions\n- Lengths are metric\n## Links\n{links}",
        }
    )
    vault.import_file("notes")
    rules = [line.partition("] ")[2] for line in vault.briefing().text.splitlines() if line.startswith("- [rule")]
    assert sorted(rules) == ["Ask before a rebase ...", "Boats > Conventions: Lengths are metric"]


@pytest.mark.parametrize(
    ("line", "in_instructions", "in_a_note"),
    [
        ("**Never** push on Fridays", "rule", "rule"),
        ("IMPORTANT: do not edit the lock file", "rule", "rule"),
        ("Don't:\n  - push on Fridays", "rule", "rule"),
        ("If a test fails, run it alone", "rule", "fact"),
        ("Names must be short", "rule", "fact"),
        ("Never eats fish", "fact", "fact"),
        ("Don't like fish", "fact", "fact"),
        ("The API is in api/", "fact", "fact"),
        ("See the guide, which you should read", "fact", "fact"),
    ],
)
def test_a_rule_is_known_by_its_wording(line, in_instructions, in_a_note):
    assert kinds(found(f"# Guidelines\n## Misc\n- {line}", "AGENTS.md")) == [in_instructions]
    assert kinds(found(f"- {line}", "Diary.md")) == [in_a_note]


@pytest.mark.parametrize(
    ("name", "header", "prefix"),
    [
        ("a.mdc", "description:\nglobs: *.ts,*.tsx\nalwaysApply: false", "In files *.ts,*.tsx: "),
        ("a.mdc", 'description: Web\nglobs: ["a/**", "b/**"]', "In files a/**, b/** > Web: "),
        ("a.mdc", "globs:\n  - *.py\n  - *.pyi", "In files *.py, *.pyi: "),
        ("a.mdc", "description: When writing SQL\nglobs:\nalwaysApply: false", "When writing SQL: "),
        ("a.mdc", "description: Basics\nglobs: *.ts\nalwaysApply: true", ""),
        ("a.mdc", "globs:\nalwaysApply: false\n---\n---\nglobs: db/**", "In files db/**: "),
        ("a.md", 'paths:\n  - "src/**"', "In files src/**: "),
        ("a.instructions.md", 'applyTo: "**/*.go"', "In files **/*.go: "),
    ],
)
def test_an_editors_rule_keeps_its_condition(name, header, prefix):
    items = found(f"---\n{header}\n---\n- Tabs\n- Short names\n", name)
    assert texts(items) == [f"{prefix}Tabs", f"{prefix}Short names"]
    assert kinds(items) == ["rule", "rule"]


def test_each_line_of_cursorrules_is_a_rule():
    assert kinds(found("Tabs\nShort names\n", ".cursorrules")) == ["rule", "rule"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("# Launch\n1. Lift\n1. Carry\n1. Push", "Launch:\n1. Lift\n2. Carry\n3. Push"),
        ("On a calm day:\n1) Lift\n   - by both ends\n2) Push", "On a calm day:\n1. Lift\n  - by both ends\n2. Push"),
        ("Launching\n\n1. Lift\n2. Push", "Launching:\n1. Lift\n2. Push"),
        ("1. Run\n```\nlift\n```\nIt creaks.\n\n2. Push", "1. Run\n```\nlift\n```\nIt creaks.\n2. Push"),
        ("## Rules\nIn this order:\n1. Lift\n2. Push", "Rules > In this order:\n1. Lift\n2. Push"),
        ("## Steps\n1. Lift\n   - slowly\n2. Push\n   - hard", "Steps:\n1. Lift\n  - slowly\n2. Push\n  - hard"),
    ],
)
def test_numbered_steps_are_one_procedure(content, expected):
    (item,) = found(content)
    assert (item.text, item.kind) == (expected, "procedure")


@pytest.mark.parametrize(
    ("content", "name", "expected"),
    [
        ("## Rules\n1. Tabs\n2. Short names", "a.md", ["Rules: Tabs", "Rules: Short names"]),
        ("1. Never guess\n2. Always ask", "a.md", ["Never guess", "Always ask"]),
        ("1. Code Quality\n   - typed\n2. Tests\n   - fast", "a.md", ["Code Quality: typed", "Tests: fast"]),
        ("1. Likes tea\n2. Rows", "a.txt", ["Likes tea", "Rows"]),
        ("To launch:\n1. Lift\n2. Push\nRows", "a.txt", ["To launch:\n1. Lift\n2. Push", "Rows"]),
    ],
)
def test_a_list_that_is_only_numbered_is_not_a_procedure(content, name, expected):
    assert texts(found(content, name)) == expected


def test_a_link_keeps_its_address_and_an_unused_address_is_kept_too():
    content = (
        "- Read [the map][Chart] and [tides][].\n- Index `rows[chart]`\n\n"
        "[chart]: https://example.com/c\n[tides]: <t.md> 'Tides'\n[spare]: https://example.com/s\n[//]: # (hidden)\n"
    )
    assert texts(found(content)) == [
        "Read [the map][Chart] and [tides][].\n[chart]: https://example.com/c\n[tides]: <t.md> 'Tides'",
        "Index `rows[chart]`",
        "[spare]: https://example.com/s",
    ]


RECORDS = {
    "Nygard": "# Hull\n\nDate: 2020-03-01\n\n## Status\n\n{}\n\n## Decision\n\nOak.\n",
    "MADR 2": "# Hull\n\n* Status: {}\n* Date: 2020-03-01\n\n## Decision\n\nOak.\n",
    "MADR 3": "---\n# optional\nstatus: {}\ndate: 2020-03-01\ntype: adr\n---\n# Hull\n## Decision\nOak.\n",
    "bold": "# Hull\n**Status:** {}  \n**Date**: 2020-03-01\n## Decision\nOak.\n",
    "flat": "# Hull\n# Date\n2020-03-01\n# Status\n{}\n# Decision\nOak.\n",
    "titled above": "---\ntitle: Hull\n---\n## Status\n{}\n\nDate: 2020-03-01\n## Decision\nOak.\n",
}


@pytest.mark.parametrize("layout", RECORDS)
@pytest.mark.parametrize(
    ("status", "outdated"),
    [
        ("Accepted", False),
        ("Accepted, supersedes 2", False),
        ("Partly superseded by 9", False),
        ("Superseded by [9](9.md)", True),
        ("Accepted (deprecated in May)", True),
        ("rejected", True),
    ],
)
def test_a_decision_keeps_its_title_status_and_date(layout, status, outdated):
    (item,) = found(RECORDS[layout].format(status))
    assert item.text == f"Hull ({status}, 2020-03-01) > Decision: Oak."
    assert (day(item), item.outdated) == ("2020-03-01", outdated)


@pytest.mark.parametrize(("name", "title"), [("a.md", "4. Hull"), ("a.md", "ADR-004: Hull"), ("0004-hull.md", "Hull")])
@pytest.mark.parametrize("successor", ["ADR 9", "ADR-0009", "[Use 2 masts](../adr/0009-masts.md)", "[ADR 9](new.md)"])
def test_a_decision_gives_its_number_and_its_successors(name, title, successor):
    items = found(f"# {title}\nStatus: Superseded by {successor}\n## Context\nCheap.\n## Decision\nOak.", name)
    assert [(item.decision, item.replaced_by) for item in items] == [(None, 9), (4, 9)]


def test_a_log_holds_several_decisions_and_other_text():
    items = found(
        "# Log\n## Hull\nStatus: superseded\n### Context\n- Cheap\n- Near\n### Decision\nOak.\n"
        "## Sail\n- Status: accepted\n- Decision: canvas\n## Other\n- One\n- Two\n"
    )
    assert [(item.text, item.outdated) for item in items] == [
        ("Log > Hull (superseded) > Context:\n- Cheap\n- Near", True),
        ("Log > Hull (superseded) > Decision: Oak.", True),
        ("Log > Sail (accepted): - Decision: canvas", False),
        ("Log > Other: One", False),
        ("Log > Other: Two", False),
    ]


def test_a_superseded_decision_does_not_come_first(vault):
    record = "# {}\nDate: {}\n## Status\n{}\n## Decision\n{}\n"
    write(
        {
            "adr/1.md": record.format("1. Database", "2020-03-01", "Superseded by 2", "We store orders in MySQL."),
            "adr/2.md": record.format("2. New database", "2023-03-01", "Accepted", "Orders move to Postgres."),
        }
    )
    vault.import_file("adr")
    assert "Postgres" in vault.recall("where do we store orders?").memories[0].text


def test_a_folder_is_read_to_the_bottom_and_what_is_left_out_is_named():
    kept = ["a.md", "b/c/d/e.MD", "b/f.txt", ".cursor/rules/g.mdc", ".cursorrules"]
    left = {"i.png": b"\x89", "j.md": b"caf\xe9", "k.md": "<!-- open", "l.txt": '{"text": "a"}', "m.csv": "text\na"}
    write({f"notes/{name}": "Rows" for name in [*kept, ".git/h.md", "b/node_modules/n.md"]})
    write({f"notes/{name}": content for name, content in left.items()} | {"notes/empty.md": ""})
    things = in_folder()
    assert sorted(each.place.file for each in things if isinstance(each, Item)) == sorted(kept)
    assert left_out(things).keys() == {*left, ".git", "b/node_modules"}
    assert "--encoding" in left_out(things)["j.md"]


def test_a_file_gives_the_same_alone_and_in_its_folder():
    files = {
        "MEMORY.md": "- [Ask](sub/ask.md) - first\n- Rows",
        "sub/ask.md": "---\nname: ask\ntype: feedback\n---\nAsk.\n\nThen act.",
        "sub/Oars.md": "---\ntags: boat\n---\n- Oil\n- Dry",
        "sub/hull.md": RECORDS["Nygard"].format("Accepted"),
        "sub/list.txt": "Likes tea\nRows",
    }
    write({f"notes/{name}": content for name, content in files.items()})
    for name in files:
        assert texts(in_folder(f"notes/{name}")) == texts(each for each in in_folder() if each.place.file == name)


@pytest.mark.parametrize("content", ["", " \n", "# Notes\n", "---\nname: a\ntype: user\n---\n"])
@pytest.mark.parametrize("name", ["notes/a.md", "notes/a.txt"])
def test_an_emptied_file_is_no_fault(name, content):
    for things in (found(content, name), in_folder()):
        assert (texts(things), left_out(things)) == ([], {})


def test_a_folder_of_which_nothing_can_be_read_is_an_error():
    Path("notes").mkdir()
    with pytest.raises(InvalidInputError, match="no files"):
        in_folder()
    write({"notes/a.pdf": "private"})
    with pytest.raises(InvalidInputError, match=r"Nothing in the folder.* a\.pdf: it is not a Markdown"):
        in_folder()


def test_one_files_date_settles_anothers_and_without_it_only_that_file_waits():
    write({"notes/a.md": "---\ndate: 01/02/2026\n---\nRows", "notes/b.md": "Sails"})
    assert "--date-order" in left_out(in_folder())["a.md"]
    write({"notes/c.md": "---\ndate: 25/02/2026\n---\nSwims"})
    assert day(in_folder()[0]) == "2026-02-01"


@posix_only
def test_links_and_pipes_neither_loop_nor_hang():
    write({"notes/a.md": "Rows"})
    for name, target in {"loop": ".", "self.md": "self.md", "gone.md": "absent", "b.md": "a.md"}.items():
        Path("notes", name).symlink_to(target)
    os.mkfifo("notes/pipe.md")
    Path("linked").symlink_to("notes")
    things = in_folder("linked")
    assert texts(things) == ["Rows", "Rows"]
    assert left_out(things).keys() == {"loop", "self.md", "gone.md", "pipe.md"}


def test_a_subfolder_that_cannot_be_listed_is_counted(monkeypatch):
    write({"notes/a.md": "Rows", "notes/shut/b.md": "Sails"})
    listing = Path.iterdir

    def refusing(path):
        if path.name == "shut":
            raise PermissionError(13, "Permission denied")
        return listing(path)

    monkeypatch.setattr(Path, "iterdir", refusing)
    assert in_folder()[1:] == [Skip(Position(WHOLE_FILE, "shut"), "it cannot be read: Permission denied")]


def test_a_folder_has_limits(monkeypatch):
    write({"notes/a/b.md": "Rows", "notes/a/c/d.md": "Sails"})
    monkeypatch.setattr(folders, "MAX_LEVELS", 1)
    assert (texts(in_folder()), list(left_out(in_folder()))) == (["Rows"], ["a/c"])
    for limit in ("MAX_ENTRIES", "MAX_FOLDER"):
        with monkeypatch.context() as patch:
            patch.setattr(folders, limit, 1)
            with pytest.raises(InvalidInputError, match="holds more than"):
                in_folder()
