import time
from datetime import datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import data, filler, import_texts, posix_only, texts

from vault import Vault, errors
from vault.base import times, token_estimate
from vault.search import passages

SHORT_WORDS = {
    "猫": "我的邻居养了一只猫和两条金鱼",
    "会议": "下周三的会议改到北京举行",
    "寿司": "田中さんは毎週金曜日に寿司を食べます",
    "회의": "내일 회의는 세 시에 시작합니다",
    "차": "민수는 아침마다 차를 마신다",
    "แมว": "เพื่อนบ้านของฉันเลี้ยงแมวสองตัว",
    "creme brulee": "Zoé adore la crème brûlée",
    "lodz": "The warehouse moved to Łódź",
    "strasse": "Das Büro liegt in der Straße am Park",
    "कुत्ता": "मेरे पास एक कुत्ता है",
    "flux capacitor": "Call resetFluxCapacitorState before each run",
    "widget ledger": "Nightly totals land in daily_widget_ledger_v2",
    "C++": "The renderer is written in C++",
    "C#": "The launcher is written in C#",
}
OTHER_SCRIPTS = [
    "我喜欢在周末去爬山",
    "明天北京会下雨",
    "山田さんは毎朝走ります",
    "오늘 날씨가 좋습니다",
    "ฉันชอบกินข้าวผัด",
    "วันนี้อากาศร้อนมาก",
    "The driver is written in C",
]
TWINS = {
    "Error {} means that the upload was rejected": ["E4012", "E4021", "E4013", "E1042", "E40120"],
    "The setting lives in {}": ["/etc/app/prod/db.yaml", "/etc/app/db/prod.yaml", "/etc/app/prod/db.yml"],
    "The crash was fixed in {}": ["2.14.1", "2.1.14", "2.14.11", "1.14.2"],
    "The cache is keyed by {}": ["user_id", "user_ids", "id_user", "userIdHash"],
    "The handler calls {}": ["getUser", "getUsers", "order.total", "order_total"],
    "The job stops with {}": ["-32601", "32601", "exit code 1", "exit code 2", "plan A", "plan C"],
    "Local overrides go in {}": [".env", ".env.local"],
    "The proxy listens on port {}": ["18443", "18434", "8443"],
}
OLD_ANSWER = "My daughter Ines is allergic to penicillin"
BURIED = "The spare key to the boathouse hangs behind the barometer."


def long_note(position):
    sentences = [f"{text}." for text in filler(1100, seed=position + 2)]
    while len(" ".join(sentences)) > 65_400:
        sentences.pop()
    sentences.insert(len(sentences) * position // 2, BURIED)
    return " ".join(sentences)


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """A thousand memories around those that the tests look for."""
    folder = tmp_path_factory.mktemp("crowded")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"HOME": folder, "USERPROFILE": folder, "MEMSEAL_CUSTODY": "file"}.items():
            patch.setenv(name, str(value))
        patch.chdir(folder)
        vault = Vault.open(folder / "vault", project="crowded")
        twins = [shape.format(value) for shape, values in TWINS.items() for value in values]
        old = {"text": OLD_ANSWER, "created": "2017-05-01T10:00:00Z", "tags": ["Family"], "kind": "event"}
        import_texts(vault, [*filler(500), *SHORT_WORDS.values(), *OTHER_SCRIPTS, *twins, old, *filler(500, seed=99)])
    with vault:
        yield vault


def first(vault, query, **options):
    return texts(vault.recall(query, **options))[0]


@pytest.mark.parametrize("query", SHORT_WORDS)
def test_short_words_in_any_script_and_words_inside_names_come_first(crowded, query):
    assert first(crowded, query) == SHORT_WORDS[query]


@pytest.mark.parametrize(("shape", "value"), [(shape, value) for shape, values in TWINS.items() for value in values])
def test_an_exact_identifier_comes_first_among_near_twins(crowded, shape, value):
    assert first(crowded, value) == first(crowded, f"what do we know about {value}?") == shape.format(value)


@pytest.mark.parametrize("position", [0, 1, 2])
def test_a_fact_anywhere_in_the_largest_note_comes_first_with_its_passage(crowded, position):
    stored = crowded.store(long_note(position))
    found = crowded.recall("where is the extra key for the boathouse kept?").memories
    crowded.forget(stored.id)
    assert (found[0].id, found[0].text, len(found)) == (stored.id, long_note(position), 5)
    assert BURIED in found[0].passage
    assert len(found[0].passage) < 300


def test_an_old_answer_beats_fresh_repeated_and_praised_memories_that_do_not_answer(crowded):
    for text in ("My daughter Ines starts school in autumn", "The pharmacy closes at six"):
        for _ in range(40):
            crowded.rate(crowded.store(text).id, "helpful")
    assert first(crowded, "which medicine can my daughter not take?") == OLD_ANSWER


