"""Reading ChatGPT's and Claude.ai's exports, and our own JSON Lines."""

import io
import json
import tracemalloc
import zipfile

import pytest
from transcripts import (
    append,
    chatgpt_conversation,
    chatgpt_message,
    chatgpt_tree,
    claude_ai_conversation,
    export_zip,
    found_in,
    new_id,
    own_conversation,
    seconds,
    texts_in,
)

from vault.conversations import sources
from vault.conversations.sources import limits, zips
from vault.conversations.sources.found import Said, Skipped
from vault.errors import InvalidInputError

NINE = "2026-03-01T09:00:00Z"
TURNS = [("Why is it slow?", 'Café {"no": [index]}\\', NINE), ("yes", "Done.", NINE), ("yes", "Done.", NINE)]
TEXTS = [(user, assistant) for user, assistant, _ in TURNS]
EXPORTS = {"chatgpt": chatgpt_conversation, "claude.ai": claude_ai_conversation}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="conversations.json", encoding="utf-8"):
        (tmp_path / name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode(encoding))
        return tmp_path / name

    return save


@pytest.fixture
def small_windows(monkeypatch):
    monkeypatch.setattr(limits, "CHUNK", 7)


@pytest.mark.parametrize("host", EXPORTS)
def test_an_export_is_read_as_its_zip_its_folder_or_its_json(host, tmp_path):
    archive = export_zip(tmp_path / "download", [{"conversations_memory": "Out"}], "export/memories.json")
    export_zip(archive, [EXPORTS[host](TURNS, title="Speed", name="Speed")], "export/conversations-000.json")
    export_zip(archive, [EXPORTS[host](TURNS, title="Speed", name="Speed")], "export/conversations-001.json")
    export_zip(archive, [{"id": "1", "conversation_id": "2", "title": "Out"}], "export/shared_conversations.json")
    export_zip(archive, "Out", "__MACOSX/export/conversations.json")
    [transcript], done = sources.at([archive]), []
    found = list(sources.read(transcript, progress=done.append))
    assert (transcript.host, done[-1], sorted(done)) == (host, transcript.size, done)
    assert [(said.user, said.assistant) for said in found] == TEXTS * 2
    assert {(said.host, said.title, said.folder, said.created) for said in found} == {
        (host, "Speed", "", seconds(NINE) * 1000)
    }
    assert (len({said.key for said in found}), len({said.conversation for said in found})) == (6, 2)
    with zipfile.ZipFile(archive) as opened:
        opened.extractall(tmp_path / "unzipped")
    files = list(sources.at([tmp_path / "unzipped"]))
    assert [said for file in files for said in sources.read(file)] == found
    assert all(sources.holds_conversations(each.path) for each in [transcript, *files])


def test_chatgpt_keeps_the_shown_messages_of_the_current_branch(saved):
    picture = {"content_type": "multimodal_text", "parts": [{"asset_pointer": "out"}, "What is it?"]}
    speech = {"content_type": "multimodal_text", "parts": [{"content_type": "audio_transcription", "text": "Thanks"}]}
    messages = [
        chatgpt_message("system", "Out"),
        chatgpt_message("user", "Out", metadata={"is_visually_hidden_from_conversation": True}),
        chatgpt_message("user", content={"content_type": "user_editable_context", "user_profile": "Out"}),
        chatgpt_message("user", content=picture),
        chatgpt_message("assistant", content={"content_type": "thoughts", "thoughts": [{"content": "Out"}]}),
        chatgpt_message("assistant", "Out", recipient="bio"),
        chatgpt_message("tool", "Out"),
        chatgpt_message(
            "assistant", 'It is \ue200entity\ue202["city","Oslo",0]\ue201.\ue200cite\ue202turn0search1\ue201'
        ),
        chatgpt_message("user", content=speech),
    ]
    tree = chatgpt_tree(messages)
    tree["mapping"]["edit"] = {"message": chatgpt_message("user", "Out"), "parent": messages[2]["id"]}
    tree["mapping"]["root"]["parent"] = tree["current_node"]
    forgotten = chatgpt_conversation(TURNS, is_do_not_remember=True)
    without_an_end = chatgpt_conversation(TURNS, current_node=None)
    assert texts_in(saved([tree, forgotten, without_an_end])) == [
        ("What is it?", "It is Oslo."),
        ("Thanks", ""),
        *TEXTS,
    ]


def test_claude_ai_keeps_text_blocks_and_no_attachment(saved):
    conversation = claude_ai_conversation(TURNS[:2])
    asked, answered, _, old_style = conversation["chat_messages"]
    asked["attachments"] = [{"extracted_content": "Out"}]
    answered["content"] += [
        {"type": "thinking", "thinking": "Out"},
        {"type": "tool_result", "content": [{"text": "Out"}]},
    ]
    answered["text"], old_style["content"] = "Out", []
    assert texts_in(saved([claude_ai_conversation([]), conversation])) == TEXTS[:2]


