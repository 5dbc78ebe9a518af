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
