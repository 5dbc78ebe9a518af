import pytest

from vault.curation.statements import Statement, statements


def texts(text: str) -> list[str]:
    return [statement.text for statement in statements(text)]


@pytest.mark.parametrize(
    "text",
    [
        "I prefer small modules to deep class trees.",
        "i’d much rather read a table than a chart",
        "For dates, I prefer ISO 8601.",
        "I really dislike wildcard imports",
        "I hate it when a script prints nothing",
        "my preferred shell is fish",
        "I never drink coffee after noon",
        "I'm allergic to penicillin",
    ],
)
def test_a_stated_preference_is_picked(text):
    assert statements(text) == [Statement(text, "preference")]


@pytest.mark.parametrize(
    "text",
    [
        "Never store [REDACTED:aws-key] in the image.",
        "**Always** run the formatter first",
        "always set `DEBUG = False` in production",
        "please don’t ever rebase a shared branch",
        "use ripgrep for searching from now on",
        "In this repo, never import from the legacy package.",
        "Don't add comments to YAML files in this project",
        "When you write SQL, always use bound parameters.",
        "each time you bump the version, update the lock file",
        "stop apologising in your answers",
        "Every handler must check the tenant id.",
        "Workers should never share a connection.",
        "our naming convention is kebab-case for URLs",
        'Never write "maybe" in an error message',
    ],
)
def test_a_standing_instruction_is_picked(text):
    assert statements(text) == [Statement(text, "rule")]


@pytest.mark.parametrize(
    "text",
    [
        "We decided to host the docs on Netlify.",
        "We agreed that releases go out monthly.",
        "After the outage, we switched the queue to NATS.",
        "let's go with Tailwind for the admin pages",
        "we no longer ship a 32-bit build",
        "Decision: invoices are immutable once sent.",
        "no, the default branch is trunk, not master",
        "Actually, our office is in Leeds.",
    ],
)
def test_a_decision_or_correction_is_picked(text):
    assert statements(text) == [Statement(text, "fact")]


@pytest.mark.parametrize(
    "text",
    [
        "We use Redis for this, right?",
        "should we use tabs from now on",
        "Always good to hear from you!",
        "Never give up!",
        "Never give up on your dreams!",
        "I like your idea",
        "I like the new layout",
        "I like it a lot",
        "rename the module",
        "never edit the lock file for now",
        "If we chose Rust, the build would be slower.",
        "maybe use uv from now on",
        'The banner reads "use v2 from now on".',
        "Tom said to use yarn from now on",
        "The sign read: “Be kind. Never feed the ducks. Always use the bins. Thank you.”",
        "I'll run the suite from now on.",
        "All tests should pass now.",
        "remember to restart nginx",
        "call me when the build is done",
    ],
)
def test_questions_chatter_one_offs_hypotheticals_quotes_and_narration_are_left(text):
    assert statements(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "I prefer this one",
        "never do that again",
        "always use it",
        "we decided to go with that",
        "we're going with the second option",
        "Always run the following:",
        "remember that",
        "",
    ],
)
def test_a_statement_that_makes_no_sense_alone_is_left(text):
    assert statements(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "```\nAlways use a lock.\n```",
        "~~~text\nAlways use a lock.",
        "run:\n\n    always use a lock",
        'def f():\n  """\n  Always use a lock.\n  """',
        "/*\n * Always use a lock.\n */",
        "<!--\nAlways use a lock.\n-->",
        "# Careful. Always use a lock.",
        "lock()  # Careful. Always use a lock.",
        "-- Careful. Always use a lock.",
        "@@ -1,3 +1,3 @@\n Never use globals.\n\n- Always use a lock.\n+ Always use a queue.",
        "12:00:01 Started. We use 4 workers.",
        "[main] Started. We use 4 workers.",
        "TypeError: Bad key. All keys must be strings.",
        "> Always use a lock.",
    ],
)
def test_code_comments_diffs_logs_and_block_quotes_are_left(text):
    assert statements(text) == []


