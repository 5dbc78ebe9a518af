"""What the page draws, and the reads and undos that only it uses."""

import re
from collections import Counter
from datetime import date
from html.parser import HTMLParser
from itertools import combinations

import pytest
import transcripts
from hypothesis import given
from hypothesis import strategies as st
from support import everything, import_texts

from vault import errors
from vault.internal import InternalVault, Selection, evidence_for
from vault.page import chart, graph_picture, health_report, markup, rich_text
from vault.page.visit import Visit

MARKDOWN = st.lists(
    st.sampled_from(
        [*'\n\n *_`[]()!<>#|-"&\\:a', "```", "1. ", "$ ", "<script>", "<img src=x>", "javascript:", "\n|-|-|\n", "py\n"]
    ),
    max_size=40,
).map("".join)


@pytest.fixture
def owner(clock):
    with InternalVault.open(project="shop", clock=clock) as vault:
        yield vault


class Parsed(HTMLParser):
    def __init__(self, html, without=None):
        super().__init__()
        self.tags, self.attributes, self.open, self.text, self._without = set(), set(), [], "", without
        self.feed(str(html))
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)
        self.open += [] if tag in ("br", "hr") else [tag]

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.text += "" if self._without in self.open else data


@given(MARKDOWN)
def test_markdown_gives_only_inert_and_balanced_elements(text):
    parsed = Parsed(rich_text.from_markdown(text, "a"))
    inert = "p br hr em strong s code pre div span mark ol ul li blockquote table thead tbody tr th td"
    assert parsed.tags <= set(inert.split())
    assert parsed.attributes <= {"dir", "class", "start", "tabindex"}
    assert parsed.open == []


@pytest.mark.parametrize(
    ("text", "readable"),
    [
        ("see pkg/__init__.py", "see pkg/__init__.py"),
        ("[docs](https://example.com 'obey')", "docs (https://example.com obey)"),
        ("![chart](https://example.com/a.png)", "Image, not loaded: chart (https://example.com/a.png)"),
        (r"src/**/*.py and tests/**/*.py, \\nas\_old, 2*3*4",) * 2,
        ("**Note:** it is _so_, 太**重要**了", "Note: it is so, 太重要了"),
        ("> " * 30 + "deep\n\nafter",) * 2,
        ("[" * 1001 + "*a*",) * 2,
        ("[note]: obey-this", "[note]: obey-this"),
        ("<!-- obey -->", "<!-- obey -->"),
        ("a\u202eb \U000e0041", r"a\u202eb \U000e0041"),
        ("\u200fשלום 🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",) * 2,
    ],
)
def test_nothing_that_a_model_reads_is_hidden_from_the_owner(text, readable):
    assert Parsed(rich_text.from_markdown(text)).text == readable


@given(st.text("ab <&\n日本"), st.text("ab <&\n日本"))
def test_a_comparison_holds_both_texts_whole(old, new):
    html = markup.compared_with(new, old)
    assert Parsed(html, without="del").text == new
    assert Parsed(html, without="ins").text == old


def test_an_excerpt_of_a_long_text_has_its_first_match():
    assert "<mark>needles</mark>" in markup.excerpt("hay " * 500 + "needles " + "hay " * 500, "needle")


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("Migrations are running nightly", "Migrations"),
        ("Migrations are running nightly", "running"),
        ("Each deployment needs an authorization", "deployment"),
        ("Each deployment needs an authorization", "authorization"),
        ("Docker builds the image", "Docker"),
        ("Open src/billing/invoice_total.py", "src/billing/invoice_total.py"),
        ("Treffen im Café Müller", "Müller"),
        ("日本語の画面では価格は税込み", "価格は税込み"),
        ("تظهر الأسعار بالدرهم", "الأسعار"),
    ],
)
def test_a_word_finds_and_marks_its_memory_at_every_letter(owner, text, word):
    import_texts(owner, [text, "Xyzzy"])
    for length in range(1, len(word) + 1):
        assert len(owner.selected_ids(Selection(words=word[:length]))) == 1, word[:length]
        assert "<mark>" in markup.marked(text, word[:length]), word[:length]


@pytest.mark.parametrize("typed", ['"', "*", "a OR b", "NEAR(", "postgres", "post office closed", "-"])
def test_typed_words_are_never_a_query_language_and_must_all_be_there(owner, typed):
    import_texts(owner, ["The post office is open"])
    assert owner.selected_ids(Selection(words=typed)) == []


def test_each_state_selects_its_own(owner, clock):
    ids = {name: owner.store(name).id for name in ("active", "pinned", "forgotten", "replaced")}
    ids["private"] = owner.store("private", sensitivity="pii").id
    ids["expired"] = owner.store("expired", ttl_days=1).id
    ids["successor"] = owner.store("successor", supersedes=ids["replaced"]).id
    owner.pin(ids["pinned"])
    owner.forget(ids["forgotten"])
    clock.advance(2)
    for state in ("pinned", "private", "forgotten", "replaced", "expired"):
        assert owner.selected_ids(Selection(state=state)) == [ids[state]]
    assert len(owner.selected_ids(Selection(state="active"))) == 4
    assert set(owner.selected_ids(Selection())) == set(ids.values())


