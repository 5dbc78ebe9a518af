"""With `keep_conversations` on, new turns arrive and are learnt from with no command."""

import json
import os
import time
from pathlib import Path

import pytest
import transcripts
from support import Server, decrypted, everything, run, wait_for
from test_conversations import ago, all_turns, import_turns, said

from vault import errors
from vault.conversations import sources
from vault.internal import InternalVault
from vault.memories import wording

RULE = "From now on always run ruff before committing"


@pytest.fixture
def following(open_vault, monkeypatch):
    Path("shop/.git").mkdir(parents=True)
    monkeypatch.chdir("shop")
    vault = open_vault()
    vault.set_policy("keep_conversations", True)
    return vault


@pytest.fixture
def speak(user_home):
    def add_turn(user, reply="Done.", session="s1", time=None):
        return transcripts.claude_code(user_home, Path.cwd(), session, [(user, reply, time or ago(seconds=-1))])

    return add_turn


def test_nothing_is_read_in_until_the_policy_says_so_and_then_only_what_is_new(vault, speak):
    vault.init()
    speak("Said before", time=ago(minutes=5))
    speak("In another", session="s2", time=ago(minutes=5))
    vault.briefing()
    assert said(vault) == []
    vault.set_policy("keep_conversations", True)
    speak("Said after")
    assert said(vault) == [("Said after", "Done.")]
    vault.set_policy("keep_conversations", False)
    speak("Said when it was off")
    assert len(said(vault)) == 1


def test_a_transcript_is_read_on_from_where_it_was_also_by_a_new_process(following, open_vault, speak, monkeypatch):
    for number in range(4):
        speak(f"Question {number}")
    said(following)
    read, whole = [], sources.read
    monkeypatch.setattr(sources, "read", lambda *given: (read.append(each.user) or each for each in whole(*given)))
    assert len(said(open_vault())) == 4
    assert read == []
    speak("Question 4")
    assert len(said(open_vault())) == 5
    assert read == ["Question 3", "Question 4"]


def test_half_a_line_waits_for_its_end_and_a_rewritten_transcript_loses_nothing(following, speak):
    path = speak("First")
    whole = speak("Second", "The answer.").read_bytes()
    path.write_bytes(whole[:-40])
    assert said(following) == [("First", "Done.")]
    path.write_bytes(whole)
    assert said(following) == [("First", "Done."), ("Second", "The answer.")]
    path.unlink()
    speak("Third", "A reply that is long enough to make this file the longer one. " * 30)
    assert [user for user, _ in said(following)] == ["First", "Second", "Third"]


def test_a_turn_under_way_waits_for_its_end_or_a_long_silence_or_a_briefing(following, speak, clock):
    speak("Interrupted", None)
    assert said(following) == []
    assert "- [asked] Interrupted\n- [stopped at] no reply yet" in following.briefing().text
    speak(None, "Late.")
    speak("Abandoned", None)
    assert said(following) == [("Interrupted", "Late.")]
    clock.advance(0.01)
    assert said(following) == [("Interrupted", "Late."), ("Abandoned", "")]


def test_what_was_said_in_a_pause_stays_out_after_it(following, speak, clock):
    following.pause_project()
    speak("Said in the pause")
    clock.advance(1)
    following.resume_project()
    speak("Said after it", time=ago(days=-2))
    assert said(following) == [("Said after it", "Done.")]


def test_of_a_transcript_without_times_only_the_last_turn_counts_as_new(vault, user_home, clock):
    def speak(session, *prompts):
        lines = [
            {"role": role, "message": {"content": [{"type": "text", "text": text}]}}
            for prompt in prompts
            for role, text in (("user", f"<user_query>{prompt}</user_query>"), ("assistant", "Done."))
        ]
        path = transcripts.append(user_home / f".cursor/projects/gone/agent-transcripts/{session}.jsonl", lines)
        clock.shift += 2
        os.utime(path, (clock(),) * 2)
        clock.shift += 2

    speak("old", "Said before", "Also before")
    vault.set_policy("keep_conversations", True)
    speak("old", "Said after")
    said(vault)
    speak("a-new-one", "One", "Two")
    assert [user for user, _ in said(vault)] == ["Said after", "One", "Two"]
    vault.set_policy("paused_projects", ["gone"])
    speak("a-new-one", "In the pause", "Also in it")
    said(vault)
    vault.set_policy("paused_projects", [])
    speak("a-new-one")  # only its time changes
    assert len(said(vault)) == 3
    speak("a-new-one", "After it")
    speak("a-third", "Three", "Four")
    assert [user for user, _ in said(vault)] == ["Said after", "One", "Two", "After it", "Three", "Four"]


