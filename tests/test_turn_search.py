"""Finding turns, and what their search tables and vectors go through."""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import openai_server
import pytest
from support import decrypted, filler, store_of, tamper

from vault import errors
from vault.base import inputs
from vault.base.replies import as_reply
from vault.conversations import scoring, turn_indexing, turn_search, turn_vectors
from vault.search import tables, terms
from vault.search.embedding import default
from vault.search.index import Index
from vault.search.query import best_of

CODING = Path(__file__).parent / "bench" / "conversations_coding.jsonl"
SMALL_TALK = [
    ("Which wine goes with trout?", "A dry Riesling."),
    ("How far is the moon?", "About 384,000 km."),
    ("My knee hurts after running.", "Rest it for a week."),
]
LONG_REPLY = "".join(
    f"Step {i} is to look once more at shelf {i} of the pantry and note what is there.\n" for i in range(40)
)


@pytest.fixture(autouse=True)
def one_model_for_all_tests(monkeypatch):
    monkeypatch.setattr(default, "_start_session", start_session)


start_session = cache(default._start_session)


def say(vault, *turns, conversation=None, start=datetime(2024, 1, 1, tzinfo=UTC)):
    """Each turn is a conversation of its own, unless one is named. They are a second apart."""
    lines = {}
    for number, (user, reply) in enumerate(turns):
        created = (start + timedelta(seconds=number)).isoformat()
        said = [{"role": "user", "content": user, "created": created}, {"role": "assistant", "content": reply}]
        lines.setdefault(conversation or f"{created} {user[:40]}", []).extend(said)
    Path("said.jsonl").write_text("".join(json.dumps({"id": id, "messages": m}) + "\n" for id, m in lines.items()))
    vault.import_conversations(["said.jsonl"])


def first(vault, query, **options):
    return vault.search_conversations(query, **options).turns[0]


def values(vault, query):
    with store_of(vault).reading() as tx:
        return tx.column(query)


def vectors_made(vault):
    return values(vault, "SELECT count(*) FROM turn_vectors")[0]


def may_have(vault, query):
    with store_of(vault).reading() as tx:
        return turn_search.may_have(tx, vault._context, query, None, False)


def test_coding_conversations_are_found_by_exact_text_and_by_a_cause_in_other_words(vault):
    turns = [json.loads(line) for line in CODING.read_text(encoding="utf-8").splitlines()]
    say(vault, *((turn["user"], turn["assistant"]) for turn in turns))
    causes_first = []
    for turn in turns:
        for asked in turn["questions"]:
            found = first(vault, asked["query"])
            is_first = found.title[:40] == turn["user"][:40] and asked["answer"] in found.user + found.assistant
            if asked["kind"] == "exact":
                assert is_first, asked
            elif asked["kind"] == "cause":
                causes_first.append(is_first)
    assert sum(causes_first) >= 0.6 * len(causes_first)


@pytest.mark.parametrize(
    "sought, twin",
    [
        ("git branch -d old", "git branch -D old"),
        ("docker run -t web", "docker run -d web"),
        ("cp a.txt b.txt", "cp b.txt a.txt"),
        ("npm run build", "npm run build-docs"),
        ("make deploy", "make deploy-docs"),
        ("src/app/main.py", "src/app/main.pyi"),
        ("error: value is not a function", "error: value is a function"),
    ],
)
def test_exact_text_deep_in_a_reply_beats_many_later_twins(no_model, vault, sought, twin):
    say(vault, ("Carry on.", f"{LONG_REPLY}$ {sought}\n{LONG_REPLY}"), *[(f"Why {twin}", f"$ {twin}")] * 30)
    found = first(vault, sought)
    assert found.user == "Carry on."
    assert sought in found.assistant


def test_an_error_quoted_within_a_question_finds_its_turn(no_model, vault):
    error = "cannot borrow `x` as mutable because it is also borrowed as immutable"
    twin = "cannot borrow `x` as immutable because it is also borrowed as mutable"
    say(vault, ("First.", f"It says {error}."), ("Second.", f"It says {twin}."), *SMALL_TALK)
    assert first(vault, f"how did we fix {error}?").user == "First."


@pytest.mark.parametrize(
    "question, sought, twin",
    [
        ("why did we change {}?", "src/app/main.py", "src/lib/main.py"),
        ("when did we run `{}` and why?", "git branch -d old-login", "git branch -D old-login"),
    ],
)
def test_a_path_or_command_within_a_question_finds_its_reply(vault, question, sought, twin):
    say(vault, ("Carry on.", f"{LONG_REPLY[:900]}\n$ {sought}\nDone."), ("Tidy up.", f"$ {twin}"), *SMALL_TALK)
    assert first(vault, question.format(sought)).user == "Carry on."


