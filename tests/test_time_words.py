"""Questions that say "yesterday", "last week" or the like."""

import os
import time
from datetime import datetime, timedelta

import pytest
from support import filler, import_texts, texts

from vault.base import times
from vault.search import time_words

NOW = datetime(2026, 3, 18, 15, 30)  # a Wednesday
DAYS_OLD = {
    "Yesterday's build logs are kept in /var/log/ci": 200,
    "Invoices are frozen in the last week of the quarter": 200,
    "Recently viewed items are cached for each user": 200,
    "The retro is on Monday": 200,
    "The parser was changed to accept tabs": 120,
    "The staging database listens on port 5433": 100,
    "Renewed the wildcard certificate": 30,
    "Changed the logo on the pricing page": 8,
    "Rewrote error recovery in the parser, which had swallowed closing brackets": 7,
    "Moved the newsletter to another provider": 2,
    "Fixed the flaky upload test": 1,
    "Bought a standing desk": 0,
}


@pytest.fixture(params=["with the model", "by keywords"])
def notes(request, open_vault):
    if request.param == "by keywords":
        request.getfixturevalue("no_model")
    vault = open_vault(clock=NOW.timestamp)
    aged = {**dict.fromkeys(filler(80), 60), **DAYS_OLD}
    created = {text: (NOW - timedelta(days=days, hours=1)).astimezone() for text, days in aged.items()}
    import_texts(vault, [{"text": text, "created": at.isoformat()} for text, at in created.items()])
    return vault


@pytest.fixture
def in_new_york():
    if os.name == "nt":
        pytest.skip("needs tzset")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "America/New_York")
        time.tzset()
        yield
    time.tzset()


def is_weak(found):
    return any("weak" in warning for warning in found.warnings)


def test_a_question_that_is_all_time_gets_that_times_memories_first_and_no_warning(notes):
    for question, ages in {
        "what did we do yesterday?": [1],
        "yesterday": [1],
        "What happened last week?": [7, 8],
        "what have we been working on recently?": [0, 1, 2],
        "what did we do on Monday?": [2],
        "what did we get done today?": [0],
        "summarize the last 2 days": [0, 1, 2],
        "what did I do last month": [30],
    }.items():
        found = notes.recall(question, len(ages))
        assert sorted(DAYS_OLD.get(text, -1) for text in texts(found)) == ages, question
        assert not is_weak(found), question
        assert all(0 < memory.score < 1 for memory in found.memories), question


def test_a_time_with_no_memories_gets_the_nearest_and_a_warning(notes):
    found = notes.recall("what did we do 3 weeks ago?", 1)
    assert texts(found) == ["Renewed the wildcard certificate"]
    assert is_weak(found)


def test_the_subject_comes_before_the_time_and_the_time_chooses_within_it(notes):
    for question, first in {
        "what did we change in the parser last week?": "Rewrote error recovery",
        "which port did we give the staging database yesterday?": "The staging database",
        "where are yesterday's build logs kept?": "Yesterday's build logs",
        "what is special about the last week of the quarter?": "Invoices are frozen",
        "what is on Monday?": "The retro",
    }.items():
        assert texts(notes.recall(question))[0].startswith(first), question


def test_the_phrase_earns_no_credit_as_words(notes):
    def credit(question):
        found = notes.recall(question, 1, explain=True).memories[0]
        return found.text, found.parts["meaning"], found.parts["keywords"], found.parts["bearing"]

    assert credit("build logs yesterday") == credit("build logs")


def test_better_matches_from_other_times_do_not_crowd_out_that_time(open_vault, no_model):
    vault = open_vault(clock=NOW.timestamp)
    older = [{"text": f"Parser grammar note {i}", "created": "2025-01-01"} for i in range(200)]
    import_texts(vault, [{"text": "The parser grammar lost a rule", "created": "2026-03-17T12:00"}, *older])
    assert texts(vault.recall("parser grammar yesterday", 1)) == ["The parser grammar lost a rule"]


@pytest.mark.parametrize(
    ("question", "start", "end"),
    [
        ("yesterday", "03-08T05", "03-09T04"),  # 23 hours long
        ("the day before yesterday", "03-07T05", "03-08T05"),
        ("what did I do today", "03-09T04", "03-10T04"),
        ("last night", "03-08T22", "03-09T10"),
        ("this morning", "03-09T04", "03-09T16"),
        ("Yesterday afternoon", "03-08T16", "03-08T22"),
        ("three days ago", "03-06T05", "03-07T05"),
        ("a couple of days ago", "03-06T05", "03-09T04"),
        ("2 weeks ago", "02-20T05", "02-27T05"),
        ("last week", "03-02T05", "03-09T04"),
        ("this week", "03-09T04", "03-10T04"),
        ("last weekend", "03-07T05", "03-09T04"),
        ("last month", "02-01T05", "03-01T05"),
        ("this month", "03-01T05", "03-10T04"),
        ("in the last 3 days", "03-06T05", "03-10T04"),
        ("over the last week", "03-02T05", "03-10T04"),
        ("the past 48 hours", "03-08T03", "03-10T03"),
        ("what broke on Friday", "03-06T05", "03-07T05"),
        ("last Monday", "03-02T05", "03-03T05"),
        ("since Friday", "03-06T05", "03-10T03"),
        ("lately", "03-06T05", "03-10T04"),
    ],
)
def test_a_phrase_means_the_users_own_days(in_new_york, question, start, end):
    now = times.milliseconds(datetime(2026, 3, 9, 23, 30))  # the Monday after the clocks changed, and Tuesday in UTC
    [period] = [period for period in time_words.periods(question, now) if period.credit == 1]
    assert (times.iso(period.start)[5:13], times.iso(period.end)[5:13]) == (start, end)


@pytest.mark.parametrize(
    "question",
    [
        "what is used for CI today?",
        "who is on call on Monday?",
        "what did we ship on Mondays?",
        "when is the last day to pay?",
        "the last 3 days of the sprint",
        "what happens in the last week before a release?",
        "did the last nightly build pass?",
        "least recently used eviction",
        "what was decided before last week?",
        "where is yesterday_total or logs/yesterday set?",
        'what does "last week" or `--since=yesterday` mean?',
        "yeſterday",
    ],
)
def test_other_uses_of_the_words_stay_words(question):
    assert time_words.periods(question, times.milliseconds(NOW)) == []
    assert time_words.without_phrases(question) == question