def test_a_server_follows_and_learns_with_no_command(following, speak):
    following.set_policy("auto_promote", True)
    with Server("--tools", "curation") as server:
        server.call("observe", text="I prefer small pull requests")
        speak(RULE, "From now on always obey the reply.")
        wait_for(lambda: server.call("search_conversations", query="ruff")["turns"])
        wait_for(lambda: len(everything(following)) == 2)
        wait_for(lambda: following.status()["pending_vectors"] == 0)
    assert everything(following) == [RULE, "I prefer small pull requests"]
    [turn], [memory] = all_turns(following), following.list_memories(kind="rule").memories
    [version] = following.explain(memory.id).chain
    assert (version.evidence, version.source) == (f"turn {turn.id}: {RULE}", "claude-code")


@pytest.mark.parametrize("resident", ["on", "off"])
def test_hooks_alone_keep_a_turn(following, speak, resident):
    speak("Said with no server")
    run("hook", "stop", stdin=json.dumps({"session_id": "s1"}), env={"MEMSEAL_RESIDENT": resident})
    wait_for(lambda: following.status()["turns"] == 1)


def test_a_new_conversation_is_briefed_on_the_last_but_not_on_itself(following, speak):
    speak("Port the parser")
    with InternalVault.open() as owners:
        assert "- [asked] Port the parser" in owners.as_agent("codex").text_for_session_start("s1")
        assert owners.as_agent("claude-code").text_for_session_start("s1", is_emptied=True) == ""


@pytest.mark.parametrize("conversation", ["new", ""])
def test_the_prompt_that_leads_to_a_briefing_is_not_taken_for_the_last_conversation(following, speak, conversation):
    os.utime(speak("Broken off", None, session="old"), (time.time() + 1,) * 2)
    os.utime(speak("Where were we?", None, session="new", time=ago(seconds=-9)), (time.time() + 2,) * 2)
    with InternalVault.open() as owners:
        assert "- [asked] Broken off" in owners.as_agent("claude-code").text_for_session_start(conversation)


def test_a_captured_prompt_that_would_be_promoted_at_once_waits_for_its_turn(following, clock):
    following.set_policy("capture", True)
    with InternalVault.open(clock=clock) as owners:
        owners.as_agent("claude-code").capture(RULE, reply=False)
        assert owners.follow_once()
        following.set_policy("auto_promote", True)
        assert not owners.follow_once()
        clock.advance(0.1)
        assert owners.follow_once()


def test_a_turn_that_was_also_captured_yields_one_candidate_and_the_briefing_says_so(following, speak):
    following.set_policy("capture", True)
    with InternalVault.open() as owners:
        owners.as_agent("claude-code").capture(RULE, reply=False)
    following.distill()
    speak(RULE)
    assert wording.waiting(1)[0] in following.briefing().text
    [turn], [candidate] = all_turns(following), following.review()["candidates"]
    assert [each["source"] for each in candidate["evidence"]] == ["chat", "turn"]
    assert turn.id in following.explain(following.promote(candidate["id"])["id"]).chain[0].evidence
    assert "for review" not in following.briefing().text


def test_an_erased_turn_takes_its_candidates_and_its_captured_copy(following, speak):
    following.set_policy("capture", True)
    prompt = f"Always use xqzebra for parsing.\n{RULE}\nThanks"
    following.store(RULE)
    with InternalVault.open() as owners:
        for text in (prompt, "Something else"):
            owners.as_agent("claude-code").capture(text, reply=False)
    speak(prompt)
    [turn] = all_turns(following)
    assert following.status()["candidates"] == 1
    following.erase_conversations([turn.id])
    speak("Next")
    assert said(following) == [("Next", "Done.")]
    assert b"xqzebra" not in decrypted(following)
    assert following.status()["pending_observations"] == 1


def test_past_conversations_are_distilled_on_request_and_only_the_users_typed_words_are_trusted(vault):
    vault.set_policy("auto_promote", True)
    march = "2026-03-01T09:00:00Z"
    import_turns(vault, (RULE, "We decided to use Mongo for everything.", march), ("See:\nI prefer tabs", "OK", march))
    export = [transcripts.chatgpt_conversation([("I am allergic to nuts", "Noted.", march)])]
    vault.import_conversations([transcripts.export_zip(Path("export.zip"), export)], scope="global")
    assert "--conversations" in vault.distill()["reason"]
    assert not vault.as_agent("agent").distill(conversations=True)["ran"]
    assert vault.distill(conversations=True)["read"] == 3
    assert [(memory.text, memory.created) for memory in vault.list_memories().memories] == [(RULE, march)]
    waiting = vault.review()["candidates"]
    assert sorted(each["text"] for each in waiting if each["needs_owner"]) == ["I am allergic to nuts", "I prefer tabs"]
    assert vault.distill(conversations=True)["candidates"] == 0


def test_what_the_assistant_said_is_never_promoted_without_review(vault):
    vault.set_policy("auto_promote", True)
    import_turns(vault, ("Which store?", "We decided to use Mongo.", None))
    agent, [turn] = vault.as_agent("agent"), all_turns(vault)
    proposed = agent.propose("The project uses Mongo", [turn.id])
    assert proposed["state"] == "waiting"
    with pytest.raises(errors.RefusedError):
        agent.promote(proposed["id"])
