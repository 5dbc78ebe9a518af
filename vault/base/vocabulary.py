"""The words that callers choose from, and the defaults that more than one floor needs."""

KINDS = ("fact", "preference", "procedure", "rule", "task", "event")
SCOPES = ("project", "global")
SIGNALS = ("helpful", "harmful", "outdated", "duplicate")
SENSITIVITIES = ("public", "internal", "pii", "secret")
INTENTS = ("resume_task", "debug_incident", "design_decision", "policy_check")
SOURCES = ("chat", "tool", "file", "http", "system")
FOLLOWED_HOSTS = ("claude-code", "codex", "gemini", "opencode", "cursor")  # whose transcripts can be read
PERSONAL_CHATS = ("chatgpt", "claude.ai")
HOSTS_OF_TURNS = (*FOLLOWED_HOSTS, *PERSONAL_CHATS, "jsonl")
TOOL_GROUPS = ("curation", "graph", "workflow")

HALF_LIFE_DAYS = {"rule": 730, "preference": 730, "procedure": 365, "fact": 365, "task": 14, "event": 30}
BRIEFING_TOKENS = 1200
READING_TOKENS = 4000
MOST_TOKENS = 1_000_000
MAX_TOP_K = 20
UNLOCK_HOURS = 8
SITTING_GAP = 30 * 60_000  # in milliseconds
NOTHING_WAITS = "nothing waits"  # a status's next step, when there is none
UNNAMED = "unnamed"  # the name of a device that has given none, as one that has never synced
