"""Turns are sealed, held to project and policy, erased, synced, backed up, exported and repaired as memories are."""

import io
import json
import shutil
from pathlib import Path

import pytest
import transcripts
from support import decrypted, store_of, tamper
from test_conversations import FIX, INDEX, MARCH, ago, all_turns, counts, import_turns, own_file, said

from vault import errors
from vault.base.replies import as_reply
from vault.conversations import turns

DOOMED = ("Xqzebra asked first", "And xqotter answered.", "2026-02-01T09:00:00Z")


def has_trace(vault):
    inside = decrypted(vault).lower()
    return b"xqzebra" in inside or b"xqotter" in inside


def vectors_in(vault):
    with store_of(vault).reading() as tx:
        return tx.column("SELECT vector FROM turn_vectors")


@pytest.fixture
def two_devices(open_vault, tmp_path):
    first, second = open_vault(tmp_path / "first"), open_vault(tmp_path / "second")
    first.init()
    first.sync(str(tmp_path / "replica"))
    second.link(str(tmp_path / "replica"), first.recovery_code()["code"])
    return first, second


def exchange(first, second):
    for device in (first, second, first):
        device.sync()


def test_without_the_key_no_file_shows_a_turn(two_devices, tmp_path):
    first, _ = two_devices
    import_turns(first, DOOMED, title="xqotter")
    Path("chats.jsonl").unlink()
    first.sync()
    first.backup(tmp_path / "backup")
    first.close()
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        assert b"xqotter" not in path.read_bytes()


def test_an_erased_turn_is_in_no_page_and_no_import_brings_it_back_even_after_a_rotation(vault):
    import_turns(vault, DOOMED)
    vault.reembed()
    its_vectors, [doomed] = vectors_in(vault), all_turns(vault)
    import_turns(vault, DOOMED, FIX, title="On xqzebra")
    assert has_trace(vault)
    assert vault.erase_conversations([doomed.id], dry_run=True).erased == 1
    assert vault.erase_conversations([doomed.id[:8]]).erased == 1
    assert not has_trace(vault)
    assert its_vectors
    assert not any(vector in decrypted(vault) for vector in its_vectors)
    assert vault.erase_conversations([doomed.id]).erased == 0
    vault.rotate_key()
    assert counts(import_turns(vault, DOOMED, FIX, title="On xqzebra")) == (0, 0, 2, 0, 0)
    assert [each.title for each in vault.list_conversations().conversations] == [FIX[0]]
    vault.verify()


def test_a_forks_title_does_not_outlast_the_turn_that_it_tells_of(vault, user_home):
    original = transcripts.claude_code(user_home, "/gone", "s1", [DOOMED])
    transcripts.append(original, [{"type": "ai-title", "aiTitle": "On xqzebra"}])
    original.with_name("s2.jsonl").write_text(original.read_text().replace('"s1"', '"s2"'))
    transcripts.claude_code(user_home, "/gone", "s2", [FIX])
    vault.import_conversations()
    vault.erase_conversations(until="2026-02-15")
    vault.import_conversations()
    assert said(vault) == [FIX[:2]]
    assert not has_trace(vault)


def test_turns_are_erased_by_project_or_by_time(open_vault):
    shop, bank = open_vault(project="shop"), open_vault(project="bank")
    import_turns(shop, DOOMED, FIX)
    import_turns(bank, INDEX, ("Later", "Yes", "2026-04-01T09:00:00Z"))
    with pytest.raises(errors.InvalidInputError):
        shop.erase_conversations()
    with pytest.raises(errors.NotFoundError):
        shop.erase_conversations(project="shpo")
    assert shop.erase_conversations(project="shop", until="2026-02-15").erased == 1
    assert shop.erase_conversations(until="2026-03-15").erased == 2
    assert said(shop) == [("Later", "Yes")]
    assert shop.erase_conversations(project="bank").erased == 1


def test_conversation_days_erases_older_turns_and_keeps_them_out(vault, clock):
    turns = [(*DOOMED[:2], ago(days=20)), ("Recent", "Yes", ago(days=1))]
    import_turns(vault, ("Ancient", "Yes", ago(days=400)), *turns)
    vault.set_policy("conversation_days", "30")
    assert b"Ancient" not in decrypted(vault)
    assert import_turns(vault, ("Older", "Yes", ago(days=500)))["skipped"] == 1
    clock.advance(15)
    assert vault.status()["turns"] == 1
    assert said(vault) == [("Recent", "Yes")]
    assert not has_trace(vault)
    assert vault.set_policy("conversation_days", "none")["conversation_days"] is None