def test_a_bad_conversation_costs_only_itself(saved, small_windows, monkeypatch):
    monkeypatch.setattr(limits, "MAX_JSON", 8000)
    good = json.dumps(chatgpt_conversation([("Lone \udc00\0", "half \ud83d", NINE)]))
    large = json.dumps(chatgpt_conversation([("Ask", '}"\\' * 3000, NINE)]))
    deep = '{"a":' * 1200 + "1" + "}" * 1200
    items = [good, large, '{"title": oops, "a": {"b": "}"}}', "null", '{"title": "x"}', deep, good]
    first, *skips, last = found_in(saved(f"[{', '.join(items)}]"))
    assert (first.user, first.assistant) == ("Lone \ufffd", "half \ufffd")
    assert last == first
    assert [skip.line for skip in skips] == [2, 3, 4, 5, 6]
    assert [skip.reason for skip in skips[:4]] == [limits.TOO_LONG, limits.BROKEN, limits.BROKEN, limits.NO_MESSAGES]


def test_json_that_is_cut_anywhere_gives_what_came_before(saved, small_windows):
    first, second = (json.dumps(claude_ai_conversation(TURNS[:1], n=[1.5e3, True, None])) for _ in range(2))
    for length in range(0, len(second), 3):
        assert texts_in(saved(f"[{first}, {second[:length]}")) == [TEXTS[0], limits.CUT_OFF]


class Unseekable(io.BytesIO):
    """zipfile then writes each size after its file, as a server does."""

    def seek(self, *_):
        raise OSError


