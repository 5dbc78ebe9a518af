"""opencode's database, which is in use while it is read. Turns come in the order in which they last changed."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from vault.base import prompts, times
from vault.conversations.sources import limits, tool_calls
from vault.conversations.sources.found import Bookmark, Found, Skipped, Transcript
from vault.conversations.sources.gathering import COMMAND, Gatherer, unique_id
from vault.conversations.sources.loose_json import Object, as_object, as_text, as_time, parsed

HOST = "opencode"
_LEFT_OUT = {"reasoning", "step-start", "step-finish", "snapshot", "patch", "file", "agent", "retry", "compaction"}
_UNTITLED = "New session - "
_USERS_OWN_COMMAND = "The following tool was executed by the user"
# A turn that has been silent for so long, while others went on, was given up. It would hold the bookmark back.
_ABANDONED = times.HOUR
_TURNS_A_CONNECTION = 50

_CHANGED_SESSIONS = """
    SELECT id, directory, title, time_created FROM session s WHERE parent_id IS NULL
    AND (time_updated >= :since - :day
         OR EXISTS (SELECT 1 FROM message WHERE session_id = s.id AND time_created >= :since))
    AND EXISTS (SELECT 1 FROM message WHERE session_id = s.id AND time_updated >= :since)"""
_MESSAGES = """
    SELECT id, time_created, time_updated, CASE WHEN json_valid(data) THEN json_extract(data, '$.role') END
    FROM message WHERE session_id = ? ORDER BY time_created, id"""
_PARTS = f"""
    SELECT CASE WHEN length(data) <= {limits.MAX_JSON} THEN data END FROM part WHERE message_id = ? ORDER BY id"""
_ORIGINAL = """
    SELECT m.id FROM session s JOIN message m ON m.session_id = s.id AND m.time_created = :time
    WHERE s.parent_id IS NULL AND s.time_created <= :time AND s.directory = :folder"""

Order = tuple[int, int, str]  # when a turn last changed, and the time and id of its prompt


class _SessionRow(NamedTuple):
    id: str
    folder: str
    title: str
    created: int


class _Stretch(NamedTuple):
    """The messages of one turn."""

    order: Order
    session: _SessionRow
    replies: list[str]
    is_last: bool = False


class _Database:
    """Each query is a read of its own, so that opencode's checkpoints never wait for us."""

    def __init__(self, path: Path) -> None:
        import sqlite3

        # With no log, nobody has it open, and an ordinary reader would create one.
        has_log = Path(f"{path}-wal").exists() and Path(f"{path}-shm").exists()
        options = "readonly_shm=1" if has_log else "immutable=1"
        self._connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro&{options}", timeout=2, uri=True)
        self._connection.text_factory = lambda raw: raw.decode(errors="replace")

    def rows(self, query: str, values: Any = ()) -> list[Any]:
        return self._connection.execute(query, values).fetchall()

    def parts(self, message: str) -> list[Object]:
        return [as_object(parsed(as_text(data))) for (data,) in self.rows(_PARTS, (message,))]

    def close(self) -> None:
        self._connection.close()


def is_its_database(path: Path) -> bool:
    import sqlite3

    try:
        with closing(_Database(path)) as database:
            return {("session",), ("message",), ("part",)} <= set(database.rows("SELECT name FROM sqlite_master"))
    except sqlite3.Error:
        return False


def count_sessions(path: Path) -> int:
    import sqlite3

    try:
        with closing(_Database(path)) as database:
            return int(database.rows("SELECT count(*) FROM session WHERE parent_id IS NULL")[0][0])
    except sqlite3.Error:
        return 0