@pytest.mark.parametrize("filters", [{"tags": ["fAMILY"]}, {"kind": "event"}, {"until": "2018-01-01"}])
def test_filters_apply_before_the_cut(crowded, filters):
    assert texts(crowded.recall("billing service retries", **filters)) == [OLD_ANSWER]


def test_an_unknown_tag_lists_those_there_are(crowded):
    for result in (crowded.recall("anything", tags=["famly"]), crowded.list_memories(tags=["famly"])):
        assert result.memories == []
        assert result.warnings == ["No memory has the tag famly. The tags in use: family."]


def test_weak_matches_are_returned_with_a_warning(crowded):
    weak, strong = crowded.recall("how tall is the Eiffel tower?"), crowded.recall("who is allergic to penicillin?")
    assert len(weak.memories) == 5
    assert "weak" in weak.warnings[0]
    assert strong.warnings == []


@pytest.mark.parametrize(
    "query",
    [
        '"',
        "C++ AND (",
        "NEAR(a b) OR NOT *",
        "text: ^x -y",
        "🎉",
        "' OR 1=1 --",
        "31 February 9999",
        "ﷺ ½ ⑴",
        "é" * 4096,
    ],
)
def test_any_query_text_is_safe(crowded, query):
    assert len(crowded.recall(query).memories) == 5


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1).filter(str.strip))
def test_any_text_can_be_stored_and_searched(vault, text):
    stored = vault.store(text)
    assert vault.recall(text).memories
    assert stored.reinforced or vault.explain(stored.id).memory.text == text


@given(st.lists(st.sampled_from(["word ", "字", ". ", "\n", "x" * 300, " " * 300, "🎉"]), min_size=1, max_size=200))
def test_passages_lose_nothing_and_stay_short(pieces):
    text = "start" + "".join(pieces)
    split = passages.split(text)
    assert "".join("".join(split).split()) == "".join(text.split())
    assert max(len(each.encode()) for each in split) <= 640


def test_a_relevant_memory_is_not_pushed_out_by_the_neighbours_of_a_better_one(vault):
    import_texts(vault, [*filler(20), "Sam is allergic to peanuts", *filler(40, 2), "Shellfish gives Sam a rash"])
    assert texts(vault.recall("what food is Sam allergic to?", 2)) == [
        "Sam is allergic to peanuts",
        "Shellfish gives Sam a rash",
    ]


def test_a_date_in_the_query_picks_among_like_memories(vault):
    visits = {month: f"Lunch with {name}" for month, name in ((2, "Ana"), (6, "Bo"), (10, "Cy"))}
    import_texts(vault, [{"text": text, "created": f"2024-{month:02}-14T12:00:00Z"} for month, text in visits.items()])
    assert [first(vault, f"who was at lunch {when}?") for when in ("in February", "on 14 June 2024", "2024-10-14")] == [
        *visits.values()
    ]


def test_age_and_repetition_settle_near_ties_and_tasks_fade_faster(vault, clock):
    for kind in ("fact", "task"):
        vault.store(f"Renew the {kind} domain", kind=kind)
    clock.advance(60)
    vault.store("Renew the fact domain")
    parts = {memory.kind: memory.parts for memory in vault.recall("domain", explain=True).memories}
    assert 0.95 <= parts["task"]["decay"] < 0.96
    assert parts["fact"]["decay"] == 1
    assert parts["fact"]["reinforcement"] > 1


def test_explain_shows_parts_that_make_up_the_score(vault):
    vault.store("Releases go out on Thursdays")
    [memory] = data("recall", "releases", "--explain")["memories"]
    parts = memory["parts"]
    assert parts["similarity"] * parts["decay"] * parts["reinforcement"] == pytest.approx(memory["score"], abs=0.001)
    assert parts["meaning"] + parts["keywords"] + parts["nearby"] == pytest.approx(parts["similarity"], abs=0.001)


def test_max_tokens_packs_whole_memories_and_counts_the_rest(vault):
    long = "Deploys need a green build. " * 20
    for text in (long, "Deploys run at noon", "Deploys are announced in chat"):
        vault.store(text)
    result = vault.recall("deploys need a green build", max_tokens=40)
    assert (len(result.memories), result.omitted) == (2, 1)
    assert sum(map(token_estimate.estimate, texts(result))) <= 40
    assert first(vault, "deploys need a green build") == long


@pytest.mark.parametrize(
    ("filters", "days"),
    [
        ({"since": "yesterday"}, [0, 1]),
        ({"until": "Yesterday"}, [1, 3, 40]),
        ({"since": "3 days ago", "until": "2 days ago"}, [3]),
        ({"since": "1.5 hours ago"}, [0]),
        ({"since": "30s ago"}, []),
        ({"since": "this week"}, [0, 1, 3]),
        ({"until": "2026-02"}, [40]),
        ({"since": "2026-03-17", "until": "2026-03-17"}, [3]),
        ({"since": "February 2026", "until": "February 2026"}, [40]),
        ({"until": "17 March 2026"}, [3, 40]),
    ],
)
def test_dates_and_phrases_cover_whole_days_in_the_users_zone(open_vault, filters, days):
    now = datetime(2026, 3, 20, 23, 30).astimezone()
    vault = open_vault(clock=now.timestamp)
    import_texts(
        vault,
        [
            {"text": f"{ago} ago", "created": (now - timedelta(days=ago, minutes=5)).isoformat()}
            for ago in (0, 1, 3, 40)
        ],
    )
    expected = {f"{ago} ago" for ago in days}
    assert set(texts(vault.recall("ago", **filters))) == set(texts(vault.list_memories(**filters))) == expected