@pytest.mark.parametrize("stream", [io.BytesIO, Unseekable])
def test_a_download_that_broke_off_gives_what_came_before(stream, tmp_path):
    with zipfile.ZipFile(whole := stream(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("chat.html", "".join(new_id() for _ in range(500)))
        archive.writestr("conversations.json", json.dumps([chatgpt_conversation(TURNS) for _ in range(200)]))
    (path := tmp_path / "export.zip").write_bytes(whole.getvalue()[:-10_000])
    *turns, cut, damaged = texts_in(path)
    assert turns == TEXTS * (len(turns) // 3)
    assert 300 < len(turns) < 600
    assert (cut, damaged) == (limits.CUT_OFF, zips.DAMAGED)
    path.write_bytes(whole.getvalue()[:1000])
    with pytest.raises(InvalidInputError, match="cut off"):
        sources.at([path])


def test_a_zip_that_expands_too_far_is_refused_unread(tmp_path, monkeypatch):
    bomb = export_zip(tmp_path / "bomb.zip", [chatgpt_conversation([("a" * 1_000_000, "b", NINE)])])
    [transcript] = sources.at([bomb])
    monkeypatch.setattr(limits, "ANY_RATIO_UP_TO", 300_000)
    with pytest.raises(InvalidInputError, match="8 GB, or of 200 times its size"):
        sources.at([bomb])
    assert sources.holds_conversations(bomb)
    assert [type(each) for each in [*sources.at([tmp_path]), *sources.read(transcript)]] == [Skipped, Skipped]
    bomb.write_bytes(bomb.read_bytes()[:-30])
    assert ["expands past" in skip.reason for skip in sources.read(transcript)] == [True]
    monkeypatch.setattr(limits, "MAX_EXPANDED", 100)
    with pytest.raises(InvalidInputError, match="expands past"):
        sources.at([export_zip(tmp_path / "large.zip", [chatgpt_conversation(TURNS)])])


def test_no_damaged_byte_in_a_zip_raises(tmp_path):
    path = export_zip(tmp_path / "export.zip", [own_conversation(TURNS[:1])])
    [transcript], whole = sources.at([path]), path.read_bytes()
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :])
        sources.holds_conversations(path)
        list(sources.read(transcript))


def test_memory_stays_flat(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK", 100_000)
    path = export_zip(tmp_path / "export.zip", [chatgpt_conversation([("Ask", "word " * 4000, NINE)])] * 500)
    [transcript] = sources.at([path])
    tracemalloc.start()
    count = sum(isinstance(each, Said) for each in sources.read(transcript))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 500
    assert peak < 3_000_000


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "written",
    [
        lambda both: "\r\n\r\n".join(json.dumps(each, ensure_ascii=False) for each in both),
        lambda both: "\r".join(map(json.dumps, both)),
        lambda both: "".join(map(json.dumps, both)),
        lambda both: "\n".join(json.dumps(each, indent=2) for each in both),
        lambda both: "\n".join(json.dumps(each).replace("}, {", "},\n{") for each in both),
        lambda both: json.dumps(both, indent=0),
        lambda both: "[\n" + ",\n".join(map(json.dumps, both)) + "\n]\n",
    ],
)
def test_our_own_form_is_read_however_it_was_saved(written, encoding, saved, tmp_path):
    both = [own_conversation(TURNS, id=7, title="Speed"), own_conversation(TURNS[1:])]
    plain = append(tmp_path / "plain.jsonl", both)
    assert texts_in(plain) == TEXTS + TEXTS[1:]
    path = saved(written(both), "chats.txt", encoding)
    assert sources.holds_conversations(path)
    assert found_in(path) == found_in(plain)


def test_our_own_form_takes_the_usual_names_of_roles_and_parts(saved):
    messages = [
        {"role": "system", "content": "Out"},
        {"role": "Human", "content": [{"type": "text", "text": "Look"}, {"type": "image_url"}, "at this"]},
        {"role": "AI", "content": None, "tool_calls": [{"function": {"name": "out"}}]},
        {"role": "tool", "content": "Out"},
        {"role": "user", "content": [{"type": "tool_result", "content": "Out"}]},
        {"role": "Assistant", "content": "Seen."},
        "Out",
        {"role": "User", "content": "<private>Out</private>"},
        {"role": "AI", "content": "Out"},
    ]
    lines = ["oops", '{"messages": [{"role": "user", "cont', json.dumps({"messages": messages}), '{"messages": []}']
    path = saved("\n".join(lines), "chats.jsonl")
    assert texts_in(path) == [limits.BROKEN, limits.BROKEN, ("Look\nat this", "Seen."), limits.NO_MESSAGES]
    assert [each.line for each in found_in(path) if isinstance(each, Skipped)] == [1, 2, 4]


def test_times_are_iso_or_counts_since_the_epoch(saved):
    def created(time):
        return found_in(saved(own_conversation([("Ask", "So.", time)])))[0].created

    epoch = int(seconds(NINE))
    for time in (
        NINE,
        "2026-03-01 10:00+01:00",
        "2026-03-01 09:00:00 UTC",
        epoch,
        str(epoch),
        epoch * 1e3,
        epoch * 10**9,
    ):
        assert created(time) == epoch * 1000
    assert created("2026-03-01T09:00:00") == seconds("2026-03-01T09:00:00") * 1000
    for time in ("01/02/2026", True, -5, 1e999, 10**400, [1], "9999-12-31T23:59:59-23:00"):
        assert created(time) is None


def test_a_key_goes_by_the_time_and_not_by_its_spelling_or_the_devices_zone(saved):
    times = ("2026-03-01T00:00:00Z", "2026-03-01T01:00+01:00", "2026-03-01 00:00", "2026-03-01", 1772323200)
    assert len({found_in(saved(own_conversation([("Ask", "So.", time)])))[0].key for time in times}) == 1


@pytest.mark.parametrize("fields", [{}, {"id": "7"}])
@pytest.mark.parametrize("time", [None, NINE])
def test_our_own_keys_tell_turns_apart_and_outlast_growth(fields, time, saved):
    def read(*turns):
        return found_in(saved(own_conversation([(*turn, time) for turn in turns], **fields)))

    first = read(("Deploy?", "Now?"), ("yes", "Done."), ("yes", "Done."))
    second = read(("Delete?", "Now?"), ("yes", "Done."))
    assert len({said.key for said in first + second}) == 5
    assert len({said.conversation for said in first + second}) == 2
    assert read(("Deploy?", "Now?"), ("yes", "Done.")) == first[:2]
    if time or fields:
        assert read(("Deploy?", None))[0].key == first[0].key
    else:
        assert read(("Deploy?", "Where?"))[0].key != first[0].key
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    [one], [other] = (read((f"Use {each}", each)) for each in (token, token.replace("a1", "z9")))
    assert (one.key, one.conversation) == (other.key, other.conversation)


@pytest.mark.parametrize(
    "content",
    [
        "",
        "[]",
        '[a link](x)\n{"messages": [{"role": "user", "content": "Hi"}]}',
        {"text": "A memory", "messages": [{"role": "user", "content": "Hi"}]},
        {"results": [{"memory": "A memory", "messages": [{"role": "user", "content": "Hi"}]}]},
        [{"role": "user", "content": "A memory"}],
        {"text": '{"mapping": {}, "current_node": 1, "chat_messages": []}'},
        [{"conversations_memory": "Sam bakes."}],
    ],
)
def test_a_file_of_memories_holds_no_conversations(content, saved):
    assert not sources.holds_conversations(saved(content))


def test_nor_does_a_folder_standard_input_or_another_zip(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(saved(own_conversation(TURNS), "-").parent)
    for path in ("-", tmp_path, tmp_path / "missing", "a\0b", export_zip(tmp_path / "notes.zip", "Hi", "notes.md")):
        assert not sources.holds_conversations(path)


@pytest.mark.parametrize("frame", ["{}\n{}\n", "[{},\n{}]"], ids=["lines", "array"])
def test_a_conversation_that_is_mostly_brackets_is_skipped_unparsed(vault, tmp_path, frame):
    good = json.dumps(own_conversation([("Why?", "Because.", None)]))
    swarm = good[:-1] + ', "more": [' + "[]," * 3_000_000 + "[]]}"
    (tmp_path / "chats.json").write_text(frame.format(good, swarm))
    imported = vault.import_conversations([tmp_path / "chats.json"])
    assert (imported["turns"], imported["duplicates"], imported["skipped"]) == (1, 0, 1)