def read(transcript: Transcript, bookmark: Bookmark | None, progress: Callable[[int], None]) -> Iterator[Found]:
    import sqlite3

    path = transcript.path
    if Path(f"{path}-wal").exists() and not Path(f"{path}-shm").exists():
        yield Skipped(path, 0, "its latest changes cannot be read without its -shm file")
    try:
        with closing(_Database(path)) as database:
            stretches = _changed_since(database, bookmark)
        for start in range(0, len(stretches), _TURNS_A_CONNECTION):  # opencode may have started meanwhile
            with closing(_Database(path)) as database:
                for stretch in stretches[start : start + _TURNS_A_CONNECTION]:
                    yield from _turn(database, transcript, stretch, newest=stretches[-1].order[0])
            progress(transcript.size * start // len(stretches))
    except sqlite3.Error:
        yield Skipped(path, 0, "the database is locked, damaged, or of an unknown release of opencode")


def _changed_since(database: _Database, bookmark: Bookmark | None) -> list[_Stretch]:
    since: Order = (0, 0, "")
    match bookmark:
        case {"order": [int(changed), int(created), str(id)]}:
            if not id or database.rows("SELECT 1 FROM message WHERE id = ?", (id,)):
                since = (changed, created, id)
    stretches: list[_Stretch] = []
    for id, folder, title, created in database.rows(_CHANGED_SESSIONS, {"since": since[0], "day": times.DAY}):
        title = "" if as_text(title).startswith(_UNTITLED) else as_text(title)
        session = _SessionRow(as_text(id), as_text(folder) or HOST, title, as_time(created) or 0)
        stretches += [stretch for stretch in _stretches(database, session) if stretch.order >= since]
    return sorted(stretches, key=lambda stretch: stretch.order)


def _stretches(database: _Database, session: _SessionRow) -> list[_Stretch]:
    stretches: list[_Stretch] = []
    changed, is_users_own = 0, False
    for id, created, updated, role in database.rows(_MESSAGES, (session.id,)):
        changed = max(changed, as_time(updated) or 0)  # so that a session's turns keep their order
        if role == "user":
            parts = database.parts(id)
            is_users_own = any(as_text(part.get("text")).startswith(_USERS_OWN_COMMAND) for part in parts)
            if (prompt := _prompt(parts)) is not None and not prompts.is_notice(prompt):
                session = session._replace(title="") if prompts.has_private(prompt) else session
                stretches.append(_Stretch((changed, as_time(created) or 0, as_text(id)), session, []))
        elif stretches and not is_users_own:
            last = stretches[-1]
            last.replies.append(id)
            stretches[-1] = last._replace(order=(changed, *last.order[1:]))
    return [each._replace(session=session, is_last=each is stretches[-1]) for each in stretches]


def _prompt(parts: list[Object]) -> str | None:
    """None if the user gave nothing of it. What a hook or an attached file adds is marked as synthetic."""
    given = [part for part in parts if part.get("type") in ("text", "file")]
    given = [part for part in given if not (part.get("synthetic") or part.get("ignored"))]
    return "\n".join(as_text(part["text"]) for part in given if "text" in part) if given else None


def _turn(database: _Database, transcript: Transcript, stretch: _Stretch, newest: int) -> Iterator[Found]:
    session, (changed, created, id) = stretch.session, stretch.order
    if (prompt := _prompt(database.parts(id))) is None:
        return
    key = id
    if created < session.created:  # a fork copies each message under a new id, with its old time
        originals = database.rows(_ORIGINAL, {"time": created, "folder": session.folder})
        key = as_text(originals[0][0]) if len(originals) == 1 else id
    # Whatever was written after the file was last looked at may have been missed, in a session that was read before.
    order = min(stretch.order, (transcript.modified // 1_000_000, 0, ""))
    turns = Gatherer(HOST, session.id, session.folder, session.title)
    turns.user(unique_id(key, session.id), prompt, created or None, {"order": list(order)})
    for reply in stretch.replies:
        for (data,) in database.rows("SELECT data FROM message WHERE id = ?", (reply,)):
            if not _take_reply(turns, as_object(parsed(as_text(data))), database.parts(reply)):
                yield Skipped(transcript.path, 0, "a part of a reply is broken, too large, or of an unknown kind")
    if not stretch.is_last or changed < newest - _ABANDONED:
        turns.at_work(False)
    yield from turns.close()


def _take_reply(turns: Gatherer, message: Object, parts: list[Object]) -> bool:
    """False if some of it could not be used."""
    if message.get("summary") is True or message.get("role") != "assistant":
        return bool(message)
    is_known = True
    for part in parts:
        kind, state = as_text(part.get("type")), as_object(part.get("state"))
        if kind == "text":
            turns.reply("" if part.get("synthetic") or part.get("ignored") else as_text(part.get("text")))
        elif kind == "tool":
            is_refused = "rejected" in as_text(state.get("error"))
            deeds = [] if is_refused else tool_calls.deeds(part.get("tool"), state.get("input"))
            turns.used_tool([deed for deed in deeds if deed.kind == COMMAND or state.get("status") != "error"])
        else:
            is_known &= kind in _LEFT_OUT
    has_ended = "completed" in as_object(message.get("time")) and message.get("finish") != "tool-calls"
    turns.at_work(not (has_ended or message.get("error")))
    return is_known