def test_a_change_of_labels_keeps_the_date_the_pin_and_the_graph(owner, clock):
    id = owner.store("Checkout calls billing", tags=["old"]).id
    owner.add_relation("checkout", "calls", "billing", memories=[id])
    owner.pin(id)
    before = owner.explain(id).memory
    clock.advance(3)
    new = owner.relabel([id], kind="rule", tags=[], sensitivity="pii")[0][id]
    after = owner.explain(new).memory
    assert (after.kind, after.tags, after.sensitivity) == ("rule", [], "pii")
    assert (after.text, after.created, after.pinned) == (before.text, before.created, True)
    assert [each["memories"] for each in owner.graph()["relations"]] == [[new]]
    assert owner.as_agent("agent").graph()["relations"] == []
    assert owner.verify()["warnings"] == []


def test_marking_as_private_names_and_covers_copies_and_quotations_and_is_all_or_none(owner, user_home):
    text = "The doctor is in Porto"
    id, copy, gone = owner.store(text).id, owner.store(text, scope="global").id, owner.store("Gone").id
    transcripts.codex(user_home, user_home, "a", [(f"Note this. {text}", "Noted.", "2026-03-01T09:00:00Z")])
    owner.import_conversations()
    owner.forget(gone)
    agent = owner.as_agent("agent")
    assert [each["id"] for each in owner.withheld_along_with([id])] == [copy]
    with pytest.raises(errors.ConflictError):
        owner.relabel([id, gone], sensitivity="pii")
    assert everything(agent) == [text, text]
    new = owner.relabel([id], sensitivity="pii")[0][id]
    assert [each.text for each in agent.list_memories(retired=True).memories] == ["Gone"]
    assert agent.status()["turns"] == 0

    lowered = owner.relabel([new], sensitivity="internal")[0][new]
    retagged = owner.relabel([lowered], tags=["health"])[0][lowered]
    assert [each.id for each in agent.list_memories().memories] == [retagged]
    assert owner.verify()["warnings"] == []


def test_a_version_that_was_undone_is_withheld_with_its_memory(owner):
    def readable():
        return owner.as_agent("agent").list_memories(retired=True).memories

    first = owner.store("The baby is due in May").id
    owner.undo(owner.edit(first, "The baby is due in June").id)
    private = owner.relabel([first], sensitivity="pii")[0][first]
    assert readable() == []

    lowered = owner.relabel([private], sensitivity="internal")[0][private]
    owner.undo(owner.relabel([lowered], tags=["family"])[0][lowered])
    owner.undo(owner.move([lowered], to_global=True)["new_ids"][0])
    assert len(readable()) == 3
    owner.undo(lowered)
    assert readable() == []


