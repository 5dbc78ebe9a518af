"""Reading the hosts' transcripts. tests/real_hosts has those that the hosts really write."""

import hashlib
import json
import os
import shutil
from functools import partial
from pathlib import Path

import pytest
import transcripts
from transcripts import (
    append,
    claude_line,
    codex_line,
    codex_message,
    cursor_line,
    found_in,
    gemini_message,
    new_id,
    opencode_message,
    texts_in,
)

from vault.base import prompts
from vault.base.settings import Settings
from vault.conversations import sources
from vault.conversations.sources import limits
from vault.conversations.sources.found import Said, Skipped
from vault.errors import InvalidInputError

EIGHT, NINE, TEN, NOON = (f"2026-03-01T{hour}:00:00Z" for hour in ("08", "09", "10", "12"))
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
HOSTS = list(transcripts.HOSTS)
BY_LINES = [host for host in HOSTS if host != "opencode"]


@pytest.fixture
def write(user_home):
    return lambda host, turns, session="s1": transcripts.HOSTS[host](user_home, Path.cwd(), session, turns)


def listed():
    return list(sources.of_hosts(Settings.from_environment()))


def tool_use(name, id="call", **arguments):
    return {"type": "tool_use", "id": id, "name": name, "input": arguments}


def reply_of(tmp_path, *blocks):
    path = append(tmp_path / f"{new_id()}.jsonl", [claude_line("user", "Go"), claude_line("assistant", list(blocks))])
    return found_in(path)[0].assistant


@pytest.mark.parametrize("host", HOSTS)
def test_a_hosts_transcript_is_listed_recognised_and_read(host, write, user_home):
    path = write(host, [("yes", "Done.", NINE), ("yes", "Done.", NINE), ("And now?", None, TEN)])
    write(host, [("yes", "Done.", NINE)], "s2")
    assert {each.host for each in listed()} == {host}
    assert sorted(sources.at([user_home])) == sorted(listed())
    assert sources.holds_conversations(path)
    found = [said for each in listed() for said in sources.read(each)]
    assert len({said.key for said in found}) == 4
    assert {(said.host, said.folder, said.title) for said in found} == {(host, str(Path.cwd()), "")}
    first = [(said.user, said.assistant, said.is_finished) for said in found if said.conversation == "s1"]
    assert first == [("yes", "Done.", True), ("yes", "Done.", True), ("And now?", "", False)]
    assert found[0].created == (None if host == "cursor" else transcripts.seconds(NINE) * 1000)


@pytest.mark.parametrize("host", HOSTS)
def test_a_bookmark_leads_to_its_turn_and_all_that_was_added(host, write):
    path = write(host, [("One walrus", "1", NINE), ("Two walruses", None, TEN)])
    _, waiting = found_in(path)
    assert "walrus" not in json.dumps(waiting.bookmark)
    write(host, [(None, "2", TEN), ("Three", "3", NOON)])
    later = found_in(path, json.loads(json.dumps(waiting.bookmark)))
    assert later == found_in(path)[1:]
    assert (later[0].key, later[0].assistant, later[0].is_finished) == (waiting.key, "2", True)


@pytest.mark.parametrize("host", BY_LINES)
def test_a_bookmark_spares_the_earlier_bytes(host, write):
    path = write(host, [("Ask", "x" * 5000, NINE), ("Middle", "y" * 5000, TEN), ("Last", "z", NOON)])
    last = found_in(path)[-1]
    path.write_bytes(path.read_bytes().replace(b"Middle", b'"""""\n'))
    assert found_in(path, last.bookmark) == [last]


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_transcript_that_was_cut_or_rewritten_is_read_from_its_start(host, count, write):
    path = write(host, [("old", "1", TEN), ("old", "2", NOON)])
    bookmark = found_in(path)[-1].bookmark
    path.unlink()
    write(host, [("new", "1", NINE)] * count)
    assert texts_in(path, bookmark) == [("new", "1")] * count
    assert texts_in(path, {"offset": -1, "line": "x", "order": 3}) == [("new", "1")] * count


@pytest.mark.parametrize("host", BY_LINES)
def test_keys_outlast_a_move_and_other_line_ends(host, write, tmp_path):
    path = write(host, [("yes", "1", NINE), ("yes", "2", TEN)])
    (moved := tmp_path / path.name).write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert [said.key for said in found_in(moved)] == [said.key for said in found_in(path)]
    assert all(said.folder for said in found_in(moved))