@pytest.mark.parametrize(
    ("kind", "lasting", "passing"),
    [
        ("rule", "no, use podman not docker", "no, use the other image"),
        ("rule", "use ripgrep instead of grep", "use a loop instead of recursion"),
        ("rule", "don't use magic numbers", "don't use a regex here"),
        ("rule", "don't edit the manifest, it's generated", "don't edit the manifest, it's fine"),
        ("rule", "don't drop tables without asking", "don't drop the table yet"),
        ("rule", "don't stub the clock, we lost a day to that last week", "don't stub the clock, I need it"),
        ("rule", "no inline styles in templates", "no errors in the console"),
        ("rule", "never rebuild images on the hosts", "never heard of podman"),
        ("rule", "when you add a flag, document it", "when you finish, open a PR"),
        ("rule", "commit messages should be in English", "rows should be clickable"),
        ("rule", "the bucket is public, never upload exports there", "the bucket is down, never mind"),
        ("preference", "I want tests for every fix", "I want dark mode"),
        ("fact", "the broker is NATS, not Kafka", "the bug is in the reader, not the writer"),
        ("fact", "the proxy listens on 8443", "check whether the proxy listens on 8443"),
        ("fact", "Ingrid maintains the SDK now", "Ingrid is reviewing the SDK now"),
        ("fact", "the geocoder allows 2,500 lookups a day", "the geocoder allows 0 as a zoom, fix that"),
        ("fact", "backups run every night", "backups fail every night"),
        ("fact", "the installer needs root, otherwise it exits", "the installer needs a progress bar"),
        ("fact", "the runner has no network so vendor the wheels", "the runner is slow so add a cache"),
        ("fact", "let's use Alembic for migrations", "let's use a dict for the lookup"),
        ("fact", "we're on GitLab", "we're on step 4"),
        ("fact", "I live in Rotterdam", "I'm on a call"),
    ],
)
def test_a_general_statement_is_told_from_its_look_alike_about_the_work_in_hand(kind, lasting, passing):
    assert statements(lasting) == [Statement(lasting, kind)]
    assert statements(passing) == []


@pytest.mark.parametrize("choice", ["option 3", "plan B", "approach A", "#2", "B then", "your idea", "the simple fix"])
def test_a_choice_that_is_pointed_at_and_not_named_is_left(choice):
    assert statements(f"let's go with {choice}") == []


@pytest.mark.parametrize("notice", ["fyi", "Just FYI,", "heads-up:", "Note that", "be aware that", "PSA -"])
def test_a_notice_vouches_for_a_general_truth_but_not_for_a_status(notice):
    truth = "the tracker drops large events"
    assert statements(truth) == []
    assert statements(f"{notice} {truth}") == [Statement(truth, "fact")]
    assert statements(f"{notice} the tracker is down") == []
    assert statements(f"{notice} I restarted the tracker") == []


def test_what_describes_a_requested_piece_of_work_is_left_unless_it_says_that_it_lasts():
    assert texts("The app must work offline.") == ["The app must work offline."]
    assert texts("Build a todo app. The app must work offline. Never use globals.") == ["Never use globals."]


def test_a_long_text_yields_only_what_says_that_it_lasts():
    padding = "Here is some more of the story. " * 20
    assert texts(f"The proxy listens on 8443. {padding}I prefer early returns.") == ["I prefer early returns."]


@pytest.mark.parametrize("opening", ["fyi the ", "fyi don't ", "fyi when you add "])
def test_the_longest_run_of_sentences_that_nearly_match_yields_nothing(opening):
    sentence = opening + "so " * 120 + "on. "
    assert statements(sentence * (65_536 // len(sentence))) == []


def test_prose_around_code_is_still_read():
    assert texts("I prefer early returns\n```\nx = 1\n```\nNever use globals") == [
        "I prefer early returns",
        "Never use globals",
    ]


def test_bullets_and_fillers_are_trimmed():
    assert statements("- ok, btw, we use Nix\r\n    2) Please remember that the office shuts at six\r\n") == [
        Statement("we use Nix", "fact"),
        Statement("the office shuts at six", "fact"),
    ]


def test_a_sentence_is_not_split_at_versions_paths_or_abbreviations():
    sentence = "Always pin tools in ci/tools.txt, e.g. ruff 0.6.1 vs. a range."
    assert texts(f"That failed. {sentence} Can you retry?") == [sentence]


def test_a_hard_wrapped_sentence_is_picked_whole():
    wrapped = "We decided to keep one database for each tenant, because restoring a single\ncustomer has to be quick."
    assert texts(wrapped) == [wrapped.replace("\n", " ")]


def test_a_repeated_statement_is_picked_once():
    assert texts("we use Nix\nwe use Nix") == ["we use Nix"]


@pytest.mark.parametrize("unit", [" ", "\n", "ok, ", "a", "1", "`", "“", "/*\n", "@@ \n", "use ", "a,\n", ". ", "'a "])
def test_the_longest_repetitive_input_yields_nothing(unit):
    assert statements(unit * (65_536 // len(unit))) == []