def test_a_small_budget_shortens_the_best_turn(no_model, vault):
    say(vault, ("Go through the pantry.", LONG_REPLY))
    found = first(vault, "shelf 17", max_tokens=150)
    assert "shelf 17" in found.assistant
    assert len(found.assistant) < 300


def test_the_excerpt_has_the_outcome_of_a_long_reply(vault):
    work = "".join(f"Let me look at part {i}.\n$ cat src/part{i}.py\n" for i in range(60))
    say(vault, ("The nightly export hangs.", f"{work}A lock was never released. It runs through now."))
    found = first(vault, "nightly export hangs", top_k=1)
    assert "A lock was never released." in found.assistant
    assert "..." in found.assistant


@pytest.mark.parametrize("filling", ['a "quoted" \\ word\n', "図書館の本", "x" * 50, "plain words. ", "\u202e\t"])
def test_five_turns_take_at_most_4000_characters(no_model, vault, filling):
    say(vault, *[(f"{filling * 200} pelican {i}", f"{filling * 300} pelican {filling * 300}") for i in range(6)])
    found = vault.search_conversations("pelican", all_projects=True)
    assert len(found.turns) == 5
    assert len(inputs.json_text(as_reply(found))) <= 4000
    assert all("pelican" in turn.user and "pelican" in turn.assistant for turn in found.turns)
    assert "keywords only" in found.warnings[0]


def test_a_budget_filters_and_bad_arguments(no_model, vault):
    assert vault.search_conversations("anything").turns == []
    say(vault, ("Feed the pelican.", ""), ("Wash the pelican.", "Done."))
    found = vault.search_conversations("pelican", max_tokens=100)
    assert (len(found.turns), found.omitted) == (1, 1)
    assert vault.search_conversations("pelican", host="codex").turns == []
    assert vault.search_conversations("pelican", since="2025-01-01").turns == []
    assert len(vault.search_conversations("pelican", until="2025-01-01", host="jsonl").turns) == 2
    for query in ("the", "?", '"', "a AND (b", "yesterday"):
        vault.search_conversations(query)
    for bad in ({"top_k": 21}, {"query": " "}, {"since": "whenever"}, {"max_tokens": 0}, {"host": 3}):
        with pytest.raises(errors.InvalidInputError):
            vault.search_conversations(**{"query": "pelican", **bad})


def test_time_words_count(no_model, vault):
    for days_ago in (1, 70, 140):
        say(vault, (f"Tune the parser, round {days_ago}.", "Done."), start=datetime.now(UTC) - timedelta(days=days_ago))
    month = (datetime.now() - timedelta(days=70)).strftime("%B %Y")
    assert "round 70" in first(vault, f"the parser in {month}").user
    assert "round 70" in first(vault, "the parser ten weeks ago").user
    assert "round 1." in first(vault, "what did we do yesterday?").user


def test_a_follow_up_is_found_through_the_turn_before_it(no_model, vault):
    say(vault, ("Pick a licence for the parser.", "MIT or Apache?"), ("The second.", "Done."), conversation="one")
    say(vault, *SMALL_TALK)
    assert [turn.user for turn in vault.search_conversations("parser licence").turns][1:] == ["The second."]


def test_weak_matches_are_warned_of(vault):
    say(vault, *SMALL_TALK)
    assert vault.search_conversations("what to drink with fish").warnings == []
    assert "weak" in vault.search_conversations("kubernetes ingress timeouts").warnings[0]


def test_another_projects_turns_have_no_effect_on_an_agent(open_vault):
    here, elsewhere = open_vault(project="here"), open_vault(project="elsewhere")
    say(here, *SMALL_TALK)
    agent = here.as_agent("test", confined=True)
    before = agent.search_conversations("wine for the moon festival")
    say(elsewhere, *[(f"More wine and trout {i}.", "The festival has it.") for i in range(20)])
    assert agent.search_conversations("wine for the moon festival") == before
    assert not may_have(agent, "festival")