@pytest.mark.parametrize("host", BY_LINES)
def test_bad_lines_are_counted_and_stop_nothing(host, write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_JSON", 10_000)
    path = write(host, [("One", "1", NINE)])
    with path.open("ab") as file:
        file.write(b'walrus\xff\n\n[1]\n{"type": "walrus"}\n' + b"[" * 5000 + b"\n" + b"x" * 30_000 + b"\n")
    write(host, [("Two", "2", TEN)])
    with path.open("ab") as file:
        file.write(b'{"type": "user", "walr')
    found = texts_in(path)
    assert [each for each in found if isinstance(each, tuple)] == [("One", "1"), ("Two", "2")]
    reasons = [limits.BROKEN, limits.BROKEN, limits.UNKNOWN, limits.BROKEN, limits.TOO_LONG, limits.CUT_OFF]
    assert [each for each in found if isinstance(each, str)] == reasons


@pytest.mark.parametrize("host", HOSTS)
def test_private_text_and_notices_stay_out(host, write):
    turns = [
        ("Hi <private>Zanzibar</private> there", "Well <private>Zan", NINE),
        (None, "zibar</private> met", NINE),
        ("<task-notification>Zanzibar</task-notification>", "It has ended.", NINE),
        ("<pri\0vate>Zanzibar</private>", "Zanzibar it is", TEN),
        ("<task-notification>Done</task-notification>", "Still Zanzibar", TEN),
        ("Bad \ud800 bytes\0", "\udfff\0!", NOON),
    ]
    expected = [("Hi   there", "Well\nmet\nIt has ended."), ("Bad \ufffd bytes", "\ufffd!")]
    assert texts_in(write(host, turns)) == expected


@pytest.mark.parametrize("host", HOSTS)
def test_a_file_that_is_gone_or_garbled_is_one_skip(host, write):
    path = write(host, [("One", "1", NINE)])
    [transcript] = listed()
    path.write_bytes(b"\xff\0" * 500)
    assert [type(each) for each in sources.read(transcript)] == [Skipped]
    path.unlink()
    assert [type(each) for each in sources.read(transcript)] == [Skipped]
    assert not path.exists()


def with_one_field_changed(value, other):
    yield other
    if isinstance(value, dict):
        yield from (value | {key: each} for key in value for each in with_one_field_changed(value[key], other))
    elif isinstance(value, list) and value:
        yield from ([each] for each in with_one_field_changed(value[0], other))


@pytest.mark.parametrize("host", BY_LINES)
def test_no_field_of_a_wrong_type_raises(host, write):
    path = write(host, [("One", "1", NINE)])
    [transcript] = listed()
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    lines += [{"$set": {"messages": [lines[-1]]}}, {"$patch": {"removeIds": ["a"]}}, {"$rewindTo": "a"}]
    for other in (None, 1e999, "\ud800", [[]], {"a": {}}):
        append(path, [each for line in lines for each in with_one_field_changed(line, other)])
    for found in sources.read(transcript):
        assert isinstance(found, Skipped) or json.dumps(vars(found), ensure_ascii=False).encode()


def test_listing_follows_the_hosts_variables_and_opens_no_file(write, user_home, tmp_path, monkeypatch):
    for host in HOSTS:
        write(host, [("One", "1", NINE)])
    for subagents in (
        ".claude/projects/p/s1/subagents/agent-1",
        ".claude/projects/p/agent-1",
        ".gemini/tmp/p/chats/s1/a",
    ):
        append(user_home / f"{subagents}.jsonl", [claude_line("user", "A task", isSidechain=True)])
    append(user_home / ".cursor/projects/p/agent-transcripts/s1/subagents/a.jsonl", [cursor_line("user", "A task")])
    (user_home / ".codex/archived_sessions").mkdir()
    shutil.move(write("codex", [("Two", "2", TEN)], "s2"), user_home / ".codex/archived_sessions")
    moves = {"CLAUDE_CONFIG_DIR": ".claude", "CODEX_HOME": ".codex", "XDG_DATA_HOME": ".local/share"}
    for variable, usual in moves.items():
        monkeypatch.setenv(variable, str(shutil.move(user_home / usual, tmp_path / variable)))
    shutil.move(user_home / ".gemini", tmp_path)
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    with monkeypatch.context() as patched:
        patched.setattr("io.open", None)
        patched.setattr("io.FileIO", None)
        hosts = [each.host for each in listed()]
    assert sorted(hosts) == sorted([*HOSTS, "codex"])


def test_named_paths_that_are_missing_or_no_transcripts(write, tmp_path):
    path = write("claude-code", [("One", "1", NINE)])
    notes = append(path.with_name("notes.json"), [{"text": "A memory"}])
    with pytest.raises(InvalidInputError, match="no file or folder"):
        sources.at([path, tmp_path / "missing"])
    with pytest.raises(InvalidInputError, match="not a file of conversations"):
        sources.at([notes])
    assert list(sources.at([path.parent])) == listed()
    assert list(sources.at([notes, path])) == [Skipped(notes, 0, "it is not a file of conversations"), *listed()]


def test_a_private_tag_may_open_in_one_piece_and_close_in_another():
    pieces = ["a<private>b", "c", "d</private>e<private>f</private>g", "h<pri", "vate>i"]
    assert [each.split() for each in prompts.pieces_without_private(pieces)] == [["a"], [], ["e", "g"], ["h"], []]


def test_a_command_is_masked_before_it_is_cut_or_flattened(tmp_path):
    for padding in range(limits.LONGEST_DEED - 50, limits.LONGEST_DEED, 7):
        line = reply_of(tmp_path, tool_use("Bash", command=f"{'x' * padding} {TOKEN} {'y ' * 99}"))
        assert "ghp_" not in line
        assert len(line) <= limits.LONGEST_DEED + 4
    key = f"-----BEGIN RSA PRIVATE KEY-----\n{'MIIEowIBAAKCAQEA' * 4}\n-----END RSA PRIVATE KEY-----"
    line = reply_of(tmp_path, tool_use("Bash", command=f"cat > key <<END\n{key}\nEND"))
    assert line.startswith("$ cat > key <<END [REDACTED:")
    assert "MIIE" not in line
    assert "\n" not in line
    hidden = tool_use("Bash", command=f"echo <private>{'z ' * 500}</private> done")
    assert reply_of(tmp_path, hidden, {"type": "text", "text": "Ran."}) == "$ echo   done\nRan."


def test_claude_code_keeps_only_what_was_said_and_done(tmp_path):
    user, assistant = partial(claude_line, "user"), partial(claude_line, "assistant")

    def failed(id, text):
        return user([{"type": "tool_result", "tool_use_id": id, "content": text, "is_error": True}])

    command = "<command-message>review</command-message>\n<command-name>/review</command-name>"
    lines = [
        {"type": "summary", "summary": "Out"},
        user("Out", isCompactSummary=True),
        user([{"type": "text", "text": text} for text in ("<system-reminder>Out</system-reminder>", "Fix it")]),
        {"type": "ai-title", "aiTitle": "A fix"},
        claude_line("attachment", "", attachment={"type": "hook_additional_context", "content": ["Out"]}),
        assistant([{"type": "thinking", "thinking": "Out"}, {"type": "text", "text": "Looking."}]),
        assistant([tool_use("Read", file_path="out"), tool_use("Bash", "1", command="make")], folder="/elsewhere"),
        failed("1", "Exit code 2: Out"),
        assistant([tool_use("Bash", "2", command="rm out"), tool_use("Edit", "3", file_path="out")]),
        failed("2", "The user doesn't want to proceed with this tool use."),
        failed("3", "Out"),
        assistant([tool_use("Edit", file_path="a.py", new_string="Out"), tool_use("Write", file_path="a.py")]),
        user("Out", isSidechain=True),
        assistant("Out", isSidechain=True),
        user("Out", origin={"kind": "task-notification"}),
        assistant("API Error: Out", isApiErrorMessage=True),
        user("[Request interrupted by user]"),
        user("<command-name>/model</command-name>"),
        user("<local-command-stdout>Out</local-command-stdout>"),
        user(f"{command}\n<command-args>12</command-args>", folder="/elsewhere"),
        user("Out", isMeta=True),
        assistant("Fine."),
        claude_line("attachment", "", attachment={"type": "queued_command", "prompt": "And 13"}),
        assistant([tool_use("Bash", command="gh pr view 13")]),
    ]
    path = append(tmp_path / "s1.jsonl", lines)
    expected = [("Fix it", "Looking.\n$ make\nchanged: a.py"), ("/review 12", "Fine."), ("And 13", "$ gh pr view 13")]
    assert texts_in(path) == expected
    assert {(said.folder, said.title) for said in found_in(path)} == {("/srv/shop", "A fix")}
    assert [said.is_finished for said in found_in(path)] == [True, True, False]
    fork = append(tmp_path / "s2.jsonl", [line | {"sessionId": "s2"} for line in lines])
    assert [said.key for said in found_in(fork)] == [said.key for said in found_in(path)]


def test_a_title_that_may_come_from_private_words_stays_out(write):
    path = write("claude-code", [("<private>Zanzibar</private>", "So.", NINE), ("Go on", "On.", TEN)])
    [said] = found_in(append(path, [{"type": "ai-title", "aiTitle": "Zanzibar"}]))
    assert said.title == ""
    assert found_in(path, said.bookmark) == [said]


def test_codex_keeps_only_what_was_said_and_done(write, tmp_path):
    item, event = partial(codex_line, "response_item"), partial(codex_line, "event_msg")
    patch = "*** Begin Patch\n*** Update File: a.py\n+Out\n*** End Patch"
    origins = {"internal_chat_message_metadata_passthrough": {"content_item_kinds": ["something.new"]}}
    lines = [
        event(type="task_started", turn_id=new_id()),
        codex_message("developer", "Out"),
        codex_message("user", "# AGENTS.md instructions for /x\nOut", "<environment_context>Out</environment_context>"),
        codex_message("user", "Out", **origins),
        codex_message("user", "# Context from my IDE setup:\n\nOut\n\n## My request for Codex:\nFix it"),
        event(type="user_message", message="Fix it"),
        item(type="reasoning", summary=[{"text": "Out"}]),
        item(type="function_call", name="shell", call_id="1", arguments='{"command": ["bash", "-lc", "make"]}'),
        event(type="item_completed", item={"type": "CommandExecution", "id": "1", "command": ["make"]}),
        item(type="function_call_output", call_id="1", output="Out"),
        item(type="custom_tool_call", name="apply_patch", call_id="2", input=patch),
        item(type="custom_tool_call", name="apply_patch", call_id="3", input=patch.replace("a.py", "out")),
        item(type="custom_tool_call_output", call_id="3", output="apply_patch verification failed"),
        item(type="custom_tool_call", name="exec", call_id="4", input="await tools.exec_command(Out)"),
        event(type="item_completed", item={"type": "CommandExecution", "id": "4-1", "command": ["ls", "a b"]}),
        codex_message("assistant", "Out, in short"),
        codex_line("compacted", message="A summary:\nOut, in short"),
        codex_message("assistant", "Fixed."),
        event(type="agent_message", message="Fixed."),
    ]
    path = append(write("codex", []), lines)
    assert texts_in(path) == [("Fix it", "$ make\nchanged: a.py\n$ ls 'a b'\nFixed.")]
    assert not found_in(path)[0].is_finished
    [said] = found_in(append(path, [event(type="task_complete")]))
    assert said.is_finished
    [copy] = found_in(append(write("codex", [], "fork"), [line | {"timestamp": NOON} for line in lines]))
    assert (copy.key, copy.conversation) == (said.key, "fork")
    subagents = codex_line("session_meta", id="s3", cwd="/x", source={"subagent": {"thread_spawn": {}}})
    assert found_in(append(tmp_path / "subagent.jsonl", [subagents, *lines])) == []


def test_gemini_follows_rewrites_and_rewinds(write):
    asked = gemini_message("user", [{"text": "<hook_context>Out</hook_context>\n\nFix it"}])
    reply, undone = gemini_message("gemini", "Looking.", thoughts=[{"subject": "Out"}]), gemini_message("user", "Out")
    calls = [
        {"name": "run_shell_command", "args": {"command": "make"}, "status": "error", "result": "Out"},
        {"name": "replace", "args": {"file_path": "out"}, "status": "error"},
        {"name": "write_file", "args": {"file_path": "a.py"}, "status": "success"},
    ]
    lines = [
        gemini_message("user", "<session_context>Out</session_context>"),
        asked,
        reply,
        reply | {"toolCalls": calls},
    ]
    path = append(write("gemini", []), lines)
    assert not found_in(path)[0].is_finished
    result = gemini_message("user", [{"functionResponse": {"response": "Out"}}])
    append(path, [result, gemini_message("info", "Out"), undone, gemini_message("gemini", "Out")])
    bookmark = found_in(path)[-1].bookmark
    expanded = gemini_message("user", "Out", displayContent=[{"text": "/plan it"}])
    append(
        path,
        [
            {"$rewindTo": undone["id"]},
            expanded,
            gemini_message("gemini", [{"text": "Out", "thought": True}, "So."], model="m"),
        ],
    )
    append(path, [{"$patch": {"removeIds": [asked["id"]]}}, {"$set": {"summary": "A fix"}}])
    assert texts_in(path) == [("Fix it", "Looking.\n$ make\nchanged: a.py"), ("/plan it", "So.")]
    assert texts_in(path, bookmark) == [("/plan it", "So.")]
    assert found_in(path)[0].title == "A fix"
    append(path, [{"$set": {"messages": [reply, gemini_message("user", "New")]}}])
    assert texts_in(path) == [("Fix it", "Looking."), ("New", "")]
    assert texts_in(path, found_in(path)[-1].bookmark) == [("New", "")]


@pytest.mark.parametrize("form", ["$patch", "$set"])
def test_geminis_compaction_neither_loses_nor_repeats_a_turn(form, write):
    path = write("gemini", [("One", "1", NINE), ("Two", "2", TEN)])
    before = found_in(path)
    texts = ["<state_snapshot>Out</state_snapshot>", "Got it. Thanks for the additional context!", "Two", "2"]
    copies = [gemini_message(kind, [{"text": text}]) for kind, text in zip(["user", "gemini"] * 2, texts, strict=True)]
    old = [json.loads(line).get("id") for line in path.read_text().splitlines()]
    append(path, [*copies, {form: {"removeIds": old}}] if form == "$patch" else [{form: {"messages": copies}}])
    assert found_in(path) == before
    assert found_in(path, before[-1].bookmark) == before[-1:]


def test_geminis_older_sessions_are_one_object_in_a_folder_named_by_a_hash(user_home):
    messages = [gemini_message(kind, kind) for kind in ("user", "gemini", "user")]
    name = hashlib.sha256(b"/srv/shop").hexdigest()
    path = append(user_home / f".gemini/tmp/{name}/chats/session-1.json", [])
    path.write_text(json.dumps({"sessionId": "s1", "projectHash": name, "messages": messages}, indent=2))
    assert texts_in(path) == [("user", "gemini"), ("user", "")]
    assert texts_in(path, found_in(path)[-1].bookmark) == [("user", "")]
    assert found_in(path)[0].folder == name
    append(user_home / ".gemini/projects.json", [{"projects": {"/srv/other": "other", "/srv/shop": "shop"}}])
    assert {said.folder for said in sources.read(*listed())} == {"/srv/shop"}


def test_a_long_gemini_session_is_given_out_as_it_is_read(write, monkeypatch):
    path = write("gemini", [(f"Ask {number}", "Answer", NINE) for number in range(20)])
    whole = found_in(path)
    monkeypatch.setattr(limits, "MAX_HELD", 200)
    monkeypatch.setattr("vault.conversations.sources.gemini._folder_of", lambda _: whole[0].folder)
    done = []
    found = [(said, done[-1]) for said in sources.read(*listed(), progress=done.append)]
    assert [said for said, _ in found] == whole
    assert found[0][1] < path.stat().st_size


def test_cursor_keeps_only_the_query_and_what_was_done(write):
    context = (
        "<attached_files><user_query>Out</attached_files><timestamp>Sunday, Mar 1, 2026, 2:30 PM (UTC+5:30)</timestamp>"
    )
    lines = [
        cursor_line("user", "<user_info>Out</user_info>"),
        cursor_line("user", f"{context}\n<user_query>\nFix it\n</user_query>"),
        cursor_line("assistant", "Looking.\n\n[REDACTED]", tool_use("Shell", command="make")),
        cursor_line("assistant", "[REDACTED]", tool_use("StrReplace", path="a.py")),
    ]
    path = append(write("cursor", []), lines)
    assert texts_in(path) == [("Fix it", "Looking.\n$ make\nchanged: a.py")]
    assert not found_in(path)[0].is_finished
    [said] = found_in(append(path, [{"type": "turn_ended", "status": "success"}]))
    assert (said.is_finished, said.created) == (True, transcripts.seconds(NINE) * 1000)


def test_cursors_folder_is_looked_for_on_the_disk(user_home, tmp_path):
    path = transcripts.cursor(user_home, tmp_path / "my_shop.v2", "s1", [("One", "1", None)])
    name = path.parents[2].name
    assert found_in(path)[0].folder == name
    (tmp_path / "my_shop.v2").mkdir()
    assert found_in(path)[0].folder == str(tmp_path / "my_shop.v2")
    (tmp_path / "my/shop-v2").mkdir(parents=True)
    assert found_in(path)[0].folder == name
    (tmp_path / "my/shop-v2/.git").mkdir()
    assert found_in(path)[0].folder == str(tmp_path / "my/shop-v2")


@pytest.mark.parametrize("host", ["codex", "cursor"])
def test_a_derived_key_confirms_no_guess_at_a_secret(host, write):
    keys = set()
    for token in (TOKEN, TOKEN.replace("a1", "z9")):
        path = write(host, [(f"Use {token} <private>{token[:6]}</private>", "So.", NINE)])
        keys.add(found_in(path)[0].key)
        path.unlink()
    assert len(keys) == 1


def test_opencode_keeps_only_what_was_said_and_done(user_home):
    path, database = transcripts.opencode_database(user_home)
    say = partial(opencode_message, database, "/srv/shop", "s1")

    def tool(name, status="completed", **arguments):
        return {"type": "tool", "tool": name, "state": {"status": status, "input": arguments, "output": "Out"}}

    say("user", ["Fix it", {"type": "text", "text": "Out", "synthetic": True}, {"type": "file", "url": "out"}], EIGHT)
    parts = [tool("bash", command="make"), tool("edit", filePath="a.py"), tool("edit", "error", filePath="out")]
    say("assistant", [{"type": "reasoning", "text": "Out"}, *parts, "Looking."], finish="tool-calls")
    assert not found_in(path)[0].is_finished
    say("user", [{"type": "compaction"}])
    say("assistant", ["Out"], summary=True)
    say("user", [{"type": "text", "text": "Continue", "synthetic": True}])
    say("assistant", ["Fixed."], finish="stop")
    opencode_message(database, "/srv/shop", "subagent", "user", ["Out"])
    database.execute("UPDATE session SET parent_id = 's1' WHERE id = 'subagent'")
    assert texts_in(path) == [("Fix it", "$ make\nchanged: a.py\nLooking.\nFixed.")]
    opencode_message(database, "/srv/shop", "fork", "user", ["Fix it"], EIGHT)
    database.execute("UPDATE session SET time_created = time_created + 1 WHERE id = 'fork'")
    assert [said.key for said in found_in(path)] == [found_in(path)[0].key] * 2
    say("assistant", [{"type": "walrus"}])
    assert [type(each) for each in found_in(path)] == [Said, Skipped, Said]
    database.close()


def test_opencodes_bookmark_spares_what_has_not_changed_and_what_was_given_up(write):
    write("opencode", [("One", "1", NINE)], "a")
    write("opencode", [("Given up", None, TEN)], "b")
    path = write("opencode", [("Two", "2", NOON)], "c")
    assert [said.is_finished for said in found_in(path)] == [True] * 3
    bookmark = found_in(path)[-1].bookmark
    write("opencode", [("Three", "3", "2026-03-05T09:00:00Z")], "a")
    assert texts_in(path, bookmark) == [("Two", "2"), ("Three", "3")]


def test_opencodes_files_are_never_changed_and_its_checkpoints_never_wait(write, user_home, tmp_path):
    def read_without_a_trace(path):
        def state():
            return {file.name: (file.stat().st_size, file.stat().st_mtime_ns) for file in path.parent.iterdir()}

        before, texts = state(), texts_in(path)
        assert state() == before
        return texts

    path = write("opencode", [("One", "1", NINE)])
    assert read_without_a_trace(path) == [("One", "1")]
    _, database = transcripts.opencode_database(user_home)
    [before] = listed()
    opencode_message(database, "/srv/shop", "s1", "user", ["Two"], TEN)
    os.utime(f"{path}-wal", ns=(before.modified + 1000,) * 2)
    [after] = listed()
    assert after.size > before.size
    assert after.modified > before.modified
    assert read_without_a_trace(path) == [("One", "1"), ("Two", "")]
    if os.name == "posix":  # Windows lets nobody copy a locked file
        after_a_crash = shutil.copytree(path.parent, tmp_path / "copy #1?")
        assert read_without_a_trace(after_a_crash / path.name) == [("One", "1"), ("Two", "")]
    reading = sources.read(after)
    next(reading)
    assert database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone() == (0, 0, 0)
    reading.close()
    database.close()