@pytest.mark.parametrize(
    "date", ["whenever", "01/02/2026", "2026-13-01", "2026-13", "a", "7", "9" * 400, "99999 years ago"]
)
def test_an_unreadable_or_ambiguous_date_is_an_error(vault, date):
    with pytest.raises(errors.InvalidInputError, match="since"):
        vault.recall("x", since=date)


def test_one_process_sees_each_change_that_another_makes(vault, open_vault):
    other = open_vault()
    import_texts(other, filler(80))
    assert vault.recall("okapi", tags=["zoo"]).memories == []
    stored = other.store("The okapi is fed at dusk", tags=["zoo"])
    for change, expected in ((lambda _: None, 1), (other.forget, 0), (other.undo, 1), (other.erase, 0)):
        change(stored.id)
        assert len(vault.recall("okapi", tags=["zoo"]).memories) == expected


def test_offline_storing_works_recall_says_keywords_and_vectors_come_later(vault, no_model):
    assert "keywords" in vault.store("Releases go out on Thursdays").warnings[0]
    vault.store("The cat is called Miso")
    result = vault.recall("release day")
    assert texts(result) == ["Releases go out on Thursdays"]
    assert "keywords only" in result.warnings[0]
    assert data("status")["pending_vectors"] == 2
    assert "keywords only" in data("recall", "cat")["warnings"][0]
    no_model()
    assert first(vault, "when do we ship?") == "Releases go out on Thursdays"
    assert vault.status()["pending_vectors"] == 0


@pytest.mark.parametrize(
    ("query", "right", "twin"),
    [
        ("api/config.py", "Limits are in src/api/config.py", "The api's limits are in src/web/config.py"),
        ("what changed in 5.6.1?", "We pinned lodash-5.6.1", "We pinned lodash-6.5.1"),
        ("commit 3fa9c1d", "Fixed by commit 3fa9c1d07be2", "Fixed by commit 3fa8c1d"),
    ],
)
def test_part_of_a_longer_identifier_is_matched_to_the_letter(vault, query, right, twin):
    import_texts(vault, [{"text": right, "created": "2021-01-01"}, *filler(30), twin])
    assert first(vault, query) == right


@posix_only
@pytest.mark.parametrize(
    ("phrase", "first", "last"),
    [
        ("Q1 2026", "2026-01-01T05:00:00Z", "2026-04-01T03:59:59Z"),
        ("2025-q4", "2025-10-01T04:00:00Z", "2026-01-01T04:59:59Z"),
        ("H2 2025", "2025-07-01T04:00:00Z", "2026-01-01T04:59:59Z"),
        ("last year", "2025-01-01T05:00:00Z", "2026-01-01T04:59:59Z"),
        ("96 hours ago", "2026-03-07T19:30:00Z", "2026-03-07T19:30:00Z"),
        *(
            (phrase, "2026-03-04T20:30:00Z", "2026-03-11T19:30:00Z")
            for phrase in ("last 7 days", "Past week", "7d", "1w")
        ),
        ("2026-03-01 09:00 UTC", "2026-03-01T09:00:00Z", "2026-03-01T09:00:00Z"),
        ("9999-12-31", "9999-12-31T23:59:59Z", "9999-12-31T23:59:59Z"),
        *((phrase, None, None) for phrase in ("Mon 01/02/2026", "on 01/02/2026", "Q3 last year", "Q5 2026")),
    ],
)
def test_a_phrase_covers_what_it_says_or_is_refused(monkeypatch, phrase, first, last):
    now = times.milliseconds(datetime.fromisoformat("2026-03-11T15:30-04:00"))  # three days after the clocks changed
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "America/New_York")
            time.tzset()
            span = tuple(map(times.iso, times.span("since", phrase, now)))
    except errors.InvalidInputError:
        span = None, None
    finally:
        time.tzset()
    assert span == (first, last)


def test_a_korean_word_beats_the_longer_words_that_contain_it(vault):
    longer = [f"{word} {i}번 작업을 끝냈다" for i in range(100) for word in ("로그 수집", "집중 점검", "편집이")]
    import_texts(vault, [{"text": "우리 집은 강남에 있다", "created": "2019-01-01"}, *longer, *filler(700)])
    for query in ("집", "집이 어디야"):
        assert texts(vault.recall(query, 1)) == ["우리 집은 강남에 있다"]