def test_a_search_makes_few_vectors_and_those_of_the_newest_user_first(vault, monkeypatch):
    monkeypatch.setattr(turn_search, "_MOST_EMBEDDED_IN_PASSING", 2)
    say(vault, *SMALL_TALK)
    found = vault.search_conversations("Riesling")
    assert found.turns[0].assistant == "A dry Riesling."
    assert "3 turns still wait" in found.warnings[0]
    assert vault._context.models.behind.is_set()
    assert values(vault, "SELECT id FROM turn_vectors") == values(vault, "SELECT n << 12 FROM turns ORDER BY n")[1:]
    assert "3 turns" in turn_vectors.fill_in(vault._context, 0)[0]
    assert turn_vectors.fill_in(vault._context) == []
    assert vault.status()["pending_vectors"] == 0


def test_a_turn_that_grows_keeps_its_vectors_and_the_index_in_memory(vault):
    say(vault, ("Count the jars.", LONG_REPLY[:900]))
    vault.search_conversations("jars")
    with store_of(vault).reading() as tx:
        index, before = turn_indexing.index(tx), vectors_made(vault)
    say(vault, ("Count the jars.", LONG_REPLY[:900] + "\nThere are twelve of marmalade."))
    assert vectors_made(vault) == before - 1
    assert len(vault.search_conversations("jars of marmalade").turns) == 1
    with store_of(vault).reading() as tx:
        assert turn_indexing.index(tx) is index
    vault.verify()


def test_an_erase_leaves_no_term_or_vector_in_any_page_or_process(open_vault):
    vault, other = open_vault(), open_vault()
    say(vault, ("Where is the zyxqwvut?", "Under the qqmatqq."), *SMALL_TALK)
    doomed = first(other, "zyxqwvut")
    traces = [b"zyxqwvut", b"qqmatqq", *values(vault, "SELECT vector FROM turn_vectors LIMIT 2")]
    traces += values(vault, "SELECT bits FROM turn_sketches LIMIT 2")
    vault.search_conversations("zyxqwvut")
    vault.erase_conversations([doomed.id])
    left = decrypted(vault)
    assert [trace for trace in traces if trace in left] == []
    with store_of(vault).reading() as tx:
        assert not tx.per_connection(terms.Remembered)
    for each in (vault, other):
        with store_of(each).reading() as tx:
            index = tx.per_connection(tables.Kept).indexes[turn_indexing.PREFIX]
            assert turn_indexing.index(tx) is index
            assert index.size == 2 * len(SMALL_TALK)
            assert not [trace for trace in traces if trace in index._bits.T.tobytes()]
        assert first(each, "wine for fish").assistant == "A dry Riesling."
    vault.verify()


def test_among_many_passages_the_nearest_are_those_by_their_true_cosines(vault, monkeypatch):
    say(vault, *((text, "Noted.") for text in filler(150)))
    vault.reembed()
    monkeypatch.setattr(scoring, "_CROWD", 300)
    nearest, compared = scoring._Search._nearest, []

    def checked(search, vector, allowed, count):
        index, found, every = search.query.index, nearest(search, vector, allowed, count), np.flatnonzero(allowed)
        compared.append(sorted(index.cosines(vector, found)) == sorted(index.cosines(vector, every))[-count:])
        return found

    monkeypatch.setattr(scoring._Search, "_nearest", checked)
    for query in ("slow database", "who looks after monitoring?"):
        assert first(vault, query).user
    assert compared == [True] * 4


@pytest.mark.parametrize("share_allowed", [1, 0.3, 0.01])
def test_a_sample_only_speeds_up_the_choice_of_the_best(share_allowed):
    pick = np.random.default_rng(1)
    distances = pick.integers(100, 200, 20_000).astype(np.uint16)
    distances[::31] -= 50  # so that the sample misleads
    allowed = pick.random(len(distances)) < share_allowed
    every, scores = np.flatnonzero(allowed), (300 - distances) * allowed
    scanned = Index._scan(SimpleNamespace(_distances=lambda _: distances), None, allowed, 100)
    assert list(scanned) == sorted(every, key=lambda at: (distances[at], at))[:100]
    assert set(best_of(scores, 100)) == set(sorted(every, key=lambda at: (scores[at], at))[-100:])


def test_filling_in_vectors_leaves_a_core_free(vault, monkeypatch):
    threads, pool = [], default.ThreadPoolExecutor
    monkeypatch.setattr(default, "ThreadPoolExecutor", lambda count: threads.append(count) or pool(count))
    monkeypatch.setattr("os.cpu_count", lambda: 4)
    say(vault, ("What now?", LONG_REPLY))
    vault.reembed()
    vault.store(LONG_REPLY)
    assert threads == [3, 4]