def test_two_devices_that_import_one_transcript_have_each_turn_once_and_an_erase_reaches_both(two_devices):
    first, second = two_devices
    import_turns(first, DOOMED, id="7")
    import_turns(second, DOOMED, ("More on xqzebra", "Yes", MARCH), id="7")
    import_turns(second, FIX)
    first.erase_conversations([first.list_conversations().conversations[0].id])
    import_turns(first, FIX)
    exchange(first, second)
    assert all_turns(first) == all_turns(second)
    assert said(first) == [FIX[:2]]
    for device in two_devices:
        assert not has_trace(device)
        assert import_turns(device, DOOMED, id="7")["turns"] == 0
        device.verify()


def test_a_backup_holds_turns_and_revives_none(vault, open_vault, tmp_path):
    import_turns(vault, DOOMED, FIX)
    vault.backup("backup")
    code, restored = vault.recovery_code()["code"], open_vault(tmp_path / "restored")
    restored.restore("backup", code)
    assert all_turns(restored) == all_turns(vault)
    vault.erase_conversations(until="2026-02-15")
    vault.restore("backup", code)
    assert said(vault) == [FIX[:2]]


def test_a_repair_keeps_turns_and_verify_notices_a_lost_one(vault):
    import_turns(vault, FIX, INDEX)
    before = all_turns(vault)
    tamper(vault, "DELETE FROM turns WHERE position = 1")
    with pytest.raises(errors.DamagedError, match="turns view"):
        vault.verify()
    vault.repair()
    assert all_turns(vault) == before
    assert vault.search_conversations("index on orders").turns[0].id == before[1].id
    assert import_turns(vault, FIX, INDEX)["duplicates"] == 2


def test_an_export_carries_turns_to_a_vault_that_then_knows_their_transcript(open_vault, tmp_path):
    shop, other = open_vault(project="shop"), open_vault(tmp_path / "other", project="shop")
    import_turns(open_vault(project="bank"), DOOMED)
    import_turns(other, ("Its own", "Yes", "2026-04-01T09:00:00Z"))
    import_turns(shop, FIX, ("<script>", "![x](http://example.com)", INDEX[2]), title="Tests")
    assert shop.export("export.json", project="shop")["turns"] == 2
    assert other.import_file("export.json")["turns"] == 2
    assert all_turns(other)[:2] == all_turns(shop)[1:]
    assert other.import_conversations(["chats.jsonl"])["duplicates"] == 2
    shop.export(markdown := io.StringIO(), format="markdown")
    assert f"\n    {DOOMED[0]}\n" in markdown.getvalue()
    assert "\n    <script>\n" in markdown.getvalue()


def test_a_turn_in_an_edited_export_is_checked_and_masked(vault, open_vault, tmp_path):
    import_turns(vault, FIX, INDEX)
    vault.export("export.json")
    export = json.loads(Path("export.json").read_text(encoding="utf-8"))
    _, first, second = export["records"]
    first["content"]["assistant"], second["refs"] = "password: hunter2hunter2", {}
    Path("export.json").write_text(json.dumps(export), encoding="utf-8")
    other = open_vault(tmp_path / "other")
    assert other.import_file("export.json")["skipped"] == 1
    assert said(other) == [(FIX[0], "password: [REDACTED:password]")]


def test_an_erased_memory_goes_from_a_turns_earlier_record_though_no_search_finds_it_there(no_model, vault):
    id = vault.store("The xqzebra lives in the attic").id
    import_turns(vault, ("Where is it?", "The xqzebra lives in the attic.", MARCH))
    with store_of(vault).writing() as tx:
        [row] = turns.EVERY_TURN.rows(tx)
        longer = {"assistant": "A host has rewritten this reply.", "size": 100}
        turns.write(tx, vault._context, row.id, row.conversation, tx.entry(row.n).fields | longer)
    vault.erase(id)
    assert not has_trace(vault)
    assert [turn.assistant for turn in all_turns(vault)] == [longer["assistant"]]