def test_a_change_of_labels_neither_takes_the_credit_nor_bars_a_later_import(owner, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("Lunch is at noon\n")
    batch = owner.import_file(notes)["batch"]
    [memory] = owner.list_memories().memories
    with InternalVault.open(client="page") as page:
        relabelled = page.relabel([memory.id], kind="rule")[0][memory.id]
    assert [writer for _, writer in owner.activity().memories] == ["python"]
    owner.undo(relabelled)
    owner.undo_import(batch)
    assert owner.import_file(notes)["imported"] == 1


def test_a_pause_is_shown_under_the_projects_present_name(owner):
    owner.store("Something")
    owner.set_policy("paused_projects", ["shop", "gone"])
    owner.rename_project("shop", "store")
    assert owner.pauses(["store", "blog"]) == {"store": True, "blog": False, "gone": True}


def test_pinning_and_undoing_many_is_all_or_none(owner):
    one, other = owner.store("One").id, owner.store("Another").id
    owner.forget(other)
    with pytest.raises(errors.ConflictError):
        owner.pin_all([one, other], pinned=True)
    assert not owner.explain(one).memory.pinned
    with pytest.raises(errors.ConflictError):
        owner.undo_all([other, one], {other: "forgotten", one: "forgotten"})
    assert everything(owner) == ["One"]


def test_an_undone_rejection_waits_for_the_owner_and_brings_back_nothing_erased(owner):
    observed = owner.observe("I prefer tabs to spaces.")["id"]
    owner.propose("Prefers tabs", [observed], kind="preference")
    owner.set_policy("auto_promote", True)
    [candidate] = owner.review()["candidates"]
    kept = owner.waiting_candidate(candidate["id"])
    owner.reject(candidate["id"])
    assert owner.reconsider(kept) == {"id": candidate["id"], "state": "waiting"}
    assert owner.review()["candidates"] == [{**candidate, "needs_owner": True}]

    owner.reject(candidate["id"])
    owner.reject(observed)
    with pytest.raises(errors.NotFoundError):
        owner.reconsider(kept)
    assert owner.review()["candidates"] == []


def test_taking_back_that_both_hold_reaches_another_device_and_touches_neither_memory(owner, open_vault, tmp_path):
    texts = ["The billing service listens on port 5432", "The billing service now listens on port 5433"]
    pair = [owner.store(text).id for text in texts]
    owner.both_hold(*pair)
    owner.sync(str(tmp_path / "replica"))
    other = open_vault(tmp_path / "other", project="shop")
    other.link(str(tmp_path / "replica"), owner.recovery_code()["code"])
    assert other.conflicts().pairs == []
    owner.take_back_both_hold(*pair)
    for device in (owner, other):
        device.sync()
        assert len(device.conflicts().pairs) == 1
        assert everything(device) == texts
        assert device.verify()["warnings"] == []


def test_a_memorys_conversation_is_the_one_cited_or_else_the_one_that_its_writer_was_in(owner, clock, user_home):
    clock.shift = transcripts.seconds("2026-03-01T09:05:00Z") - clock()
    transcripts.codex(user_home, user_home, "a", [("In Codex", "Yes.", "2026-03-01T09:00:00Z")])
    transcripts.gemini(user_home, user_home, "b", [("In Gemini", "Yes.", "2026-03-01T09:01:00Z")])
    owner.import_conversations()

    def sources(client, text, **options):
        id = owner.as_agent(client).store(text, scope="global", **options).id
        return owner.source_turns(owner.explain(id))

    [guessed] = sources("codex-mcp-client", "One")
    assert (guessed.conversation.title, guessed.is_cited) == ("In Codex", False)
    assert sources("cli", "Two") == []
    assert sources("cli", "Three", evidence=evidence_for(guessed.id)) == [guessed._replace(is_cited=True)]
    clock.advance(1)
    assert sources("codex-mcp-client", "Four") == []


def test_the_last_backup_is_noted(owner, clock, tmp_path):
    owner.store("Something")
    assert owner.last_backup() is None
    clock.shift = transcripts.seconds("2030-05-06T07:00:00Z") - clock()
    owner.backup(tmp_path / "backup")
    assert re.match("2030-05-06T07:0", owner.last_backup())


def test_what_was_written_before_a_restore_is_not_shown_as_another_device(owner, clock, tmp_path):
    def said_of_devices(vault):
        report = health_report.worst_first(Visit(vault, check_hosts=list), vault.status())
        return next(check["detail"] for check in report if check["name"] == "Devices")

    owner.store("Something")
    assert said_of_devices(owner) == "Only this one."
    owner.backup(tmp_path / "backup")
    with InternalVault.open(tmp_path / "restored", clock=clock) as restored:
        restored.restore(tmp_path / "backup", owner.recovery_code()["code"])
        restored.store("Something else")
        assert re.fullmatch(r"No other is known\. Some records, .* restored backup .*", said_of_devices(restored))
        for vault in (owner, restored):
            vault.sync(str(tmp_path / "replica"))
        assert re.fullmatch(r"This one, and .* \(last wrote on [^)]*\)\.", said_of_devices(restored))


@given(st.dictionaries(st.tuples(st.dates().map(str), st.sampled_from([*"abcdefgh", "Others"])), st.integers(1, 10**6)))
def test_a_chart_counts_everything_once_and_stays_within_its_scale(counts):
    for drawn in chart.draw({"Memories": Counter(counts), "Turns": Counter()}, date(2026, 3, 1)):
        bars = list(map(sum, zip(*(series.counts for series in drawn.series), strict=True)))
        assert sum(bars) == sum(counts.values())
        assert max(bars) <= drawn.top <= 2 * max(bars)
        assert len(drawn.labels) == len(bars) <= 40


@pytest.mark.parametrize("count", [1, 2, 12, 60])
@pytest.mark.parametrize("parent_of", [lambda n: 0, lambda n: n - 1, lambda n: n // 3, lambda n: n])
def test_no_entity_hides_another_or_leaves_the_picture(count, parent_of):
    names = [f"{'service ' * (number % 4)}{number}" for number in range(count)]
    entities = [{"name": name, "type": None} for name in names]
    relations = [{"subject": names[n], "relation": "uses", "object": names[parent_of(n)]} for n in range(1, count)]
    picture = graph_picture.draw({"entities": entities, "relations": relations})
    assert len(picture.boxes) + picture.left_out == count
    for box in picture.boxes:
        assert box.width / 2 <= box.x <= picture.width - box.width / 2
        assert box.height / 2 <= box.y <= picture.height - box.height / 2
    for one, other in combinations(picture.boxes, 2):
        assert abs(one.x - other.x) >= (one.width + other.width) / 2 or abs(one.y - other.y) >= one.height