def test_vectors_outlast_a_rebuild_unless_an_older_release_erased_their_turn(vault):
    say(vault, *SMALL_TALK)
    vault.reembed()
    doomed = values(vault, "SELECT vector FROM turn_vectors LIMIT 1")[0]
    tamper(vault, "UPDATE records SET content = NULL WHERE n = (SELECT min(n) FROM turns)")
    with store_of(vault).writing() as tx:
        tx.rebuild_views()
    store_of(vault).clear_traces()
    assert vectors_made(vault) == 4
    assert vault.status()["pending_vectors"] == 0
    assert doomed not in decrypted(vault)


@pytest.mark.parametrize("table", ["turn_passages", "turn_messages"])
def test_verify_notices_a_damaged_index_and_repair_mends_it(no_model, vault, table):
    say(vault, *SMALL_TALK)
    tamper(vault, f"DELETE FROM {table} WHERE id = (SELECT min(id) FROM {table})")
    with pytest.raises(errors.DamagedError, match="turn_search"):
        vault.verify()
    vault.repair()
    vault.verify()
    assert first(vault, "trout").assistant == "A dry Riesling."


def test_a_move_to_another_model_takes_turns_along(open_vault, monkeypatch):
    embedder = default.DefaultEmbedder()

    def answer(request):
        vectors = embedder.passages(request["input"])[:, :300]
        return {"data": [{"index": i, "embedding": vector.tolist()} for i, vector in enumerate(vectors)]}

    with openai_server.running(answer, monkeypatch):
        vault = open_vault()  # which takes the endpoint's address from the environment
        say(vault, *SMALL_TALK)
        vault.search_conversations("wine")
        assert vault.reembed("openai:other")["pending_vectors"] == 0
        assert values(vault, "SELECT length(vector) FROM turn_vectors") == [300] * 6
        assert first(vault, "what to drink with fish").assistant == "A dry Riesling."


@pytest.mark.parametrize(
    "said, quoted",
    [
        ("Call getUserName on the Session object.", "call GETUSERNAME  on the\nsession"),
        ("Upgrade lib/v1.2/core to C++ 20 soon", "v1.2/core to c++ 20"),
        ("The undeployable build fails daily", "deployable build fail"),
        ("明日は図書館で会いましょう", "図書館"),
        ("Ключ лежит под ковриком", "ЛЕЖИТ под"),
        ("https://host.test/" + "a" * 40 + "/swordfish/" + "b" * 700, "swordfish"),
        ("word " * 130 + "one two. Three four " + "word " * 130, "one two. three four"),
        ("The Zorblax™ launch slipped again", "The Zorblax™ launch slipped again"),
        ("Boris needs 5 ㎎ warfarin", "Boris needs 5 mg warfarin"),
        ("佐藤さんは㈱鈴木に勤務しています", "佐藤さんは㈱鈴木に勤務しています"),
    ],
    ids=range(10),
)
def test_rows_with_all_words_has_every_turn_that_holds_a_text(vault, said, quoted):
    say(vault, ("Listen.", said), *SMALL_TALK)
    with store_of(vault).reading() as tx:
        assert turn_indexing.rows_with_all_words(tx, quoted) == [tx.value("SELECT min(n) FROM turns")]
        assert turn_indexing.rows_with_all_words(tx, "it is - ") is None


def test_remembered_terms_are_those_of_any_text():
    text = "(C++), C#_ c#. `getUser()` v1.2.3: src/a_b.py; naïve 図書館 the *** The"
    assert terms.Remembered().of_text(text).split() == terms.of_text(text)


def test_a_recall_can_ask_about_turns_without_loading_them(vault):
    assert not may_have(vault, "trout")
    say(vault, *SMALL_TALK, ("It fails.", "The code is E1042."))
    assert may_have(vault, "which wine did we choose for the trout?")
    assert may_have(vault, "what does the compiler mean by E1042 in this module?")
    assert not may_have(vault, "wine cellar insurance")
    assert not may_have(vault, "what is it?")
    with store_of(vault).reading() as tx:
        assert turn_indexing.PREFIX not in tx.per_connection(tables.Kept).indexes


def test_importing_turns_needs_no_numpy():
    Path("one.jsonl").write_text(json.dumps({"messages": [{"role": "user", "content": "Hello there."}]}))
    program = (
        "import sys, vault; opened = vault.Vault.open(); opened.import_conversations(['one.jsonl']); "
        "assert opened.status()['pending_vectors'] == 1; assert 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