def test_an_erased_memory_takes_the_lines_that_quote_it_from_turns_on_every_device(two_devices):
    first, second = two_devices
    secret = "The safe's code word is xqzebra"
    turn = (f"Remember: {secret.lower()}.\nAnd tidy up.", "Tidied.", MARCH)
    for device in two_devices:
        import_turns(device, turn, FIX, id="7", title="Xqzebra")
    memory = first.store(secret).id
    exchange(first, second)
    assert [each["text"] for each in first.preview_erase(memory)["turns"]] == [turn[0].splitlines()[0]]
    first.erase(memory)
    exchange(first, second)
    for device in two_devices:
        import_turns(device, turn, FIX, id="7", title="Xqzebra")
        assert said(device) == [("[erased]\nAnd tidy up.", "Tidied."), FIX[:2]]
        assert not has_trace(device)
        device.verify()


@pytest.mark.parametrize("is_stored_first", [True, False])
def test_a_turn_that_quotes_a_pii_memory_is_withheld_with_it(vault, is_stored_first):
    def import_both():
        import_turns(vault, DOOMED, FIX, title="xq")
        import_turns(vault, INDEX, title=DOOMED[0])

    steps = [import_both, lambda: vault.store(DOOMED[0], sensitivity="pii")]
    for step in steps[::-1] if is_stored_first else steps:
        step()
    agent = vault.as_agent("agent")
    assert said(agent) == [FIX[:2], INDEX[:2]]
    shown = [agent.list_conversations(), agent.briefing(), agent.search_conversations("who asked first?")]
    assert "xq" not in json.dumps(as_reply(shown)).lower()
    assert len(said(vault)) == 3


def test_a_common_word_neither_withholds_nor_erases_turns_and_another_projects_memory_withholds_none(open_vault):
    shop, bank = open_vault(project="shop"), open_vault(project="bank")
    agent = shop.as_agent("agent")
    bank.store(FIX[0], sensitivity="pii")
    agent.store("orders", sensitivity="pii")
    import_turns(shop, FIX, INDEX)
    agent.store("the", sensitivity="pii")
    assert "too short" in agent.erase(agent.store("checkout").id)["warnings"][0]
    assert said(agent) == [FIX[:2], INDEX[:2]]


def test_a_terminal_is_asked_before_conversation_days_erases(vault, say):
    import_turns(vault, ("Old", "Yes", ago(days=50)))
    assert "erases 1 older turn" in say("policy", "set", "conversation_days", "36", typed="n\n").err
    assert vault.status()["turns"] == 1
    assert "Erased 1 turn" in say("policy", "set", "conversation_days", "36").err


def test_an_agent_gets_the_same_replies_whether_or_not_other_projects_have_turns(open_vault, tmp_path):
    shop = open_vault(project="shop")
    import_turns(shop, FIX, INDEX)
    shop.reembed()
    shop.close()
    shutil.copytree(store_of(shop).home, tmp_path / "twin")
    others = [transcripts.own_conversation([(f"The checkout xqzebra {n}", "At night", ago(days=1))]) for n in range(9)]
    bank = open_vault(project="bank")
    bank.import_conversations([own_file(*others)])
    hidden = bank.list_conversations().conversations[0].id

    def replies(vault):
        agent = vault.as_agent("agent")
        with pytest.raises(errors.NotFoundError):
            agent.read_conversation(hidden)
        with pytest.raises(errors.RefusedError):
            agent.search_conversations("checkout", project="bank")
        found = agent.search_conversations("checkout xqzebra at night", all_projects=True)
        counted = [agent.status()[name] for name in ("turns", "pending_vectors")]
        return found, counted, agent.recall("xqzebra"), agent.briefing(), agent.list_conversations(all_projects=True)

    assert replies(shop) == replies(open_vault(tmp_path / "twin", project="shop"))
    shop.set_policy("agents_across_projects", True)
    assert shop.as_agent("agent").read_conversation(hidden).turns
    with pytest.raises(errors.NotFoundError):
        shop.as_agent("agent", confined=True).read_conversation(hidden)
    shop.set_policy("agents_read", ["public"])
    assert shop.as_agent("agent").search_conversations("checkout").turns == []
